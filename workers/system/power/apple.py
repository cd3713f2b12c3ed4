"""The GPU of an Apple chip. Only root may read its watts, so it gives none."""

from dataclasses import dataclass

import psutil

from workers.contract import Gpu
from workers.system import macos
from workers.system.power.base import Card, Survey


@dataclass
class AppleGpu:
    sensor: str = ""
    interval_s: float = 1
    address: str = "on the chip"

    def describe(self) -> Gpu:
        return Gpu(
            name=macos.cpu_name() or "Apple GPU",
            vendor="Apple",
            memory_gib=round(psutil.virtual_memory().total / 2**30, 1),
            integrated=True,
        )

    def watts(self) -> None:
        return None

    def busy_percent(self) -> None:
        return None

    def temperature_c(self) -> None:
        return None

    def headroom_c(self) -> None:
        return None

    def slowed_by(self) -> None:
        return None

    def used_gib(self) -> None:
        return None


def survey() -> Survey:
    cards: list[Card] = [AppleGpu()] if macos.is_apple_silicon() else []
    return Survey(present=cards, visible=cards)
