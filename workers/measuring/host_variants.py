"""Checks a variant against what the host's owner allows, and says what a name means."""

from collections.abc import Mapping
from typing import Any

from workers.contract import ENGINE_SPECS, JobSpec
from workers.contract.receipt import NamedVariant
from workers.contract.specs import Capability
from workers.contract.specs.protocols import PROTOCOL_SPECS
from workers.core.config import HostConfig
from workers.core.errors import JobError


def require_an_allowed_power_limit(
    variant: Mapping[str, Any], config: HostConfig
) -> None:
    if "power_limit" not in variant:
        return
    watts, allowed = variant["power_limit"], config.power_limit
    if allowed is None:
        raise JobError("This host's config does not allow power_limit.")
    if not allowed.min_w <= watts <= allowed.max_w:
        raise JobError(
            f"This host allows a power_limit from {allowed.min_w} to "
            f"{allowed.max_w} W, not {watts}."
        )


def named_variant(
    job: JobSpec, variant: Mapping[str, Any], config: HostConfig
) -> NamedVariant | None:
    """Return what the variant's name stands for on this host, if it has one."""
    if "variant" not in variant:
        return None
    name = variant["variant"]
    offered = {
        known: entry
        for known, entry in config.variants.items()
        if entry.engine == job.engine
    }
    if name not in offered:
        raise JobError(
            f"This host has no variant {name} of {job.engine}. "
            f"It has {', '.join(offered) or 'none'}."
        )
    entry = offered[name]
    arguments = entry.arguments
    if _runs_llama_bench(job) and entry.bench_arguments is not None:
        arguments = entry.bench_arguments
    if not (arguments or entry.environment):
        raise JobError(f"The variant {name} changes nothing under {job.protocol}.")
    return NamedVariant(
        description=entry.description,
        arguments=arguments,
        environment=entry.environment,
    )


def _runs_llama_bench(job: JobSpec) -> bool:
    has_it = ENGINE_SPECS[job.engine].can(Capability.LLAMA_BENCH)
    return has_it and PROTOCOL_SPECS[job.protocol].prefers_llama_bench
