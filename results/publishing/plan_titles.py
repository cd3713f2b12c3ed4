"""Tells whether a table stands under the titles that its plan was confirmed with.

One header can hold decode speeds under one title, and prefill speeds under the next.
"""

from itertools import zip_longest

from results.core.records import sha256
from results.formats.plan import FIELDS, UNDECIDED, TablePlan
from results.formats.tables.grid import heading_key
from results.formats.tables.plans.proposing import ShapeProposal
from results.formats.tables.plans.rows import NAMES
from results.formats.tables.plans.table_guesses import kind_of_names


def title_digests(shape: ShapeProposal) -> list[str]:
    """Return what a plan keeps as `under`."""
    return [_digest(titles) for titles in _words_above(shape)]


def other_titles(plan: TablePlan, shape: ShapeProposal) -> str:
    """Return a sentence if a title has changed in a way that the plan cannot read."""
    if not plan.under or plan.skip:
        return ""
    gives = [UNDECIDED, *plan.titles]
    held = {column.holds for column in plan.columns}
    takes_metric_from_title = "figure" in held and "test" not in held
    for digest, titles, kind in zip_longest(plan.under, _words_above(shape), gives):
        is_read = kind in FIELDS or (kind == "test" and takes_metric_from_title)
        is_changed = (digest or _digest([])) != _digest(titles or [])
        if is_changed and (not is_read or _seem_other_names(titles or [], kind)):
            now = f"is under {titles[0][:60]!r}" if titles else "lacks one of them"
            return f"The plan was confirmed under other titles, and this table {now}."
    return ""


def _seem_other_names(titles: list[str], kind: str) -> bool:
    """Return whether, say, machines now stand where the plan reads models."""
    return kind in NAMES and kind_of_names(titles, set()) not in (UNDECIDED, kind)


def _words_above(shape: ShapeProposal) -> list[list[str]]:
    """Return the captions that are not titles, and then the titles of each level."""
    captions = [
        table.caption
        for table in shape.tables
        if table.caption and table.caption not in table.titles
    ]
    return [captions, *shape.titles]


def _digest(titles: list[str]) -> str:
    return sha256("|".join(sorted(set(map(heading_key, titles)))))[:8]
