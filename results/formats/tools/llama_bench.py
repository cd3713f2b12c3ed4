"""Reads the JSON, JSONL, CSV and Markdown of llama-bench, and of ik_llama.cpp's."""

import math
import re
from collections.abc import Iterator
from dataclasses import asdict

from results.core.records import FigureData, Item
from results.formats.base import Format, FormatError, Upload
from results.formats.tables import markdown
from results.formats.tables.grid import (
    Grid,
    IsHeader,
    Row,
    find_tables,
    heading_key,
    mapped_columns,
)
from results.formats.tools import llama_benchy
from results.formats.tools.gathering import Part, one_run_a_setup
from results.formats.tools.llama_bench_log import (
    Invocation,
    invocations,
    without_device_tables,
)
from results.formats.tools.llama_bench_setup import backend_of, run_of
from results.formats.tools.llama_cpp_log import Start, starts, starts_of_records
from results.formats.tools.llama_cpp_runs import Result, runs_of, varied_settings
from results.formats.tools.mean_cells import read_mean
from results.formats.tools.values import MAX_EXPONENT, JsonObject
from workers.contract import llama_bench_point
from workers.shared.engine_output import EngineOutputError

# ik_llama.cpp writes a depth as tg128@pp512.
TEST = re.compile(
    r"(?:pp ?(?P<prompt>\d+))? ?\+? ?(?:tg ?(?P<output>\d+))?"
    r"(?: ?@ ?(?:d|pp) ?(?P<depth>\d+))?"
)
PARAMETERS = re.compile(r"(?P<number>\d+(?:\.\d+)?) ?(?P<unit>[BM])")
ROW_END = re.compile(r"(\||± *\d+\.\d\d)$")
# The JSON's name for each Markdown heading.
MARKDOWN_NAMES = {
    "model": "model_type",
    "backend": "backends",
    "ngl": "n_gpu_layers",
    "fa": "flash_attn",
    "threads": "n_threads",
    "ncmoe": "n_cpu_moe",
    "nkvo": "no_kv_offload",
    "sm": "split_mode",
    "mg": "main_gpu",
    "dev": "devices",
    "ts": "tensor_split",
    "gpu": "hardware",  # not the tool's, but people add it
    "ot": "tensor_buft_overrides",
}


def _recognises(upload: Upload) -> bool:
    return bool(_json_results(upload) or _tables(upload, is_header))


def read(upload: Upload) -> Iterator[Item]:
    lines = upload.text.split("\n")
    setups = _json_results(upload)
    printed_by = starts_of_records(lines, "avg_ts", len(setups))
    text = markdown.without_words_after_headers(upload.text)
    for table in find_tables(upload, is_header, without_device_tables(text)):
        by_line = dict(_table_results(table))
        logged = starts(lines, by_line)
        unlogged = Start()  # a workbook has no log
        setups += by_line.values()
        printed_by += [logged.get(number, unlogged) for number in by_line]
    results = [
        Result(start.conditions | setup, _figures(setup, upload), start)
        for setup, start in zip(setups, printed_by, strict=True)
    ]
    yield from runs_of(results, upload)


def _read_version_1(upload: Upload) -> Iterator[Item]:
    results = _json_results(upload)
    for table in _tables(upload, _has_columns):
        results += [result for _, result in _table_results(table)]
    varied = varied_settings(results)
    parts = []
    for result in results:
        if figures := _figures(result, upload):
            parts.append(Part(run_of(result, varied, upload), figures))
    yield from one_run_a_setup(parts)


def _figures(result: JsonObject, upload: Upload) -> list[FigureData]:
    try:
        point = llama_bench_point(_as_timed(result))
    except EngineOutputError as error:
        raise FormatError(str(error)) from error
    if point is None:
        upload.warnings.append(
            f"pp{result['n_prompt']}+tg{result['n_gen']} is neither prefill nor "
            "decode, and is left out."
        )
        return []
    return [FigureData(**asdict(point))]


def _as_timed(result: JsonObject) -> JsonObject:
    """Return the fields that have a value, with only a timed prompt as the prompt."""
    known = {name: value for name, value in result.items() if value is not None}
    # In ik_llama.cpp's tg128@pp512, the prompt only fills the context.
    if "@pp" in str(known.get("test")) and known.get("n_prompt"):
        return known | {"n_prompt": 0, "n_depth": known["n_prompt"]}
    return known


def _json_results(upload: Upload) -> list[JsonObject]:
    return list(upload.objects_with("avg_ts", "n_gen"))


def is_header(keys: set[str]) -> bool:
    return _has_columns(keys) and not llama_benchy.is_header(keys)


def _has_columns(keys: set[str]) -> bool:
    if "avg_ts" in keys and "n_gen" in keys:
        return True
    has_speed = any(key.startswith("t_s") for key in keys)
    return has_speed and "test" in keys and ("model" in keys or "backend" in keys)


def _tables(upload: Upload, is_header: IsHeader) -> list[Grid]:
    return find_tables(upload, is_header, without_device_tables(upload.text))


def _table_results(table: Grid) -> Iterator[tuple[int, JsonObject]]:
    """Yield each row's number, and the row in the JSON's terms."""
    mapped = mapped_columns(table.upload)
    table.renames = {key: heading_key(column) for key, column in mapped.items()}
    table.is_numeric = lambda key: key in ("avg_ts", "stddev_ts", "t_s")
    table.is_tool_output = True
    lines = table.upload.text.split("\n")
    rows = whole_rows(table, lines)
    markdown_rows = {row.number: row.cells for row in rows if not _is_csv(row)}
    printed_by = invocations(lines, markdown_rows)
    for row in rows:
        if _is_csv(row):
            yield row.number, _from_csv(row)
        elif result := _from_markdown(row, printed_by.get(row.number, Invocation())):
            yield row.number, result


def _is_csv(row: Row) -> bool:
    return "avg_ts" in row.cells


def whole_rows(table: Grid, lines: list[str]) -> list[Row]:
    rows = []
    for row in table.rows():
        if table.delimiter and _is_cut_off(row, lines[row.number - 1]):
            warning = f"Row {row.number} is cut off, and is left out."
            table.upload.warnings.append(warning)
        else:
            rows.append(row)
    return rows


def _is_cut_off(row: Row, line: str) -> bool:
    if row.table.delimiter == "|":
        return line.startswith("|") and not ROW_END.search(line.rstrip()[-40:])
    if line.count('"') % 2 == 1:
        return True
    cells = list(row.cells.values())
    return bool(cells) and "\n" in cells[-1]


def _from_csv(row: Row) -> JsonObject:
    result: JsonObject = dict(row.cells)
    for name in ("n_prompt", "n_gen", "n_depth", "model_n_params"):
        result[name] = _count_in(row, name)
    for name in ("avg_ts", "stddev_ts"):
        result[name] = row.number_in(name)
    if result["avg_ts"] is None:
        raise row.refusal("avg_ts is missing")
    result["test_time"] = row.read("test_time", row.table.spelling.day)
    return result


def _count_in(row: Row, key: str) -> int | None:
    count = row.read(key, row.table.spelling.count)
    if count and math.log10(count) > MAX_EXPONENT:
        raise row.refusal(f"{key} has too many digits")
    return count


def _from_markdown(row: Row, invocation: Invocation) -> JsonObject | None:
    _check_columns(row)
    warnings = row.table.upload.warnings
    speed = read_mean(row, "t_s", "tok/s")
    if not speed or "outcome" in speed:
        warnings.append(f"Row {row.number} gives no speed, and is left out.")
        return None
    label = row.cells.get("test", "")
    test = TEST.fullmatch(label.lower())
    if not test or not (test["prompt"] or test["output"]) or "value" not in speed:
        raise row.refusal(
            f"the test {label!r} with {row.cells['t_s']!r} t/s "
            "is not a llama-bench result"
        )
    result: JsonObject = {
        MARKDOWN_NAMES.get(key, key): cell for key, cell in row.cells.items()
    }
    result |= {
        "n_prompt": test["prompt"] or 0,
        "n_gen": test["output"] or 0,
        "n_depth": test["depth"],
        "avg_ts": speed["value"],
        "stddev_ts": speed.get("stddev"),
        "build_commit": invocation.build,
        "model_filename": invocation.model_file,
    }
    if invocation.model_file:
        warnings.append("The model's name is taken from the command above its table.")
    result["gpu_info"] = ", ".join(invocation.gpu_names(backend_of(result)))
    if parameters := PARAMETERS.fullmatch(row.cells.get("params", "")):
        scale = 1e9 if parameters["unit"] == "B" else 1e6
        result["model_n_params"] = float(parameters["number"]) * scale
    return result


def _check_columns(row: Row) -> None:
    """Refuse a Markdown row unless exactly one of its columns is the speed."""
    if "t_s" in row.cells:
        return
    speeds = [heading for key, heading in row.headings.items() if key.startswith("t_s")]
    if not speeds:
        raise row.refusal("t/s is missing")
    refusal = row.refusal(f"the table compares {', '.join(speeds)}; choose one")
    refusal.advice = f"Add --set 'map:{speeds[-1]}=t/s'."
    raise refusal


VERSION_1 = Format("llama-bench", 1, "raw", _recognises, _read_version_1)
FORMAT = Format("llama-bench", 2, "raw", _recognises, read, earlier=(VERSION_1,))
