"""One driver for each engine. A host may have several builds of an engine."""

import pkgutil

from workers.compiling.registry import compiled_builds
from workers.contract import goes_by
from workers.contract.specs import ENGINE_SPECS, EngineSpec
from workers.core.config import Backend, EngineEntry, HostConfig
from workers.core.errors import JobError
from workers.core.progress import Tracker
from workers.engines.base import Engine


def load_driver(spec: EngineSpec) -> type[Engine]:
    """Import the class that runs an engine, and give it what the declaration says."""
    driver: type[Engine] = pkgutil.resolve_name(spec.driver)
    driver.name = spec.name
    driver.weights_format = spec.weights_format
    return driver


KINDS = {name: load_driver(spec) for name, spec in ENGINE_SPECS.items()}


def present_builds(name: str, config: HostConfig) -> list[Engine]:
    """Return the compiled builds, then the config's, or else the one that is found."""
    entries = compiled_builds(name, config) + _installed_builds(name, config)
    return [KINDS[name](entry, config) for entry in entries]


def _installed_builds(name: str, config: HostConfig) -> list[EngineEntry]:
    entries = [entry for entry in config.engines if entry.name == name]
    if not entries and (folder := KINDS[name].found_folder(config)):
        return [EngineEntry(name=name, path=folder)]
    return entries


def usable_engines(config: HostConfig) -> list[str]:
    """Return the names of the engines that this host has or can get."""
    names = []
    for name, driver in KINDS.items():
        if driver.obtainable(config) or present_builds(name, config):
            names.append(name)
    return names


def is_cpu_only(name: str, config: HostConfig) -> bool:
    """Return whether no build that this host has, or would install, can use a GPU."""
    driver = KINDS[name]
    verdicts = [engine.is_cpu_only() for engine in present_builds(name, config)]
    if driver.obtainable(config) and not _installed_builds(name, config):
        verdicts.append(driver.package_is_cpu_only(config))
    return bool(verdicts) and all(verdicts)


def find_engine(
    name: str,
    config: HostConfig,
    tracker: Tracker,
    build: str = "",
    *,
    needs_gpu: bool = False,
) -> Engine:
    """Return the wanted build, or else this host's first, or else the pinned one."""
    present = present_builds(name, config)
    driver = KINDS[name]
    if not (present or driver.obtainable(config)):
        raise JobError(
            f"This host has no {name}. Name one in its config, or put it on PATH."
        )
    if needs_gpu:
        if is_cpu_only(name, config):
            raise JobError(
                f"The job is for a GPU, but this host's {name} runs only on the CPU."
            )
        present = [engine for engine in present if not engine.is_cpu_only()]
    if not present:
        return driver.obtain(config, tracker).prepared(tracker)
    if build:
        for engine in present:
            if goes_by(engine.describe(), build):
                return engine.prepared(tracker)
    return present[0].prepared(tracker)


def other_build(baseline: Engine, build: str, backend: Backend) -> Engine:
    """Return the build that a variant names, as like the baseline as the host has."""
    present = present_builds(baseline.name, baseline.config)
    matching = [
        engine
        for engine in present
        if (not build or goes_by(engine.describe(), build))
        and (not backend or _may_have(engine, backend))
    ]
    if not matching:
        wanted = " ".join(filter(None, [build, backend]))
        names = [f"{each.build()} {each.entry.backend}".strip() for each in present]
        raise JobError(
            f"This host has no {wanted} build of {baseline.name}. "
            f"It has {', '.join(name or 'one of unknown version' for name in names)}."
        )

    def likeness(engine: Engine) -> tuple[bool, bool]:
        has_backend = engine.entry.backend == (backend or baseline.entry.backend)
        return engine.build() == baseline.build(), has_backend

    chosen = max(matching, key=likeness)
    if not (backend and chosen.has_several_backends):
        return chosen
    entry = chosen.entry.model_copy(update={"backend": backend})
    return type(chosen)(entry, chosen.config)


def _may_have(engine: Engine, backend: Backend) -> bool:
    """A build that states no backend is tried, and its pass fails on any other."""
    if backend == "CPU" and engine.has_several_backends:
        return True
    return engine.entry.backend in ("", backend)
