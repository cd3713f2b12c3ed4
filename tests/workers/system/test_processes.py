"""An engine's programs end with the job, and with the worker."""

import signal
import sys

import psutil
import pytest

from tests.support.parts import wait_for
from tests.support.running_site import alive
from workers.core.errors import JobError, TransientError
from workers.core.progress import Tracker
from workers.system import kept_program, processes

WORKER = """
import sys
from workers.core.progress import Tracker
from workers.system import processes
processes.run(["sh", "-c", *sys.argv[1:]], Tracker())
"""
KEEPER_AS_ON_MACOS = """
from workers.system import keeper, linux_orphans
linux_orphans.adopt_orphans = lambda: False
keeper.main()
"""
# It ignores SIGTERM, and writes its id to the file $0.
CHILD = """sh -c 'trap "" TERM; echo $$ > "$0"; exec sleep 300' "$0" """
ENGINES = {
    "a plain child": f"{CHILD} & wait",
    "a child in its own session": f"setsid {CHILD} & wait",
    "one with no environment": f"env -i setsid {CHILD} & wait",
    "an orphan": f"(setsid {CHILD} &); sleep 300",
    "an orphan with no environment": f"(env -i setsid {CHILD} &); sleep 300",
    "the engine in its own session": f"exec setsid {CHILD}",
}


@pytest.fixture
def note(tmp_path, monkeypatch):
    monkeypatch.setattr(processes, "SECONDS_TO_STOP", 0.1)
    return tmp_path / "pid"


def child_in(note):
    pid = wait_for(lambda: note.exists() and note.read_text(), "the child")
    return psutil.Process(int(pid))


@pytest.mark.parametrize("engine", ENGINES)
def test_nothing_outlives_the_job(note, engine):
    with processes.started(["sh", "-c", ENGINES[engine], note]):
        child = child_in(note)
    assert not alive([child])


@pytest.mark.parametrize("engine", ["an orphan", "one with no environment"])
def test_nor_where_orphans_cannot_be_adopted(note, engine, monkeypatch):
    keeper = [sys.executable, "-c", KEEPER_AS_ON_MACOS]
    monkeypatch.setattr(kept_program, "KEEPER", keeper)
    with processes.started(["sh", "-c", ENGINES[engine], note]):
        child = child_in(note)
    assert not alive([child])


def test_nothing_outlives_an_engine_that_crashes(note):
    with processes.started(["sh", "-c", ENGINES["an orphan"], note]) as engine:
        child = child_in(note)
        psutil.Process(engine.popen.pid).kill()
        assert wait_for(engine.popen.poll, "its end") == -signal.SIGKILL
        assert not alive([child])


@pytest.mark.parametrize(
    "engine", ["an orphan with no environment", "the engine in its own session"]
)
def test_nothing_outlives_a_worker_killed_outright(note, engine):
    worker = psutil.Popen([sys.executable, "-c", WORKER, ENGINES[engine], note])
    family = [child_in(note), *worker.children(recursive=True)]
    worker.kill()
    worker.wait()
    wait_for(lambda: not alive(family), "the engine to end")


def test_an_engine_dies_with_its_keeper(note):
    with processes.started(["sh", "-c", ENGINES["a plain child"], note]) as engine:
        child = child_in(note)
        psutil.Process(engine.popen.pid).parent().kill()
        wait_for(lambda: not alive([child]), "the engine to end")
    assert not processes.failure_of(engine.record()).permanent


@pytest.mark.parametrize("launcher", [[], ["setsid"]])
def test_an_engine_is_asked_to_stop_before_it_is_killed(launcher):
    script = "trap 'echo bye; exit 7' TERM; echo ready; while :; do sleep 0.1; done"
    with processes.started([*launcher, "sh", "-c", script]) as engine:
        wait_for(lambda: engine.record().stdout, "the engine")
    assert engine.popen.returncode == 7
    assert engine.record().stdout == "ready\nbye\n"


def test_an_engine_that_will_not_end_fails_the_job(monkeypatch):
    monkeypatch.setattr(kept_program, "SECONDS_TO_DIE", 0.1)
    monkeypatch.setattr(processes, "SECONDS_TO_STOP", 0)
    with (
        pytest.raises(TransientError, match="cannot be killed"),
        processes.started(["sleep", "600"]) as process,
    ):
        psutil.Process(process.popen.pid).parent().suspend()  # its keeper never ends


def test_a_program_that_cannot_start_is_named(tmp_path):
    refusal = pytest.raises(JobError, match="Cannot start missing: No such file")
    with refusal, processes.started([tmp_path / "missing"]):
        pass


def test_an_engine_leaves_no_core_dump():
    assert processes.run(["sh", "-c", "ulimit -Hc"], Tracker()).stdout == "0\n"


def test_a_flood_on_stderr_leaves_its_ends_and_all_of_stdout():
    script = "echo first >&2; seq 2000000 >&2; echo last >&2; echo result"
    command = processes.run(["sh", "-c", script], Tracker())
    assert command.stdout == "result\n"
    assert command.stderr.startswith("first\n1\n2\n")
    assert command.stderr.endswith("\n2000000\nlast\n")
    assert len(command.stderr) < 2**20


def test_a_program_is_asked_about_itself_again_once_it_is_rebuilt(tmp_path):
    program = tmp_path / "engine"
    for build in ("one", "two"):
        program.write_text(f"#!/bin/sh\necho {build} $$\n")
        program.chmod(0o755)
        assert processes.output_of(program).startswith(build)
        assert processes.output_of(program) == processes.output_of(program)
