"""Has Inspect AI run the tasks: as plain questions, or in its ReAct agent."""

import functools
from collections.abc import Awaitable, Callable
from typing import Any

import inspect_ai
from inspect_ai.agent import AgentState, AgentSubmit, react
from inspect_ai.dataset import Sample
from inspect_ai.model import GenerateConfig, get_model
from inspect_ai.solver import solver
from inspect_ai.tool import ToolDef

from .reporting import PATIENCE_S, trial
from .tools import TOOLS

SUBMIT = "submit"


def carry_out(order: dict[str, Any]) -> None:
    async def solve(state: Any, generate: Any) -> Any:
        with trial(order, state.metadata["index"]) as outcome:
            if order["turns"]:
                outcome.answer = await _as_an_agent(state.messages, order["turns"])
            else:
                outcome.answer = (await generate(state)).output.completion
        return state

    def reported() -> Any:
        return solve

    samples = [
        Sample(input=prompt, metadata={"index": index})
        for index, prompt in order["prompts"]
    ]
    model = get_model(
        f"openai-api/relay/{order['model']}",
        base_url=f"{order['url']}/v1",
        api_key=order["key"],
        config=GenerateConfig(max_retries=0),
        stream=False,
        strict_tools=False,
        client_timeout=PATIENCE_S,
    )
    [log] = inspect_ai.eval(
        inspect_ai.Task(dataset=samples, solver=solver(reported)()),
        model=model,
        max_samples=1,
        score=False,  # the site scores, from the receipt
        display="none",
        log_samples=False,
        log_realtime=False,
        ctl_server=False,
    )
    if log.error:
        raise RuntimeError(log.error.message)


async def _as_an_agent(messages: list[Any], turns: int) -> str | None:
    async def has_turns_left(state: Any) -> bool:
        return sum(message.role == "assistant" for message in state.messages) < turns

    agent = react(
        tools=[ToolDef(_awaitable(tool)) for tool in TOOLS],
        submit=AgentSubmit(name=SUBMIT, keep_in_messages=True),
        on_continue=has_turns_left,
    )
    state = await agent(AgentState(messages=messages))
    for message in state.messages:
        if message.role == "tool" and message.function == SUBMIT and not message.error:
            return str(message.text)
    return None


def _awaitable(tool: Callable[..., str]) -> Callable[..., Awaitable[str]]:
    @functools.wraps(tool)
    async def call(**arguments: object) -> str:
        return tool(**arguments)

    return call
