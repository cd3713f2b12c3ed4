"""Decides how a trial ended. An answer is only ever compared as text or as a number."""

import re
from enum import StrEnum

from workers.contract.deriving.answers import answer_in
from workers.contract.receipt import Trial

CONTEXT_IS_FULL = re.compile(
    r"context (?:size|length|window)|exceed_context|maximum model length", re.IGNORECASE
)
TOOLS_REFUSED = re.compile(
    r"does not support tools|tools? (?:param|choice)\W.{0,40}requires"
    r"|tool_choice.{0,40}requires|tool.?call.parser|tools .{0,20}not supported",
    re.IGNORECASE,
)
# The server got a whole reply, and could make no tool call of it.
CALL_UNREADABLE = re.compile(
    r"(?:failed to parse|error parsing) (?:tool call|input at pos)", re.IGNORECASE
)


class Verdict(StrEnum):
    SOLVED = "solved"
    WRONG = "wrong"
    CUT_OFF = "cut off"
    NO_ANSWER = "no answer"
    BAD_CALL = "unreadable tool call"
    # The rest say nothing of the model's answers, and are left out of its accuracy.
    TOOLS_REFUSED = "tools refused"
    REQUEST_FAILED = "request failed"
    CRASHED = "harness crashed"

    @property
    def counts(self) -> bool:
        return self not in (self.TOOLS_REFUSED, self.REQUEST_FAILED, self.CRASHED)


def verdict_of(trial: Trial) -> Verdict:
    if not trial.exchanges:
        return Verdict.CRASHED
    last = trial.exchanges[-1]
    if last.error:
        return _after_an_error(trial, last.error)
    if trial.crash:
        return Verdict.CRASHED
    if last.finish_reason == "length":
        return Verdict.CUT_OFF
    given = answer_in(trial.answer or "", trial.expected)
    if not given:
        return Verdict.NO_ANSWER
    is_right = given == answer_in(trial.expected, trial.expected)
    return Verdict.SOLVED if is_right else Verdict.WRONG


def _after_an_error(trial: Trial, error: str) -> Verdict:
    if TOOLS_REFUSED.search(error):
        return Verdict.TOOLS_REFUSED
    if CALL_UNREADABLE.search(error):
        return Verdict.BAD_CALL
    # The model filled its context itself only if the first prompt had fitted.
    if CONTEXT_IS_FULL.search(error) and len(trial.exchanges) > 1:
        return Verdict.CUT_OFF
    return Verdict.REQUEST_FAILED


def answer_given(trial: Trial) -> str:
    """Return the answer in its plainest spelling, or "" if the trial ended without."""
    if verdict_of(trial) not in (Verdict.SOLVED, Verdict.WRONG):
        return ""
    return answer_in(trial.answer or "", trial.expected)
