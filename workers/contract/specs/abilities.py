"""What a worker of this release can be asked for, and what one of the first could."""

from collections.abc import Iterable
from typing import Final

from workers.contract.messages import Abilities, Offer
from workers.contract.specs.declared import declared_in
from workers.contract.specs.engines import ENGINE_SPECS
from workers.contract.specs.protocols import PROTOCOL_SPECS
from workers.contract.specs.settings import Settings


def declared_abilities(engines: Iterable[str]) -> Abilities:
    """Return all that is declared, before a host's config narrows it."""
    return Abilities(
        protocols={
            name: _offers(spec.options) for name, spec in PROTOCOL_SPECS.items()
        },
        engines={name: _offers(ENGINE_SPECS[name].variant) for name in engines},
        sweeps=True,
    )


def _offers(settings: type[Settings]) -> dict[str, Offer]:
    declared = declared_in(settings).values()
    return {one.name: Offer(words=list(one.words)) for one in declared}


def _taking(*names: str, **words: list[str]) -> dict[str, Offer]:
    return {name: Offer(words=words.get(name, [])) for name in (*names, *words)}


_ON_OR_OFF = ["on", "off"]
_ONE_STREAM = ("prompt_tokens", "output_tokens", "repetitions")
_GGUF = _taking(
    "ctx",
    thinking=_ON_OR_OFF,
    flash_attention=_ON_OR_OFF,
    kv_dtype=["f16", "q8_0", "q4_0"],
)
_PYTHON_SERVER = _taking(
    "ctx",
    "draft_model",
    "enforce_eager",
    thinking=_ON_OR_OFF,
    kv_dtype=["fp8_e4m3", "fp8_e5m2"],
)

# Release 1.0.0 reports no abilities. This never follows the declarations.
FIRST_RELEASE: Final = Abilities(
    protocols={
        "bench": _taking(*_ONE_STREAM, "depth"),
        "live": _taking(*_ONE_STREAM, "pause_s"),
        "prompt": _taking("prompt", "output_tokens", "repetitions"),
        "sustained": _taking(*_ONE_STREAM),
        "depth": _taking("depth", "output_tokens", "repetitions", "budget_s"),
        "concurrency": _taking(*_ONE_STREAM, "concurrency"),
        "footprint": _taking(),
        "spill": _taking(*_ONE_STREAM),
        "suite": _taking("output_tokens", "repetitions"),
        "ladder": _taking(*_ONE_STREAM, "quants", "kld_chunks"),
    },
    engines={
        "llama.cpp": _GGUF | _taking("draft_model", offload=["experts"]),
        "Ollama": _GGUF,
        "vLLM": _PYTHON_SERVER,
        "SGLang": _PYTHON_SERVER,
        "openai": _taking(thinking=_ON_OR_OFF),
    },
)
