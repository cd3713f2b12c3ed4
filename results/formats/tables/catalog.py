"""The tables beside a results sheet: models, hardware, sources and past corrections."""

from collections.abc import Iterator
from dataclasses import dataclass

from results.core.records import (
    CorrectionData,
    HardwareData,
    Item,
    ModelData,
    SourceData,
)
from results.formats.base import Format, Upload
from results.formats.tables.grid import Grid, Row, find_tables, name_other_tables

AMOUNTS = (
    "params_b",
    "active_params_b",
    "kv_kib_per_token",
    "memory_gb",
    "bandwidth_gbs",
    "power_limit_w",
    "price_usd",
    "old_value",
    "new_value",
)


@dataclass(frozen=True)
class _Reader:
    """Reads a table that has one record a row."""

    kind: type[Item]
    required: str
    telling: set[str]  # the header has at least one of these

    def tables(self, upload: Upload) -> list[Grid]:
        return find_tables(upload, self._is_header)

    def read(self, upload: Upload) -> Iterator[Item]:
        fields = self.kind.model_fields
        tables = self.tables(upload)
        name_other_tables(upload, tables)
        for table in tables:
            table.is_numeric = lambda key: key in AMOUNTS
            yield from table.not_understood(fields)
            for row in table.rows():
                if not row.text(self.required):
                    raise row.refusal(f"{self.required} is missing")
                given = [name for name in fields if name in row.cells]
                yield row.record(self.kind, {name: _value(row, name) for name in given})

    def _is_header(self, keys: set[str]) -> bool:
        if self.required not in keys or not self.telling & keys:
            return False
        # Most must be known, or results with a Name column would pass for this table.
        known = keys & self.kind.model_fields.keys()
        return len(known) > len(keys) / 2


def _value(row: Row, name: str) -> object:
    if name in AMOUNTS:
        return row.number_in(name)
    if name == "date":
        return row.read(name, row.table.spelling.day)
    if name in ("native_context", "layers"):
        return row.read(name, row.table.spelling.count)
    if name == "aliases":
        return [alias for alias in row.text(name).split("|") if alias.strip()]
    if name == "metric":
        return row.text(name).lower()
    return row.text(name)


def _format(name: str, kind: type[Item], required: str, telling: set[str]) -> Format:
    reader = _Reader(kind, required, telling)
    return Format(name, 1, "reported", reader.tables, reader.read)


FORMATS = (
    _format(
        "corrections table",
        CorrectionData,
        required="new_value",
        telling={"old_value"},
    ),
    _format(
        "models table",
        ModelData,
        required="name",
        telling={"params_b", "architecture", "origin", "repository"},
    ),
    _format(
        "hardware table",
        HardwareData,
        required="name",
        telling={"memory_gb", "bandwidth_gbs", "vendor", "price_usd"},
    ),
    _format("sources table", SourceData, required="name", telling={"publisher"}),
)
