"""Makes a figure's version from a record, and states runs and figures for the log."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from operator import attrgetter
from typing import NamedTuple

from django.db.models import QuerySet

from results.core.batches import batched
from results.core.preference import is_rankable, preference
from results.core.records import FigureData, RunData, canonical_json, sha256
from results.core.vocabulary.protocols import PROTOCOLS
from results.models import FigureVersion, Run, Source, Weights, bulk
from results.publishing.shapes import State, without_blanks

# The facts that a record, a run and a figure's version all have, in the same form.
PLAIN_FACTS = (
    "gpu_count",
    "engine",
    "engine_build",
    "quant",
    "protocol",
    "date",
    "config",
)
# The fields that a figure's record and its version both have, in the same form.
FIGURE_FIELDS = tuple(
    name for name in FigureData.model_fields if name not in ("value", "flags")
)
# The columns that `rate` sets.
RATINGS = ("rankable", "preference", "plain_config")
ratings = attrgetter(*RATINGS)
_figure_values = attrgetter(*FIGURE_FIELDS)


def plain_facts(holder: RunData | Run | FigureVersion) -> State:
    return {name: getattr(holder, name) for name in PLAIN_FACTS}


def _figure_fields(figure: FigureData | FigureVersion) -> State:
    return dict(zip(FIGURE_FIELDS, _figure_values(figure), strict=True))


def first_version(data: FigureData) -> FigureVersion:
    """Return an unsaved version, to which `complete` has yet to add its run's facts."""
    return bulk.build(
        FigureVersion,
        printed="" if data.value is None else format(data.value, "f"),
        flags=" ".join(data.flags),
        **_figure_fields(data),
    )


def complete(run: Run, versions: Sequence[FigureVersion]) -> None:
    """Give all of a run's newest versions its facts, and what follows from them."""
    facts = plain_facts(run)
    named = {"source": run.source, "model": run.model, "hardware": run.hardware}
    setup = setup_key(run)
    for version in versions:
        bulk.attach(version, run=run, **named)
        vars(version).update(facts)
        version.value = printed_value(version)
        version.setup = setup
        version.headline = False
        rate(version)
    for version in _headlines(run, versions):
        version.headline = True


def rate(version: FigureVersion) -> None:
    """Set the columns by which queries select and rank a figure."""
    from_readers = version.source.kind == Source.Kind.READERS
    version.rankable = is_rankable(version, from_readers=from_readers)
    version.preference = preference(version)
    version.plain_config = _without_context_settings(version.config)


@lru_cache(maxsize=1024)
def _without_context_settings(config: str) -> str:
    """Leave out what a depth run states and a bench run of the same setup does not.

    That is the allocated context, and the KV type that engines use by default.
    """
    pairs = config.split()
    kept = [
        pair for pair in pairs if not pair.startswith("ctx=") and pair != "kv_dtype=f16"
    ]
    return " ".join(kept)


def printed_value(version: FigureVersion) -> float | None:
    return float(version.printed) if version.printed else None


def setup_key(run: Run) -> str:
    """Return the key that the runs of one row of the results table share."""
    facts = [
        run.source_id,
        run.model_id,
        run.hardware_id,
        run.gpu_count,
        run.engine,
        run.quant,
        run.config,
    ]
    return sha256(canonical_json(facts))[:16]


class _Distance(NamedTuple):
    """How far a figure is from its protocol's usual workload, weightiest first."""

    is_gap: bool
    has_scenario: bool
    output_tokens: float
    prompt_tokens: float


def _headlines(run: Run, versions: Sequence[FigureVersion]) -> list[FigureVersion]:
    """Return one figure for each of the protocol's headline metrics.

    It is the one nearest the usual workload, of one stream on an empty context.
    """
    protocol = PROTOCOLS[run.protocol]

    def distance(version: FigureVersion) -> _Distance:
        return _Distance(
            is_gap=version.outcome != "ok",
            has_scenario=bool(version.scenario),
            output_tokens=_log_gap(version.output_tokens, protocol.usual_output_tokens),
            prompt_tokens=_log_gap(version.prompt_tokens, protocol.usual_prompt_tokens),
        )

    eligible = [
        version
        for version in versions
        if not version.depth and (version.concurrency or 1) == 1
    ]
    headlines = []
    # A gap that stands for every metric has a blank one.
    for metric in ("", *protocol.headline):
        candidates = [version for version in eligible if version.metric == metric]
        if len(candidates) > 1:
            candidates.sort(key=distance)
        headlines += candidates[:1]
    return headlines


def _log_gap(tokens: int | None, usual: int) -> float:
    """Return how far a token count is from the usual one, on a log scale."""
    return abs(math.log(tokens / usual)) if tokens else 0


def facts_state(holder: Run | FigureVersion) -> State:
    """Return what was measured, as the audit log records it."""
    slugs: State = {
        "source": holder.source.slug,
        "model": holder.model.slug,
        "hardware": holder.hardware.slug if holder.hardware else None,
    }
    return without_blanks(slugs | plain_facts(holder))


def figure_state(version: FigureVersion) -> State:
    """Return what `FigureData.stated()` would, and what only a published figure has."""
    state = _figure_fields(version) | {
        "outcome": "" if version.outcome == "ok" else version.outcome,
        "withdrawn": version.withdrawn,
        "corrected_from": version.corrected_from,
        "id": version.figure_id,
        "value": version.printed,
        "flags": version.flag_names,
    }
    return without_blanks(state)


def run_state(run: Run, versions: Sequence[FigureVersion]) -> State:
    """Return a run as the audit log records it, with all it takes to derive it anew."""
    details_sha256 = sha256(canonical_json(run.details)) if run.details else None
    state: State = {
        "id": run.pk,
        "key": run.key,
        "evidence": run.evidence,
        "outcome": run.outcome,
        "digest": run.digest,
        "host": run.host,
        "baseline": run.baseline_id,
        "replaced_by": run.replaced_by_id,
        "weights": _weights_state(run.weights) if run.weights else None,
        "details_sha256": details_sha256,
    }
    return without_blanks(state) | {
        "receipt": {
            "sha256": run.receipt.sha256,
            "format": run.format,
            "format_version": run.format_version,
            "options": run.import_options,
        },
        "facts": facts_state(run),
        "figures": [figure_state(version) for version in versions],
    }


def _weights_state(weights: Weights) -> State:
    state: State = {
        "sha256": weights.sha256,
        "size_bytes": weights.size_bytes,
        "repository": weights.repository,
        "revision": weights.revision,
        "by_publisher": weights.by_publisher,
        "converted_with": weights.converted_with,
        "tensors_sha256": weights.tensors_sha256,
        "read_share": weights.read_share,
    }
    return without_blanks(state)


def runs_in_batches(runs: QuerySet[Run]) -> Iterator[list[Run]]:
    """Yield the runs in batches, each loaded with all that `run_state` reads."""
    loaded = (
        runs.select_related("receipt", "weights")
        .defer("receipt__content")
        .prefetch_related("source", "model", "hardware")
        .order_by("pk")
    )
    return batched(loaded.iterator(chunk_size=300))
