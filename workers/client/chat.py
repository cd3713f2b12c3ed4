"""Times one turn of a whole chat, tools included, and puts its reply together."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from workers.client.dialects import Dialect, OllamaChat, Piece
from workers.client.timing import Endpoint, timed_requests
from workers.contract.receipt import Exchange
from workers.core.progress import Tracker

# What a harness decides. The model, the cap and the sampling are the measurement's.
CHAT_FIELDS = ("messages", "tools", "tool_choice", "stop")
GREEDY = {"temperature": 0, "seed": 0}
USUAL_REASONING_KEY = "reasoning_content"

Json = dict[str, Any]


@dataclass
class ToolCall:
    id: str = ""
    name: str = ""
    arguments: str = ""  # JSON, if the model wrote it well


@dataclass
class Reply:
    reasoning: str = ""
    # What the server calls it, and so where it looks for it in the later turns.
    reasoning_key: str = USUAL_REASONING_KEY
    content: str = ""
    calls: dict[int, ToolCall] = field(default_factory=dict)  # by their index


def timed_turn(
    endpoint: Endpoint, chat: Mapping[str, Any], output_tokens: int, tracker: Tracker
) -> tuple[Exchange, Reply]:
    """Send a chat that is in OpenAI's form, whatever form the server takes."""
    kind = _OllamaTurn if isinstance(endpoint.dialect, OllamaChat) else _Turn
    asked = {name: chat[name] for name in CHAT_FIELDS if chat.get(name)}
    turn = kind(endpoint.dialect, asked)
    [exchange], _ = timed_requests(
        replace(endpoint, dialect=turn), [[""]], output_tokens, False, tracker
    )
    exchange.answer = ""
    return exchange, turn.reply


def text_of(message: Mapping[str, Any]) -> str:
    """Return a message's text, which is given whole or as a list of parts."""
    content = message.get("content") or ""
    if isinstance(content, list):
        return "\n".join(part.get("text", "") for part in content)
    return str(content)


class _Turn:
    """A dialect that sends a given chat in place of a prompt, and keeps the reply."""

    def __init__(self, dialect: Dialect, chat: Json) -> None:
        self.dialect = dialect
        self.path = dialect.path
        self.chat = chat
        self.reply = Reply()

    def body(self, prompt: str, output_tokens: int, exact: bool) -> Json:
        return self.dialect.body(prompt, output_tokens, exact) | self.chat | GREEDY

    def read_line(self, line: str, into: Exchange) -> Piece | None:
        piece = self.dialect.read_line(line, into)
        if piece is None:
            return None
        if piece.reasoning and not self.reply.reasoning:
            self.reply.reasoning_key = self.reasoning_key_in(line)
        self.reply.reasoning += piece.reasoning
        self.reply.content += piece.content
        # A call's tokens are generated like any others, so they are timed as text.
        return piece._replace(content=piece.content + self.read_calls(line))

    def reasoning_key_in(self, line: str) -> str:
        return "reasoning" if _delta_in(line).get("reasoning") else USUAL_REASONING_KEY

    def read_calls(self, line: str) -> str:
        """Add a line's parts of tool calls to the reply, and return their text."""
        text = ""
        for part in _delta_in(line).get("tool_calls") or []:
            call = self.reply.calls.setdefault(part.get("index") or 0, ToolCall())
            function = part.get("function") or {}
            name, arguments = function.get("name"), function.get("arguments")
            call.id = part.get("id") or call.id
            call.name += name or ""
            call.arguments += arguments or ""
            text += (name or "") + (arguments or "")
        return text


class _OllamaTurn(_Turn):
    """Ollama's OpenAI route would load the model again, with another context."""

    def body(self, prompt: str, output_tokens: int, exact: bool) -> Json:
        body: Json = self.dialect.body(prompt, output_tokens, exact)
        body["messages"] = [_for_ollama(message) for message in self.chat["messages"]]
        body["options"] |= GREEDY
        if "stop" in self.chat:
            body["options"]["stop"] = self.chat["stop"]
        if "tools" in self.chat:
            body["tools"] = self.chat["tools"]
        return body

    def reasoning_key_in(self, line: str) -> str:
        return USUAL_REASONING_KEY  # no harness knows Ollama's own

    def read_calls(self, line: str) -> str:
        text = ""
        for whole in (json.loads(line).get("message") or {}).get("tool_calls") or []:
            function = whole["function"]
            arguments = json.dumps(function.get("arguments") or {})
            call = ToolCall(whole.get("id") or "", function["name"], arguments)
            self.reply.calls[len(self.reply.calls)] = call
            text += call.name + call.arguments
        return text


def _delta_in(line: str) -> Json:
    return json.loads(line.partition(":")[2])["choices"][0].get("delta") or {}


def _for_ollama(message: Json) -> Json:
    calls = []
    for call in message.get("tool_calls") or []:
        function = call["function"]
        arguments = json.loads(function["arguments"])
        calls.append(call | {"function": function | {"arguments": arguments}})
    converted = message | {"content": text_of(message), "tool_calls": calls}
    if thinking := converted.pop(USUAL_REASONING_KEY, ""):
        converted["thinking"] = thinking
    return converted
