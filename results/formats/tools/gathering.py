"""Gathers a tool's figures into runs."""

from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

from results.core.points import point_of
from results.core.records import FigureData, RunData
from results.formats.base import Upload
from results.formats.repeats import Repeats

REPEATED = (
    "The same test is there more than once under the same settings, so each is a run "
    "of its own. If they differ in something that the file does not say, import each "
    "on its own, with that in its config."
)


class Part(NamedTuple):
    """Figures that were measured together, such as a row's or a request's."""

    run: RunData  # without figures
    figures: list[FigureData]
    start: Hashable = None  # tells one start of the tool from another


def one_value_a_point(parts: Iterable[Part], upload: Upload) -> Iterator[RunData]:
    """Yield a run for each setup and start, and another wherever a point repeats."""
    gathered: dict[Hashable, Repeats] = {}
    seen: set[Hashable] = set()
    has_repeats = False
    for part in parts:
        if not part.figures:
            continue
        setup = part.run.digest()
        gathered.setdefault((setup, part.start), Repeats()).add(part.run, part.figures)
        points = {(setup, point_of(figure)) for figure in part.figures}
        has_repeats = has_repeats or not seen.isdisjoint(points)
        seen |= points
    if has_repeats:
        upload.warn(REPEATED, advice="Add --set config=KEY=VALUE.")
    for repeats in gathered.values():
        yield from repeats.runs


def one_run_a_setup(parts: Iterable[Part]) -> Iterator[RunData]:
    """Yield the runs as version 1 of the formats does, with any repeats inside them."""
    runs: dict[str, RunData] = {}
    for part in parts:
        if part.figures:
            runs.setdefault(part.run.digest(), part.run).figures += part.figures
    yield from runs.values()
