"""Joins a header to the row above it, where that row names groups of its columns."""

from collections.abc import Iterable, Iterator

from results.core.vocabulary.metrics import METRICS
from results.formats.tables import headings
from results.formats.tables.grid import heading_key
from results.formats.tables.lines import MAX_COLUMNS, Line
from results.formats.tables.plans.figure_cells import looks_like_figure

LONGEST_HEADING = 100


def joined(lines: Iterable[Line]) -> Iterator[Line]:
    """Yield the lines, with headings such as "Card A: TG t/s" in place of two rows."""
    above = None
    for line in lines:
        if above and (cells := _under_groups(above.cells, line.cells)):
            line = Line(line.number, cells)
        elif above:
            yield above
        above = line
    if above:
        yield above


def _under_groups(groups: list[str], header: list[str]) -> list[str]:
    """Return the joined headings, if only the groups tell a metric's columns apart."""
    if not 2 < len(header) <= MAX_COLUMNS or not groups or groups[0]:
        return []
    if len(set(header)) == len(header) or any(map(looks_like_figure, header)):
        return []
    keys = [heading_key(heading[:LONGEST_HEADING]) for heading in header]
    is_metric = [headings.meaning(key) in METRICS for key in keys]
    # A merged cell is saved as its text, and then blanks.
    spread = (groups + [""] * len(header))[: len(header)]
    for at in range(1, len(spread)):
        spread[at] = spread[at] or spread[at - 1]
    pairs = [(spread[at], keys[at]) for at in range(len(header)) if is_metric[at]]
    is_repeated = len({key for _, key in pairs}) < len(pairs)
    is_told_apart = len(set(pairs)) == len(pairs) and all(group for group, _ in pairs)
    if not (is_repeated and is_told_apart):
        return []
    return [
        f"{group}: {heading}" if is_joined else heading
        for group, heading, is_joined in zip(spread, header, is_metric, strict=True)
    ]
