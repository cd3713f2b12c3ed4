"""Timed requests to a started server, and the prompts that they carry."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import TYPE_CHECKING

from workers.client import prompts
from workers.client.dialects import OpenAI
from workers.client.timing import timed_requests
from workers.contract.receipt import Batch, Exchange, Workload
from workers.contract.specs.settings import Repetitions
from workers.core.errors import CrashError, HangError, TransientError
from workers.engines.base import Server
from workers.engines.model_names import require_model
from workers.protocols.repeating import repeating
from workers.system import processes

if TYPE_CHECKING:
    from workers.protocols.session import Session

PROBE_WORDS = (16, 144, 512)
LONG_PROMPT_TOKENS = 4096
TRIES_TO_REACH_A_LENGTH = 4


@dataclass
class Conversation:
    """The requests that a session sends during one start of its engine."""

    session: "Session"
    server: Server
    calibration: prompts.Calibration = field(default_factory=prompts.Calibration)
    probed: set[int] = field(default_factory=set)  # lengths in words
    asked: set[str] = field(default_factory=set)  # given prompts
    prefill_tps: float | None = None  # of the longest prompt so far
    failure: CrashError | HangError | None = None  # that left the engine useless

    @property
    def context(self) -> int | None:
        """The smaller of the server's context and the model's, if either is known."""
        contexts = [self.server.boot.context, self.session.native_context]
        return min(filter(None, contexts), default=None)

    def fits(self, workload: Workload, metrics: Sequence[str]) -> bool:
        """Return whether the workload fits this server, and record a skip if not."""
        return self.session.fits(workload, metrics, self.context)

    def batch(self, workload: Workload, metrics: Sequence[str] = ()) -> Batch:
        """Add an empty batch to the pass. One without metrics gives no figure."""
        batch = Batch(workload=workload, metrics=list(metrics))
        self.session.record.batches.append(batch)
        return batch

    def send(
        self,
        batch: Batch,
        streams: Sequence[Sequence[str]],
        *,
        keep_words: bool = False,
        keep_chunks: bool = False,
    ) -> None:
        """Send all the streams at once, each its prompts in turn, and record them.

        With `keep_words`, the receipt keeps the prompts and answers, and the model ends
        its answers itself. Otherwise the model must run to the workload's length.
        With `keep_chunks`, it also keeps when each piece of an answer came.
        """
        exchanges, lag_s = timed_requests(
            self.server.endpoint,
            streams,
            output_tokens=batch.workload.output_tokens or 1,
            exact=not keep_words,
            tracker=self.session.tracker,
            keep_chunks=keep_chunks,
        )
        if self._drop_ignore_eos_if_refused(exchanges[0]):
            self.send(batch, streams, keep_words=keep_words, keep_chunks=keep_chunks)
            return

        for exchange, prompt in zip(exchanges, chain(*streams), strict=True):
            if keep_words:
                exchange.prompt = prompt
            else:
                exchange.answer = ""
            if exchange.model:
                require_model(self.server.boot.served_model, exchange.model)
        batch.exchanges += exchanges
        batch.client_lag_s = max(batch.client_lag_s, lag_s)
        self.require_a_live_engine(exchanges)

    def _drop_ignore_eos_if_refused(self, exchange: Exchange) -> bool:
        """Stop sending `ignore_eos` if the server refused it, and return whether so."""
        dialect = self.server.endpoint.dialect
        if not isinstance(dialect, OpenAI) or not dialect.knows_ignore_eos:
            return False
        if "ignore_eos" not in exchange.error:
            return False
        dialect.knows_ignore_eos = False
        return True

    def require_a_live_engine(self, exchanges: list[Exchange]) -> None:
        process = self.server.process
        if process is None:
            return
        if process.popen.poll() is not None:
            ended = process.record()
            cause = str(processes.failure_of(ended))
            if not processes.has_crashed(ended):
                raise TransientError(cause)
            self.failure = CrashError(cause)
        elif all("sent nothing" in exchange.error for exchange in exchanges):
            name = self.session.engine.name
            self.failure = HangError(f"{name} hangs. {exchanges[0].error}")
        if self.failure:
            raise self.failure

    def repeat(self, batch: Batch, times: Repetitions, pause_s: float = 0) -> None:
        """Send the batch's workload that many times, one request after another.

        An engine that cannot be told not to stop early gets further tries at reaching
        the length.
        """
        for count in repeating(self.session, times):
            self._repeat(batch, count, pause_s)

    def _repeat(self, batch: Batch, times: int, pause_s: float) -> None:
        workload = batch.workload
        earlier = len(batch.exchanges)
        tracker = self.session.tracker
        attempts = times
        if not self.session.engine.honours_length:
            attempts *= TRIES_TO_REACH_A_LENGTH

        full_length_answers = 0
        for attempt in range(1, attempts + 1):
            prompt = self.prompt(workload.depth or workload.prompt_tokens)
            number, total = earlier + attempt, earlier + max(times, attempt)
            tracker.report(f"Request {number} of {total}: {_in_words(workload)}")
            tracker.sleep(pause_s)
            self.send(batch, [[prompt]])

            generated = batch.exchanges[-1].output_tokens or 0
            if generated >= (workload.output_tokens or 0):
                full_length_answers += 1
            if full_length_answers == times:
                break

    def warm_up(self) -> None:
        self.session.tracker.report("Warming up")
        batch = self.batch(Workload(output_tokens=8))
        self.send(batch, [[self.prompt(None)]])

    def prompt(self, tokens: int | None) -> str:
        """Return a fresh prompt of that many of the server's tokens, or a short one."""
        if not tokens:
            return prompts.of_words(0)
        self.calibrate(tokens)
        return prompts.of_words(self.calibration.words_for(tokens))

    def given(self, text: str) -> str:
        """Return somebody's prompt, salted if the server may have it in a cache."""
        may_be_cached = self.server.process is None or text in self.asked
        self.asked.add(text)
        return prompts.salted(text) if may_be_cached else text

    def calibrate(self, tokens: int) -> None:
        """Learn how the server counts words, well enough for a prompt that long."""
        # A long prompt gets a longer probe, since the salt's few tokens of noise grow
        # with the extrapolation.
        probes = PROBE_WORDS if tokens > LONG_PROMPT_TOKENS else PROBE_WORDS[:-1]
        for words in probes:
            if words not in self.probed:
                self._probe(words)

    def _probe(self, words: int) -> None:
        self.probed.add(words)
        self.session.tracker.report("Calibrating the prompt's length")
        batch = self.batch(Workload(output_tokens=1))
        self.send(batch, [[prompts.of_words(words)]])
        probe = batch.exchanges[-1]
        if probe.prompt_tokens:
            self.calibration.counts[words] = probe.prompt_tokens
            self.prefill_tps = probe.prompt_tokens / (probe.ended_s - probe.sent_s)


def _in_words(workload: Workload) -> str:
    parts = [f"{name} {value}" for name, value in workload if value]
    return ", ".join(parts).replace("_", " ")
