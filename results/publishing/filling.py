"""Fills the catalog's blanks with what a model's own files say."""

from typing import Any

from results.core.model_facts import may_be_one_model
from results.core.records import ModelData
from results.models import Change, LanguageModel
from results.publishing.audit import Log
from results.publishing.draft import Draft

BLANK = (None, "")
FILLED = (
    *("params_b", "active_params_b", "architecture", "layers", "native_context"),
    *("kv_kib_per_token", "licence", "built_on"),
)


def fill_blanks(log: Log, model: LanguageModel, facts: ModelData, reason: str) -> None:
    """Publish the facts that the catalog lacks. It replaces none."""
    draft = Draft()
    for name, value in lacking(model, facts).items():
        draft.set(model, name, value)
    if draft.changes:
        draft.publish(log, reason)


def lacking(model: LanguageModel, facts: ModelData) -> dict[str, Any]:
    """Return those of the facts that would fill one of the model's blanks."""
    if not may_be_one_model(facts.params_b, model.params_b):
        return {}
    known = {}
    for name in FILLED:
        if getattr(model, name) in BLANK and getattr(facts, name) not in BLANK:
            known[name] = getattr(facts, name)
    if "active_params_b" in known and model.params_b:
        is_dense = facts.active_params_b == facts.params_b
        active = min(known["active_params_b"], model.params_b)
        known["active_params_b"] = model.params_b if is_dense else active
    for name in _emptied_on_purpose(model) if known else ():
        known.pop(name, None)
    return known


def _emptied_on_purpose(model: LanguageModel) -> set[str]:
    names = model.aliases.values("name")
    emptied = Change.everything.filter(
        field__in=FILLED, run=None, subject__in=names, new=""
    )
    return set(emptied.values_list("field", flat=True))
