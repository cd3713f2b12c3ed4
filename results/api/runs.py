"""Published runs, and their receipts."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import generics, serializers, viewsets
from rest_framework.decorators import action
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from results.access.permissions import ADMINISTER
from results.api.base import ID_PATTERN, AnyAccept
from results.api.figure_rows import figure_rows
from results.api.figures import FigureSerializer, NamesMixin
from results.api.filtering import AS_OF, Filtered
from results.core.columns import RUN_COLUMNS
from results.models import Receipt, Run, Weights


class WeightsSerializer(serializers.ModelSerializer[Weights]):
    class Meta:
        model = Weights
        fields = [
            "sha256",
            "tensors_sha256",
            "size_bytes",
            "repository",
            "revision",
            "by_publisher",
            "converted_with",
        ]


class RunSerializer(NamesMixin[Run], serializers.ModelSerializer[Run]):
    run = serializers.CharField(source="key")
    baseline = serializers.CharField(source="baseline.key", default="")
    weights = WeightsSerializer(allow_null=True)
    receipt_sha256 = serializers.CharField(source="receipt.sha256")

    class Meta:
        model = Run
        fields = [
            "id",
            *RUN_COLUMNS,
            "outcome",
            "evidence",
            "weights",
            "details",
            "host",
            "replaced_by",
            "format",
            "format_version",
            "receipt_sha256",
        ]


class RunWithFiguresSerializer(RunSerializer):
    figures = FigureSerializer(many=True)

    class Meta(RunSerializer.Meta):
        fields = [*RunSerializer.Meta.fields, "figures"]


@extend_schema(parameters=[AS_OF])
class Runs(Filtered[Run], viewsets.ReadOnlyModelViewSet[Run]):
    __doc__ = (
        "Published runs. The list takes the figures' filters, "
        "and gives the runs that have such a figure."
    )

    queryset = Run.everything.all()
    lookup_value_regex = ID_PATTERN
    serializer_class = RunSerializer

    def get_queryset(self) -> QuerySet[Run]:
        runs = Run.objects.public().select_related(
            "source", "model", "hardware", "weights", "baseline", "receipt"
        )
        if self.action == "list":
            runs = runs.listed()
        if self.filters.conditions or self.filters.audit_number is not None:
            runs = runs.filter(pk__in=self.filters.figures().values("run"))
        return runs.defer("receipt__content").order_by("pk")

    def paginate_queryset(self, queryset: Any) -> list[Any]:
        page = super().paginate_queryset(queryset) or []
        return list(self.filters.names.rewind(page))

    @extend_schema(responses=RunWithFiguresSerializer)
    def retrieve(self, request: Request, *args: object, **kwargs: object) -> Response:
        catalog = self.filters.names
        [run] = catalog.rewind([self.get_object()])
        versions = run.versions.public(self.filters.audit_number).order_by("figure_id")
        facts = self.get_serializer(run).data
        figures = figure_rows(versions.values_list("pk", flat=True), catalog)
        return Response({**facts, "figures": figures})

    @extend_schema(responses={(200, "application/octet-stream"): OpenApiTypes.BINARY})
    @action(detail=True, content_negotiation_class=AnyAccept)
    def receipt(self, request: Request, pk: str) -> HttpResponse:
        """The raw bytes that the run's figures were derived from."""
        if request.user.has_perm(ADMINISTER):
            # An admin needs it to decide on a quarantined run.
            return _download(generics.get_object_or_404(Run.everything, pk=pk).receipt)
        receipt = self.get_object().receipt
        if reason := receipt.why_withheld:
            raise NotFound(reason)
        return _download(receipt)


def _download(receipt: Receipt) -> HttpResponse:
    """Answer with an attachment: a receipt is somebody's upload, never to be shown."""
    content = bytes(receipt.content)
    filename = f"receipt-{receipt}.{_extension(content)}"
    return HttpResponse(
        content,
        content_type="application/octet-stream",
        headers={"Content-Disposition": f'attachment; filename="{filename}"'},
    )


def _extension(content: bytes) -> str:
    if content.startswith(b"PK"):
        return "xlsx"
    if content.startswith((b"{", b"[")):
        return "json"
    return "txt"
