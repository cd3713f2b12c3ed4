"""Works out which plan the import page is to show: proposed, saved or edited."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from django.core.files.uploadedfile import UploadedFile
from django.http import QueryDict

from results.core.errors import RefusalError
from results.formats.base import ImportOptions
from results.formats.plan import Plan, TablePlan
from results.models import SavedPlan
from results.publishing import saved_plans
from results.publishing.plan_titles import other_titles
from results.publishing.proposals import Input, Proposed, plan_of, propose_for
from results.views.common import id_or_zero
from results.views.plan_forms import TableForm

OTHER_COLUMNS = "It was saved for other columns, or for these in another order."


class Offer(NamedTuple):
    saved: SavedPlan
    is_used: bool
    misfit: str  # why it is not used unless someone asks


@dataclass
class PlanChoices:
    """The tables' plans that someone chose. All others are proposed anew each time."""

    data: QueryDict
    shown: Plan = field(default_factory=Plan)
    chosen: dict[str, TablePlan] = field(default_factory=dict)  # by shape
    invalid: dict[str, TableForm] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    fresh: Proposed | None = None  # with nobody's choices
    proposed: Proposed | None = None
    saved: list[SavedPlan] = field(default_factory=list)
    misfits: dict[int, str] = field(default_factory=dict)  # by saved plan

    def take_edits(self) -> None:
        if self.data.get("plan"):
            self.shown = saved_plans.parse_plan(self.data.get("plan", "").encode())
        if "afresh" in self.data:
            return
        chosen_before = self.data.get("chosen", "").split()
        for table in self.shown.tables:
            form = TableForm(table, self.data)
            edited = table
            if form.was_sent and form.is_valid():
                edited = form.edited()
            elif form.was_sent:
                self.invalid[table.shape] = form
                self.problems = ["A table's plan has a mistake, which is marked below."]
            if edited != table or table.shape in chosen_before:
                self.chosen[table.shape] = edited

    def propose(
        self,
        inputs: Sequence[Input],
        options: ImportOptions,
        plan_file: UploadedFile | None,
    ) -> Proposed:
        self.fresh = self.proposed = propose_for(inputs, options)
        self._find_saved(self.fresh)
        self._take_saved()
        try:
            if plan_file:
                self._take_file(plan_file.read(saved_plans.MAX_PLAN_BYTES + 1))
        except RefusalError as refusal:
            self.problems.append(str(refusal))
        try:
            self.proposed = self._with_choices(self.fresh)
        except RefusalError as refusal:  # a table is too long to be turned
            self.problems.append(str(refusal))
            self.chosen = {s: t for s, t in self.chosen.items() if not t.turned}
            self.proposed = self._with_choices(self.fresh)
        return self.proposed

    def _with_choices(self, fresh: Proposed) -> Proposed:
        if not self.chosen:
            return fresh
        plan = plan_of(self.chosen.values())
        return propose_for(
            fresh.inputs, fresh.options.model_copy(update={"plan": plan})
        )

    def _find_saved(self, proposed: Proposed) -> None:
        self.saved = saved_plans.plans_for(proposed.shapes)
        self.misfits = {}
        described = set()
        for saved in self.saved:
            for table in saved.plan.tables:
                described.add(table.shape)
                shape = proposed.shapes.get(table.shape)
                if shape and (problem := other_titles(table, shape)):
                    self.misfits[saved.pk] = problem
        others = [each for each in proposed.plan.tables if each.shape not in described]
        for saved in saved_plans.adapted_plans(others):
            if saved not in self.saved:
                self.saved.append(saved)
                self.misfits[saved.pk] = OTHER_COLUMNS

    def _take_saved(self) -> None:
        """Start a table from its newest saved plan, or take the one asked for."""
        for saved in self.saved:
            is_asked_for = saved.pk == id_or_zero(self.data.get("use", ""))
            if saved.pk in self.misfits and not is_asked_for:
                continue
            for table in saved.plan.tables:
                is_new = not self.shown.for_shape(table.shape)
                if is_asked_for or (is_new and table.shape not in self.chosen):
                    self._choose(table)

    def _take_file(self, content: bytes) -> None:
        tables = saved_plans.parse_plan(content).tables
        if not any(self.fresh and each.shape in self.fresh.shapes for each in tables):
            raise RefusalError("That plan is for tables with other headings.")
        for table in tables:
            self._choose(table)

    def _choose(self, table: TablePlan) -> None:
        self.chosen[table.shape] = table
        self.invalid.pop(table.shape, None)

    def take_as_saved(self, proposed: Proposed) -> None:
        self.chosen |= {table.shape: table for table in proposed.plan.tables}
        self._find_saved(proposed)

    @property
    def chosen_tables(self) -> list[TablePlan]:
        tables = self.proposed.plan.tables if self.proposed else []
        return [table for table in tables if table.shape in self.chosen]

    @property
    def offers(self) -> list[Offer]:
        return [
            Offer(
                saved,
                any(self.is_read_as(table) for table in saved.plan.tables),
                self.misfits.get(saved.pk, ""),
            )
            for saved in self.saved
        ]

    def is_read_as(self, table: TablePlan) -> bool:
        """Return whether this plan is the one in use, marks that it lacks aside."""
        now = self.chosen.get(table.shape)
        if now is None or not table.marks.items() <= now.marks.items():
            return False
        aside = {"marks": table.marks, "under": table.under}
        return now.model_copy(update=aside) == table

    def remember(self) -> None:
        """Put the plan in the form's hidden fields, for the next request."""
        tables = self.proposed.plan.tables if self.proposed else []
        # A refusal may have come before the files were read, and must lose no edit.
        kept = [] if self.proposed else [*self.chosen.values(), *self.shown.tables]
        plan = plan_of([*tables, *kept])
        self.data["plan"] = (
            plan.model_dump_json(exclude_defaults=True) if plan.tables else ""
        )
        self.data["chosen"] = " ".join(self.chosen)
