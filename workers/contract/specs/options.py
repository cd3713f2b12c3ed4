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


class BenchOptions(Settings):
    prompt_tokens: TokenCounts = [512, 8192]
    output_tokens: TokenCounts = [128]
    depth: Depths = [0]
    repetitions: Repetitions = 5


class OneStreamOptions(Settings):
    prompt_tokens: OptionalCounts = []  # empty means a short prompt
    output_tokens: TokenCounts
    repetitions: Repetitions


class LiveOptions(OneStreamOptions):
    output_tokens: TokenCounts = [256]
    repetitions: Repetitions = 6  # the first is discarded; at least one more is made
    pause_s: Annotated[float, Field(ge=0, le=60)] = 1


class SustainedOptions(OneStreamOptions):
    output_tokens: TokenCounts = [512]
    repetitions: Repetitions = 2


class SpillOptions(OneStreamOptions):
    output_tokens: TokenCounts = [128]
    repetitions: Repetitions = 1


class PromptOptions(Settings):
    prompt: PromptText = "Explain in detail why the sky is blue."
    output_tokens: TokenCounts = [256]
    repetitions: Repetitions = 1


class DepthOptions(Settings):
    depth: Depths = [0, 32_768, 65_536, 100_000]
    output_tokens: TokenCounts = [128]
    repetitions: Repetitions = 2
    budget_s: Annotated[float, Field(gt=0, le=86_400)] = 1800  # for one prefill


class ConcurrencyOptions(Settings):
    prompt_tokens: PairedCounts = [1000, 20_000, 500, 5000]
    output_tokens: PairedCounts = [1000, 2000, 2000, 500]
    concurrency: Streams = [1, 100, 250]
    repetitions: Repetitions = 3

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
    output_tokens: TokenCounts = [1024]  # a cap: answers end when the model ends them
    repetitions: Repetitions = 1


class LadderOptions(Settings):
    quants: Quants = ["Q8_0", "Q6_K", "Q4_K_M"]
    prompt_tokens: TokenCounts = [512]
    output_tokens: TokenCounts = [128]
    repetitions: Repetitions = 3
    # A chunk is 128 tokens. There are fewer where the text runs out.
    kld_chunks: Annotated[int, Field(ge=2, le=1000)] = 32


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
