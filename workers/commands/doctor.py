"""`benchsite-worker doctor` says what this host has, and what it lacks."""

import shutil
from collections.abc import Iterator
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

from kombu import Connection
from kombu.exceptions import OperationalError

from workers.commands.printing import showing_progress
from workers.commands.trial import try_out
from workers.compiling import kernels
from workers.contract import Welcome
from workers.contract.deriving.runs import is_slow_cpu_build
from workers.core.config import HostConfig
from workers.core.errors import JobError
from workers.engines import KINDS, is_cpu_only, present_builds, usable_engines
from workers.engines.base import Engine
from workers.engines.llama_cpp import LlamaCpp
from workers.engines.python_server import PythonServer
from workers.engines.running import RunningServer
from workers.host.site import SiteClient, SiteRefusedError, SiteUnreachableError
from workers.protocols.session import Session
from workers.system import power_limits
from workers.system.devices import usual_devices
from workers.system.machine import GIB, describe_machine

LITTLE_DISK_GIB = 10
SERVER = "llama-server"
THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
PROBLEMS = (JobError, OSError, SiteRefusedError, SiteUnreachableError)


class Diagnosis(NamedTuple):
    verdict: Literal["ok", "note", "missing"]
    words: str


def examine(config: HostConfig, *, quick: bool = False) -> None:
    """Print a line for each thing that a host needs. Raise JobError if any lacks."""
    missing = 0
    for diagnosis in _diagnoses(config, quick):
        print(f"{diagnosis.verdict:8}{diagnosis.words}", flush=True)
        missing += diagnosis.verdict == "missing"
    if missing == 1:
        raise JobError("1 thing is missing.")
    if missing:
        raise JobError(f"{missing} things are missing.")


def _diagnoses(config: HostConfig, quick: bool) -> Iterator[Diagnosis]:
    welcome = None
    try:
        welcome = _ask_the_site(config)
        known_as = f"{welcome.host}, of the class {welcome.hardware}"
        yield Diagnosis("ok", f"The site knows this host as {known_as}.")
    except PROBLEMS as error:
        yield Diagnosis("missing", str(error))
    if welcome and _is_unencrypted(config.site):
        words = "The site's address is http://, so the token travels unencrypted."
        yield Diagnosis("note", words)
    for check in (_broker, _files, _power_limits, _gpus, _variants):
        yield from _or_its_error(check(config))
    for name in KINDS:
        yield from _or_its_error(_engine(name, config, welcome, quick))
    yield from _or_its_error(_some_engine_fits(config, welcome))


def _or_its_error(check: Iterator[Diagnosis]) -> Iterator[Diagnosis]:
    try:
        yield from check
    except PROBLEMS as error:
        yield Diagnosis("missing", str(error))


def _ask_the_site(config: HostConfig) -> Welcome:
    if not (config.site and config.token):
        raise JobError(
            "Set BENCHSITE_SITE and BENCHSITE_HOST_TOKEN; "
            "`benchsite add_host` prints the token."
        )
    return SiteClient(config).identify()


def _is_unencrypted(site: str) -> bool:
    address = urlsplit(site)
    return address.scheme == "http" and address.hostname not in THIS_MACHINE


def _broker(config: HostConfig) -> Iterator[Diagnosis]:
    if not config.broker:
        yield Diagnosis("ok", "With no REDIS_URL, this host asks the site for work.")
        return
    try:
        with Connection(config.broker_url(), connect_timeout=5) as broker:
            broker.ensure_connection(max_retries=0)
    except (OperationalError, KeyError, ValueError) as error:
        raise JobError(
            f"Cannot reach the broker that REDIS_URL names: {error}"
        ) from error
    yield Diagnosis("ok", "The broker answers.")


def _engine(
    name: str, config: HostConfig, welcome: Welcome | None, quick: bool
) -> Iterator[Diagnosis]:
    kind = KINDS[name]
    if name not in usable_engines(config):
        yield Diagnosis("note", f"No {name}: its jobs go elsewhere.")
        return
    if kind is RunningServer:
        yield Diagnosis("ok", f"{name} is configured.")
        return
    if _is_for_a_gpu(welcome) and is_cpu_only(name, config):
        words = f"{name} has no build for this host's GPU: its jobs go elsewhere."
        yield Diagnosis("note", words)
        return

    engines = present_builds(name, config)
    if not engines and kind is LlamaCpp and not quick:  # the one that most jobs ask for
        with showing_progress() as tracker:
            engines = [kind.obtain(config, tracker)]
    if not engines:
        yield Diagnosis("ok", f"{name} will be installed when a job needs it.")
    for engine in engines:
        try:
            engine.program(kind.executable)  # raises if it is not there
            yield from _build(engine, welcome, quick)
        except PROBLEMS as error:
            yield Diagnosis("missing", f"{name} in {engine.entry.path}: {error}")


def _build(engine: Engine, welcome: Welcome | None, quick: bool) -> Iterator[Diagnosis]:
    title = f"{engine.name} {engine.build() or 'of an unknown build'}"
    if engine.entry.arguments and not isinstance(engine, PythonServer):
        words = f"{title} takes no `arguments`, so those in the config are ignored."
        yield Diagnosis("note", words)
    if _is_for_a_gpu(welcome) and engine.is_cpu_only():
        yield Diagnosis("note", f"{title} runs only on the CPU, so no job takes it.")
    elif quick:
        yield Diagnosis("ok", f"{title} is there, and was not started.")
    elif isinstance(engine, LlamaCpp) and not (engine.entry.path / SERVER).exists():
        yield Diagnosis("note", f"{title} has no {SERVER}, so it can run only bench.")
    else:
        with showing_progress() as tracker:
            trial = try_out(engine.prepared(tracker), welcome, tracker)
        backend = trial.record.engine.backend or "a backend that it does not name"
        yield Diagnosis("ok", f"{title} ran a tiny model on {backend}.")
        for device in trial.devices:
            yield Diagnosis("ok" if device.sensor else "note", f"It uses {device}.")
        yield from _cpu_speed(trial)


def _cpu_speed(trial: Session) -> Iterator[Diagnosis]:
    if is_slow_cpu_build(describe_machine(trial.config), trial.record):
        cause = kernels.recent_failure(trial.engine.entry.path, trial.config)
        words = f"It lacks AVX, so its runs on the CPU are flagged as slow. {cause}"
        yield Diagnosis("note", words.strip())


def _some_engine_fits(
    config: HostConfig, welcome: Welcome | None
) -> Iterator[Diagnosis]:
    names = usable_engines(config)
    if _is_for_a_gpu(welcome):
        names = [name for name in names if not is_cpu_only(name, config)]
    if not names:
        words = (
            "No engine can take a job; `benchsite-worker build llama.cpp` makes one."
        )
        yield Diagnosis("missing", words)


def _is_for_a_gpu(welcome: Welcome | None) -> bool:
    return welcome is not None and welcome.cpu_only is False


def _gpus(config: HostConfig) -> Iterator[Diagnosis]:
    for problem in describe_machine(config).gpu_problems:
        yield Diagnosis("note", problem)
    devices = usual_devices(config)
    for device in devices:
        yield Diagnosis("ok", f"This host has {device}.")
    if not devices:
        words = "No NVIDIA or AMD GPU is visible, so there will be no watts."
        yield Diagnosis("note", words)


def _power_limits(config: HostConfig) -> Iterator[Diagnosis]:
    for sentence in power_limits.restore_left_over(config):
        yield Diagnosis("note", f"A worker died during a job. {sentence}")
    if allowed := config.power_limit:
        words = (
            f"Requests may set power limits of {allowed.min_w} to {allowed.max_w} W."
        )
        yield Diagnosis("ok", words)


def _variants(config: HostConfig) -> Iterator[Diagnosis]:
    for name, entry in config.variants.items():
        if entry.engine in usable_engines(config):
            yield Diagnosis("ok", f"Requests for {entry.engine} may ask for {name}.")
        else:
            words = f"The variant {name} is for {entry.engine}, which this host lacks."
            yield Diagnosis("note", words)


def _files(config: HostConfig) -> Iterator[Diagnosis]:
    free_gib = shutil.disk_usage(config.scratch).free / GIB
    words = f"{free_gib:.0f} GiB are free in {config.cache}."
    yield Diagnosis("ok" if free_gib >= LITTLE_DISK_GIB else "note", words)
    listed_files = [weights.path for weights in config.weights]
    for path in config.weights_folders + listed_files:
        if path.exists():
            yield Diagnosis("ok", f"{path} is there.")
        else:
            yield Diagnosis("missing", f"{path} does not exist.")
