"""Has smolagents' ToolCallingAgent try the tasks. Its CodeAgent is never used."""

from typing import Any

from smolagents import LogLevel, OpenAIModel, ToolCallingAgent, tool

from .reporting import PATIENCE_S, trial
from .tools import TOOLS


def carry_out(order: dict[str, Any]) -> None:
    model = OpenAIModel(
        order["model"],
        api_base=f"{order['url']}/v1",
        api_key=order["key"],
        client_kwargs={"max_retries": 0, "timeout": PATIENCE_S},
        retry=False,
    )
    tools = [tool(function) for function in TOOLS]
    for index, prompt in order["prompts"]:
        agent = ToolCallingAgent(
            tools, model, max_steps=order["turns"], verbosity_level=LogLevel.OFF
        )
        with trial(order, index) as outcome:
            answer = agent.run(prompt)
            outcome.answer = None if answer is None else str(answer)
            for step in agent.memory.steps:
                outcome.tool_calls += len(getattr(step, "tool_calls", None) or [])
