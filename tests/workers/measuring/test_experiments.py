"""Sweeps, their rounds, and the variants that draw on what a host has."""

import json

import pytest
from pydantic import ValidationError

from tests.support import stand_in_bench
from tests.support.cards import add_amd_card
from tests.workers.conftest import by_metric
from workers.contract import JobSpec, read_settings
from workers.contract.receipt import WeightsUsed
from workers.core.config import EngineEntry, HostConfig, PowerRange, VariantEntry
from workers.core.errors import JobError
from workers.engines.base import Launch, LocalWeights
from workers.engines.rope import rope_overrides
from workers.measuring.rounds import rounds_of


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        ({"threads": "4"}, {"threads": 4}),
        ({"threads": [4, 4]}, {"threads": 4}),
        ({"threads": "4, 1,2"}, {"threads": [1, 2, 4]}),
        ({"backend": "vulkan,cuda"}, {"backend": ["Vulkan", "CUDA"]}),
        ({"rope_scaling": "yarn"}, {"rope_scaling": "yarn", "rope_scale": 4}),
    ],
)
def test_only_several_values_are_stored_as_a_list(given, stored):
    assert read_settings("llama.cpp", "live", given)[1] == stored
    assert read_settings("llama.cpp", "live", stored)[1] == stored


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"threads": "1,2,3,4", "batch": "1,2,3,4"}, "16 variants, and a job may"),
        ({"threads": "1,,2"}, "threads: Input should be a valid integer"),
        ({"variant": "--lora=x"}, "variant: String should match"),
        ({"build": "../other"}, "build: String should match"),
        ({"ubatch": "512,4096"}, "ubatch=4096 needs a batch"),
        ({"rope_scale": 2}, "needs rope_scaling"),
        ({"repetitions": "many"}, "from 1 to 100, or auto"),
    ],
)
def test_a_bad_setting_is_named(given, message):
    with pytest.raises(ValueError, match=message):
        read_settings("llama.cpp", "live", given)


@pytest.mark.parametrize(
    ("protocol", "repetitions", "shares"),
    [
        ("bench", 1, [1]),
        ("bench", 7, [2, 2, 1, 1, 1]),
        ("live", 2, [2]),
        ("live", 4, [2, 2, 2]),  # each start discards its first request
        ("concurrency", 3, [3, 3, 3]),
    ],
)
def test_rounds_share_the_repetitions(protocol, repetitions, shares):
    job = JobSpec(model="Tiny", quant="Q8_0", engine="llama.cpp", protocol=protocol)
    job.options, job.variant = {"repetitions": repetitions}, {"threads": 2}

    assert [each.options["repetitions"] for each in rounds_of(job)] == shares


def test_a_sweep_takes_turns_and_gives_one_run_for_each_config(bench):
    receipt, [baseline, one, four] = bench(threads="1,4", repetitions=2)

    order = [(each.round, each.variant.get("threads")) for each in receipt.passes]
    assert order == [(1, None), (1, 1), (1, 4), (2, 4), (2, 1), (2, None)]
    assert one.baseline == four.baseline == baseline.run
    assert four.config == "flash_attention=on threads=4"
    decode = by_metric(four)["decode_tps"]
    assert (decode.value, decode.n, decode.round_means) == (40, 2, {"1": 40, "2": 40})
    assert "one_shot" not in decode.flags
    assert "experiment" not in by_metric(baseline)["decode_tps"].flags


def test_a_value_that_fails_is_a_gap_unless_all_do(bench, monkeypatch):
    monkeypatch.setenv("STAND_IN_FAILS_AT", "64")

    _, [_, works, fails] = bench(threads="1,64")

    assert by_metric(works)["decode_tps"].value == 10
    [gap] = fails.figures
    assert gap.outcome == "failed"
    assert "out of memory" in gap.note
    with pytest.raises(JobError, match="out of memory"):
        bench(threads=64)


def test_a_build_is_chosen_and_never_replaced(bench, config, tmp_path):
    other = stand_in_bench.install(tmp_path / "second", "bbbbbbb")
    config.engines.append(EngineEntry(name="llama.cpp", path=other, backend="CPU"))

    _, runs = bench(build="bbbbbbb")

    assert [run.engine_build for run in runs] == ["aaaaaaa", "bbbbbbb"]
    with pytest.raises(JobError, match=r"no b1 build .* has aaaaaaa, bbbbbbb CPU"):
        bench(build="b1")
    with pytest.raises(JobError, match=r"asks for Vulkan, but llama\.cpp ran on CPU"):
        bench(backend="Vulkan")


@pytest.fixture
def radeon(bench, config, tmp_path):
    """Give the host a card, and return the file of its power limit."""
    add_amd_card(config.drm_folder, 1, "Radeon", watts=100, limit_w=300)
    devices = {"ROCm0": "0000:01:00.0", "Vulkan0": "0000:01:00.0"}
    stand_in_bench.install(tmp_path / "first", devices=devices)
    return config.drm_folder / "card1/device/hwmon/hwmon3/power1_cap"


def test_a_backend_is_chosen_within_a_build(bench, radeon):
    _, runs = bench(backend="Vulkan,CPU", needs_gpu=True)

    assert [run.details["Backend"] for run in runs] == ["ROCm", "Vulkan", "CPU"]
    assert "-dev none" in runs[2].details["Command"]


def test_layers_replace_the_usual_ones(bench, radeon):
    _, [_, run] = bench(n_gpu_layers=3, batch=64, ubatch=32)

    assert "-ngl 3 -b 64 -ub 32" in run.details["Command"]
    assert "999" not in run.details["Command"]


@pytest.mark.parametrize(
    ("setting", "message"),
    [("n_gpu_layers", "needs a GPU"), ("tensor_parallel", "needs as many cards")],
)
def test_a_setting_that_can_have_no_effect_fails(bench, setting, message):
    with pytest.raises(JobError, match=message):
        bench(**{setting: 2})


def test_a_power_limit_holds_for_its_pass_alone(bench, config, radeon):
    with pytest.raises(JobError, match="does not allow power_limit"):
        bench(power_limit=200)
    config.power_limit = PowerRange(min_w=150, max_w=250)
    with pytest.raises(JobError, match="from 150 to 250 W, not 260"):
        bench(power_limit="200,260")

    receipt, [baseline, limited] = bench(power_limit=200, repetitions=2)

    limits = [each.gpus[0].power_limit_w for each in receipt.passes]
    assert limits == [300, 200, 200, 300]
    assert limited.config == baseline.config.replace("=300", "=200")
    assert int(radeon.read_text()) == 300 * 10**6


def test_a_named_variant_says_what_it_stood_for_without_secrets(bench, config):
    config.variants["fast"] = VariantEntry(
        engine="llama.cpp",
        arguments=["--no-mmap"],
        bench_arguments=["-mmp", "0", "--hf-token", "q7z"],
        environment={"BOOST": "1.5", "MIRROR_KEY": "x9y"},
    )

    receipt, [baseline, named] = bench(variant="fast")

    assert [by_metric(run)["decode_tps"].value for run in (baseline, named)] == [20, 30]
    assert named.config == "boost=1.5 flash_attention=on mmp=0 variant=fast"
    assert "BOOST=1.5" in named.details["Named variant"]
    assert not any(secret in receipt.model_dump_json() for secret in ("q7z", "x9y"))
    with pytest.raises(JobError, match=r"no variant slow of llama\.cpp\. It has fast"):
        bench(variant="slow")


def test_a_named_variant_may_not_undo_a_setting(bench, config):
    config.variants["four"] = VariantEntry(engine="llama.cpp", arguments=["-t", "4"])

    with pytest.raises(JobError, match="a setting a second time"):
        bench(variant="four", threads=1)


@pytest.mark.parametrize(
    "values",
    [
        {"variants": {"a": {"engine": "Ollama", "arguments": ["-x"]}}},
        {"variants": {"a": {"engine": "vLLM"}}},
        {"variants": {"a b": {"engine": "vLLM", "arguments": ["-x"]}}},
        {"power_limit": {"min_w": 300, "max_w": 200}},
    ],
)
def test_a_config_that_cannot_work_is_refused(values):
    with pytest.raises(ValidationError):
        HostConfig.model_validate(values)


def test_scaling_keeps_the_models_own_base(tmp_path):
    (tmp_path / "config.json").write_text('{"rope_theta": 1e6, "rope_scaling": null}')
    used = WeightsUsed(quant="BF16", files=[], sha256="", native_context=4096)
    variant = {"rope_scaling": "yarn", "rope_scale": 2}
    launch = Launch(LocalWeights(tmp_path, used), variant, tmp_path, context=8192)

    assert json.loads(rope_overrides(launch))["rope_parameters"] == {
        "rope_type": "yarn",
        "factor": 2,
        "rope_theta": 1e6,
        "original_max_position_embeddings": 4096,
    }
