"""llama-bench is read in each of its layouts, with the log around it."""

import json

import pytest

from results.formats.base import FormatError
from tests.results.formats.reading import columns, markdown, read

HEADER = "model | size | params | backend | ngl | test | t/s"
CARD_A = "  Device 0: Card A, compute capability 8.9, VMM: yes\n"
CSV_HEADER = "model_filename,n_prompt,n_gen,avg_ts,stddev_ts\n"
CSV_ROW = '"Tiny-Q8_0.gguf","0","128","50.5","0.5"\n'


def row(model="tiny 1B Q8_0", backend="CUDA", test="tg128", speed="50.50 ± 0.50"):
    return f"{model} | 1.00 GiB | 1.00 B | {backend} | 99 | {test} | {speed}"


def record(**fields):
    usual = {
        "cpu_info": "Some CPU",
        "gpu_info": "Card A",
        "n_prompt": 0,
        "n_gen": 128,
        "avg_ts": 50.5,
    }
    return json.dumps(usual | fields)


def test_each_table_of_a_log_has_its_own_command_devices_and_build():
    table = markdown(HEADER, row())
    card_b = CARD_A.replace("A,", "B,")
    crashed = f"$ llama-bench -m C:\\models\\One-Q8_0.gguf\n{CARD_A}{table}Aborted\n"
    whole = f"$ llama-bench -m Two.gguf\n{card_b}{table}\nbuild: abc123 (7)\n"
    log = crashed + whole + table
    assert columns(log, "model", "hardware", "gpu_count", "engine_build") == [
        ("One", "Card A", 1, ""),
        ("Two", "Card B", 1, "abc123"),
        ("", "", None, ""),
    ]


@pytest.mark.parametrize(
    "options",
    [
        "-m A.gguf -m B.gguf",
        "-m A.gguf,B.gguf",
        "-m $NAME.gguf",
        "-m A.gguf\nllama-bench -m B.gguf",
    ],
)
def test_a_command_that_leaves_doubt_names_no_model(options):
    log = f"llama-bench {options}\n{markdown(HEADER, row())}"
    assert columns(log, "model") == [("",)]


def test_a_long_log_keeps_its_devices():
    log = (
        CARD_A
        + "load: a line of a verbose log\n" * 30_000
        + markdown(HEADER, *[row(test=f"tg{length}") for length in range(1, 2001)])
        + "build: abc123 (7)\n"
    )
    assert columns(log, "hardware", "engine_build") == [("Card A", "abc123")] * 2000


def test_a_table_of_sycl_devices_may_come_between_the_header_and_the_rows():
    devices = (
        "found 1 SYCL devices:\n"
        "|  |   |    |\n"
        "|ID|Type|Name|\n"
        "|--|---|---|\n"
        "| 0| [level_zero:gpu:0]|  Card A|\n"
    )
    log = f"{markdown(HEADER)}{devices}| {row(backend='SYCL')} |\n"
    assert columns(log, "hardware", "value") == [("Card A", 50.5)]


def test_vulkans_name_for_a_gpu_is_the_same_in_a_log_and_in_json():
    name = "Maker(R) Card(tm) A (CHIP1)"
    table = markdown(HEADER, row(backend="Vulkan"))
    log = f"ggml_vulkan: 0 = {name} (Some driver) | uma: 0\n{table}"
    expected = [("Maker(R) Card(tm) A",)]
    assert columns(log, "hardware") == expected
    assert columns(record(backends="Vulkan", gpu_info=name), "hardware") == expected


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"backends": "OpenCL"}, ("Card A", 1)),
        ({"sycl": True}, ("Card A", 1)),
        ({"cuda": True, "gpu_info": "Card A/Card A"}, ("Card A", 2)),
        ({"backends": "CUDA", "devices": "none"}, ("Some CPU", None)),
        (
            {"backends": "CUDA", "gpu_info": "Card A, Card B", "devices": "CUDA1"},
            ("Card B", 1),
        ),
        (
            {
                "backends": "CUDA",
                "gpu_info": "Card A, Card B",
                "split_mode": "none",
                "main_gpu": 1,
            },
            ("Card B", 1),
        ),
        (
            {"backends": "CUDA", "gpu_info": "Card A, Card A", "tensor_split": "1.00"},
            ("Card A", 1),
        ),
        (
            {"backends": "CUDA", "gpu_info": "Card A, Card A", "tensor_split": "0.00"},
            ("Card A", 2),
        ),
        ({"backends": "CUDA,Vulkan", "gpu_info": "Card A, Card A"}, ("Card A", None)),
    ],
)
def test_the_hardware_is_what_the_run_used(fields, expected):
    assert columns(record(**fields), "hardware", "gpu_count") == [expected]


def test_a_gpu_column_that_someone_added_is_the_hardware():
    table = markdown(f"GPU | {HEADER}", f"Card A | {row()}", f"Card B | {row()}")
    assert columns(table, "hardware", "config") == [
        ("Card A", "backend=CUDA"),
        ("Card B", "backend=CUDA"),
    ]


@pytest.mark.parametrize(
    ("described", "quant"),
    [
        ("Q2_K - Medium", "Q2_K"),
        ("Q2_K - Small", "Q2_K_S"),
        ("IQ3_S mix - 3.66 bpw", "IQ3_M"),
        ("NVFP4", "NVFP4"),
    ],
)
def test_a_quant_is_named_as_its_files_are(described, quant):
    assert columns(markdown(HEADER, row(f"tiny 1B {described}")), "quant") == [(quant,)]


@pytest.mark.parametrize(("heading", "cell"), [("ncmoe", "12"), ("ot", "exps=CPU")])
def test_experts_on_the_cpu_are_in_the_config(heading, cell):
    table = markdown(f"{heading} | {HEADER}", f"{cell} | {row()}")
    assert columns(table, "config") == [("backend=CUDA offload=experts",)]


@pytest.mark.parametrize(
    "content",
    [
        markdown(HEADER, row(test="tg128@pp512")),
        record(n_prompt=512, test="tg128@pp512"),
        "n_prompt,n_gen,avg_ts,test\n512,128,50.5,tg128@pp512\n",
    ],
    ids=["Markdown", "JSON", "CSV"],
)
def test_ik_llama_cpps_generation_after_a_prompt_is_decode_at_that_depth(content):
    assert columns(content, "engine", "metric", "value", "depth") == [
        ("ik_llama.cpp", "decode_tps", 50.5, 512)
    ]


@pytest.mark.parametrize("sign", ["┬▒", "Â±", "卤", "ﾂｱ", "\ufffd", "В±"])
def test_a_plus_minus_sign_that_a_console_garbled(sign):
    table = markdown(HEADER, row(speed=f"50.50 {sign} 0.50"))
    assert columns(table, "value", "stddev") == [(50.5, 0.5)]


def test_a_full_width_decimal_point_is_not_taken_for_a_garbled_sign():
    table = markdown(HEADER, row(speed="50．5"))
    assert columns(table, "value", "stddev") == [(50.5, None)]


@pytest.mark.parametrize(
    "content",
    [
        f"{CSV_HEADER}{CARD_A}{CSV_ROW}",
        f"{CSV_HEADER}{CSV_ROW}{CSV_ROW[:22]}",
        f"{CSV_HEADER}{CSV_ROW}{CSV_ROW[:-3]}\nSegmentation fault\n",
        f"{markdown(HEADER, row())}| {row(speed='5')}\nSegmentation fault\n",
        markdown(HEADER, row(), row(speed="OOM")),
    ],
    ids=range(5),
)
def test_what_is_not_a_whole_result_is_left_out_with_a_warning(content):
    figures, warnings = read(content)
    assert [figure["value"] for figure in figures] == [50.5]
    assert "left out" in warnings[0]


def test_one_of_two_speeds_must_be_chosen():
    table = markdown(
        "model | test | t/s (before) | t/s (after)", "tiny | tg128 | 40.0 | 50.5"
    )
    with pytest.raises(FormatError, match="choose one"):
        read(table)
    assert columns(table, "value", **{"map:t/s (after)": "t/s"}) == [(50.5,)]
