"""Reads what llama.cpp's programs print as they start, and the command above that."""

import re
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field, replace

from results.formats.tools.file_names import file_name_in
from results.formats.tools.llama_bench_log import (
    MAX_LINE_LENGTH,
    MODEL_OPTION,
    ONE_FILE,
    Device,
    device_in,
)
from results.formats.tools.values import JsonObject
from workers.contract import backend_named

MAX_VARIABLES = 8
MAX_DEVICES = 64
COMMAND = re.compile(
    r"(?:llama-(?:server|cli|completion|(?:batched-|sweep-)?bench)|\./(?:main|server))"
    r"(?:\.exe)?['\"]? +-"
)
CONTINUED = ("\\", "^", "`")  # in a POSIX shell, cmd and PowerShell
VARIABLE = re.compile(r"(?<![\w-])([A-Z][A-Z0-9_]{1,39})=['\"]?([^\s'\";]+)")
OPTION = re.compile(r" (--?[a-z][a-z-]{0,30})(?: +['\"]?([^\s'\"-][^\s'\"]*))?")
# The name in llama-bench's JSON for each option that decides a setup.
OPTION_NAMES = {
    "n_gpu_layers": ("-ngl", "--gpu-layers", "--n-gpu-layers"),
    "n_threads": ("-t", "--threads"),
    "n_batch": ("-b", "--batch-size"),
    "n_ubatch": ("-ub", "--ubatch-size"),
    "flash_attn": ("-fa", "--flash-attn"),
    "type_k": ("-ctk", "--cache-type-k"),
    "type_v": ("-ctv", "--cache-type-v"),
    "n_cpu_moe": ("-ncmoe", "--n-cpu-moe", "-cmoe", "--cpu-moe"),
    "tensor_buft_overrides": ("-ot", "--override-tensor"),
    "no_kv_offload": ("-nkvo", "--no-kv-offload"),
    "devices": ("-dev", "--device"),
    "split_mode": ("-sm", "--split-mode"),
    "main_gpu": ("-mg", "--main-gpu"),
    "is_pp_shared": ("-pps",),
}
SETTING_OF = {
    option: name for name, options in OPTION_NAMES.items() for option in options
}
CLOSING_BUILD = re.compile(r"\W{0,9}build: \w+ \(\d+\)\W*$")  # llama-bench's last line
BUILD = re.compile(
    r"\bbuild(?: ?[:=])? \d+ \(([0-9a-f]{7,12})\)"
    r"|\bbuild(?:_info)? {0,9}: b\d+-([0-9a-f]{7,12})"
)
MODEL_FILE = re.compile(r"(?:loading model '|tensors from )([^'\n]{1,500}?\.gguf)")
USED_DEVICE = re.compile(
    r"using device ([A-Za-z]{2,9})(\d{0,2}) \((.{1,200}?)\)(?: |$)"
)
VULKAN_DRIVER = re.compile(r"\(([^()|]{1,60})\) \| uma")
FAILED = re.compile(r"failed to initialize (CUDA|ROCm)|ggml_(vulkan): No devices found")
OFFLOADED = re.compile(r"offloaded (\d{1,4})/(\d{1,4}) layers to GPU")
PRINTED_SETTING = re.compile(
    r"\b(n_batch|n_ubatch|flash_attn|is_pp_shared|n_gpu_layers|n_threads) = (-?\d{1,9})"
)


@dataclass(eq=False)
class Start:
    """One start of a program, or one of the models that it loads in turn."""

    variables: dict[str, str] = field(default_factory=dict)
    settings: JsonObject = field(default_factory=dict)
    model_file: str = ""
    build: str = ""
    devices: dict[Device, None] = field(default_factory=dict)  # in their order
    used_devices: dict[Device, None] = field(default_factory=dict)
    driver: str = ""
    failed_backends: set[str] = field(default_factory=set)
    has_results: bool = False

    @property
    def conditions(self) -> JsonObject:
        """What can tell two starts apart, though no result prints it."""
        return {**self.variables, "driver": self.driver or None}

    @property
    def facts(self) -> JsonObject:
        """All that the log says, in the terms of llama-bench's JSON."""
        devices = self.used_devices or self.devices
        backends = {device.backend for device in devices} | self.failed_backends
        settings = dict(self.settings)
        if self.used_devices:  # these options have already chosen among them
            for name in ("devices", "split_mode", "main_gpu"):
                settings.pop(name, None)
        return {
            **self.conditions,
            **settings,
            "model_filename": self.model_file,
            "build_commit": self.build,
            "backends": ",".join(sorted(backends)),
            "gpu_info": ", ".join(device.name for device in devices),
        }


def with_plain_spaces(text: str) -> str:
    """Replace the no-break spaces of a log that was copied from a web page."""
    return text.replace("\xa0", " ")


def starts(lines: Iterable[str], results: Container[int]) -> dict[int, Start]:
    """Return the start that printed each result, by the result's line number."""
    found = {}
    current = Start()
    command = ""
    for number, whole_line in enumerate(lines, 1):
        line = with_plain_spaces(whole_line[:MAX_LINE_LENGTH]).rstrip()
        if number in results:
            current.has_results = True
            found[number] = current
        elif command or COMMAND.search(line):
            command = f"{command[:MAX_LINE_LENGTH]} {line.rstrip(''.join(CONTINUED))}"
            if not line.endswith(CONTINUED) or line.lstrip().startswith("`"):
                current = _started_by(command)
                command = ""
        else:
            current = _read_line(line, current)
    return found


def starts_of_records(lines: Sequence[str], key: str, count: int) -> list[Start]:
    """Return the start that printed each JSON record. They all have the key."""
    numbers = []
    for number, line in enumerate(lines, 1):
        numbers += [number] * line.count(f'"{key}"')
    printed_by = starts(lines, set(numbers))
    # Only the last one can be cut off without the others losing their places.
    if len(numbers) - count not in (0, 1):
        return [Start()] * count
    return [printed_by[number] for number in numbers[:count]]


def _started_by(command: str) -> Start:
    start = Start()
    before, *after = COMMAND.split(command, maxsplit=1)
    for name, value in VARIABLE.findall(before)[:MAX_VARIABLES]:
        start.variables[name] = file_name_in(value)[:40]
    for option, value in OPTION.findall(" -" + "".join(after)):
        if option in SETTING_OF and "$" not in value:
            start.settings[SETTING_OF[option]] = value[:100] or "1"
    files = ["".join(quotings) for quotings in MODEL_OPTION.findall(command)]
    if len(files) == 1 and ONE_FILE.fullmatch(files[0]):
        start.model_file = files[0]
    return start


def _read_line(line: str, current: Start) -> Start:
    """Note what a line says, and return the start of the next line."""
    fresh = Start() if current.has_results else current
    if CLOSING_BUILD.match(line):
        return fresh
    if build := BUILD.search(line):
        fresh.build = build[1] or build[2]
        return fresh
    if failed := FAILED.search(line):
        fresh.failed_backends.add(backend_named(failed[1] or failed[2]))
        return fresh
    if device := device_in(line):
        # SYCL lists its devices again for each model.
        start = current if device.backend == "SYCL" else fresh
        _add_device(start.devices, device, line)
        if driver := VULKAN_DRIVER.search(line):
            start.driver = start.driver or driver[1]
        return start
    return _read_loading(line, current)


def _read_loading(line: str, current: Start) -> Start:
    """Note what a line says of the model, which one start may load several of."""
    if model := MODEL_FILE.search(line):
        current = _for_another_model(current)
        current.model_file = current.model_file or model[1]  # a draft model is second
    elif used := USED_DEVICE.search(line):
        current = _for_another_model(current)
        device = Device(backend_named(used[1]), int(used[2] or 0), used[3])
        _add_device(current.used_devices, device, line)
    elif layers := OFFLOADED.search(line):
        current = _for_another_model(current)
        current.settings["n_gpu_layers"] = "99" if layers[1] == layers[2] else layers[1]
    elif "n_kv_max = " in line or "system_info: " in line:
        if current.has_results:
            current = replace(current, settings={}, has_results=False)
        current.settings = dict(PRINTED_SETTING.findall(line)) | current.settings
    return current


def _for_another_model(current: Start) -> Start:
    if not current.has_results:
        return current
    return replace(
        current,
        settings=dict(current.settings),
        model_file="",
        used_devices={},
        has_results=False,
    )


def _add_device(devices: dict[Device, None], device: Device, line: str) -> None:
    if device.backend == "CUDA" and ", gfx" in line:
        device = device._replace(backend="ROCm")
    if len(devices) < MAX_DEVICES:
        devices[device] = None
