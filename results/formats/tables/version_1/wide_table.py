"""A hand-made table: a row for each setup, and a column for each metric."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from results.core.records import Item, RunData
from results.core.vocabulary.metrics import METRICS
from results.formats.base import Format, FormatError, Upload
from results.formats.tables import headings
from results.formats.tables.grid import (
    Grid,
    Row,
    find_tables,
    mapped_columns,
    unknown_column,
)
from results.formats.tables.version_1.meanings import meanings_of
from results.formats.tables.version_1.wide_rows import NAME_COLUMNS, read_rows

FIGURE_KEY = re.compile(r"\d[\d_]*(_(t_s|tok_s|tokens_s|tps|ms|s))?")


@dataclass
class _Block:
    """The rows under one header, and the meaning of each understood heading key."""

    rows: list[Row]
    meanings: dict[str, str]

    @property
    def has_metric(self) -> bool:
        return any(meaning in METRICS for meaning in self.meanings.values())


def read(upload: Upload) -> Iterator[Item]:
    blocks = list(_blocks(upload))
    unknown = _unknown_headings(blocks)
    measured = [block for block in blocks if block.has_metric]
    if blocks and not measured:
        raise _no_metric(unknown)
    for heading in unknown.values():
        yield unknown_column(heading)

    runs: dict[str, RunData] = {}
    for block in measured:
        for facts, figures in read_rows(block.rows, block.meanings):
            run = runs.setdefault(facts.digest(), facts)
            run.figures += figures
    _warn_of_titles(measured, upload)
    for run in runs.values():
        if run.figures:
            yield run


def _tables(upload: Upload) -> list[Grid]:
    mapped = mapped_columns(upload)
    _require_known_targets(mapped)

    def meaning(key: str) -> str:
        return mapped.get(key) or headings.meaning(key)

    def is_header(keys: set[str]) -> bool:
        if any(FIGURE_KEY.fullmatch(key) for key in keys - mapped.keys()):
            return False  # it is a row of figures that is labelled with a metric
        meanings = {meaning(key) for key in keys} - {""}
        if meanings & METRICS.keys() or meanings.issuperset(NAME_COLUMNS):
            return True
        # A speed that is not understood still makes it a table of results, whose
        # refusal can name the column.
        return bool(meanings) and any(headings.RATE.search(key) for key in keys)

    def is_read(key: str) -> bool:
        return meaning(key) not in ("", "ignore")

    def is_numeric(key: str) -> bool:
        return meaning(key) in METRICS or bool(headings.RATE.search(key))

    tables = find_tables(upload, is_header)
    for table in tables:
        table.is_read = is_read
        table.is_numeric = is_numeric
    return tables


def _require_known_targets(mapped: dict[str, str]) -> None:
    known = (*headings.PLAIN_COLUMNS, *METRICS)
    for column in mapped.values():
        if column not in known:
            raise FormatError(
                f"No column can be mapped to {column!r}. "
                f"These can be: {', '.join(known)}."
            )


def _blocks(upload: Upload) -> Iterator[_Block]:
    for table in _tables(upload):
        for _, group in groupby(table.rows(), lambda row: row.headings):
            rows = list(group)
            yield _Block(rows, meanings_of(rows))


def _unknown_headings(blocks: list[_Block]) -> dict[str, str]:
    unknown = {}
    for block in blocks:
        for key, heading in block.rows[0].headings.items():
            if key and key not in block.meanings:
                unknown[key] = heading
    return unknown


def _no_metric(unknown: dict[str, str]) -> FormatError:
    speeds_first = sorted(unknown, key=lambda key: not headings.RATE.search(key))
    notices = [unknown_column(unknown[key]) for key in speeds_first[:3]]
    causes = ["No column is known to hold a metric."]
    causes += [notice.text for notice in notices]
    return FormatError(" ".join(causes), advice=notices[0].advice if notices else "")


def _warn_of_titles(blocks: list[_Block], upload: Upload) -> None:
    """Warn of several tables whose model or machine only their titles can name."""
    # A CSV file repeats its header only for the reader's eye.
    titled = [block for block in blocks if block.rows[0].table.delimiter in ("|", "")]
    for name in NAME_COLUMNS:
        # Tables with equal headers are one block, but each has its header's object.
        headers: set[int] = set()
        for block in titled:
            if name not in block.meanings.values():
                headers.update(id(row.headings) for row in block.rows)
        if len(headers) > 1:
            upload.warnings.append(
                f"{len(headers)} tables have no {name} column, "
                "and their titles are not read. "
                f"If they differ in their {name}, import each on its own."
            )


FORMAT = Format("wide table", 1, "reported", _tables, read)
