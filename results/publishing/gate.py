"""Runs the checks over figures, and keeps the stored findings up to date."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from django.db.models import Q, QuerySet

from results.checks import CHECKS, CHECKS_VERSION, CheckInput, run_checks
from results.checks.base import SPEEDS
from results.checks.other_models import INCOMPARABLE
from results.core.batches import Advance, batched, no_progress
from results.core.vocabulary.metrics import THROUGHPUT
from results.models import AuditEntry, FigureVersion, Finding, Run
from results.models.figures import VersionQuerySet
from results.publishing.audit import Log
from results.publishing.check_inputs import InputLoader, inputs_of_run
from results.publishing.cohorts import Cohort, affected_by, cohorts_of
from results.queries.selection import AN_EXPERIMENT, WORKLOAD, representatives

MODELS_AT_ONCE = 10

SourceAndModel = tuple[int, int]  # their ids


class Differences(NamedTuple):
    """How the stored findings differ from what the checks say."""

    outdated: list[Finding]
    missing: list[Finding]


def has_error(run: Run, versions: Sequence[FigureVersion]) -> bool:
    """Return whether a new run must be quarantined until an admin decides on it."""
    if run.evidence == "reported":  # such figures are annotated, never quarantined
        return False
    measured = [version for version in versions if version.outcome == "ok"]
    results = run_checks(inputs_of_run(run, measured), "run")
    return any(result.level == "error" for _, result in results)


def all_sources_and_models() -> list[SourceAndModel]:
    """Return every pair of a source and a model that has a run."""
    return list(Run.everything.values_list("source", "model").distinct())


def recheck_everything(
    log: Log, everything: Sequence[SourceAndModel], advance: Advance = no_progress
) -> list[Finding]:
    """Recheck `all_sources_and_models()`, and log that this release's checks did."""
    audit_number = log.append(
        AuditEntry.Kind.GATE,
        "Ran every check again.",
        checks=CHECKS_VERSION,
        rechecked=True,
    )
    return recheck(everything, audit_number, advance)


def recheck(
    touched: Iterable[SourceAndModel], entry: int, advance: Advance = no_progress
) -> list[Finding]:
    """Bring the findings up to date as of an audit entry, and return the new ones."""
    raised = []
    for outdated, missing in outdated_findings(touched, advance):
        for ids in batched(finding.pk for finding in outdated):
            Finding.objects.filter(pk__in=ids).update(until=entry)
        for finding in missing:
            finding.since = entry
        raised += Finding.objects.bulk_create(missing)
    return raised


def outdated_findings(
    touched: Iterable[SourceAndModel], advance: Advance = no_progress
) -> Iterator[Differences]:
    """Yield the differences for those models of those sources, and their neighbours."""
    loader = InputLoader()
    models_by_source: dict[int, list[int]] = {}
    for source_id, model_id in sorted(set(touched)):
        models_by_source.setdefault(source_id, []).append(model_id)
    for source_id, model_ids in models_by_source.items():
        for batch in batched(model_ids, MODELS_AT_ONCE):
            yield _check_models(loader, source_id, batch)
            advance(len(batch))
        cohorts = affected_by(model_ids, cohorts_of(source_id))
        yield from _check_cohorts(loader, source_id, cohorts)


def _check_models(
    loader: InputLoader, source_id: int, model_ids: list[int]
) -> Differences:
    figures = _measured_figures(source_id).filter(model__in=model_ids)
    published = figures.filter(since__isnull=False)
    quarantined = figures.filter(run__status=Run.Status.HELD)
    found = _findings(loader.load(published), "run", "model")
    found += _findings(loader.load(quarantined), "run")
    stored = _stored_findings(source_id, "run", "model")
    return _differences(found, stored.filter(run__model__in=model_ids))


def _check_cohorts(
    loader: InputLoader, source_id: int, cohorts: list[Cohort]
) -> Iterator[Differences]:
    speeds = _comparable_speeds(source_id)

    @lru_cache(maxsize=1)  # a cohort's members are the next one's earlier models
    def load(*model_ids: int) -> list[CheckInput]:
        return loader.load(speeds.filter(model__in=model_ids))

    for cohort in cohorts:
        earlier = load(*cohort.earlier)
        members = load(*cohort.members)
        run_ids = {figure.run_id for figure in members}
        found = _findings(earlier + members, "source")
        on_members = [finding for finding in found if finding.run_id in run_ids]
        stored = _stored_findings(source_id, "source")
        yield _differences(on_members, stored.filter(run__model__in=cohort.members))


def _comparable_speeds(source_id: int) -> VersionQuerySet:
    """Return the speeds that stand for each setup, by protocol and workload."""
    # No total is a headline, since it depends on the streams.
    is_main_speed = Q(headline=True, metric__in=SPEEDS) | Q(metric=THROUGHPUT)
    speeds = _measured_figures(source_id).filter(is_main_speed, since__isnull=False)
    speeds = speeds.exclude(protocol__in=INCOMPARABLE).exclude(AN_EXPERIMENT)
    return representatives(speeds, per=["protocol", *WORKLOAD])


def _measured_figures(source_id: int) -> VersionQuerySet:
    return FigureVersion.everything.filter(
        source=source_id, until=None, withdrawn=False, outcome="ok"
    )


def _stored_findings(source_id: int, *scopes: str) -> QuerySet[Finding]:
    names = [name for name, check in CHECKS.items() if check.scope in scopes]
    standing = Finding.objects.standing()
    return standing.filter(run__source=source_id, check_name__in=names)


def _findings(figures: Sequence[CheckInput], *scopes: str) -> list[Finding]:
    return [
        Finding(
            run_id=result.figure.run_id,
            figure_id=result.figure.figure_id,
            check_name=check.name,
            check_version=check.version,
            level=result.level,
            message=result.message,
        )
        for check, result in run_checks(figures, *scopes)
    ]


def _differences(found: Iterable[Finding], stored: Iterable[Finding]) -> Differences:
    standing = {_identity(finding): finding for finding in stored}
    wanted = {_identity(finding): finding for finding in found}
    return Differences(
        outdated=[finding for key, finding in standing.items() if key not in wanted],
        missing=[finding for key, finding in wanted.items() if key not in standing],
    )


def _identity(finding: Finding) -> Hashable:
    return (
        finding.figure_id,
        finding.check_name,
        finding.check_version,
        finding.level,
        finding.message,
    )
