"""Reads a file's bytes into records. Its content tells its format, never its name."""

from collections.abc import Iterator

from pydantic import ValidationError

from results.core.errors import first_problem
from results.core.records import Item, Notice
from results.formats.base import MAX_BYTES, UNDECODABLE, Format, FormatError, Upload
from results.formats.settings import with_options
from results.formats.tables import catalog, sheet, sighting, wide_table
from results.formats.tables.plans.proposing import Proposal, propose
from results.formats.tables.plans.settling import settle
from results.formats.tools import pages, worker_receipt

__all__ = ["FORMATS", "Format", "proposal_for", "read", "recognise", "settle_plan"]

MAX_WARNINGS = 50

# A wide table comes last, since the tools' own tables would pass for one.
_IN_ORDER = (
    worker_receipt.FORMAT,
    sheet.FORMAT,
    *catalog.FORMATS,
    pages.FORMAT,
    *pages.TOOLS,
    wide_table.FORMAT,
)
FORMATS = {file_format.name: file_format for file_format in _IN_ORDER}


def recognise(upload: Upload) -> Format:
    """Return the first format that recognises the file, or raise FormatError."""
    if len(upload.content) > MAX_BYTES:
        raise FormatError(
            f"The file is larger than the limit of {MAX_BYTES // 2**20} MiB."
        )
    for candidate in FORMATS.values():
        if candidate.recognises(upload):
            table = _IN_ORDER[-1]
            return table if pages.gives_way(candidate, table, upload) else candidate
    if not upload.is_workbook and not upload.text.strip():
        raise FormatError("The file is empty.")
    if "\0" in upload.text:  # as in UTF-16 that lacks its byte-order mark
        raise FormatError(UNDECODABLE)
    cause = "No header row or tool's output was recognised."
    if upload.warnings:
        cause = upload.warnings[0]
    raise FormatError(f"{cause} These can be imported: {', '.join(FORMATS)}.")


def proposal_for(upload: Upload) -> Proposal | None:
    """Return the plan proposed for a file's tables, or None if it needs no plan."""
    return propose(upload) if recognise(upload) is wide_table.FORMAT else None


def settle_plan(upload: Upload, file_format: Format) -> None:
    """Put in the upload's options the plan to follow and to record, or else none."""
    plan = settle(upload) if file_format is wide_table.FORMAT else None
    upload.options = upload.options.model_copy(update={"plan": plan})


def read(upload: Upload, file_format: Format) -> Iterator[Item]:
    """Yield the file's records with the import's options applied, then its warnings.

    A malformed file raises FormatError. Any other error is a bug in a parser.
    """
    has_result = False
    try:
        for item in with_options(file_format.read(upload), upload.options):
            if not isinstance(item, Notice):
                has_result = True
            yield item
    except ValidationError as error:
        raise _refusal(error, file_format) from error
    if not has_result:
        problem = f"This looks like {file_format.name}, but it holds no result."
        raise FormatError(" ".join([problem, *upload.warnings[:3]]))
    if file_format in (pages.FORMAT, *pages.TOOLS):
        pages.name_skipped_tables(upload)
    elif file_format is sheet.FORMAT:
        sighting.name_other_layouts(upload, sheet.tables_in(upload))
    yield from _warnings(upload)


def _refusal(error: ValidationError, file_format: Format) -> FormatError:
    problem = first_problem(error)
    if error.errors()[0]["type"] == "missing":
        return FormatError(f"This looks like {file_format.name}, but {problem}.")
    return FormatError(f"{problem}.")


def _warnings(upload: Upload) -> Iterator[Notice]:
    warnings = list(dict.fromkeys(upload.warnings))
    for text in warnings[:MAX_WARNINGS]:
        yield Notice(text=text, advice=upload.advice.get(text, ""))
    if len(warnings) > MAX_WARNINGS:
        yield Notice(text=f"There are {len(warnings) - MAX_WARNINGS} more warnings.")
