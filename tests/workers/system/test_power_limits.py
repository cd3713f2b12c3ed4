"""A power limit is put back, however its job ends. Every card here is a stand-in."""

import subprocess
import sys
from contextlib import contextmanager, suppress

import psutil
import pynvml
import pytest

from tests.support.cards import NvidiaCard, add_amd_card, play_nvml, refusing
from tests.support.parts import wait_for
from workers.commands.doctor import examine
from workers.core.errors import JobError, TransientError
from workers.system.power_limits import limited, restore_left_over

AMD = "0000:999:00.0"  # no real card can have it
NVIDIA = ["0000:a0:00.0", "0000:a1:00.0"]
WORKER = f"""
import sys
from workers.core.config import HostConfig
from workers.system.power_limits import limited

with limited(HostConfig(home=sys.argv[1], drm_folder=sys.argv[2]), ["{AMD}"], 200):
    print("limited", flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def cards(monkeypatch):
    cards = [NvidiaCard("A", "GPU-a"), NvidiaCard("B", "GPU-b", limit_w=320)]
    play_nvml(monkeypatch, cards)
    return cards


@pytest.fixture
def cap(config, tmp_path, cards):
    config.drm_folder = add_amd_card(tmp_path / "drm", 999, "R", watts=9, limit_w=300)
    return config.drm_folder / "card999/device/hwmon/hwmon3/power1_cap"


@contextmanager
def a_worker(config):
    argv = [sys.executable, "-c", WORKER, config.home, config.drm_folder]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        assert child.stdout.readline() == b"limited\n"
        yield child


def watts_in(cap):
    return int(cap.read_text() or 0) / 1e6


def test_each_card_gets_its_own_limit_back_after_a_failure(config, cards):
    def fail():
        with limited(config, NVIDIA, 200):
            assert [card.limit_w for card in cards] == [200, 200]
            raise JobError("The engine crashed.")

    with pytest.raises(JobError, match="crashed"):
        fail()

    assert [card.limit_w for card in cards] == [350, 320]
    assert not list(config.home.glob("*/*.json"))


def test_a_refusal_names_its_cause_and_leaves_no_note(config, cards, monkeypatch):
    refuse = refusing(pynvml.NVML_ERROR_NO_PERMISSION)
    monkeypatch.setattr(pynvml, "nvmlDeviceSetPowerManagementLimit", refuse)

    with (
        pytest.raises(JobError, match="limit of A to 200 W: Insufficient Permissions"),
        limited(config, NVIDIA, 200),
    ):
        pytest.fail("It measured at the usual limit.")

    assert not list(config.home.glob("*/*.json"))


def test_a_limit_that_cannot_be_put_back_is_tried_again(config, cards, monkeypatch):
    refuse = refusing(pynvml.NVML_ERROR_UNKNOWN)
    with (
        monkeypatch.context() as broken,
        pytest.raises(TransientError, match="cannot be put back to 350 W"),
        limited(config, NVIDIA[:1], 200),
    ):
        broken.setattr(pynvml, "nvmlDeviceSetPowerManagementLimit", refuse)

    assert restore_left_over(config) == ["The power limit of A is back at 350 W."]
    assert cards[0].limit_w == 350


def clamp(monkeypatch, least_w, most_w):
    def set_limit(card, milliwatts):
        card.limit_w = min(max(milliwatts / 1000, least_w), most_w)

    monkeypatch.setattr(pynvml, "nvmlDeviceSetPowerManagementLimit", set_limit)


def test_a_limit_that_the_driver_clamps_is_put_back(config, cards, monkeypatch):
    clamp(monkeypatch, 210, 350)

    with (
        pytest.raises(JobError, match="to 200 W: the card is at 210 W"),
        limited(config, NVIDIA, 200),
    ):
        pytest.fail("It measured at another limit.")

    assert [card.limit_w for card in cards] == [350, 320]
    assert not list(config.home.glob("*/*.json"))


def test_a_limit_that_is_put_back_in_part_keeps_its_note(config, cards, monkeypatch):
    with monkeypatch.context() as clamped:
        clamp(clamped, 100, 300)
        with (
            pytest.raises(TransientError, match="left at 300 W"),
            limited(config, NVIDIA[:1], 200),
        ):
            pass

    assert restore_left_over(config) == ["The power limit of A is back at 350 W."]


def test_the_limit_is_put_back_when_the_worker_is_killed(config, cap):
    with a_worker(config) as worker:
        assert restore_left_over(config) == []  # its job still needs it
        assert watts_in(cap) == 200
        worker.kill()

        wait_for(lambda: watts_in(cap) == 300, "the usual limit")


@pytest.mark.parametrize(("since_w", "then_w"), [(200, 300), (250, 250)])
def test_doctor_honours_the_note_unless_the_owner_has_set_another_limit(
    config, cap, capsys, since_w, then_w
):
    with a_worker(config) as worker:
        [restorer] = psutil.Process(worker.pid).children()
        restorer.kill()
        worker.kill()
    cap.write_text(f"{since_w * 10**6}")

    with suppress(JobError):  # this host has no site
        examine(config, quick=True)

    assert watts_in(cap) == then_w
    assert ("is back at 300 W" in capsys.readouterr().out) == (then_w == 300)
    assert not list(config.home.glob("*/*.json"))
