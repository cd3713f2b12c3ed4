"""The real harnesses, against a server that answers a known share correctly."""

import json
import re

import pytest

from tests.support.answering_server import Says, words_of
from tests.support.parts import unavailable
from tests.workers.conftest import by_metric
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
    assert version_of(tasks) == "742b39"  # another is no longer comparable with it
    assert all(re.fullmatch(r"-?\d+|[a-z]+", task.answer) for task in tasks)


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
