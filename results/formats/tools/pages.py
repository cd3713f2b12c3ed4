"""Reads a page that holds several tools' output, and names the tables that it skips."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import islice, pairwise

from pydantic import ValidationError

from results.core.errors import first_problem
from results.core.records import Item, RunData
from results.formats.base import NAMED_IN_FILE, Format, FormatError, Upload
from results.formats.tables import markdown, sighting, workbook
from results.formats.tables.grid import (
    HEADER_WITHIN,
    IsHeader,
    find_tables,
    heading_key,
)
from results.formats.tables.lines import MAX_COLUMNS, Line
from results.formats.tools import (
    aiperf,
    guidellm,
    llama_batches,
    llama_bench,
    llama_benchy,
    llama_timings,
    lm_studio,
    mlx_lm,
    ollama,
    serving_bench,
)
from results.formats.tools.llama_bench_log import without_device_tables

Tools = tuple[Format, ...]

TOOLS = (
    llama_benchy.FORMAT,
    llama_bench.FORMAT,
    llama_batches.BATCHED_FORMAT,
    llama_batches.SWEEP_FORMAT,
    aiperf.FORMAT,
    guidellm.FORMAT,
    serving_bench.FORMAT,
    ollama.FORMAT,
    mlx_lm.FORMAT,
    lm_studio.FORMAT,
    llama_timings.FORMAT,
)
# People quote these beside a table of their own, which is then what the page is about.
QUOTED = (
    llama_batches.BATCHED_FORMAT,
    llama_batches.SWEEP_FORMAT,
    lm_studio.FORMAT,
    llama_timings.FORMAT,
)
TOOL_HEADERS = (
    llama_benchy.is_header,
    llama_bench.is_header,
    llama_batches.BATCHED.is_header,
    llama_batches.SWEEP.is_header,
    aiperf.is_header,
)


def _tools_on(upload: Upload, tools: Tools) -> list[Format]:
    found = [tool for tool in tools if tool.recognises(upload)]
    others = [tool for tool in found if tool.name != llama_timings.FORMAT.name]
    if others and others != found:
        # A benchmark ends with these, and so does the log of a server that it timed.
        found = others
        upload.warnings.append(
            f"llama.cpp's timings beside the output of {found[0].name} are skipped, "
            "since they may time the same work. If not, import them on their own."
        )
    return found


def _recognises(tools: Tools, upload: Upload) -> bool:
    return len(_tools_on(upload, tools)) > 1


def _read(tools: Tools, upload: Upload) -> Iterator[Item]:
    """Yield what each tool gives. One that is refused does not cost the others."""
    refusals = {}
    items: list[Item] = []
    found = _tools_on(upload, tools)
    for tool in found:
        try:
            items += list(tool.read(upload))
        except ValidationError as error:
            refusals[tool.name] = FormatError(f"{first_problem(error)}.")
        except FormatError as error:
            refusals[tool.name] = error
    for name, refusal in refusals.items():
        if len(refusals) == len(found):
            raise refusal
        upload.warn(f"The output of {name} is skipped. {refusal}", refusal.advice)
    if upload.options.set.get("model"):
        _join_described_model(items, upload)
    yield from items


def _join_described_model(items: list[Item], upload: Upload) -> None:
    """Let one name stand for a model that one tool names and another only describes."""
    runs = [item for item in items if isinstance(item, RunData)]
    unnamed = [run for run in runs if not run.model and run.details.get(NAMED_IN_FILE)]
    descriptions = {run.details[NAMED_IN_FILE] for run in unnamed}
    if len(descriptions) != 1 or not any(run.model for run in runs):
        return
    [description] = descriptions
    if f"model:{description}" not in upload.options.set:
        for run in unnamed:
            del run.details[NAMED_IN_FILE]
        upload.warn(
            f"{description!r} is taken for the model that the rest of the page names.",
            advice=f"If it is another, add --set 'model:{description}=NAME'.",
        )


def gives_way(tool: Format, table: Format, upload: Upload) -> bool:
    """Return whether the page only quotes the tool, beside a table that gives runs."""
    if tool not in QUOTED or not any(_other_tables(upload)):
        return False
    trial = replace(upload)  # so that its warnings are its own
    try:
        has_runs = any(isinstance(item, RunData) for item in table.read(trial))
    except (FormatError, ValidationError):
        return False
    if has_runs:
        upload.warnings.append(
            f"The output of {tool.name} beside the table is skipped. "
            "To keep it, import it on its own."
        )
    return has_runs


def name_skipped_tables(upload: Upload) -> None:
    """Warn of each table that no tool reads, since its evidence is of another kind."""
    for table in _other_tables(upload):
        upload.warnings.append(
            f"{table} is not read as a tool's output, and is skipped. "
            f"{sighting.HOW_TO_KEEP}"
        )


def _other_tables(upload: Upload) -> Iterator[str]:
    """Yield the place of each sheet or table that no tool reads."""
    if upload.is_workbook:
        for sheet in workbook.sheets(upload.content):
            top = list(islice(sheet.lines(), HEADER_WITHIN))
            if any(any(line.cells) for line in top) and not any(map(_is_tools, top)):
                yield f"The sheet {sheet.title}"
        return
    text = without_device_tables(upload.text)
    ruled = set()
    for before, line in pairwise(markdown.rows(text) if "|" in text else ()):
        if not before.cells and len(line.cells) > 1:
            ruled.add(line.number)
            if not _is_tools(line):
                yield sighting.name_of(line)

    @cache
    def delimiters_read(is_header: IsHeader) -> set[str]:
        return {table.delimiter for table in find_tables(upload, is_header, text)}

    for header, delimiter, _ in sighting.sight_tables(text):
        read_in = map(delimiters_read, _tools_with(header))
        if header.number not in ruled and not any(
            delimiter in each for each in read_in
        ):
            yield sighting.name_of(header)


def _is_tools(header: Line) -> bool:
    return bool(_tools_with(header))


def _tools_with(header: Line) -> list[IsHeader]:
    keys = {heading_key(cell) for cell in header.cells[:MAX_COLUMNS]}
    return [is_header for is_header in TOOL_HEADERS if is_header(keys)]


def _version(number: int, tools: Tools, *earlier: Format) -> Format:
    recognises, reads = partial(_recognises, tools), partial(_read, tools)
    return Format("several tools", number, "raw", recognises, reads, earlier)


# A version reads with these versions of these tools for ever. When TOOLS changes, add
# the next version, and keep this one among its earlier ones.
TOOLS_OF_VERSION_1 = (
    llama_benchy.FORMAT.as_of_version(2),
    llama_bench.FORMAT.as_of_version(2),
    llama_batches.BATCHED_FORMAT.as_of_version(1),
    llama_batches.SWEEP_FORMAT.as_of_version(1),
    aiperf.FORMAT.as_of_version(1),
    guidellm.FORMAT.as_of_version(1),
    serving_bench.FORMAT.as_of_version(2),
    ollama.FORMAT.as_of_version(2),
    mlx_lm.FORMAT.as_of_version(2),
    lm_studio.FORMAT.as_of_version(1),
    llama_timings.FORMAT.as_of_version(1),
)
FORMAT = _version(1, TOOLS_OF_VERSION_1)
