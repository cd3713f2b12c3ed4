"""Reads the test that a title names: its metric, streams, lengths or quant."""

import re
from functools import lru_cache
from typing import NamedTuple

from results.core.vocabulary.metrics import METRICS
from results.formats.tables import headings
from results.formats.tables.grid import heading_key
from results.formats.tables.plans.figure_cells import is_unit
from results.formats.tables.plans.layout import Table
from results.formats.tables.plans.names import quant_in_title

_COUNT = r"(?<![\w.,])(\d{1,7}(?:,\d{3})?(?: ?k)?)(?!\w|[.,]\d)"
_IS = r" ?(?:of |[=:] ?)?"
_CLIENTS = r"(?:user|client|stream)s?"
_AT_ONCE = r"(?:concurrent|parallel|simultaneous)"
CONDITIONS = {
    "concurrency": re.compile(
        rf"\b(?:concurrency(?: level)?|conc|c(?= ?=)|{_AT_ONCE} (?:{_CLIENTS}|requests)"
        rf"|{_CLIENTS}(?= ?[=:])){_IS}{_COUNT}"
        rf"|{_COUNT}[ -](?:{_AT_ONCE}(?: {_CLIENTS}| requests?)?|{_CLIENTS})\b"
    ),
    "depth": re.compile(
        rf"\b(?:context )?depth{_IS}{_COUNT}|@ ?d(\d{{1,7}}k?)\b"
        rf"|{_COUNT}(?: tokens?)?(?: of)?(?: context)? (?:depth|deep)\b"
    ),
}
SEVERAL_COUNTS = re.compile(r"\dk? ?(?:[-–/&]|, |to |and |or |vs\.? ) ?\d|\bup to\b")
# These head a column of a metric, but mean other things in a sentence.
NO_METRIC_ALONE = {"w", "load", "live", "gen"}
LONGEST_METRIC = 5  # words
FILLERS = re.compile(
    r"a|at|in|of|the|with|for|per|my|our|speeds?|results?|benchmarks?|performance"
    r"|tests?|table|sheet\d*|t|tok|tokens?|s|tps|throughput|higher|lower|is|better|"
)


class Test(NamedTuple):
    metric: str  # blank if the title names none, or several
    words: str  # from the metric's name on, which may give its unit
    gives: dict[str, str]
    has_more: bool  # the title says something else too

    @property
    def is_named(self) -> bool:
        return bool(self.metric or self.gives)


NO_TEST = Test("", "", {}, has_more=False)


@lru_cache(maxsize=1000)
def read_title(title: str) -> Test:
    """Read a title such as "Prefill (t/s)" or "Decode at 32K depth, 8 users"."""
    if quant := quant_in_title(title):
        return Test("", "", {"quant": quant}, has_more=False)
    rest = " ".join(title[:200].lower().split())
    gives = {}
    for name, pattern in CONDITIONS.items():
        found = list(pattern.finditer(rest))
        if len(found) == 1 and not SEVERAL_COUNTS.search(rest):
            gives[name] = "".join(found[0].groups(""))
            rest = pattern.sub(" ", rest)

    words = heading_key(rest).split("_")
    metrics: dict[str, str] = {}
    has_more = False
    while words:
        name = _metric_at_start(words)
        if name:
            metrics.setdefault(headings.meaning(name), " ".join(words))
            gives = {**headings.workload(name, title), **gives}
        elif not (FILLERS.fullmatch(words[0]) or is_unit(words[0])):
            has_more = True
        words = words[name.count("_") + 1 :]
    if len(metrics) != 1:
        return Test("", "", gives, has_more or bool(metrics))
    [(metric, its_words)] = metrics.items()
    return Test(metric, its_words, gives, has_more)


def _metric_at_start(words: list[str]) -> str:
    for size in range(LONGEST_METRIC, 0, -1):
        key = "_".join(words[:size])
        if key not in NO_METRIC_ALONE and headings.meaning(key) in METRICS:
            return key
    return ""


def naming_metric(table: Table, levels: list[int], heading: str = "") -> Test:
    """Return the nearest words above a table that name the metric of a column.

    Only the titles at these levels count, if any are given, and then the caption.
    """
    chosen = [table.titles[level] for level in levels if level < len(table.titles)]
    texts = [*chosen, table.caption] if levels else [table.caption, *table.titles]
    is_speed = headings.RATE.search(heading_key(heading))
    for test in map(read_title, texts):
        if test.metric and (not is_speed or METRICS[test.metric].unit == "tok/s"):
            return test
    return NO_TEST
