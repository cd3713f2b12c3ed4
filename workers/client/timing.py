"""A client that does not disturb what it times.

It opens its connections first, spreads its starts, only stamps bytes while the clock
runs, and parses afterwards.
"""

import asyncio
import gc
import json
import zlib
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from itertools import chain
from time import perf_counter
from typing import Any

from workers.client.connection import Connection, Reply, request_head
from workers.client.dialects import Dialect, read_stream
from workers.client.open_files import allow_connections
from workers.contract.receipt import Exchange
from workers.core.progress import Tracker

START_SPREAD_S = 0.001
LAG_TICK_S = 0.01
PROBE_S = 10
GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS


@dataclass
class Endpoint:
    url: str
    dialect: Dialect
    probe_path: str  # a cheap GET, to open connections with
    silence_s: float
    api_key: str = field(default="", repr=False)


def timed_requests(
    endpoint: Endpoint,
    streams: Sequence[Sequence[str]],
    output_tokens: int,
    exact: bool,
    tracker: Tracker,
    keep_chunks: bool = False,
) -> tuple[list[Exchange], float]:
    """Run the streams at once, each sending its prompts in turn.

    Return the exchanges, and the seconds by which the client itself lagged.
    """

    def encode(prompt: str) -> bytes:
        return json.dumps(endpoint.dialect.body(prompt, output_tokens, exact)).encode()

    allow_connections(len(streams))
    bodies_by_stream = []
    for prompts in streams:
        bodies_by_stream.append([encode(prompt) for prompt in prompts])
    lags: list[float] = []
    gc.disable()  # a collection would show as the server's delay
    try:
        replies = asyncio.run(_run(endpoint, bodies_by_stream, lags, tracker))
    finally:
        gc.enable()
    exchanges = [read_reply(endpoint.dialect, reply, keep_chunks) for reply in replies]
    return exchanges, lag_at_99th_percentile(lags)


def lag_at_99th_percentile(lags: list[float]) -> float:
    if not lags:
        return 0
    lag = sorted(lags)[int(0.99 * (len(lags) - 1))]
    return round(max(lag, 0), 6)


async def _run(
    endpoint: Endpoint,
    bodies_by_stream: list[list[bytes]],
    lags: list[float],
    tracker: Tracker,
) -> list[Reply]:
    with ExitStack() as stack:
        connections = [
            stack.enter_context(closing(Connection(endpoint.url)))
            for _ in bodies_by_stream
        ]
        head = await open_connections(endpoint, connections)
        streams = []
        for index, bodies in enumerate(bodies_by_stream):
            delay_s = index * START_SPREAD_S
            streams.append(
                _stream(connections[index], head, bodies, delay_s, endpoint.silence_s)
            )
        running = asyncio.gather(*streams)
        await watching_lag(running, lags, tracker)
        return list(chain(*running.result()))


async def watching_lag(
    running: asyncio.Future[Any], lags: list[float], tracker: Tracker
) -> None:
    """Wait for the requests, and meanwhile add to `lags` how late a timer wakes."""
    try:
        while not running.done():
            due = perf_counter() + LAG_TICK_S
            await asyncio.sleep(LAG_TICK_S)
            lags.append(perf_counter() - due)
            tracker.check()
    finally:
        running.cancel()
        await asyncio.gather(running, return_exceptions=True)


async def open_connections(endpoint: Endpoint, connections: list[Connection]) -> bytes:
    """Probe the server on each, and return the head for the timed requests."""
    head = request_head("GET", endpoint.url + endpoint.probe_path, endpoint.api_key)
    probes = [_probe(connection, head) for connection in connections]
    server_names = await asyncio.gather(*probes)
    # It drops a connection after a stream without saying so, which would lose the next
    # request.
    close = "llama.cpp" in server_names
    url = endpoint.url + endpoint.dialect.path
    return request_head("POST", url, endpoint.api_key, close)


async def _probe(connection: Connection, head: bytes) -> str:
    """Return the name that the server gives itself."""
    try:
        async with asyncio.timeout(PROBE_S):
            reply = await connection.send(head, b"", PROBE_S)
    except TimeoutError:  # the timed request reports it
        connection.close()
        return ""
    return reply.headers.get("server", "")


async def _stream(
    connection: Connection,
    head: bytes,
    bodies: list[bytes],
    delay_s: float,
    silence_s: float,
) -> list[Reply]:
    await asyncio.sleep(delay_s)
    return [await connection.send(head, body, silence_s) for body in bodies]


def read_reply(dialect: Dialect, reply: Reply, keep_chunks: bool = False) -> Exchange:
    exchange = Exchange(sent_s=reply.sent, ended_s=reply.ended, error=reply.error)
    arrivals = reply.arrivals
    if reply.headers.get("content-encoding") in ("gzip", "deflate"):  # though unasked
        unpack = zlib.decompressobj(wbits=GZIP_OR_ZLIB).decompress
        with suppress(zlib.error):  # it then fails as any unreadable stream does
            arrivals = [(time, unpack(data)) for time, data in arrivals]
    if reply.status == 200:
        return read_stream(dialect, arrivals, exchange, keep_chunks=keep_chunks)
    content = b"".join(data for _, data in arrivals)
    words = content[:300].decode(errors="replace")
    exchange.error = reply.error or f"HTTP {reply.status}: {words}"
    return exchange
