"""Long runs of one sign are read in linear time.

Nothing is timed. At this length a pattern that backtracks would take many minutes.
"""

import json
import re
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from results.formats.base import FormatError, Upload
from results.formats.tables.columns import COMPARISON
from results.formats.tools import mlx_lm
from tests.results.formats.reading import columns, read
from tests.support.files import FIXTURES

LENGTH = 120_000
RELEASED_COMPARISON = re.compile(r"%|×\W*$|^[^(]*±\W*$")


@given(st.text("×±%(a1_ \n", max_size=10))
def test_the_same_headings_are_comparisons_as_in_stored_receipts(heading):
    assert bool(COMPARISON.search(heading)) == bool(RELEASED_COMPARISON.search(heading))


@pytest.mark.parametrize("sign", ["×", "±", "× ", "(", "*", "[", "1", " ", "_d1"])
def test_a_long_heading_is_only_a_column_that_is_not_understood(sign):
    heading = f"x{sign * (LENGTH // len(sign))}x"
    table = f"Model,Decode t/s,{heading}\nTiny,50,1\n"
    assert columns(table, "metric") == [("decode_tps",)]


def test_a_long_file_name_is_refused_before_its_quant_is_sought():
    [result, *_] = json.loads((FIXTURES / "llama-bench_Q8_0.json").read_text())
    result["model_filename"] = f"{'_Q1' * LENGTH}!.gguf"
    with pytest.raises(FormatError, match="file name has more than 400 characters"):
        read(json.dumps([result]))


def test_a_command_that_many_results_share_is_read_once(monkeypatch):
    workload = mlx_lm._benchmark_workload
    commands = []

    def watched(settings):
        commands.append(settings)
        return workload(settings)

    monkeypatch.setattr(mlx_lm, "_benchmark_workload", watched)
    result = "Averages: prompt_tps=100.0, generation_tps=50.0\n"
    read("mlx_lm.benchmark --model acme/tiny\n" + result * 3)
    assert len(commands) == 1


def test_small_json_objects_are_not_kept():
    upload = Upload(b'{"a":1}\n' * 20_000)
    tracemalloc.start()
    try:
        assert upload.objects_with("completed") == []
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 5 * len(upload.content)


def test_a_record_of_too_many_objects_is_refused():
    with pytest.raises(FormatError, match="more than 500,000 objects"):
        read('{"a":[' + "{}," * 500_000 + "1]}")
