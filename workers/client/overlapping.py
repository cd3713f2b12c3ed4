"""Keeps several servers generating at the same time, on one clock."""

import asyncio
import gc
import json
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field

from workers.client.connection import Connection, Reply
from workers.client.timing import (
    Endpoint,
    lag_at_99th_percentile,
    open_connections,
    read_reply,
    watching_lag,
)
from workers.contract.receipt import Exchange
from workers.core.progress import Tracker

# No engine answers sooner. A server that does is failing, and must not be flooded.
MOST_REQUESTS = 10_000


@dataclass
class Lane:
    """One server, which gets its next request as soon as it has answered the last."""

    endpoint: Endpoint
    next_prompt: Callable[[], str]
    replies: list[Reply] = field(default_factory=list)

    def exchanges(self) -> list[Exchange]:
        return [read_reply(self.endpoint.dialect, reply) for reply in self.replies]


@dataclass
class Overlap:
    """Runs its lanes until each has answered enough requests while all were busy.

    The count begins when every lane has answered once, which also warms the engines.
    A lane that has its requests goes on until the others have theirs.
    """

    lanes: Sequence[Lane]
    output_tokens: int
    repetitions: int
    at_least_s: float  # that the counted requests of each lane take

    def run(self, tracker: Tracker) -> float:
        """Fill the lanes' replies, and return the seconds that the client lagged."""
        lags: list[float] = []
        gc.disable()  # a collection would show as the server's delay
        try:
            asyncio.run(self._run(lags, tracker))
        finally:
            gc.enable()
        return lag_at_99th_percentile(lags)

    async def _run(self, lags: list[float], tracker: Tracker) -> None:
        with ExitStack() as stack:
            opened = []
            for lane in self.lanes:
                connection = stack.enter_context(closing(Connection(lane.endpoint.url)))
                head = await open_connections(lane.endpoint, [connection])
                opened.append((lane, connection, head))
            running = asyncio.gather(*(self._keep_busy(*each) for each in opened))
            await watching_lag(running, lags, tracker)
            running.result()

    async def _keep_busy(self, lane: Lane, connection: Connection, head: bytes) -> None:
        endpoint = lane.endpoint
        while not self._is_over():
            body = endpoint.dialect.body(lane.next_prompt(), self.output_tokens, True)
            request = json.dumps(body).encode()
            lane.replies.append(
                await connection.send(head, request, endpoint.silence_s)
            )

    def _is_over(self) -> bool:
        if any(_has_broken_down(lane) for lane in self.lanes):
            return True
        if not all(lane.replies for lane in self.lanes):
            return False
        begin_s = max(lane.replies[0].ended for lane in self.lanes)
        return all(self._has_enough(lane, begin_s) for lane in self.lanes)

    def _has_enough(self, lane: Lane, begin_s: float) -> bool:
        counted = [reply for reply in lane.replies if reply.sent >= begin_s]
        if len(counted) < self.repetitions:
            return False
        return counted[-1].ended - counted[0].sent >= self.at_least_s


def _has_broken_down(lane: Lane) -> bool:
    if not lane.replies:
        return False
    last = lane.replies[-1]
    return bool(last.error) or last.status != 200 or len(lane.replies) >= MOST_REQUESTS
