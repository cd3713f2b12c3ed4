"""The refusals that are shown to whoever asked, as opposed to bugs."""

from pydantic import ValidationError


class RefusalError(Exception):
    """Bad input or a forbidden step. The message says why; nothing was stored.

    The message suits any reader. `advice` names the command-line option that settles
    it, so only a command prints that.
    """

    def __init__(self, *args: object, advice: str = "") -> None:
        super().__init__(*args)
        self.advice = advice

    @property
    def with_advice(self) -> str:
        return f"{self} {self.advice}".strip()


class ConflictError(RefusalError):
    """The step would have been fine, but things have changed meanwhile."""


class TooManyError(RefusalError):
    """The sender has reached a rate limit."""


def first_problem(error: ValidationError) -> str:
    """Describe a validation error in words that name the field and the value."""
    problem = error.errors()[0]
    message = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "string_pattern_mismatch":
        message = "it holds characters that do not belong there"
    fields = [part for part in problem["loc"] if isinstance(part, str)]
    if not fields:
        return message
    if problem["type"] == "missing":
        return f"{fields[-1]} is missing"
    given = str(problem["input"])[:60]
    return f"{fields[-1]} {given!r}: {message[0].lower()}{message[1:]}"
