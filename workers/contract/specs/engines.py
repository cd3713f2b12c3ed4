"""Each engine, declared once. Every list of engines and every check follows from here.

To add an engine, add an `EngineSpec` below and its driver in `workers/engines/`.
"""

from collections.abc import Collection
from dataclasses import dataclass
from enum import Enum, auto
from typing import Final, Literal

from workers.contract.specs import log_readers, revised_readers
from workers.contract.specs.settings import Settings
from workers.contract.specs.variants import (
    LlamaCppVariant,
    MlxLmVariant,
    OllamaVariant,
    PythonServerVariant,
    RunningServerVariant,
)

AS_PUBLISHED: Final = "AUTO"  # whatever precision a repository's safetensors have


class Capability(Enum):
    """Something that only some engines can do, and that a protocol may need."""

    BOOT_LOG = auto()  # the worker starts it, and can read memory sizes in its log
    SPILL = auto()  # it runs a model that does not fit the card, and says by how much
    LLAMA_BENCH = auto()  # it comes with llama-bench
    KL_DIVERGENCE = auto()  # it comes with llama-perplexity


@dataclass(frozen=True, kw_only=True)
class EngineSpec:
    """What the site and the workers both know about an engine."""

    name: str
    # The `Engine` that runs it, as `module:Class`, so that the site never loads it.
    driver: str
    variant: type[Settings]  # the settings that an experiment may vary
    weights_format: Literal["gguf", "safetensors", ""]  # blank if it is given none
    default_quant: str = AS_PUBLISHED
    capabilities: Collection[Capability] = ()
    read_log: log_readers.LogReader | None = None

    def can(self, *needed: Capability) -> bool:
        return all(capability in self.capabilities for capability in needed)


_DECLARED = (
    EngineSpec(
        name="llama.cpp",
        driver="workers.engines.llama_cpp:LlamaCpp",
        variant=LlamaCppVariant,
        weights_format="gguf",
        default_quant="Q4_K_M",
        capabilities=(
            Capability.BOOT_LOG,
            Capability.SPILL,
            Capability.LLAMA_BENCH,
            Capability.KL_DIVERGENCE,
        ),
        read_log=revised_readers.read_llama_cpp,
    ),
    EngineSpec(
        name="Ollama",
        driver="workers.engines.ollama:Ollama",
        variant=OllamaVariant,
        weights_format="gguf",
        default_quant="Q4_K_M",
        capabilities=(Capability.BOOT_LOG, Capability.SPILL),
        read_log=revised_readers.read_ollama,
    ),
    EngineSpec(
        name="vLLM",
        driver="workers.engines.vllm:Vllm",
        variant=PythonServerVariant,
        weights_format="safetensors",
        capabilities=(Capability.BOOT_LOG,),
        read_log=revised_readers.read_vllm,
    ),
    EngineSpec(
        name="SGLang",
        driver="workers.engines.sglang:Sglang",
        variant=PythonServerVariant,
        weights_format="safetensors",
        capabilities=(Capability.BOOT_LOG,),
        read_log=revised_readers.read_sglang,
    ),
    EngineSpec(
        name="mlx-lm",
        driver="workers.engines.mlx_lm:MlxLm",
        variant=MlxLmVariant,
        weights_format="safetensors",
        read_log=log_readers.read_mlx_lm,
    ),
    EngineSpec(
        name="openai",
        driver="workers.engines.running:RunningServer",
        variant=RunningServerVariant,
        weights_format="",
    ),
)

ENGINE_SPECS: Final = {spec.name: spec for spec in _DECLARED}
ENGINES: Final = tuple(ENGINE_SPECS)
VARIANTS: Final = {spec.name: spec.variant for spec in _DECLARED}
DEFAULT_ENGINE: Final = "llama.cpp"


def default_quant(engine: str) -> str:
    """Return the quant that is measured where a request names none."""
    if engine not in ENGINE_SPECS:
        return AS_PUBLISHED
    return ENGINE_SPECS[engine].default_quant
