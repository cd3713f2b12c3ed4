"""The API for making, reading and deciding requests.

A docstring on a serializer or a view here would appear in the OpenAPI schema.
"""

from collections.abc import Callable
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers, status, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request as ApiRequest
from rest_framework.response import Response

from requests_queue import decisions, intake
from requests_queue.models import WITH_JOBS, Job, Request
from results.access import limits
from results.access.permissions import IsReviewer
from results.core.records import usual_engine
from results.models import Hardware, Run
from workers.contract import ENGINES


@extend_schema_field(
    {"oneOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}}]}
)
class NameList(serializers.ListField):
    # It takes one name, or a list of them.
    child = serializers.CharField(max_length=200)

    def to_internal_value(self, data: Any) -> list[str]:
        if data in (None, "", [""]):
            data = []
        elif isinstance(data, str):
            data = [data]
        # The framework checks the length only after it has checked every name.
        if isinstance(data, list) and self.max_length and len(data) > self.max_length:
            self.fail("max_length", max_length=self.max_length)
        return super().to_internal_value(data)


class EngineName(serializers.ChoiceField):
    def to_internal_value(self, data: object) -> str:
        return super().to_internal_value(usual_engine(str(data)[:200]))


class AskSerializer(serializers.Serializer[None]):
    model = NameList(
        source="models",
        default=list,
        max_length=intake.MAX_CANDIDATES,
        help_text=(
            "A catalog name or a Hugging Face repository. "
            "Needed unless there is a question."
        ),
    )
    question = serializers.CharField(
        max_length=intake.MAX_QUESTION_CHARACTERS,
        required=False,
        allow_blank=True,
        help_text="In words, beside a model or in place of one.",
    )
    quant = NameList(
        source="quants",
        max_length=intake.MAX_CANDIDATES,
        required=False,
        help_text="Default: Q4_K_M for GGUF, else as published.",
    )
    hardware = NameList(
        required=False,
        max_length=intake.MAX_HARDWARE,
        help_text="None: every class that has a host.",
    )
    engine = EngineName(ENGINES, required=False)
    protocol = serializers.CharField(max_length=20, required=False)
    options = serializers.DictField(
        required=False, help_text="The protocol's workload, and any config variant."
    )
    reason = serializers.CharField(max_length=2000, required=False, allow_blank=True)
    email = serializers.EmailField(
        max_length=320, required=False, allow_blank=True, help_text="Never shown."
    )


class JobSerializer(serializers.ModelSerializer[Job]):
    model = serializers.CharField(source="candidate.model")
    quant = serializers.CharField(source="candidate.quant")
    hardware = serializers.CharField(source="hardware.name")
    attempt_count = serializers.IntegerField(source="attempts_used")
    stage = serializers.CharField(source="last_attempt.stage", default="")
    cause = serializers.CharField(source="last_attempt.cause", default="")

    class Meta:
        model = Job
        fields = [
            "id",
            "model",
            "quant",
            "hardware",
            "protocol",
            "status",
            "retried",
            "attempt_count",
            "stage",
            "cause",
        ]


class RequestSerializer(serializers.ModelSerializer[Request]):
    url = serializers.CharField(source="get_absolute_url")
    title = serializers.CharField(source="__str__")
    hardware = serializers.SlugRelatedField[Hardware](
        slug_field="name", many=True, read_only=True
    )
    status_words = serializers.CharField(
        help_text=(
            "As the page has it, which may be Planned, Merged, Partly done, Answered "
            "or Moved to the roadmap."
        )
    )
    job_counts = serializers.DictField(
        child=serializers.IntegerField(), help_text="By status, without retried jobs."
    )
    reason = serializers.SerializerMethodField()
    question = serializers.CharField(
        source="public_question", help_text="Blank until the lab takes it up."
    )
    is_question = serializers.BooleanField(
        help_text="It names no model, so its engine and protocol are blank."
    )
    roadmap_item = serializers.IntegerField(source="item_id", allow_null=True)
    decision_reason = serializers.CharField(source="standing_reason")
    options = serializers.DictField(source="public_settings")
    votes = serializers.IntegerField(source="votes.count")
    jobs = JobSerializer(many=True)
    runs = serializers.SerializerMethodField()

    class Meta:
        model = Request
        fields = [
            "id",
            "url",
            "title",
            "status",
            "status_words",
            "job_counts",
            "hardware",
            "engine",
            "protocol",
            "options",
            "reason",
            "question",
            "is_question",
            "decision_reason",
            "created_at",
            "votes",
            "merged_into",
            "roadmap_item",
            "jobs",
            "runs",
        ]

    def get_reason(self, request: Request) -> str:
        return request.reason if request.text_is_public else ""

    def get_runs(self, request: Request) -> list[int]:
        run_ids = []
        for job in request.jobs.all():
            for run in job.runs.all():
                if run.status == Run.Status.PUBLISHED:
                    run_ids.append(run.pk)
        return sorted(run_ids)


class DecisionSerializer(serializers.Serializer[None]):
    reason = serializers.CharField(max_length=2000, default="", allow_blank=True)


class Requests(viewsets.ReadOnlyModelViewSet[Request]):
    serializer_class = RequestSerializer
    lookup_value_regex = "[0-9]{1,10}"

    def get_queryset(self) -> QuerySet[Request]:
        if self.action == "list":
            requests = Request.objects.listed()
        else:
            requests = Request.objects.public()
        requests = requests.with_summary().select_related("wave").order_by("-pk")
        return requests.prefetch_related(WITH_JOBS, "jobs__runs", "votes")

    @extend_schema(
        description=(
            "Ask for a measurement, or ask a question. No account is needed. "
            "If the same request is open, this is a vote for it."
        ),
        request=AskSerializer,
        responses={201: RequestSerializer},
    )
    def create(self, request: ApiRequest) -> Response:
        limits.count_submission(request)
        serializer = AskSerializer(data=request.data)
        serializer.is_valid(raise_exception=True)
        ask = intake.RequestInput(**serializer.validated_data)
        try:
            asked = intake.submit(ask, limits.sender(request))
        except ValidationError as error:
            raise serializers.ValidationError(error.message_dict) from error
        return Response(RequestSerializer(asked).data, status.HTTP_201_CREATED)

    @extend_schema(request=DecisionSerializer)
    @action(detail=True, methods=["post"], permission_classes=[IsReviewer])
    def approve(self, request: ApiRequest, pk: str) -> Response:
        return self._decide(decisions.approve)

    @extend_schema(request=DecisionSerializer)
    @action(detail=True, methods=["post"], permission_classes=[IsReviewer])
    def decline(self, request: ApiRequest, pk: str) -> Response:
        return self._decide(decisions.decline)

    @extend_schema(request=DecisionSerializer)
    @action(detail=True, methods=["post"], permission_classes=[IsReviewer])
    def cancel(self, request: ApiRequest, pk: str) -> Response:
        return self._decide(decisions.cancel)

    def _decide(self, decide: Callable[..., Request]) -> Response:
        serializer = DecisionSerializer(data=self.request.data)
        serializer.is_valid(raise_exception=True)
        decided = decide(
            self.get_object().pk,
            actor=self.request.user.get_username(),
            reason=serializer.validated_data["reason"],
        )
        return Response(RequestSerializer(decided).data)
