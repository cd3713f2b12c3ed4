"""Decides which passes a job has, and gets the weights for them."""

from dataclasses import dataclass, field, replace
from typing import Any

from workers.contract import AS_PUBLISHED, JobSpec, variants_of
from workers.contract.receipt import NamedVariant
from workers.core.config import HostConfig
from workers.core.errors import JobError
from workers.core.progress import Tracker
from workers.engines import other_build
from workers.engines.base import Engine, LocalWeights
from workers.engines.running import RunningServer
from workers.measuring.host_variants import (
    named_variant,
    require_an_allowed_power_limit,
)
from workers.weights import obtain_weights

DRAFT_QUANT = "Q8_0"


@dataclass(frozen=True)
class PlannedPass:
    engine: Engine
    weights: LocalWeights | None  # None for a server that is already running
    variant: dict[str, object] = field(default_factory=dict)  # empty for a baseline
    draft: LocalWeights | None = None
    named_variant: NamedVariant | None = None


def plan_passes(
    job: JobSpec, engine: Engine, config: HostConfig, tracker: Tracker
) -> list[PlannedPass]:
    """Return a ladder's rungs from the largest down, or a baseline and its variants."""
    # What this host cannot do is found before anything is fetched.
    variants = [
        _planned_variant(job, variant, engine, tracker)
        for variant in variants_of(job.variant)
    ]
    all_weights: list[LocalWeights | None]
    if isinstance(engine, RunningServer):
        engine.find(job.repository or job.model)
        all_weights = [None]
    else:
        all_weights = [*_obtain_every_quant(job, engine, config, tracker)]

    passes = []
    for weights in all_weights:
        passes.append(PlannedPass(engine, weights))
        for planned in variants:
            draft = _obtain_draft(job, planned.variant, engine, config, tracker)
            passes.append(replace(planned, weights=weights, draft=draft))
    return passes


def _planned_variant(
    job: JobSpec, variant: dict[str, Any], baseline: Engine, tracker: Tracker
) -> PlannedPass:
    """Return a variant's pass, which has yet to get its weights."""
    require_an_allowed_power_limit(variant, baseline.config)
    named = named_variant(job, variant, baseline.config)
    build, backend = variant.get("build", ""), variant.get("backend", "")
    if job.cpu_only and backend not in ("", "CPU"):
        raise JobError(f"backend={backend} needs a GPU, and {job.hardware} has none.")
    engine = baseline
    if build or backend:
        engine = other_build(baseline, build, backend).prepared(tracker)
    return PlannedPass(engine, None, variant, named_variant=named)


def _obtain_every_quant(
    job: JobSpec, engine: Engine, config: HostConfig, tracker: Tracker
) -> list[LocalWeights]:
    """Return the weights of each of the job's quants, largest first."""
    quants = [quant.upper() for quant in job.options.get("quants", [job.quant])]
    obtained = []
    for quant in dict.fromkeys(quants):
        wanted = job.model_copy(update={"quant": quant})
        obtained.append(obtain_weights(wanted, config, tracker, engine.weights_format))

    if job.sha256 and len(obtained) == 1:
        sha256 = obtained[0].used.sha256
        if sha256 != job.sha256:
            raise JobError(
                f"The other machines measure weights {job.sha256}, "
                f"but this host has {sha256}."
            )
    return sorted(obtained, key=lambda weights: weights.used.size_bytes, reverse=True)


def _obtain_draft(
    job: JobSpec,
    variant: dict[str, object],
    engine: Engine,
    config: HostConfig,
    tracker: Tracker,
) -> LocalWeights | None:
    repository = variant.get("draft_model")
    if not repository:
        return None
    changes = {
        "model": repository,
        "repository": repository,
        "revision": None,
        "quant": DRAFT_QUANT if engine.weights_format == "gguf" else AS_PUBLISHED,
    }
    wanted = job.model_copy(update=changes)
    return obtain_weights(wanted, config, tracker, engine.weights_format)
