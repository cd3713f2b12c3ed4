"""`build` runs the real cmake, ninja and compiler, on a tiny project."""

import os
import signal
import subprocess
import sys

import pytest

from tests.support.parts import wait_for
from tests.support.tiny_source import MAIN, archive_of, write_source
from workers.compiling import registry
from workers.compiling.llama_cpp import Order, build
from workers.core.config import EngineEntry
from workers.core.errors import JobError
from workers.core.progress import Tracker
from workers.engines import find_engine
from workers.host.reporting import host_report

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("with_tools")]

COMMIT = "0123abc" + "d" * 33
NEVER_ENDS = """
add_custom_target(wait COMMAND touch ${CMAKE_SOURCE_DIR}/started COMMAND sleep 600)
add_dependencies(llama-bench wait)
"""


def start(config, *arguments, **variables):
    command = [sys.executable, "-m", "workers", "build", "llama.cpp", *arguments]
    return subprocess.Popen(
        command,
        env={**os.environ, "BENCHSITE_CACHE": str(config.cache), **variables},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def registered(config):
    return [entry.path.name for entry in registry.compiled_builds("llama.cpp", config)]


def test_a_host_with_no_compiler_builds_and_a_running_worker_takes_it(config, tmp_path):
    config.engines = [EngineEntry(name="llama.cpp", path=tmp_path)]
    [configured] = host_report(config).builds
    source = write_source(tmp_path / "my source")

    process = start(config, "--source", source, "--backend", "cpu", PATH="", CXX="")
    output, _ = process.communicate()

    assert process.returncode == 0, output
    [compiled, still_configured] = host_report(config).builds
    assert compiled.build.startswith("local_")
    assert compiled.backend == "CPU"
    assert f"llama.cpp {compiled.build} for CPU is now in" in output
    assert still_configured == configured
    assert find_engine("llama.cpp", config, Tracker()).build() == compiled.build


def test_a_ref_is_compiled_once_for_each_commit(config, repository, tmp_path):
    source = write_source(tmp_path / "source")
    (repository / "b9300.tar.gz").write_bytes(archive_of(source, COMMIT))
    (repository / "master.tar.gz").write_bytes(archive_of(source, "f" * 40))

    release = build(Order("CPU", ref="b9300"), config, Tracker())
    build(Order("CPU", ref="master"), config, Tracker())
    assert registered(config) == ["fffffff", "0123abc"]
    again = build(Order("CPU", ref="b9300"), config, Tracker())

    assert release.is_new
    assert again == (release.folder, False)
    assert registered(config) == ["0123abc", "fffffff"]
    said = subprocess.run([release.folder / "llama-server"], capture_output=True)
    assert said.stderr == b"version: 9300 (0123abc)\n"
    assert not list(config.cache.glob("native/*/compiling/*"))


def test_a_branch_that_moved_is_compiled_anew(config, repository, tmp_path):
    def publish(commit, exit_code):
        source = write_source(
            tmp_path / "source",
            main="int main(void) { return EXIT_CODE; }",
            more_cmake="target_precompile_headers(main PRIVATE src/code.h)",
        )
        (source / "src/code.h").write_text(f"#define EXIT_CODE {exit_code}")
        os.utime(source / "src/code.h", (1, 1))
        (repository / "master.tar.gz").write_bytes(archive_of(source, commit))

    publish("a" * 40, exit_code=3)
    with pytest.raises(JobError, match="does not start"):
        build(Order("CPU", ref="master"), config, Tracker())
    publish("b" * 40, exit_code=0)
    build(Order("CPU", ref="master"), config, Tracker())

    assert registered(config) == ["bbbbbbb"]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (
            {"main": "int main(void) { return missing; }"},
            r"main\.c:1.* error: .*missing",
        ),
        (
            {"more_cmake": 'message(FATAL_ERROR "No toolkit")'},
            r"Error at .* No toolkit",
        ),
        ({"main": MAIN.replace("return 0", "return 3")}, r"does not start.*code 3"),
    ],
    ids=["compiling", "configuring", "starting"],
)
def test_a_failed_build_names_its_cause(config, tmp_path, fault, cause):
    order = Order("CPU", source=write_source(tmp_path / "source", **fault))

    with pytest.raises(JobError, match=cause):
        build(order, config, Tracker())

    assert registered(config) == []


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_build_registers_nothing(config, tmp_path, ending):
    # A shell's background job ignores Ctrl-C, and its children would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    source = write_source(tmp_path / "source", more_cmake=NEVER_ENDS)
    process = start(config, "--source", source, "--backend", "CPU")
    try:
        wait_for((source / "started").exists, "the build to start")
        with pytest.raises(JobError, match="Another build is running"):
            build(Order("CPU", source=source), config, Tracker())
    finally:
        process.send_signal(ending)
    output, _ = process.communicate()

    assert process.returncode
    assert "was interrupted" in output
    assert output.endswith("Nothing was registered.\n")
    assert registered(config) == []
    build(Order("CPU", source=write_source(source)), config, Tracker())
    assert len(registered(config)) == 1
