"""What `--set` says about a table: `map:`, `title:`, `mark:` and `blanks`."""

from pydantic import ValidationError

from results.core.errors import first_problem
from results.core.vocabulary.metrics import METRICS
from results.formats.base import FormatError
from results.formats.plan import COLUMN_CHOICES, UNDECIDED, ColumnPlan, TablePlan
from results.formats.tables import units
from results.formats.tables.grid import heading_key
from results.formats.tables.plans import figure_cells
from results.formats.tables.plans.heading_words import read_heading
from results.formats.tables.plans.layout import Table
from results.formats.tables.plans.suggestions import Suggestion


def mapped(table: Table, settings: dict[str, str]) -> dict[int, Suggestion]:
    """Return the columns that `map:HEADING` or `map:#NUMBER` settles, by index."""
    by_key = {}
    for name, text in _named("map:", settings).items():
        holds = text.partition(";")[0].partition("+")[0].strip()
        if holds not in COLUMN_CHOICES:
            raise FormatError(
                f"No column can be mapped to {holds!r}. "
                f"These can be: {', '.join(COLUMN_CHOICES)}."
            )
        by_key[name if name[1:].isdigit() and name[0] == "#" else heading_key(name)] = (
            text
        )
    found = {}
    for index, heading in enumerate(table.headings):
        if text := by_key.get(f"#{index + 1}") or by_key.get(heading_key(heading), ""):
            unit_row = "".join(table.units[index : index + 1])
            column = _column(heading[:200].replace("\0", " "), text, unit_row)
            found[index] = Suggestion(column, "confirmed", "A setting says so.")
    return found


def as_option(column: ColumnPlan, index: int) -> str:
    """Return the option that gives a column this plan."""
    parts = ["+".join(filter(None, [column.holds, column.then]))]
    parts += [f"{name}={value}" for name, value in column.gives.items()]
    is_usable = heading_key(column.heading) and not {"=", "'"} & set(column.heading)
    heading = column.heading if is_usable else f"#{index + 1}"
    return f"--set 'map:{heading}={'; '.join(parts)}'"


def with_settings(plan: TablePlan, settings: dict[str, str]) -> TablePlan:
    """Return the plan with the titles, marks and blanks that the settings give."""
    titles = list(plan.titles)
    for number, kind in _named("title:", settings).items():
        if number not in list("1234567"):
            raise FormatError(
                f"No title has the number {number!r}. The one nearest a table is 1."
            )
        titles += [UNDECIDED] * (int(number) - len(titles))
        titles[int(number) - 1] = kind
    changes = {
        "titles": titles,
        "marks": plan.marks | _named("mark:", settings),
        "blanks_above": plan.blanks_above or settings.get("blanks") == "above",
    }
    try:
        return TablePlan.model_validate(plan.model_dump() | changes)
    except ValidationError as error:
        raise FormatError(f"{first_problem(error)}.") from error


def _named(prefix: str, settings: dict[str, str]) -> dict[str, str]:
    return {
        name.removeprefix(prefix): value
        for name, value in settings.items()
        if name.startswith(prefix)
    }


def _column(heading: str, text: str, unit_row: str) -> ColumnPlan:
    """Read a mapping such as "decode_tps+power_w; hardware=Card A; unit=mW"."""
    held, *details = (part.strip() for part in text.split(";"))
    holds, _, then = (part.strip() for part in held.partition("+"))
    gives = dict(read_heading(heading).gives) if holds in (*METRICS, "figure") else {}
    if holds == "kv_gib":
        gives.pop("depth", "")  # its heading says what was allocated
    for detail in filter(None, details):
        name, _, value = detail.partition("=")
        gives[name.strip()] = value.strip()
    unit = gives.pop("unit", "")
    ours = METRICS[holds].unit if holds in METRICS else ""
    if not unit and ours in units.TIME_UNITS:
        if not (
            figure_cells.factor_in(heading, ours)
            or figure_cells.factor_of(unit_row, ours)
        ):
            unit = ours  # the metric's name says it
    try:
        return ColumnPlan(
            heading=heading, holds=holds, then=then, unit=unit, gives=gives
        )
    except ValidationError as error:
        raise FormatError(f"The column {heading!r}: {first_problem(error)}.") from error
