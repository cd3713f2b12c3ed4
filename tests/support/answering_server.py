"""A scripted server whose replies depend on what it is asked, tool calls included."""

import asyncio
import json
from collections.abc import Callable
from dataclasses import dataclass, field

from aiohttp import web

from tests.support.scripted_server import Script
from workers.client.chat import text_of


@dataclass
class Says:
    content: str = ""
    call: tuple[str, dict] | None = None  # a tool's name and its arguments
    ending: str = "stop"
    error: str = ""
    thinks: tuple[str, str] | None = None  # the key of its reasoning, and the text


@dataclass
class Answering(Script):
    """It counts a word as a token, and caches what a chat shares with the last one."""

    replies: Callable[[dict], Says] = lambda chat: Says("4")
    chats: list[dict] = field(default_factory=list)

    async def _chat(self, request):
        chat = await request.json()
        is_a_probe = chat["max_tokens"] <= 8
        says = Says("one two") if is_a_probe else self.replies(chat)
        usage = self._usage(chat, says)
        self.chats.append(chat)
        if says.error:
            return web.json_response({"error": {"message": says.error}}, status=400)

        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        for delta in _deltas(says):
            await asyncio.sleep(self.token_s)
            await response.write(_event(choices=[{"delta": delta}]))
        ending = {"delta": {}, "finish_reason": says.ending}
        await response.write(_event(choices=[ending], usage=usage))
        return response

    def _usage(self, chat, says):
        words = words_of(chat)[: self.cuts_prompt_at]
        earlier = words_of(self.chats[-1]) if self.chats else []
        shared = 0
        while (
            shared < min(len(words), len(earlier)) and words[shared] == earlier[shared]
        ):
            shared += 1
        return {
            "prompt_tokens": len(words),
            "completion_tokens": len(_deltas(says)),
            "prompt_tokens_details": {"cached_tokens": shared},
        }


def words_of(chat):
    return " ".join(text_of(message) for message in chat["messages"]).split()


def _deltas(says):
    deltas = [dict([says.thinks])] if says.thinks else []
    deltas += [{"content": f"{word} "} for word in says.content.split(" ") if word]
    if says.call:
        name, arguments = says.call[0], json.dumps(says.call[1])
        parts = [
            {"name": name},
            {"arguments": arguments[:3]},
            {"arguments": arguments[3:]},
        ]
        deltas += [{"tool_calls": [{"index": 0, "function": part}]} for part in parts]
    return deltas


def _event(**values):
    return f"data: {json.dumps(values)}\n\n".encode()
