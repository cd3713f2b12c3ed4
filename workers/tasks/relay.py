"""The loopback server that a harness takes for the model's.

Every turn passes through the worker's own timing client, so all harnesses are measured
alike, and none holds the engine's address or key.
"""

import hmac
import json
import re
import secrets
import sys
from collections.abc import Mapping
from http.server import BaseHTTPRequestHandler, HTTPServer
from time import monotonic, time
from typing import Any, Protocol

from workers.client.chat import Json, Reply, ToolCall
from workers.contract.receipt import Exchange
from workers.core.errors import JobError, TransientError
from workers.core.progress import Tracker
from workers.system import processes

MODEL_NAME = "measured"  # a real name would make a harness adapt to it
READ_S = 60
LONGEST_SILENCE_S = 600  # a harness has nothing slow to do between two turns
# The index of a task that the relay answers by itself, and that is not recorded. What a
# harness loads on first use would otherwise count in its first task's time.
REHEARSAL = -1
REHEARSED_CALL = ToolCall("", "calculate", '{"left": 1, "operation": "+", "right": 1}')
LENGTH = re.compile(r"[0-9]{1,8}")


class Recorder(Protocol):
    def begin(self, index: int) -> None: ...

    def turn(self, chat: Mapping[str, Any]) -> tuple[Exchange, Reply]: ...

    def end(self, answer: str | None, crash: str, tool_calls: int) -> None: ...


class Relay(HTTPServer):
    """It answers one request at a time, in the thread that calls `serve_while`."""

    timeout = 0.05

    def __init__(self, recorder: Recorder) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.recorder = recorder
        self.key = secrets.token_hex(16)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.heard_at = monotonic()
        self.is_rehearsing = False

    def serve_while(self, harness: processes.Process, tracker: Tracker) -> JobError:
        """Serve until the harness ends or hangs, and return which it did."""
        while harness.popen.poll() is None:
            self.handle_request()
            tracker.check()
            if monotonic() - self.heard_at > LONGEST_SILENCE_S:
                silence = f"The harness did nothing for {LONGEST_SILENCE_S} s."
                return TransientError(silence)
        return processes.failure_of(harness.record())

    def handle_error(self, request: Any, client_address: object) -> None:
        """Let a dead engine or a stopped job end the run. A dead harness says why."""
        if not isinstance(sys.exception(), ConnectionError):
            request.close()
            raise

    def answer(self, path: str, body: Json) -> tuple[int, Json]:
        if path == "/begin":
            self.is_rehearsing = body["index"] == REHEARSAL
        if self.is_rehearsing:
            return _rehearsed(body)
        if path == "/v1/chat/completions":
            return _completion(*self.recorder.turn(body))
        if path == "/begin":
            self.recorder.begin(body["index"])
        elif path == "/end":
            self.recorder.end(body["answer"], body["crash"], body["tool_calls"])
        else:
            return 404, {"error": {"message": "There is no such route."}}
        return 200, {}


class _Handler(BaseHTTPRequestHandler):
    server: Relay
    timeout = READ_S

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        sent = self.rfile.read(int(length)) if LENGTH.fullmatch(length) else b""
        given = self.headers.get("Authorization", "").encode()
        if not hmac.compare_digest(given, f"Bearer {self.server.key}".encode()):
            self.send_error(401)
            return
        status, answer = self.server.answer(self.path, json.loads(sent))
        self.server.heard_at = monotonic()
        content = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, format: str, *args: object) -> None:
        pass


def _rehearsed(chat: Json) -> tuple[int, Json]:
    reply = Reply(calls={0: REHEARSED_CALL}) if "tools" in chat else Reply(content="2")
    return _completion(Exchange(sent_s=0, ended_s=0), reply)


def _completion(exchange: Exchange, reply: Reply) -> tuple[int, Json]:
    if exchange.error:  # with a status that no harness tries again after
        return 400, {"error": {"message": exchange.error}}
    message: Json = {"role": "assistant", "content": reply.content}
    if reply.reasoning:
        message[reply.reasoning_key] = reply.reasoning
    ending = "length" if exchange.finish_reason == "length" else "stop"
    if reply.calls:
        ending = "tool_calls" if ending == "stop" else ending
        message["tool_calls"] = [
            {
                "id": call.id or f"call{secrets.token_hex(4)}",
                "type": "function",
                "function": {"name": call.name, "arguments": call.arguments},
            }
            for call in reply.calls.values()
        ]
    read, written = exchange.prompt_tokens or 0, exchange.output_tokens or 0
    return 200, {
        "id": "relayed",
        "object": "chat.completion",
        "created": int(time()),
        "model": MODEL_NAME,
        "choices": [{"index": 0, "message": message, "finish_reason": ending}],
        "usage": {
            "prompt_tokens": read,
            "completion_tokens": written,
            "total_tokens": read + written,
        },
    }
