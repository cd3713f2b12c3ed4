"""A host whose llama.cpp is a stand-in, and a small bench job for it."""

import pytest

from tests.support import stand_in_bench
from tests.support.cards import play_nvml
from tests.support.files import write_gguf
from tests.workers.conftest import measured
from workers.contract import JobSpec
from workers.core.config import EngineEntry, WeightsEntry


@pytest.fixture
def bench(config, tmp_path, monkeypatch):
    """Return a function that measures the job with some settings."""
    play_nvml(monkeypatch, [])
    config.drm_folder = tmp_path / "drm"
    folder = stand_in_bench.install(tmp_path / "first")
    config.engines = [EngineEntry(name="llama.cpp", path=folder)]
    path = write_gguf(tmp_path / "Tiny-Q8_0.gguf")
    config.weights = [WeightsEntry(model="Tiny", quant="Q8_0", path=path)]
    job = JobSpec(model="Tiny", quant="Q8_0", engine="llama.cpp", protocol="bench")
    small = {"prompt_tokens": 8, "output_tokens": 4, "repetitions": 1}
    return lambda **settings: measured(job, config, **small | settings)
