"""Coresidency and swap, on a llama.cpp that scripted servers play on a made-up card."""

from contextlib import contextmanager
from types import SimpleNamespace

import psutil
import pytest

from tests.support.cards import GIB, add_amd_card
from tests.support.files import write_gguf
from tests.support.scripted_server import Script
from tests.workers.conftest import measured
from workers.client.dialects import OpenAI
from workers.client.timing import Endpoint
from workers.contract import JobSpec
from workers.contract.receipt import Boot, Command
from workers.core.config import EngineEntry, WeightsEntry
from workers.core.errors import CrashError, JobError, RefusedError, TransientError
from workers.engines.base import Server
from workers.engines.llama_cpp import LlamaCpp
from workers.system import page_cache, processes
from workers.system.devices import usual_devices
from workers.system.power.hwmon import AmdCard

JOB = JobSpec(model="Big", quant="Q8_0", engine="llama.cpp", protocol="coresidency")
SMALL_SET = {"beside": "Small:Q8_0", "output_tokens": 12, "repetitions": 2}
TOKEN_S = {"Big": 0.006, "Small": 0.002}
GIB_TAKEN = {"Big": 6, "Small": 2}
NO_ROOM = "error loading model: unable to allocate ROCm0 buffer"


class Card:
    """It fills as models are loaded, and says what happens when one is."""

    def __init__(self, config, folder):
        self.config = config
        self.memory_file = folder / "card1/device/mem_info_vram_used"
        self.loaded = []
        self.is_used = True
        self.on_load = lambda name: 30  # the layers that it takes, of 30

    def _log(self, layers):
        buffer = "ROCm0" if self.is_used else "CPU"
        text = (
            "print_info: file size = 3.00 GiB\n"
            f"load_tensors: offloaded {layers}/30 layers to GPU\n"
            f"load_tensors: {buffer} model buffer size = {layers * 102.4:.2f} MiB\n"
        )
        return Command(argv=["llama-server"], exit_code=0, stdout="", stderr=text)

    def _show_memory(self):
        used = sum(GIB_TAKEN[name] for name in self.loaded)
        self.memory_file.write_text(f"{(1 + used) * GIB}\n")

    @contextmanager
    def serve(self, launch, tracker):
        name = launch.path.stem
        log = self._log(self.on_load(name))
        self.loaded.append(name)
        self._show_memory()
        try:
            with (
                processes.started(["sleep", "300"]) as process,
                Script(model=name, token_s=TOKEN_S[name]) as script,
            ):
                endpoint = Endpoint(script.url, OpenAI(name), "/models", 30)
                devices = usual_devices(self.config) if self.is_used else []
                boot = Boot(log=log, served_model=name, load_s=0.001)
                yield Server(endpoint, boot, process, devices)
        finally:
            self.loaded.remove(name)
            self._show_memory()


@pytest.fixture
def card(config, tmp_path, monkeypatch):
    memory = {"mem_info_vram_used": GIB, "mem_info_vram_total": 16 * GIB}
    config.drm_folder = add_amd_card(tmp_path / "drm", 1, "Radeon", watts=149, **memory)
    config.engines = [EngineEntry(name="llama.cpp", path=tmp_path)]
    for name in TOKEN_S:
        path = tmp_path / f"{name}.gguf"
        write_gguf(path)
        config.weights.append(WeightsEntry(model=name, quant="Q8_0", path=path))
    made = Card(config, config.drm_folder)
    monkeypatch.setattr(LlamaCpp, "serve", made.serve)
    monkeypatch.setattr(AmdCard, "interval_s", 0.01)
    return made


def figures(run, scenario):
    return {one.metric: one for one in run.figures if one.scenario == scenario}


def test_each_model_gets_a_run_and_the_first_has_the_sets_figures(card, config):
    receipt, [big, small] = measured(JOB, config, **SMALL_SET)

    assert (big.model, small.model) == ("Big", "Small")
    assert "beside=Small:Q8_0" in big.config
    assert "beside=Big:Q8_0" in small.config
    assert figures(small, "alone")["memory_gib"].value == 2
    assert figures(big, "together")["memory_gib"].value == 8
    assert figures(big, "together")["power_w"].value == 149
    for run in (big, small):
        for scenario in ("alone", "idle", "together"):
            assert figures(run, scenario)["ttft_ms"].n >= 2
    slow, fast = (record.phases[2].batch.exchanges for record in receipt.passes)
    assert fast[-1].ended_s > slow[-1].sent_s  # it never left the other alone
    assert card.loaded == []


@pytest.mark.parametrize("error", [JobError(NO_ROOM), CrashError("Ended by SIGABRT.")])
def test_a_set_that_does_not_fit_is_a_result_in_the_engines_words(card, config, error):
    def refuse_a_second(name):
        if card.loaded:
            raise error
        return 30

    card.on_load = refuse_a_second

    _, runs = measured(JOB, config, **SMALL_SET)

    for run in runs:
        assert figures(run, "alone")["ttft_ms"].value
        together = figures(run, "together")["decode_tps"]
        assert together.outcome == "skipped"
        assert together.note.endswith(f"Small:Q8_0 did not load. {error}")


def test_a_fault_that_may_pass_is_not_taken_for_a_full_card(card, config):
    def hang_beside_another(name):
        if card.loaded:
            raise TransientError("llama.cpp was not ready after 5 s.")
        return 30

    card.on_load = hang_beside_another

    with pytest.raises(TransientError, match="not ready"):
        measured(JOB, config, **SMALL_SET)


def test_a_set_that_spills_is_measured_and_says_by_how_much(card, config):
    card.on_load = lambda name: 20 if card.loaded else 30

    _, [big, small] = measured(JOB, config, **SMALL_SET)

    spilled = figures(small, "together")["spilled_gib"]
    assert (small.protocol, spilled.value) == ("coresidency", 1)
    assert "offloaded 20/30 layers" in spilled.note
    assert "spilled_gib" not in figures(big, "together")


@pytest.mark.parametrize("refused", ["Big", "Small"])
def test_a_refusal_is_filed_under_the_model_that_was_refused(card, config, refused):
    def refuse(name):
        if name == refused:
            log = Command(argv=["llama-server"], exit_code=1, stdout="", stderr="")
            raise RefusedError("unknown model architecture: 'zorba'", log)
        return 30

    card.on_load = refuse

    _, runs = measured(JOB, config, **SMALL_SET)

    assert [run.model for run in runs if run.figures[0].outcome == "refused"] == [
        refused
    ]
    [other] = [run for run in runs if run.model != refused]
    assert "zorba" in figures(other, "together")["decode_tps"].note


def test_a_set_that_would_exhaust_the_host_is_not_started(card, config, monkeypatch):
    card.is_used = False
    neighbours = []
    card.on_load = lambda name: neighbours.extend(card.loaded) or 0
    nearly_full = SimpleNamespace(total=8 * GIB, available=1024)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: nearly_full)

    _, [big, _] = measured(JOB, config, **SMALL_SET)

    assert "It was not started" in figures(big, "together")["decode_tps"].note
    assert figures(big, "alone")["power_w"].outcome == "skipped"
    assert neighbours == []


@pytest.mark.parametrize(("left", "outcome"), [(0, "ok"), (0.5, "skipped")])
def test_a_swap_is_cold_only_if_eviction_worked(
    card, config, monkeypatch, left, outcome
):
    monkeypatch.setattr(page_cache, "evict", lambda paths: left)

    receipt, [run] = measured(
        JOB, config, protocol="swap", beside="Small:Q8_0", repetitions=1
    )

    cold, _, change = receipt.passes[0].starts
    assert cold.resident_share == left
    assert figures(run, "cold")["swap_s"].outcome == outcome
    assert figures(run, "warm")["swap_s"].value >= 0.01
    assert figures(run, "from Small:Q8_0")["swap_s"].value > change.stop_s > 0


@pytest.mark.parametrize(("left", "loads"), [(0, {"cold", "warm"}), (0.5, {"warm"})])
def test_so_is_the_load_of_a_prompt_run(card, config, monkeypatch, left, loads):
    monkeypatch.setattr(page_cache, "evict", lambda paths: left)

    _, [run] = measured(JOB, config, protocol="prompt", output_tokens=12)

    assert {one.scenario for one in run.figures if one.metric == "load_s"} == loads


def test_a_failed_warm_pass_leaves_the_cold_figures(card, config):
    starts = []

    def fail_the_second_start(name):
        starts.append(name)
        if len(starts) > 1:
            raise JobError("No prefix cache for this model.")
        return 30

    card.on_load = fail_the_second_start

    _, [run] = measured(JOB, config, protocol="depth", depth=200, output_tokens=12)

    assert figures(run, "")["ttft_ms"].value
    assert "No prefix cache" in figures(run, "")["warm_ttft_ms"].note


def test_so_does_a_warm_pass_that_meets_the_time_limit(card, config, monkeypatch):
    serve = card.serve

    def serve_until_the_limit(engine, launch, tracker):
        if launch.prefix_cache:
            tracker.limit_job(0)
        return serve(launch, tracker)

    monkeypatch.setattr(LlamaCpp, "serve", serve_until_the_limit)

    _, [run] = measured(JOB, config, protocol="depth", depth=200, output_tokens=12)

    assert figures(run, "")["ttft_ms"].value
    assert "this host's limit" in figures(run, "")["warm_ttft_ms"].note


def test_a_quant_beside_is_judged_like_the_jobs_own_before_anything_runs(card, config):
    card.on_load = lambda name: pytest.fail(f"{name} was loaded.")

    for asked in ({"quant": "q9_z"}, {"beside": "Small:q9_z"}):
        with pytest.raises(JobError, match="this host has no Q9_Z file"):
            measured(JOB, config, **SMALL_SET | asked)
