"""Reads the timing lines that llama-server and llama-cli print after each request."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal

from results.formats.tools.llama_cpp_log import Start, starts, with_plain_spaces

# Some locales give these a decimal comma. None gives them a thousands mark.
NUMBER = r"\d{1,12}(?:[.,]\d{1,9})?"
# What stands before a line has changed with many builds, so it is not looked at.
TIMING = re.compile(
    r"(?P<prompt>prompt\s)?eval time\s{0,20}=\s{0,20}"
    rf"(?P<ms>{NUMBER}) ms\s{{0,9}}/\s{{0,20}}(?P<tokens>\d{{1,9}}) (?:tokens|runs)"
    rf"(?:[^()\n]{{0,9}}\([^()\n]{{0,50}}?"
    rf"(?<![\d.,])(?P<rate>{NUMBER}) tokens per sec)?",
    re.IGNORECASE,
)
# This is all that the interactive llama-cli prints.
RATES = re.compile(rf"\[ ?Prompt: ({NUMBER}) t/s \| Generation: ({NUMBER}) t/s ?\]")
TASK = re.compile(r"\bid {1,9}(\d{1,9}) \| task (\d{1,12}) \|")
WHOLE_PROMPT = re.compile(r"(?:n_prompt_tokens|task\.n_tokens) = (\d{1,9})")
RELEASED = re.compile(
    r"stop processing: (?:n_past|n_tokens) = (\d{1,9}), truncated = 0"
)
# A slot's last count misses or gains a few tokens, as with speculative decoding.
COUNT_SLACK = 16


@dataclass
class Phase:
    tokens: int | None
    rate: Decimal | None


@dataclass
class Request:
    prompt: Phase | None = None  # only the tokens that were not in the cache
    generation: Phase | None = None
    whole_prompt: int = 0
    tokens_at_end: int = 0
    shared_server: bool = False
    start: Start = field(default_factory=Start)

    @property
    def cached(self) -> int:
        processed = (self.prompt.tokens or 0) if self.prompt else 0
        if self.whole_prompt:
            return max(self.whole_prompt - processed, 0)
        if not (self.prompt and self.generation and self.generation.tokens):
            return 0
        # The last token that was generated is never put in the cache.
        others = self.tokens_at_end - processed - (self.generation.tokens - 1)
        return others if others > COUNT_SLACK else 0


def has_timings(text: str) -> bool:
    text = with_plain_spaces(text)
    return bool(TIMING.search(text) or RATES.search(text))


def rate_of(tokens: int, milliseconds: Decimal) -> Decimal | None:
    if milliseconds < Decimal("0.01"):
        return None
    return round(tokens * 1000 / milliseconds, 2)


def logged_requests(text: str) -> Iterator[Request]:
    text = with_plain_spaces(text)
    lines = text.split("\n")
    # A verbose llama-cli prints both forms of each request.
    pattern = TIMING if TIMING.search(text) else RATES
    timed = {number for number, line in enumerate(lines, 1) if pattern.search(line)}
    printed_by = starts(lines, timed)
    log = _Log()
    for number, line in enumerate(lines, 1):
        log.follow_slots(line)
        if number not in timed:
            continue
        for found in pattern.finditer(line):
            if pattern is TIMING:
                log.add_timing(found, printed_by[number])
            else:
                prompt, generation = (Phase(None, _number(r)) for r in found.groups())
                log.requests.append(
                    Request(prompt, generation, start=printed_by[number])
                )
    yield from log.requests


@dataclass
class _Log:
    """A server's lines name their slot and task, since those of several may mix."""

    requests: list[Request] = field(default_factory=list)
    by_task: dict[str, Request] = field(default_factory=dict)
    working: dict[str, Request] = field(default_factory=dict)  # by slot
    task: str = ""
    slot: str = ""

    def follow_slots(self, line: str) -> None:
        named = TASK.search(line)
        if not named:
            return
        self.slot, self.task = named.groups()
        if "| processing task" in line:
            self._launch()
        request = self.by_task.setdefault(self.task, Request())
        if "new prompt" in line and (whole := WHOLE_PROMPT.search(line)):
            if request.generation:  # a server that starts again counts from 0
                request = self.by_task[self.task] = Request()
            request.whole_prompt = int(whole[1])
        elif "stop processing" in line:
            self.working.pop(self.slot, None)
            if released := RELEASED.search(line):
                request.tokens_at_end = int(released[1])

    def add_timing(self, found: re.Match[str], start: Start) -> None:
        request = self.by_task.setdefault(self.task, Request())
        if request.generation or (found["prompt"] and request.prompt):
            request = self.by_task[self.task] = Request()
        if not request.prompt:
            request.start = start
            self.requests.append(request)
        tokens = int(found["tokens"])
        rate = rate_of(tokens, _number(found["ms"]))
        if rate and found["rate"]:
            rate = _number(found["rate"])
        if found["prompt"]:
            request.prompt = Phase(tokens, rate)
        else:
            request.generation = Phase(tokens, rate)
            self.working.pop(self.slot, None)

    def _launch(self) -> None:
        request = self.by_task[self.task] = Request()
        self.working.pop(self.slot, None)
        if self.working:
            # Of several that are at work, only the first can still be unmarked.
            next(iter(self.working.values())).shared_server = True
            request.shared_server = True
        self.working[self.slot] = request


def _number(text: str) -> Decimal:
    return Decimal(text.replace(",", "."))
