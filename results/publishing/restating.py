"""States runs afresh in the audit log, where an embargo withholds their last entry.

A correction of two models' runs is withheld whole if one of them is held. The other's
runs could then not be verified, and would drop out of the archive.
"""

from operator import attrgetter

from results.core.batches import batched, grouped
from results.models import AuditEntry, AuditSubject, FigureVersion, Run, bulk
from results.publishing import versions
from results.publishing.audit import Log


def restate_bystanders(log: Log, correction_number: int) -> None:
    """Log each public run whose last statement a correction left withheld."""
    withheld = AuditSubject.objects.withheld()
    if not withheld.filter(entry=correction_number).exists():
        return  # only a correction that concerns a held model withholds anything
    figures = FigureVersion.everything.public().filter(
        since__in=withheld.values("entry")
    )
    run_ids = sorted(set(figures.values_list("run", flat=True)))
    for batch in batched(run_ids):
        for runs in versions.runs_in_batches(Run.everything.filter(pk__in=batch)):
            _restate(log, runs)


def _restate(log: Log, runs: list[Run]) -> None:
    """Give each run an entry of its own, which no other model's hold can withhold."""
    figures = list(FigureVersion.everything.filter(run__in=runs).latest_versions())
    figures_by_run = grouped(figures, attrgetter("run_id"))
    for run in runs:
        audit_number = log.append(
            AuditEntry.Kind.RESTATEMENT,
            f"Restated {run}, unchanged, since its last entry is withheld.",
            [run],
            runs=[versions.run_state(run, figures_by_run[run.pk])],
        )
        run.versions.filter(until=None).update(until=audit_number)
        for figure in figures_by_run[run.pk]:
            figure.since = audit_number
    bulk.insert_with_ids(figures)
    log.flush()
