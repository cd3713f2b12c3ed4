"""Imports files: reads them outside the write lock, then stores all or nothing."""

import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any, TypeVar

from django.db import transaction

from results import formats
from results.core.batches import Advance, no_progress
from results.core.display import counted
from results.core.errors import RefusalError
from results.core.points import two_values
from results.core.records import (
    CorrectionData,
    HardwareData,
    Item,
    ModelData,
    Notice,
    RunData,
    SourceData,
)
from results.formats.base import UTF_8, WINDOWS_1252, ImportOptions, Upload
from results.formats.plan import Plan
from results.formats.secrets import scrub
from results.formats.settings import DEFAULT
from results.formats.tables import sheet
from results.formats.tables.plans.proposing import Proposal
from results.models import Change, Finding
from results.publishing.audit import Log, writing
from results.publishing.catalog import Catalog
from results.publishing.edits import Edits, correct_edited_runs
from results.publishing.imported_records import (
    store_correction,
    store_hardware,
    store_models,
)
from results.publishing.plan_titles import other_titles
from results.publishing.recognising import Recognised, recognise_runs
from results.publishing.runs import Provenance, publish_runs
from results.queries.export import record_rows
from workers.shared.secrets import scrub_text

SAMPLE_FOLDER = Path(__file__).parents[1] / "sample"
MAX_BYTES_IN_MEMORY = 2**20
MAX_EXPLAINED_RUNS = 100
MAX_NAMED_SOURCES = 10
SCRUBBED = "It held what looks like a credential, which is left out of its receipt."
# Damaged UTF-8 and other code pages pass for Windows-1252, so the importer is told.
NOT_UNICODE = (
    "It is not UTF-8, so it is read as Windows-1252. "
    "If names look wrong, save it as UTF-8."
)

T = TypeVar("T")


def _spool() -> IO[bytes]:
    return tempfile.SpooledTemporaryFile(MAX_BYTES_IN_MEMORY)


@dataclass
class ReadFile:
    """A file's records. Many runs wait on disk, so that memory stays flat."""

    name: str
    provenance: Provenance
    run_count: int = 0
    figure_count: int = 0
    _others: list[Item] = field(default_factory=list)
    _runs: IO[bytes] = field(default_factory=_spool)
    runs_by_source: Counter[str] = field(default_factory=Counter)

    def add(self, item: Item) -> None:
        if not isinstance(item, RunData):
            self._others.append(item)
            return
        self._runs.write(item.model_dump_json(exclude_defaults=True).encode() + b"\n")
        self.run_count += 1
        self.runs_by_source[item.source] += 1
        self.figure_count += len(item.figures)

    def of(self, kind: type[T]) -> Iterator[T]:
        """Yield the records of one kind."""
        items = self._read_runs() if kind is RunData else self._others
        for item in items:
            if isinstance(item, kind):
                yield item

    @property
    def notices(self) -> list[Notice]:
        return self.named(self.of(Notice))

    def named(self, notices: Iterable[Notice]) -> list[Notice]:
        """Return the warnings, each after the file's name."""
        return [
            notice.model_copy(update={"text": f"{self.name}: {notice.text}"})
            for notice in notices
        ]

    @property
    def warnings(self) -> list[str]:
        return [notice.with_advice for notice in self.notices]

    @property
    def sources_of_its_own(self) -> list[str]:
        """The sources that its runs name, unless whoever imports it has given one."""
        if self.provenance.options.set.get("source"):
            return []
        return [name for name in self.runs_by_source if name]

    def require_only_runs(self, most: int) -> None:
        only_runs = all(isinstance(item, Notice) for item in self._others)
        with _naming(self.name):
            if self.run_count > most or not only_runs:
                raise RefusalError(
                    f"It can hold results only, and at most {most} runs."
                )
            for run in self.of(RunData):
                _require_complete(run, self)

    def _read_runs(self) -> Iterator[RunData]:
        self._runs.seek(0)
        for line in self._runs:
            yield RunData.model_validate_json(line)

    def __del__(self) -> None:
        with suppress(OSError):  # on a full disk, what is unwritten fails once more
            self._runs.close()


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


@contextmanager
def _naming(name: str) -> Iterator[None]:
    """Put the file's name before any refusal."""
    try:
        yield
    except RefusalError as error:
        raise type(error)(f"{name}: {error}", advice=error.advice) from error


def pairs(texts: list[str]) -> dict[str, str]:
    """Return the values of name=value arguments by their names."""
    values = {}
    for text in texts:
        name, equals, value = text.partition("=")
        if not equals:
            raise RefusalError(f"{text!r} is not of the form name=value.")
        values[name.strip()] = value.strip()
    return values


def read_file(
    name: str,
    content: bytes,
    options: ImportOptions | None = None,
    advance: Advance = no_progress,
) -> ReadFile:
    """Return a file's records, without touching the database."""
    with _naming(name):
        given = Upload(content, options or ImportOptions())
        upload = _as_stored(given)
        file_format = formats.recognise(upload)
        _require_confirmed_titles(upload)
        formats.settle_plan(upload, file_format)
        provenance = Provenance(
            upload.content,
            file_format,
            upload.options,
            file_format.evidence,
            scrubbed=upload.content != content,
        )
        file = ReadFile(name, provenance)
        for item in formats.read(upload, file_format):
            file.add(item)
            advance(1)
    if given.encoding == WINDOWS_1252:
        file.add(Notice(text=NOT_UNICODE))
    if provenance.scrubbed:
        file.add(Notice(text=SCRUBBED))
    return file


def propose_plan(name: str, content: bytes, options: ImportOptions) -> Proposal | None:
    """Return the plan proposed for a file's tables, or None if it needs no plan."""
    with _naming(name):
        return formats.proposal_for(_as_stored(Upload(content, options)))


def _as_stored(upload: Upload) -> Upload:
    """Return the upload without credentials, and with its encoding in its options."""
    content = scrub(upload.content, upload.encoding)
    encoding = upload.encoding if content == upload.content else UTF_8
    given = upload.options
    changes = {
        "set": {name: scrub_text(value) for name, value in given.set.items()},
        "plan": given.plan.without_credentials() if given.plan else None,
        "encoding": encoding,
    }
    return Upload(content, given.model_copy(update=changes))


def _require_confirmed_titles(upload: Upload) -> None:
    plan = upload.options.plan or Plan()
    if upload.options.set.get("guesses") or not any(each.under for each in plan.tables):
        return
    proposal = formats.proposal_for(upload)
    for shape in proposal.shapes if proposal else []:
        given = plan.for_shape(shape.plan.shape)
        if given and (problem := other_titles(given, shape)):
            advice = "If it holds the same, add --set guesses=accept."
            raise RefusalError(problem, advice=advice)


def rows_of(files: Sequence[ReadFile]) -> Iterator[dict[str, Any]]:
    """Yield the figures that the files would add, for a dry run or a preview."""
    for file in files:
        for run in file.of(RunData):
            yield from record_rows(run)


def dry_run_warnings(files: Sequence[ReadFile]) -> list[str]:
    """Return what can be said of the files without the database."""
    warnings = []
    for file in files:
        warnings += file.warnings
        # A results sheet names its sources on purpose, and most are known.
        if file.sources_of_its_own and file.provenance.format is not sheet.FORMAT:
            names = file.sources_of_its_own
            notice = _source_notice(file, names, "would be a publisher")
            warnings.append(notice.with_advice)
        if problem := next(filter(None, map(two_values, file.of(RunData))), ""):
            warnings.append(f"{file.name}: {problem}")
    return warnings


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
        with _naming(file.name):
            for source in file.of(SourceData):
                catalog.source(source.name, source)
            store_hardware(catalog, file.of(HardwareData))
            store_models(catalog, file.of(ModelData))

    for file in files:
        with _naming(file.name):
            _note_new_sources(catalog, file, report)
            _store_runs(catalog, file, report, edits, advance)

    report.changes = correct_edited_runs(catalog, report.recognised, edits)
    report.corrections += bool(report.changes)

    for file in files:
        with _naming(file.name):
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
    new = [
        name
        for name in file.runs_by_source
        if not catalog.is_lab(name) and not catalog.find_source(name)
    ]
    report.new_sources += new
    if new and file.sources_of_its_own:
        report.notices.append(_source_notice(file, new, "becomes a new publisher"))


def _source_notice(file: ReadFile, names: list[str], fate: str) -> Notice:
    listed = ", ".join(repr(name) for name in names[:MAX_NAMED_SOURCES])
    if len(names) > MAX_NAMED_SOURCES:
        listed += f" and {len(names) - MAX_NAMED_SOURCES:,} more"
    each = "it" if len(names) == 1 else "each"
    return Notice(
        text=f"{file.name}: It gives {listed} as the source of runs, so {each} {fate}.",
        advice="For another source, add --set source=NAME; for this lab, --adopt NAME.",
    )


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
        _require_complete(run, file)
        advance(1)
        if place in found:
            continue
        if run.baseline:
            experiments.append(run)
        else:
            yield run
    yield from experiments


def _require_complete(run: RunData, file: ReadFile) -> None:
    missing = []
    if not run.model:
        missing.append("model")
    # KV size per token depends on the model and the cache type, not on the hardware.
    if not run.hardware and run.protocol != "footprint":
        missing.append("hardware")
    if missing:
        settings = " ".join(f"--set {each}=NAME" for each in _to_set(missing, file))
        which = f"run {run.run}" if run.run else "its figures"
        if not run.run and DEFAULT in settings:
            which = "some of its runs"
        raise RefusalError(
            f"The file does not name the {' or the '.join(missing)} of {which}.",
            advice=f"Add {settings}.",
        )


def _to_set(missing: list[str], file: ReadFile) -> Iterator[str]:
    """Yield the setting that fills each column, and spares the runs that have it."""
    for column in missing:
        is_named = any(getattr(run, column) for run in file.of(RunData))
        yield DEFAULT + column if is_named else column


def _quarantine_warnings(run_ids: list[int]) -> list[str]:
    errors = Finding.objects.standing().filter(
        run__in=run_ids[:MAX_EXPLAINED_RUNS], level="error"
    )
    warnings = [
        f"The gate holds run {error.run_id} for an admin: {error}" for error in errors
    ]
    return list(dict.fromkeys(warnings))
