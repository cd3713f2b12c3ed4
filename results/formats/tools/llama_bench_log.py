"""Reads the command, the devices and the build around llama-bench's Markdown tables."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

MAX_LINE_LENGTH = 4000
BUILD = re.compile(r"\W*build: (\w+)")
COMMAND = re.compile(r"llama-bench(?:\.exe)?['\"]? +-")
MODEL_OPTION = re.compile(r" (?:-m|--model) +(?:\"([^\"]+)\"|'([^']+)'|(\S+))")
ONE_FILE = re.compile(r"[^,$%*]+\.gguf")  # not a list, a variable or a wildcard
DEVICES = {
    # ROCm lists its devices as CUDA does.
    "CUDA": re.compile(r"\bDevice (\d+): ([^,]{1,200}), (?:compute capability|gfx)"),
    "Vulkan": re.compile(r"(?:ggml_vulkan: |Vulkan)(\d+)(?: =|:) ([^|]{1,200})\| uma"),
    "SYCL": re.compile(r"^\| ?(\d+)\| *\[level_zero:gpu:\d+\]\|([^|]+)\|"),
}
SYCL_TABLE_LINE = re.compile(r"^\|(?:  |ID|--| ?\d+)\|[^\n]*", re.MULTILINE)


class Device(NamedTuple):
    backend: str
    number: int
    name: str


class DescribedModel(NamedTuple):
    """A table's row tells models apart only by these two cells."""

    description: str
    size: str


@dataclass
class Invocation:
    """An invocation is one start of llama-bench. A log may hold many."""

    commands: list[str] = field(default_factory=list)
    # The names are kept by backend, and then by number.
    devices: dict[str, dict[int, str]] = field(default_factory=dict)
    build: str = ""
    models: set[DescribedModel] = field(default_factory=set)

    @property
    def model_file(self) -> str:
        """Return the file that the only command names, if the rows show one model."""
        if len(self.commands) != 1 or len(self.models) != 1:
            return ""
        options = MODEL_OPTION.findall(self.commands[0])
        if len(options) != 1:
            return ""
        name = "".join(options[0])  # only one way of quoting has matched
        return name if ONE_FILE.fullmatch(name) else ""

    def gpu_names(self, backend: str) -> list[str]:
        listed = self.devices.get("CUDA" if backend == "ROCm" else backend, {})
        return [listed[number] for number in sorted(listed)]

    def add_device(self, device: Device) -> None:
        listed = self.devices.setdefault(device.backend, {})
        if device.number == 0:
            listed.clear()
        listed[device.number] = device.name


def without_device_tables(text: str) -> str:
    """Blank out SYCL's device tables, which may part a header from its rows."""
    if "SYCL devices:" not in text:
        return text
    return SYCL_TABLE_LINE.sub("", text)


def invocations(
    lines: list[str], rows: dict[int, dict[str, str]]
) -> dict[int, Invocation]:
    """Return the invocation that printed each row, by the row's line number."""
    found: dict[int, Invocation] = {}
    current = Invocation()
    for number, line in enumerate(lines, 1):
        if number in rows:
            cells = rows[number]
            model = DescribedModel(cells.get("model", ""), cells.get("size", ""))
            current.models.add(model)
            found[number] = current
        else:
            current = _read_log_line(line[:MAX_LINE_LENGTH], current)
    return found


def _read_log_line(line: str, current: Invocation) -> Invocation:
    """Note what a line says, and return the invocation of the next line."""
    has_rows = bool(current.models)
    if build := BUILD.match(line):
        current.build = current.build or build[1]
        if has_rows:
            current = Invocation()
    elif COMMAND.search(line):
        if has_rows:  # it crashed before it printed its build
            current = Invocation()
        current.commands.append(line)
    elif device := device_in(line):
        # CUDA and Vulkan list their devices once, but SYCL does so for each model.
        if has_rows and device.backend != "SYCL":
            current = Invocation()
        current.add_device(device)
    return current


def device_in(line: str) -> Device | None:
    for backend, pattern in DEVICES.items():
        if found := pattern.search(line):
            return Device(backend, int(found[1]), found[2].strip())
    return None
