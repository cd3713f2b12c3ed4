"""Reads a file's tables by a plan."""

import re
from collections.abc import Iterator

from results.core.points import point_of
from results.core.records import Item, Notice
from results.core.vocabulary.metrics import METRICS
from results.formats.base import FormatError, Upload
from results.formats.plan import FIELDS, UNDECIDED, Plan, TablePlan
from results.formats.settings import DEFAULT
from results.formats.tables import numerals, sighting
from results.formats.tables.cells import BLANKS
from results.formats.tables.grid import heading_key, unknown_column
from results.formats.tables.lines import Line
from results.formats.tables.plans import layout, titles
from results.formats.tables.plans.decimals import DecimalEvidence
from results.formats.tables.plans.layout import Table
from results.formats.tables.plans.rows import LISTS, NAMES, Found, RowReader
from results.formats.tables.points import Setup

DITTO = re.compile(
    r"[\"”“〃↑^]|''|\"\"|ditto|idem|(the )?same( as above)?|as above", re.I
)
BLANKS_ADVICE = "If it is the one above, add --set blanks=above."


def read_by_plan(upload: Upload, plan: Plan) -> Iterator[Item]:
    """Yield the runs that the plan finds, and name whatever it leaves out."""
    readers: list[RowReader] = []
    found = _planned_tables(upload, plan)
    _name_unread_tables(upload, found)
    groups = layout.by_shape(table for table in found if table.rows)
    evidence = DecimalEvidence(groups, plan)
    for shape, tables in groups.items():
        table_plan = plan.for_shape(shape)
        if table_plan is None or not table_plan.has_figures:
            _name_as_skipped(upload, tables, table_plan)
            continue
        tables = _as_planned(tables, table_plan)
        _require_one_column_each(tables[0], table_plan)
        yield from _undecided_columns(upload, tables[0], table_plan)
        spelling = evidence.spelling(upload, tables, table_plan)
        readers += [RowReader(upload, table, table_plan, spelling) for table in tables]
    _warn_of_titles(upload, readers)
    setups: dict[str, Setup] = {}  # by the digest of their facts
    for reader in readers:
        _read_table(reader, setups)
    if re.search("<table[ >]", upload.text):
        upload.warn("A table in HTML is skipped. Copy it from a browser to import it.")
    for setup in setups.values():
        yield from setup.runs


def _planned_tables(upload: Upload, plan: Plan) -> list[Table]:
    shapes = {table.shape for table in plan.tables}

    def is_header(line: layout.Candidate) -> bool:
        return layout.shape_of(line.cells) in shapes

    for delimiter in layout.DELIMITERS:
        if layout.has_header(upload, delimiter, is_header):
            return layout.split(upload, delimiter, is_header)
    return []


def _name_unread_tables(upload: Upload, found: list[Table]) -> None:
    """Warn of tables with only remarks, and of those in another layout."""
    read = set()
    for table in found:
        read |= {line.number for line in (table.header, *table.rows)}
        if table.remarks and not table.rows:
            upload.warn(
                f"{table.name} is skipped: each of its rows is taken as a remark or a "
                f"sum, such as {' '.join(table.remarks[0].cells)[:80]!r}."
            )
    for other in sighting.sight_tables(upload.text):
        if read.isdisjoint((other.header.number, other.first_row)):
            sighting.warn_of_layout(upload, other)


def _as_planned(tables: list[Table], plan: TablePlan) -> list[Table]:
    """Return the tables the way round that the plan has them, if it fits them."""
    if plan.turned:
        tables = [table.turned() for table in tables]
    for table in tables:
        if not layout.fits(plan, table):
            raise FormatError(f"{table.name} has other columns than its plan.")
    return tables


def _name_as_skipped(
    upload: Upload, tables: list[Table], plan: TablePlan | None
) -> None:
    why = "no column is known to hold a metric"
    if plan and plan.skip:
        why = "the plan says so"
    for table in tables:
        upload.warn(
            f"{table.name} is skipped: {why}.", upload.advice.get(table.shape, "")
        )


def _require_one_column_each(table: Table, plan: TablePlan) -> None:
    seen: dict[str, int] = {}
    for index, column in enumerate(plan.columns):
        for name in (column.holds, column.then):
            if name in seen:
                raise _two_columns(table, seen[name], index, f"the {name}")
            if name in (*FIELDS, "test") and name not in LISTS:
                seen[name] = index


def _two_columns(table: Table, first: int, second: int, what: str) -> FormatError:
    one, other = table.headings[first], table.headings[second]
    option = f"#{first + 1}" if heading_key(one) == heading_key(other) else one
    advice = f"To take the second, add --set 'map:{option}=ignore'."
    if what in METRICS:
        advice += (
            " To keep both, give each its machine or setting, as in "
            f"--set 'map:#{second + 1}={what}; hardware=NAME'."
        )
    return FormatError(
        f"{table.place}Row {table.header.number}: two columns give {what}, "
        f"{one!r} and {other!r}. Choose one, or say how they differ.",
        advice=advice,
    )


def _undecided_columns(
    upload: Upload, table: Table, plan: TablePlan
) -> Iterator[Notice]:
    for index, column in enumerate(plan.columns):
        heading = table.headings[index]
        is_used = heading or any(layout.cells_under([table], index))
        if column.holds == UNDECIDED and is_used:
            notice = unknown_column(heading or f"#{index + 1}")
            notice.advice = upload.advice.get(notice.text, notice.advice)
            yield notice


def title_key(plan: TablePlan, level: int) -> str:
    """Return the key of an upload's advice on the titles at one level."""
    return f"{plan.shape} title {level}"


def _warn_of_titles(upload: Upload, read: list[RowReader]) -> None:
    """Name the titles that are not read, unless they say as little as "Results"."""
    unread: dict[int, dict[str, str]] = {}  # the advice for each title, by level
    for reader in read:
        for level, title in enumerate(reader.table.titles):
            kind = "".join(reader.plan.titles[level : level + 1])
            test = titles.read_title(title)
            if kind == "test":
                is_unread = test.has_more and not test.is_named
            else:
                is_unread = not kind and (test.has_more or test.is_named)
            if is_unread:
                advice = upload.advice.get(title_key(reader.plan, level), "")
                unread.setdefault(level, {})[title] = advice
    for advice_by_title in unread.values():
        one, *others = advice_by_title
        cause = f"The title {one!r} is not read."
        if others:
            cause = (
                f"The tables' titles, such as {one!r} and {others[0]!r}, are not read."
            )
        upload.warn(cause, advice_by_title[one])


def _read_table(reader: RowReader, setups: dict[str, Setup]) -> None:
    lines = list(_lines_with_figures(reader))
    _require_clear_points(reader, lines)
    _fill_dittos(reader, lines)
    for name in ("model", "hardware"):
        _fill_blanks(reader, lines, name)
    for line in lines:
        for digest, found in _by_run(reader.read(line)).items():
            _require_distinct_points(reader.table, found)
            setup = setups.setdefault(digest, Setup(found[0].facts, reader.upload))
            setup.add(
                [each.figure for each in found], f"{reader.place}Row {line.number}"
            )


def _lines_with_figures(reader: RowReader) -> Iterator[Line]:
    """Yield the rows that have a figure, each with a cell for every column."""
    for number, cells in reader.table.remarks:
        words = " ".join(cells)[:80]
        reader.upload.warn(
            f"{reader.place}Row {number} is taken as a remark or a sum: {words!r}."
        )
    width = len(reader.plan.columns)
    for number, cells in reader.table.rows:
        row = f"{reader.place}Row {number}"
        problem = f"{row} has {len(cells)} cells under {reader.table.width} headings"
        if any(cells[max(width, reader.table.width) :]):
            raise FormatError(f"{problem}, so its values cannot be told apart.")
        if reader.delimiter and len(cells) < width:
            reader.upload.warn(f"{problem}; the last ones are taken as blank.")
        line = Line(number, (cells + [""] * width)[:width])
        if reader.has_figure(line):
            yield line
        else:
            reader.upload.warn(f"{row} gives no figure, and is left out.")
            yield Line(number, _only_names(reader.plan, line))


def _only_names(plan: TablePlan, line: Line) -> list[str]:
    """Return a row's model and hardware alone, which the rows below may take."""
    return [
        cell if column.holds in ("model", "hardware") else ""
        for column, cell in zip(plan.columns, line.cells, strict=True)
    ]


def _require_clear_points(reader: RowReader, lines: list[Line]) -> None:
    for index, column in enumerate(reader.plan.columns):
        cells = [line.cells[index] for line in lines] if column.holds_figures else []
        if cell := reader.spelling.doubtful_among(cells):
            raise FormatError(
                f"{reader.place}Row {lines[cells.index(cell)].number}: "
                f"{reader.table.headings[index]} {cell!r}: {numerals.AMBIGUOUS_MARK}.",
                advice=numerals.MARK_ADVICE,
            )


def _fill_dittos(reader: RowReader, lines: list[Line]) -> None:
    """Put the name above in the place of a ditto mark, or of "same"."""
    for index, column in enumerate(reader.plan.columns):
        above = ""
        for line in lines if column.holds in NAMES else ():
            if not DITTO.fullmatch(line.cells[index]):
                above = line.cells[index] or above
            elif above:
                line.cells[index] = above
            else:
                raise FormatError(
                    f"{reader.place}Row {line.number}: the {column.holds} is "
                    f"{line.cells[index]!r}, but no row above it gives one."
                )


def _fill_blanks(reader: RowReader, lines: list[Line], name: str) -> None:
    """Fill blanks with the name above, as merged cells mean, if the plan says so."""
    plan = reader.plan
    held = [column.holds for column in plan.columns]
    if name not in held or reader.upload.options.set.get(name):
        return
    index = held.index(name)
    above = ""
    for line in lines:
        row = f"{reader.place}Row {line.number}"
        if line.cells[index].casefold() not in BLANKS:
            above = line.cells[index]
        elif above and plan.blanks_above:
            line.cells[index] = above
        elif (
            name in plan.gives
            or name in plan.titles
            or not reader.has_figure(line)
            or reader.upload.options.set.get(DEFAULT + name)
        ):
            continue
        elif name == "model":
            advice = BLANKS_ADVICE if above else ""
            raise FormatError(f"{row}: the model is missing.", advice=advice)
        elif above:
            reader.upload.warn(f"{row} gives no {name}.", BLANKS_ADVICE)


def _by_run(found: list[Found]) -> dict[str, list[Found]]:
    groups: dict[str, list[Found]] = {}
    for each in found:
        groups.setdefault(each.facts.digest(), []).append(each)
    return groups


def _require_distinct_points(table: Table, found: list[Found]) -> None:
    columns: dict[object, int] = {}
    for each in found:
        point = point_of(each.figure)
        if point in columns:
            raise _two_columns(table, columns[point], each.column, each.figure.metric)
        columns[point] = each.column
