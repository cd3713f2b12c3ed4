"""The tools other than llama-bench are read in each layout, and as people paste it."""

import json

import pytest

from results.formats.base import FormatError
from tests.results.formats.reading import columns, markdown, read

BANNER = "============ Serving Benchmark Result ============\n"
SUMMARY = """Successful requests: 10
Output token throughput (tok/s): 55.50
Peak output token throughput (tok/s): 99.00
"""
WAIT = "Mean TTFT (ms):\t20.25\n"
GENAI_PERF = """Metric,avg,min
Time To First Token (ms),20.25,19.00
Num Input Token,100,100

Metric,Value
Output Token Throughput (per sec),55.50
"""
OLD_SUMMARY = """Successful requests: 10
Output token throughput: 55.50 tokens/s
Mean TTFT: 20.25 ms
"""
FAILED_SUMMARY = "Successful requests: 0\nOutput token throughput (tok/s): 0.00\n"
OLD_JSON = """{"completed": 10, "output_token_throughput": 55.5,
"mean_ttft_ms": 20.25, "std_ttft_ms": NaN}"""
RECORDS = """{"records": {"ttft": {"unit": "ms", "avg": 20.25},
"output_token_throughput": {"avg": 55.5}}}"""
TELEMETRY = "\nMetric,GPU,Value\nTotal GPU Memory (GB),gpu0,24.00\n"
LOAD_TEST = [("total_output_tps", 55.5), ("ttft_ms", 20.25)]


def lines(text, template):
    return "".join(template.format(line) + "\n" for line in text.splitlines())


LOAD_TEST_LAYOUTS = {
    "log": lines(BANNER + SUMMARY + WAIT, "[pod/bench-1] 2026-08-21T10:00:00Z {}"),
    "no banner": SUMMARY + WAIT,
    "old": OLD_SUMMARY,
    "cut off": BANNER + SUMMARY + WAIT + BANNER + "Successful requests: 10\n",
    "failed": BANNER + FAILED_SUMMARY + BANNER + SUMMARY + WAIT,
    "old JSON": OLD_JSON,
    "telemetry": GENAI_PERF + TELEMETRY,
    "padded": lines(GENAI_PERF, "{},,"),
    "records": RECORDS,
}


@pytest.mark.parametrize("layout", LOAD_TEST_LAYOUTS)
def test_a_load_test(layout):
    assert columns(LOAD_TEST_LAYOUTS[layout], "metric", "value") == LOAD_TEST


def test_a_summary_takes_nothing_from_the_one_before():
    first = BANNER + "Maximum request concurrency: 8\n" + SUMMARY + WAIT
    assert columns(first + BANNER + SUMMARY, "metric", "concurrency")[2:] == [
        ("total_output_tps", None)
    ]


def test_exports_joined_into_one_file_are_each_read():
    one_export = [("total_output_tps", 55.5, 100), ("ttft_ms", 20.25, 100)]
    assert columns(GENAI_PERF * 2, "metric", "value", "prompt_tokens") == one_export * 2


def test_genai_perfs_first_json():
    export = {
        "time_to_first_token": {"unit": "ns", "avg": "20250000", "max": "30000000"},
        "output_token_throughput_per_request": {
            "unit": "tokens per sec",
            "avg": "50.5",
        },
        "num_output_token": {"unit": "tokens", "avg": "17.8"},
    }
    assert columns(json.dumps(export), "metric", "value", "max", "output_tokens") == [
        ("ttft_ms", 20.25, 30, 18),
        ("live_tps", 50.5, None, 18),
    ]


def test_aiperfs_load_is_that_of_the_timed_phase():
    phases = [
        {"kind": "warmup", "concurrency": 1},
        {"kind": "profiling", "concurrency": 8, "rate": 2},
    ]
    export = json.dumps(
        {"output_token_throughput": {"avg": 55.5}, "input_config": {"phases": phases}}
    )
    assert columns(export, "concurrency", "config") == [
        (8, "client=aiperf request_rate=2")
    ]


@pytest.mark.parametrize(
    "path", ["/cache/hub/models--acme--Tiny/snapshots/0a1b2c", "D:\\models\\Tiny\\"]
)
def test_a_model_served_from_a_folder_has_its_own_name(path):
    result = {"completed": 1, "output_throughput": 5, "model_id": path}
    assert columns(json.dumps(result), "model") == [("Tiny",)]


def test_a_table_of_metrics_and_values_hides_no_other_format():
    assert columns("metric,value\ndecode_tps,54.6", "value") == [(54.6,)]
    page = (
        markdown("Metric | Value | Remark", "Price | 900 | used")
        + "\n"
        + markdown("Model | Decode", "Tiny | 54.6")
    )
    assert columns(page, "value") == [(54.6,)]


def test_llama_benchys_csv():
    header = (
        "model,test_name,t_s_mean,t_s_std,t_s_req_mean,t_s_req_std,"
        "ttfr_mean,e2e_ttft_mean,e2e_ttft_std\n"
    )
    rows = (
        "Tiny,pp64 (c2),900.5,1.5,450.0,1.0,70.0,71.5,2.5\n"
        "Tiny,tg32 (c2),80.5,0.5,41.5,0.25,,,\n"
    )
    assert columns(header + rows, "metric", "value", "stddev") == [
        ("prefill_tps", 900.5, 1.5),
        ("ttft_ms", 71.5, 2.5),
        ("decode_tps", 41.5, 0.25),
        ("total_output_tps", 80.5, 0.5),
    ]


def test_llama_benchys_total_is_never_one_streams_speed():
    table = markdown("model | test | t/s | peak t/s", "Tiny | tg32 (c4) | 80.5 | 90.0")
    assert columns(table, "metric") == [("total_output_tps",)]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [("80.5 ┬▒ 0.5", (80.5, 0.5, "")), ("80.5–90.5", (None, None, "range"))],
)
def test_llama_benchys_garbled_sign_is_told_from_a_dash(cell, expected):
    table = markdown("model | test | t/s | peak t/s", f"Tiny | tg32 | {cell} | 90.0")
    assert columns(table, "value", "stddev", "qualifier") == [expected]


def test_ollamas_output_as_people_paste_it():
    pasted = (
        "ollama run --keepalive 5m -v tiny:1b-q4_K_M\n"
        'Send {"model": "other", "done": true}\n'
        "load duration: 500┬╡s\n"
        "**prompt eval rate**: 1,204.5 tokens/s\n"
        "**eval rate**: 54.6 tokens/s\n"
    )
    assert columns(pasted, "model", "quant", "value") == [
        ("tiny:1b-q4_K_M", "Q4_K_M", value) for value in (54.6, 1204.5, 0.0005)
    ]


def test_ollamas_blocks_stay_apart_when_lines_are_missing():
    pasted = "eval rate: 54.6 tokens/s\n\n"
    pasted += "eval count: 99 token(s)\neval rate: 20.5 tokens/s\n"
    assert columns(pasted, "value", "output_tokens") == [(54.6, None), (20.5, 99)]


def test_one_token_is_no_generation_speed():
    answer = {
        "eval_count": 1,
        "eval_duration": 1000,
        "prompt_eval_count": 50,
        "prompt_eval_duration": 10**9,
    }
    assert columns(json.dumps(answer), "metric") == [("prefill_tps",)]


def test_ollamas_words_in_prose_do_not_hide_a_table():
    page = "Prompt eval rate: ~6-7 tok/s\n\n" + markdown("Model | Decode", "Tiny | 4")
    assert columns(page, "value") == [(4,)]


def test_a_command_of_mlx_lm_holds_until_the_next():
    averages = "Averages: prompt_tps=900.0, generation_tps=80.0\n"
    log = (
        f"mlx_lm.benchmark --model 'acme/Tiny' -b 4\n"
        f"Before: {averages}After: {averages}"
        f"mlx_lm.benchmark\n{averages}"
    )
    figures, _ = read(log)
    generation = [figure for figure in figures if figure["value"] == 80]
    assert [(figure["model"], figure["metric"]) for figure in generation] == [
        ("Tiny", "total_output_tps"),
        ("Tiny", "total_output_tps"),
        ("", "decode_tps"),
    ]


@pytest.mark.parametrize("cell", ["2×45.1", "132·19", "80.5 → 90.5", "80.5 ～ 90.5"])
def test_another_symbol_between_two_numbers_is_no_garbled_sign(cell):
    table = markdown(
        "model | size | backend | test | t/s", f"Tiny | 1 GiB | CPU | tg128 | {cell}"
    )
    with pytest.raises(FormatError, match="not a finite number"):
        read(table)


def test_mlx_lm_keeps_its_workload_with_a_web_pages_spaces():
    text = (
        "Timing with prompt_tokens=2048, generation_tokens=128.\n"
        "Averages: prompt_tps=905.2, generation_tps=211.5"
    ).replace(" ", "\xa0", 1)
    assert columns(text, "prompt_tokens")[0] == (2048,)
