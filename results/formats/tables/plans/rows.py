"""Reads one row of a table by its plan."""

import re
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import NamedTuple

from results.core.records import FigureData, RunData
from results.core.vocabulary.flags import FLAGS
from results.core.vocabulary.metrics import METRICS
from results.formats.base import FormatError, Upload
from results.formats.plan import FIELDS, IGNORE, OUTCOMES, TablePlan
from results.formats.tables import conditions, headings
from results.formats.tables.cells import Spelling
from results.formats.tables.grid import Row, heading_key
from results.formats.tables.lines import Line
from results.formats.tables.numerals import DoubtError
from results.formats.tables.plans import figure_cells, names, titles
from results.formats.tables.plans.figure_cells import split_marks
from results.formats.tables.plans.layout import Table
from results.formats.tables.quantities import Quantity
from results.formats.tables.sheet import shared_fields

TEST = re.compile(
    r"(?P<phase>pp|tg) ?(?P<length>\d{1,9}k?)?(?: ?@ ?d? ?(?P<depth>\d{1,9}k?))?"
)
PHASES = {"pp": ("prefill_tps", "prompt_tokens"), "tg": ("decode_tps", "output_tokens")}
NAMES = ("model", "hardware", "quant", "engine")
LISTS = ("note", "flags")  # several columns may add to these
POWER_FLAGS = {"thin_power_sample", "power_capped"}  # of the watts in a cell, if any
RUN_FLAGS = {"transient_build", "community_quant", "malformed_template"}


class Found(NamedTuple):
    """A figure, the run that it belongs to, and the column that it came from."""

    facts: RunData
    figure: FigureData
    column: int


@dataclass
class _Said:
    """What a plan, titles and cells say of a row's figures, by the sheet's columns."""

    cells: dict[str, str] = field(default_factory=dict)
    headings: dict[str, str] = field(default_factory=dict)
    settings: list[str] = field(default_factory=list)
    marks: list[str] = field(default_factory=list)

    def add(self, name: str, text: str, heading: str = "") -> None:
        if name in LISTS:
            self.cells[name] = f"{self.cells.get(name, '')} {text}".strip()
        elif text or name not in self.cells:
            self.cells[name] = text
            self.headings[name] = heading or name

    def give(self, given: dict[str, str]) -> None:
        for name, text in given.items():
            if name == "config":
                self.settings += conditions.config_words(text)
            else:
                self.add(name, text)

    def copy(self) -> "_Said":
        return _Said({**self.cells}, {**self.headings}, [*self.settings], [*self.marks])


@dataclass
class RowReader:
    """Reads the rows of one table."""

    upload: Upload
    table: Table
    plan: TablePlan
    spelling: Spelling
    _factors: dict[tuple[int, str], Decimal | None] = field(default_factory=dict)

    @property
    def place(self) -> str:
        return self.table.place

    @property
    def delimiter(self) -> str:
        return self.table.delimiter

    def has_figure(self, line: Line) -> bool:
        for column, cell in zip(self.plan.columns, line.cells, strict=True):
            if column.holds_figures and not figure_cells.is_blank(cell):
                return True
        return False

    def read(self, line: Line) -> list[Found]:
        """Return the figures of a line that has a cell for each column."""
        said = self._said_of(line)
        conditions_by_column: dict[str, tuple[Row, RunData]] = {}
        found = []
        for index, column in enumerate(self.plan.columns):
            metrics = self._metrics(index, said, line) if line.cells[index] else []
            if not metrics:
                continue
            text, marks = self._marked(line, index)
            given = column.given(self.table.headings[index])
            depth = figure_cells.OWN_DEPTH.search(text[-20:])
            if depth and "depth" in given:
                text, given = text.removesuffix(depth[0]), given | {"depth": depth[1]}
            if str(given) not in conditions_by_column:
                conditions_by_column[str(given)] = self._conditions(line, said, given)
            row, facts = conditions_by_column[str(given)]
            halves = figure_cells.halves(text) if column.then else [text]
            if len(halves) < len(metrics) and re.search(r"\d", text):
                self._warn(line, f"has one figure in {text[:60]!r}, taken as the first")
            for metric, half in zip(metrics, halves, strict=False):
                if metric in METRICS:
                    label = self._label(index, said)
                    cell = _Cell(index, metric, half, marks + said.marks, label)
                    if figure := self._figure(row, cell, "power_w" in metrics):
                        found.append(Found(facts, figure, index))
        _share_run_flags(found)
        return found

    def _said_of(self, line: Line) -> _Said:
        said = _Said()
        said.give(self.plan.gives)
        levels = list(zip(self.plan.titles, self.table.titles, strict=False))
        for number, (gives, title) in reversed(list(enumerate(levels, 1))):
            if gives == "test":
                said.give(titles.read_title(title).gives)
                continue
            if gives != "setting":
                title = title.rpartition(": ")[2]  # as in "GPU: Card A"
            self._add(said, gives, title, f"Title {number}")
        for index, column in enumerate(self.plan.columns):
            if column.holds_figures:
                continue
            heading, cell = self.table.headings[index], line.cells[index]
            if column.holds in FIELDS:
                said.give(column.given(heading))
            halves = names.two_names(cell) if column.then else [cell]
            for name, half in zip((column.holds, column.then), halves, strict=False):
                self._add(said, name, half, heading or f"Column {index + 1}")
        self._add_test(said)
        return said

    def _add(self, said: _Said, name: str, text: str, heading: str) -> None:
        if name == "setting" and text not in ("", "-", "—", "–"):
            said.settings.append(f"{heading_key(heading)}={'_'.join(text.split())}")
        elif name in NAMES:
            text, marks = split_marks(text, self._signs)
            said.marks += marks
            said.add(name, text, heading)
        elif name in (*FIELDS, "test", "prompt_label"):
            said.add(name, text, heading)

    @property
    def _signs(self) -> list[str]:
        """The plan's marks, without the words, which a name may end in by chance."""
        return [mark for mark in self.plan.marks if not mark[0].isalnum()]

    def _add_test(self, said: _Said) -> None:
        """Add the lengths that a test such as tg128 @ d4096 gives."""
        if "test" not in said.cells:
            return
        for name in ("prompt_tokens", "output_tokens"):
            if said.cells.get(name) == "0":  # of the phase that the test did not have
                said.cells[name] = ""
        if test := TEST.fullmatch(said.cells["test"].lower()):
            said.add(PHASES[test["phase"]][1], test["length"] or "")
            said.add("depth", test["depth"] or "")

    def _label(self, index: int, said: _Said) -> str:
        """Return the words that name a column's metric, if its heading does not."""
        if self.plan.columns[index].holds != "figure":
            return ""
        return said.cells.get("test") or self._title_for(index).words

    def _title_for(self, index: int) -> titles.Test:
        heading = self.table.headings[index][:200]
        return titles.naming_metric(self.table, self.plan.test_levels, heading)

    def _metric_in_title(self, index: int, said: _Said) -> str:
        test = self._title_for(index)
        streams = (said.cells | self.plan.columns[index].gives).get("concurrency", "")
        words = f"{test.words} {heading_key(self.table.headings[index][:200])}"
        is_total = headings.sums_streams(words) and streams not in ("", "1")
        if test.metric == "decode_tps" and is_total:
            return "total_output_tps"
        return test.metric

    def _metrics(self, index: int, said: _Said, line: Line) -> list[str]:
        """Return the metric of each figure in the column's cell."""
        column = self.plan.columns[index]
        if not column.holds_figures:
            return []
        metric = column.holds
        if metric == "figure" and "test" not in said.cells:
            metric = self._metric_in_title(index, said)
            if not metric:
                self.upload.warn(
                    f"{self.table.name} has figures that are left out: "
                    "no title names their metric."
                )
                return []
        elif metric == "figure":
            label = said.cells["test"]
            test = TEST.fullmatch(label.lower())
            metric = self.plan.tests.get(
                label, PHASES[test["phase"]][0] if test else ""
            )
            if not metric:
                self._warn(
                    line, f"has the unknown test {label[:60]!r}, and is left out"
                )
            if metric in ("", IGNORE):
                return []
        return [metric, column.then] if column.then else [metric]

    def _marked(self, line: Line, index: int) -> figure_cells.Marked:
        """Return a cell's text, with its marks and those that the next column adds."""
        text, marks = split_marks(line.cells[index], self.plan.marks)
        following = self.plan.columns[index + 1 : index + 2]
        if following and following[0].holds == "marks":
            marks += split_marks(line.cells[index + 1], self.plan.marks).marks
        return figure_cells.Marked(text, marks)

    def _conditions(
        self, line: Line, of_row: _Said, given: dict[str, str]
    ) -> tuple[Row, RunData]:
        """Return a column's conditions as a row of the results sheet, and its run."""
        said = of_row.copy()
        said.give(given)
        row = Row(self, line.number, said.cells, said.headings, {})
        if row.text("shape"):
            lengths = row.read("shape", _two_lengths)
            said.cells["prompt_tokens"], said.cells["output_tokens"] = lengths
        if self.plan.bare_names:
            _make_names_bare(said)
        hardware, count = names.without_gpu_count(row.text("hardware"))
        if count and row.text("gpu_count") in ("", count):
            said.cells |= {"hardware": hardware, "gpu_count": count}
        context = row.read("context", self.spelling.count)
        return row, conditions.facts_of(row, context, said.settings)

    def _figure(self, row: Row, cell: "_Cell", has_watts: bool) -> FigureData | None:
        meanings = {mark: self.plan.marks.get(mark, "note") for mark in cell.marks}
        quantity = self._quantity(row, cell)
        if quantity is None:
            outcomes = [each for each in meanings.values() if each in OUTCOMES]
            if not outcomes:
                if meanings and not cell.text:
                    self.upload.warn(
                        f"{self.place}Row {row.number} has a cell with only a mark, "
                        "which is left out."
                    )
                return None
            quantity = {"outcome": outcomes[0]}

        shared = shared_fields(row)
        if label := row.read("prompt_label", self.spelling.count):
            conditions.flag_cut_prompt(row, shared, label, row.cells["prompt_label"])
        notes = [quantity.get("note", "")]
        for mark, meaning in meanings.items():
            if meaning == "note":
                notes.append(f"The source marks it {mark}.")
            elif meaning in FLAGS:
                is_of_watts = has_watts and meaning in POWER_FLAGS
                if cell.metric == "power_w" or not is_of_watts:
                    shared.flags.append(meaning)
        quantity["note"] = " ".join(notes).strip()
        values = shared.values_with(quantity) | {"metric": cell.metric}
        return row.record(FigureData, values)

    def _quantity(self, row: Row, cell: "_Cell") -> Quantity | None:
        ours = METRICS[cell.metric].unit
        factor = figure_cells.factor_in(cell.label, ours) if cell.label else None
        factor = factor or self._factor(cell.column, ours)
        heading = self.table.headings[cell.column]

        def parse(text: str) -> Quantity | None:
            try:
                return figure_cells.quantity_in(text, self.spelling, ours, factor)
            except ValueError as error:
                if isinstance(error, DoubtError):
                    raise
                advice = _advice(str(error), heading, cell)
                raise DoubtError(str(error), advice) from error

        alone = replace(row, cells={"": cell.text}, headings={"": heading})
        return alone.read("", parse)

    def _factor(self, index: int, ours: str) -> Decimal | None:
        """Return what converts a column to our unit, or None if nothing states it."""
        if (index, ours) not in self._factors:
            column, heading = self.plan.columns[index], self.table.headings[index]
            stated = column.unit or "".join(self.table.units[index : index + 1])
            factor = figure_cells.factor_of(stated, ours)
            if column.unit and not factor and not column.then:
                raise FormatError(
                    f"The unit of {heading!r} is given as {column.unit!r}, "
                    f"which does not convert to {ours}."
                )
            self._factors[index, ours] = factor or figure_cells.factor_in(heading, ours)
        return self._factors[index, ours]

    def _warn(self, line: Line, text: str) -> None:
        self.upload.warn(f"{self.place}Row {line.number} {text}.")


class _Cell(NamedTuple):
    """One figure as it is written."""

    column: int
    metric: str
    text: str
    marks: list[str]
    label: str  # its row's test, which may give its unit


def _advice(cause: str, heading: str, cell: _Cell) -> str:
    if "no unit" in cause or "gives a unit" in cause:
        return f"Add --set 'map:{heading}={cell.metric}; unit=UNIT'."
    if word := re.search(r"[^\W\d]{2,20}$", cell.text[-20:]):
        return f"If {word[0]!r} is a mark, add --set 'mark:{word[0]}=note'."
    return ""


def _two_lengths(text: str) -> list[str]:
    lengths = names.COUNT.findall(text)
    if len(lengths) != 2:
        raise ValueError("it is not a prompt's and an answer's length, as in 512/128")
    return lengths


def _make_names_bare(said: _Said) -> None:
    for name in ("model", "hardware", "quant"):
        said.cells[name], remark = names.without_remark(said.cells.get(name, ""))
        if names.QUANT.fullmatch(remark) and not said.cells.get("quant"):
            said.cells["quant"] = remark
        elif remark:
            said.add("note", f"The source says of the {name}: {remark}.")
    model, quant = names.without_quant(said.cells["model"])
    if said.cells["quant"].upper() in ("", quant.upper()):
        said.cells |= {"model": model, "quant": quant}
    said.cells["quant"] = said.cells["quant"].removeprefix("GGUF ")


def _share_run_flags(found: list[Found]) -> None:
    """Put a flag that is about a whole run on each of its figures in the row."""
    shared: dict[str, set[str]] = {}
    for each in found:
        if flags := RUN_FLAGS.intersection(each.figure.flags):
            shared.setdefault(each.facts.digest(), set()).update(flags)
    for each in found if shared else ():
        flags = shared.get(each.facts.digest(), set())
        each.figure.flags = sorted(flags.union(each.figure.flags))
