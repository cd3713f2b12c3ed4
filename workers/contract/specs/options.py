"""The options of each protocol. Their defaults are the protocol's standard workload."""

from itertools import product
from typing import Annotated

from pydantic import Field, StringConstraints

from workers.contract.messages import Quant
from workers.contract.specs.beside import Beside
from workers.contract.specs.settings import (
    Depths,
    OptionalCounts,
    PairedCounts,
    Repetitions,
    Settings,
    Streams,
    TokenCounts,
    Tokens,
)

PromptText = Annotated[
    str, StringConstraints(min_length=1, max_length=20_000, pattern=r"^[^\x00]*$")
]
Quants = Annotated[list[Quant], Field(min_length=1, max_length=12)]

_PROMPTS = "The lengths of the prompts, with commas between them."
_OUTPUTS = "The lengths of the answers, with commas between them."
_CAPS = "The longest answer. The model may end it sooner."
_REPETITIONS = "How many times each point is timed."
_DEPTH = "Context lengths"


class BenchOptions(Settings):
    prompt_tokens: TokenCounts = Field([512, 8192], description=_PROMPTS)
    output_tokens: TokenCounts = Field([128], description=_OUTPUTS)
    depth: Depths = Field(
        [0],
        description="How much of the context is already filled, in tokens.",
        title=_DEPTH,
    )
    repetitions: Repetitions = Field(5, description=_REPETITIONS)


class OneStreamOptions(Settings):
    prompt_tokens: OptionalCounts = Field(
        [], description="The lengths of the prompts. Blank is a short one."
    )
    output_tokens: TokenCounts
    repetitions: Repetitions


class LiveOptions(OneStreamOptions):
    output_tokens: TokenCounts = Field([256], description=_OUTPUTS)
    repetitions: Repetitions = Field(
        6, description="How many requests. The first is discarded."
    )
    pause_s: Annotated[float, Field(ge=0, le=60)] = Field(
        1, description="The seconds between requests.", title="Pause"
    )


class SustainedOptions(OneStreamOptions):
    output_tokens: TokenCounts = Field([512], description=_OUTPUTS)
    repetitions: Repetitions = Field(2, description=_REPETITIONS)


class SpillOptions(OneStreamOptions):
    output_tokens: TokenCounts = Field([128], description=_OUTPUTS)
    repetitions: Repetitions = Field(1, description=_REPETITIONS)


class PromptOptions(Settings):
    prompt: PromptText = Field(
        "Explain in detail why the sky is blue.", description="The text to answer."
    )
    output_tokens: TokenCounts = Field([256], description=_CAPS)
    repetitions: Repetitions = Field(1, description=_REPETITIONS)


class DepthOptions(Settings):
    depth: Depths = Field(
        [0, 32_768, 65_536, 100_000],
        description="How much of the context to fill, in tokens.",
        title=_DEPTH,
    )
    output_tokens: TokenCounts = Field([128], description=_OUTPUTS)
    repetitions: Repetitions = Field(2, description=_REPETITIONS)
    budget_s: Annotated[float, Field(gt=0, le=86_400)] = Field(
        1800,
        description="A depth is skipped if its prefill would take more seconds.",
        title="Time budget",
    )


class ConcurrencyOptions(Settings):
    prompt_tokens: PairedCounts = Field([1000, 20_000, 500, 5000], description=_PROMPTS)
    output_tokens: PairedCounts = Field(
        [1000, 2000, 2000, 500],
        description="The answers' lengths. As many as there are prompts pair up.",
    )
    concurrency: Streams = Field([1, 100, 250], description="How many streams at once.")
    repetitions: Repetitions = Field(
        3, description="How many requests each stream sends."
    )

    def shapes(self) -> list[tuple[int, int]]:
        """Return the distinct pairs of prompt length and output length.

        Lists of the same length pair up in order. Others give every combination.
        """
        if len(self.prompt_tokens) == len(self.output_tokens):
            pairs = list(zip(self.prompt_tokens, self.output_tokens, strict=True))
        else:
            pairs = list(product(self.prompt_tokens, self.output_tokens))
        return list(dict.fromkeys(pairs))


class FootprintOptions(Settings):
    pass


class SuiteOptions(Settings):
    output_tokens: TokenCounts = Field([1024], description=_CAPS)
    repetitions: Repetitions = Field(1, description=_REPETITIONS)


class LadderOptions(Settings):
    quants: Quants = Field(
        ["Q8_0", "Q6_K", "Q4_K_M"], description="The quants to step through."
    )
    prompt_tokens: TokenCounts = Field([512], description=_PROMPTS)
    output_tokens: TokenCounts = Field([128], description=_OUTPUTS)
    repetitions: Repetitions = Field(3, description=_REPETITIONS)
    kld_chunks: Annotated[int, Field(ge=2, le=1000)] = Field(
        32,
        description="At most so many chunks of 128 tokens give the divergence.",
        title="KLD chunks",
    )


class CoresidencyOptions(Settings):
    beside: Beside = Field(
        min_length=1,
        description="One to four more models on the card, each as MODEL:QUANT.",
    )
    prompt_tokens: list[Tokens] = Field(
        [], max_length=1, description="Each prompt's length; blank for a short one."
    )
    output_tokens: list[Tokens] = Field(
        [128], min_length=1, max_length=1, description="Each answer's length."
    )
    repetitions: Repetitions = Field(
        3, description="The fewest timed requests of each model, in each case."
    )


class SwapOptions(Settings):
    beside: Beside = Field(
        [], description="Up to four models to change from, each as MODEL:QUANT."
    )
    repetitions: Repetitions = Field(3, description="The timed starts of each kind.")
