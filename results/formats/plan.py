"""A plan says what each table and column holds, so that its reader guesses nothing."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, StringConstraints

from results.core.columns import POINT_COLUMNS, RUN_COLUMNS
from results.core.records import Record
from results.core.vocabulary.flags import FLAGS
from results.core.vocabulary.metrics import METRICS
from workers.shared.secrets import scrub_text

MAX_SHAPES = 200
MAX_TEXT = 200
MAX_MARK = 30
UNDECIDED = ""  # it is not read, and a warning says so
IGNORE = "ignore"

# What can be said of a figure: by a column's cells, a heading, a title or the plan.
FIELDS = (
    *RUN_COLUMNS,
    *POINT_COLUMNS,
    "n",
    "flags",
    "note",
    "context",  # allocated
    "backend",
    "shape",  # prompt and output tokens, as in 1000_1000
)
# What else a column can hold, in words for whoever chooses.
ROLES = {
    "setting": "A setting, kept in the config",
    "test": "Which speed its row holds",
    "figure": "The figure that its test or title names",
    "prompt_label": "A label for the prompt's length",
    "marks": "Only marks, for the column before it",
    IGNORE: "Nothing to import",
}
COLUMN_CHOICES = (*METRICS, *FIELDS, *ROLES)
TITLE_CHOICES = (*FIELDS, "test", "setting", IGNORE)
OUTCOMES = ("refused", "failed", "skipped")
MARK_CHOICES = ("note", *FLAGS, *OUTCOMES)
PART_OF_HEADING = re.compile(r"heading\[(\d{1,3}):(\d{1,3})\]")


def _one_of(*choices: str) -> AfterValidator:
    def check(choice: str) -> str:
        if choice not in choices:
            raise ValueError(f"it is none of {', '.join(filter(None, choices))}")
        return choice

    return AfterValidator(check)


Text = Annotated[str, StringConstraints(max_length=MAX_TEXT, pattern=r"^[^\x00]*$")]
Mark = Annotated[Text, StringConstraints(min_length=1, max_length=MAX_MARK)]
Gives = dict[Annotated[str, _one_of(*FIELDS)], Text]


def _scrubbed(text: str, longest: int = MAX_TEXT) -> str:
    return scrub_text(text)[:longest]  # the placeholder may be longer than the secret


def _scrubbed_values(texts: dict[str, str]) -> dict[str, str]:
    return {name: _scrubbed(text) for name, text in texts.items()}


def _as_places(name: str, heading: str) -> str:
    """Return a name as its place in a heading, or else as the places of its words."""
    places = []
    for part in [name] if name in heading else name.split(" "):
        start = heading.find(part) if part else -1
        places.append(part if start < 0 else f"heading[{start}:{start + len(part)}]")
    text = " ".join(places)
    return text if len(text) <= MAX_TEXT else name


class ColumnPlan(Record):
    heading: Text = ""
    holds: Annotated[str, _one_of(UNDECIDED, *COLUMN_CHOICES)] = UNDECIDED
    # The second half of "637.3 @ 292", "616 / 48.7" or "Tiny 8B · Card A".
    then: Annotated[str, _one_of("", *METRICS, *FIELDS, IGNORE)] = ""
    unit: Text = ""  # if the heading and the cells give none
    # What holds for the whole column, such as {"hardware": "Card A", "depth": "32K"}.
    gives: Gives = {}

    @property
    def holds_figures(self) -> bool:
        return self.holds in METRICS or self.holds == "figure"

    def given(self, heading: str) -> dict[str, str]:
        """Return `gives`, with a model that points into the heading spelled out."""
        if "model" not in self.gives:
            return self.gives
        model = PART_OF_HEADING.sub(
            lambda part: heading[int(part[1]) : int(part[2])], self.gives["model"]
        )
        return self.gives | {"model": model}

    def for_the_record(self) -> "ColumnPlan":
        """Return the column without its heading, and its model as a place in that."""
        if self.holds in (UNDECIDED, IGNORE) and not self.then:
            return ColumnPlan(holds=self.holds)
        gives = self.gives
        if model := gives.get("model"):
            gives = gives | {"model": _as_places(model, self.heading)}
        return self.model_copy(update={"heading": "", "gives": gives})


class TablePlan(Record):
    """How to read every table that has one header."""

    shape: Text  # a digest of that header
    # Digests of the caption and of each title that it was confirmed under, if any.
    under: list[Text] = []
    labels: Text = ""  # a digest of a turned table's row labels
    skip: bool = False
    turned: bool = False  # metrics are the rows, and `columns` describes those
    # What each title above a table gives, the nearest first.
    titles: list[Annotated[str, _one_of(UNDECIDED, *TITLE_CHOICES)]] = []
    gives: Gives = {}  # where no title, cell or heading says otherwise
    # What a footnote mark, or a word such as "cap", stands for.
    marks: dict[Mark, Annotated[str, _one_of(*MARK_CHOICES)]] = Field({}, max_length=50)
    # The metric for each cell of a test column that is not like pp512 or tg128.
    tests: dict[Text, Annotated[str, _one_of(*METRICS, IGNORE)]] = {}
    bare_names: bool = False  # a remark or a quant in a name is no part of it
    blanks_above: bool = False  # a blank model or hardware is the one above it
    decimal: Literal["", ".", ","] = ""
    date_order: Literal["", "dmy", "mdy"] = ""
    columns: list[ColumnPlan] = []

    @property
    def has_figures(self) -> bool:
        return not self.skip and any(column.holds_figures for column in self.columns)

    @property
    def test_levels(self) -> list[int]:
        """Which titles name a test: its metric, its streams or its lengths."""
        return [level for level, kind in enumerate(self.titles) if kind == "test"]

    @property
    def given(self) -> set[str]:
        """The metrics and fields that anything in the plan gives."""
        given = {*self.gives, *self.titles}
        for column in self.columns:
            given |= {column.holds, column.then, *column.gives}
        return given


class Plan(Record):
    version: Literal[1] = 1
    tables: list[TablePlan] = Field([], max_length=MAX_SHAPES)

    def for_shape(self, shape: str) -> TablePlan | None:
        return next((table for table in self.tables if table.shape == shape), None)

    def for_the_record(self) -> "Plan":
        """Return the same reading, with no text from a heading or a title.

        Each run publishes its file's whole plan, and another model may be embargoed.
        """
        plan = self.model_copy(deep=True)
        for table in plan.tables:
            table.under = []
            table.columns = [column.for_the_record() for column in table.columns]
        return plan

    def without_credentials(self) -> "Plan":
        plan = self.model_copy(deep=True)
        for table in plan.tables:
            table.gives = _scrubbed_values(table.gives)
            table.marks = {_scrubbed(k, MAX_MARK): v for k, v in table.marks.items()}
            table.tests = {_scrubbed(k): v for k, v in table.tests.items()}
            for column in table.columns:
                column.heading = _scrubbed(column.heading)
                column.unit = _scrubbed(column.unit)
                column.gives = _scrubbed_values(column.gives)
        return plan
