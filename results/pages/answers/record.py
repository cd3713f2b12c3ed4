"""The estimator's record: its forecasts beside their measurements, and its backtest."""

import statistics

from results.core import display
from results.core.vocabulary.metrics import METRICS
from results.estimates.refitting import Estimator, current_estimator
from results.estimates.scores import Scored, scored
from results.estimator.fitted import Gap
from results.models import AuditEntry, FigureVersion, Forecast
from results.pages.answers import charts
from results.pages.answers.parts import Answer, Chart, counted, machine, shown, subject
from results.pages.answers.scope import Scope
from results.pages.listing import Listing, Row, of_rows
from results.pages.sentences import Sentence, count_of
from results.pages.tables import Cell, Column

LEFT_OUT: dict[Gap, str] = {
    "cell": "Each of {:,} cells",
    "model": "Each of {:,} models",
    "hardware": "Each of {:,} machines",
}
FORECAST_COLUMNS = [
    Column("Model"),
    Column("Hardware"),
    Column("Speed"),
    Column("Forecast", "tok/s"),
    Column("Measured", "tok/s"),
    Column("Off by", ""),
]
BACKTEST_COLUMNS = [
    Column("Left out"),
    Column("Figures", "", quiet=True),
    Column("Median error", "", quiet=True),
    Column("In range", "", quiet=True),
    Column("Plain rule", "", quiet=True),
]
MOST_POINTS = 1000


def record(scope: Scope) -> Answer:
    everything = scored(
        Forecast.objects.filter(entry__in=AuditEntry.objects.public()).order_by("-pk")
    )
    landed = [(score, score.figure) for score in everything if score.figure]
    note = "Each was in the audit log before its job ran."
    if waiting := len(everything) - len(landed):
        note += f" {waiting:,} more had no published figure to score."

    def rows_of(page: list[tuple[Scored, FigureVersion]]) -> list[Row]:
        scope.fetch(figure for _, figure in page)
        return [_row(score, figure) for score, figure in page]

    forecasts = Listing(
        "forecasts", "Forecasts", FORECAST_COLUMNS, landed, rows_of, note
    )
    return Answer(
        "How good are the estimates?",
        "When the lab approves a request, it publishes a forecast. "
        "Four of five measurements should land within its range.",
        "",
        [forecasts, backtest_table(current_estimator())],
        [_chart(scope, landed)],
        [_verdict([score for score, _ in landed])],
    )


def _verdict(scores: list[Scored]) -> Sentence:
    if not scores:
        return Sentence("No forecast has met its measurement yet.")
    error = statistics.median(abs(score.error) for score in scores)
    return Sentence(
        "{} of {} landed within the range. The median error is {}.",
        counted(sum(score.is_within for score in scores), "#forecasts"),
        count_of(len(scores), "measurement", "#forecasts"),
        Cell(f"{error:.0%}", "#forecasts", number=error),
    )


def _row(score: Scored, figure: FigureVersion) -> list[Cell]:
    forecast = score.forecast
    label = METRICS[forecast.metric].label
    expected = Cell(
        f"~{display.rough(forecast.value)}",
        f"/audit/{forecast.entry_id}/",
        number=forecast.value,
        marks="estimate",
        below=display.between(forecast),
        gap=True,
    )
    place = "in range" if score.is_within else "out of range"
    error = Cell(score.error_text, number=score.error, below=place)
    measured = shown(figure)
    return [subject(figure), machine(figure), Cell(label), expected, measured, error]


def _chart(scope: Scope, landed: list[tuple[Scored, FigureVersion]]) -> Chart:
    names = scope.filters.names.labels
    series: dict[str, list[charts.Spread]] = {}
    for score, figure in landed[:MOST_POINTS]:
        forecast = score.forecast
        label = (
            f"{names['model'].get(figure.model_id)} on "
            f"{names['hardware'].get(figure.hardware_id or 0)}"
        )
        point = charts.Spread(
            score.measured, forecast.value, forecast.low, forecast.high, label
        )
        series.setdefault(METRICS[forecast.metric].label, []).append(point)
    title = "Each forecast and its range, against the measurement"
    if len(landed) > MOST_POINTS:
        title += f" (the newest {MOST_POINTS:,})"
    return charts.against_the_truth(
        title, ("Measured, tok/s", "Forecast, tok/s"), series
    )


def backtest_table(estimator: Estimator) -> Listing[Row]:
    rows = []
    for speed, fitted in estimator.fitted.items():
        for gap, score in fitted.scores.items():
            shares = score.median_error, score.coverage, score.plain_rule_error
            count = Cell(f"{score.n:,}", number=score.n)
            name = Cell(LEFT_OUT[gap].format(score.units), below=METRICS[speed].label)
            rows.append([name, count, *map(_percent, shares)])
    note = (
        "The site's bench figures, each estimated by a fit that had not seen it. "
        "The plain rule is 0.55 × bandwidth ÷ active bytes."
    )
    return of_rows("backtest", "Backtest", BACKTEST_COLUMNS, rows, note)


def _percent(share: float | None) -> Cell:
    return Cell() if share is None else Cell(f"{share:.1%}", number=share)
