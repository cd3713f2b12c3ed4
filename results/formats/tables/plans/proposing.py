"""Proposes a plan for a file's tables, and says which parts of it are certain."""

from dataclasses import dataclass

from results.formats.base import FormatError, Upload
from results.formats.plan import (
    IGNORE,
    MAX_SHAPES,
    UNDECIDED,
    ColumnPlan,
    Plan,
    TablePlan,
)
from results.formats.tables.grid import heading_key
from results.formats.tables.plans import finding, layout, overrides, table_guesses
from results.formats.tables.plans.column_guesses import OF_THE_MODEL_WHY, suggest
from results.formats.tables.plans.layout import Table
from results.formats.tables.plans.suggestions import Columns, Suggestion


@dataclass
class ShapeProposal:
    """The tables that share a header, and the one plan that reads them all."""

    tables: list[Table]  # turned, if the plan says so
    plan: TablePlan  # with every guess
    certain: TablePlan  # what is read if nobody confirms the guesses
    suggestions: list[Suggestion]  # for each of the plan's columns
    is_confirmed: bool  # the import's own plan covers it

    @property
    def titles(self) -> list[list[str]]:
        """The different titles that each of `plan.titles` is about."""
        return layout.titles_by_level(self.tables)


@dataclass
class Proposal:
    shapes: list[ShapeProposal]
    shapes_without_rows: list[str]  # of tables that hold only remarks and sums

    @property
    def plan(self) -> Plan:
        return Plan(tables=[shape.plan for shape in self.shapes])


def propose(upload: Upload) -> Proposal:
    """Return a plan for every table. What the upload's options already say, stands."""
    found = finding.find_tables(upload)
    groups = layout.by_shape(table for table in found if table.rows)
    of_remarks = {table.shape for table in found if table.remarks} - groups.keys()
    if len(groups) + len(of_remarks) > MAX_SHAPES:
        raise FormatError(f"The file has more than {MAX_SHAPES} different headers.")
    given = upload.options.plan or Plan()
    return Proposal(
        [
            _propose_shape(tables, given.for_shape(shape), upload.options.set)
            for shape, tables in groups.items()
        ],
        sorted(of_remarks),
    )


def _propose_shape(
    tables: list[Table], given: TablePlan | None, settings: dict[str, str]
) -> ShapeProposal:
    shape = tables[0].shape
    if given:
        turned = given.turned
    else:
        is_mapped = bool(overrides.mapped(tables[0], settings))
        turned = not is_mapped and table_guesses.has_metrics_as_rows(tables[0])
    if turned:
        tables = [table.turned() for table in tables]

    settled = _confirmed(tables[0], given) | overrides.mapped(tables[0], settings)
    has_streams = settings.get("concurrency", "") not in ("", "0", "1")
    tests = _test_levels(tables, given, settings)
    suggestions = suggest(Columns(tables, has_streams, tests), settled)
    if turned and suggestions[0].certainty != "confirmed":
        _guess_first_column(tables, suggestions)
    columns = [suggestion.column.model_copy(deep=True) for suggestion in suggestions]
    plan = TablePlan(shape=shape, turned=turned, columns=columns)
    if given:
        plan = given.model_copy(update={"columns": columns}, deep=True)
    else:
        _guess_table(tables, plan, settings, tests)
    certain = _certain_part(plan, suggestions, given, tests)

    plan.marks = table_guesses.find_marks(tables, plan) | plan.marks
    for each in (plan, certain):
        each.tests = table_guesses.find_tests(tables, each) | each.tests
        each.titles += [UNDECIDED] * (
            len(layout.titles_by_level(tables)) - len(each.titles)
        )
    plan, certain = (
        overrides.with_settings(each, settings) for each in (plan, certain)
    )
    if not given:
        _tell_rows_apart(tables, plan, certain, suggestions)
    for suggestion, column in zip(suggestions, plan.columns, strict=True):
        suggestion.column = column
    return ShapeProposal(tables, plan, certain, suggestions, given is not None)


def _test_levels(
    tables: list[Table], given: TablePlan | None, settings: dict[str, str]
) -> list[int]:
    """Return the levels whose titles surely name a test, or are said to."""
    if given is None:
        found = table_guesses.find_test_levels(tables)
        kinds = [
            "test" if level in found else UNDECIDED
            for level in range(max(found, default=-1) + 1)
        ]
        given = TablePlan(shape="", titles=kinds)
    return overrides.with_settings(given, settings).test_levels


def _confirmed(table: Table, given: TablePlan | None) -> dict[int, Suggestion]:
    """Return the given plan's columns: by their place, or else by heading."""
    if given is None:
        return {}
    by_key = {heading_key(column.heading): column for column in given.columns}
    fits = layout.fits(given, table)
    found = {}
    for index, heading in enumerate(table.headings):
        column = (
            given.columns[index] if fits else by_key.get(heading_key(heading) or "-")
        )
        if column:
            heading = heading[:200].replace("\0", " ")
            spelled_out = {"heading": heading, "gives": column.given(heading)}
            column = column.model_copy(update=spelled_out, deep=True)
            found[index] = Suggestion(column, "confirmed", "The plan says so.")
    return found


def _guess_first_column(tables: list[Table], suggestions: list[Suggestion]) -> None:
    """Guess what the header of a table with metrics as rows was naming."""
    first, *others = suggestions
    if first.column.holds == UNDECIDED:
        taken = {each.column.holds for each in others}
        labels = layout.cells_under(tables, 0)
        other = "setting" if len(labels) > len(tables) else IGNORE
        kind = table_guesses.kind_of_names(labels, taken) or other
        first.take("guess", "The header's names suggest it.", kind)


def _guess_table(
    tables: list[Table], plan: TablePlan, settings: dict[str, str], tests: list[int]
) -> None:
    plan.titles = table_guesses.guess_titles(tables, plan, set(settings), tests)
    plan.bare_names = table_guesses.has_remarks_in_names(tables, plan)
    if protocol := table_guesses.guess_protocol(plan):
        plan.gives = {"protocol": protocol}
    for column in plan.columns:
        if column.holds == "kv_kib_per_token" and protocol not in ("", "footprint"):
            column.gives = {"protocol": "footprint"} | column.gives
    # One context, named above the KV cache's size, is that of the whole table.
    sized = [column for column in plan.columns if "context" in column.gives]
    if len(sized) == 1:
        plan.gives = plan.gives | {"context": sized[0].gives.pop("context")}


def _certain_part(
    plan: TablePlan,
    suggestions: list[Suggestion],
    given: TablePlan | None,
    tests: list[int],
) -> TablePlan:
    columns = [
        each.column.model_copy(deep=True)
        if each.is_sure
        else ColumnPlan(heading=each.column.heading)
        for each in suggestions
    ]
    if given:
        return given.model_copy(update={"columns": columns}, deep=True)
    if plan.turned:
        return TablePlan(shape=plan.shape)
    titles = [
        kind if kind == "quant" or level in tests else UNDECIDED
        for level, kind in enumerate(plan.titles)
    ]
    return TablePlan(shape=plan.shape, titles=titles, columns=columns)


def _tell_rows_apart(
    tables: list[Table],
    plan: TablePlan,
    certain: TablePlan,
    suggestions: list[Suggestion],
) -> None:
    spare = [
        index
        for index, each in enumerate(suggestions)
        if each.certainty == "unknown" or each.why == OF_THE_MODEL_WHY
    ]
    if certain.has_figures:
        # An unknown column may be private, so only a person can publish it.
        table_guesses.tell_rows_apart(tables, certain, spare=[])
    if plan.has_figures:
        for index in table_guesses.tell_rows_apart(tables, plan, spare):
            suggestions[index].certainty = "guess"
            suggestions[index].why = "Some rows differ in nothing else."
