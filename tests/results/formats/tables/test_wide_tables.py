"""The headings, cells and layouts of hand-made tables."""

import pytest

from results.formats.base import FormatError
from tests.results.formats.reading import columns, markdown, read


@pytest.mark.parametrize(
    ("heading", "cell", "expected"),
    [
        ("Eval rate (generation)", "5", {"metric": "decode_tps", "value": 5}),
        ("Output tok/s per user", "5", {"metric": "decode_tps"}),
        ("Prefill 512 (tok/s)", "5", {"metric": "prefill_tps", "prompt_tokens": 512}),
        ("tg128 @ d4096", "5", {"output_tokens": 128, "depth": 4096}),
        ("tg @ 32K", "5", {"output_tokens": None, "depth": 32768}),
        ("TTFT avg (s)", "0.5", {"metric": "ttft_ms", "value": 500}),
        ("TTFT (s) mean", "0.5", {"value": 500}),
        ("load_duration_ns", "1500000000", {"metric": "load_s", "value": 1.5}),
        ("Load", "500µs", {"value": 0.0005}),
        ("TPOT", "12.5 ms/tok", {"value": 12.5}),
        (
            "Decode",
            "54.6 (50.1-55.0)",
            {"value": 54.6, "note": "The source says 54.6 (50.1-55.0)."},
        ),
        ("Decode", "**54.6** t/s ✅", {"value": 54.6}),
        (
            "Decode",
            "54.6<sup>1</sup>",
            {"value": 54.6, "note": "The source marks it [1]."},
        ),
        ("Decode", "５４．６", {"value": 54.6}),
        ("TTFT (ms)", "2 (s)", {"value": 2000}),
    ],
)
def test_a_heading_and_its_cell(heading, cell, expected):
    [found] = read(markdown(f"Model | {heading}", f"Tiny | {cell}")).figures
    assert {name: found[name] for name in expected} == expected


@pytest.mark.parametrize(
    ("header", "cells", "expected"),
    [
        (
            "System",
            "[Box A<sup>1</sup>](https://example.org/a) (rev 2)",
            {"hardware": "Box A (rev 2)"},
        ),
        ("Machine | GPU", "Box A | Card A", {"hardware": "Card A"}),
        ("GPU", "100%", {"hardware": ""}),
        ("GPU", "4090", {"hardware": "4090"}),
        ("Prefill × | PP %", "2.5 | 10", {"metric": "decode_tps"}),
        ("CPU", "35%", {"hardware": ""}),
        ("Backend", "vulkan", {"engine": "", "config": "backend=Vulkan"}),
        ("Backend", "vllm", {"engine": "vLLM", "config": ""}),
        ("Config", "stock build", {"config": "setup=stock_build"}),
        (
            "Run | Flags | Protocol | Baseline",
            "1 | -fa 1 | HTTP | 40.5",
            {"run": "", "flags": [], "baseline": ""},
        ),
        ("Gain | Gain", "1% | 2%", {"value": 5}),
        ("Timestamp", "20260821_101500", {"date": "2026-08-21"}),
        ("Timestamp", "1787300000", {"date": "2026-08-21"}),
        (
            "Context | Eval count",
            "1M | 99 token(s)",
            {"config": "ctx=1048576", "output_tokens": 99},
        ),
    ],
)
def test_the_columns_beside_a_speed(header, cells, expected):
    [found] = read(markdown(f"{header} | Decode", f"{cells} | 5")).figures
    assert {name: found[name] for name in expected} == expected


def test_pp_and_tg_may_be_lengths():
    names = ("metric", "value", "prompt_tokens", "output_tokens", "depth")
    sweep = markdown(
        "PP | TG | N_KV | S_PP t/s | S_TG t/s", "500 | 100 | 1000 | 900.5 | 54.6"
    )
    assert columns(sweep, *names) == [
        ("prefill_tps", 900.5, 500, 100, 1000),
        ("decode_tps", 54.6, 500, 100, 1000),
    ]
    round_lengths = markdown("pp | tg | Watts", "512 | 128 | 30")
    assert columns(round_lengths, *names) == [("power_w", 30, 512, 128, None)]
    assert columns(markdown("PP | TG", "900 | 54"), "value") == [(900,), (54,)]


def test_output_speed_with_many_streams_is_their_total():
    table = markdown("Concurrency | Output tok/s | Decode tok/s", "8 | 400 | 52")
    figures, warnings = read(table)
    metrics = [figure["metric"] for figure in figures]
    assert metrics == ["total_output_tps", "decode_tps"]
    assert "all streams together" in warnings[0]


def test_output_speed_with_one_stream_is_its_decode():
    table = markdown("Concurrency | Output tok/s", "1 | 54")
    assert columns(table, "metric") == [("decode_tps",)]


def test_a_point_among_whole_hundreds_may_be_a_thousands_mark():
    table = markdown("Model | Prefill", "A | 1.930", "B | 703")
    with pytest.raises(FormatError, match=r"Row 3: Prefill '1\.930': it is ambiguous"):
        read(table)
    assert columns(table, "value", decimal=",") == [(1930,), (703,)]


def test_a_row_of_units_under_the_header():
    table = "Model,Decode,TTFT\n,tok/s,(s)\nTiny,54.6,0.25"
    assert columns(table, "value") == [(54.6,), (250,)]


def test_a_blank_name_is_the_one_above_only_when_the_importer_says_so():
    table = markdown("GPU | Model | Decode", "Card A | One | 5", " | Two | 6")
    assert "blanks=above" in read(table).warnings[0]
    assert columns(table, "hardware") == [("Card A",), ("",)]
    assert columns(table, "hardware", blanks="above") == [("Card A",), ("Card A",)]


def test_several_tables_on_a_page():
    first = markdown("GPU | Decode", "A | 5")
    second = markdown("GPU | Decode | Fan", "A | 6 | loud")
    unknown, titles, again = read(f"## One\n{first}\n## Two\n{second}").warnings
    assert "'Fan' is not understood" in unknown
    assert "such as 'One' and 'Two', are not read" in titles
    assert "another run" in again


def test_a_speed_that_could_be_any_is_named():
    table = markdown(
        "Model | Size | RAM | Disk | Tokens/sec", "Tiny | 1B | 2 | 3 | 54.6"
    )
    with pytest.raises(FormatError, match="'Tokens/sec' is not understood"):
        read(table)


def test_a_row_labelled_with_a_metric_is_no_header():
    with pytest.raises(FormatError, match="a row for each metric"):
        read(markdown("Before | After", "Decode | 54.6", "12 | 13"))
