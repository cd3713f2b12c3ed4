"""A host gets a build that can use its GPU, or takes no GPU job on that engine."""

import platform

import pytest
from rattler import MatchSpec, PackageRecord
from rattler.package.build_string import BuildString

from workers.compiling import registry
from workers.contract import Gpu, JobSpec
from workers.core.config import EngineEntry
from workers.core.errors import JobError
from workers.core.progress import Tracker
from workers.engines import find_engine, is_cpu_only, packages
from workers.host.reporting import host_report
from workers.measuring.measure import measure

# Build strings of conda-forge's llama.cpp and Ollama.
CPU = {"cpu_mkl_h261e0c4_0", "cpu_hacd46da_0"}
CUDA_12 = {"cuda129_heccb243_0", "cuda_129h63bc95c_0"}
CUDA_13 = {"cuda130_he6c2680_0", "cuda_130h9684303_0"}


@pytest.fixture(autouse=True)
def bare_linux(monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Linux")
    monkeypatch.setenv("PATH", "")


def nvidia(compute_capability):
    return Gpu(name="Card", vendor="NVIDIA", compute_capability=compute_capability)


def allowed_builds(gpus):
    spec = MatchSpec(f"engine ==1 {packages.variant_for(gpus)}", strict=True)
    allowed = set()
    for build in CPU | CUDA_12 | CUDA_13:
        if spec.matches(
            PackageRecord("engine", "1", BuildString(build), 0, "linux-64")
        ):
            allowed.add(build)
    return allowed


@pytest.mark.parametrize(
    ("gpus", "builds"),
    [
        ([], CPU),
        ([Gpu(name="Radeon", vendor="AMD")], CPU),
        ([nvidia(6.1)], CUDA_12),
        ([nvidia(8.9), nvidia(7.0)], CUDA_12),
        ([nvidia(7.5)], CUDA_12 | CUDA_13),
        ([nvidia(12.0)], CUDA_12 | CUDA_13),
        ([nvidia(None)], CUDA_12 | CUDA_13),
    ],
)
def test_the_variant_has_kernels_for_every_card(gpus, builds):
    assert allowed_builds(gpus) == builds


def test_a_mac_takes_its_only_variant(monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    assert packages.variant_for([]) == "*"


@pytest.mark.parametrize("is_installed", [False, True])
def test_ollama_on_amd_is_reported_and_fails_before_a_download(
    config, amd_card, is_installed
):
    config.drm_folder = amd_card
    if is_installed:
        prefix = config.cache / "engines" / "ollama-0.24.0-cpu"
        (prefix / "bin").mkdir(parents=True)
        (prefix / "bin/ollama").symlink_to("/bin/true")
        (prefix / ".complete").touch()
    job = JobSpec(
        model="Tiny", quant="Q8_0", engine="Ollama", protocol="live", needs_gpu=True
    )

    assert host_report(config).cpu_only_engines == ["Ollama"]
    with pytest.raises(JobError, match="this host's Ollama runs only on the CPU"):
        measure(job, config, Tracker())


def test_a_hosts_own_ollama_is_trusted_with_the_gpu(config, amd_card, tmp_path):
    config.drm_folder = amd_card
    config.engines = [EngineEntry(name="Ollama", path=tmp_path)]

    assert find_engine("Ollama", config, Tracker(), needs_gpu=True)


@pytest.mark.parametrize("may_install", [True, False])
def test_a_compiled_cpu_build_does_not_hide_the_package(config, may_install):
    config.install_engines = may_install
    registry.folder_of("llama.cpp", "0123abc", "CPU", config).mkdir(parents=True)

    assert is_cpu_only("llama.cpp", config) is not may_install


def test_a_gpu_job_passes_over_a_newer_cpu_build(config, tmp_path):
    config.engines = [EngineEntry(name="llama.cpp", path=tmp_path)]
    compiled = registry.folder_of("llama.cpp", "0123abc", "CPU", config)
    compiled.mkdir(parents=True)

    assert find_engine("llama.cpp", config, Tracker()).entry.path == compiled
    for_gpu = find_engine("llama.cpp", config, Tracker(), needs_gpu=True)
    assert for_gpu.entry.path == tmp_path
