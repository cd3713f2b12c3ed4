"""Readers' own results: compared with what is published, moderated, never ranked."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import Case, Expression, Q, Value, When
from django.db.models.functions import Coalesce, Lower, Replace
from django.db.models.lookups import Exact

from results.core.errors import ConflictError, RefusalError
from results.core.naming.resolving import Names
from results.core.records import FigureData, RunData, name_key
from results.core.vocabulary.quants import bandwidth_ceiling
from results.estimates.facts import current_facts
from results.estimates.judging import Judgement, judge
from results.formats.base import ImportOptions
from results.models import FigureVersion, Hardware, LanguageModel, Report
from results.publishing import importing
from results.publishing.audit import writing
from results.publishing.catalog import READERS_NAME
from results.publishing.edits import Edits
from results.queries import selection
from results.queries.catalog_index import CatalogIndex, catalog_index
from results.queries.export import csv_text
from results.queries.matching import NO_SUCH_ID
from results.review.filing import require_entries

ONE_STREAM_SPEEDS = ("decode_tps", "live_tps")
SPEEDS = (*ONE_STREAM_SPEEDS, "prefill_tps", "total_output_tps")  # most telling first
MAX_RUNS = 10
MAX_NEAREST = 5


def typed_figure(metric: str, value: str) -> bytes:
    """Return a figure that a reader typed as a results sheet, to be its receipt."""
    rows = [("metric", "value", "protocol"), (metric, value, "reported")]
    return csv_text(rows).encode()


def read_report(content: bytes, settings: dict[str, str]) -> importing.ReadFile:
    """Read what a reader sent. Whatever its format, it counts only as reported."""
    options = ImportOptions(set=settings | {"source": READERS_NAME})
    file = importing.read_file("Your report", content, options)
    file.require_only_runs(most=MAX_RUNS)
    file.provenance.evidence = "reported"
    return file


def store_report(
    file: importing.ReadFile, settings: dict[str, str], *, link: str
) -> Report:
    """Keep a report, less any secrets, until it is moderated. One copy is enough."""
    for waiting in Report.objects.filter(content=file.provenance.content, link=link):
        if waiting.settings == settings:
            return waiting
    return Report.objects.create(
        content=file.provenance.content,
        scrubbed=file.provenance.scrubbed,
        settings=settings,
        link=link,
    )


def moderate(
    report_id: int,
    *,
    accept: bool,
    actor: str,
    filed_as: Mapping[str, str] | None = None,
) -> None:
    """Publish a report, or delete it. One that is turned down was never public.

    `filed_as` replaces the reader's words, by column. Given it, a name that the catalog
    lacks is refused, and not added.
    """
    report = Report.objects.get(pk=report_id)
    file = None
    if accept and not report.accepted:  # reading is slow, so it comes before the lock
        filed = report.settings | dict(filed_as or {})
        settings = {column: filed[column] for column in filed if filed[column]}
        file = read_report(bytes(report.content), settings)
        if filed_as is not None:
            require_entries(file)
    with writing(actor) as log:
        undecided = Report.objects.filter(pk=report_id, accepted=False)
        if not undecided.update(accepted=True, content=b""):
            raise ConflictError("This report is already decided.")
        if file is None:
            report.delete()
            return
        file.provenance.scrubbed = report.scrubbed
        # Another reader's figure for the same setup corrects nothing.
        stored = importing.store(log, [file], edits=Edits(as_new=True))
        report.runs.set(stored.new_runs + stored.known_runs)


class Neighbour(NamedTuple):
    """A published figure, and the settings in which it differs from a reader's."""

    figure: FigureVersion
    differences: list[str]


@dataclass
class Assessment:
    run: RunData
    figure: FigureData
    nearest: list[Neighbour]
    ceiling: float | None
    judgement: Judgement | None  # None in the past, since the estimator has none

    @property
    def is_above_ceiling(self) -> bool:
        if not self.ceiling or not self.figure.value:
            return False
        return self.figure.value > self.ceiling


def assess(run: RunData, audit_number: int | None = None) -> Assessment:
    """Compare a reader's run with the published ones of its model that differ least."""
    catalog = catalog_index(audit_number)
    figure = min(run.figures, key=_speed_rank)
    facts = current_facts()
    model_id = _id_of(run.model, catalog.models, facts.model_names)
    model = LanguageModel.everything.filter(pk=model_id).without_embargoed().first()
    hardware_id = _id_of(run.hardware, catalog.hardware, facts.machine_names)
    hardware = Hardware.objects.filter(pk=hardware_id).first()
    if model:
        model = catalog.as_it_stood(model)
    if hardware:
        hardware = catalog.as_it_stood(hardware)
    nearest = _nearest(run, figure, model, hardware, catalog)
    ceiling = None
    if model and hardware and figure.metric in ONE_STREAM_SPEEDS:
        ceiling = _ceiling(run, model, hardware)
    judgement = judge(run, figure) if audit_number is None else None
    return Assessment(run, figure, nearest, ceiling, judgement)


def assess_stored(report: Report) -> list[Assessment]:
    """Assess a report that awaits its moderator."""
    try:
        file = read_report(bytes(report.content), report.settings)
    except RefusalError:
        return []  # accepting it will name the cause
    return [assess(run) for run in file.of(RunData)]


def _id_of(name: str, ids_by_key: dict[str, int], names: Names) -> int:
    if name_key(name) in ids_by_key:
        return ids_by_key[name_key(name)]
    entry = names.find(name)
    return entry.id if entry else NO_SUCH_ID


def _speed_rank(figure: FigureData) -> int:
    if figure.metric in SPEEDS:
        return SPEEDS.index(figure.metric)
    return len(SPEEDS)


def _nearest(
    run: RunData,
    figure: FigureData,
    model: LanguageModel | None,
    hardware: Hardware | None,
    catalog: CatalogIndex,
) -> list[Neighbour]:
    """Return the figures that stand for the setups most like the reader's."""
    candidates = FigureVersion.objects.listed(catalog.audit_number).filter(
        selection.RANKABLE, selection.STANDING, model=model, metric=figure.metric
    )
    standing = selection.representatives(
        candidates, per=["protocol", *selection.WORKLOAD]
    )
    ranked = standing.order_by(
        _one_unless(Q(hardware=hardware)),
        "-headline",
        _count_of_differences(run, figure),
        *selection.PREFERRED_FIRST,
    )
    nearest = list(ranked.with_names()[:MAX_NEAREST])
    catalog.rewind_catalog_of(nearest)
    yours = _settings(hardware or run.hardware, run, figure)
    neighbours = []
    for candidate in nearest:
        theirs = _settings(candidate.hardware, candidate, candidate)
        neighbours.append(Neighbour(candidate, _differences(theirs, yours)))
    return neighbours


def _count_of_differences(run: RunData, figure: FigureData) -> Expression:
    """Count in SQL what `_differences` lists, the hardware aside."""
    count: Expression = Value(0)
    for column in ("quant", "engine", "engine_build", "config"):
        yours = name_key(getattr(run, column))
        count += _one_unless(Q(Exact(_name_key(column), yours)))
    for column in ("prompt_tokens", "output_tokens", "depth"):
        tokens = getattr(figure, column) or 0
        count += _one_unless(Q(Exact(Coalesce(column, 0), tokens)))
    return count


def _name_key(column: str) -> Expression:
    """Return a column without its case, spaces, hyphens and underscores."""
    key: Expression = Lower(column)
    for sign in " -_":
        key = Replace(key, Value(sign))
    return key


def _one_unless(condition: Q) -> Case:
    return Case(When(condition, then=0), default=1)


def _settings(
    hardware: Hardware | str | None,
    run: RunData | FigureVersion,
    figure: FigureData | FigureVersion,
) -> dict[str, str]:
    """Return the settings that explain a speed, by the labels that a reader sees."""
    settings = {
        "hardware": hardware,
        "quant": run.quant,
        "engine": run.engine,
        "engine build": run.engine_build,
        "config": run.config,
        "prompt tokens": figure.prompt_tokens,
        "output tokens": figure.output_tokens,
        "depth": figure.depth,
    }
    return {label: str(value or "") for label, value in settings.items()}


def _differences(theirs: dict[str, str], yours: dict[str, str]) -> list[str]:
    differences = []
    for label in theirs:
        if name_key(theirs[label]) != name_key(yours[label]):
            their_value = theirs[label] or "unstated"
            your_value = yours[label] or "unstated"
            differences.append(f"{label}: {their_value}, yours {your_value}")
    return differences


def _ceiling(run: RunData, model: LanguageModel, hardware: Hardware) -> float | None:
    """Return the speed of one stream that memory bandwidth allows, if it is known."""
    one_card = bandwidth_ceiling(
        hardware.bandwidth_gbs, model.params_b, model.active_params_b, run.quant
    )
    if one_card is None:
        return None
    return one_card * (run.gpu_count or 1)
