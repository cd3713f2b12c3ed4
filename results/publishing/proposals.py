"""The plans that a person is shown for some files, and then confirms."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from results.core.errors import RefusalError
from results.formats.base import ImportOptions
from results.formats.plan import MAX_SHAPES, UNDECIDED, Plan, TablePlan
from results.formats.tables.plans.proposing import ShapeProposal
from results.publishing.plan_titles import other_titles, title_digests
from results.publishing.read_files import ReadFile, propose_plan, read_file


class Input(NamedTuple):
    name: str
    content: bytes


@dataclass
class Proposed:
    """One plan for each kind of table, in whichever files it stands."""

    inputs: Sequence[Input]
    options: ImportOptions
    shapes: dict[str, ShapeProposal] = field(default_factory=dict)
    first_files: dict[str, str] = field(default_factory=dict)  # by shape
    plans: list[Plan | None] = field(default_factory=list)  # for each input
    # Where a plan is applied under other titles than it was confirmed with.
    cautions: list[str] = field(default_factory=list)

    @property
    def plan(self) -> Plan:
        return plan_of(shape.plan for shape in self.shapes.values())

    def require_tables(self) -> None:
        if not self.shapes:
            raise RefusalError("These files have no table that needs a plan.")

    def doubts(self) -> list[str]:
        """Return a line for each column or title that is guessed or unknown."""
        lines = list(self.cautions)
        for key, shape in self.shapes.items():
            lines += [f"{self.first_files[key]}: {line}" for line in _doubts(shape)]
        return lines

    def read(self) -> list[ReadFile]:
        """Read the files with every guess, as someone who has seen them asks."""
        return [
            read_file(name, content, self.options.model_copy(update={"plan": plan}))
            for (name, content), plan in zip(self.inputs, self.plans, strict=True)
        ]


def propose_for(inputs: Sequence[Input], options: ImportOptions) -> Proposed:
    """Return a plan for each table that the options' own plan does not describe."""
    proposed = Proposed(inputs, options)
    given = options.plan or Plan()
    for name, content in inputs:
        so_far = plan_of([*proposed.plan.tables, *given.tables])
        proposal = propose_plan(
            name, content, options.model_copy(update={"plan": so_far})
        )
        shapes = proposal.shapes if proposal else []
        # Whoever reads by these has seen the cautions, so they hold under any title.
        seen = [shape.plan.model_copy(update={"under": []}) for shape in shapes]
        proposed.plans.append(Plan(tables=seen) if proposal else None)
        for shape in shapes:
            if caution := other_titles(shape.plan, shape):
                proposed.cautions.append(f"{name}: {caution} Check what it holds.")
            shape.plan.under = title_digests(shape)
            proposed.shapes.setdefault(shape.plan.shape, shape)
            proposed.first_files.setdefault(shape.plan.shape, name)
    return proposed


def _doubts(shape: ShapeProposal) -> Iterator[str]:
    for number, suggestion in enumerate(shape.suggestions, 1):
        column = suggestion.column
        name = repr(column.heading) if column.heading else number
        if column.holds == UNDECIDED:
            yield f"The column {name} is unknown."
        elif not suggestion.is_sure:
            yield f"The column {name} is guessed: {column.holds}. {suggestion.why}"
    for level, titles in enumerate(shape.titles):
        gives = shape.plan.titles[level]
        if gives and shape.certain.titles[level : level + 1] != [gives]:
            yield f"Titles such as {titles[0]!r} are guessed: {gives}."


def plan_of(tables: Iterable[TablePlan]) -> Plan:
    """Return one plan of the tables. Of two with one shape, the first counts."""
    firsts: dict[str, TablePlan] = {}
    for table in tables:
        firsts.setdefault(table.shape, table)
    return Plan(tables=list(firsts.values())[:MAX_SHAPES])
