"""The accuracy protocol has Inspect AI ask seeded tasks, and times the same replies."""

from workers.contract.specs.task_options import AccuracyOptions
from workers.protocols.session import Session
from workers.protocols.trying import (
    INSPECT,
    Budget,
    Trying,
    add_set,
    longest_prompt,
    tasks_for,
)

METRICS = ["accuracy_pct", "decode_tps", "live_tps", "task_tokens", "task_s"]


def run(session: Session) -> None:
    options = AccuracyOptions.model_validate(session.job.options)
    tasks = tasks_for(session, options.task_set, options.tasks, options.seed)
    [cap] = options.output_tokens
    with session.serve(longest_prompt(tasks) + cap) as talk:
        talk.warm_up()
        trials = add_set(
            session,
            tasks,
            task_set=options.task_set,
            seed=options.seed,
            output_tokens=cap,
            metrics=METRICS,
        )
        Trying(talk, trials, tasks, Budget(options.budget_s)).within(INSPECT)
