"""The recall protocol, against a server that reads only the end of a long prompt."""

import re

from tests.support.answering_server import Says, words_of
from workers.contract import part_and_tasks


def reading_the_last(count):
    def replies(chat):
        text = " ".join(words_of(chat)[-count:])
        codes = dict(re.findall(r"The code of the (\w+) locker is (\d+)", text))
        same = dict(
            re.findall(r"The (\w+) locker has the same code as the (\w+)", text)
        )
        [locker] = re.findall(r"What is the code of the (\w+)", text)
        while locker in same:
            locker = same[locker]
        return Says(f"ANSWER: {codes.get(locker, 0)}")

    return replies


def accuracies(run):
    found = {}
    for figure in run.figures:
        if figure.metric == "accuracy_pct":
            found[part_and_tasks(figure.scenario)[0], figure.depth] = figure
    return found


def test_accuracy_falls_where_the_server_stops_reading(ask):
    (receipt, [run]), _ = ask(
        "recall",
        reading_the_last(2000),
        server={"context": 9000},
        depth="8000,1000,4000,8990",
        tasks=8,
        output_tokens=16,
    )
    found = accuracies(run)
    retrieved = [found["retrieval", depth].value for depth in (1000, 4000, 8000)]
    assert retrieved == [100, 50, 25]
    assert found["multi-step", 1000].value == 100
    assert found["multi-step", 4000].value < 50
    assert found["retrieval", 8990].note == (
        "It needs 9,006 tokens, past the server's context of 9,000."
    )
    for (_, depth), figure in found.items():
        assert figure.prompt_tokens_seen == (None if depth == 8990 else depth)
    scenarios = {figure.scenario for figure in found.values()}
    assert len(scenarios) == 2  # the tasks are the same at every length

    for trials in receipt.passes[0].trial_sets:
        for trial in trials.trials:
            assert trial.expected in trial.transcript[0].text
            assert len(trial.transcript[0].text) < 1200


def test_a_length_past_the_budget_is_skipped(ask):
    (_, [run]), _ = ask(
        "recall", reading_the_last(500), depth="400,2000000", tasks=1, budget_s=0.01
    )
    deep = accuracies(run)["retrieval", 2_000_000]
    assert deep.outcome == "skipped"
    assert "the budget is 0.01 s" in deep.note


def test_a_server_that_cuts_prompts_gets_no_credit_for_their_length(ask):
    (_, [run]), _ = ask(
        "recall",
        reading_the_last(600),
        server={"cuts_prompt_at": 600},
        depth="2000,4000",
        tasks=2,
    )
    figures = [one for one in run.figures if one.metric == "accuracy_pct"]
    assert {(one.depth, "cut_prompt" in one.flags) for one in figures} == {(600, True)}
