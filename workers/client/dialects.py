"""How a server is asked, and how its stream is read once it has ended."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple, Protocol

from workers.client import spellings
from workers.contract.receipt import Chunk, Exchange

# When some bytes came, and the bytes. A bare tuple is the cheapest thing to make while
# the clock runs.
Arrival = tuple[float, bytes]
FAILED_ENDINGS = ("abort", "error")
LONGEST_GAP_IN_A_BURST_S = 0.002
MAX_CHUNKS_KEPT = 2048


class Piece(NamedTuple):
    """What one step of generation added. A special or withheld token adds no text."""

    reasoning: str
    content: str
    has_role: bool = False  # a first one with a role and no text only opens the answer

    @property
    def text(self) -> str:
        return self.reasoning + self.content


class Dialect(Protocol):
    """One kind of server's way of taking a prompt and streaming the answer."""

    path: str

    def body(
        self, prompt: str, output_tokens: int, exact: bool
    ) -> dict[str, object]: ...

    def read_line(self, line: str, into: Exchange) -> Piece | None:
        """Note what a line says, and return its piece if it is a step of generation."""


@dataclass
class OpenAI:
    model: str
    extras: Mapping[str, object] = field(default_factory=dict)
    knows_ignore_eos: bool = True
    path: str = "/chat/completions"

    def body(self, prompt: str, output_tokens: int, exact: bool) -> dict[str, object]:
        body: dict[str, object] = {
            "model": self.model,
            "messages": [{"role": "user", "content": prompt}],
            "max_tokens": output_tokens,
            "stream": True,
            "stream_options": {"include_usage": True},
        }
        if exact and self.knows_ignore_eos:
            body["ignore_eos"] = True
        body.update(self.extras)
        return body

    def read_line(self, line: str, into: Exchange) -> Piece | None:
        name, _, data = line.partition(":")
        data = data.strip()
        if name == "error" or (name == "event" and data == "error"):
            into.error = data
        if name != "data" or not data:
            return None
        if data == "[DONE]":
            into.finish_reason = into.finish_reason or "done"
            return None
        return self._read_event(json.loads(data), into)

    def _read_event(self, event: dict[str, Any], into: Exchange) -> Piece | None:
        error_was_announced = into.error == "error"  # by an `event: error` line
        if event.get("error") or event.get("object") == "error" or error_was_announced:
            into.error = error_words(event)
        into.model = event.get("model") or into.model
        if usage := event.get("usage"):
            spellings.read_usage(usage, into)
        if timings := event.get("timings"):
            into.engine_prefill_s = timings.get("prompt_ms", 0) / 1000
            into.engine_decode_s = timings.get("predicted_ms", 0) / 1000
        if not event.get("choices"):
            return None
        choice = event["choices"][0]
        into.finish_reason = choice.get("finish_reason") or into.finish_reason
        delta = choice.get("delta") or {}
        return Piece(
            reasoning=spellings.reasoning_of(delta),
            content=spellings.content_of(delta),
            has_role=bool(delta.get("role")),
        )


@dataclass
class OllamaChat:
    model: str
    context: int
    extras: Mapping[str, object] = field(default_factory=dict)
    path: str = "/api/chat"
    options: Mapping[str, object] = field(default_factory=dict)  # of the runner

    def body(self, prompt: str, output_tokens: int, exact: bool) -> dict[str, object]:
        return {
            "model": self.model,
            "messages": [{"role": "user", "content": prompt}],
            "options": {
                "num_ctx": self.context,
                "num_predict": output_tokens,
                **self.options,
            },
            # Left on, these cut a long prompt and slide the context without a word.
            "truncate": False,
            "shift": False,
            "keep_alive": -1,
            **self.extras,
        }

    def read_line(self, line: str, into: Exchange) -> Piece | None:
        event = json.loads(line)
        if event.get("error"):
            into.error = error_words(event)
        into.model = event.get("model") or into.model
        if event.get("done"):
            into.finish_reason = event.get("done_reason") or "done"
            into.prompt_tokens = event.get("prompt_eval_count")
            into.output_tokens = event.get("eval_count")
            into.engine_load_s = event.get("load_duration", 0) / 1e9
            into.engine_prefill_s = event.get("prompt_eval_duration", 0) / 1e9
            into.engine_decode_s = event.get("eval_duration", 0) / 1e9
        message = event.get("message") or {}
        return Piece(message.get("thinking") or "", message.get("content") or "")


def error_words(event: Mapping[str, object]) -> str:
    """Return the message of an error event, wherever the server has put it."""
    error = event.get("error") or event
    if isinstance(error, dict):
        error = error.get("message", error)
    return str(error)[:300]


class _Line(NamedTuple):
    time: float  # when its last byte came
    text: str


class _Step(NamedTuple):
    time: float
    piece: Piece


def read_stream(
    dialect: Dialect,
    arrivals: Sequence[Arrival],
    exchange: Exchange,
    *,
    keep_chunks: bool = False,
) -> Exchange:
    """Fill in an exchange from the bytes of its answer.

    Tokens are the server's count, never the number of chunks.
    """
    try:
        steps = []
        for line in _lines(arrivals):
            piece = dialect.read_line(line.text, exchange)
            if piece is not None:
                steps.append(_Step(line.time, piece))
        exchange = Exchange.model_validate(dict(exchange))
        _note_steps(steps, exchange)
        if keep_chunks:
            exchange.stream = _chunks(steps, exchange.sent_s)
    except (ValueError, TypeError, AttributeError, LookupError) as error:
        cause = f"The stream cannot be read: {str(error)[:200]}"
        return Exchange(
            sent_s=exchange.sent_s,
            ended_s=exchange.ended_s,
            error=exchange.error or cause,
        )
    exchange.error = exchange.error or _fault_in_ending(exchange)
    return exchange


def _lines(arrivals: Sequence[Arrival]) -> Iterator[_Line]:
    """Yield the lines that are not blank. The last one may lack its line break."""
    if not arrivals:
        return
    last_time, _ = arrivals[-1]
    pending = b""
    for time, data in [*arrivals, (last_time, b"\n")]:
        *complete, pending = (pending + data).split(b"\n")
        for line in complete:
            if line.strip():
                yield _Line(time, line.decode(errors="replace").strip())


def _note_steps(steps: list[_Step], exchange: Exchange) -> None:
    """Note the answer's text, and when its first and last tokens came.

    The server's count may include tokens that came with no text, before the first step
    that had some or after the last.
    """
    if steps and steps[0].piece.has_role and not steps[0].piece.text:
        steps = steps[1:]
    shown = [step for step in steps if step.piece.text]
    if not shown:
        return
    answer = "".join(step.piece.text for step in shown)
    exchange.answer = answer.encode(errors="replace").decode()
    exchange.characters = len(exchange.answer)
    exchange.chunks = len(shown)
    exchange.first_chunk_characters = len(shown[0].piece.text)
    exchange.first_token_s = shown[0].time

    unseen_tokens = max(0, (exchange.output_tokens or 0) - len(shown))
    tokens_before = _tokens_before_text(steps, steps.index(shown[0]), exchange)
    exchange.hidden_tokens = min(unseen_tokens, tokens_before)
    if unseen_tokens > exchange.hidden_tokens:  # the rest came after the last text
        exchange.last_token_s = steps[-1].time
    else:
        exchange.last_token_s = shown[-1].time
    exchange.unaccounted_tokens = _unaccounted_tokens(steps, shown, exchange)

    bursts = _bursts(shown)
    exchange.bursts = len(bursts)
    exchange.first_burst_chunks = len(bursts[0])
    exchange.first_burst_characters = sum(len(step.piece.text) for step in bursts[0])


def _chunks(steps: list[_Step], sent_s: float) -> list[Chunk]:
    """Return each piece of text with its time, joining those of a long answer."""
    shown = [step for step in steps if step.piece.text]
    size = max(1, math.ceil(len(shown) / MAX_CHUNKS_KEPT))
    chunks = []
    for start in range(0, len(shown), size):
        joined = shown[start : start + size]
        text = "".join(step.piece.text for step in joined)
        after_s = round(joined[-1].time - sent_s, 4)
        chunks.append(
            Chunk(after_s=after_s, text=text.encode(errors="replace").decode())
        )
    return chunks


def _bursts(shown: list[_Step]) -> list[list[_Step]]:
    """Group the steps that came together, by the standard of the stream's own pace."""
    mean_gap_s = (shown[-1].time - shown[0].time) / len(shown)
    together_s = min(mean_gap_s / 10, LONGEST_GAP_IN_A_BURST_S)
    bursts = [[shown[0]]]
    for previous, step in pairwise(shown):
        if step.time - previous.time > together_s:
            bursts.append([])
        bursts[-1].append(step)
    return bursts


def _unaccounted_tokens(
    steps: list[_Step], shown: list[_Step], exchange: Exchange
) -> int:
    """Return how many tokens the server counted that its stream has no room for.

    A token takes a byte of text at least, or a step with none, or time after the text.
    """
    text_s = shown[-1].time - shown[0].time
    if steps[-1].time - shown[-1].time > text_s / 10:
        return 0
    room = len(exchange.answer.encode()) + len(steps) - len(shown)
    return max(0, (exchange.output_tokens or 0) - exchange.hidden_tokens - room)


def _tokens_before_text(
    steps: list[_Step], silent_steps: int, exchange: Exchange
) -> int:
    """Return how many tokens were generated before the first one that was shown."""
    reasoning_was_shown = any(step.piece.reasoning for step in steps)
    withheld_reasoning = 0 if reasoning_was_shown else exchange.hidden_tokens
    # Where steps are far fewer than tokens, they are packed, and an empty one only
    # keeps the connection alive.
    if len(steps) < 0.9 * (exchange.output_tokens or 0):
        return withheld_reasoning
    return max(withheld_reasoning, silent_steps)


def _fault_in_ending(exchange: Exchange) -> str:
    if not exchange.finish_reason:
        return "The stream broke off before its end."
    if exchange.finish_reason in FAILED_ENDINGS:
        return f"The server ended the answer with {exchange.finish_reason!r}."
    if not exchange.output_tokens:
        return "The server gave no count of generated tokens."
    return ""
