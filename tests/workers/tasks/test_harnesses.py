"""The real harnesses, against a server that answers a known share correctly."""

import json
import re
from dataclasses import replace

import pytest

from tests.support.answering_server import Says, words_of
from tests.support.parts import unavailable
from tests.workers.conftest import by_metric
from workers.contract import part_and_tasks
from workers.core.config import TaskSetEntry, load_config
from workers.core.errors import JobError
from workers.core.progress import Tracker
from workers.tasks import environment
from workers.tasks.task_sets import choose_tasks, version_of

pytestmark = pytest.mark.slow


@pytest.fixture
def config(config, tmp_path):
    """A host with the harnesses, and with tasks that ask for 1 to 10 times 7."""
    try:
        python = environment.obtain(load_config(), Tracker())
    except JobError as error:
        unavailable(str(error))
    environment.folder_of(config).parent.mkdir(parents=True)
    environment.folder_of(config).symlink_to(python.parents[1])
    file = tmp_path / "sevens.jsonl"
    tasks = [{"question": f"Sevenfold {n}?", "answer": 7 * n} for n in range(1, 11)]
    file.write_text("\n".join(json.dumps(task) for task in tasks))
    config.task_sets = [TaskSetEntry(name="sevens", path=file)]
    return config


def number_in(chat):
    return int(re.search(r"Sevenfold (\d+)", " ".join(words_of(chat)))[1])


def test_a_seed_always_generates_the_same_tasks(config, tmp_path):
    tasks = choose_tasks("reasoning", 200, 1, config, tmp_path, Tracker())
    assert (tasks[0].question[-19:], tasks[0].answer) == ("6 - 5 + 1 + 7 + 2 =", "11")
    assert version_of(tasks) == "e3aec5"  # another is no longer comparable with it
    assert all(re.fullmatch(r"-?\d+|[A-Za-z]+", task.answer) for task in tasks)


def test_inspect_finds_the_share_that_the_server_knows(ask):
    def replies(chat):
        number = number_in(chat)
        odd_ones = {
            7: Says("It is 50"),
            8: Says("Let me think about 56", ending="length"),
            9: Says(error="Too busy."),
            10: Says(error="Too busy."),
        }
        return odd_ones.get(number, Says(f"Seven of those.\nANSWER: {7 * number}"))

    (receipt, [run]), chats = ask(
        "accuracy", replies, task_set="sevens", tasks=10, output_tokens=99
    )
    accuracy = by_metric(run)["accuracy_pct"]
    assert (accuracy.value, accuracy.n, accuracy.failed_requests) == (75, 8, 2)
    assert accuracy.note.startswith(
        "Of 8: 6 solved, 1 wrong, 1 cut off. Left out: 2 request failed."
    )
    assert by_metric(run)["live_tps"].n == 8
    _warm_up, *asked = chats
    assert sorted(map(number_in, asked)) == [*range(1, 11)]  # none is asked again
    assert {(chat["temperature"], chat["max_tokens"]) for chat in asked} == {(0, 99)}
    assert receipt.passes[0].trial_sets[0].harness.startswith("inspect-ai ")


def as_an_agent(chat):
    """Calculate once, then give the result. Bare, only 1 and 2 come out right."""
    number = number_in(chat)
    if "tools" not in chat:
        return Says(f"ANSWER: {7 * min(number, 2)}")
    offered = {tool["function"]["name"] for tool in chat["tools"]}
    if not any(message["role"] == "assistant" for message in chat["messages"]):
        return Says(call=("calculate", {"left": 7, "operation": "*", "right": number}))
    [finish] = offered & {"final_answer", "submit"}
    return Says(call=(finish, {"answer": words_of(chat)[-1]}))


def by_harness(run):
    found = {}
    for figure in run.figures:
        found.setdefault(part_and_tasks(figure.scenario)[0], {})[figure.metric] = figure
    return found


def test_both_harnesses_use_the_tools_and_are_measured_alike(ask):
    (receipt, [run]), chats = ask("agent", as_an_agent, task_set="sevens", tasks=10)
    found = by_harness(run)
    assert found["bare"]["accuracy_pct"].value == 20
    sets = {trials.part: trials for trials in receipt.passes[0].trial_sets}
    for name, finish in [("smolagents", "final_answer"), ("Inspect ReAct", "submit")]:
        values = {metric: figure.value for metric, figure in found[name].items()}
        assert (values["accuracy_pct"], values["differs_pct"]) == (100, 80)
        assert values["task_turns"] == 2
        own = [chat for chat in chats if f'"{finish}"' in json.dumps(chat.get("tools"))]
        read = sum(len(words_of(chat)) for chat in own)
        assert float(values["task_tokens"]) == (read + 3 * len(own)) / 10
        assert 50 < values["cached_pct"] < 100

        trial = sets[name].trials[0]
        roles = [line.role for line in trial.transcript]
        assert roles[:4] == ["tools offered", "system", "user", "tool call"]
        assert len(roles) == 6
        assert trial.transcript[4].text.endswith(trial.expected)


def test_reasoning_goes_back_to_the_server_under_its_own_name(ask):
    def key_for(chat):
        return "reasoning" if number_in(chat) % 2 else "reasoning_content"

    def replies(chat):
        return replace(as_an_agent(chat), thinks=(key_for(chat), "Hm, seven."))

    (_, [run]), chats = ask("agent", replies, task_set="sevens", tasks=3)

    assert by_harness(run)["Inspect ReAct"]["accuracy_pct"].value == 100
    echoed = []
    for chat in chats:
        if '"submit"' in json.dumps(chat.get("tools")):
            own = [one for one in chat["messages"] if one["role"] == "assistant"]
            echoed += [(key_for(chat), message.get(key_for(chat))) for message in own]
    assert set(echoed) == {
        ("reasoning", "Hm, seven."),
        ("reasoning_content", "Hm, seven."),
    }


def test_a_model_that_misuses_or_ignores_tools_gives_a_result(ask, tmp_path):
    trace = tmp_path / "ran"
    code = f"__import__('pathlib').Path('{trace}').touch()"

    def replies(chat):
        if "tools" not in chat or number_in(chat) % 2:
            return Says(f"```python\n{code}\n```")
        return Says(call=("calculate", {"left": code, "operation": code, "right": 1}))

    (_, [run]), _ = ask("agent", replies, task_set="sevens", tasks=4, turns=2)
    found = by_harness(run)
    for name, turns in [("smolagents", 3), ("Inspect ReAct", 2)]:
        accuracy = found[name]["accuracy_pct"]
        assert (accuracy.value, accuracy.n, accuracy.failed_requests) == (0, 4, 0)
        assert found[name]["task_turns"].value == turns
    assert not trace.exists()
