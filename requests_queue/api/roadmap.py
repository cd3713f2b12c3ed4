"""The API for reading the roadmap.

A docstring on a serializer or a view here would appear in the OpenAPI schema.
"""

from django.db.models import Prefetch, QuerySet
from rest_framework import serializers, viewsets
from rest_framework.request import Request as ApiRequest
from rest_framework.response import Response

from requests_queue.models import Request, RoadmapItem, Wave
from requests_queue.roadmap.progress import Progress, progress_of, progress_of_each


class RoadmapWaveSerializer(serializers.ModelSerializer[Wave]):
    url = serializers.CharField(source="get_absolute_url")
    name = serializers.CharField(source="__str__")

    class Meta:
        model = Wave
        fields = ["id", "url", "name"]


class RoadmapItemSerializer(serializers.Serializer[Progress]):
    id = serializers.IntegerField(source="item.pk")
    url = serializers.CharField(source="item.get_absolute_url")
    title = serializers.CharField(source="item.title")
    text = serializers.CharField(source="item.text", help_text="Markdown.")
    state = serializers.ChoiceField(RoadmapItem.Stage.choices)
    state_words = serializers.CharField(
        help_text="As the page has it, which may be Partly done."
    )
    drop_reason = serializers.CharField()
    votes = serializers.IntegerField()
    job_counts = serializers.DictField(
        source="jobs",
        child=serializers.IntegerField(),
        help_text="By status, without retried jobs.",
    )
    waves = RoadmapWaveSerializer(source="item.waves", many=True)
    requests = serializers.SerializerMethodField(
        help_text="Its requests and questions, apart from those of its waves."
    )
    created_at = serializers.DateTimeField(source="item.created_at")
    changed_at = serializers.DateTimeField()

    def get_requests(self, progress: Progress) -> list[int]:
        return [request.pk for request in progress.item.requests.all()]


class Roadmap(viewsets.GenericViewSet[RoadmapItem]):
    serializer_class = RoadmapItemSerializer  # type: ignore[assignment]
    lookup_value_regex = "[0-9]{1,10}"

    def get_queryset(self) -> QuerySet[RoadmapItem]:
        waves = Prefetch("waves", Wave.objects.public().order_by("pk"))
        requests = Prefetch("requests", Request.objects.listed().order_by("pk"))
        items = RoadmapItem.objects.public()
        return items.prefetch_related(waves).prefetch_related(requests)

    def list(self, request: ApiRequest) -> Response:
        items = progress_of_each(self.paginate_queryset(self.get_queryset()) or [])
        serializer = RoadmapItemSerializer(items, many=True)  # type: ignore[arg-type]
        return self.get_paginated_response(serializer.data)

    def retrieve(self, request: ApiRequest, pk: str) -> Response:
        return Response(RoadmapItemSerializer(progress_of(self.get_object())).data)
