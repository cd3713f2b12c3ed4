"""What is kept when the time runs out, or a harness or the engine hangs or dies.

The clocks here follow what the server and the harness do, not the real time.
"""

import json
import shutil
import sys
from types import SimpleNamespace

import pytest

from tests.support.answering_server import Says
from tests.workers.conftest import by_metric
from workers.contract import part_and_tasks
from workers.contract.receipt import Command
from workers.core.config import TaskSetEntry
from workers.core.errors import JobError
from workers.protocols.conversation import Conversation
from workers.tasks import environment

HOUR = 3600
STAND_IN_HARNESS = """
import os, pathlib, time
from .reporting import _tell, trial

def carry_out(order):
    for index, prompt in order["prompts"]:
        with trial(order, index) as outcome:
            if "Hang" in prompt:
                pathlib.Path(os.environ["HAS_HUNG"]).touch()
                time.sleep(3600)
            if "Die" in prompt:
                os._exit(3)
            message = {"role": "user", "content": prompt}
            _tell(order, "/v1/chat/completions", messages=[message])
            outcome.answer = "7"
"""


@pytest.fixture
def runner(monkeypatch, tmp_path):
    """The runner's folder, with a stand-in for each harness."""
    folder = shutil.copytree(environment.RUNNER, tmp_path / "runner")
    for module in ("in_inspect", "in_smolagents"):
        (folder / f"{module}.py").write_text(STAND_IN_HARNESS)
    monkeypatch.setattr(environment, "RUNNER", folder)
    monkeypatch.setattr(environment, "obtain", lambda *_: sys.executable)
    return folder


@pytest.fixture
def slowly(ask, config, runner, monkeypatch, tmp_path):
    """Return a function that runs a protocol on a server that takes an hour a reply."""
    replied = []
    monkeypatch.setattr("workers.core.progress.monotonic", lambda: HOUR * len(replied))

    def replies(chat):
        replied.append(chat)
        return Says("ANSWER: 7")

    def slowly(protocol, questions=("Seven?",) * 10, **settings):
        if protocol != "recall":
            file = tmp_path / "own.jsonl"
            tasks = [{"question": question, "answer": 7} for question in questions]
            file.write_text("\n".join(map(json.dumps, tasks)))
            config.task_sets = [TaskSetEntry(name="own", path=file)]
            settings |= {"task_set": "own", "tasks": len(questions)}
        return ask(protocol, replies, **settings)[0]

    return slowly


def accuracies(run):
    return [figure for figure in run.figures if figure.metric == "accuracy_pct"]


def test_the_budget_keeps_the_tasks_that_are_done(slowly):
    _, [run] = slowly("accuracy", budget_s=3.5 * HOUR)

    figures = by_metric(run)
    accuracy = figures["accuracy_pct"]
    assert (accuracy.value, accuracy.n, accuracy.failed_requests) == (100, 3, 0)
    assert accuracy.note == (
        "Of 3: 3 solved. Only 3 of the 10 tasks were tried. "
        "The time that budget_s=12600 allows ran out."
    )
    flagged = {name for name, one in figures.items() if "unfinished" in one.flags}
    assert flagged == {"accuracy_pct", "task_tokens", "task_s"}


def test_an_experiments_configs_share_the_hosts_limit(slowly, config):
    config.job_timeout_s = 12.5 * HOUR

    _, runs = slowly("accuracy", thinking="on")

    # Nine tenths of half of that, and then of the 6.5 hours that are left.
    assert [accuracy.n for run in runs for accuracy in accuracies(run)] == [5, 5]
    assert "the host's limit on a job" in accuracies(runs[1])[0].note


def test_an_agents_parts_share_the_budget(slowly):
    _, [run] = slowly("agent", budget_s=8.5 * HOUR)

    tried = {part_and_tasks(one.scenario)[0]: one.n for one in accuracies(run)}
    assert tried == {"bare": 2, "smolagents": 2, "Inspect ReAct": 2}


@pytest.mark.parametrize(("protocol", "parts"), [("accuracy", 1), ("agent", 3)])
def test_a_harnesss_start_up_costs_none_of_the_budget(
    slowly, monkeypatch, protocol, parts
):
    starts = []
    running = environment.running

    def starting(*arguments):
        starts.append(arguments)
        return running(*arguments)

    monkeypatch.setattr(environment, "running", starting)
    monkeypatch.setattr("workers.core.progress.monotonic", lambda: 60 * len(starts))

    _, [run] = slowly(protocol, budget_s=4)

    assert [one.n for one in accuracies(run)] == [10] * parts


def test_recall_keeps_the_lengths_that_the_hosts_limit_allows(slowly):
    _, [run] = slowly("recall", depth="300,400,500", tasks=4)

    found = [(one.n, "unfinished" in one.flags) for one in accuracies(run)]
    assert found == [(4, False), (4, False), (2, True), *[(None, True)] * 3]
    assert accuracies(run)[-1].outcome == "skipped"


@pytest.mark.parametrize(
    ("question", "cause"),
    [("Hang.", "did nothing for 600 s"), ("Die.", "ended with exit code 3")],
)
def test_a_harness_that_hangs_or_dies_loses_one_task(
    slowly, monkeypatch, tmp_path, question, cause
):
    mark = tmp_path / "has hung"
    monkeypatch.setenv("HAS_HUNG", str(mark))
    monkeypatch.setattr("workers.tasks.relay.monotonic", lambda: HOUR * mark.exists())

    receipt, [run] = slowly("accuracy", ["One?", "Two?", question, "Three?", "Four?"])

    [accuracy] = accuracies(run)
    assert (accuracy.value, accuracy.n, accuracy.failed_requests) == (100, 4, 1)
    assert cause in accuracy.note
    assert not receipt.passes[0].trial_sets[0].trials[-1].crash  # so it ran again


def test_a_harness_that_cannot_start_fails_the_job(slowly, runner):
    (runner / "in_inspect.py").write_text("import a_missing_package")

    with pytest.raises(JobError, match=r"did not start\..*a_missing_package"):
        slowly("accuracy")


@pytest.fixture
def crash_after(monkeypatch):
    """Return a function that has the engine end after so many of the tasks' turns."""
    warm_up = Conversation.warm_up

    def crash_after(turns):
        looks = iter([None] * turns)
        ending = Command(argv=["engine"], exit_code=-6, stdout="", stderr="No memory.")
        popen = SimpleNamespace(poll=lambda: next(looks, ending.exit_code))

        def watched(talk):
            warm_up(talk)
            talk.server.process = SimpleNamespace(popen=popen, record=lambda: ending)

        monkeypatch.setattr(Conversation, "warm_up", watched)

    return crash_after


def test_an_engine_that_crashes_leaves_the_tasks_that_are_done(slowly, crash_after):
    crash_after(3)

    _, [run] = slowly("agent", ["One?", "Two?"])

    bare, smolagents, react = accuracies(run)
    assert bare.n == 2
    assert "unfinished" not in bare.flags
    assert smolagents.n == 1
    assert "unfinished" in smolagents.flags
    assert "Only 1 of the 2 tasks were tried." in smolagents.note
    assert react.outcome == "failed"
    assert "No memory." in react.note


def test_an_engine_that_crashes_on_the_first_task_fails_the_attempt(
    slowly, crash_after
):
    crash_after(0)

    with pytest.raises(JobError, match="No memory"):
        slowly("accuracy")
