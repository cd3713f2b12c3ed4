"""Sweeps, their rounds, and the variants that draw on what a host has."""

import json
import signal
from types import SimpleNamespace

import pytest
from pydantic import ValidationError

from tests.support import stand_in_bench
from tests.support.cards import add_amd_card
from tests.support.files import write_gguf
from tests.workers.conftest import by_metric, cause_of_the_gap
from workers.contract import JobSpec, read_settings
from workers.contract.receipt import WeightsUsed
from workers.core import progress
from workers.core.config import EngineEntry, HostConfig, PowerRange, VariantEntry
from workers.core.errors import CrashError, JobError, TransientError
from workers.engines.base import Launch, LocalWeights
from workers.engines.rope import rope_arguments, rope_overrides
from workers.measuring import passes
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


def test_a_value_that_fails_is_a_gap(bench, monkeypatch):
    monkeypatch.setenv("STAND_IN_FAILS_AT", "64")

    _, [_, works, fails] = bench(threads="1,64")

    assert by_metric(works)["decode_tps"].value == 10
    [gap] = fails.figures
    assert gap.outcome == "failed"
    assert "out of memory" in gap.note
    assert "out of memory" in cause_of_the_gap(bench(threads=64))


def test_a_baseline_that_fails_is_a_gap_unless_nothing_runs(bench, monkeypatch):
    monkeypatch.setenv("STAND_IN_FAILS_AT", "2")  # the usual number of threads

    receipt, [baseline, *variants] = bench(threads="1,4", repetitions=2)

    [gap] = baseline.figures
    assert (gap.outcome, len(receipt.passes)) == ("failed", 5)
    assert "out of memory" in gap.note
    assert [by_metric(run)["decode_tps"].value for run in variants] == [10, 40]
    assert {run.baseline for run in variants} == {baseline.run}
    for settings in ({"threads": 2}, {}):
        with pytest.raises(JobError, match="out of memory"):
            bench(**settings)


def test_a_crash_is_a_gap_and_is_tried_again_only_if_nothing_ran(bench, monkeypatch):
    monkeypatch.setenv("STAND_IN_SIGNAL", str(signal.SIGKILL.value))
    monkeypatch.setenv("STAND_IN_FAILS_AT", "64")
    assert "ended by SIGKILL" in cause_of_the_gap(bench(threads=64))

    monkeypatch.setenv("STAND_IN_FAILS_AT", "2")
    with pytest.raises(TransientError, match="ended by SIGKILL"):
        bench(threads=2)


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("STAND_IN_SIGNAL", str(signal.SIGTERM.value), "ended by SIGTERM"),
        ("STAND_IN_SAYS", "error: No space left on device", "ran full"),
    ],
)
def test_the_hosts_own_trouble_is_no_gap(bench, monkeypatch, name, value, cause):
    monkeypatch.setenv("STAND_IN_FAILS_AT", "64")
    monkeypatch.setenv(name, value)

    with pytest.raises(TransientError, match=cause):
        bench(threads=64)


def test_a_variant_that_hangs_is_a_gap(bench, config, monkeypatch):
    monkeypatch.setenv("STAND_IN_FAILS_AT", "64")
    monkeypatch.setenv("STAND_IN_HANGS", "yes")
    run_protocol = passes._run_protocol

    def impatient_with_the_variant(session):
        config.engine_silence_s = 0.1 if session.record.variant else 3600
        run_protocol(session)

    monkeypatch.setattr(passes, "_run_protocol", impatient_with_the_variant)

    measurement = bench(threads=64, repetitions=2)

    assert "llama-bench hangs" in cause_of_the_gap(measurement)
    assert by_metric(measurement.runs[0])["decode_tps"].n == 2


@pytest.fixture
def passes_take(config, monkeypatch):
    """Return a function that says how many of a job's ten hours each pass takes."""
    config.job_timeout_s = 10 * 3600
    clock = SimpleNamespace(now=0)
    for module in (progress, passes):
        monkeypatch.setattr(module, "monotonic", lambda: clock.now)
    run_protocol = passes._run_protocol
    hours = []

    def take_time(session):
        clock.now += 3600 * hours.pop(0)
        run_protocol(session)

    monkeypatch.setattr(passes, "_run_protocol", take_time)
    return lambda *each: hours.extend(each)


@pytest.mark.parametrize(
    ("hours", "counts"),
    [
        ((2, 2, 2, 2), [2, 2]),  # a third round is not begun
        ((1, 1, 1, 1, 1, 9), [3, 2]),  # it is, and turns out longer
    ],
)
def test_rounds_past_the_time_limit_are_left_out(bench, passes_take, hours, counts):
    passes_take(*hours)

    _, runs = bench(threads=1, repetitions=5)

    assert [by_metric(run)["decode_tps"].n for run in runs] == counts
    assert {figure.outcome for run in runs for figure in run.figures} == {"ok"}
    assert "time limit cut 3 rounds" in runs[1].details["Cut short"]


def test_configs_that_never_got_their_turn_are_gaps(bench, passes_take):
    passes_take(4, 4, 4)

    _, [_, finished, *late] = bench(threads="1,3,4", repetitions=2)

    assert by_metric(finished)["decode_tps"].value == 10
    notes = [figure.note for run in late for figure in run.figures]
    assert notes == ["The job did not end within this host's limit of 36000 s."] * 2


@pytest.mark.parametrize("settings", [{}, {"threads": 1}])
def test_a_job_that_finishes_nothing_in_time_fails(bench, passes_take, settings):
    passes_take(11)

    with pytest.raises(TransientError, match="within this host's limit"):
        bench(**settings)


def test_a_stopped_job_leaves_no_gap(bench, monkeypatch):
    def crash_as_it_stops(session):
        if session.record.variant:
            session.tracker.stop("It was cancelled.")
            raise CrashError("The engine died.")

    monkeypatch.setattr(passes, "_run_protocol", crash_as_it_stops)

    with pytest.raises(TransientError, match="died"):
        bench(threads=1)


@pytest.mark.parametrize(
    ("protocol", "plain", "rounds"),
    [
        ("prompt", 1, 5),
        ("sustained", 2, 5),
        ("spill", 1, 3),
        ("suite", 1, 3),
        ("depth", 2, 2),
    ],
)
def test_an_experiment_has_more_repetitions_unless_they_are_given(
    protocol, plain, rounds
):
    def repetitions(**given):
        return read_settings("llama.cpp", protocol, given)[0]["repetitions"]

    assert repetitions() == repetitions(threads=2, repetitions=plain) == plain
    assert repetitions(threads=2) == rounds


def test_a_build_is_chosen_and_never_replaced(bench, config, tmp_path):
    other = stand_in_bench.install(tmp_path / "second", "bbbbbbb")
    config.engines.append(EngineEntry(name="llama.cpp", path=other, backend="CPU"))

    _, runs = bench(build="bbbbbbb")

    assert [run.engine_build for run in runs] == ["aaaaaaa", "bbbbbbb"]
    with pytest.raises(JobError, match=r"no b1 build .* has aaaaaaa, bbbbbbb CPU"):
        bench(build="b1")
    cause = cause_of_the_gap(bench(backend="Vulkan"))
    assert "asks for Vulkan, but llama.cpp ran on CPU" in cause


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
    assert message in cause_of_the_gap(bench(**{setting: 2}))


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


def test_a_gap_keeps_the_limit_that_was_asked_for(bench, config, radeon, monkeypatch):
    monkeypatch.setenv("STAND_IN_FAILS_AT", "64")
    config.power_limit = PowerRange(min_w=150, max_w=250)
    config.engines[0].backend = "ROCm"

    _, [_, gap] = bench(power_limit=200, threads=64)

    assert gap.config == "power_limit_w=200 threads=64"


def test_nothing_is_measured_while_a_limited_card_is_missing(bench, config):
    note = config.home / "power-limits/0000:999:00.0.json"
    note.parent.mkdir(parents=True)
    note.write_text('{"address": "0000:999:00.0", "usual_w": 300, "set_w": 200}')

    with pytest.raises(TransientError, match="is missing, and may be left at 200 W"):
        bench()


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

    cause = cause_of_the_gap(bench(variant="four", threads=1))

    assert "a setting a second time" in cause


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


def gguf_launch(folder, **parts):
    path = write_gguf(folder / "tiny.gguf", **parts)
    used = WeightsUsed(quant="Q8_0", files=[], sha256="", native_context=2048)
    used.architecture = "llama"
    return Launch(LocalWeights(path, used), {"rope_scaling": "yarn"}, folder, 8192)


@pytest.mark.parametrize(
    ("parts", "kind"),
    [
        ({"rope": {"scaling.type": "yarn", "scaling.factor": 32.0}}, "yarn"),
        ({"rope": {"scale_linear": 4.0}}, "linear"),
        ({"tensor_name": "rope_freqs.weight"}, "by frequency"),
    ],
)
def test_a_ggufs_own_scaling_is_not_replaced(tmp_path, parts, kind):
    with pytest.raises(JobError, match=rf"RoPE scaling of its own \({kind}\)"):
        rope_arguments(gguf_launch(tmp_path, **parts))


@pytest.mark.parametrize(
    "rope", [{}, {"scaling.type": "none"}, {"scaling.factor": 1.0}]
)
def test_a_gguf_without_scaling_is_stretched(tmp_path, rope):
    arguments = rope_arguments(gguf_launch(tmp_path, rope=rope))

    assert arguments[-1] == "llama.context_length=int:8192"
