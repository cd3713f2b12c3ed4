"""A wide table's config, backend and context, as a run and its figures hold them."""

import re
from collections.abc import Iterable

from results.core.records import RunData, usual_engine
from results.core.vocabulary import frozen
from results.formats.tables.grid import Row
from results.formats.tables.sheet import SharedFields, run_facts
from workers.contract import backend_named

LABEL_TOLERANCE_PERCENT = 15  # between a prompt's length and its label, such as 4K


def is_label_for(context: int | None, prompt: int | None) -> bool:
    """Return whether a context is so near a prompt's length that it only labels it."""
    if not context or not prompt:
        return False
    return 100 * abs(prompt - context) < LABEL_TOLERANCE_PERCENT * context


def flag_cut_prompt(row: Row, shared: SharedFields, label: int, written: str) -> None:
    """Flag the row's figures if its prompt is much shorter than its label says."""
    prompt = shared.counts.get("prompt_tokens")
    if prompt and 100 * (label - prompt) > LABEL_TOLERANCE_PERCENT * label:
        row.table.upload.warnings.append(
            f"Row {row.number} is labelled {written}, "
            f"but its prompt had {prompt:,} tokens: the two disagree."
        )
        shared.flags.append("cut_prompt")
        shared.counts["prompt_tokens_asked"] = label


def config_words(text: str) -> list[str]:
    words = text.split()
    if all(re.match(r"[^=]+=", word) for word in words):
        return words
    return [f"setup={'_'.join(words)}"]  # the author's label still tells runs apart


def facts_of(
    row: Row, allocated_context: int | None, settings: Iterable[str] = ()
) -> RunData:
    """Return the run that a row belongs to, with these settings in its config too."""
    config = [*config_words(row.text("config")), *settings]
    engine = row.text("engine")
    backend = row.text("backend")
    if not engine and usual_engine(backend) in frozen.ENGINES:
        engine = backend  # people use the word for both
    elif backend:
        config.append(f"backend={_usual_backend(backend)}")

    if allocated_context:
        config.append(f"ctx={allocated_context}")
    return run_facts(row, engine=engine, config=" ".join(config))


def _usual_backend(backend: str) -> str:
    usual = backend_named(backend)
    if backend.isalpha() and usual != "CPU":
        return usual
    return "_".join(backend.split())
