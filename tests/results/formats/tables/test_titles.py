"""A title gives its own table's test, or is named as unread."""

import pytest

from results.core.errors import RefusalError
from results.core.records import RunData
from results.formats.base import FormatError, ImportOptions
from results.formats.plan import Plan
from results.publishing.plan_titles import title_digests
from results.publishing.read_files import propose_plan, read_file
from tests.results.formats.reading import columns, markdown, read

SPEED = markdown("Model | GPU | t/s", "Tiny | A | 40")
OUTPUT = markdown("Model | GPU | Output tok/s", "Tiny | A | 2400")
DECODE = markdown("Model | GPU | Decode", "Tiny | A | 80")
MATRIX = markdown("Model | RTX 4090", "Tiny | 40")


def page(table, *titles):
    return "\n".join(f"## {title}\n\n{table}" for title in titles)


@pytest.mark.parametrize(
    ("title", "metric", "value"),
    [
        ("Prompt processing (t/s)", "prefill_tps", 40),
        ("Power (W)", "power_w", 40),
        ("Power (kW)", "power_w", 40_000),
        ("Time to first token in s", "ttft_ms", 40_000),
        ("Prefill on a warm day", "prefill_tps", 40),
    ],
)
def test_tables_with_one_header_each_take_their_titles_metric(title, metric, value):
    text = page(MATRIX, "Token generation (t/s)", title)
    found = columns(text, "metric", "value", guesses="accept")
    assert found == [("decode_tps", 40), (metric, value)]


def test_a_title_that_is_only_a_metric_is_certain():
    text = page(SPEED, "Prefill", "Decode")
    assert columns(text, "metric", "config") == [
        ("prefill_tps", ""),
        ("decode_tps", ""),
    ]
    assert read(text).warnings == []


def test_a_person_can_say_that_titles_name_the_test():
    text = page(SPEED, "Prefill last night", "Decode last night")
    found = columns(text, "metric", **{"title:1": "test"})
    assert found == [("prefill_tps",), ("decode_tps",)]


@pytest.mark.parametrize("title", ["Fans", "Power", "Prefill and decode"])
def test_a_table_whose_title_names_no_speed_takes_no_other_tables(title):
    figures, warnings = read(page(SPEED, "Prefill", title))
    assert [figure["metric"] for figure in figures] == ["prefill_tps"]
    assert f"({title!r}) has figures that are left out" in warnings[-1]


@pytest.mark.parametrize(
    "text",
    [
        page(OUTPUT, "Concurrency 32"),
        page(OUTPUT, "32 concurrent users"),
        page(OUTPUT, "Clients: 32"),
        page(SPEED, "Output throughput, 32 clients"),
        "Model,GPU,Clients,Output tok/s\nTiny,A,32,2400",
        "Model,GPU,Num users,Output tok/s\nTiny,A,32,2400",
    ],
)
def test_the_output_of_many_streams_is_their_total(text):
    found = columns(text, "metric", "concurrency", guesses="accept")
    assert found == [("total_output_tps", 32)]


@pytest.mark.parametrize(
    "title", ["Decode at 32K depth", "Depth: 32768", "tg @ d32768"]
)
def test_a_lone_title_gives_the_depth(title):
    assert columns(page(DECODE, title), "depth") == [(32768,)]


@pytest.mark.parametrize("title", ["At 32K context", "Depth 0 to 32K", "Undervolted"])
def test_a_lone_title_that_is_not_read_is_named(title):
    [figure], [warning] = read(page(DECODE, title))
    assert figure["depth"] is None
    assert f"The title {title!r} is not read" in warning


def test_a_titles_decode_beside_many_streams_is_only_a_guess():
    table = markdown("Model | Users | Throughput", "Tiny | 32 | 2400")
    text = page(table, "Prefill", "Decode")
    with pytest.raises(FormatError):
        read(text)
    found = columns(text, "metric", guesses="accept")
    assert found == [("prefill_tps",), ("total_output_tps",)]


def test_complete_tables_read_whatever_their_titles_seem_to_give():
    other = markdown("Model | GPU | Decode", "Huge | A | 8")
    figures, [warning] = read(f"{page(DECODE, 'vLLM')}\n{page(other, 'SGLang')}")
    assert [figure["value"] for figure in figures] == [80, 8]
    assert "--set title:1=engine" in warning
    assert len(set(columns(page(DECODE, "vLLM", "SGLang"), "config"))) == 2


@pytest.mark.parametrize("caption", ["Table {}: {}", "*Table {}: {}*", "{1}"])
@pytest.mark.parametrize("top", ["", "# Results\n\nOf last night.\n\n"])
def test_a_caption_under_its_table_is_that_tables(caption, top):
    quants = ["Q4_K_M", "Q8_0", "F16"]
    text = top + "".join(
        f"{DECODE}\n{caption.format(number, quant)}\n\n"
        for number, quant in enumerate(quants, 1)
    )
    assert columns(text, "quant") == [(quant,) for quant in quants]


@pytest.mark.parametrize("odd", ["Summary", "Long context", "4K", "Unquantized"])
@pytest.mark.parametrize("settings", [{}, {"guesses": "accept"}])
def test_a_title_among_quants_is_no_quant(odd, settings):
    figures, warnings = read(page(DECODE, "Q4_K_M", "Q8_0", odd), **settings)
    assert [figure["quant"] for figure in figures] == ["Q4_K_M", "Q8_0", ""]
    assert warnings == [f"file: The title {odd!r} is not read."]


@pytest.mark.parametrize(("level", "quant"), [("##", ""), ("###", "Q8_0")])
def test_quants_and_tests_can_stand_side_by_side_as_titles(level, quant):
    text = f"{page(DECODE, 'Q4_K_M', 'Q8_0')}\n{level} Decode at 32K depth\n\n{DECODE}"
    found = columns(text, "quant", "depth")
    assert found == [("Q4_K_M", None), ("Q8_0", None), (quant, 32768)]


def test_an_underlined_heading_ends_the_one_before_it():
    text = f"{page(DECODE, 'Q4_K_M')}\nAppendix\n========\n\n{DECODE}"
    assert columns(text, "quant") == [("Q4_K_M",), ("",)]


@pytest.mark.parametrize("title", ["Prefill tok/s", "Prefill tok/s;;"])
def test_a_metric_alone_above_a_header_is_its_title(title):
    text = f"{title}\nModel;RTX 3090;RTX 4090\nTiny;235,5;1550,25\n"
    found = columns(text, "hardware", "metric", "value", guesses="accept")
    assert found == [
        ("RTX 3090", "prefill_tps", 235.5),
        ("RTX 4090", "prefill_tps", 1550.25),
    ]


def test_a_plan_is_refused_where_machines_stand_in_its_models_place():
    def nested(outer, inner):
        return f"# {outer}\n\n## {inner}\n\n{markdown('Quant | Decode', 'Q8_0 | 80')}"

    content = nested("RTX 4090", "Tiny-8B").encode()
    [shape] = propose_plan("a", content, ImportOptions()).shapes
    shape.plan.under = title_digests(shape)
    options = ImportOptions(plan=Plan(tables=[shape.plan]))
    [run] = read_file("b", nested("RTX 5090", "Big-14B").encode(), options).of(RunData)
    assert (run.model, run.hardware) == ("Big-14B", "RTX 5090")
    with pytest.raises(RefusalError, match="confirmed under other titles"):
        read_file("c", nested("Big-14B", "RTX 5090").encode(), options)
