"""NVIDIA's cards are read through a stand-in for NVML."""

import pynvml
import pytest

from tests.support.cards import NvidiaCard, play_nvml, refusing
from workers.system import power
from workers.system.devices import devices_taken, memory_in_use, usual_devices
from workers.system.machine import describe_machine
from workers.system.sampling import read_cards


@pytest.fixture
def cards(monkeypatch, config, tmp_path):
    config.drm_folder = tmp_path / "drm"
    made = [NvidiaCard("A", "GPU-8932f937-d72c"), NvidiaCard("B", "GPU-8f01c5aa-4106")]
    play_nvml(monkeypatch, made)
    return made


def names(config):
    return [gpu.name for gpu in describe_machine(config).gpus]


def test_nvml_reads_milliwatts_and_may_answer_not_supported(cards, config):
    cards[1].watts = 287.5
    cards[1].limit_w = None

    with power.cards(config) as [_, card]:
        watts = card.watts()
        gpu = card.describe()

    assert watts == 287.5
    assert card.address == "0000:a1:00.0"
    assert gpu.memory_gib == 24
    assert gpu.compute_capability == 8.9
    assert gpu.power_limit_w is None


@pytest.mark.parametrize(
    ("variable", "visible", "is_a_problem"),
    [
        ("1", ["B"], False),
        ("1, 0", ["B", "A"], False),
        ("GPU-8f01c5aa-4106", ["B"], False),
        ("GPU-8f", ["B"], False),
        ("", [], False),
        ("0,-1,1", ["A"], False),
        ("GPU-8", [], True),
        ("2", [], True),
        ("MIG-unknown", [], True),
    ],
)
def test_the_variable_is_read_as_cuda_reads_it(
    cards, config, monkeypatch, variable, visible, is_a_problem
):
    not_found = refusing(pynvml.NVML_ERROR_NOT_FOUND)
    monkeypatch.setattr(pynvml, "nvmlDeviceGetHandleByUUID", not_found)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", variable)
    assert names(config) == visible
    assert bool(describe_machine(config).gpu_problems) is is_a_problem


def test_a_mig_slice_is_a_gpu_without_watts(cards, config, monkeypatch):
    part = NvidiaCard("B MIG 1g.5gb", "MIG-c6d4f1ef")
    monkeypatch.setattr(pynvml, "nvmlDeviceGetHandleByUUID", {part.uuid: part}.get)
    monkeypatch.setattr(
        pynvml, "nvmlDeviceGetDeviceHandleFromMigDeviceHandle", lambda _: cards[1]
    )
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", part.uuid)

    [device] = usual_devices(config)

    assert str(device) == "B MIG 1g.5gb, with no power reading"


def test_a_lost_card_is_named_and_the_other_stays(cards, config):
    cards[0].is_lost = True
    assert names(config) == ["B"]
    assert describe_machine(config).gpu_problems == [
        "NVIDIA card 0 cannot be used: GPU is lost."
    ]


@pytest.mark.parametrize(
    ("code", "has_a_card", "is_a_problem"),
    [
        (pynvml.NVML_ERROR_LIBRARY_NOT_FOUND, False, False),
        (pynvml.NVML_ERROR_LIBRARY_NOT_FOUND, True, True),
        (pynvml.NVML_ERROR_LIB_RM_VERSION_MISMATCH, False, True),
    ],
)
def test_a_broken_driver_is_told_from_having_no_card(
    cards, config, monkeypatch, code, has_a_card, is_a_problem
):
    monkeypatch.setattr(pynvml, "nvmlInit", refusing(code))
    if has_a_card:
        device = config.drm_folder / "card0/device"
        device.mkdir(parents=True)
        (device / "vendor").write_text("0x10de\n")
    assert bool(describe_machine(config).gpu_problems) is is_a_problem


@pytest.mark.parametrize("variable", ["0,1", "0"])
def test_an_engine_is_on_the_card_that_it_filled(cards, config, monkeypatch, variable):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", variable)
    before = memory_in_use(config)
    cards[1].used_gib = 22

    [device] = devices_taken(config, before, count=1)

    assert device.gpu.name == "B"


@pytest.mark.parametrize(
    ("bits", "reasons"),
    [
        (0x1 | 0x4, []),  # idle, and at its power limit
        (0x20, ["heat"]),
        (0x8 | 0x80, ["a hardware slowdown", "the power supply's brake"]),
    ],
)
def test_a_reading_has_the_hottest_card_and_any_cards_reasons(
    cards, config, bits, reasons
):
    cards[0].busy_percent = 90
    cards[1].temperature_c, cards[1].clock_events = 88, bits
    with power.cards(config) as found:
        reading = read_cards(found)
    assert (reading.busy_percent, reading.temperature_c) == (45, 88)
    assert reading.slowed_by == reasons


def test_an_older_driver_is_asked_by_the_older_name(cards, config, monkeypatch):
    missing = refusing(pynvml.NVML_ERROR_FUNCTION_NOT_FOUND)
    monkeypatch.setattr(pynvml, "nvmlDeviceGetCurrentClocksEventReasons", missing)
    older = "nvmlDeviceGetCurrentClocksThrottleReasons"
    with power.cards(config) as found:
        monkeypatch.setattr(pynvml, older, lambda _: 0x40)
        assert read_cards(found).slowed_by == ["heat"]
        monkeypatch.setattr(pynvml, older, missing)
        assert read_cards(found).slowed_by is None
