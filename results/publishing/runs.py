"""Turns records into runs and figures, with their audit entries."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache

from django.db import connection

from results.checks import CHECKS_VERSION
from results.core.batches import batched
from results.core.errors import RefusalError
from results.core.points import require_one_value_a_point
from results.core.records import BESIDE_DETAIL, ModelData, RunData, WeightsData, sha256
from results.formats.base import Format, ImportOptions
from results.models import (
    AuditEntry,
    Figure,
    FigureVersion,
    LanguageModel,
    Receipt,
    Run,
    Source,
    Weights,
    bulk,
)
from results.publishing import setups, versions
from results.publishing.audit import Log
from results.publishing.catalog import Catalog
from results.publishing.filling import fill_blanks
from results.publishing.gate import SourceAndModel, has_error, recheck

MANY_RUNS = 200  # after so many new ones, the query planner's statistics are far off


@dataclass
class Provenance:
    """Where a file's runs come from."""

    content: bytes
    format: Format
    options: ImportOptions
    evidence: str
    scrubbed: bool = False
    host: str = ""
    _receipt: Receipt | None = None

    def forget_receipt(self) -> None:
        """Look it up anew: a preview or a refusal rolls back the one that it stored."""
        self._receipt = None

    def is_stored(self) -> bool:
        return Receipt.objects.filter(sha256=sha256(self.content)).exists()

    def receipt(self) -> Receipt:
        """Return the file's receipt, which is stored only once a run needs it."""
        if self._receipt is None:
            self._receipt, _ = Receipt.objects.defer("content").get_or_create(
                sha256=sha256(self.content),
                defaults={"content": self.content, "scrubbed": self.scrubbed},
            )
        return self._receipt


@dataclass
class PublishedRuns:
    """The ids of a file's runs, by what became of them."""

    new: list[int] = field(default_factory=list)
    quarantined: list[int] = field(default_factory=list)  # among the new
    known: list[int] = field(default_factory=list)


@dataclass
class _NewRun:
    run: Run
    record: RunData
    figures: list[FigureVersion] = field(default_factory=list)


def publish_runs(
    log: Log, catalog: Catalog, records: Iterable[RunData], provenance: Provenance
) -> PublishedRuns:
    """Publish or quarantine runs that `recognise_runs` has not found on the site."""
    published = PublishedRuns()
    touched_setups: list[str] = []  # in the order of their figures on the disk
    touched_models: set[SourceAndModel] = set()
    described: dict[LanguageModel, _NewRun] = {}
    for batch in batched(records):
        new_runs = _build_new_runs(catalog, batch, provenance, published)
        _store(log, catalog, new_runs)
        for new in new_runs:
            published.new.append(new.run.pk)
            if new.run.status == Run.Status.HELD:
                published.quarantined.append(new.run.pk)
            elif new.record.model_facts and provenance.evidence != "reported":
                described[new.run.model] = new
            touched_setups.append(new.figures[0].setup)
            touched_models.add((new.run.source_id, new.run.model_id))
    if len(published.new) >= MANY_RUNS:
        with connection.cursor() as cursor:
            cursor.execute("ANALYZE")
    setups.refresh(dict.fromkeys(touched_setups), log.number)
    if touched_models:
        recheck(touched_models, log.number)
    for model, new in described.items():
        reason = f"Read from the headers of the weights of run {new.run.pk}."
        fill_blanks(log, model, new.record.model_facts or ModelData(), reason)
    return published


def log_publication(log: Log, run: Run, figures: Sequence[FigureVersion]) -> None:
    """Write a run's publication entry, from which on its figures are valid."""
    audit_number = log.append(
        AuditEntry.Kind.PUBLICATION,
        f"Published {run}: {run.protocol}, from {run.source}.",
        about=[run],
        runs=[versions.run_state(run, figures)],
        checks=CHECKS_VERSION,
    )
    for figure in figures:
        figure.since = audit_number


def _build_new_runs(
    catalog: Catalog,
    records: list[RunData],
    provenance: Provenance,
    published: PublishedRuns,
) -> list[_NewRun]:
    """Return unsaved runs for the records, less those that the file repeats."""
    source_named = cache(catalog.source)
    sources = [source_named(record.source) for record in records]
    keys = [record.key for record in records]
    stored = Run.everything.filter(source__in=set(sources), key__in=set(keys))
    known = {(run.source_id, run.key): run for run in stored.defer("details")}
    new_runs = []
    for record, source, key in zip(records, sources, keys, strict=True):
        run = known.get((source.pk, key))
        if run is None:
            require_one_value_a_point(record)
            run = _build_run(catalog, source, key, record, provenance)
            known[source.pk, key] = run
            new_runs.append(_NewRun(run, record))
        elif run.digest != record.digest():
            raise RefusalError(
                f"It has two runs named {key}, with different content. "
                "Give one of them another name."
            )
        elif run.pk:  # one without an id is an earlier record of this batch
            published.known.append(run.pk)
    return new_runs


def _build_run(
    catalog: Catalog, source: Source, key: str, record: RunData, provenance: Provenance
) -> Run:
    model = catalog.models.resolve(record.model, record.model_facts)
    weights = None
    if record.weights:
        weights = _store_weights(catalog, model, record.quant, record.weights)
    outcomes = [figure.outcome for figure in record.figures]
    hardware = catalog.hardware.resolve(record.hardware) if record.hardware else None
    run = bulk.build(
        Run,
        key=key,
        digest=record.digest(),
        evidence=provenance.evidence,
        host=provenance.host,
        outcome="ok" if "ok" in outcomes else outcomes[0],
        format=provenance.format.name,
        format_version=provenance.format.version,
        import_options=provenance.options.stated(),
        details={label: text for label, text in record.details.items() if text},
        **versions.plain_facts(record),
    )
    bulk.attach(run, source=source, model=model, hardware=hardware)
    bulk.attach(run, weights=weights, receipt=provenance.receipt())
    return run


def _tie_to_neighbours(catalog: Catalog, run: Run) -> None:
    """Tie a run to the models that it names, so that their embargo can hide it."""
    neighbours = []
    for label in run.details.get(BESIDE_DETAIL, "").splitlines():
        neighbours.append(catalog.models.resolve(label.rpartition(":")[0] or label))
    # A sheet has only the config, which may hold anything, so it adds no model.
    for label in filter(None, run.settings.get("beside", "").split(",")):
        if model := catalog.models.meant_by(label.rpartition(":")[0] or label):
            neighbours.append(model)
    if neighbours:
        run.neighbours.set(neighbours)


def _store_weights(
    catalog: Catalog, model: LanguageModel, quant: str, record: WeightsData
) -> Weights:
    """Return the stored weights, and warn if another model has the same tensors."""
    weights, _ = Weights.objects.get_or_create(
        model=model, quant=quant, **record.model_dump()
    )
    if weights.tensors_sha256:
        same_tensors = Weights.objects.filter(tensors_sha256=weights.tensors_sha256)
        twin = same_tensors.exclude(model=model).first()
        if twin:
            catalog.warnings.append(
                f"The tensors of {weights} are identical to those of {twin}."
            )
    return weights


def _store(log: Log, catalog: Catalog, new_runs: list[_NewRun]) -> None:
    """Store the runs and their figures, and publish those that the gate lets pass."""
    bulk.insert_with_ids([new.run for new in new_runs])
    for new in new_runs:
        _tie_to_neighbours(catalog, new.run)
        if new.record.baseline:
            _link_baseline(catalog, new.run, new.record.baseline)
    figures = _make_figures(new_runs)
    for new in new_runs:
        versions.complete(new.run, new.figures)
        if has_error(new.run, new.figures):
            new.run.status = Run.Status.HELD
            new.run.save(update_fields=["status"])
        else:
            log_publication(log, new.run, new.figures)
    bulk.insert(figures)
    log.flush()


def _link_baseline(catalog: Catalog, run: Run, baseline_key: str) -> None:
    candidates = Run.everything.filter(source=run.source, key=baseline_key)
    run.baseline = candidates.exclude(pk=run.pk).first()
    if run.baseline is None:
        catalog.warnings.append(
            f"Run {run.key} varies {baseline_key}, but {run.source} has no such run."
        )
    run.save(update_fields=["baseline"])


def _make_figures(new_runs: list[_NewRun]) -> list[FigureVersion]:
    """Give each run the unsaved first versions of its figures, and return them all."""
    identities = []
    first_versions = []
    for new in new_runs:
        new.figures = [versions.first_version(data) for data in new.record.figures]
        first_versions += new.figures
        identities += [bulk.build(Figure, run_id=new.run.pk) for _ in new.figures]
    bulk.insert_with_ids(identities)
    for version, identity in zip(first_versions, identities, strict=True):
        version.figure_id = identity.pk
    return first_versions


def publish_quarantined(log: Log, run: Run) -> None:
    """Publish the figures of a run that an admin has let through the gate."""
    log_publication(log, run, list(run.versions.latest_versions()))
    FigureVersion.everything.filter(run=run).update(since=log.number)
    setups.refresh([versions.setup_key(run)], log.number)
    recheck([(run.source_id, run.model_id)], log.number)
