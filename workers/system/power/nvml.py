"""NVIDIA cards, through the driver's management library."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TypeVar

import pynvml

from workers.contract import Gpu
from workers.system.power.base import USUAL_WAYS_TO_HIDE_ALL, Survey

NO_DRIVER = (pynvml.NVML_ERROR_LIBRARY_NOT_FOUND, pynvml.NVML_ERROR_DRIVER_NOT_LOADED)
# A card at its power limit works as it was set to, so that is not among these.
SLOWDOWNS = {
    pynvml.nvmlClocksEventReasonSwThermalSlowdown: "heat",
    pynvml.nvmlClocksEventReasonHwThermalSlowdown: "heat",
    pynvml.nvmlClocksEventReasonHwPowerBrakeSlowdown: "the power supply's brake",
    pynvml.nvmlClocksEventReasonHwSlowdown: "a hardware slowdown",
}

Answer = TypeVar("Answer")


def _read(query: Callable[[object], Answer], handle: object) -> Answer | None:
    try:
        return query(handle)
    except pynvml.NVMLError:  # any query may answer "not supported"
        return None


def _die_temperature(handle: object) -> float:
    return float(pynvml.nvmlDeviceGetTemperature(handle, pynvml.NVML_TEMPERATURE_GPU))


@dataclass
class NvidiaCard:
    handle: object
    sensor: str = "NVML"
    interval_s: float = 1  # from Ampere on, a reading is a one-second average
    mig_slice: object = None  # the handle of the only part that engines may use

    def __post_init__(self) -> None:
        self.uuid: str = _read(pynvml.nvmlDeviceGetUUID, self.handle) or ""
        bus = _read(pynvml.nvmlDeviceGetPciInfo, self.handle)
        # NVML writes the domain with eight digits, and everything else with four.
        self.address: str = bus.busId[-12:].lower() if bus else self.uuid

    def _read_part(self, query: Callable[[object], Answer]) -> Answer | None:
        return _read(query, self.mig_slice or self.handle)

    def describe(self) -> Gpu:
        memory = self._read_part(pynvml.nvmlDeviceGetMemoryInfo)
        limit_mw = _read(pynvml.nvmlDeviceGetEnforcedPowerLimit, self.handle)
        capability = _read(pynvml.nvmlDeviceGetCudaComputeCapability, self.handle)
        return Gpu(
            name=self._read_part(pynvml.nvmlDeviceGetName) or "NVIDIA GPU",
            vendor="NVIDIA",
            memory_gib=None if memory is None else round(memory.total / 2**30, 1),
            power_limit_w=None if limit_mw is None else limit_mw / 1000,
            compute_capability=capability and float("{}.{}".format(*capability)),
        )

    def watts(self) -> float | None:
        if self.mig_slice:
            return None  # the card's watts are also those of its other slices
        milliwatts = _read(pynvml.nvmlDeviceGetPowerUsage, self.handle)
        return milliwatts / 1000 if milliwatts else None

    def busy_percent(self) -> float | None:
        rates = self._read_part(pynvml.nvmlDeviceGetUtilizationRates)
        return None if rates is None else float(rates.gpu)

    def temperature_c(self) -> float | None:
        return _read(_die_temperature, self.handle)

    def headroom_c(self) -> None:
        return None  # its own reasons say more

    def slowed_by(self) -> list[str] | None:
        bits = _read(pynvml.nvmlDeviceGetCurrentClocksEventReasons, self.handle)
        if bits is None:  # an older driver knows the query by another name
            bits = _read(pynvml.nvmlDeviceGetCurrentClocksThrottleReasons, self.handle)
        if bits is None:
            return None
        return sorted({reason for bit, reason in SLOWDOWNS.items() if bits & bit})

    def used_gib(self) -> float | None:
        memory = self._read_part(pynvml.nvmlDeviceGetMemoryInfo)
        return None if memory is None else memory.used / 2**30


@contextmanager
def survey(*, expected: bool = False) -> Iterator[Survey]:
    """Yield NVIDIA's cards. Having no driver is a problem only if one is `expected`."""
    found = Survey()
    try:
        pynvml.nvmlInit()
    except pynvml.NVMLError as error:
        if expected or error.value not in NO_DRIVER:
            found.problems.append(f"NVIDIA's driver cannot be used: {error}.")
        is_running = False
    else:
        is_running = True
    try:
        if is_running:
            _find_cards(found)
        yield found
    finally:
        if is_running:
            with suppress(pynvml.NVMLError):
                pynvml.nvmlShutdown()


@contextmanager
def cards() -> Iterator[list[NvidiaCard]]:
    """Yield the cards that engines can use, or none if there is no driver."""
    with survey() as found:
        yield [card for card in found.visible if isinstance(card, NvidiaCard)]


def _find_cards(found: Survey) -> None:
    try:
        count = pynvml.nvmlDeviceGetCount()
    except pynvml.NVMLError as error:
        found.problems.append(f"NVIDIA's driver cannot list its cards: {error}.")
        return
    by_index = {}
    for index in range(count):
        try:
            by_index[str(index)] = NvidiaCard(pynvml.nvmlDeviceGetHandleByIndex(index))
        except pynvml.NVMLError as error:
            found.problems.append(f"NVIDIA card {index} cannot be used: {error}.")
    found.present = list(by_index.values())

    # This variable hides the other cards from engines, but not from NVML.
    variable = os.environ.get("CUDA_VISIBLE_DEVICES")
    if variable is None:
        found.visible = list(found.present)
        return
    for entry in variable.replace(" ", "").split(","):
        card = by_index.get(entry) or _card_named(entry, list(by_index.values()))
        if card is None:  # CUDA reads no further
            if entry not in USUAL_WAYS_TO_HIDE_ALL:
                found.problems.append(
                    f"CUDA_VISIBLE_DEVICES lists {entry}, which names no card."
                )
            return
        if card not in found.visible:
            found.visible.append(card)


def _card_named(entry: str, present: list[NvidiaCard]) -> NvidiaCard | None:
    """Return the MIG slice of that id, or the one card whose UUID begins like that."""
    if entry.startswith("MIG-"):
        try:
            part = pynvml.nvmlDeviceGetHandleByUUID(entry)
            whole = pynvml.nvmlDeviceGetDeviceHandleFromMigDeviceHandle(part)
        except pynvml.NVMLError:
            return None
        return NvidiaCard(whole, mig_slice=part)
    matching = [card for card in present if card.uuid.startswith(entry)]
    return matching[0] if entry and len(matching) == 1 else None
