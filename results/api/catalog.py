"""The catalog's models and classes of hardware."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, viewsets

from results.api.base import Row
from results.api.filtering import AS_OF, Dated
from results.core.records import HardwareData, ModelData
from results.models import Hardware, LanguageModel
from results.queries.past import listed_at


class CatalogSerializer(serializers.ModelSerializer[Row]):
    aliases = serializers.ListField(source="other_names", child=serializers.CharField())
    links = serializers.ListField(source="link_list", child=serializers.URLField())


class ModelSerializer(CatalogSerializer[LanguageModel]):
    same_weights_as = serializers.SerializerMethodField()
    uses = serializers.ListField(source="use_list", child=serializers.CharField())

    class Meta:
        model = LanguageModel
        fields = ["slug", *ModelData.model_fields, "lineage", "size"]

    def get_same_weights_as(self, model: LanguageModel) -> str:
        twin = model.same_weights_as
        if twin is None or twin.held:
            return ""
        return twin.name


class HardwareSerializer(CatalogSerializer[Hardware]):
    class Meta:
        model = Hardware
        fields = ["slug", *HardwareData.model_fields]


class CatalogEntries(Dated[Any], viewsets.ReadOnlyModelViewSet[Any]):
    lookup_field = "slug"
    lookup_value_regex = r"[-\w]+"

    def get_queryset(self) -> QuerySet[LanguageModel | Hardware]:
        items = super().get_queryset()
        table = items.model
        listed = listed_at(table, self.catalog.audit_number, self.catalog.past[table])
        return items.filter(pk__in=listed).prefetch_related("aliases")

    def paginate_queryset(self, queryset: Any) -> list[Any]:
        page = super().paginate_queryset(queryset) or []
        return [self.catalog.as_it_stood(item) for item in page]

    def get_object(self) -> object:
        return self.catalog.as_it_stood(super().get_object())


@extend_schema(parameters=[AS_OF])
class Models(CatalogEntries):
    queryset = LanguageModel.everything.select_related("same_weights_as")
    serializer_class = ModelSerializer


@extend_schema(parameters=[AS_OF])
class HardwareClasses(CatalogEntries):
    queryset = Hardware.objects.all()
    serializer_class = HardwareSerializer
