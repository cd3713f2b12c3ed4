"""The front page's table: its columns, its cells and its menus."""

from html import escape
from urllib.parse import quote_plus

from django.http import HttpRequest
from django.utils.safestring import SafeString

from results.core.circumstances import caption
from results.core.vocabulary.metrics import TABLE_SPEEDS
from results.pages.answers.parts import counted, parameters
from results.pages.query_string import open_query, without_value
from results.pages.tables import Cell, Column, Link, Table
from results.queries.facets import Facets, Option
from results.queries.table_rows import ResultRow

LESSER = "hide-on-phone"
NAMES = [
    Column("Model", style="subject"),
    Column("Hardware", style=f"wide {LESSER}"),
    Column("Engine", style=LESSER),
    Column("Quant", style=f"tight {LESSER}"),
]
OPTIONAL_COLUMNS = {
    "params": Column(
        "Parameters", "billions", style=f"number {LESSER}", name="params", quiet=True
    ),
    "origin": Column("Origin", style=LESSER),
    "kv": Column(
        "KV size", "KiB a token", style=f"number {LESSER}", name="kv", quiet=True
    ),
}
FIGURES = [
    Column("Decode", "tok/s", style="number", with_flags=False, name="value"),
    Column("Live", "tok/s", style="number", with_flags=False),
    Column("Prefill", "tok/s", style="number", with_flags=False),
    Column("Words", "per s", style=f"number {LESSER}", quiet=True),
    Column("Flags", style=f"flags {LESSER}", bare=True),
    Column("Source", style=LESSER),
    Column("Protocol", style=LESSER, quiet=True),
    Column("Date", style=f"tight {LESSER}"),
    Column("Tick", style="", bare=True, actions=True),
]


def results_table(rows: list[ResultRow], optional: list[str], order: str) -> Table:
    columns = [*NAMES, *(OPTIONAL_COLUMNS[name] for name in optional), *FIGURES]
    cells = [_cells(row, optional) for row in rows]
    return Table(
        "results", "Results", columns, cells, order=order, on_phone="fewer-columns"
    )


def _cells(row: ResultRow, optional: list[str]) -> list[Cell]:
    # These addresses are written out, since `reverse` would double the rows' time.
    runs = [Link(name, f"/runs/{run_id}/") for name, run_id in row.newest_runs.items()]
    extras = [optional_cell(row, name) for name in optional]
    on_phone = _hidden_columns(row, optional, extras)
    return [
        Cell(row.model, f"/models/{row.model_slug}/", on_phone=on_phone),
        _hardware(row),
        Cell(row.engine or "–", below=row.config),
        Cell(row.quant or "–"),
        *extras,
        *(_speeds(row) if row.figures else [in_place_of_speeds(row)]),
        _words_per_second(row),
        Cell(marks=row.flags),
        Cell(row.source),
        Cell(links=runs),
        Cell(row.date or "–", f"{runs[0].url}history/"),
        Cell(figure=next(iter(row.figures.values()), row.instead), tick=True),
    ]


def optional_cell(row: ResultRow, name: str) -> Cell:
    if name == "params":
        return parameters(row.model_entry)
    if name == "origin":
        return Cell(row.model_entry.origin)
    if row.kv_size:
        return Cell(figure=row.kv_size)
    cell = counted(row.model_entry.kv_kib_per_token)
    cell.below = "by its header" if cell.text else ""
    return cell


def _speeds(row: ResultRow) -> list[Cell]:
    """Return the speeds. A flag that is not on all of them stands by its own figure."""
    differ = len({figure.flags for figure in row.figures.values()}) > 1
    figures = [row.figures.get(column) for column in TABLE_SPEEDS]
    return [
        Cell(figure=figure, marks=figure.flags if figure and differ else "")
        for figure in figures
    ]


def in_place_of_speeds(row: ResultRow) -> Cell:
    """Say what was measured of a setup that has none of the table's speeds."""
    figure = row.instead
    if figure is None:
        return Cell("no speed", gap=True, span=len(TABLE_SPEEDS))
    below = caption(figure)
    return Cell(figure=figure, marks=figure.flags, below=below, span=len(TABLE_SPEEDS))


def _hidden_columns(row: ResultRow, optional: list[str], extras: list[Cell]) -> Cell:
    """Return one line that stands in for the columns that a phone leaves out."""
    facts = [
        row.cards + row.hardware,
        f"{row.engine} {row.quant} {row.config}",
        row.source,
    ]
    for name, cell in zip(optional, extras, strict=True):
        if cell.words:
            facts.append(f"{cell.words} {OPTIONAL_COLUMNS[name].unit or ''}")
    return Cell(" · ".join(filter(str.strip, facts)), marks=row.flags)


def _hardware(row: ResultRow) -> Cell:
    if not row.hardware:
        return Cell(f"{row.cards}–")
    return Cell(row.cards + row.hardware, f"/hardware/{row.hardware_slug}/")


def _words_per_second(row: ResultRow) -> Cell:
    words = row.words_per_second
    if not words:
        return Cell()
    return Cell(f"{words:,.0f}", row.figures["decode"].get_absolute_url())


def menus(request: HttpRequest, facets: Facets) -> dict[str, SafeString]:
    """Return the items of each menu, which switch its values on and off."""
    columns = [Option(name, one.label, None) for name, one in OPTIONAL_COLUMNS.items()]
    query = open_query(request, "page")
    by_name = {}
    for name, options in (facets.options | {"columns": columns}).items():
        chosen = request.GET.getlist(name)
        items = []
        for option in options:
            if option.value in chosen:
                url = without_value(request, name, option.value)
                items.append(_menu_item(option, url, is_chosen=True))
            else:
                url = f"{query}{name}={quote_plus(option.value)}"
                items.append(_menu_item(option, url, is_chosen=False))
        if items:
            by_name[name] = SafeString("".join(items))
    return by_name


def _menu_item(option: Option, url: str, *, is_chosen: bool) -> str:
    state = " aria-current=true" if is_chosen else ""
    count = f" <small>{option.count}</small>" if option.count else ""
    words = escape(option.label) + count
    return f'<li><a href="{escape(url)}" rel="nofollow"{state}>{words}</a></li>'
