"""The relay between a harness and the worker, and a chat in each server's form."""

import json
from concurrent.futures import ThreadPoolExecutor
from urllib.error import HTTPError

import pytest

from workers.client.chat import ToolCall, _OllamaTurn
from workers.client.dialects import OllamaChat
from workers.contract.receipt import Exchange
from workers.core.errors import TransientError
from workers.tasks.relay import REHEARSAL, Relay
from workers.tasks.runner import reporting


class Notes(list):
    def begin(self, index):
        if index > 1:
            raise TransientError("The job was cancelled.")
        self.append(index)

    def end(self, *outcome):
        self.append(outcome)


def serve(harness, key=None):
    """Run a function as the harness would be, and return what the worker noted."""
    with ThreadPoolExecutor() as pool, Relay(Notes()) as relay:
        running = pool.submit(harness, {"url": relay.url, "key": key or relay.key})
        while not running.done():
            relay.handle_request()
        running.result()
    return relay.recorder


def test_a_harness_that_raises_loses_one_trial():
    def harness(order):
        for index in range(2):
            with reporting.trial(order, index) as outcome:
                outcome.answer = {1: "7"}[index]

    assert serve(harness) == [0, (None, "KeyError: 0", 0), 1, ("7", "", 0)]


def test_a_rehearsal_is_not_recorded():
    def harness(order):
        for index in (REHEARSAL, 0):
            with reporting.trial(order, index):
                pass

    assert serve(harness) == [0, (None, "", 0)]


def test_only_the_harness_is_served():
    with pytest.raises(HTTPError, match="401"):
        serve(lambda order: reporting.trial(order, 0).__enter__(), key="another")


def test_the_workers_own_error_ends_the_run():
    with pytest.raises(TransientError, match="cancelled"):
        serve(lambda order: reporting.trial(order, 2).__enter__())


def test_ollama_gets_and_gives_tool_calls_in_its_own_form():
    call = {"function": {"name": "reverse", "arguments": {"text": "sun"}}}
    as_text = {"function": {"name": "reverse", "arguments": '{"text": "sun"}'}}
    messages = [
        {"role": "user", "content": [{"type": "text", "text": "Reverse sun."}]},
        {"role": "assistant", "content": None, "tool_calls": [as_text]},
    ]
    turn = _OllamaTurn(OllamaChat("tiny", 2048), {"messages": messages, "stop": ["."]})
    body = turn.body("", 16, exact=False)
    assert [message["content"] for message in body["messages"]] == ["Reverse sun.", ""]
    assert body["messages"][1]["tool_calls"] == [call]
    assert body["options"].items() >= {"num_ctx": 2048, "temperature": 0}.items()

    line = json.dumps({"message": {"content": "", "tool_calls": [call]}})
    turn.read_line(line, Exchange(sent_s=0, ended_s=1))
    assert turn.reply.calls == {0: ToolCall("", "reverse", '{"text": "sun"}')}


def test_ollama_gets_its_reasoning_back_as_thinking():
    first = _OllamaTurn(OllamaChat("tiny", 2048), {"messages": []})
    line = json.dumps({"message": {"thinking": "Hm."}})
    first.read_line(line, Exchange(sent_s=0, ended_s=1))
    echo = {"role": "assistant", first.reply.reasoning_key: first.reply.reasoning}

    second = _OllamaTurn(OllamaChat("tiny", 2048), {"messages": [echo]})

    assert second.body("", 16, exact=False)["messages"] == [
        {"role": "assistant", "content": "", "thinking": "Hm.", "tool_calls": []}
    ]
