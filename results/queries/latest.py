"""What this lab has measured most recently."""

from django.db.models import Exists, OuterRef

from results.models import FigureVersion, Run, Source
from results.queries.catalog_index import catalog_index
from results.queries.findings import attach_findings


def latest_lab_figures(
    count: int = 3, audit_number: int | None = None
) -> list[FigureVersion]:
    """Return one figure from each of this lab's newest runs, newest first."""
    figures = FigureVersion.objects.public(audit_number).filter(withdrawn=False)
    of_lab = figures.filter(source__kind=Source.Kind.LAB)
    with_figures = Exists(of_lab.filter(run=OuterRef("pk")))
    newest = Run.objects.filter(with_figures).order_by("-pk").values("pk")[:count]
    by_run = {}
    for figure in sorted(figures.filter(run__in=newest).with_names(), key=_best_last):
        by_run[figure.run_id] = figure
    latest = list(by_run.values())
    catalog_index(audit_number).rewind_catalog_of(latest)
    attach_findings(latest, audit_number)
    return latest


def _best_last(figure: FigureVersion) -> tuple[int, bool, bool, bool]:
    """Order runs from the newest, with the figure to show last in each."""
    is_decode = figure.metric == "decode_tps"
    is_accuracy = figure.metric == "accuracy_pct" and figure.outcome == "ok"
    return (-figure.run_id, figure.headline, is_decode, is_accuracy)
