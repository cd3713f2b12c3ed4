"""Stores the files that were read outside the write lock: all of them, or none."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from django.db import transaction

from results.core.batches import Advance, no_progress
from results.core.display import counted
from results.core.records import (
    CorrectionData,
    HardwareData,
    ModelData,
    Notice,
    RunData,
    SourceData,
    name_key,
)
from results.models import Change, Finding
from results.publishing.audit import Log, writing
from results.publishing.catalog import Catalog
from results.publishing.edits import Edits, correct_edited_runs
from results.publishing.imported_records import (
    store_correction,
    store_hardware,
    store_models,
)
from results.publishing.read_files import (
    ReadFile,
    naming,
    pairs,
    read_file,
    require_complete,
    rows_of,
    source_notice,
)
from results.publishing.recognising import Recognised, recognise_runs
from results.publishing.runs import publish_runs

__all__ = [
    "SAMPLE_FOLDER",
    "ImportReport",
    "ReadFile",
    "import_files",
    "load_sample",
    "pairs",
    "read_file",
    "rows_of",
    "store",
]

SAMPLE_FOLDER = Path(__file__).parents[1] / "sample"
MAX_EXPLAINED_RUNS = 100


@dataclass
class ImportReport:
    new_runs: list[int] = field(default_factory=list)
    known_runs: list[int] = field(default_factory=list)
    held_runs: list[int] = field(default_factory=list)  # the quarantined new ones
    corrections: int = 0
    notices: list[Notice] = field(default_factory=list)
    new_sources: list[str] = field(default_factory=list)
    recognised: list[Recognised] = field(default_factory=list)  # for each file
    # The correction of the runs that the files have edited.
    changes: list[Change] = field(default_factory=list)

    @property
    def warnings(self) -> list[str]:
        return [notice.with_advice for notice in self.notices]

    def warn(self, texts: Iterable[str]) -> None:
        self.notices += [Notice(text=text) for text in texts]

    @property
    def summary(self) -> str:
        runs = counted(len(self.new_runs), "run")
        text = f"Added {runs} and {counted(self.corrections, 'correction')}"
        if self.known_runs:
            text += (
                f", and skipped {counted(len(self.known_runs), 'run')} already there"
            )
        text += "."
        if self.held_runs:
            text += f" The gate holds {len(self.held_runs)} for an admin."
        return text


def import_files(
    files: Sequence[ReadFile],
    *,
    actor: str,
    sample: bool = False,
    preview: bool = False,
    advance: Advance = no_progress,
    edits: Edits | None = None,
) -> ImportReport:
    edits = edits or Edits()
    if preview:
        edits = replace(edits, is_preview=True, fingerprint="")
    # No transaction around this one: under a savepoint, SQLite writes far more to disk.
    with writing(actor) as log:
        report = store(log, files, sample=sample, advance=advance, edits=edits)
        log.flush()
        transaction.set_rollback(preview)
    return report


def load_sample() -> ImportReport:
    paths = sorted(SAMPLE_FOLDER.glob("*.csv"))
    files = [read_file(path.name, path.read_bytes()) for path in paths]
    return import_files(files, actor="sample import", sample=True)


def store(
    log: Log,
    files: Sequence[ReadFile],
    *,
    sample: bool = False,
    advance: Advance = no_progress,
    edits: Edits | None = None,
) -> ImportReport:
    """Store the catalog, then runs, then corrections, whatever the files' order."""
    edits = edits or Edits()
    catalog = Catalog(log, sample=sample)
    report = ImportReport()
    for file in files:
        with naming(file.name):
            for source in file.of(SourceData):
                catalog.source(source.name, source)
            store_hardware(catalog, file.of(HardwareData))
            store_models(catalog, file.of(ModelData))

    for file in files:
        with naming(file.name):
            _note_new_sources(catalog, file, report)
            _store_runs(catalog, file, report, edits, advance)

    report.changes = correct_edited_runs(catalog, report.recognised, edits)
    report.corrections += bool(report.changes)

    for file in files:
        with naming(file.name):
            for correction in file.of(CorrectionData):
                if store_correction(log, catalog, correction):
                    report.corrections += 1
        report.notices += file.notices

    # A lab's files have its first values, and its corrections beside them.
    if not any(next(file.of(CorrectionData), None) for file in files):
        for found in report.recognised:
            report.warn(found.reminders)
    report.warn(catalog.warnings)
    report.warn(_quarantine_warnings(report.held_runs))
    return report


def _note_new_sources(catalog: Catalog, file: ReadFile, report: ImportReport) -> None:
    first_spellings: dict[str, str] = {}
    for name in file.runs_by_source:
        if not catalog.is_lab(name) and not catalog.find_source(name):
            first_spellings.setdefault(name_key(name).rstrip("."), name)
    new = list(first_spellings.values())
    report.new_sources += new
    if new and file.sources_of_its_own:
        report.notices.append(source_notice(file, new, "becomes a new publisher"))


def _store_runs(
    catalog: Catalog,
    file: ReadFile,
    report: ImportReport,
    edits: Edits,
    advance: Advance,
) -> None:
    file.provenance.forget_receipt()
    found = Recognised()
    has_known_source = any(map(catalog.find_source, file.runs_by_source))
    if has_known_source or file.provenance.is_stored():
        found = recognise_runs(
            catalog,
            file.of(RunData),
            file.provenance,
            as_new=edits.as_new,
            corrects=edits.corrects_unnamed,
        )
    new_runs = _baselines_first(file, found, advance)
    published = publish_runs(catalog.log, catalog, new_runs, file.provenance)
    report.recognised.append(found)
    report.new_runs += published.new
    report.held_runs += published.quarantined
    report.known_runs += [found.known[place] for place in sorted(found.known)]
    report.known_runs += published.known
    report.notices += file.named(found.notices)


def _baselines_first(
    file: ReadFile, found: Recognised, advance: Advance
) -> Iterator[RunData]:
    """Yield the runs that are new to the site."""
    experiments = []
    for place, run in enumerate(file.of(RunData)):
        require_complete(run, file)
        advance(1)
        if place in found:
            continue
        if run.baseline:
            experiments.append(run)
        else:
            yield run
    yield from experiments


def _quarantine_warnings(run_ids: list[int]) -> list[str]:
    errors = Finding.objects.standing().filter(
        run__in=run_ids[:MAX_EXPLAINED_RUNS], level="error"
    )
    warnings = [
        f"The gate holds run {error.run_id} for an admin: {error}" for error in errors
    ]
    return list(dict.fromkeys(warnings))
