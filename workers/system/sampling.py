"""Readings taken in the background while a measurement runs."""

import os
import statistics
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from itertools import chain
from typing import NamedTuple, TypeVar

import psutil

from workers.contract.receipt import CardReading, OtherLoad
from workers.core.config import HostConfig
from workers.system import power
from workers.system.devices import Device

QUIET_WINDOW_S = 0.4
LOAD_INTERVAL_S = 2

Answer = TypeVar("Answer")


@contextmanager
def every(seconds: float, action: Callable[[], object]) -> Iterator[None]:
    """Repeat an action in a background thread until the `with` block ends."""
    finished = threading.Event()

    def repeat() -> None:
        while not finished.wait(seconds):
            action()

    threading.Thread(target=repeat, daemon=True).start()
    try:
        yield
    finally:
        finished.set()


@contextmanager
def watching_cards(
    cards: Sequence[power.Card], readings: list[CardReading]
) -> Iterator[None]:
    """Add to `readings` how busy and how hot the cards are, until the block ends."""

    def take_reading() -> None:
        reading = read_cards(cards)
        if reading != CardReading(time_s=reading.time_s):
            readings.append(reading)

    with every(cards[0].interval_s, take_reading) if cards else nullcontext():
        yield


def read_cards(cards: Sequence[power.Card]) -> CardReading:
    busy = _given(card.busy_percent() for card in cards)
    reasons = _given(card.slowed_by() for card in cards)
    return CardReading(
        time_s=time.perf_counter(),
        busy_percent=statistics.fmean(busy) if busy else None,
        temperature_c=max(_given(card.temperature_c() for card in cards), default=None),
        headroom_c=min(_given(card.headroom_c() for card in cards), default=None),
        slowed_by=sorted(set(chain(*reasons))) if reasons else None,
    )


def _given(answers: Iterable[Answer | None]) -> list[Answer]:
    return [answer for answer in answers if answer is not None]


class _CpuTotals(NamedTuple):
    """The CPU seconds that had been used by one moment."""

    moment: float
    machine_s: float
    worker_s: float  # this worker and its engines, those that have ended included


def _cpu_totals() -> _CpuTotals:
    own = os.times()  # psutil gives no time of ended children on macOS
    worker_s = own.user + own.system + own.children_user + own.children_system
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            used = process.cpu_times()
            worker_s += used.user + used.system
            worker_s += used.children_user + used.children_system
    times = psutil.cpu_times()
    stolen_s = getattr(times, "steal", 0)  # only Linux counts it
    machine_s = times.user + times.nice + times.system + stolen_s
    return _CpuTotals(time.monotonic(), machine_s, worker_s)


class _OtherCores:
    """Counts the cores kept busy by anything but this worker and its engines."""

    def __init__(self) -> None:
        self._last = _cpu_totals()

    def read(self) -> float:
        """Return the mean number of such cores since the last reading."""
        then = self._last
        now = self._last = _cpu_totals()
        worker_s = max(0, now.worker_s - then.worker_s)
        others_s = max(0, now.machine_s - then.machine_s - worker_s)
        return round(others_s / (now.moment - then.moment), 2)


@contextmanager
def watching_other_load(
    config: HostConfig,
    load: OtherLoad,
    *,
    owns_engine: bool,
    devices: Sequence[Device] = (),
) -> Iterator[None]:
    """Note in `load` what else keeps the host busy before, during and after a block.

    A server that the worker did not start cannot be told from other work while it
    runs, so then only the readings before and after count. Of the GPUs, only those
    count that are in `devices` when the block ends.
    """
    load.cpu_cores.append(_cores_while_quiet())
    busy_before = _busy_percents(config)
    cores = _OtherCores()

    def take_reading() -> None:
        if owns_engine:
            load.cpu_cores.append(cores.read())

    with every(LOAD_INTERVAL_S, take_reading):
        yield
    load.cpu_cores.append(_cores_while_quiet())
    used = {device.address for device in devices} & busy_before.keys()
    load.gpu_percent = max((busy_before[address] for address in used), default=None)


def _cores_while_quiet() -> float:
    cores = _OtherCores()
    time.sleep(QUIET_WINDOW_S)
    return cores.read()


def _busy_percents(config: HostConfig) -> dict[str, float]:
    """Return how busy each card is that says so, by its address."""
    percents = {}
    with power.survey(config) as found:
        for card in found.present:
            if (percent := card.busy_percent()) is not None:
                percents[card.address] = percent
    return percents
