"""The cells of ratios, which only like-for-like pairs of figures get."""

import statistics

from results.pages.answers.parts import ratio_of
from results.pages.tables import Cell
from results.queries.pairs import Pair


def ratio_cell(pair: Pair) -> Cell:
    if not pair.verdict.ratio:
        return Cell("withheld", gap=True)
    return ratio_of(pair.verdict.ratio, pair.a, pair.b)


def median_ratio(pairs: list[Pair], url: str) -> Cell:
    """Return the pairs' median as a link to where they are listed."""
    median = statistics.median(pair.verdict.ratio or 0 for pair in pairs)
    return Cell(f"{median:.2f}x", url, number=median)
