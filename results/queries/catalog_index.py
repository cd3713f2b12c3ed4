"""The catalog's names in memory, so that a filter needs no query to resolve them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any, TypeVar

from django.db.models import Model
from django.utils.text import slugify

from results.core.batches import grouped
from results.core.naming.resolving import Entry, MachineNames, ModelNames
from results.core.records import name_key
from results.models import (
    AuditEntry,
    FigureVersion,
    Finding,
    Hardware,
    HardwareAlias,
    LabProfile,
    LanguageModel,
    ModelAlias,
    Run,
    Source,
)
from results.models.catalog import CatalogEntry
from results.models.runs import RunFacts, embargoed_models
from results.queries.past import CatalogItem, corrected_since, rewind_runs

Item = TypeVar("Item", bound=Model)


class CatalogIndex:
    """The catalog just after an audit entry, or now if `audit_number` is None.

    Each part is read when it is first needed. A name means what it meant at that
    time, if it had a meaning then.
    """

    def __init__(self, audit_number: int | None) -> None:
        self.audit_number = audit_number

    @cached_property
    def past_models(self) -> dict[int, LanguageModel]:
        """The models that have been corrected since, as they were."""
        return corrected_since(LanguageModel, self.audit_number)

    @cached_property
    def past_hardware(self) -> dict[int, Hardware]:
        """The hardware that has been corrected since, as it was."""
        return corrected_since(Hardware, self.audit_number)

    @property
    def past(self) -> dict[type, dict[int, Any]]:
        """Both of the above, for a caller that serves either table."""
        return {LanguageModel: self.past_models, Hardware: self.past_hardware}

    @cached_property
    def models(self) -> dict[str, int]:
        """The id of each model, by the key of each of its names."""
        return _ids_by_key(ModelAlias, self.past_models)

    @cached_property
    def hardware(self) -> dict[str, int]:
        """The id of each class of hardware, by the key of each of its names."""
        return _ids_by_key(HardwareAlias, self.past_hardware)

    @cached_property
    def model_by_id(self) -> dict[int, LanguageModel]:
        return _ById(LanguageModel, self.past_models)

    @cached_property
    def machine_by_id(self) -> dict[int, Hardware]:
        return _ById(Hardware, self.past_hardware)

    @cached_property
    def source_by_id(self) -> dict[int, Source]:
        return _ById(Source, {})

    @cached_property
    def model_names(self) -> ModelNames:
        """The models by their names, and by the repositories that lead to them."""
        names = ModelNames()
        for name, pk in ModelAlias.objects.values_list("name", "entry").order_by("pk"):
            if pk not in self.embargoed:
                names.add(name, Entry(pk, self.model_by_id[pk].name))
        for pk, model in list(self.model_by_id.items()):
            if model.repository and not (model.held or model.merged_into_id):
                names.add(model.repository, Entry(pk, model.name))
        return names

    @cached_property
    def machine_names(self) -> MachineNames:
        """The machines by their names, and by those that drivers give them."""
        names = MachineNames()
        aliases = HardwareAlias.objects.values_list("name", "entry").order_by("pk")
        for name, pk in aliases:
            machine = self.machine_by_id[pk]
            names.add(name, Entry(pk, machine.name, machine.memory_gb))
        return names

    @cached_property
    def model_texts(self) -> dict[int, str]:
        """All that a search finds each model by: its names and its repository."""
        return _texts(self.models, lambda pk: self.model_by_id[pk].repository)

    @cached_property
    def machine_texts(self) -> dict[int, str]:
        """All that a search finds each machine by: its names and its vendor."""
        return _texts(self.hardware, lambda pk: self.machine_by_id[pk].vendor)

    @cached_property
    def embargoed(self) -> list[int]:
        return list(embargoed_models().values_list("pk", flat=True))

    @cached_property
    def with_findings(self) -> set[int]:
        """The ids of the figures with a finding, which spare most pages a query."""
        findings = Finding.everything.standing(self.audit_number).order_by()
        return set(findings.values_list("figure", flat=True))

    @cached_property
    def sources(self) -> list[Source]:
        return list(Source.objects.all())

    @cached_property
    def hidden_sources(self) -> list[int]:
        return [source.pk for source in self.sources if source.hidden]

    @cached_property
    def lab_profile(self) -> LabProfile:
        return LabProfile.stored()

    @cached_property
    def labels(self) -> dict[str, dict[int, str]]:
        """The name for each id, by the column that holds such ids."""
        return {
            "model": _names_by_id(LanguageModel, self.past_models),
            "hardware": _names_by_id(Hardware, self.past_hardware),
            "source": {source.pk: source.name for source in self.sources},
        }

    @cached_property
    def spellings(self) -> dict[str, set[str]]:
        """Every engine, quant and config that a run has or had, by column."""
        rows = FigureVersion.everything.values("engine", "quant", "config").distinct()
        return {
            "engine": {row["engine"] for row in rows},
            "quant": {row["quant"] for row in rows},
            "config": {row["config"] for row in rows},
        }

    def source(self, name: str) -> Source | None:
        """Return the source that has this name or slug."""
        for source in self.sources:
            if name_key(source.name) == name_key(name) or source.slug == slugify(name):
                return source
        return None

    def labelled(self, row: dict[str, Any]) -> dict[str, Any]:
        """Replace the ids of a stored row's source, model and hardware with names."""
        for column, labels in self.labels.items():
            row[column] = labels.get(row[column], "")
        return row

    def item(self, table: type[CatalogItem], pk: int) -> CatalogItem:
        by_id: dict[type, dict[int, Any]] = {
            LanguageModel: self.model_by_id,
            Hardware: self.machine_by_id,
        }
        found: CatalogItem = by_id[table][pk]
        return found

    def as_it_stood(self, catalog_item: CatalogItem) -> CatalogItem:
        corrected: dict[int, CatalogItem] = self.past[type(catalog_item)]
        return corrected.get(catalog_item.pk, catalog_item)

    def rewind(self, runs: Sequence[Run]) -> Sequence[Run]:
        """Give runs the facts that they had at the time, and return them."""
        if self.audit_number is not None:
            rewind_runs(runs, self.audit_number)
            self.rewind_catalog_of(runs)
        return runs

    def rewind_catalog_of(self, runs_or_figures: Iterable[RunFacts]) -> None:
        """Point runs or figures at their model and hardware as those stood."""
        if not (self.past_models or self.past_hardware):
            return
        for facts in runs_or_figures:
            facts.model = self.as_it_stood(facts.model)
            if facts.hardware:
                facts.hardware = self.as_it_stood(facts.hardware)


class _ById(dict[int, Item]):
    """A table's items as they stood. One that was added meanwhile is read then."""

    def __init__(self, table: type[Item], past: Mapping[int, Item]) -> None:
        self._table = table
        super().__init__({**table._base_manager.in_bulk(), **past})

    def __missing__(self, pk: int) -> Item:
        return self._table._base_manager.get(pk=pk)


def _texts(ids_by_key: dict[str, int], more: Callable[[int], str]) -> dict[int, str]:
    keys = grouped(ids_by_key, ids_by_key.__getitem__)
    return {pk: "|".join([*keys[pk], name_key(more(pk))]) for pk in keys}


def _ids_by_key(
    aliases: type[ModelAlias | HardwareAlias], past: Mapping[int, CatalogEntry]
) -> dict[str, int]:
    ids = dict(aliases.objects.values_list("key", "entry"))
    for pk, catalog_item in past.items():
        for key in catalog_item.past_spellings:
            ids[key] = pk
    return ids


def _names_by_id(
    table: type[LanguageModel | Hardware], past: Mapping[int, CatalogEntry]
) -> dict[int, str]:
    names = dict(table.everything.values_list("pk", "name"))
    for pk, catalog_item in past.items():
        names[pk] = catalog_item.name
    return names


def catalog_index(audit_number: int | None = None) -> CatalogIndex:
    """Return the index for an audit entry's time, or for the present.

    All that it holds changes only with an audit entry, so it is shared between
    requests for as long as the log's head stays the same.
    """
    return _shared_index(AuditEntry.everything.head(), audit_number)


@lru_cache(maxsize=4)
def _shared_index(head: str, audit_number: int | None) -> CatalogIndex:
    return CatalogIndex(audit_number)
