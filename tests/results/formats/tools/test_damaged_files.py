"""A damaged file is read or refused, and a parser's bug is not taken for damage."""

import json
import math
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from results import formats
from results.core.records import RunData
from results.formats.base import Format, FormatError, Upload
from tests.results.formats.reading import columns, read
from tests.results.formats.tools import damage
from tests.results.formats.tools.samples import (
    BENCH_OUTPUT,
    BENCH_RECEIPT,
    JSON_SAMPLES,
    LLAMA_BENCH_LOG,
    TEXT_SAMPLES,
    VLLM,
)
from tests.support.files import FIXTURES

BUGS = [AttributeError, KeyError, IndexError, TypeError, ValueError, ZeroDivisionError]
STDOUT = ("passes", 0, "commands", 0, "stdout")


def whole_files():
    files = [
        path.read_bytes()
        for path in sorted(FIXTURES.glob("*.*"))
        if path.stat().st_size < 30_000
    ]
    files += [json.dumps(document).encode() for document in JSON_SAMPLES.values()]
    files += [text.encode() for text in TEXT_SAMPLES.values()]
    files.append(b"Model;GPU;Decode;Date\nA;B;1,5;1.2.2026\n")
    return files


WHOLE_FILES = whole_files()


def check_variants(original, variants):
    """Give each variant to the original's parser, which may only read or refuse it."""
    upload = Upload(original.encode())
    file_format = formats.recognise(upload)
    items = list(formats.read(upload, file_format))
    assert any(isinstance(item, RunData) for item in items)
    for variant in variants:
        try:
            list(formats.read(Upload(variant.encode()), file_format))
        except FormatError:
            continue


@pytest.mark.parametrize("name", JSON_SAMPLES)
def test_any_value_in_a_tools_json_may_be_wrong_or_missing(name):
    document = JSON_SAMPLES[name]
    check_variants(json.dumps(document), damage.damaged_values(document))


@pytest.mark.parametrize("name", TEXT_SAMPLES)
def test_any_word_in_a_tools_table_or_log_may_be_wrong_or_missing(name):
    text = TEXT_SAMPLES[name]
    check_variants(text, damage.damaged_words(text))


def test_any_value_of_llama_bench_inside_a_receipt_may_be_wrong_or_missing():
    outputs = damage.damaged_values(json.loads(BENCH_OUTPUT))
    receipts = [damage.with_value(BENCH_RECEIPT, STDOUT, output) for output in outputs]
    variants = [json.dumps(receipt) for receipt in receipts]
    check_variants(json.dumps(BENCH_RECEIPT), variants)


@st.composite
def damaged_bytes(draw):
    content = bytearray(draw(st.sampled_from(WHOLE_FILES)))
    pieces = st.sampled_from(
        [b"null", b"-1", b"1e999", b'"', b"[]", b"{}", b"\n", b"|", b",", b"\0", b"0"]
    ) | st.binary(max_size=6)
    for _ in range(draw(st.integers(1, 4))):
        start = draw(st.integers(0, len(content)))
        content[start : start + draw(st.integers(0, 12))] = draw(pieces)
    return bytes(content)


@st.composite
def damaged_json(draw):
    document = JSON_SAMPLES[draw(st.sampled_from(sorted(JSON_SAMPLES)))]
    values = st.sampled_from(damage.ODD_VALUES) | st.floats() | st.text(max_size=4)
    for _ in range(draw(st.integers(1, 3))):
        path = draw(st.sampled_from(list(damage.paths(document))))
        document = damage.with_value(document, path, draw(values))
        if not document:
            break
    return json.dumps(document).encode()


@settings(derandomize=True, max_examples=500, deadline=None, database=None)
@given(st.binary() | damaged_bytes() | damaged_json())
def test_readers_raise_only_their_own_error(content):
    try:
        figures, _ = read(content)
    except FormatError as error:
        refusal = str(error)
        assert len(refusal) > len("file: ")
    else:
        for figure in figures:
            assert figure["value"] is None or 0 <= figure["value"] < math.inf


def raiser(bug):
    def planted(*args, **kwargs):
        raise bug("planted")

    return planted


@pytest.mark.parametrize("bug", BUGS)
@pytest.mark.parametrize(
    ("function", "sample"),
    [
        ("results.formats.tools.serving_bench._timing", "vLLM"),
        ("results.formats.tools.llama_bench.llama_bench_point", "llama-bench"),
        ("workers.contract.deriving.figures.summarised", "sustained receipt"),
    ],
)
def test_a_bug_in_a_parser_is_raised_as_it_is(monkeypatch, function, sample, bug):
    monkeypatch.setattr(function, raiser(bug))
    with pytest.raises(bug, match="planted"):
        read(json.dumps(JSON_SAMPLES[sample]))


@pytest.mark.parametrize("bug", BUGS)
def test_a_bug_in_recognising_a_format_is_raised_as_it_is(monkeypatch, bug):
    broken = Format("broken", 1, "raw", raiser(bug), raiser(bug))
    monkeypatch.setitem(formats.FORMATS, "broken", broken)
    with pytest.raises(bug, match="planted"):
        read("Nothing that another format knows.")


@pytest.mark.parametrize(
    ("sample", "path", "value", "cause"),
    [
        ("vLLM", ["completed"], "eight", "completed 'eight': it is not a number"),
        ("vLLM", ["model_id"], 7, "model '7': it is not text"),
        ("SGLang", ["server_info"], "up", "server_info 'up': it is not a JSON object"),
        ("Ollama", ["eval_duration"], "0", "eval_duration 0 give no speed"),
        ("AIPerf", ["input_config", "phases", 0], 1, "phase '1': it is not a JSON"),
        ("GuideLLM", ["benchmarks", 0, "start_time"], -1e30, "not a Unix time"),
        ("llama-bench", ["n_prompt"], damage.REMOVED, "n_prompt is missing"),
        ("llama-bench", ["avg_ts"], "fast", "avg_ts 'fast' cannot be read"),
        ("llama-benchy", ["model"], damage.REMOVED, "benchy, but model is missing"),
        ("bench receipt", STDOUT, "Killed", "damaged: llama-bench's output is not"),
    ],
)
def test_a_refusal_names_its_cause(sample, path, value, cause):
    document = damage.with_value(JSON_SAMPLES[sample], path, value)
    with pytest.raises(FormatError, match=cause):
        read(json.dumps(document))


def test_a_table_whose_speed_is_mapped_away_is_refused():
    with pytest.raises(FormatError, match="t/s is missing"):
        read(LLAMA_BENCH_LOG, **{"map:t/s": "note"})


def test_a_failed_test_may_hold_anything():
    failed = VLLM | {"completed": 0, "model_id": 7, "total_input_tokens": "none"}
    content = f"{json.dumps(failed)}\n{json.dumps(VLLM)}"
    assert columns(content, "value") == [(90.5,), (30,)]


@pytest.mark.parametrize("count", ["41e999999999", "1e-999999999"])
def test_a_count_with_an_endless_exponent_is_refused_without_spelling_it_out(count):
    text = (FIXTURES / "golden/inputs/guidellm-small.json").read_text()
    damaged = re.sub(r'"streams": \d+', f'"streams": {count}', text)
    with pytest.raises(FormatError, match=r"concurrency .* too many digits"):
        read(damaged)
