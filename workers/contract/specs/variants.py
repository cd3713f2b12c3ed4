"""The settings that an experiment may vary, by engine, and sweeps over them.

A field declares one value. Any of them may be given a list, which makes a sweep.
"""

from collections.abc import Mapping
from itertools import product
from typing import Annotated, Any, Final, Literal, Self, get_args

from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from workers.contract.messages import Repository
from workers.contract.specs.settings import ContextSize, Settings, Switch

MAX_VARIANTS: Final = 12  # in one job, beside its baseline
USUAL_ROPE_SCALE: Final = 4
LLAMA_CPP_BATCH: Final = 2048  # its default

BackendName = Literal["CUDA", "ROCm", "Vulkan", "Metal", "SYCL", "CPU"]


def _usual_spelling(value: object) -> object:
    by_lower_case = {name.lower(): name for name in get_args(BackendName)}
    return by_lower_case.get(str(value).lower(), value)


def _digits_as_text(value: object) -> object:
    return str(value) if type(value) is int else value


Name = Annotated[
    str,
    StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9._+-]{0,39}$"),
    BeforeValidator(_digits_as_text),
]
BatchSize = Annotated[int, Field(ge=1, le=2**17)]
Watts = Annotated[int, Field(ge=5, le=3000)]

_CTX = "The context to allocate, in tokens."
_KV_DTYPE = "The KV cache's type."
_DRAFT_MODEL = "The repository of a small model for speculative decoding."


class RunningServerVariant(Settings):
    thinking: Switch | None = Field(
        None, description="Whether the model reasons first."
    )


class StartedEngineVariant(RunningServerVariant):
    """What can be varied of any engine that the worker starts itself."""

    batch: BatchSize | None = Field(
        None, description="The most prompt tokens that are taken in at a time."
    )
    backend: Annotated[BackendName, BeforeValidator(_usual_spelling)] | None = Field(
        None, description="Use the host's build for this backend."
    )
    build: Name | None = Field(
        None, description="Use this one of the host's builds, by release or commit."
    )
    power_limit: Watts | None = Field(
        None, description="Each card's power limit in watts, where the host allows it."
    )
    variant: Name | None = Field(
        None, description="A variant that the host's owner has defined, by its name."
    )


class _LongAndWideVariant(StartedEngineVariant):
    """For engines that can stretch a model's context, and split it between cards."""

    tensor_parallel: Annotated[int, Field(ge=1, le=64)] | None = Field(
        None, description="The number of cards that every layer is split between."
    )
    rope_scaling: Literal["yarn", "linear"] | None = Field(
        None, description="Stretch the context past the model's own, by this method."
    )
    rope_scale: Annotated[int, Field(ge=2, le=64)] | None = Field(
        None,
        description=f"How many times rope_scaling stretches it: {USUAL_ROPE_SCALE} "
        "unless given.",
    )

    @model_validator(mode="after")
    def _scaling_has_a_scale(self) -> Self:
        if self.rope_scale and not self.rope_scaling:
            raise ValueError("rope_scale needs rope_scaling")
        if self.rope_scaling:
            self.rope_scale = self.rope_scale or USUAL_ROPE_SCALE
        return self


class OllamaVariant(StartedEngineVariant):
    ctx: ContextSize | None = Field(None, description=_CTX)
    kv_dtype: Literal["f16", "q8_0", "q4_0"] | None = Field(None, description=_KV_DTYPE)
    flash_attention: Switch | None = Field(
        None, description="Flash attention. The baseline has the opposite."
    )
    threads: Annotated[int, Field(ge=1, le=1024)] | None = Field(
        None, description="The number of CPU threads."
    )
    n_gpu_layers: Annotated[int, Field(ge=0, le=999)] | None = Field(
        None, description="How many layers go on the card. The CPU runs the rest."
    )

    @model_validator(mode="after")
    def _quantized_cache_has_flash_attention(self) -> Self:
        if self.flash_attention == "off" and self.kv_dtype not in (None, "f16"):
            raise ValueError(f"kv_dtype={self.kv_dtype} needs flash attention")
        return self


class LlamaCppVariant(_LongAndWideVariant, OllamaVariant):
    draft_model: Repository | None = Field(None, description=_DRAFT_MODEL)
    offload: Literal["experts"] | None = Field(
        None, description="Keep a mixture's experts in system memory."
    )
    ubatch: BatchSize | None = Field(
        None, description="The most tokens that are computed in one step."
    )

    @model_validator(mode="after")
    def _step_fits_the_batch(self) -> Self:
        # llama.cpp would cut it down without a word.
        if self.ubatch and self.ubatch > (self.batch or LLAMA_CPP_BATCH):
            raise ValueError(f"ubatch={self.ubatch} needs a batch at least as large")
        return self


class PythonServerVariant(_LongAndWideVariant):
    ctx: ContextSize | None = Field(None, description=_CTX)
    kv_dtype: Literal["fp8_e4m3", "fp8_e5m2"] | None = Field(
        None, description=_KV_DTYPE
    )
    draft_model: Repository | None = Field(None, description=_DRAFT_MODEL)
    enforce_eager: bool | None = Field(None, description="Run without CUDA graphs.")


class MlxLmVariant(StartedEngineVariant):
    draft_model: Repository | None = Field(None, description=_DRAFT_MODEL)


def values_of(setting: object) -> list[Any]:
    """Return a setting's values, whether it is swept or not."""
    return setting if isinstance(setting, list) else [setting]


def variants_of(variant: Mapping[str, object]) -> list[dict[str, Any]]:
    """Return each combination of a job's varied settings, with single values."""
    if not variant:
        return []
    combinations = product(*(values_of(setting) for setting in variant.values()))
    return [dict(zip(variant, values, strict=True)) for values in combinations]


def asks_for_the_cpu(variant: Mapping[str, object]) -> bool:
    """Return whether a variant leaves all the weights to the CPU on purpose."""
    return variant.get("backend") == "CPU" or variant.get("n_gpu_layers") == 0


def rope_scale_of(variant: Mapping[str, Any]) -> int:
    """Return how many times a variant stretches the model's context."""
    if "rope_scaling" not in variant:
        return 1
    return int(variant.get("rope_scale", USUAL_ROPE_SCALE))
