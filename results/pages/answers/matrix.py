"""Models by hardware, for one metric, engine and protocol."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

from django.db.models import Q

from results.core.batches import grouped
from results.core.vocabulary.metrics import METRICS, Metric
from results.models import FigureVersion, Hardware, LanguageModel
from results.models.figures import VersionQuerySet
from results.pages.answers.claims import NOTHING_SETTLED, Podium, a_setup, ranking_note
from results.pages.answers.gap_estimates import GapEstimates, gap_estimates
from results.pages.answers.parts import (
    Answer,
    address,
    machine,
    named,
    parameters,
    shown,
    subject,
    tickable,
)
from results.pages.answers.scope import ENOUGH_SETUPS, Scope
from results.pages.listing import Listing, Row, each
from results.pages.sentences import Sentence, listed
from results.pages.tables import Cell, Column
from results.queries import matching
from results.queries.cells import Candidates, candidates_by_model
from results.queries.selection import RANKABLE, SPILLED, representatives

SIZE_TITLES = {**dict(LanguageModel.Size.choices), "": "Size unknown"}
MODEL_COLUMNS = [
    Column("Model"),
    Column("Origin", hide_on_phone=True),
    Column("Parameters", "billions", hide_on_phone=True, quiet=True),
    Column("Type", hide_on_phone=True),
    Column("Built on", hide_on_phone=True),
]
SPILL_METRICS = ("decode_tps", "weights_gib", "spilled_gib")
CELLS_PER_TABLE = 200
NEXT_TO_NOTHING = 0.1  # of the models that the busiest machine has
SPARSE_CHOICES = {"hidden": "left out", "shown": "shown"}

Place = tuple[int, int | None]  # the ids of a model and of its hardware
# Given an engine and a protocol, it returns the address of each open request.
Queued = Callable[[str, str], dict[Place, str]]


def matrix(scope: Scope, queued: Queued) -> Answer:
    ranked = RANKABLE & Q(headline=True, hardware__isnull=False) & ~Q(metric="")
    of_source = scope.from_one_source(
        ranked, chosen_later=["metric", "engine", "protocol"], lab_needs=ENOUGH_SETUPS
    )
    metric = _choose_metric(scope, of_source.filter(ranked))
    offered = of_source.filter(ranked, metric=metric.name)
    engine = scope.choose_commonest(offered, "engine", "Engine")
    offered = offered.filter(engine=engine)
    protocol = scope.choose_commonest(offered, "protocol", "Protocol")

    of_engine = of_source.filter(engine=engine, hardware__isnull=False)
    figures = []
    # An index finds each kind by itself. A refusal holds under every metric.
    for kind in (Q(metric=metric.name, protocol=protocol, headline=True), Q(metric="")):
        standing = representatives(of_engine.filter(RANKABLE, kind), per=["protocol"])
        figures += scope.fetch(standing)
    figures.sort(key=lambda figure: figure.figure_id)
    spilled = of_engine.filter(SPILLED)
    spills = scope.fetch(representatives(spilled).order_by("figure_id"))
    machines, sparse = _choose_machines(scope, figures + spills)
    scope.origin_controls()

    grid = Matrix(
        candidates=candidates_by_model(figures),
        spills=spills,
        metric=metric,
        machines=machines,
        engine=engine,
        protocol=protocol,
        queued=queued(engine, protocol),
        estimates=gap_estimates(scope, metric.name, engine, protocol),
    )
    answer = Answer(
        "Models by hardware",
        f"{metric.label} in {metric.unit}. {metric.meaning}",
        "The matrix fills as models are measured on the lab's machines.",
        [*(grid.listing(size) for size in SIZE_TITLES), _spill_listing(spills)],
    )
    grid.add_claims(answer)
    if sparse:
        names = listed([named(hardware) for hardware in sparse[:5]])
        more = " and others" if len(sparse) > 5 else ""
        words = "Left out, with next to nothing measured: {}{}."
        answer.caveats.append(Sentence(words, names, more))
    return answer


def _choose_metric(scope: Scope, figures: VersionQuerySet) -> Metric:
    offered = [name for name in METRICS if figures.filter(metric=name).exists()]
    name = scope.choose("metric", "Metric", offered, lambda name: METRICS[name].label)
    return METRICS[name or "decode_tps"]


def _choose_machines(
    scope: Scope, figures: list[FigureVersion]
) -> tuple[list[Hardware], list[Hardware]]:
    """Return the machines to show, and those that are left out for having so little."""
    places = {(figure.model_id, figure.hardware_id or 0) for figure in figures}
    counts = Counter(hardware_id for _, hardware_id in places)
    least = NEXT_TO_NOTHING * max(counts.values(), default=0)
    sparse = sorted(pk for pk in counts if counts[pk] < least)
    if not sparse or scope.filters.chosen["hardware"] or scope.tables.is_csv:
        return scope.choose_machines(counts), []
    label, words = "Machines with little", SPARSE_CHOICES.__getitem__
    if scope.choose("sparse", label, list(SPARSE_CHOICES), words) == "shown":
        return scope.choose_machines(counts), []
    for pk in sparse:
        del counts[pk]
    left_out = [scope.catalog.machine_by_id[pk] for pk in sparse]
    return scope.choose_machines(counts), left_out


@dataclass
class Matrix:
    candidates: dict[int, Candidates]  # by model id
    spills: list[FigureVersion]
    metric: Metric
    machines: list[Hardware]
    engine: str
    protocol: str
    queued: dict[Place, str]
    estimates: GapEstimates | None

    @cached_property
    def _cells(self) -> dict[Place, FigureVersion]:
        cells: dict[Place, FigureVersion] = {}
        for model_id, candidates in self.candidates.items():
            for hardware in self.machines:
                if figure := candidates.shown(hardware.pk):
                    cells[model_id, hardware.pk] = figure
        return cells

    @cached_property
    def _spilled(self) -> dict[Place, FigureVersion]:
        shown_ids = {hardware.pk for hardware in self.machines}
        return {
            (spill.model_id, spill.hardware_id): spill
            for spill in self.spills
            if spill.hardware_id in shown_ids and not spill.withdrawn
        }

    @cached_property
    def _ranked(self) -> list[FigureVersion]:
        """The cells that have a value, the best first."""
        figures = [one for one in self._cells.values() if self._merit(one) is not None]
        return sorted(figures, key=lambda figure: -(self._merit(figure) or 0))

    def _merit(self, figure: FigureVersion | None) -> float | None:
        if figure is None or figure.value is None or figure.withdrawn:
            return None
        return -figure.value if self.metric.better == "lower" else figure.value

    def listing(self, size: str) -> Listing[LanguageModel]:
        every = [*self._cells.values(), *self._spilled.values()]
        models = {one.model_id: one.model for one in every if one.model.size == size}
        records: dict[int | None, float | None] = {}
        for figure in self._ranked:
            if figure.model_id in models and figure.settled:
                records.setdefault(figure.hardware_id, figure.value)

        lowest_first = self.metric.better == "lower"
        columns = [
            Column(one.name, self.metric.unit, name=one.slug, lowest_first=lowest_first)
            for one in self.machines
        ]
        meaning = "The best settled figure of each column is shaded."
        return Listing(
            size or matching.UNKNOWN,
            SIZE_TITLES[size],
            MODEL_COLUMNS + columns,
            sorted(models.values(), key=self._fastest_first),
            each(partial(self._row, records)),
            note=ranking_note(meaning, "model", "hardware"),
            order=columns[0].first_order if columns else "",
            size=CELLS_PER_TABLE // max(len(self.machines), 4),
            on_phone="scrolls",
        )

    def _fastest_first(self, model: LanguageModel) -> tuple[object, ...]:
        """Order by the first machine, and what never ran there by the next."""
        for column, hardware in enumerate(self.machines):
            merit = self._merit(self._cells.get((model.pk, hardware.pk)))
            if merit is not None:
                return column, -merit, model.name.casefold()
        return len(self.machines), 0, model.name.casefold()

    def _row(
        self, records: dict[int | None, float | None], model: LanguageModel
    ) -> Row:
        row = [named(model), Cell(model.origin), parameters(model)]
        row += [Cell(model.architecture), Cell(model.built_on)]
        for hardware in self.machines:
            if figure := self._cells.get((model.pk, hardware.pk)):
                cell = self._measured(figure, hardware)
                is_record = figure.value == records.get(hardware.pk)
                cell.best = cell.tick and figure.settled and is_record
            elif spill := self._spilled.get((model.pk, hardware.pk)):
                cell = Cell("spilled", spill.get_absolute_url(), gap=True)
            else:
                cell = self._gap(model, hardware)
            row.append(cell)
        return row

    def _measured(self, figure: FigureVersion, hardware: Hardware) -> Cell:
        cell = tickable(figure, below=figure.quant)
        if others := len(self.candidates[figure.model_id].by_machine[hardware.pk]) - 1:
            facts = [figure.quant, figure.config, f"{others} more"]
            cell.below = " · ".join(fact for fact in facts if fact)
            page = figure.model.get_absolute_url()
            cell.below_url = address(page, hardware=hardware.slug)
        return cell

    def _gap(self, model: LanguageModel, hardware: Hardware) -> Cell:
        if request_url := self.queued.get((model.pk, hardware.pk)):
            return Cell("queued", request_url, gap=True)
        quant = self.candidates.get(model.pk, Candidates({})).shared_quant(hardware.pk)
        if self.estimates and (cell := self.estimates.cell(model, hardware, quant)):
            return cell
        form = address(
            "/requests/new/",
            model=model.name,
            quant=quant,
            hardware=hardware.name,
            engine=self.engine,
            protocol=self.protocol,
        )
        return Cell("never run", form, gap=True)

    def add_claims(self, answer: Answer) -> None:
        """Name the best cell, and the best of the large models if that is another."""
        if not self._ranked:
            return
        table = self._ranked[0].model.size or matching.UNKNOWN
        podium = Podium(self._ranked, ["model", "hardware"], f"#{table}")
        best, unit = podium.first, self.metric.unit
        if best is None:
            answer.says.append(NOTHING_SETTLED)
            return
        words = "The best settled {} figure is {} {}, from {}."
        label = self.metric.label_in_a_sentence
        answer.says.append(Sentence(words, label, shown(best), unit, a_setup(best)))
        is_large = LanguageModel.Size.LARGE
        large = [one for one in podium.settled if one.model.size == is_large]
        if large and large[0] is not best:
            words = "Among models of 50B and up, it is {} {}, from {}."
            answer.says.append(
                Sentence(words, shown(large[0]), unit, a_setup(large[0]))
            )
        answer.caveats += podium.caveats()


def _spill_listing(spills: list[FigureVersion]) -> Listing[list[FigureVersion]]:
    by_setup = grouped(spills, lambda figure: figure.setup)
    columns = [Column("Model"), Column("Hardware")]
    for name in SPILL_METRICS:
        columns.append(Column(METRICS[name].label, METRICS[name].unit))
    return Listing(
        "spill",
        "Spilled out of the card",
        columns,
        sorted(by_setup.values(), key=lambda figures: figures[0].model.name),
        each(_spill_row),
        note="These did not fit, and ran partly outside the card. None is ranked.",
    )


def _spill_row(figures: list[FigureVersion]) -> Row:
    by_metric = {figure.metric: figure for figure in figures}
    cells = [shown(by_metric.get(name)) for name in SPILL_METRICS]
    return [subject(figures[0]), machine(figures[0]), *cells]
