"""The options of the protocols that set a model tasks with checkable answers."""

from typing import Annotated, Final

from pydantic import Field, StringConstraints

from workers.contract.specs.settings import (
    MAX_LIST_LENGTH,
    MAX_TOKENS,
    Settings,
    Tokens,
)

GENERATED_TASKS: Final = "reasoning"  # the set that every host can make
BARE: Final = "bare"  # the part of an agent run that has no harness
SHORTEST_RECALL: Final = 256  # tokens: room for the facts, the question and some filler

TaskSetName = Annotated[str, StringConstraints(pattern=r"^[a-z0-9][a-z0-9_.-]{0,23}$")]
Seed = Annotated[int, Field(ge=0, le=999_999)]
RecallDepths = Annotated[
    list[Annotated[int, Field(ge=SHORTEST_RECALL, le=MAX_TOKENS)]],
    Field(min_length=1, max_length=MAX_LIST_LENGTH),
]
Caps = Annotated[list[Tokens], Field(min_length=1, max_length=1)]
Budget = Annotated[float, Field(gt=0, le=86_400, title="Time budget")]

_TASK_SET = f"Which tasks: {GENERATED_TASKS}, or a set that a host lists."
_SEED = "Chooses the tasks. Only runs with the same seed compare."
_CAP = "The longest reply, thinking included. One that is cut off solves nothing."
_BUDGET = "The seconds after which a config stops, and keeps the tasks that are done."


class AccuracyOptions(Settings):
    task_set: TaskSetName = Field(GENERATED_TASKS, description=_TASK_SET)
    tasks: Annotated[int, Field(ge=1, le=1000)] = Field(
        200, description="How many tasks. Four times as many halve the interval."
    )
    seed: Seed = Field(1, description=_SEED)
    output_tokens: Caps = Field([4096], description=_CAP)
    budget_s: Budget = Field(36_000, description=_BUDGET)


class RecallOptions(Settings):
    depth: RecallDepths = Field(
        [1024, 4096, 16_384, 32_768, 65_536, 100_000],
        description="The lengths of the prompts, in tokens.",
    )
    tasks: Annotated[int, Field(ge=1, le=50)] = Field(
        20, description="How many tasks of each of the two kinds, at each length."
    )
    seed: Seed = Field(1, description=_SEED)
    output_tokens: Caps = Field([1024], description=_CAP)
    budget_s: Budget = Field(
        7200, description="A length is skipped if its prompts would take more seconds."
    )


class AgentOptions(Settings):
    task_set: TaskSetName = Field(GENERATED_TASKS, description=_TASK_SET)
    tasks: Annotated[int, Field(ge=1, le=100)] = Field(
        40, description="How many tasks. Each is tried bare and in each harness."
    )
    seed: Seed = Field(1, description=_SEED)
    turns: Annotated[int, Field(ge=1, le=16)] = Field(
        10, description="How many replies a harness may ask for, for one task."
    )
    output_tokens: Caps = Field([2048], description=_CAP)
    budget_s: Budget = Field(36_000, description=_BUDGET)
