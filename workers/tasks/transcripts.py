"""Writes down what was said in a trial, within the room that a receipt has for it."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from workers.client.chat import Reply, text_of
from workers.contract import MAX_RECEIPT_BYTES
from workers.contract.receipt import Line

ROOM_IN_A_RECEIPT = MAX_RECEIPT_BYTES // 4
MOST_FOR_A_TRIAL = 32_000  # bytes
BYTES_AROUND_A_LINE = 110  # its JSON, and the mark where something is left out
SHORTEST_LINE = 80


class Transcript:
    """A chat is sent whole at each turn. This keeps each of its messages once."""

    def __init__(self) -> None:
        self.lines: list[Line] = []
        self._sent: Sequence[Mapping[str, Any]] = []

    def add_request(self, chat: Mapping[str, Any]) -> None:
        if not self._sent and chat.get("tools"):
            names = [tool["function"]["name"] for tool in chat["tools"]]
            self.add("tools offered", ", ".join(names))
        for index, message in enumerate(chat["messages"]):
            is_known = index < len(self._sent) and message == self._sent[index]
            if not is_known and message["role"] != "assistant":  # that is an echo
                self.add(message["role"], text_of(message))
        self._sent = chat["messages"]

    def add_reply(self, reply: Reply) -> None:
        self.add("thinking", reply.reasoning)
        self.add("model", reply.content)
        for call in reply.calls.values():
            self.add("tool call", f"{call.name} {call.arguments}")

    def add(self, role: str, text: str) -> None:
        if text:
            self.lines.append(Line(role=role[:40], text=storable(text)))


def storable(text: str) -> str:
    """Replace halves of surrogate pairs, which a model can write and JSON cannot."""
    return text.encode(errors="replace").decode()


def room_for_each(trials: int) -> int:
    """Return the bytes that each transcript may take, in a receipt of so many."""
    return min(MOST_FOR_A_TRIAL, ROOM_IN_A_RECEIPT // trials)


def abridged(lines: Sequence[Line], room: int) -> list[Line]:
    """Fit lines into so many bytes. The longest ones lose their middles first."""
    kept = list(lines)
    most_lines = max(3, room // (BYTES_AROUND_A_LINE + SHORTEST_LINE))
    if len(kept) > most_lines:
        gap = Line(role="left out", text=f"{len(kept) - most_lines + 1} messages")
        head = most_lines // 2
        kept[head : len(kept) - (most_lines - head - 1)] = [gap]

    left = room - BYTES_AROUND_A_LINE * len(kept)
    shortest_first = sorted(range(len(kept)), key=lambda at: _size(kept[at].text))
    for done, index in enumerate(shortest_first):
        share = max(0, left) // (len(kept) - done)
        line = kept[index]
        left -= min(share, _size(line.text))
        kept[index] = Line(role=line.role, text=_shortened(line.text, share))
    return kept


def _size(text: str) -> int:
    return len(json.dumps(text)) - 2


def _shortened(text: str, room: int) -> str:
    if _size(text) <= room:
        return text
    half = min(room, len(text)) // 2
    while half and _size(text[:half] + text[-half:]) > room:
        half = half * 3 // 4
    missing = len(text) - 2 * half
    return (
        f"{text[:half]}\n[{missing:,} characters left out]\n{text[len(text) - half :]}"
    )
