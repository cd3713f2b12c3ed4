"""Task files, transcripts, tools and the install, none of which needs a harness."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from workers.contract.receipt import Command, Line
from workers.core.config import TaskSetEntry
from workers.core.errors import JobError, TransientError
from workers.core.progress import Tracker
from workers.tasks import environment
from workers.tasks.runner import tools
from workers.tasks.task_sets import choose_tasks, version_of
from workers.tasks.transcripts import abridged


@pytest.fixture
def draw(config, tmp_path):
    def draw(lines, count=1, seed=1, name="own"):
        file = tmp_path / "own.jsonl"
        file.write_text("\n".join(json.dumps(line) for line in lines) + "\n\n")
        config.task_sets = [TaskSetEntry(name="own", path=file)]
        return choose_tasks(name, count, seed, config, tmp_path, Tracker())

    return draw


def test_gsm8ks_worked_solution_is_dropped(draw):
    [task] = draw([{"question": "How many?", "answer": "48/2 = <<48/2=24>>\n#### 72"}])
    assert (task.name, task.answer) == ("line 1", "72")


def test_a_small_set_gives_all_that_it_holds(draw):
    lines = [{"question": f"{number}?", "answer": number} for number in range(12)]
    assert draw(lines, 200) == draw(lines, 12)
    with pytest.raises(JobError, match="own has no tasks"):
        draw([])


def test_the_seed_decides_the_tasks_and_so_their_version(draw):
    lines = [{"question": f"{number}?", "answer": number} for number in range(50)]
    first, again, other = [draw(lines, 3, seed) for seed in (1, 1, 2)]
    assert [task.answer for task in first] == ["13", "35", "20"]
    assert version_of(first) == version_of(again) != version_of(other)


@pytest.mark.parametrize(
    ("line", "asked", "cause"),
    [
        ({"question": "Why?"}, {}, "Line 1 of task set own: answer: Field required"),
        ({"question": "Why?", "answer": "?"}, {}, "Line 1 of task set own: answer"),
        ({}, {"name": "gsm8k"}, "no task set gsm8k; it has reasoning, own"),
    ],
)
def test_a_bad_task_set_is_named(draw, line, asked, cause):
    with pytest.raises(JobError, match=cause):
        draw([line], **asked)


def test_a_host_cannot_replace_the_generated_tasks():
    with pytest.raises(ValidationError, match="the name of the generated tasks"):
        TaskSetEntry(name="reasoning", path="tasks.jsonl")


@given(
    st.lists(st.tuples(st.text(max_size=9), st.integers(1, 900)), max_size=60),
    st.integers(700, 9000),
)
def test_a_transcript_stays_within_its_room(parts, room):
    lines = [Line(role="model", text=text * times) for text, times in parts]
    kept = abridged(lines, room)
    assert len(json.dumps([line.model_dump() for line in kept])) <= room


def test_only_the_long_messages_lose_their_middles():
    lines = [Line(role="user", text="Why?"), Line(role="model", text="a" * 5000 + "z")]
    question, reply = abridged(lines, 1000)
    assert question == lines[0]
    assert reply.text == f"{'a' * 388}\n[4,225 characters left out]\n{'a' * 387}z"


@pytest.mark.parametrize(
    ("arguments", "result"),
    [
        ((18271, "*", 43432), "793546072"),
        ((0.1, "+", 0.2), "0.3"),
        ((98.0, "lcm", 58), "2842"),
        ((1, "/", 0), "Error: 1 / 0 has no value."),
        ((9, "**", 9), "Error: the operation must be one of +, -, *, /, gcd, lcm."),
        (("1e999999999", "+", 1), "Error: both numbers must be plain decimals."),
    ],
)
def test_the_calculator_is_exact_and_runs_nothing(arguments, result):
    assert tools.calculate(*arguments) == result


def test_an_install_that_broke_off_is_begun_anew(config, monkeypatch):
    folder = environment.folder_of(config)
    exit_codes = iter([0, 1, 0, 0])

    def uv(argv, tracker, variables):
        (folder / "bin").mkdir(parents=True, exist_ok=True)
        (folder / "bin" / "python").touch()
        code = next(exit_codes)
        return Command(argv=["uv"], exit_code=code, stdout="", stderr="error: offline")

    monkeypatch.setattr(environment.processes, "run", uv)
    with pytest.raises(TransientError, match=r"Could not install.*offline"):
        environment.obtain(config, Tracker())
    (folder / "half-written").touch()
    assert not environment.is_installed(config)

    python = environment.obtain(config, Tracker())
    assert not (folder / "half-written").exists()
    config.install_harnesses = False
    assert environment.obtain(config, Tracker()) == python


def test_a_host_may_forbid_the_install(config):
    config.install_harnesses = False
    with pytest.raises(JobError, match="install_harnesses off"):
        environment.obtain(config, Tracker())
