"""What this lab has measured most recently."""

from django.db.models import Exists, OuterRef

from results.core.batches import grouped
from results.models import FigureVersion, Run, Source
from results.queries.catalog_index import catalog_index
from results.queries.findings import attach_findings
from results.queries.highlights import subject_of


def latest_lab_figures(
    count: int = 3, audit_number: int | None = None
) -> list[FigureVersion]:
    """Return one figure from each of this lab's newest runs, newest first."""
    figures = FigureVersion.objects.public(audit_number).filter(withdrawn=False)
    of_lab = figures.filter(source__kind=Source.Kind.LAB)
    with_figures = Exists(of_lab.filter(run=OuterRef("pk")))
    newest = Run.objects.filter(with_figures).order_by("-pk").values("pk")[:count]
    of_runs = (
        figures.filter(run__in=newest).with_names().order_by("-run_id", "figure_id")
    )
    by_run = grouped(of_runs, lambda figure: figure.run_id)
    latest = [
        subject_of(own) or max(reversed(own), key=_merit) for own in by_run.values()
    ]
    catalog_index(audit_number).rewind_catalog_of(latest)
    attach_findings(latest, audit_number)
    return latest


def _merit(figure: FigureVersion) -> tuple[bool, bool]:
    return figure.headline, figure.metric == "decode_tps"
