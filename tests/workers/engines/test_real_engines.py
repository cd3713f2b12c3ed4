"""Every protocol runs on real engines, with SmolLM2 and small workloads."""

from typing import NamedTuple

import pytest

from tests.support.files import write_gguf
from tests.workers.conftest import by_metric, cause_of_the_gap, measured
from workers.contract import SuitePrompt
from workers.core.config import ServerEntry, WeightsEntry, load_config
from workers.core.errors import JobError
from workers.core.progress import Tracker
from workers.engines import find_engine
from workers.engines.base import Launch
from workers.weights import obtain_weights

pytestmark = pytest.mark.slow


class Case(NamedTuple):
    settings: dict[str, object]
    metrics: set[str]


TINY = {"output_tokens": 16, "repetitions": 2}
PROTOCOLS = {
    "bench": Case(TINY | {"prompt_tokens": 64}, {"prefill_tps", "decode_tps"}),
    "live": Case(TINY | {"pause_s": 0}, {"live_tps", "ttft_ms", "decode_tps"}),
    "prompt": Case(
        TINY, {"decode_tps", "prefill_tps", "live_tps", "ttft_ms", "load_s"}
    ),
    "sustained": Case(TINY, {"decode_tps"}),  # the host's card did none of the work
    "depth": Case(
        TINY | {"depth": "0,200"},
        {"decode_tps", "prefill_tps", "ttft_ms", "warm_ttft_ms"},
    ),
    "concurrency": Case(
        TINY | {"prompt_tokens": 64, "concurrency": 2},
        {"total_output_tps", "ttft_ms", "tpot_ms", "decode_tps"},
    ),
    "footprint": Case({}, {"weights_gib", "kv_kib_per_token", "kv_gib"}),
    "spill": Case(TINY, {"decode_tps", "weights_gib"}),
    "suite": Case(
        TINY | {"prompts": [SuitePrompt(scenario="greet", text="Say hello.")]},
        {"live_tps", "total_s", "total_tokens", "response_tokens"},
    ),
}


@pytest.fixture
def host(amd_card):
    return load_config().model_copy(update={"drm_folder": amd_card})


def boot_log(record):
    log = record.boots[0].log
    return log.stdout + log.stderr


def use_file(host, job, path):
    host.weights = [WeightsEntry(model=job.model, quant="Q8_0", path=path)]


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("engine", ["llama.cpp", "Ollama"])
def test_each_protocol_gives_its_figures(smol_job, host, engine, protocol):
    case = PROTOCOLS[protocol]

    receipt, [run] = measured(
        smol_job, host, engine=engine, protocol=protocol, **case.settings
    )

    assert {figure.metric for figure in run.figures if figure.value} == case.metrics
    assert run.protocol == protocol
    assert run.engine_build
    assert "flash_attention=" in run.config
    assert receipt.passes[0].engine.backend == "CPU"
    assert receipt.passes[0].engine.cpu_features
    for figure in run.figures:
        assert not figure.failed_requests
        assert "cut_prompt" not in figure.flags
    if protocol == "footprint":
        # That is 30 layers of 3 heads of 64, for K and V, at 2 bytes.
        assert by_metric(run)["kv_kib_per_token"].value == 22.5
    if protocol == "depth":
        assert {figure.depth for figure in run.figures} == {0, 200}
        assert not any("cached_prompt" in figure.flags for figure in run.figures)
        if engine == "llama.cpp":
            cached = receipt.passes[0].batches[-1].exchanges[-1].cached_tokens
            assert 170 < cached < 200


def test_a_ladder_measures_divergence_from_its_largest_quant(smol_job, host):
    settings = TINY | {"quants": "Q4_0,Q8_0", "kld_chunks": 2, "prompt_tokens": 8}

    _, [large, small] = measured(smol_job, host, protocol="ladder", **settings)

    assert large.quant == "Q8_0"
    assert small.quant == "Q4_0"
    assert "kld" not in by_metric(large)
    assert 0.01 < by_metric(small)["kld"].value < 1


def test_a_kv_type_changes_the_footprint(smol_job, host):
    _, [f16, q8_0] = measured(smol_job, host, protocol="footprint", kv_dtype="q8_0")

    assert round(by_metric(f16)["kv_kib_per_token"].value) == 22
    assert round(by_metric(q8_0)["kv_kib_per_token"].value) == 12


def test_a_variant_of_what_the_environment_sets_fails(smol_job, host, monkeypatch):
    monkeypatch.setenv("LLAMA_ARG_CACHE_TYPE_K", "q8_0")

    measurement = measured(smol_job, host, protocol="footprint", kv_dtype="q8_0")

    assert "so does LLAMA_ARG_CACHE_TYPE_K" in cause_of_the_gap(measurement)


def test_variables_for_another_server_do_not_lock_the_worker_out(
    smol_job, host, monkeypatch
):
    monkeypatch.setenv("LLAMA_API_KEY", "of-another-server")
    monkeypatch.setenv("LLAMA_ARG_API_PREFIX", "/llama")

    _, [run] = measured(smol_job, host, protocol="footprint")

    assert run.config == "flash_attention=on"


def test_a_draft_model_is_an_experiment_against_its_baseline(smol_job, host):
    settings = TINY | {"draft_model": smol_job.repository, "pause_s": 0}

    receipt, [baseline, drafted] = measured(smol_job, host, protocol="live", **settings)

    [baseline_pass, drafted_pass] = receipt.passes
    assert "loading draft model" not in boot_log(baseline_pass)
    assert "loading draft model" in boot_log(drafted_pass)
    assert "speculative" not in baseline.config
    assert "speculative=draft" in drafted.config
    assert by_metric(drafted)["live_tps"].value > 0


def test_a_server_that_is_already_running(smol_job, host, tmp_path):
    weights = obtain_weights(smol_job, host, Tracker())
    launch = Launch(weights, variant={}, scratch=tmp_path, context=512)
    engine = find_engine("llama.cpp", host, Tracker())

    with engine.serve(launch, Tracker()) as server:
        host.servers = [ServerEntry(url=server.endpoint.url)]
        _, [run] = measured(
            smol_job,
            host,
            model=server.boot.served_model,
            engine="openai",
            protocol="live",
            pause_s=0,
            **TINY,
        )

    assert by_metric(run)["live_tps"].output_tokens == 16


def test_bench_stays_within_the_models_context(smol_job, host):
    _, [run] = measured(
        smol_job,
        host,
        prompt_tokens=[16, 9000],
        output_tokens=4,
        depth=[0, 8],
        repetitions=2,
    )

    skipped = [figure for figure in run.figures if figure.outcome == "skipped"]
    assert [figure.depth for figure in skipped] == [0, 8]
    assert [figure.prompt_tokens for figure in skipped] == [9000, 9000]
    valid = [figure for figure in run.figures if figure.outcome == "ok"]
    assert len(valid) == 4
    assert all("community_quant" in figure.flags for figure in valid)


@pytest.mark.parametrize("protocol", ["bench", "live"])
def test_a_job_for_a_gpu_class_fails_on_the_cpu(smol_job, host, protocol):
    job = smol_job.model_copy(update={"hardware": "Card A", "needs_gpu": True})
    with pytest.raises(JobError, match=r"for Card A, but llama\.cpp ran on the CPU"):
        measured(job, host, protocol=protocol, prompt_tokens=8, **TINY)


@pytest.mark.parametrize(
    ("engine", "protocol"),
    [("llama.cpp", "bench"), ("llama.cpp", "live"), ("Ollama", "live")],
)
def test_an_unknown_architecture_is_a_refused_run(
    smol_job, host, tmp_path, engine, protocol
):
    use_file(host, smol_job, write_gguf(tmp_path / "z.gguf", "zorba"))

    _, [run] = measured(smol_job, host, engine=engine, protocol=protocol)

    [gap] = run.figures
    assert gap.outcome == "refused"
    assert gap.note == "unknown model architecture: 'zorba'"


def test_a_broken_model_of_a_known_architecture_is_a_failure(smol_job, host, tmp_path):
    use_file(host, smol_job, write_gguf(tmp_path / "z.gguf"))

    with pytest.raises(JobError, match="key not found in model") as raised:
        measured(smol_job, host)

    assert str(tmp_path) not in str(raised.value)


def test_scaling_serves_past_the_native_context(smol_job, host):
    settings = {"rope_scaling": "yarn", "rope_scale": 2, "ctx": 16_384}

    receipt, _ = measured(smol_job, host, protocol="footprint", **settings)

    scaled = receipt.passes[1]
    assert (scaled.weights.native_context, scaled.boots[0].context) == (8192, 16_384)
    assert "freq_scale    = 0.5" in boot_log(scaled)


@pytest.mark.parametrize(
    ("engine", "logged"),
    [
        ("llama.cpp", ["n_threads = 3", "n_batch       = 96"]),
        ("Ollama", ["NumThreads:3", "BatchSize:96"]),
    ],
)
def test_threads_and_batch_reach_the_engine(smol_job, host, engine, logged):
    settings = {"protocol": "footprint", "threads": 3, "batch": 96}

    receipt, _ = measured(smol_job, host, engine=engine, **settings)

    assert [words for words in logged if words not in boot_log(receipt.passes[1])] == []
