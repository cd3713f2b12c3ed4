"""Corrections of models and classes of hardware."""

from collections.abc import Collection

from django.db.models import Q

from results.core.errors import RefusalError
from results.core.records import HardwareData, ModelData, name_key
from results.corrections.request import CorrectionContext, known, parse_fact
from results.models import AuditEntry, Hardware, LanguageModel, Run
from results.models.signals import (
    Moved,
    embargo_widened,
    hardware_merged,
    hardware_unmerged,
)
from results.publishing import versions
from results.publishing.catalog import Catalog
from results.publishing.draft import Draft
from results.queries.past import corrected_since

CatalogItem = LanguageModel | Hardware

MODEL_FACTS = [name for name in ModelData.model_fields if name != "aliases"]
HARDWARE_FACTS = [name for name in HardwareData.model_fields if name != "aliases"]
CATALOG_FACTS = tuple(dict.fromkeys(MODEL_FACTS + HARDWARE_FACTS))


def fix_fact(context: CorrectionContext) -> None:
    item = context.catalog_item()
    name, text = context.request.field, context.request.to
    set_fact(context.catalog, context.draft, item, name, text)
    if name in ("params_b", "active_params_b"):
        require_active_within_total(item)


def set_fact(
    catalog: Catalog, draft: Draft, item: CatalogItem, name: str, text: str
) -> None:
    """Give an item the fact that the text spells, or refuse it."""
    if isinstance(item, Hardware):
        _require_fact(name, HARDWARE_FACTS)
        value = parse_fact(HardwareData, name, text)
        if name == "name":
            catalog.hardware.add_aliases(item, [str(value)])
    else:
        _require_fact(name, MODEL_FACTS)
        value = parse_fact(ModelData, name, text)
        if name == "name":
            catalog.models.add_aliases(item, [str(value)])
        elif name == "same_weights_as":
            value = known(catalog.models, text) if text else None
            if value == item:
                raise RefusalError("A model cannot be its own twin.")
    draft.set(item, name, value)


def _require_fact(name: str, facts: list[str]) -> None:
    if name not in facts:
        raise RefusalError(f"Its facts are {', '.join(facts)}; not {name!r}.")


def require_active_within_total(item: CatalogItem) -> None:
    if isinstance(item, Hardware):
        return
    active, total = item.active_params_b, item.params_b
    if active and total and active > total:
        raise RefusalError(
            f"That would leave {active:g}B active of {total:g}B parameters."
        )


def merge(context: CorrectionContext) -> None:
    draft = context.draft
    item = context.catalog_item()
    target = context.item_named(context.request.to)
    if item == target or _is_embargoed(item) or _is_embargoed(target):
        raise RefusalError("Merging needs two different entries, neither of them held.")
    published = item.run_set.filter(status=Run.Status.PUBLISHED).order_by("pk")
    for run, _ in draft.open_all(list(published.values_list("pk", flat=True))):
        draft.set(run, _run_field(item), target)
    for merged in type(item).everything.filter(Q(pk=item.pk) | Q(merged_into=item)):
        draft.set(merged, "merged_into", target)
    draft.catalog_items.append(target)  # it gains the names
    draft.also.append(lambda: _move_the_rest(draft, item, target))


def _move_the_rest(draft: Draft, item: CatalogItem, target: CatalogItem) -> None:
    """Move what the draft does not: names, unpublished runs, and the queue's rows."""
    item.aliases.update(entry=target)
    _move_unpublished_runs(item, target)
    if isinstance(item, Hardware):
        moved: Moved = {}
        hardware_merged.send(Hardware, item=item, target=target, moved=moved)
        draft.sections["moved"] = moved


def _move_unpublished_runs(item: CatalogItem, target: CatalogItem) -> None:
    field = _run_field(item)
    for run in item.run_set.exclude(status=Run.Status.PUBLISHED):
        setattr(run, field, target)
        run.save()
        run.versions.update(setup=versions.setup_key(run), **{field: target})


def unmerge(context: CorrectionContext) -> None:
    """Give a merged item back the names that it had, and all that was moved."""
    draft = context.draft
    target = context.catalog_item()  # a merged name leads to what it was merged into
    item = _merged_item(target, context.request.model or context.request.hardware)
    if _is_embargoed(target):
        raise RefusalError(f"Release {target} first: its hold covers these runs too.")
    audit_entry = _last_merge_of(item)
    spellings = _spellings_at(item, audit_entry.number - 1)
    if name_key(target.name) in spellings:
        raise RefusalError(
            f"Rename {target} first: it goes by one of the names that it would lose."
        )
    moves = audit_entry.correction.changes.filter(field=_run_field(item))
    for run, _ in draft.open_all(list(moves.values_list("run", flat=True))):
        if target in (run.model, run.hardware):
            draft.set(run, _run_field(item), item)
    draft.set(item, "merged_into", None)
    for earlier in target.merged.exclude(pk=item.pk):
        if name_key(earlier.slug) in spellings:
            draft.set(earlier, "merged_into", item)
    draft.catalog_items.append(target)  # it loses the names
    aliases = target.aliases.filter(key__in=spellings)
    draft.also.append(lambda: aliases.update(entry=item))
    draft.also.append(lambda: _give_back_the_rest(audit_entry, item, target))


def _give_back_the_rest(
    merge: AuditEntry, item: CatalogItem, target: CatalogItem
) -> None:
    # Release 1.0.0 did not record what it moved, which therefore stays.
    if moved := merge.content.get("moved"):
        hardware_unmerged.send(Hardware, item=item, target=target, moved=moved)


def _merged_item(target: CatalogItem, name: str) -> CatalogItem:
    for item in target.merged.all():
        if name_key(name) in (name_key(item.name), name_key(item.slug)):
            return item
    raise RefusalError(
        f"That is not the name of an entry that was merged into {target}."
    )


def _last_merge_of(item: CatalogItem) -> AuditEntry:
    merges = AuditEntry.everything.filter(
        correction__changes__subject=item.name,
        correction__changes__field="merged_into",
        correction__changes__old="",
    )
    # A model and a class of hardware can have the same name.
    return next(merge for merge in merges if _states(merge, item))


def _states(audit_entry: AuditEntry, item: CatalogItem) -> bool:
    """Return whether an audit entry states that very item."""
    stated = [
        (state["table"], state["slug"]) for state in audit_entry.content["catalog"]
    ]
    return (item._meta.model_name, item.slug) in stated


def _spellings_at(item: CatalogItem, audit_number: int) -> Collection[str]:
    """Return the keys of the names that the item had just after an audit entry."""
    if isinstance(item, LanguageModel):
        return corrected_since(LanguageModel, audit_number)[item.pk].past_spellings
    return corrected_since(Hardware, audit_number)[item.pk].past_spellings


def _run_field(item: CatalogItem) -> str:
    """Return the name of the field by which a run points at such an item."""
    return "model" if isinstance(item, LanguageModel) else "hardware"


def _is_embargoed(item: CatalogItem) -> bool:
    return isinstance(item, LanguageModel) and item.held


def embargo(context: CorrectionContext) -> None:
    _set_embargo(context, embargoed=True)


def release(context: CorrectionContext) -> None:
    _set_embargo(context, embargoed=False)


def _set_embargo(context: CorrectionContext, *, embargoed: bool) -> None:
    model = known(context.catalog.models, context.request.model)
    if embargoed:
        embargo_widened.send(LanguageModel, model=model)
    context.draft.set(model, "held", embargoed)
