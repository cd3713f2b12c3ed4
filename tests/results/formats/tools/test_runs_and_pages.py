"""Nothing in a tool's output is merged with something else, or skipped in silence."""

import io
import json
import runpy
from dataclasses import replace

import openpyxl
import pytest

from results import formats
from results.core.points import point_of
from results.core.records import RunData
from results.formats.base import FormatError, Upload
from results.formats.tools import pages
from results.publishing.importing import read_file
from tests.results.formats.reading import columns, markdown, read
from tests.results.formats.tools.samples import (
    MLX_GENERATE,
    SGLANG_CONSOLE,
    TEXT_SAMPLES,
    VLLM,
    fixture,
)
from tests.results.formats.tools.test_llama_bench import HEADER, record, row

TABLE = markdown(HEADER, row())
OWN_TABLE = markdown("Model | GPU | Decode t/s", "Tiny | Card A | 12.5")
TIMINGS = fixture("inputs/llama-server-timings.txt")
BATCHED = fixture("golden/inputs/llama-batched-bench.md")
FAILED = "ggml_cuda_init: failed to initialize CUDA: unknown error\n"


def runs_in(text):
    return list(read_file("file", text.encode()).of(RunData))


@pytest.mark.parametrize("name", TEXT_SAMPLES)
def test_an_output_that_is_there_twice_is_twice_the_runs(name):
    text = TEXT_SAMPLES[name]
    runs = runs_in(f"{text}\n{text}")
    assert len(runs) == 2 * len(runs_in(text))
    for run in runs:
        assert len({point_of(figure) for figure in run.figures}) == len(run.figures)


def test_repeated_rows_pair_up_in_their_order():
    tests = [("pp512", 900), ("pp512", 800), ("tg128", 50), ("tg128", 40)]
    table = markdown(HEADER, *[row(test=test, speed=speed) for test, speed in tests])
    values = [[figure.value for figure in run.figures] for run in runs_in(table)]
    assert values == [[900, 50], [800, 40]]
    assert "more than once" in read(table).warnings[0]


def test_a_driver_tells_runs_apart():
    table = markdown(HEADER, row(backend="Vulkan"))
    log = "".join(
        f"ggml_vulkan: 0 = Card A ({driver}) | uma: 0\n{table}"
        for driver in ("radv", "AMD open-source driver")
    )
    assert columns(log, "config") == [
        ("backend=Vulkan driver=radv",),
        ("backend=Vulkan driver=AMDopen-sourcedriver",),
    ]


def test_a_variable_before_the_command_tells_json_runs_apart():
    log = f"llama-bench -o jsonl\n{record()}\nOMP=2 llama-bench -o jsonl\n{record()}\n"
    assert columns(log, "config") == [("",), ("OMP=2",)]


@pytest.mark.parametrize(
    ("content", "config"),
    [
        (FAILED + TABLE, "backend=CPU"),
        (FAILED + record(backends="CUDA"), "backend=CPU"),
        (record(backends="CUDA", gpu_info=""), "backend=CPU"),
        (FAILED + TIMINGS, "backend=CPU"),
        (FAILED + BATCHED.partition("\n")[2], "backend=CPU client=llama-batched-bench"),
        (FAILED.replace("CUDA", "ROCm") + TABLE.replace("CUDA", "ROCm"), "backend=CPU"),
        (
            "ggml_vulkan: No devices found.\n" + TABLE.replace("CUDA", "Vulkan"),
            "backend=CPU",
        ),
        (FAILED + TABLE.replace("CUDA", "CUDA,Vulkan"), "backend=Vulkan"),
    ],
    ids=range(8),
)
def test_a_backend_that_did_not_start_is_not_the_runs(content, config):
    figures, warnings = read(content)
    assert figures[0]["config"] == config
    assert figures[0]["hardware"] in ("", "Some CPU")
    assert "did not start" in warnings[0]


def test_a_failed_start_says_nothing_of_the_next():
    log = f"{FAILED}{TABLE}build: abc123 (7)\n{TABLE}"
    assert columns(log, "config") == [("backend=CPU",), ("backend=CUDA",)]


@pytest.mark.parametrize("setting", [{"no_op_offload": 1}, {"devices": "none"}])
def test_a_gpu_that_is_kept_from_the_prompts_is_not_in_the_config(setting):
    content = record(backends="CUDA", n_gpu_layers=0, **setting)
    assert columns(content, "config") == [("n_gpu_layers=0",)]


def test_llama_benchys_generations_are_told_apart_by_their_prompts():
    rows = [("pp512", 900), ("tg32", 50), ("pp2048", 800), ("tg32", 40)]
    table = markdown(
        "model | test | t/s | peak t/s",
        *[f"Tiny | {test} | {speed} | " for test, speed in rows],
    )
    assert columns(table, "value", "prompt_tokens") == [
        (900, 512),
        (50, 512),
        (800, 2048),
        (40, 2048),
    ]


def test_a_batch_is_a_total_and_a_sweep_has_depth():
    sweep = markdown(
        "PP | TG | N_KV | T_PP s | S_PP t/s | T_TG s | S_TG t/s",
        "512 | 128 | 1024 | 0.500 | 1024.00 | 3.200 | 40.00",
    )
    batch = {"pp": 0, "tg": 32, "pl": 4, "n_kv": 128, "speed_pp": 0, "speed_tg": 90.5}
    found = columns(
        sweep + json.dumps(batch), "metric", "value", "depth", "concurrency"
    )
    assert found == [
        ("total_output_tps", 90.5, None, 4),
        ("prefill_tps", 1024, 1024, None),
        ("decode_tps", 40, 1024, None),
    ]


def test_each_tool_on_a_page_is_read_once():
    benchy = fixture("llama-benchy.md")
    outputs = [benchy, TABLE, SGLANG_CONSOLE, MLX_GENERATE]
    alone = [run for output in outputs for run in runs_in(output)]
    assert runs_in("\n".join(outputs)) == alone


def test_one_name_stands_for_a_model_that_is_named_and_described():
    page = fixture("inputs/bench-and-batched.md")
    assert set(columns(page, "model", model="Heron")) == {("Heron",)}
    apart = {"model": "Heron", "model:llama 8B": "Egret"}
    assert set(columns(page, "model", **apart)) == {("Heron",), ("Egret",)}
    with pytest.raises(FormatError, match="several models"):
        read(page + json.dumps(VLLM), model="Heron")


def test_a_tool_that_is_refused_does_not_cost_the_others():
    figures, warnings = read(TABLE + json.dumps(VLLM | {"completed": "eight"}))
    assert [figure["value"] for figure in figures] == [50.5]
    assert "is skipped. completed 'eight'" in warnings[0]


@pytest.mark.parametrize(
    ("page", "value", "skipped"),
    [
        (f"{TABLE}\n{OWN_TABLE}", 50.5, "The table at row 5 (Model, GPU, Decode t/s)"),
        (TABLE + TIMINGS, 50.5, "llama.cpp's timings"),
        (f"{OWN_TABLE}\n```\n{TIMINGS}```\n", 12.5, "timings beside the table"),
    ],
    ids=range(3),
)
def test_what_is_skipped_is_named(page, value, skipped):
    figures, warnings = read(page)
    assert [figure["value"] for figure in figures] == [value]
    assert skipped in " ".join(warnings)


def test_another_sheet_is_named():
    book = openpyxl.Workbook()
    for line in (HEADER, row()):
        book.active.append(line.split(" | "))
    book.create_sheet("Mine").append(["Model", "Decode t/s"])
    saved = io.BytesIO()
    book.save(saved)
    [warning] = read(saved.getvalue()).warnings
    assert "The sheet Mine" in warning


def test_only_a_command_is_told_the_option_that_chooses_a_speed():
    table = markdown("model | test | t/s (a) | t/s (b)", "tiny | tg128 | 40.0 | 50.5")
    with pytest.raises(FormatError) as refusal:
        read(table)
    assert "--set" not in str(refusal.value)
    assert "--set 'map:t/s (b)=t/s'" in refusal.value.advice


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("two-drivers-one-run.md", [1250, 850]),
        ("ngl0-three-builds.md", [90, 310, 30]),
        ("ollama-cached-count.json", [40, 8000, 0.009]),
    ],
)
def test_a_receipt_of_version_1_still_gives_its_one_run(name, values):
    upload = Upload(fixture(f"inputs/{name}").encode())
    items = formats.read(upload, formats.recognise(upload).as_of_version(1))
    [run] = [item for item in items if isinstance(item, RunData)]
    assert [float(figure.value) for figure in run.figures] == values


@pytest.mark.parametrize(
    ("other", "difference"),
    [
        (TABLE.replace("1.00 B", "1.01 B"), "parameters (1.00 B and 1.01 B)"),
        (TABLE.replace("1.00 GiB", "0.99 GiB"), "size (0.99 GiB and 1.00 GiB)"),
        (TABLE.replace("1.00 GiB", "0.50 GiB").replace("Q8_0", "Q4_0"), None),
        (TABLE, None),
    ],
    ids=["parameters", "size", "another quant", "the same"],
)
def test_models_that_share_a_description_are_pointed_out(other, difference):
    warnings = read(f"{TABLE}\n{other}", model="Heron").warnings
    found = [warning for warning in warnings if "different models" in warning]
    assert len(found) == bool(difference)
    assert all(f"'tiny 1B' differ in {difference}" in warning for warning in found)


def test_several_tools_are_read_by_the_newest_version_of_each():
    """If this fails, add a version of "several tools"."""
    assert pages.TOOLS_OF_VERSION_1 == pages.TOOLS


def test_a_tools_next_version_changes_no_version_of_several_tools(monkeypatch):
    old = pages.llama_bench.FORMAT
    new = replace(old, version=3, read=lambda upload: iter(()), earlier=(old,))
    monkeypatch.setattr(pages.llama_bench, "FORMAT", new)
    later = runpy.run_path(pages.__file__)["FORMAT"].as_of_version(1)
    page = (TABLE + MLX_GENERATE).encode()
    assert later.version == 1
    assert list(later.read(Upload(page))) == runs_in(TABLE + MLX_GENERATE)
