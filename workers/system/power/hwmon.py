"""AMD cards, through the kernel's files. On an APU the watts include the CPU."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from workers.contract import Gpu
from workers.system.power.base import USUAL_WAYS_TO_HIDE_ALL, Survey

AMD_VENDOR_ID = "0x1002"
NVIDIA_VENDOR_ID = "0x10de"
ROCR = "ROCR_VISIBLE_DEVICES"
HIP = "HIP_VISIBLE_DEVICES"
CUDA = "CUDA_VISIBLE_DEVICES"
TEMPERATURE_SENSORS = ("temp1", "temp2", "temp3")  # edge, junction and memory


@dataclass
class AmdCard:
    device: Path
    sensor: str = "AMD hwmon"
    interval_s: float = 0.25

    def __post_init__(self) -> None:
        self.address = self.device.resolve().name

    def text(self, pattern: str) -> str:
        return _text(self.device, pattern)

    def _number(self, pattern: str, divisor: float) -> float | None:
        text = self.text(pattern)
        return int(text) / divisor if text.isdigit() else None

    @property
    def is_integrated(self) -> bool:
        # The kernel lists a northbridge's voltage only for an APU.
        return self.text("hwmon/hwmon*/in1_label") == "vddnb"

    def _memory_gib(self, amount: str) -> float | None:
        own = self._number(f"mem_info_vram_{amount}", 2**30)
        if own is None or not self.is_integrated:
            return own
        # An APU's own memory is only the BIOS's carve-out, and it borrows the rest.
        return own + (self._number(f"mem_info_gtt_{amount}", 2**30) or 0)

    def describe(self) -> Gpu:
        memory = self._memory_gib("total")
        return Gpu(
            name=self.text("product_name") or f"AMD GPU {self.text('device')}".strip(),
            vendor="AMD",
            memory_gib=None if memory is None else round(memory, 1),
            power_limit_w=self._number("hwmon/hwmon*/power1_cap", 1e6) or None,
            integrated=self.is_integrated,
        )

    def watts(self) -> float | None:
        average = self._number("hwmon/hwmon*/power1_average", 1e6)
        return average or self._number("hwmon/hwmon*/power1_input", 1e6)

    def busy_percent(self) -> float | None:
        return self._number("gpu_busy_percent", 1)

    def temperature_c(self) -> float | None:
        return self._number("hwmon/hwmon*/temp1_input", 1000)

    def headroom_c(self) -> float | None:
        margins = []
        for sensor in TEMPERATURE_SENSORS:
            now = self._number(f"hwmon/hwmon*/{sensor}_input", 1000)
            critical = self._number(f"hwmon/hwmon*/{sensor}_crit", 1000)
            if now and critical:
                margins.append(critical - now)
        return min(margins, default=None)

    def slowed_by(self) -> None:
        return None  # hwmon gives no reasons

    def used_gib(self) -> float | None:
        return self._memory_gib("used")


def _text(device: Path, pattern: str) -> str:
    for file in device.glob(pattern):
        with suppress(OSError):
            return file.read_text().strip()
    return ""


def _devices(drm_folder: Path, vendor_id: str) -> list[Path]:
    found = []
    for device in drm_folder.glob("card*/device"):
        is_connector = "-" in device.parent.name  # such as card0-DP-1
        if not is_connector and _text(device, "vendor") == vendor_id:
            found.append(device)
    return found


def has_nvidia_card(drm_folder: Path) -> bool:
    return bool(_devices(drm_folder, NVIDIA_VENDOR_ID))


def cards(drm_folder: Path) -> list[AmdCard]:
    """Return every AMD card, in the order in which ROCm numbers them."""
    devices = sorted(_devices(drm_folder, AMD_VENDOR_ID), key=_render_order)
    return [AmdCard(device) for device in devices]


def _render_order(device: Path) -> tuple[list[str], str]:
    # A card's own number does not do: the boot console may have held the first.
    return [node.name for node in device.glob("drm/renderD*")], device.parent.name


def survey(drm_folder: Path) -> Survey:
    visible = cards(drm_folder)
    found = Survey(present=[*visible])
    # HIP numbers what ROCr has left, and reads CUDA's variable if it lacks its own.
    for variable in (ROCR, HIP if os.environ.get(HIP) else CUDA):
        if not visible or variable not in os.environ:
            continue
        visible, unknown = _listed(visible, os.environ[variable])
        if unknown not in USUAL_WAYS_TO_HIDE_ALL and variable != CUDA:
            found.problems.append(f"{variable} lists {unknown}, which names no card.")
    found.visible = [*visible]
    return found


def _listed(among: list[AmdCard], entries: str) -> tuple[list[AmdCard], str]:
    """Return the cards that are listed before the first unknown entry, and that."""
    by_name = {}
    for index, card in enumerate(among):
        by_name[str(index)] = card
        by_name[f"gpu-{card.text('unique_id')}"] = card
    listed: list[AmdCard] = []
    for entry in entries.replace(" ", "").split(","):
        named = by_name.get(entry.lower())
        if named is None:
            return listed, entry
        if named not in listed:
            listed.append(named)
    return listed, ""
