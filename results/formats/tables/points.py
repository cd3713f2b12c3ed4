"""Gathers a table's figures into runs, so that none has two values for one point."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from results.core.columns import POINT_COLUMNS
from results.core.records import FigureData, RunData
from results.formats.base import FormatError

_POINT = ("metric", *POINT_COLUMNS, "prompt_tokens_asked", "output_tokens_asked")


def point_of(figure: FigureData) -> tuple[object, ...]:
    return tuple(getattr(figure, name) for name in _POINT)


@dataclass
class _Setup:
    runs: list[RunData] = field(default_factory=list)
    # By point: the first run that may still take it.
    free_from: dict[tuple[object, ...], int] = field(default_factory=dict)
    seen: set[int] = field(default_factory=set)  # hashes of its figures


@dataclass
class Runs:
    """A point that is measured again starts another run of the same setup."""

    _setups: dict[str, _Setup] = field(default_factory=dict)

    def add(self, facts: RunData, figures: list[FigureData], row: str) -> str:
        """Add one row's figures, which stay together. Return any warning."""
        setup = self._setups.setdefault(facts.digest(), _Setup())
        hashes = {hash(figure.model_dump_json()) for figure in figures}
        if hashes <= setup.seen:
            return f"{row} repeats an earlier row, and is left out."
        setup.seen |= hashes

        points = [point_of(figure) for figure in figures]
        index = max(setup.free_from.get(point, 0) for point in points)
        if index and facts.run:
            raise FormatError(
                f"{row}: run {facts.run} already has a value for this point. Give one "
                "of the two rows another run, or a scenario."
            )
        if index == len(setup.runs):
            setup.runs.append(facts.model_copy(update={"figures": []}))
        setup.runs[index].figures += figures
        setup.free_from |= dict.fromkeys(points, index + 1)
        if index:
            return f"{row} measures an earlier row's point again, so it is another run."
        return ""

    def __iter__(self) -> Iterator[RunData]:
        for setup in self._setups.values():
            yield from setup.runs
