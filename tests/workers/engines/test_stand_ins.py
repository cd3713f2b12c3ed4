"""vLLM and SGLang are measured, played by stand-ins."""

import json
import re
from decimal import Decimal

import psutil
import pytest

from tests.support import stand_in_engine
from tests.support.parts import wait_for
from tests.workers.conftest import by_metric, cause_of_the_gap, measured
from workers.contract import JobSpec
from workers.core.config import EngineEntry
from workers.core.errors import JobError

BUILD = {"vLLM": "0.32.0", "SGLang": "1.0.1"}
KV_GIB = {"vLLM": None, "SGLang": Decimal("0.08")}  # vLLM prints none on a CPU
STREAMS_FLAG = {"vLLM": "--max-num-seqs", "SGLang": "--max-running-requests"}
EAGER_FLAG = {"vLLM": "--enforce-eager", "SGLang": "--disable-decode-cuda-graph"}


@pytest.fixture(params=["vLLM", "SGLang"])
def job(request, hub, config, tmp_path):
    engine = request.param
    model_config = {
        "model_type": "llama",
        "torch_dtype": "bfloat16",
        "max_position_embeddings": 4096,
    }
    hub.files = {
        "config.json": json.dumps(model_config).encode(),
        "model.safetensors": b"tensors",
        "modeling.py": b"evil()",
    }
    folder = stand_in_engine.install(tmp_path, engine.lower())
    config.engines = [EngineEntry(name=engine, path=folder)]
    return JobSpec(
        model="Tiny",
        repository="acme/Tiny-GGUF",
        quant="AUTO",
        engine=engine,
        protocol="footprint",
    )


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_footprint_comes_from_the_boot_log_and_nothing_is_left_behind(
    job, hub, config
):
    receipt, [run] = measured(job, config)

    assert run.engine_build == BUILD[job.engine]
    assert by_metric(run)["kv_gib"].value == KV_GIB[job.engine]
    assert run.quant == "BF16"
    assert receipt.passes[0].engine.backend == "CPU"
    assert "sk-very-secret" not in receipt.model_dump_json()
    assert "modeling.py" not in hub.downloads
    log = receipt.passes[0].boots[0].log.stdout
    engine_core = int(re.search(r"engine core pid (\d+)", log)[1])
    wait_for(lambda: has_ended(engine_core), "the engine's child to end")


def test_a_variant_is_an_experiment_against_its_baseline(job, config):
    _, [baseline, variant] = measured(
        job,
        config,
        protocol="bench",
        prompt_tokens="64,8192",
        output_tokens=16,
        repetitions=2,
        enforce_eager="true",
    )

    assert variant.baseline == baseline.run
    assert variant.config == "enforce_eager=true"
    assert [figure.outcome for figure in variant.figures] == ["ok", "skipped", "ok"]
    assert all("experiment" in figure.flags for figure in variant.figures)
    assert EAGER_FLAG[job.engine] not in baseline.details["Command"]
    assert EAGER_FLAG[job.engine] in variant.details["Command"]


@pytest.mark.parametrize("variant", [{"kv_dtype": "fp8_e5m2"}, {"ctx": "2048"}])
def test_a_variant_that_the_hosts_arguments_undo_is_refused(job, config, variant):
    [entry] = config.engines
    context = {"vLLM": "--max-model-len", "SGLang": "--context-length"}[job.engine]
    entry.arguments += ["--kv-cache-dtype=auto", context, "4096"]

    cause = cause_of_the_gap(measured(job, config, **variant))

    assert "but so do the arguments" in cause


def test_the_engine_is_told_how_many_streams_there_are(job, config):
    shape = {"prompt_tokens": 64, "output_tokens": 4, "repetitions": 1}

    _, [run] = measured(job, config, protocol="concurrency", concurrency="1,3", **shape)

    assert f"{STREAMS_FLAG[job.engine]} 3 " in run.details["Command"]
    assert not any("queue" in figure.note for figure in run.figures)


def test_a_linked_program_still_finds_its_own_tools(job, config, tmp_path):
    [entry] = config.engines
    name = job.engine.lower()
    (tmp_path / "links").mkdir()
    (tmp_path / "links" / name).symlink_to(entry.path / name)
    entry.path = tmp_path / "links"

    _, [run] = measured(job, config)

    assert run.engine_build == BUILD[job.engine]


@pytest.mark.parametrize("job", ["SGLang"], indirect=True)
def test_an_sglang_without_the_ready_route_starts(job, config, monkeypatch):
    monkeypatch.setenv("STAND_IN_IS_OLD", "1")
    config.engine_silence_s = 60  # only keeps a broken test from hanging

    _, [run] = measured(job, config)

    assert by_metric(run)["kv_gib"].value


def test_a_job_for_a_gpu_class_fails_on_the_cpu(job, config):
    with pytest.raises(JobError, match="ran on the CPU"):
        measured(job, config, hardware="Card A", needs_gpu=True)


def test_an_unknown_architecture_is_refused(job, hub, config):
    hub.files["config.json"] = b'{"model_type": "zorba"}'

    _, [run] = measured(job, config)

    assert [figure.outcome for figure in run.figures] == ["refused"]


def test_another_model_fails_the_run(job, config, monkeypatch):
    monkeypatch.setenv("STAND_IN_LOADS", "/models/Other")
    with pytest.raises(JobError, match=r"for acme--Tiny-GGUF.*loaded Other"):
        measured(job, config)


def test_a_quant_that_the_repository_does_not_hold_is_named(job, config):
    with pytest.raises(JobError, match="holds BF16 weights, not FP8"):
        measured(job, config, quant="FP8")
