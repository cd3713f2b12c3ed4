"""Reads files into records, and says what is wrong with them, with no database."""

import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import IO, Any, TypeVar

from results import formats
from results.core.batches import Advance, no_progress
from results.core.errors import RefusalError
from results.core.points import two_values
from results.core.records import (
    Item,
    Notice,
    RunData,
)
from results.formats.base import UTF_8, WINDOWS_1252, ImportOptions, Upload
from results.formats.plan import Plan
from results.formats.secrets import scrub
from results.formats.settings import DEFAULT
from results.formats.tables import sheet
from results.formats.tables.plans.proposing import Proposal
from results.publishing.plan_titles import other_titles
from results.publishing.runs import Provenance
from results.queries.export import record_rows
from workers.shared.secrets import PLACEHOLDER, scrub_text

MAX_BYTES_IN_MEMORY = 2**20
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
        with naming(self.name):
            if self.run_count > most or not only_runs:
                raise RefusalError(
                    f"It can hold results only, and at most {most} runs."
                )
            for run in self.of(RunData):
                require_complete(run, self)

    def _read_runs(self) -> Iterator[RunData]:
        self._runs.seek(0)
        for line in self._runs:
            yield RunData.model_validate_json(line)

    def __del__(self) -> None:
        with suppress(OSError):  # on a full disk, what is unwritten fails once more
            self._runs.close()


@contextmanager
def naming(name: str) -> Iterator[None]:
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
    with naming(name):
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
    with naming(name):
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
            notice = source_notice(file, names, "would be a publisher")
            warnings.append(notice.with_advice)
        if problem := next(filter(None, map(two_values, file.of(RunData))), ""):
            warnings.append(f"{file.name}: {problem}")
    return warnings


def source_notice(file: ReadFile, names: list[str], fate: str) -> Notice:
    listed = ", ".join(repr(name) for name in names[:MAX_NAMED_SOURCES])
    if len(names) > MAX_NAMED_SOURCES:
        listed += f" and {len(names) - MAX_NAMED_SOURCES:,} more"
    each = "it" if len(names) == 1 else "each"
    return Notice(
        text=f"{file.name}: It gives {listed} as the source of runs, so {each} {fate}.",
        advice="For another source, add --set source=NAME; for this lab, --adopt NAME.",
    )


def require_complete(run: RunData, file: ReadFile) -> None:
    for column in ("model", "hardware", "quant"):
        if PLACEHOLDER in getattr(run, column):
            raise RefusalError(
                f"The {column} of a run is taken for a credential, or holds one. "
                "Remove the credential, or reword what stands before it."
            )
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
