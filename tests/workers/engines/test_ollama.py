"""A real Ollama runs the job's weights with the job's settings, or the job fails."""

import gguf
import numpy
import pytest

from results.core.records import RunData
from results.publishing.importing import read_file
from tests.workers.conftest import by_metric, cause_of_the_gap, measured
from workers.contract import JobSpec, derive, read_settings
from workers.contract.specs import ollama_warnings
from workers.core.config import EngineEntry, WeightsEntry, load_config
from workers.core.progress import Tracker
from workers.engines import find_engine
from workers.engines.gguf_tensors import first_difference
from workers.weights.tiny import write_tiny_model

# Each of these makes the pinned release act as it does elsewhere.
REWRITES_THE_HEADER = """
if [ "$1" = create ]; then
    original=$(cut -d'"' -f2 "$4")
    "$quantize" --override-kv general.name=str:Copy "$original" "$4.gguf" COPY
    echo "FROM $4.gguf" > "$4"
fi
"""
HAS_NO_FLASH_ATTENTION = "export OLLAMA_FLASH_ATTENTION=0"
TAKES_IT_FOR_A_HYBRID = """
if [ "$1" = create ]; then
    "$ollama" "$@" || exit
    exec find "$OLLAMA_MODELS/blobs" -size -2 -type f -exec \\
        sed -i.old 's/"model_family":"llama"/"model_family":"qwen3next"/' {} +
fi
"""


@pytest.fixture
def job(smol_job):  # which has installed the engines
    return JobSpec(model="Tiny", quant="F16", engine="Ollama", protocol="footprint")


def host_whose_ollama(script, folder):
    host = load_config()
    host.compile_kernels = False
    path = folder / "tiny.gguf"
    write_tiny_model(path)
    host.weights = [WeightsEntry(model="Tiny", quant="F16", path=path)]
    quantize = find_engine("llama.cpp", host, Tracker()).program("llama-quantize")
    ollama = find_engine("Ollama", host, Tracker()).program("ollama")
    lines = ["#!/bin/sh", f'ollama="{ollama}"', f'quantize="{quantize}"', script]
    program = folder / "ollama"
    program.write_text("\n".join([*lines, 'exec "$ollama" "$@"']))
    program.chmod(0o755)
    host.engines = [EngineEntry(name="Ollama", path=folder)]
    return host


@pytest.mark.slow
def test_a_new_header_is_still_the_same_weights(job, tmp_path):
    receipt, [run] = measured(job, host_whose_ollama(REWRITES_THE_HEADER, tmp_path))

    [record] = receipt.passes
    assert record.weights.sha256 not in record.boots[0].log.stderr
    assert by_metric(run)["kv_kib_per_token"].value == 0.5


@pytest.mark.slow
def test_a_cache_type_that_is_dropped_gives_no_figure(job, tmp_path, monkeypatch):
    host = host_whose_ollama(HAS_NO_FLASH_ATTENTION, tmp_path)
    cause = cause_of_the_gap(measured(job, host, kv_dtype="q8_0"))
    assert "ran without kv_dtype=q8_0: " in cause

    with monkeypatch.context() as as_the_first_workers:
        as_the_first_workers.setattr(ollama_warnings, "DROPPED_SETTINGS", {})
        receipt, _ = measured(job, host, kv_dtype="q8_0")
    receipt.version = 1
    [_, failed] = read_file("receipt", receipt.model_dump_json().encode()).of(RunData)
    assert [figure.outcome for figure in failed.figures] == ["failed"]
    assert [run.has_figure for run in derive(receipt, 1)] == [True, True]


@pytest.mark.slow
def test_streams_that_are_served_in_turn_say_so(job, tmp_path):
    host = host_whose_ollama(TAKES_IT_FOR_A_HYBRID, tmp_path)
    shape = {"prompt_tokens": 64, "output_tokens": 4, "repetitions": 1}

    receipt, [run] = measured(job, host, protocol="concurrency", concurrency=2, **shape)

    assert "one request at a time" in by_metric(run)["ttft_ms"].note
    receipt.version = 1
    receipt.passes[0].boots[0].slots = None
    assert "queue" not in derive(receipt, 1)[0].points[0].note
    assert "queue" in derive(receipt, 2)[0].points[0].note


@pytest.mark.slow
def test_the_workers_own_variables_do_not_change_a_baseline(job, tmp_path, monkeypatch):
    monkeypatch.setenv("OLLAMA_KV_CACHE_TYPE", "q4_0")
    monkeypatch.setenv("OLLAMA_FLASH_ATTENTION", "1")

    _, [run] = measured(job, host_whose_ollama("", tmp_path))

    # That is 1 layer of 2 heads of 64, for K and V, at 2 bytes.
    assert by_metric(run)["kv_kib_per_token"].value == 0.5


def write_tensors(path, **tensors):
    writer = gguf.GGUFWriter(path, "llama")
    for name, fill in tensors.items():
        writer.add_tensor(name, numpy.full((2, 32), fill, dtype=numpy.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


@pytest.mark.parametrize(
    ("tensors", "difference"),
    [
        ({"down": 2, "up": 1}, ""),
        ({"up": 1, "down": 3}, "down"),
        ({"up": 1}, "down"),
        ({"up": 1, "down": 2, "gate": 2}, "gate"),
    ],
)
def test_tensors_are_compared_by_name(tmp_path, tensors, difference):
    original = write_tensors(tmp_path / "original.gguf", up=1, down=2)
    copy = write_tensors(tmp_path / "copy.gguf", **tensors)
    assert first_difference(original, copy, Tracker()) == difference


@pytest.mark.parametrize("engine", ["Ollama", "llama.cpp"])
def test_a_quantized_cache_cannot_be_asked_for_without_flash_attention(engine):
    with pytest.raises(ValueError, match="kv_dtype=q8_0 needs flash attention"):
        read_settings(engine, "live", {"kv_dtype": "q8_0", "flash_attention": "off"})
