"""The lists and the checks follow from the declarations of engines and protocols."""

import re
import subprocess
import sys

import pytest

from results.core.vocabulary.metrics import METRICS
from results.core.vocabulary.protocols import PROTOCOLS
from tests.support import builders
from workers.contract import (
    DEFAULT_ENGINE,
    ENGINE_SPECS,
    PROTOCOL_SPECS,
    EngineBuild,
    JobSpec,
    Receipt,
    as_settings,
    default_quant,
    derive,
    read_settings,
)
from workers.contract.deriving.boot_logs import read_boot
from workers.contract.receipt import Batch, Boot, Command, Exchange, Workload
from workers.contract.specs import Capability, EngineSpec, RunningServerVariant
from workers.contract.specs.log_readers import BootFacts


@pytest.fixture
def declare(monkeypatch):
    """Return a function that declares one more engine for the length of a test."""

    def declare_engine(name, **fields):
        spec = EngineSpec(
            name=name,
            driver="nowhere:Driver",
            variant=RunningServerVariant,
            weights_format="safetensors",
            **fields,
        )
        monkeypatch.setitem(ENGINE_SPECS, name, spec)

    return declare_engine


def test_the_default_engine_is_declared():
    assert DEFAULT_ENGINE in ENGINE_SPECS


@pytest.mark.parametrize("name", ENGINE_SPECS)
def test_an_engine_whose_log_must_say_something_has_a_reader(name):
    engine = ENGINE_SPECS[name]
    if engine.can(Capability.BOOT_LOG) or engine.can(Capability.SPILL):
        assert engine.read_log


@pytest.mark.parametrize("name", PROTOCOLS)
def test_a_protocols_headline_metrics_exist(name):
    assert PROTOCOLS[name].headline
    assert set(PROTOCOLS[name].headline) <= set(METRICS)


@pytest.mark.parametrize("name", PROTOCOL_SPECS)
def test_a_protocol_runs_on_some_engine_with_only_what_it_requires(name):
    protocol = PROTOCOL_SPECS[name]
    required = {"beside": ["Tiny:Q8_0"]} if name == "coresidency" else {}

    options, variant = read_settings(protocol.engines[0], name, required)

    assert options == protocol.options(**required).model_dump()
    assert variant == {}


def test_the_site_knows_the_workers_protocols_and_reported():
    assert list(PROTOCOLS) == [*PROTOCOL_SPECS, "reported"]


def test_the_contract_loads_no_driver_and_no_runner():
    program = "import sys, workers.contract; print(*sys.modules)"
    ran = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    )
    loaded = ran.stdout.split()
    assert "workers.contract.specs" in loaded
    assert "workers.engines" not in loaded
    assert "workers.protocols" not in loaded


def test_an_engine_runs_the_protocols_whose_needs_it_meets(declare):
    declare("Newcomer", capabilities=[Capability.BOOT_LOG])

    assert read_settings("Newcomer", "footprint", {}) == ({}, {})
    with pytest.raises(ValueError, match=r"spill runs on .*; not on Newcomer\."):
        read_settings("Newcomer", "spill", {})


@pytest.mark.parametrize(
    ("engine", "quant"),
    [("llama.cpp", "Q4_K_M"), ("Ollama", "Q4_K_M"), ("vLLM", "AUTO"), ("?", "AUTO")],
)
def test_the_default_quant_suits_the_engine(engine, quant):
    assert default_quant(engine) == quant


def test_settings_are_split_into_options_and_a_variant():
    given = {"depth": "0, 64", "output_tokens": 8, "ctx": "512", "thinking": True}

    options, variant = read_settings("Ollama", "bench", given)

    assert options == {
        "prompt_tokens": [512, 8192],
        "output_tokens": [8],
        "depth": [0, 64],
        "repetitions": 5,
    }
    assert variant == {"ctx": 512, "thinking": "on"}


@pytest.mark.parametrize(
    ("engine", "protocol", "given", "message"),
    [
        ("?", "bench", {}, "The engines are llama.cpp, Ollama, vLLM, SGLang, "),
        ("vLLM", "reported", {}, "; not 'reported'."),
        ("Ollama", "ladder", {}, "ladder runs on llama.cpp; not on Ollama."),
        ("vLLM", "spill", {}, "spill runs on llama.cpp, Ollama"),
        ("openai", "footprint", {}, "; not on openai."),
        ("llama.cpp", "ladder", {"ctx": 512}, "takes no other variant."),
        ("llama.cpp", "bench", {"thinking": "on", "ctx": 512}, "has no ctx;"),
        ("vLLM", "footprint", {"cxt": 512}, "footprint on vLLM takes thinking, "),
    ],
)
def test_a_refusal_says_what_is_wrong(engine, protocol, given, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        read_settings(engine, protocol, given)


def test_settings_are_written_as_arguments_for_a_shell():
    settings = {"prompt": "Say hi.", "depth": [0, 64], "prompt_tokens": []}
    assert as_settings(settings) == "--set depth=0,64 --set 'prompt=Say hi.'"


def read_a_spill(log, boot):
    return BootFacts(backend="Metal", gpu_count=4, spilled_gib=2)


def test_declaring_an_engine_leaves_a_running_servers_receipt_as_it_was(declare):
    exchange = Exchange(sent_s=0, ended_s=2, output_tokens=100)
    batch = Batch(
        workload=Workload(output_tokens=100), metrics=["live_tps"], exchanges=[exchange]
    )
    content = builders.receipt(
        JobSpec(model="Tiny", quant="AUTO", engine="openai", protocol="live"),
        engine=EngineBuild(name="Newcomer"),
        weights=None,
        commands=[],
        boots=[Boot(served_model="tiny")],
        batches=[batch],
    )
    [before] = derive(Receipt.model_validate_json(content))

    declare("Newcomer", read_log=read_a_spill)

    [after] = derive(Receipt.model_validate_json(content))
    assert before.has_figure
    assert after == before


def test_a_new_engines_reader_reads_its_logs(declare):
    declare("Newcomer", read_log=read_a_spill)
    log = Command(argv=["newcomer"], exit_code=0, stdout="", stderr="")

    facts = read_boot("Newcomer", Boot(served_model="tiny", log=log))

    assert facts.spilled_gib == 2


def test_the_sizes_that_ollama_reports_count_even_without_a_log():
    boot = Boot(served_model="tiny", reported={"size": 3 * 2**30, "size_vram": 2**30})
    assert read_boot("Ollama", boot).spilled_gib == 2


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"depth": "0,x"}, r"^depth \(item 2\): Input should be [^.]*\.$"),
        ({"cxt": 512}, r"bench on llama.cpp takes (?!.*\b(ctx|thinking)\b).*threads"),
    ],
)
def test_a_refusal_lists_only_settings_that_would_be_taken(given, message):
    with pytest.raises(ValueError, match=message):
        read_settings("llama.cpp", "bench", given)
