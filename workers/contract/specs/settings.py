"""The base class and the field types of everything that a request can set."""

from typing import Annotated, Final, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)
from pydantic_core import PydanticCustomError

MAX_TOKENS = 2**21
MAX_LIST_LENGTH = 16
MAX_REPETITIONS = 100
AUTO: Final = "auto"  # as many repetitions as a point needs
AUTO_BUDGET_S: Final = 300  # for one point, unless a host's config has another


def _as_on_or_off(value: object) -> object:
    word = str(value).lower()
    if word == "true":
        return "on"
    if word == "false":
        return "off"
    return value


def _count_or_auto(value: object, validate: ValidatorFunctionWrapHandler) -> object:
    """Give one error, where each half of the union would give its own."""
    try:
        return validate(value)
    except ValidationError:
        words = f"Input should be a whole number from 1 to {MAX_REPETITIONS}, or auto"
        raise PydanticCustomError("repetitions", words) from None


_ONE_OR_MORE = Field(min_length=1, max_length=MAX_LIST_LENGTH)
# A run has one value for each point, so a count that is given twice is measured once.
_DISTINCT = AfterValidator(lambda counts: list(dict.fromkeys(counts)))

Tokens = Annotated[int, Field(ge=1, le=MAX_TOKENS)]
TokenCounts = Annotated[list[Tokens], _ONE_OR_MORE, _DISTINCT]
PairedCounts = Annotated[list[Tokens], _ONE_OR_MORE]  # they pair up with another list
OptionalCounts = Annotated[list[Tokens], Field(max_length=MAX_LIST_LENGTH), _DISTINCT]
ContextSize = Annotated[int, Field(ge=256, le=MAX_TOKENS)]
Depths = Annotated[
    list[Annotated[int, Field(ge=0, le=MAX_TOKENS)]], _ONE_OR_MORE, _DISTINCT
]
Streams = Annotated[list[Annotated[int, Field(ge=1, le=1000)]], _ONE_OR_MORE, _DISTINCT]
Repetitions = Annotated[
    Annotated[int, Field(ge=1, le=MAX_REPETITIONS)] | Literal["auto"],
    WrapValidator(_count_or_auto),
]
Switch = Annotated[Literal["on", "off"], BeforeValidator(_as_on_or_off)]


class Settings(BaseModel):
    """A misspelt setting is an error, never a silent default."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)
