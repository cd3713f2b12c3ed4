"""A plan in a reader's words."""

from typing import NamedTuple

from results.core.vocabulary.flags import FLAGS
from results.core.vocabulary.metrics import METRICS
from results.formats.plan import OUTCOMES, ROLES, UNDECIDED, ColumnPlan, Plan, TablePlan

FIELD_WORDS = {
    "run": "The run's name",
    "gpu_count": "Number of GPUs",
    "n": "Repetitions",
    "context": "Allocated context",
    "depth": "Depth (filled context)",
    "shape": "Prompt and output tokens",
}
SWITCHES = {
    "turned": "Its rows are the metrics",
    "bare_names": "A remark or a quant in a name is no part of it",
    "blanks_above": "A blank model or hardware is the one above it",
}
DECIMAL_MARKS = {".": "A point, as in 54.6", ",": "A comma, as in 54,6"}
DATE_ORDERS = {"dmy": "Day first", "mdy": "Month first"}


class PlanLine(NamedTuple):
    subject: str
    reading: str


def label(name: str) -> str:
    """Return the words for what a column or a title holds."""
    if name == UNDECIDED:
        return "Not read"
    if name in METRICS:
        metric = METRICS[name]
        return f"{metric.label} ({metric.unit})" if metric.unit else metric.label
    usual = name.replace("_", " ").capitalize()
    return ROLES.get(name) or FIELD_WORDS.get(name, usual)


def title_label(name: str) -> str:
    return "The metric, streams or depth" if name == "test" else label(name)


def mark_label(meaning: str) -> str:
    if meaning in FLAGS:
        return f"The flag {meaning}"
    return f"A gap: {meaning}" if meaning in OUTCOMES else "A remark"


def conditions(column: ColumnPlan) -> str:
    """Return all that a plan says of a column besides what it holds."""
    parts = [f"then {label(column.then)}"] if column.then else []
    if column.unit:
        parts.append(f"in {column.unit}")
    for name, text in column.gives.items():
        is_pointer = name == "model" and "heading[" in text
        parts.append(f"{label(name)}: {'from its heading' if is_pointer else text}")
    return "; ".join(parts)


def plan_lines(plan: Plan) -> list[PlanLine]:
    lines = []
    tables = [table for table in plan.tables if table.has_figures]
    for number, table in enumerate(tables, 1):
        start = f"Table {number}: " if len(tables) > 1 else ""
        for subject, reading in _table_lines(table):
            lines.append(PlanLine(start + subject, reading))
    return lines


def _table_lines(table: TablePlan) -> list[tuple[str, str]]:
    lines = []
    part = "Row" if table.turned else "Column"
    for number, column in enumerate(table.columns, 1):
        subject = f"“{column.heading}”" if column.heading else f"{part} {number}"
        reading = "; ".join(filter(None, [label(column.holds), conditions(column)]))
        lines.append((subject, reading))
    for number, gives in enumerate(table.titles, 1):
        lines.append((f"Title {number}", title_label(gives)))
    for name, text in table.gives.items():
        lines.append(("Every row", f"{label(name)}: {text}"))
    for sign, meaning in table.marks.items():
        lines.append((f"The mark {sign}", mark_label(meaning)))
    for test, metric in table.tests.items():
        lines.append((f"The test “{test}”", label(metric)))
    for name, words in SWITCHES.items():
        if getattr(table, name):
            lines.append(("The table", words))
    if table.decimal:
        lines.append(("The decimal mark", DECIMAL_MARKS[table.decimal]))
    if table.date_order:
        lines.append(("Dates", DATE_ORDERS[table.date_order]))
    return lines
