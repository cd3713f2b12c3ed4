"""The agent protocol sets the same tasks on the bare endpoint and in two harnesses."""

from functools import partial

from workers.contract.specs.task_options import BARE, AgentOptions
from workers.protocols.session import Session
from workers.protocols.trying import (
    INSPECT,
    SMOLAGENTS,
    Budget,
    Trying,
    add_set,
    longest_prompt,
    tasks_for,
)

HARNESSES = {"smolagents": SMOLAGENTS, "Inspect ReAct": INSPECT}
METRICS = ["accuracy_pct", "task_tokens", "task_turns", "task_s", "cached_pct"]
HARNESS_TOKENS = 3000  # room for a harness's own prompt and the tools' descriptions
TOKENS_OF_A_RESULT = 200


def run(session: Session) -> None:
    options = AgentOptions.model_validate(session.job.options)
    tasks = tasks_for(session, options.task_set, options.tasks, options.seed)
    [cap] = options.output_tokens
    # smolagents asks once more for an answer when its turns are used up.
    chat_tokens = (options.turns + 1) * (cap + TOKENS_OF_A_RESULT)
    tokens = HARNESS_TOKENS + longest_prompt(tasks) + chat_tokens
    new_set = partial(
        add_set,
        session,
        tasks,
        task_set=options.task_set,
        seed=options.seed,
        turns=options.turns,
        output_tokens=cap,
    )
    sets = 1 + len(HARNESSES)
    with session.serve(tokens, prefix_cache=True) as talk:
        talk.warm_up()
        budget = Budget(options.budget_s)
        bare = new_set(part=BARE, metrics=METRICS)
        Trying(talk, bare, tasks, budget, 1 / sets, sets).directly()
        for done, (name, harness) in enumerate(HARNESSES.items(), 1):
            trials = new_set(
                part=name,
                same_tasks_as=BARE,
                offers_tools=True,
                metrics=[*METRICS, "differs_pct"],
            )
            share = 1 / (sets - done)
            Trying(talk, trials, tasks, budget, share, sets).within(harness)
