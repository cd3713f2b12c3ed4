"""Derives a run's config: the settings that it ran with and that change its speed."""

import hashlib
import re

from workers.contract.messages import Machine
from workers.contract.receipt import NamedVariant, Pass
from workers.shared.secrets import PLACEHOLDER

LONGEST_VALUE = 40
LONGEST_MODEL = 48  # with its quant; a run may name four
ROOM_FOR_ARGUMENTS = 250  # of a config's 500 characters
OPTION = re.compile(r"--?([A-Za-z][\w.-]*)(?:=(.*))?", re.DOTALL)
# These change no speed, and a secret must not be published.
LEFT_OUT = re.compile(
    r"(?:^|_)(?:keys?|password|secret|ssl|logs?)(?:_|$)|(?:^|_)token(?:_file)?$"
    r"|^(?:host|port|served_model_name|alias|download_dir)$"
)
# Each card's own: the run's GPU count and hardware say which were used.
ABOUT_DEVICES = ("device", "base_gpu_id", "main_gpu")
# How a model is shared out between cards, with the engines' short spellings.
PARALLEL_SIZES = {
    "tensor_parallel_size": ("tp", "tp_size"),
    "pipeline_parallel_size": ("pp", "pp_size"),
    "data_parallel_size": ("dp", "dp_size"),
}
# A variant's settings that other runs state under another name.
CONFIG_KEYS = {
    "power_limit": "power_limit_w",
    "tensor_parallel": "tensor_parallel_size",
}
# llama.cpp's options that leave weights to the CPU.
PLACING = re.compile(r"ngl|(n_)?gpu_layers|n?cmoe|(n_)?cpu_moe|ot|override_tensor")


def config_of(machine: Machine, record: Pass) -> dict[str, str]:
    config = {}
    for name, value in record.variant.items():
        config[CONFIG_KEYS.get(name, name)] = _setting_text(value)
    if "draft_model" in config:
        config["speculative"] = "draft"
    if record.flash_attention:
        config["flash_attention"] = record.flash_attention
    # A pass that failed recorded no card, so only what it was asked for is known.
    if record.engine.backend not in ("", "CPU") and not record.failure:
        config["backend"] = record.engine.backend
        if limit_w := _limit_of_a_card(machine, record):
            config["power_limit_w"] = f"{limit_w:g}"
    if record.beside:
        config["beside"] = _models_text(record.beside)
    if record.storage:
        config["storage"] = record.storage.kind
    arguments = record.boots[0].host_arguments if record.boots else []
    return _host_settings([*arguments, *_as_arguments(record.named_variant)]) | config


def places_weights_itself(record: Pass) -> bool:
    """Return whether a pass's variant says how much of the model is off the card."""
    if record.variant.keys() & {"offload", "n_gpu_layers"}:
        return True
    options = options_of(_as_arguments(record.named_variant))
    return any(PLACING.fullmatch(name.removeprefix("llama_arg_")) for name in options)


def _as_arguments(named: NamedVariant | None) -> list[str]:
    if named is None:
        return []
    variables = [
        f"--{name}={value}"
        for name, value in named.environment.items()
        if value != PLACEHOLDER
    ]
    return [*named.arguments, *variables]


def _setting_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _models_text(labels: list[str]) -> str:
    """Return models as one word, in which commas come only between them."""
    words = []
    for label in sorted(labels):
        word = re.sub(r"[\s,]+", "_", label)
        if len(word) > LONGEST_MODEL:
            word = f"{word[: LONGEST_MODEL - 9]}~{_digest(label)}"
        words.append(word)
    return ",".join(words)


def _limit_of_a_card(machine: Machine, record: Pass) -> float | None:
    gpus = machine.gpus[:1] if record.gpus is None else record.gpus
    limits = [gpu.power_limit_w for gpu in gpus if gpu.power_limit_w]
    if not limits or len(limits) < len(gpus):
        return None
    return sum(limits) / len(limits)


def _host_settings(arguments: list[str]) -> dict[str, str]:
    """Return a host's arguments as settings: `--max-num-seqs 8` is max_num_seqs=8."""
    settings = {}
    for name, values in options_of(arguments).items():
        if not LEFT_OUT.search(name) and name not in ABOUT_DEVICES:
            value = "".join(",".join(values).split()) or "true"
            settings[name] = value if _is_plain(value) else _digest(value)
    is_speculative = any(re.match("spec_|speculative_", name) for name in settings)

    text = " ".join(f"{name}={value}" for name, value in sorted(settings.items()))
    if len(text) > ROOM_FOR_ARGUMENTS:
        settings = {"arguments": _digest(text)}
    if is_speculative:
        settings["speculative"] = "on"
    return settings


def options_of(arguments: list[str]) -> dict[str, list[str]]:
    """Return the values of each option on a command line, by its usual name."""
    options: dict[str, list[str]] = {}
    values: list[str] = []
    for word in arguments:
        if option := OPTION.fullmatch(word):
            values = options[_usual_name(option[1])] = []
            word = option[2]
        if word:
            values.append(word)
    return options


def _usual_name(option: str) -> str:
    name = option.lower().replace("-", "_")
    for usual, spellings in PARALLEL_SIZES.items():
        if name in spellings:
            return usual
    return name


def _is_plain(value: str) -> bool:
    return len(value) <= LONGEST_VALUE and value.isprintable()


def _digest(text: str) -> str:
    """Return a short stand-in for a text. The run's command has it in full."""
    return hashlib.sha256(text.encode()).hexdigest()[:8]
