"""llama.cpp's real Vulkan path runs on lavapipe, Mesa's GPU in software."""

import re

import pytest

from tests.support import random_models
from tests.support.servers import PROGRAMS, conda_programs
from tests.workers.conftest import by_metric, measured
from workers.commands.doctor import examine
from workers.contract import JobSpec
from workers.contract.deriving.boot_logs import read_boot
from workers.core.config import EngineEntry, WeightsEntry, load_config
from workers.core.errors import JobError
from workers.core.progress import Tracker
from workers.engines import find_engine

pytestmark = pytest.mark.slow

JOB = JobSpec(
    id=1,
    model="Tiny",
    quant="F16",
    hardware="Card A",
    needs_gpu=True,
    engine="llama.cpp",
    protocol="live",
)
BENCH = {"protocol": "bench", "prompt_tokens": 2, "output_tokens": 2, "repetitions": 1}
LIVE = {"output_tokens": 8, "repetitions": 2, "pause_s": 0}


@pytest.fixture
def host(monkeypatch, tmp_path, amd_card):
    """Return a host with a dense model, lavapipe, and a card that is left idle."""
    drivers = conda_programs("mesa-lavapipe").parent / "share/vulkan/icd.d"
    monkeypatch.setenv("VK_DRIVER_FILES", str(next(drivers.glob("lvp_icd.*json"))))
    monkeypatch.setenv("GGML_VK_VISIBLE_DEVICES", "0")
    # Shaders for matrix cores take twice as long to compile.
    monkeypatch.setenv("GGML_VK_DISABLE_COOPMAT", "1")
    monkeypatch.setenv("GGML_VK_DISABLE_COOPMAT2", "1")
    monkeypatch.setenv("MESA_SHADER_CACHE_DIR", str(PROGRAMS / "shaders"))
    config = load_config()
    config.drm_folder = amd_card
    config.compile_kernels = False
    use_model(config, tmp_path / "dense.gguf")
    return config


def use_model(host, path, **kind):
    random_models.write_qwen(path, **kind)
    host.weights = [WeightsEntry(model="Tiny", quant="F16", path=path)]


def spilled_mib(receipt):
    return 1024 * read_boot("llama.cpp", receipt.passes[0].boots[0]).spilled_gib


def is_flagged_slow(run):
    return "slow_cpu_build" in by_metric(run)["decode_tps"].flags


def lacks_avx(receipt):
    built_with = receipt.passes[0].engine.cpu_features
    return "AVX" in receipt.machine.cpu_features and "AVX" not in built_with


def test_a_model_that_fits_is_no_spill_and_takes_no_other_cards_watts(host):
    receipt, [run] = measured(
        JOB, host, protocol="sustained", output_tokens=8, repetitions=1
    )

    assert "will be overridden" in receipt.passes[0].boots[0].log.stderr
    assert run.protocol == "sustained"
    assert run.config == "backend=Vulkan flash_attention=on"
    assert run.engine_build == "b9222"
    assert run.gpu_count == 1
    assert run.details["GPUs used"].startswith("llvmpipe")
    assert by_metric(run)["decode_tps"].output_tokens_seen == 8
    assert by_metric(run)["power_w"].outcome == "skipped"
    assert not is_flagged_slow(run)


def test_a_dense_model_with_a_layer_left_out_is_a_spill(host, monkeypatch):
    monkeypatch.setenv("LLAMA_ARG_N_GPU_LAYERS", "2")

    receipt, [run] = measured(JOB, host, **LIVE)

    assert run.protocol == "spill"
    assert "n_gpu_layers=2" in run.config
    # One layer is 0.31 MiB, and the token embeddings are 0.13.
    assert spilled_mib(receipt) == pytest.approx(0.44, abs=0.02)
    assert is_flagged_slow(run) == lacks_avx(receipt)


def test_only_the_experts_that_were_moved_count_as_spilled(host, monkeypatch, tmp_path):
    use_model(host, tmp_path / "moe.gguf", experts=True)
    monkeypatch.setenv("LLAMA_ARG_OVERRIDE_TENSOR", "exps=CPU")

    receipt, [run] = measured(JOB, host, **LIVE)

    assert run.protocol == "spill"
    assert spilled_mib(receipt) == pytest.approx(
        random_models.EXPERTS_MIB + 0.13, abs=0.02
    )
    assert float(by_metric(run)["spilled_gib"].value) == 0.006
    assert is_flagged_slow(run) == lacks_avx(receipt)


@pytest.mark.parametrize("settings", [BENCH, LIVE])
def test_a_class_with_no_gpu_leaves_the_gpu_alone(host, settings):
    receipt, [run] = measured(JOB, host, needs_gpu=False, **settings)

    assert "-dev none" in run.details["Command"]
    assert receipt.passes[0].engine.backend == "CPU"
    assert receipt.passes[0].gpus == []
    assert run.config == "flash_attention=on"
    assert run.gpu_count is None


def test_a_cuda_build_that_fell_back_to_vulkan_says_so(host):
    folder = find_engine("llama.cpp", host, Tracker()).entry.path
    host.engines = [EngineEntry(name="llama.cpp", path=folder, backend="CUDA")]

    _, [run] = measured(JOB, host, **BENCH)

    assert "-dev Vulkan0" in run.details["Command"]
    assert "-fa 1" in run.details["Command"]
    assert run.config == "backend=Vulkan flash_attention=on"


@pytest.mark.parametrize(
    ("chosen", "given", "count"),
    [("", "Vulkan0,Vulkan1", 2), ("Vulkan1", "Vulkan1", 1)],
)
def test_the_count_is_of_the_devices_given(host, monkeypatch, chosen, given, count):
    monkeypatch.setenv("GGML_VK_VISIBLE_DEVICES", "0,0")
    if chosen:
        monkeypatch.setenv("LLAMA_ARG_DEVICE", chosen)

    _, [run] = measured(JOB, host, protocol="footprint")

    assert f"-dev {given}" in run.details["Command"]
    assert run.gpu_count == count
    assert run.config == "backend=Vulkan flash_attention=on"


def test_doctor_names_the_device_that_a_job_would_use(host, capsys):
    host.compile_kernels = True  # as a host has it, so the two must work together

    with pytest.raises(JobError, match="1 thing is missing"):  # the site
        examine(host)

    said = capsys.readouterr().out
    assert "llama.cpp b9222 ran a tiny model on Vulkan." in said
    assert re.search(r"It uses llvmpipe.*\(Vulkan0\), with no power reading", said)


def test_layers_that_are_left_out_on_purpose_are_no_spill(host):
    # The CPU writes a few tokens so fast that they would pass for a buffered stream.
    longer = LIVE | {"output_tokens": 128}
    receipt, runs = measured(JOB, host, n_gpu_layers="0,2", **longer)

    assert [run.protocol for run in runs] == ["live"] * 3
    assert all(by_metric(run)["decode_tps"].value for run in runs)
    assert read_boot("llama.cpp", receipt.passes[2].boots[0]).spilled_gib
