"""Runs llama-bench, for the bench protocol and for each rung of a ladder."""

import json
import re
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from workers.contract import AUTO, backend_named, usual_build
from workers.contract.receipt import Command, NamedVariant, Workload
from workers.contract.specs.options import BenchOptions
from workers.core.errors import HangError, JobError, RefusedError
from workers.engines.base import UNKNOWN_ARCHITECTURE
from workers.engines.llama_cpp import (
    ALL_LAYERS,
    BENCH_SWITCHES,
    LlamaCpp,
    named_variant_sets,
)
from workers.engines.llama_cpp_devices import device_arguments
from workers.protocols.repeating import repeating
from workers.protocols.session import SMALLEST_CONTEXT, Session
from workers.system import processes
from workers.system.devices import Device, usual_devices

PROGRESS_LINE = re.compile(r"llama-bench: (benchmark \d+/\d+: .*)")


class Test(NamedTuple):
    flag: str  # -p times a prompt, and -n a generation
    tokens: int


def run_llama_bench(session: Session, options: BenchOptions) -> None:
    """Run llama-bench once for each depth, and record its output."""
    devices = chosen_devices(session)
    if devices is not None:
        backend = backend_named(" ".join(device.name for device in devices))
        session.ran_on(backend, devices)
    program = _program_and_model(session, devices)
    for depth in options.depth:
        tests = _tests_that_fit(session, options, depth)
        # Under `auto` each test runs alone, for as long as it needs.
        groups = [[test] for test in tests] if options.repetitions == AUTO else [tests]
        for group in filter(None, groups):
            for count in repeating(session, options.repetitions):
                command = _run_tests(session, program, group, depth, count)
                _record_build(session, command, knows_devices=devices is not None)


def _run_tests(
    session: Session,
    program: list[str | Path],
    tests: list[Test],
    depth: int,
    repetitions: int,
) -> Command:
    reporting = ["-r", str(repetitions), "-o", "json", "--progress"]
    argv = [*program, *_test_arguments(tests, depth), *reporting]
    command = _run_with_progress(session, argv)
    if command.exit_code:
        raise _diagnose(session, command, program)
    if len(_rows_of(command)) > len(tests):  # it tries each value that it is given
        raise JobError("The named variant gives llama-bench a setting a second time.")
    session.record.commands.append(command)
    return command


def chosen_devices(session: Session) -> list[Device] | None:
    """Return the devices for llama.cpp's tools, or None if they cannot be told."""
    assert isinstance(session.engine, LlamaCpp)
    return session.engine.devices_for(session.launch(SMALLEST_CONTEXT), session.tracker)


def _program_and_model(
    session: Session, devices: list[Device] | None
) -> list[str | Path]:
    engine = session.engine
    assert isinstance(engine, LlamaCpp)
    launch = session.launch(SMALLEST_CONTEXT)
    argv: list[str | Path] = [engine.program("llama-bench"), "-m", launch.path]
    argv += device_arguments(devices, separator="/")  # commas would test each in turn
    has_layers = "n_gpu_layers" in launch.variant
    has_layers = has_layers or named_variant_sets(launch, "n_gpu_layers")
    if (devices or session.job.needs_gpu) and not has_layers:
        argv += ["-ngl", ALL_LAYERS]  # a model that does not fit must not spill unseen

    settings = dict(launch.variant)
    has_flash_attention = "flash_attention" in settings
    if not (has_flash_attention or named_variant_sets(launch, "flash_attention")):
        # The server may not know llama-bench's spelling of a named variant.
        unnamed = replace(launch, named=NamedVariant())
        usual = engine.usual_flash_attention(unnamed, devices, session.tracker)
        settings["flash_attention"] = usual
    session.record_flash_attention(settings.get("flash_attention", ""))
    argv += LlamaCpp.variant_arguments(settings, BENCH_SWITCHES)
    return [*argv, *launch.named.arguments]


def _tests_that_fit(session: Session, options: BenchOptions, depth: int) -> list[Test]:
    tests = []
    for tokens in dict.fromkeys(options.prompt_tokens):
        workload = Workload(prompt_tokens=tokens, depth=depth)
        if session.fits(workload, ["prefill_tps"], session.native_context):
            tests.append(Test("-p", tokens))
    for tokens in dict.fromkeys(options.output_tokens):
        workload = Workload(output_tokens=tokens, depth=depth)
        if session.fits(workload, ["decode_tps"], session.native_context):
            tests.append(Test("-n", tokens))
    return tests


def _test_arguments(tests: list[Test], depth: int) -> list[str]:
    arguments = []
    for flag in ("-p", "-n"):
        # Without the 0, llama-bench would run its default test of that kind.
        for tokens in [test.tokens for test in tests if test.flag == flag] or [0]:
            arguments += [flag, str(tokens)]
    if depth:
        arguments += ["-d", str(depth)]
    return arguments


def _environment(session: Session) -> dict[str, str]:
    return session.launch(SMALLEST_CONTEXT).named.environment


def _run_with_progress(session: Session, argv: list[str | Path]) -> Command:
    limit_s = session.config.engine_silence_s
    with processes.started(argv, _environment(session)) as process:
        last_log = ""
        last_change = time.monotonic()
        while process.popen.poll() is None:
            log = process.record().stderr
            if log != last_log:
                last_log = log
                last_change = time.monotonic()
            elif time.monotonic() - last_change > limit_s:
                raise HangError(
                    f"llama-bench hangs: it said nothing for {limit_s:g} s."
                )
            session.tracker.report(f"Running llama-bench, {_current_step(log)}")
            session.tracker.sleep(0.25)
        return process.record()


def _current_step(log: str) -> str:
    steps = PROGRESS_LINE.findall(log)
    return steps[-1] if steps else "loading the model"


def _rows_of(command: Command) -> list[dict[str, Any]]:
    rows = None
    with suppress(ValueError):
        rows = json.loads(command.stdout)
    if not rows or not isinstance(rows, list):
        raise JobError("llama-bench printed no result.")
    return rows


def _record_build(session: Session, command: Command, *, knows_devices: bool) -> None:
    row = _rows_of(command)[0]
    engine = session.record.engine
    # The server, which is asked first, may be missing from a build.
    engine.build = engine.build or usual_build(row.get("build_commit", ""))
    if knows_devices:
        return
    # A CUDA build that finds no card still lists CUDA among its backends.
    if row.get("gpu_info"):
        backend = backend_named(row.get("backends", ""))
        session.ran_on(backend, usual_devices(session.config))
    else:
        session.ran_on("CPU")


def _diagnose(session: Session, failed: Command, program: list[str | Path]) -> JobError:
    """Return the error to raise for a run of llama-bench that failed."""
    if "failed to load model" not in failed.stderr:
        return processes.failure_of(failed)
    # Only a verbose load tells an unknown architecture from a damaged file.
    one_token = ["-p", "0", "-n", "1", "-r", "1"]
    verbose = processes.run(
        [*program, *one_token, "-v"], session.tracker, _environment(session)
    )
    if refusal := UNKNOWN_ARCHITECTURE.search(verbose.stderr):
        return RefusedError(refusal[0], verbose)
    return processes.failure_of(verbose if verbose.exit_code else failed)
