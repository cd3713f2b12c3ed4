"""Decides how a trial ended. An answer is only ever compared as text or as a number."""

import re
from decimal import Decimal
from enum import StrEnum

from workers.contract.receipt import Trial

MARK = re.compile(r"answer\W{0,3}:|<answer>|\\boxed\{", re.IGNORECASE)
NUMBER = re.compile(r"(?:(?<![\w)])-)?\d+(?:,\d{3}(?!\d))*(?:\.\d+)?", re.ASCII)
WORD = re.compile(r"[^\W_]+(?:[-'][^\W_]+)*")
LATEX_OR_TAG = re.compile(r"\\[a-z]+|</?answer>")
THIN_SPACE = re.compile(r"(?<=\d)(?:\\[,!]|\u2009|\u202f)(?=\d)")
# What leads up to the answer in "The LCM of 12 and 18 is 36" or "It is Monday".
LEAD_UP = re.compile(
    r"\W{0,9}(?:the|it|that|this|there|so)\b[^(]{0,200}?\b(?:is|are|was|be|equals)\b",
    re.IGNORECASE,
)
YES_OR_NO = ("yes", "no")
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
    given = _read(trial.answer or "", trial.expected)
    if not given:
        return Verdict.NO_ANSWER
    is_right = given == _read(trial.expected, trial.expected)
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
    return _read(trial.answer or "", trial.expected)


def _read(text: str, expected: str) -> str:
    """Return what a reply gives as its answer, in the form that is expected.

    That is the first thing after its last "ANSWER:" and any words that lead up to it,
    or else the last thing in its last line.
    """
    *before, after = MARK.split(text.rpartition("</think>")[2])
    after = LATEX_OR_TAG.sub(" ", after.replace("{,}", ",").replace("−", "-"))
    after = THIN_SPACE.sub("", after.replace(",\\!", ","))
    lines = [line for line in after.splitlines() if WORD.search(line)]
    if not lines:
        return ""
    is_marked = bool(before)
    line = lines[0] if is_marked else lines[-1]
    is_yes_or_no = expected.casefold() in YES_OR_NO
    if is_marked and not is_yes_or_no and (lead_up := LEAD_UP.match(line)):
        rest = line[lead_up.end() :]
        form = NUMBER if NUMBER.fullmatch(expected) else WORD
        line = rest if form.search(rest) else line
    if NUMBER.fullmatch(expected):
        return _number_in(line, is_marked)
    words = WORD.findall(line.casefold())
    if is_yes_or_no:  # that opens a sentence, and seldom ends it
        return next((word for word in words if word in YES_OR_NO), "")
    count = len(WORD.findall(expected))
    return " ".join(words[:count] if is_marked else words[-count:])


def _number_in(line: str, is_marked: bool) -> str:
    numbers = NUMBER.findall(line.rpartition("=")[2].replace("$", ""))
    if not numbers:
        return ""
    number = Decimal((numbers[0] if is_marked else numbers[-1]).replace(",", ""))
    digits = format(number, "f")
    return digits.rstrip("0").rstrip(".") if "." in digits else digits
