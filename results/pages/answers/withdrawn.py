"""What a page shows in place of its answer under `withdrawn=true`."""

from results.core import display
from results.core.vocabulary.metrics import METRICS
from results.models import FigureVersion
from results.models.figures import VersionQuerySet
from results.pages.answers.parts import Answer, machine, shown, subject
from results.pages.answers.scope import Scope
from results.pages.listing import Listing
from results.pages.sentences import Sentence
from results.pages.tables import Cell, Column

COLUMNS = [
    Column("Model"),
    Column("Hardware"),
    Column("Metric"),
    Column("Value", ""),
    Column("Source"),
]


def withdrawn_figures(
    scope: Scope, figures: VersionQuerySet, title: str = "Withdrawn figures"
) -> Answer:
    newest_first = figures.filter(withdrawn=True).order_by("-since", "figure_id")
    rows_of = scope.each_figure(_row)
    return Answer(
        title,
        "A withdrawn figure is ranked nowhere. Its run's page gives the reason.",
        "No such figure is withdrawn.",
        [Listing("withdrawn", "Withdrawn figures", COLUMNS, newest_first, rows_of)],
        says=[Sentence("The lab no longer stands by these figures.")],
    )


def _row(figure: FigureVersion) -> list[Cell]:
    label = "Every metric"
    if figure.metric:
        label = f"{METRICS[figure.metric].label}, {METRICS[figure.metric].unit}"
    return [
        subject(figure),
        machine(figure),
        Cell(label, below=display.workload(figure)),
        shown(figure, below=f"was {display.value_text(figure)}"),
        Cell(figure.source.name, below=figure.date),
    ]
