"""Whether two figures are like for like, and which of several fills a cell."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from results.core.figures import ComparableFigure
from results.core.preference import preference
from results.core.shares import are_tied, interval_of_gap
from results.core.vocabulary.metrics import SHARES_OF_TASKS
from workers.contract import PARALLEL_SIZES, usual_build

TIE_WITHOUT_SPREAD = 0.03
# The config keys that come with the machine.
MACHINE_SETTINGS = ("backend", "power_limit_w", *PARALLEL_SIZES)
# What a comparison can be about, and what may then differ with it.
SUBJECTS = {
    "model": {"model"},
    "hardware": {"hardware", "gpu_count", *MACHINE_SETTINGS},
    "quant": {"quant"},
    "config": {"config", *MACHINE_SETTINGS},
    "engine": {"engine", "engine_build"},
}
EXACT = "a value"

Figure = TypeVar("Figure", bound=ComparableFigure)
Differences = dict[str, tuple[str, str]]  # by aspect: what each of two figures has


@dataclass(frozen=True)
class Verdict:
    subject: str  # the one thing compared; blank where the figures repeat one setup
    differences: Differences
    unstated: list[str]
    ratio: float | None
    tie: bool

    @property
    def comparable(self) -> bool:
        return not self.differences


def compare(
    a: ComparableFigure, b: ComparableFigure, subject: str | None = None
) -> Verdict:
    """Compare `a` with `b`, giving the ratio of `a` over `b` if they are alike.

    With no subject given, it is the one thing that differs, if there is just one.
    """
    differences = _differences(a, b)
    if subject is None:
        subject = _find_subject(differences)
    for name in SUBJECTS.get(subject, {subject}):
        differences.pop(name, None)

    kinds = (_kind_of_value(a), _kind_of_value(b))
    if kinds != (EXACT, EXACT):
        differences["value"] = kinds

    unstated = _unstated_in_both(a, b)
    if differences or a.value is None or b.value is None:
        return Verdict(subject, differences, unstated, ratio=None, tie=False)
    ratio = a.value / b.value if b.value else None
    return Verdict(subject, {}, unstated, ratio, within_noise(a, b))


def likeness(figure: ComparableFigure, subject: str) -> tuple[str, ...]:
    """Return a key that figures share if `compare` finds only the subject different."""
    may_differ = SUBJECTS.get(subject, {subject})
    aspects = _aspects(figure)
    return tuple(aspects[name].casefold() for name in aspects if name not in may_differ)


def differing(
    figures: Sequence[ComparableFigure], apart_from: Iterable[str] = ()
) -> dict[str, list[str]]:
    """Return the aspects that figures do not share, so that a ranking can name them."""
    seen = defaultdict(set)
    for figure in figures:
        for name, text in _aspects(figure).items():
            seen[name].add(text)
    for name in apart_from:
        seen.pop(name, None)
    return {name: sorted(texts) for name, texts in seen.items() if len(texts) > 1}


def pick(candidates: Iterable[Figure], shared_quant: str | None = None) -> Figure:
    """Return the preferred one of figures that are already in memory.

    Among equals, the quant that the row's other cells share comes before the newest.
    """

    def order(figure: Figure) -> tuple[int, bool, str, int]:
        has_quant = figure.quant == shared_quant
        return preference(figure), has_quant, figure.date, figure.run_id

    return max(candidates, key=order)


def _aspects(figure: ComparableFigure) -> dict[str, str]:
    """Return, as text, all that two figures must share to be like for like."""
    settings = figure.settings
    values = {
        "metric": figure.metric,
        "source": figure.source,
        "model": figure.model,
        "hardware": figure.hardware,
        "gpu_count": figure.gpu_count,
        "quant": figure.quant,
        "engine": figure.engine,
        "engine_build": _engine_build(figure),
        "config": _without_machine_settings(figure.config),
        "protocol": figure.protocol,
        **{name: settings.get(name) for name in MACHINE_SETTINGS},
        "prompt_tokens": figure.prompt_tokens,
        "output_tokens": figure.output_tokens,
        "depth": figure.depth,
        "concurrency": figure.concurrency,
        "scenario": figure.scenario,
    }
    return {name: _text(value) for name, value in values.items()}


def _text(value: object) -> str:
    return "" if value is None else str(value)


def _engine_build(figure: ComparableFigure) -> str:
    if "transient_build" in figure.flag_names:
        return f"unpinned {usual_build(figure.engine_build)}".strip()
    return usual_build(figure.engine_build)


def _without_machine_settings(config: str) -> str:
    pairs = config.split()
    kept = [pair for pair in pairs if pair.partition("=")[0] not in MACHINE_SETTINGS]
    return " ".join(kept)


def _differences(a: ComparableFigure, b: ComparableFigure) -> Differences:
    aspects_of_b = _aspects(b)
    differences = {}
    for name, text in _aspects(a).items():
        if text.casefold() != aspects_of_b[name].casefold():
            differences[name] = (text, aspects_of_b[name])
    return differences


def _find_subject(differences: Differences) -> str:
    """Return the subject that explains every difference, or a blank."""
    if not differences:
        return ""
    for subject, may_differ in SUBJECTS.items():
        # A blank is unknown, so it may well be the same thing as the other.
        # Only a blank config is known: it is the default one.
        both_stated = subject in differences and all(differences[subject])
        if differences.keys() <= may_differ and (both_stated or subject == "config"):
            return subject
    return ""


def _unstated_in_both(a: ComparableFigure, b: ComparableFigure) -> list[str]:
    stated = {
        "gpu_count": a.gpu_count or b.gpu_count,
        "quant": a.quant or b.quant,
        "engine": a.engine or b.engine,
        "engine_build": a.engine_build or b.engine_build,
    }
    return [name for name, value in stated.items() if not value]


def _kind_of_value(figure: ComparableFigure) -> str:
    if figure.withdrawn:
        return "withdrawn"
    if figure.outcome != "ok":
        return figure.outcome
    if figure.qualifier == "range":
        return "a range"
    if figure.qualifier == "at_least":
        return "a lower bound"
    if "unfinished" in figure.flag_names:
        return "of some of the tasks"
    return EXACT


def within_noise(a: ComparableFigure, b: ComparableFigure) -> bool:
    """Judge by the standard deviations, else by the ranges, else by a fixed share."""
    if a.metric in SHARES_OF_TASKS and interval_of_gap(a, b):
        return are_tied(a, b)
    low, high = sorted([a.value or 0, b.value or 0])
    gap = high - low
    if a.stddev is not None and b.stddev is not None:
        return gap <= math.hypot(a.stddev, b.stddev)
    if a.min is None or a.max is None or b.min is None or b.max is None:
        return gap == 0 or gap < TIE_WITHOUT_SPREAD * high
    return a.min <= b.max and b.min <= a.max
