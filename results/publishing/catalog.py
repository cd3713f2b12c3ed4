"""Finds sources, models and hardware by name, and adds and logs the new ones."""

import re
from collections.abc import Container, Iterable
from functools import cached_property
from typing import Any, Generic, TypeVar

from django.conf import settings
from django.db.models import Model
from django.utils.text import slugify

from results.core.errors import RefusalError
from results.core.naming.resolving import Entry, MachineNames, ModelNames, Names
from results.core.naming.specifications import specification
from results.core.records import HardwareData, ModelData, SourceData, name_key
from results.models import (
    AuditEntry,
    Hardware,
    HardwareAlias,
    LabProfile,
    LanguageModel,
    ModelAlias,
    Source,
)
from results.models.signals import embargo_widened
from results.publishing.audit import Log
from results.publishing.shapes import State, without_blanks

LAB_SLUG = "lab"
READERS_NAME = "Readers of this site"
LARGE_MODEL_B = 50
MAX_SLUG_STEM = 200  # characters, which leaves room for a number behind it
PUBLISHED_FACTS = ("vendor", "memory_gb", "memory_kind", "bandwidth_gbs")

CatalogItem = TypeVar("CatalogItem", LanguageModel, Hardware)


def derive_classes(model: LanguageModel) -> None:
    """Set the coarse classes that readers filter by."""
    model.size = _size(model)
    model.family = _family(model)
    model.lineage = _lineage(model)


def _size(model: LanguageModel) -> str:
    if model.params_b is None:
        return ""
    if model.params_b >= LARGE_MODEL_B:
        return LanguageModel.Size.LARGE
    return LanguageModel.Size.SMALL


def _family(model: LanguageModel) -> str:
    if "moe" in model.architecture.lower():
        return "MoE"
    return model.architecture.partition("(")[0].strip()


def _lineage(model: LanguageModel) -> str:
    """Return the origin of the model's base, as in "Qwen2.5 (China)"."""
    base_origin = re.search(r"\((\w{1,20})\)$", model.built_on)
    if base_origin:
        return base_origin[1]
    if model.built_on.lower() == "own":
        return model.origin
    if model.built_on.lower() == "undisclosed":
        return "undisclosed"
    return ""


def catalog_state(item: LanguageModel | Hardware | Source) -> State:
    """Return a source, a model or a class of hardware as the audit log records it."""
    state: State = {"table": item._meta.model_name}
    for field in item._meta.fields:
        if field.name in ("id", "key"):
            continue
        value = getattr(item, field.name)
        state[field.name] = value.slug if value and field.is_relation else value
    state = without_blanks(state)
    if not isinstance(item, Source):
        state["names"] = dict(item.aliases.values_list("key", "name"))
    return state


def free_slug(table: type[Model], name: str, taken: Container[str] = ()) -> str:
    """Return a slug that no row of the table has, and whose name key is not taken."""
    separated = name.replace(".", "-").replace("/", "-")
    stem = slugify(separated)[:MAX_SLUG_STEM] or "entry"
    slug = stem
    count = 1
    while name_key(slug) in taken or table._base_manager.filter(slug=slug).exists():
        count += 1
        slug = f"{stem}-{count}"
    return slug


def published_facts(name: str, memory_gb: float | None) -> tuple[dict[str, Any], str]:
    """Return what its maker states of a GPU, if anything, and a sentence to say so."""
    published = specification(name, memory_gb)
    if published is None:
        return {}, ""
    origin = (
        f"It has the specifications of the {published.full_name} ({published.source})."
    )
    return {fact: getattr(published, fact) for fact in PUBLISHED_FACTS}, origin


class CatalogTable(Generic[CatalogItem]):
    """The models or the hardware, by every spelling of their names."""

    def __init__(self, table: type[CatalogItem], log: Log, warnings: list[str]) -> None:
        self._table: type[CatalogItem] = table
        self._log = log
        self._warnings = warnings

    @cached_property
    def _items(self) -> dict[int, CatalogItem]:
        return self._table._base_manager.in_bulk()

    @cached_property
    def _aliases(self) -> list[tuple[str, str, int]]:
        table = ModelAlias if self._table is LanguageModel else HardwareAlias
        return list(table.objects.values_list("key", "name", "entry").order_by("pk"))

    @cached_property
    def _by_key(self) -> dict[str, CatalogItem]:
        return {key: self._items[item_id] for key, _, item_id in self._aliases}

    @cached_property
    def _names(self) -> Names:
        names = ModelNames() if self._table is LanguageModel else MachineNames()
        for _, name, item_id in self._aliases:
            names.add(name, _entry(self._items[item_id]))
        return names

    def find(self, name: str) -> CatalogItem | None:
        return self._by_key.get(name_key(name))

    def meant_by(
        self, name: str, facts: ModelData | HardwareData | None = None
    ) -> CatalogItem | None:
        """Return the item that a name means in any spelling, and store nothing."""
        if item := self.find(name):
            return item
        stated = facts.model_dump(exclude_defaults=True) if facts else {}
        if stated.get("cpu_only"):  # it is not the GPU of the same chip
            return None
        entry = self._names.find(name, _size_in(stated))
        return self._items[entry.id] if entry else None

    def resolve(
        self, name: str, facts: ModelData | HardwareData | None = None
    ) -> CatalogItem:
        """Return the item that a name means. A new name adds one, with a warning."""
        if item := self.find(name):
            return item
        if item := self.meant_by(name, facts):
            self._warnings.append(f"{name!r} is taken to be {item.name!r}.")
            if "/" not in name:  # anyone can put a name before a model's
                self.log_aliases(item, [name])
            return item
        self._warn_of_new_name(name)
        stated = facts.model_dump(exclude_defaults=True) if facts else {}
        if self._table is not Hardware or stated.get("cpu_only"):
            return self.create(name, stated)
        listed, origin = published_facts(name, _size_in(stated))
        if origin:
            self._warnings.append(f"{name!r}: {origin}")
        return self.create(name, listed | stated, origin)

    def similar(self, name: str) -> list[str]:
        """Return the names of the items that a new name may be a spelling of."""
        entry = self._names.find(name)
        return [entry.name] if entry else self._names.near(name)

    def create(self, name: str, facts: dict[str, Any], origin: str = "") -> CatalogItem:
        """Add an item and log it. `facts` holds its fields, and perhaps "aliases"."""
        fields = dict(facts)
        aliases: list[str] = fields.pop("aliases", [])
        fields.update(name=name, slug=free_slug(self._table, name, self._by_key))
        item = self._table(**fields)
        if isinstance(item, LanguageModel):
            derive_classes(item)
        item.save()
        self._items[item.pk] = item
        self.add_aliases(item, [name, item.slug, *aliases])
        self._log.append(
            AuditEntry.Kind.CATALOG,
            f"Added {name} to the catalog. {origin}".strip(),
            about=[item, facts.get("same_weights_as")],
            catalog=[catalog_state(item)],
        )
        return item

    def add_aliases(self, item: CatalogItem, names: Iterable[str]) -> list[str]:
        """Give an item more names, and return those that it did not have yet."""
        added = []
        for name in names:
            key = name_key(name)
            if not key:
                raise RefusalError(f"{name!r} cannot be a name.")
            owner = self._by_key.get(key)
            if owner is None:
                item.aliases.create(name=name, key=key)
                self._by_key[key] = item
                self._names.add(name, _entry(item))
                added.append(name)
            elif owner != item:
                raise RefusalError(
                    f"{name!r} cannot be a name of {item.name}: "
                    f"it already means {owner.name}."
                )
        if added and isinstance(item, LanguageModel) and item.held:
            embargo_widened.send(LanguageModel, model=item)
        return added

    def log_aliases(self, item: CatalogItem, names: Iterable[str]) -> list[str]:
        """Give an item more names, and log and return those that are new."""
        if added := self.add_aliases(item, names):
            summary = f"{item} is also called {', '.join(added)}."
            state = catalog_state(item)
            self._log.append(AuditEntry.Kind.CATALOG, summary, [item], catalog=[state])
        return added

    def _warn_of_new_name(self, name: str) -> None:
        warning = f"{name!r} is new to the {self._table._meta.verbose_name} catalog."
        if similar := self._names.near(name):
            warning += f" Did you mean {similar[0]!r}?"
        self._warnings.append(warning)


def _size_in(facts: dict[str, Any]) -> float | None:
    return facts.get("params_b") or facts.get("memory_gb")


def _entry(item: LanguageModel | Hardware) -> Entry:
    size = item.memory_gb if isinstance(item, Hardware) else item.params_b
    return Entry(item.pk, item.name, size)


class Catalog:
    """The whole catalog, for the length of one transaction."""

    def __init__(self, log: Log, *, sample: bool = False) -> None:
        self.log = log
        self.warnings: list[str] = []
        self.models = CatalogTable(LanguageModel, log, self.warnings)
        self.hardware = CatalogTable(Hardware, log, self.warnings)
        self._sample = sample
        self._sources = {source.key: source for source in Source.objects.all()}

    def lab(self) -> Source:
        """Return this lab's source, under the name that the lab now has."""
        name = self._profile.name or settings.LAB_NAME
        lab = self.stored_lab()
        if lab and lab.name == name:
            return lab
        if lab is None:
            lab = Source(kind=Source.Kind.LAB, slug=LAB_SLUG, key="")
        lab.name = name
        self._save_source(lab)
        return lab

    def source(self, name: str, facts: SourceData | None = None) -> Source:
        """Return the source of that name, adding it if it is new. Blank is this lab."""
        key = self._source_key(name)
        if key in self._keys_of_lab:
            return self.lab()
        if key not in self._sources:
            self._save_source(self._new_source(name, facts))
        return self._sources[key]

    def find_source(self, name: str) -> Source | None:
        """Return the source of that name, if it is stored. Blank is this lab."""
        return self._sources.get("" if self.is_lab(name) else self._source_key(name))

    def is_lab(self, name: str) -> bool:
        return self._source_key(name) in self._keys_of_lab

    def _source_key(self, name: str) -> str:
        """Return a source's key. "Acme Inc" is "Acme Inc.", unless both are stored."""
        key = name_key(name)
        bare = key.rstrip(".")
        for spelling in (key, bare, f"{bare}.") if bare else ():
            if spelling in self._sources or spelling in self._keys_of_lab:
                return spelling
        return key

    def stored_lab(self) -> Source | None:
        return self._sources.get("")

    @cached_property
    def _profile(self) -> LabProfile:
        return LabProfile.stored()

    @cached_property
    def _keys_of_lab(self) -> set[str]:
        names = ["", self._profile.name or settings.LAB_NAME]
        return {name_key(name) for name in names + self._profile.former_names}

    def _new_source(self, name: str, facts: SourceData | None) -> Source:
        is_readers = name_key(name) == name_key(READERS_NAME)
        source = Source(
            name=name,
            key=name_key(name),
            slug=free_slug(Source, name, taken=[LAB_SLUG]),
            kind=Source.Kind.READERS if is_readers else Source.Kind.PUBLISHER,
            is_sample=self._sample,
        )
        if facts:
            source.publisher = facts.publisher
            source.note = facts.note
        return source

    def _save_source(self, source: Source) -> None:
        source.save()
        self._sources[source.key] = source
        self.log.append(
            AuditEntry.Kind.CATALOG,
            f"Named the source {source.name}.",
            catalog=[catalog_state(source)],
        )
