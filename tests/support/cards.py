"""Stand-ins for the sensors of AMD's and NVIDIA's cards."""

from dataclasses import dataclass
from types import SimpleNamespace

import pynvml

GIB = 2**30


def add_amd_card(drm, number, name, *, watts, limit_w=None, **more):
    """Lay out a card as the kernel does, at address 0000:0N:00.0. Return `drm`."""
    files = {
        "vendor": "0x1002",
        "product_name": name,
        "gpu_busy_percent": 0,
        f"drm/renderD{128 + number}/dev": f"226:{128 + number}",
        "hwmon/hwmon3/power1_input": watts * 10**6,
        **more,
    }
    if limit_w:
        files["hwmon/hwmon3/power1_cap"] = limit_w * 10**6
    device = drm.parent / f"pci/0000:{number:02}:00.0"
    for file, text in files.items():
        (device / file).parent.mkdir(parents=True, exist_ok=True)
        (device / file).write_text(f"{text}\n")
    (drm / f"card{number}").mkdir(parents=True)
    (drm / f"card{number}/device").symlink_to(device)
    return drm


def add_integrated_gpu(drm, number, **more):
    apus_only = {"hwmon/hwmon3/in1_label": "vddnb"}
    return add_amd_card(drm, number, "Ryzen Graphics", watts=45, **apus_only, **more)


@dataclass
class NvidiaCard:
    name: str
    uuid: str
    watts: float = 280
    limit_w: float | None = 350
    used_gib: float = 0.4
    busy_percent: int = 0
    temperature_c: int = 60
    clock_events: int = 0  # NVML's bits
    is_lost: bool = False


def refusing(code):
    def refuse(*_):
        raise pynvml.NVMLError(code)

    return refuse


def play_nvml(monkeypatch, cards):
    """Answer for NVML. The card at index N has the address 0000:aN:00.0."""

    def handle(index):
        if cards[index].is_lost:
            raise pynvml.NVMLError(pynvml.NVML_ERROR_GPU_IS_LOST)
        return cards[index]

    def limit_mw(card):
        if card.limit_w is None:
            raise pynvml.NVMLError(pynvml.NVML_ERROR_NOT_SUPPORTED)
        return card.limit_w * 1000

    def set_limit(card, milliwatts):
        card.limit_w = milliwatts / 1000

    queries = {
        "Count": lambda: len(cards),
        "HandleByIndex": handle,
        "UUID": lambda card: card.uuid,
        "Name": lambda card: card.name,
        "PciInfo": lambda card: SimpleNamespace(
            busId=f"00000000:A{cards.index(card)}:00.0"
        ),
        "MemoryInfo": lambda card: SimpleNamespace(
            total=24 * GIB, used=card.used_gib * GIB
        ),
        "PowerUsage": lambda card: card.watts * 1000,
        "EnforcedPowerLimit": limit_mw,
        "PowerManagementLimit": limit_mw,
        "UtilizationRates": lambda card: SimpleNamespace(gpu=card.busy_percent),
        "Temperature": lambda card, _sensor: card.temperature_c,
        "CurrentClocksEventReasons": lambda card: card.clock_events,
        "CudaComputeCapability": lambda card: (8, 9),
    }
    for name, query in queries.items():
        monkeypatch.setattr(pynvml, f"nvmlDeviceGet{name}", query)
    monkeypatch.setattr(pynvml, "nvmlDeviceSetPowerManagementLimit", set_limit)
    monkeypatch.setattr(pynvml, "nvmlInit", lambda: None)
    monkeypatch.setattr(pynvml, "nvmlShutdown", lambda: None)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
