"""How much work a job is, next to a usual one of its protocol."""

from collections.abc import Mapping
from typing import Any

from workers.contract import AUTO, PROTOCOL_SPECS, declared_in, variants_of


def config_count(variant: Mapping[str, Any]) -> int:
    """Return how many times a job does its work: for its baseline and each variant."""
    return 1 + len(variants_of(variant))


def round_count(
    protocol: str, options: Mapping[str, Any], variant: Mapping[str, Any]
) -> int:
    if not variant:
        return 1
    return PROTOCOL_SPECS[protocol].experiment_rounds(options.get("repetitions", 1))


def job_size(
    protocol: str, options: Mapping[str, Any], variant: Mapping[str, Any]
) -> float:
    """Return 1 for one model in one config, with the usual repetitions and tasks."""
    size: float = config_count(variant) * (1 + len(options.get("beside", [])))
    spec = PROTOCOL_SPECS.get(protocol)
    if spec is None:
        return size
    declared = declared_in(spec.options)
    for name in ("repetitions", "tasks"):
        usual = declared[name].default if name in declared else None
        if isinstance(usual, int) and options.get(name, AUTO) != AUTO:
            size *= options[name] / usual
    if spec.repetitions_shape_the_load:  # each round has them all
        size *= round_count(protocol, options, variant)
    return size
