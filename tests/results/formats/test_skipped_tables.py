"""Every table of a page is read or named, whatever its layout."""

import pytest

from results.formats.base import FormatError
from tests.results.formats.reading import markdown, read
from tests.results.formats.tools.samples import LLAMA_BENCH_CSV, TEXT_SAMPLES

OWN_TABLE = markdown("Model | GPU | Decode t/s", "Tiny | Card A | 12.5")
SHEET = markdown("model | hardware | metric | value", "Tiny | A | decode_tps | 12.5")
FIRST = {
    "own table": OWN_TABLE,
    "results sheet": SHEET,
    "llama-bench": TEXT_SAMPLES["llama-bench log"],
    "Ollama": TEXT_SAMPLES["Ollama console"],
}
SECOND = {
    "tabs": "Model\tGPU\tDecode t/s\nBig\tCard B\t60\n",
    "unknown headings": "Thing\tHow it went\nBig\t60\n",
    "CSV": "```csv\nModel,GPU,Decode t/s\nBig,Card B,OOM\nBig,Card C,60\n```\n",
    "semicolons": "Model;GPU;Decode t/s\nBig;Card B;60,5\n",
    "spaces": "Model  GPU     Prefill\n-----  ------  -------\nBig    Card B  1,200\n",
    "depths": "Model   0    4096\nBig     60   50\n",
    "box": "┏━━━┳━━━┓\n┃ Model ┃ Decode ┃\n┡━━━╇━━━┩\n│ Big │ 60 │\n└───┴───┘\n",
}


def skipped(warnings):
    return [warning for warning in warnings if "is skipped" in warning]


@pytest.mark.parametrize("first", FIRST)
@pytest.mark.parametrize("second", SECOND)
def test_a_table_in_another_layout_is_named(first, second):
    figures, warnings = read(f"{FIRST[first]}\nOlder:\n\n{SECOND[second]}")
    assert figures == read(FIRST[first]).figures
    [warning] = skipped(warnings)
    assert "The table at row" in warning


@pytest.mark.parametrize("first", ["own table", "llama-bench", "Ollama"])
def test_a_table_with_no_rule_and_no_border_is_named(first):
    page = f"{FIRST[first]}\nModel | Decode t/s\nBig | 60\n"
    [warning] = skipped(read(page).warnings)
    assert "(Model, Decode t/s)" in warning


def test_a_tools_table_in_a_second_layout_is_named():
    [warning] = skipped(read(f"{FIRST['llama-bench']}\n{LLAMA_BENCH_CSV}").warnings)
    assert "model_filename" in warning


@pytest.mark.parametrize(
    "page",
    [
        OWN_TABLE
        + "\n"
        + markdown("Model | Decode t/s | Prefill", "Average | 70 | 900"),
        OWN_TABLE + "\n" + markdown("Model | GPU | Decode t/s", "Average | | 70"),
        "Model,GPU,Decode t/s\nTiny,A,12.5\n\nModel,GPU,Decode t/s\nAverage,,70\n",
        "Model,GPU,Decode t/s\nTiny,A,12.5\n\nModel,Decode t/s,Prefill\nAverage,7,9\n",
    ],
    ids=range(4),
)
def test_a_table_of_sums_alone_is_named(page):
    figures, warnings = read(page)
    assert [figure["value"] for figure in figures] == [12.5]
    [warning] = skipped(warnings)
    assert "a remark or a sum, such as 'Average" in warning


def test_a_file_of_sums_alone_is_refused_for_that():
    with pytest.raises(FormatError, match="a remark or a sum"):
        read(markdown("Model | Decode t/s | Prefill", "Average | 70 | 900"))


@pytest.mark.parametrize("name", TEXT_SAMPLES)
def test_a_tools_own_output_is_not_named(name):
    assert skipped(read(TEXT_SAMPLES[name]).warnings) == []


@pytest.mark.parametrize(
    "words",
    [
        "Decode was fine, I think.\nOn Monday, 3 of them failed\n",
        "NAME       ID      SIZE     PROCESSOR\ntiny:1b    46e0c   4.9 GB   100% GPU\n",
        'decode = run(model, depth)\nprint(decode, 2)\n{"decode": 1,\n"n": 2}\n',
    ],
    ids=["prose", "ollama ps", "code"],
)
def test_words_beside_a_table_are_not_named(words):
    assert skipped(read(f"{OWN_TABLE}\n{words}").warnings) == []
