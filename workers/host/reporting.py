"""What a host tells the site about itself."""

import shutil

from workers.contract import (
    PROTOCOL_SPECS,
    Abilities,
    HostReport,
    Machine,
    Offer,
    declared_abilities,
)
from workers.contract.specs.task_options import GENERATED_TASKS
from workers.core.config import HostConfig
from workers.core.progress import Tracker
from workers.engines import is_cpu_only, present_builds, usable_engines
from workers.system.machine import GIB, describe_machine
from workers.tasks import environment
from workers.weights import folders


def host_report(config: HostConfig) -> HostReport:
    """Return what the site needs to know to give this host suitable jobs."""
    config.cache.mkdir(parents=True, exist_ok=True)
    free = shutil.disk_usage(config.cache).free
    engines = usable_engines(config)
    builds = []
    for name in engines:
        builds += [build.describe() for build in present_builds(name, config)]
    machine = describe_machine(config)
    return HostReport(
        machine=machine,
        engines=engines,
        builds=builds,
        cpu_only_engines=[name for name in engines if is_cpu_only(name, config)],
        free_disk_gib=round(free / GIB, 1),
        weights=list(folders.scan(config, Tracker()).values()),
        listens=bool(config.broker),
        abilities=abilities_of(config, machine, engines),
    )


def abilities_of(config: HostConfig, machine: Machine, engines: list[str]) -> Abilities:
    """Return what is declared, narrowed to what this host's config and cards allow."""
    abilities = declared_abilities(engines)
    for engine, settings in abilities.engines.items():
        narrowed = _narrowed_settings(config, machine, engine)
        settings.update({name: narrowed[name] for name in narrowed.keys() & settings})
    task_sets = [GENERATED_TASKS, *(entry.name for entry in config.task_sets)]
    for protocol, options in abilities.protocols.items():
        if "task_set" in options:
            options["task_set"] = Offer(only=dict.fromkeys(task_sets, ""))
        if PROTOCOL_SPECS[protocol].needs_harnesses and not environment.obtainable(
            config
        ):
            abilities.ruled_out[protocol] = "install_harnesses"
    return abilities


def _narrowed_settings(
    config: HostConfig, machine: Machine, engine: str
) -> dict[str, Offer]:
    variants = {}
    for name, entry in config.variants.items():
        if entry.engine == engine:
            variants[name] = entry.description
    nothing = Offer(only={})
    power_limit = tensor_parallel = nothing
    if machine.gpus:
        tensor_parallel = Offer(between=(1, len(machine.gpus)))
        if allowed := config.power_limit:
            power_limit = Offer(between=(allowed.min_w, allowed.max_w))
    return {
        "variant": Offer(only=variants),
        "power_limit": power_limit,
        "tensor_parallel": tensor_parallel,
    }
