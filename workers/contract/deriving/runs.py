"""Derives a receipt's figures, as a pure function.

The site publishes them, and `measure` prints them.
"""

import statistics
from collections.abc import Iterator
from dataclasses import dataclass, replace

from workers.contract.deriving.boot_logs import BootFacts, read_boot
from workers.contract.deriving.commands import command_points
from workers.contract.deriving.configs import config_of, places_weights_itself
from workers.contract.deriving.figures import (
    Point,
    batch_points,
    check_number,
    rounded,
)
from workers.contract.deriving.first_workers import corrected, dropped_setting
from workers.contract.deriving.memory import memory_points
from workers.contract.deriving.pooling import pooled, pooled_rounds
from workers.contract.deriving.precision import note_precision
from workers.contract.deriving.queueing import note_queueing
from workers.contract.deriving.rules import RULES
from workers.contract.deriving.sharing import sharing_points, spill_points
from workers.contract.deriving.starts import start_points
from workers.contract.deriving.suite import suite_points
from workers.contract.deriving.throttling import flag_throttling
from workers.contract.deriving.trials import trial_points
from workers.contract.deriving.watts import power_points, watts_while_generating
from workers.contract.messages import Machine
from workers.contract.receipt import Pass, Receipt
from workers.contract.specs.protocols import PROTOCOL_SPECS
from workers.shared.engine_output import EngineOutputError

__all__ = [
    "Derived",
    "derive",
    "is_slow_cpu_build",
    "measured_points",
    "watts_while_generating",
]

MAX_SAMPLES_KEPT = 100
BUSY_CPU_SHARE = 0.2
BUSY_CPU_CORES = 0.5
BUSY_GPU_PERCENT = 10
VECTOR_FEATURES = {"AVX", "AVX2"}


@dataclass
class Derived:
    """This is the run that one pass of a receipt gives, or one config's rounds."""

    record: Pass
    protocol: str
    config: dict[str, str]
    points: list[Point]
    gpu_count: int | None
    rounds: int = 1

    @property
    def has_figure(self) -> bool:
        return any(point.outcome == "ok" for point in self.points)


def derive(receipt: Receipt, rules: int = RULES) -> list[Derived]:
    """Return one run for each of the receipt's configs.

    An engine's output that cannot be read raises EngineOutputError, a ValueError.
    """
    runs = []
    for records in _by_config(receipt.passes):
        run = _joined([_derive_run(receipt, record, rules) for record in records])
        if run.record.repeats_until_precise:
            note_precision(run.points, receipt.job.protocol)
        for point in run.points:
            # An accuracy's are what pairs it with another, task by task.
            if len(point.samples) > MAX_SAMPLES_KEPT and point.metric != "accuracy_pct":
                point.samples = []
        runs.append(run)
    return runs


def evidence_of_runs(receipt: Receipt) -> list[Pass]:
    """Return what was recorded for each of the runs that `derive` gives, in order."""
    return [_as_one(rounds) for rounds in _by_config(receipt.passes)]


def _by_config(passes: list[Pass]) -> list[list[Pass]]:
    groups: dict[object, list[Pass]] = {}
    for index, record in enumerate(passes):
        config = (record.quant, repr(sorted(record.variant.items())))
        groups.setdefault(config if record.round else index, []).append(record)
    return list(groups.values())


def _joined(rounds: list[Derived]) -> Derived:
    """Return one config's rounds as one run."""
    first = rounds[0]
    if not first.record.round:
        return first
    has_spilled = any(each.protocol == "spill" for each in rounds)
    return replace(
        first,
        record=_as_one([each.record for each in rounds]),
        protocol="spill" if has_spilled else first.protocol,
        points=pooled_rounds({each.record.round: each.points for each in rounds}),
        rounds=len(rounds),
    )


def _as_one(rounds: list[Pass]) -> Pass:
    if len(rounds) == 1:
        return rounds[0]
    record = rounds[0].model_copy(deep=True)
    for later in rounds[1:]:
        record.batches += later.batches
        record.card_readings += later.card_readings
        if record.power and later.power:
            record.power.samples += later.power.samples
        record.other_load.cpu_cores += later.other_load.cpu_cores
    return record


def _derive_run(receipt: Receipt, record: Pass, rules: int) -> Derived:
    asked_protocol = receipt.job.protocol
    if rules >= 2 and receipt.version == 1:
        record = corrected(record, _boot_facts(record, rules).flash_attention)
    boot = _boot_facts(record, rules)
    gpu_count = _gpu_count(receipt.machine, record, boot)
    protocol = "spill" if _has_spilled(record, boot, asked_protocol) else asked_protocol
    if record.refusal:
        points = [Point(outcome="refused", note=record.refusal)]
    elif record.failure:
        points = [Point(outcome="failed", note=record.failure)]
    elif rules >= 2 and (cause := dropped_setting(record)):
        points = [Point(outcome="failed", note=cause)]
    else:
        points = list(measured_points(record, asked_protocol, rules))
        points.extend(memory_points(record, boot, protocol))
        points.extend(sharing_points(receipt, record))
        if _is_shown_apart(protocol):
            points.extend(spill_points(record))
    if record.repeats_until_precise:
        points = pooled(points)
    note_queueing(record, points)
    flag_throttling(record, points)
    if rules >= 2 and _sampled_idle_cards(receipt.machine, record, gpu_count):
        points = _without_watts(points)
    used_cpu = record.engine.backend == "CPU"
    if rules >= 2:
        used_cpu = used_cpu or _left_weights_to_the_cpu(record, boot)
    run_flags = set(_run_flags(receipt.machine, record, asked_protocol, used_cpu))
    for point in points:
        point.flags = sorted({*point.flags, *run_flags})
    return Derived(
        record=record,
        protocol=protocol,
        config=config_of(receipt.machine, record),
        points=points,
        gpu_count=gpu_count,
    )


def _boot_facts(record: Pass, rules: int) -> BootFacts:
    if not record.boots:
        return BootFacts()
    boot = record.boots[0]
    # Ollama's account of its memory is the only one that is read.
    if record.engine.name == "Ollama" and boot.reported.get("size_vram"):
        for name in ("size", "size_vram"):
            if not isinstance(boot.reported.get(name, 0), int | float):
                raise EngineOutputError(f"Ollama's {name} is not a number.")
    try:
        return read_boot(record.engine.name, boot, rules)
    except (ValueError, OverflowError) as error:  # from converting the log's digits
        raise EngineOutputError(
            f"A number in the engine's log cannot be read: {error}."
        ) from error


def _has_spilled(record: Pass, boot: BootFacts, protocol: str) -> bool:
    """Return whether weights ran outside the GPU without anyone asking for that."""
    if protocol == "footprint" or places_weights_itself(record):
        return False
    return bool(boot.spilled_gib) and not _is_shown_apart(protocol)


def _is_shown_apart(protocol: str) -> bool:
    return protocol in PROTOCOL_SPECS and PROTOCOL_SPECS[protocol].shown_apart


def _gpu_count(machine: Machine, record: Pass, boot: BootFacts) -> int | None:
    if record.remote or record.engine.backend == "CPU":
        return None
    return len(record.gpus or []) or boot.gpu_count or len(machine.gpus) or None


def _left_weights_to_the_cpu(record: Pass, boot: BootFacts) -> bool:
    has_experts = not (record.weights and record.weights.dense)
    layers = record.weights and record.weights.shape and record.weights.shape.layers
    if layers and record.variant.get("n_gpu_layers", layers) < layers:
        return True
    return bool(boot.spilled_gib) or ("offload" in record.variant and has_experts)


def _sampled_idle_cards(machine: Machine, record: Pass, gpu_count: int | None) -> bool:
    """Return whether a worker that sampled every card had more than the engine used."""
    if record.power is None or record.gpus is not None:
        return False
    return (gpu_count or 0) < len(machine.gpus)


def _without_watts(points: list[Point]) -> list[Point]:
    note = "The watts include cards that did no work. Upgrade the host."
    kept = [point for point in points if not point.metric.endswith("power_w")]
    return [*kept, Point("power_w", "skipped", note=note)]


def _run_flags(
    machine: Machine, record: Pass, protocol: str, used_cpu: bool
) -> Iterator[str]:
    if record.variant:
        yield "experiment"
    if record.weights and record.weights.by_publisher is False:
        yield "community_quant"
    if protocol == "footprint" or record.refusal or record.failure or record.remote:
        return  # nothing was timed on this host
    if _is_busy(machine, record):
        yield "busy_host"
    if used_cpu and is_slow_cpu_build(machine, record):
        yield "slow_cpu_build"


def _is_busy(machine: Machine, record: Pass) -> bool:
    check_number("cpu_threads", machine.cpu_threads)
    load = record.other_load
    cores = statistics.median(load.cpu_cores or [0])
    if cores > max(BUSY_CPU_CORES, BUSY_CPU_SHARE * machine.cpu_threads):
        return True
    return (load.gpu_percent or 0) > BUSY_GPU_PERCENT


def is_slow_cpu_build(machine: Machine, record: Pass) -> bool:
    """Return whether the engine ran without vector instructions that the CPU has."""
    engine = record.engine
    if engine.cpu_features is None:
        return False
    available = VECTOR_FEATURES.intersection(machine.cpu_features)
    return not available.issubset(engine.cpu_features)


def measured_points(record: Pass, protocol: str, rules: int = RULES) -> Iterator[Point]:
    yield from command_points(record)
    if protocol == "suite":
        yield from suite_points(record)
    else:
        for batch in record.batches:
            yield from batch_points(
                batch, may_end_early=protocol == "prompt", rules=rules
            )
    yield from trial_points(record, rules)
    yield from _load_points(record)
    yield from start_points(record)
    if protocol == "sustained":
        yield from power_points(record, rules)


def _load_points(record: Pass) -> Iterator[Point]:
    for boot in record.boots:
        if boot.cache and boot.load_s is not None:
            yield Point("load_s", value=rounded(boot.load_s), n=1, scenario=boot.cache)
