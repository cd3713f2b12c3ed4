"""Adds a model or a class of hardware by hand, and edits many of its facts at once."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from results.core.errors import RefusalError
from results.core.records import HardwareData, ModelData
from results.corrections.of_catalog import (
    CatalogItem,
    require_active_within_total,
    set_fact,
)
from results.corrections.request import known
from results.models import Finding, LanguageModel
from results.publishing.audit import writing
from results.publishing.catalog import Catalog, published_facts
from results.publishing.draft import Draft, only_adds

DEFAULT_REASON = "Entered on the desk."


class Added(NamedTuple):
    item: CatalogItem
    similar: list[str]  # the names of items that it may be another spelling of


class Edited(NamedTuple):
    changes: int
    is_correction: bool
    findings: list[Finding]


def add_entry(record: ModelData | HardwareData, *, actor: str) -> Added:
    """Add an item to the catalog. A GPU's blanks are filled from its specifications."""
    facts = record.model_dump(exclude_defaults=True)
    with writing(actor) as log:
        catalog = Catalog(log)
        is_model = isinstance(record, ModelData)
        table = catalog.models if is_model else catalog.hardware
        if existing := table.find(record.name):
            raise RefusalError(
                f"{record.name} is already in the catalog, as {existing}."
            )
        similar = table.similar(record.name)
        origin = ""
        if isinstance(record, HardwareData) and not record.cpu_only:
            listed, origin = published_facts(record.name, record.memory_gb)
            facts = listed | facts
        if twin := facts.get("same_weights_as"):
            facts["same_weights_as"] = known(catalog.models, twin)
        item = table.create(record.name, facts, origin)
        require_active_within_total(item)
    return Added(item, similar)


def edit_entry(
    item: CatalogItem,
    facts: Mapping[str, str],
    *,
    more_names: Sequence[str] = (),
    reason: str,
    actor: str,
) -> Edited:
    """Publish new facts of an item, given as text, in one audit entry.

    It is a correction, and needs the reason, only if it replaces a fact.
    """
    with writing(actor) as log:
        catalog = Catalog(log)
        draft = Draft()
        item = type(item).everything.get(pk=item.pk)  # as it is under the lock
        for name, text in facts.items():
            set_fact(catalog, draft, item, name, text)
        if facts.keys() & {"params_b", "active_params_b"}:
            require_active_within_total(item)
        is_correction = not all(map(only_adds, draft.changes))
        if is_correction and not reason.strip():
            raise RefusalError(
                "This replaces a published fact, so it is a correction "
                "and needs a reason."
            )
        findings: list[Finding] = []
        if draft.changes:
            _, findings = draft.publish(log, reason.strip() or DEFAULT_REASON)
        if isinstance(item, LanguageModel):
            new_names = catalog.models.log_aliases(item, more_names)
        else:
            new_names = catalog.hardware.log_aliases(item, more_names)
    return Edited(len(draft.changes) + len(new_names), is_correction, findings)
