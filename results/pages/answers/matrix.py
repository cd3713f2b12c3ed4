"""Models by hardware, for one metric, engine and protocol."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from django.db.models import Q

from results.core.batches import grouped
from results.core.vocabulary.metrics import METRICS, Metric
from results.models import FigureVersion, Hardware, LanguageModel
from results.models.figures import VersionQuerySet
from results.pages.answers.claims import (
    NOTHING_SETTLED,
    RIVALS,
    Podium,
    a_setup,
    down_to_a_settled_one,
    ranking_note,
)
from results.pages.answers.gap_estimates import GapEstimates, gap_estimates
from results.pages.answers.parts import (
    Answer,
    address,
    cards,
    dotted,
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
from results.queries.cells import Candidates, CellGrid, Place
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
    measured = Q(metric=metric.name, protocol=protocol, headline=True)
    kinds = [of_engine.filter(RANKABLE, kind) for kind in (measured, Q(metric=""))]
    cells = CellGrid(kinds[0], kinds[1], scope.catalog)
    spilled = of_engine.filter(SPILLED)
    spills = scope.fetch(representatives(spilled).order_by("figure_id"))
    machines, sparse = _choose_machines(scope, {*cells.values, *map(_place, spills)})
    scope.origin_controls()

    grid = Matrix(
        cells=cells,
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


def _place(figure: FigureVersion) -> Place:
    return figure.model_id, figure.hardware_id or 0


def _choose_machines(
    scope: Scope, places: set[Place]
) -> tuple[list[Hardware], list[Hardware]]:
    """Return the machines to show, and those that are left out for having so little."""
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
    cells: CellGrid
    spills: list[FigureVersion]
    metric: Metric
    machines: list[Hardware]
    engine: str
    protocol: str
    queued: dict[Place, str]
    estimates: GapEstimates | None

    @cached_property
    def _spilled(self) -> dict[Place, FigureVersion]:
        return {_place(spill): spill for spill in self.spills if not spill.withdrawn}

    @cached_property
    def _merits(self) -> dict[Place, float]:
        """The cells in view that have a value, the best first. Higher is better."""
        sign = -1 if self.metric.better == "lower" else 1
        in_view = {hardware.pk for hardware in self.machines}
        merits = [
            (place, sign * value)
            for place, value in self.cells.values.items()
            if value is not None and place[1] in in_view
        ]
        return dict(sorted(merits, key=lambda pair: (-pair[1], pair[0])))

    @cached_property
    def _models(self) -> dict[int, LanguageModel]:
        in_view = {hardware.pk for hardware in self.machines}
        places = [*self.cells.values, *self._spilled]
        by_id = self.cells.catalog.model_by_id
        return {model: by_id[model] for model, machine in places if machine in in_view}

    def _of_size(self, size: str) -> list[Place]:
        return [place for place in self._merits if self._models[place[0]].size == size]

    def _records(self, size: str) -> dict[int, float | None]:
        """Return each column's best settled value, over all of a table's pages."""
        columns = grouped(self._of_size(size), lambda place: place[1])
        self.cells.rows(places[0][0] for places in columns.values())  # in one query
        records = {}
        for hardware_id, places in columns.items():
            leaders = down_to_a_settled_one(places, self.cells.shown, at_once=1)
            records[hardware_id] = next(
                (one.value for one in leaders if one.settled), None
            )
        return records

    def listing(self, size: str) -> Listing[LanguageModel]:
        models = [model for model in self._models.values() if model.size == size]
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
            sorted(models, key=self._fastest_first),
            self._rows,
            note=ranking_note(meaning, "model", "hardware"),
            order=columns[0].first_order if columns else "",
            size=CELLS_PER_TABLE // max(len(self.machines), 4),
            on_phone="scrolls",
        )

    def _fastest_first(self, model: LanguageModel) -> tuple[object, ...]:
        """Order by the first machine, and what never ran there by the next."""
        for column, hardware in enumerate(self.machines):
            merit = self._merits.get((model.pk, hardware.pk))
            if merit is not None:
                return column, -merit, model.name.casefold()
        return len(self.machines), 0, model.name.casefold()

    def _rows(self, models: list[LanguageModel]) -> list[Row]:
        records = self._records(models[0].size)
        by_model = self.cells.rows(model.pk for model in models)
        rows = []
        for model in models:
            row = [named(model), Cell(model.origin), parameters(model)]
            row += [Cell(model.architecture), Cell(model.built_on)]
            for hardware in self.machines:
                cell = self._cell(model, hardware, by_model[model.pk])
                if cell.tick and isinstance(cell.figure, FigureVersion):
                    is_record = cell.amount == records.get(hardware.pk)
                    cell.best = is_record and cell.figure.settled
                row.append(cell)
            rows.append(row)
        return rows

    def _cell(self, model: LanguageModel, hardware: Hardware, own: Candidates) -> Cell:
        figure = own.shown(hardware.pk)
        if figure is None:
            if spill := self._spilled.get((model.pk, hardware.pk)):
                return Cell("spilled", spill.get_absolute_url(), gap=True)
            return self._gap(model, hardware, own.shared_quant(hardware.pk))
        cell = tickable(figure, below=dotted(cards(figure), figure.quant))
        if others := len(own.by_machine[hardware.pk]) - 1:
            cell.below = dotted(cell.below, figure.config, f"{others} more")
            cell.below_url = address(model.get_absolute_url(), hardware=hardware.slug)
        return cell

    def _gap(self, model: LanguageModel, hardware: Hardware, quant: str | None) -> Cell:
        if request_url := self.queued.get((model.pk, hardware.pk)):
            return Cell("queued", request_url, gap=True)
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
        ranked = down_to_a_settled_one(list(self._merits), self.cells.shown, RIVALS)
        if not ranked:
            return
        table = ranked[0].model.size or matching.UNKNOWN
        podium = Podium(ranked, ["model", "hardware"], f"#{table}")
        best, unit = podium.first, self.metric.unit
        if best is None:
            answer.says.append(NOTHING_SETTLED)
            return
        words = "The best settled {} figure is {} {}, from {}."
        label = self.metric.label_in_a_sentence
        answer.says.append(Sentence(words, label, shown(best), unit, a_setup(best)))
        of_large = self._of_size(LanguageModel.Size.LARGE)
        leaders = down_to_a_settled_one(of_large, self.cells.shown)
        large = [figure for figure in leaders if figure.settled]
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
