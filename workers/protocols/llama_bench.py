"""Runs llama-bench, for the bench protocol and for each rung of a ladder."""

import json
import re
import time
from pathlib import Path

from workers.contract import backend_named, usual_build
from workers.contract.receipt import Command, Workload
from workers.contract.specs.options import BenchOptions
from workers.core.errors import JobError, RefusedError, TransientError
from workers.engines.base import UNKNOWN_ARCHITECTURE
from workers.engines.llama_cpp import ALL_LAYERS, BENCH_SWITCHES, LlamaCpp
from workers.engines.llama_cpp_devices import device_arguments
from workers.protocols.session import SMALLEST_CONTEXT, Session
from workers.system import processes
from workers.system.devices import Device, usual_devices

PROGRESS_LINE = re.compile(r"llama-bench: (benchmark \d+/\d+: .*)")


def run_llama_bench(session: Session, options: BenchOptions) -> None:
    """Run llama-bench once for each depth, and record its output."""
    devices = chosen_devices(session)
    if devices is not None:
        backend = backend_named(" ".join(device.name for device in devices))
        session.ran_on(backend, devices)
    program = _program_and_model(session, devices)
    reporting = ["-r", str(options.repetitions), "-o", "json", "--progress"]
    for depth in options.depth:
        tests = _test_arguments(session, options, depth)
        if not tests:
            continue
        command = _run_with_progress(session, [*program, *tests, *reporting])
        if command.exit_code:
            raise _diagnose(session, command, program)
        session.record.commands.append(command)
        _record_build(session, command, knows_devices=devices is not None)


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
    if (devices or session.job.needs_gpu) and "n_gpu_layers" not in launch.variant:
        argv += ["-ngl", ALL_LAYERS]  # a model that does not fit must not spill unseen

    settings = dict(launch.variant)
    if "flash_attention" not in settings:
        usual = engine.usual_flash_attention(launch, devices, session.tracker)
        settings["flash_attention"] = usual
    session.record_flash_attention(settings["flash_attention"])
    return argv + LlamaCpp.variant_arguments(settings, BENCH_SWITCHES)


def _test_arguments(session: Session, options: BenchOptions, depth: int) -> list[str]:
    """Return the flags of the tests that fit the model's context at this depth."""
    prefills = []
    for tokens in dict.fromkeys(options.prompt_tokens):
        workload = Workload(prompt_tokens=tokens, depth=depth)
        if session.fits(workload, ["prefill_tps"], session.native_context):
            prefills += ["-p", str(tokens)]

    decodes = []
    for tokens in dict.fromkeys(options.output_tokens):
        workload = Workload(output_tokens=tokens, depth=depth)
        if session.fits(workload, ["decode_tps"], session.native_context):
            decodes += ["-n", str(tokens)]

    if not prefills and not decodes:
        return []
    # Without the 0, llama-bench would run its default test of that kind.
    arguments = prefills or ["-p", "0"]
    arguments += decodes or ["-n", "0"]
    if depth:
        arguments += ["-d", str(depth)]
    return arguments


def _run_with_progress(session: Session, argv: list[str | Path]) -> Command:
    limit_s = session.config.engine_silence_s
    with processes.started(argv) as process:
        last_log = ""
        last_change = time.monotonic()
        while process.popen.poll() is None:
            log = process.record().stderr
            if log != last_log:
                last_log = log
                last_change = time.monotonic()
            elif time.monotonic() - last_change > limit_s:
                raise TransientError(
                    f"llama-bench hangs: it said nothing for {limit_s:g} s."
                )
            session.tracker.report(f"Running llama-bench, {_current_step(log)}")
            session.tracker.sleep(0.25)
        return process.record()


def _current_step(log: str) -> str:
    steps = PROGRESS_LINE.findall(log)
    return steps[-1] if steps else "loading the model"


def _record_build(session: Session, command: Command, *, knows_devices: bool) -> None:
    try:
        row = json.loads(command.stdout)[0]
    except (ValueError, LookupError) as error:
        raise JobError("llama-bench printed no result.") from error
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
    verbose = processes.run([*program, *one_token, "-v"], session.tracker)
    if refusal := UNKNOWN_ARCHITECTURE.search(verbose.stderr):
        return RefusedError(refusal[0], verbose)
    return processes.failure_of(verbose if verbose.exit_code else failed)
