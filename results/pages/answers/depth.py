"""Speed and wait as the context fills."""

from results.pages.answers import charts
from results.pages.answers.claims import NOTHING_SETTLED, RIVALS, Podium, a_setup
from results.pages.answers.depth_grid import (
    AXES,
    CURVES,
    DEEP,
    DepthGrid,
    Point,
)
from results.pages.answers.parts import Answer, Chart, counted, machine, shown, subject
from results.pages.answers.scope import Scope
from results.pages.listing import Listing, Row
from results.pages.sentences import Sentence
from results.pages.tables import Cell, Column

POINT_COLUMNS = [
    Column("Model"),
    Column("Hardware"),
    Column("Filled context", "tokens", quiet=True),
    *CURVES.values(),
    Column("Note"),
]
CURVES_ON_OFFER = 40


def depth(scope: Scope) -> Answer:
    of_source = scope.from_one_source(DEEP)
    grid = DepthGrid(scope, of_source, may_choose=True)
    scope.filter_control("hardware", "Hardware", DEEP)
    scope.origin_controls()
    answer = Answer(
        "Speed as the context fills",
        "Depth is context that was really filled, not just allocated. The wait is the "
        "time to the first token with nothing cached, and the warm wait that with the "
        "context already in the engine's cache, as in a chat's next turn. Speed "
        "retained is decode against the same run's empty context.",
        "This page needs depth runs.",
        [grid.listing(f"{AXES[grid.curve]}, by filled context"), _every_point(grid)],
        [_chart(scope, grid)],
    )
    _add_claims(answer, scope, grid)
    return answer


def _add_claims(answer: Answer, scope: Scope, grid: DepthGrid) -> None:
    ranked = scope.fetch(grid.ranked[:RIVALS])
    podium = Podium(ranked, ["model", "hardware", "prompt_tokens"], "#grid")
    best = podium.first
    if best is None:
        answer.says += [NOTHING_SETTLED] if ranked else []
        return
    tokens = counted(best.depth, best.get_absolute_url())
    words = "With {} tokens in its context, {} is the fastest{}, at {} tok/s."
    if len(ranked) == 1:
        words = "With {} tokens in its context, {}{} runs at {} tok/s."
    answer.says.append(
        Sentence(words, tokens, a_setup(best), podium.proviso, shown(best))
    )
    for point in grid.points([best.setup]).get(best.setup, []):
        retained, wait = point.cell("retained"), point.cell("wait")
        if point.depth == best.depth and retained.number is not None:
            words = "That is {} of its speed on an empty context"
            if wait.number is None:
                answer.says.append(Sentence(f"{words}.", retained))
            else:
                words += ", after a wait of {}{}."
                apart = " in another run" if point.other_run("wait", "decode") else ""
                answer.says.append(Sentence(words, retained, wait, apart))
        warm = point.cell("warm")
        if point.depth == best.depth and warm.number is not None:
            words = "With that context already cached, the wait is {}{}."
            apart = " in another run" if point.other_run("warm", "wait") else ""
            answer.says.append(Sentence(words, warm, apart))
    answer.caveats += podium.caveats()


def _chart(scope: Scope, grid: DepthGrid) -> Chart:
    by_setup = grid.points(grid.setups[:CURVES_ON_OFFER])
    names: dict[str, str] = {}
    for setup, points in by_setup.items():
        figure = points[0].figures[0]
        name = f"{figure.model} {figure.quant}".strip() + f", {figure.hardware}"
        if name in names.values():
            name += f" (run {figure.run_id})"
        names[setup] = name
    series: dict[str, list[charts.Point]] = {}
    for setup in scope.boxes("draw", "Curves to draw", names) or names:
        series[names[setup]] = []
        for point in by_setup[setup]:
            value = point.cell(grid.curve).amount
            if value is not None:
                series[names[setup]].append((point.depth, value, names[setup]))
    axes = ("Filled context, tokens", AXES[grid.curve])
    title = f"{AXES[grid.curve]}, against filled context"
    return charts.points(title, axes, series, joined=list(series))


def _every_point(grid: DepthGrid) -> Listing[str]:
    def rows_of(setups: list[str]) -> list[Row]:
        rows = []
        for points in grid.points(setups).values():
            rows += [_point_row(point) for point in points]
        return rows

    setups = grid.figures.filter(DEEP).values_list("setup", flat=True).distinct()
    in_order = setups.order_by("model_id", "hardware_id", "setup")
    title = "Every point, with its wait and its notes"
    return Listing(
        "depth", title, POINT_COLUMNS, in_order, rows_of, size=25, is_folded=True
    )


def _point_row(point: Point) -> Row:
    first = point.figures[0]
    notes = " ".join(dict.fromkeys(figure.note for figure in point.figures)).strip()
    cells = []
    for curve in CURVES:
        cell = point.cell(curve)
        cell.below = point.other_run(curve, beside="decode").strip() or cell.below
        cells.append(cell)
    return [subject(first), machine(first), counted(point.depth), *cells, Cell(notes)]
