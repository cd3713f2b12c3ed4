"""Works out the model, devices and settings behind one of llama-bench's results."""

import re
from collections.abc import Set
from typing import Annotated, NamedTuple

from pydantic import BaseModel, BeforeValidator

from results.core.records import PARAMETERS_DETAIL, RunData
from results.formats.base import NAMED_IN_FILE, Upload
from results.formats.tools.file_names import file_name_in, model_and_quant
from results.formats.tools.values import JsonObject, as_number, as_whole, unquoted
from workers.contract import backend_named

MODEL_TYPE = re.compile(
    r"(?P<model>.*?)(?: mostly| all)? "
    r"(?P<quant>(?:I|P?T?)Q\d\w*|B?F16|F32|(?:MX|NV)FP4)"
    r"(?: - (?P<size>\w+)| (?P<mix>mix))?.*"
)
NAMELESS_FILE = re.compile(r"ggml-model|model$|sha256")
QUANT_SIZES = {"small": "_S", "medium": "_M", "large": "_L"}
BACKEND_FLAGS = {"cuda", "metal", "vulkan", "sycl", "opencl", "kompute", "rpc"}
RARE_BACKENDS = ("OpenCL", "Kompute", "CANN", "MUSA", "WebGPU", "OpenVINO", "HTP")
IK_FIELDS = {"mla_attn", "fused_moe", "attn_max_batch", "mla", "fmoe", "amb", "rtr"}
# Vulkan adds its driver and the chip's code name to a GPU's name.
DRIVER = re.compile(r" \((?!R\)|TM\)|tm\)).*")
ALL_LAYERS = 99
# These say what was measured, what came out, and what a run's own columns hold.
NOT_SETTINGS = re.compile(
    r"(model|build|avg|stddev|samples|rss|vram)_.*|n_(prompt|gen|depth)"
    r"|test(_time)?|t_s(_.*)?|size|params"
    r"|.pu_info|backends|type_[kv]|flash_attn|hardware|diff|speedup"
)


def _is_on(value: object) -> bool:
    return str(value).lower() in ("1", "1.0", "true", "on")


Switch = Annotated[bool, BeforeValidator(_is_on)]
Text = Annotated[str, BeforeValidator(lambda value: value or "")]
# The type of these depends on the build and on the layout.
Printed = Annotated[str, BeforeValidator(lambda value: str(value or ""))]


class _Setup(BaseModel):
    """These fields of a result describe its setup, under their names in the JSON."""

    model_filename: Text = ""
    model_type: str = ""
    model_n_params: object = None
    build_commit: Printed = ""
    test_time: Printed = ""
    test: Printed = ""

    hardware: object = None
    cpu_info: Printed = ""
    gpu_info: Printed = ""
    devices: Printed = ""
    tensor_split: Printed = ""
    split_mode: Printed = ""
    main_gpu: object = None
    backends: Printed = ""
    # Builds before November 2024, and ik_llama.cpp, have these in place of a list.
    cuda: Switch = False
    metal: Switch = False
    vulkan: Switch = False
    sycl: Switch = False
    opencl: Switch = False
    kompute: Switch = False
    rpc: Switch = False

    n_gpu_layers: Annotated[str, BeforeValidator(str)] = ""
    n_cpu_moe: Printed = ""
    tensor_buft_overrides: Printed = ""
    override_tensor: Printed = ""
    type_k: Text = ""
    type_v: Text = ""
    flash_attn: Switch = False
    no_kv_offload: Switch = False

    @property
    def built_with(self) -> str:
        """Return the backends that the build has, separated by commas."""
        if self.backends:
            return self.backends
        flags = self.model_dump(include=BACKEND_FLAGS)
        return ",".join(name for name, is_on in flags.items() if is_on)

    @property
    def backend(self) -> str:
        """Return the backend that the run used."""
        if self.n_gpu_layers == "0" or self.devices == "none":
            return "CPU"
        if self.devices in ("", "auto"):
            return _backend_in(self.built_with)
        return _backend_in(self.devices)


class _Hardware(NamedTuple):
    name: str = ""
    gpu_count: int | None = None


def backend_of(row: JsonObject) -> str:
    return _Setup.model_validate(row).backend


def backend_for_prompts(row: JsonObject) -> str:
    """Return the GPU backend that takes the prompts of a run with no layers on it."""
    setup = _Setup.model_validate(row)
    if setup.n_gpu_layers != "0" or _is_on(row.get("no_op_offload")):
        return ""
    backend = backend_of(row | {"n_gpu_layers": ""})
    return "" if backend == "CPU" else backend


def run_of(row: JsonObject, varied: Set[str], upload: Upload) -> RunData:
    """Return the run that a result belongs to, without figures.

    `varied` are the settings that differ within the file, and so tell its runs apart.
    """
    setup = _Setup.model_validate(row)
    model, quant = model_and_quant(file_name_in(setup.model_filename))
    if NAMELESS_FILE.match(model):
        model = ""
    hardware = _hardware(setup, upload)
    is_ik = bool(IK_FIELDS & row.keys()) or "@pp" in setup.test
    config = {key: row[key] for key in row if key in varied} | _changed_settings(setup)
    config["backend"] = None if setup.backend == "CPU" else setup.backend
    return RunData.model_validate(
        {
            "model": model,
            "hardware": setup.hardware or hardware.name,
            "gpu_count": hardware.gpu_count,
            "engine": "ik_llama.cpp" if is_ik else "llama.cpp",
            "engine_build": setup.build_commit,
            "quant": quant or _described_quant(setup),
            "protocol": "bench",
            "date": setup.test_time[:10],
            "config": _config_text(config),
            "details": _details(setup, model),
        }
    )


def _described_model(setup: _Setup) -> str:
    described = MODEL_TYPE.fullmatch(setup.model_type[:200])
    return described["model"] if described else setup.model_type


def _described_quant(setup: _Setup) -> str:
    """Return the quant in a description such as "llama 7B Q4_K - Medium"."""
    described = MODEL_TYPE.fullmatch(setup.model_type[:200])
    if not described:
        return ""
    if described["mix"]:  # "IQ3_S mix" is how it describes IQ3_M
        return described["quant"].removesuffix("_S") + "_M"
    quant = described["quant"] + QUANT_SIZES.get((described["size"] or "").lower(), "")
    return "Q2_K" if quant == "Q2_K_M" else quant


def _details(setup: _Setup, model: str) -> dict[str, str]:
    details = {NAMED_IN_FILE: model or _described_model(setup)}
    if setup.model_n_params:
        given = unquoted("model_n_params", setup.model_n_params)
        billions = float(as_number("model_n_params", given)) / 1e9
        details[PARAMETERS_DETAIL] = f"{billions:.3f}B"
    return details


def _backend_in(text: str) -> str:
    for name in RARE_BACKENDS:
        if name.lower() in text.lower():
            return name
    return backend_named(text)


def _hardware(setup: _Setup, upload: Upload) -> _Hardware:
    """Return as much of the hardware as the result leaves no doubt about."""
    if "rpc" in setup.built_with.lower():
        upload.warnings.append(
            "This build can spread a run over several machines (RPC), "
            "and lists only its own devices."
        )
        return _Hardware()
    if setup.backend == "CPU":
        # A BLAS library may be listed before the CPU.
        return _Hardware(setup.cpu_info.rpartition(",")[2].strip())
    gpus = _gpus_used(setup)
    # "AMD Radeon Graphics" is every one of AMD's integrated GPUs.
    if len(set(gpus)) != 1 or not gpus[0] or "Radeon Graphics" in gpus[0]:
        return _Hardware()
    backends = {_backend_in(name) for name in setup.built_with.split(",")}
    if len(backends - {"CPU"}) <= 1:
        return _Hardware(gpus[0], len(gpus))
    # Each backend lists the same GPUs again, so they cannot be counted.
    if len(set(_gpus_listed(setup))) == 1:
        return _Hardware(gpus[0])
    return _Hardware()


def _gpus_listed(setup: _Setup) -> list[str]:
    has_backend_list = "backends" in setup.model_fields_set
    separator = r",(?![^()]*\))" if has_backend_list else "[,/]"
    names = re.split(separator, setup.gpu_info[:4000])
    return [DRIVER.sub("", name).strip() for name in names]


def _gpus_used(setup: _Setup) -> list[str]:
    """Return the GPUs that the settings choose among all those that the build sees."""
    names = _gpus_listed(setup)
    numbers = list(range(len(names)))
    if chosen := re.findall(r"[A-Za-z](\d+)", setup.devices):
        numbers = [as_whole("devices", number) for number in chosen]
    if setup.split_mode == "none":
        main_gpu = as_whole("main_gpu", setup.main_gpu or 0)
        numbers = numbers[main_gpu:][:1]
    else:
        numbers = _with_a_share(numbers, setup.tensor_split) or numbers
    return [names[number] if number < len(names) else "" for number in numbers]


def _with_a_share(numbers: list[int], tensor_split: str) -> list[int]:
    shares = zip(numbers, re.split("[/;]", tensor_split), strict=False)
    return [number for number, share in shares if re.search("[1-9]", share)]


def _changed_settings(setup: _Setup) -> JsonObject:
    """Return the settings that are not llama-bench's defaults, as config keys."""
    config: JsonObject = {}
    key_type = setup.type_k or "f16"
    value_type = setup.type_v or "f16"
    if key_type != value_type:
        config["kv_dtype"] = f"{key_type}/{value_type}"
    elif key_type != "f16":
        config["kv_dtype"] = key_type
    if setup.flash_attn:
        config["flash_attention"] = "on"
    if _has_experts_on_cpu(setup):
        config["offload"] = "experts"
    layers = setup.n_gpu_layers
    if layers.isdigit() and as_whole("n_gpu_layers", layers) < ALL_LAYERS:
        config["n_gpu_layers"] = layers
    if setup.no_kv_offload:
        config["no_kv_offload"] = 1
    return config


def _has_experts_on_cpu(setup: _Setup) -> bool:
    if setup.n_cpu_moe.strip("0.,"):
        return True
    overrides = setup.tensor_buft_overrides or setup.override_tensor
    return "exps" in overrides and "=CPU" in overrides


def _config_text(config: JsonObject) -> str:
    pairs = []
    for key, value in config.items():
        if value is not None:
            without_spaces = "".join(str(value).split())
            pairs.append(f"{key}={without_spaces}")
    return " ".join(pairs)
