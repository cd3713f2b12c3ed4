"""Reads the Markdown and JSONL of llama-batched-bench and of llama-sweep-bench.

Both print a prompt's and a generation's speed in each row. One adds streams from row to
row, and the other depth.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from results.core.records import FigureData, Item
from results.formats.base import Format, Upload
from results.formats.tables.grid import Grid, Row, find_tables
from results.formats.tools.llama_bench import whole_rows
from results.formats.tools.llama_cpp_log import Start, starts, starts_of_records
from results.formats.tools.llama_cpp_runs import Result, runs_of
from results.formats.tools.values import JsonObject, as_amount, as_count

# The JSONL's name for each heading.
COUNTS = {"pp": "pp", "tg": "tg", "b": "pl", "n_kv": "n_kv"}
SPEEDS = {"s_pp_t_s": "speed_pp", "s_tg_t_s": "speed_tg"}
HEADINGS = {"pp", "tg", "n_kv", "t_pp_s", "t_tg_s", *SPEEDS}
OPTIONAL_HEADINGS = {"t_s", "s_t_s", "rss_mib", ""}
SETTINGS = (
    "n_batch",
    "n_ubatch",
    "flash_attn",
    "is_pp_shared",
    "n_gpu_layers",
    "n_threads",
)


@dataclass(frozen=True)
class _Reader:
    name: str
    has_streams: bool

    def recognises(self, upload: Upload) -> bool:
        return bool(self._records(upload) or self._tables(upload))

    def is_header(self, keys: set[str]) -> bool:
        """A table with other columns is somebody's own, and not the tool's."""
        streams = {"b"} if self.has_streams else set()
        return keys - OPTIONAL_HEADINGS == HEADINGS | streams

    def read(self, upload: Upload) -> Iterator[Item]:
        results = []
        for record, start in self._printed(upload):
            settings = {key: str(record[key]) for key in SETTINGS if key in record}
            results.append(Result(settings | start.facts, self._figures(record), start))
        facts = {"config": f"client={self.name}", "protocol": "concurrency"}
        if not self.has_streams:
            facts |= {"engine": "ik_llama.cpp", "protocol": "depth"}
            upload.warn(
                "llama-sweep-bench is part of ik_llama.cpp, so that is taken for the "
                "engine. If this was a port of it, name the engine.",
                advice="Add --set engine=llama.cpp.",
            )
        yield from runs_of(results, upload, **facts)

    def _records(self, upload: Upload) -> list[JsonObject]:
        records = upload.objects_with("speed_pp", "speed_tg", "pp", "tg", "n_kv")
        return [record for record in records if ("pl" in record) == self.has_streams]

    def _tables(self, upload: Upload) -> list[Grid]:
        return find_tables(upload, self.is_header)

    def _printed(self, upload: Upload) -> Iterator[tuple[JsonObject, Start]]:
        """Yield each result in the JSONL's terms, with the start that printed it."""
        lines = upload.text.split("\n")
        if records := self._records(upload):
            yield from zip(
                records, starts_of_records(lines, "speed_pp", len(records)), strict=True
            )
        for table in self._tables(upload):
            table.is_tool_output = True
            table.is_numeric = lambda key: key in SPEEDS
            rows = whole_rows(table, lines)
            printed_by = starts(lines, {row.number for row in rows})
            unlogged = Start()  # a workbook has no log
            for row in rows:
                yield _record_in(row), printed_by.get(row.number, unlogged)

    def _figures(self, record: JsonObject) -> list[FigureData]:
        prompt, output = as_count("pp", record["pp"]), as_count("tg", record["tg"])
        point: JsonObject = {"n": 1, "flags": ["one_shot"], "prompt_tokens": prompt}
        generation = "decode_tps"
        if self.has_streams:
            streams = as_count("pl", record["pl"])
            point["concurrency"] = streams
            if streams > 1:
                generation = "total_output_tps"
        else:
            point["depth"] = as_count("n_kv", record["n_kv"])

        figures = []
        if prompt:
            speed = as_amount("speed_pp", record["speed_pp"])
            figures.append(point | {"metric": "prefill_tps", "value": speed})
        if output:
            speed = as_amount("speed_tg", record["speed_tg"])
            figure = point | {"metric": generation, "value": speed}
            if not self.has_streams:  # a sweep generates before it adds the prompt
                del figure["prompt_tokens"]
            figures.append(figure | {"output_tokens": output})
        return [FigureData.model_validate(figure) for figure in figures]


def _record_in(row: Row) -> JsonObject:
    record: JsonObject = {}
    for key, name in COUNTS.items():
        record[name] = row.read(key, row.table.spelling.count)
    for key, tokens in zip(SPEEDS, ("pp", "tg"), strict=True):
        # A phase with no tokens has the speed "nan".
        record[SPEEDS[key]] = row.number_in(key, "tok/s") if record[tokens] else None
    return record


BATCHED = _Reader("llama-batched-bench", has_streams=True)
SWEEP = _Reader("llama-sweep-bench", has_streams=False)
BATCHED_FORMAT = Format(BATCHED.name, 1, "raw", BATCHED.recognises, BATCHED.read)
SWEEP_FORMAT = Format(SWEEP.name, 1, "raw", SWEEP.recognises, SWEEP.read)
