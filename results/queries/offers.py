"""Gathers what is known of each setup that a reader could choose, from every source."""

from collections.abc import Iterator
from dataclasses import dataclass

from django.db.models import Q

from results.core.batches import batched, grouped
from results.core.comparing import pick
from results.models import FigureVersion
from results.models.figures import VersionQuerySet
from results.queries.catalog_index import CatalogIndex
from results.queries.loading import load
from results.queries.selection import ONE_STREAM, RANKABLE, STANDING, preferred_of_each

DECODES = STANDING & RANKABLE & ONE_STREAM & Q(metric="decode_tps")
TELLING_METRICS = ("decode_tps", "prefill_tps", "ttft_ms", "power_w")
MOST_PLACES = 200

Place = tuple[int, int]  # the ids of a model and of a machine


@dataclass
class Evidence:
    """What one source measured of one model, quant and config on one machine.

    Runs that differ only in the context that they allocated are one. A run that names
    no quant speaks for every quant.
    """

    figure: FigureVersion  # the decode that names the setup
    decodes: list[FigureVersion]  # one for each depth
    prompts: list[FigureVersion]  # the prefills and the waits
    power: FigureVersion | None
    failures: list[FigureVersion]  # deeper than any decode, the shallowest first


def filled(decode: FigureVersion) -> int:
    """Return the tokens that were in the context while a decode was timed."""
    return max(decode.depth or 0, decode.prompt_tokens or 0)


def every_place(decodes: VersionQuerySet, most: int | None = None) -> list[Place]:
    return list(decodes.values_list("model", "hardware").distinct().order_by()[:most])


def likeliest_places(
    decodes: VersionQuerySet, depths: tuple[float, float], usable_tps: float
) -> list[Place]:
    """Return the places where a short list can be expected, if there are too many.

    Those are the fastest at the given depths, the fastest on an empty context, and
    those of the largest models that are fast enough there.
    """
    headlines = decodes.filter(headline=True)
    fastest_first = ("-value", "figure_id")
    rankings = [
        decodes.filter(depth__gt=0, depth__range=depths).order_by(*fastest_first),
        headlines.filter(value__gt=0).order_by(*fastest_first),
        headlines.filter(value__gte=usable_tps, model__params_b__gt=0).order_by(
            "-model__params_b", *fastest_first
        ),
    ]
    places: list[Place] = []
    for ranking in rankings:
        places += ranking.values_list("model", "hardware")[: MOST_PLACES // 2]
    return list(dict.fromkeys(places))


def evidence_at(
    places: list[Place], figures: VersionQuerySet, catalog: CatalogIndex
) -> Iterator[Evidence]:
    usable = figures.filter(RANKABLE, ONE_STREAM, withdrawn=False)
    sources = [source.pk for source in catalog.sources]  # an index needs them
    telling = usable.filter(metric__in=TELLING_METRICS, source__in=sources)
    for hardware_id, on_it in grouped(places, lambda place: place[1]).items():
        for batch in batched(model_id for model_id, _ in on_it):
            loaded = load(
                telling.filter(hardware=hardware_id, model__in=batch), catalog
            )
            for alike in grouped(loaded, _all_but_the_quant).values():
                yield from _by_quant(alike)


def _all_but_the_quant(figure: FigureVersion) -> tuple[object, ...]:
    cards = figure.gpu_count or 1
    return figure.source_id, figure.model_id, cards, figure.engine, figure.plain_config


def _by_quant(alike: list[FigureVersion]) -> Iterator[Evidence]:
    standing = [figure for figure in alike if figure.outcome == "ok" and speed(figure)]
    decodes = [figure for figure in standing if figure.metric == "decode_tps"]
    quants = {decode.quant for decode in decodes}
    for quant in sorted(quants - {""} or quants):
        own = [decode for decode in decodes if decode.quant == quant]
        usable = [figure for figure in standing if figure.quant in (quant, "")]
        by_metric = grouped(usable, lambda figure: figure.metric)
        prompts = by_metric.get("prefill_tps", []) + by_metric.get("ttft_ms", [])
        powers = by_metric.get("power_w")
        yield Evidence(
            figure=pick([decode for decode in own if decode.headline] or own),
            decodes=preferred_of_each(
                by_metric["decode_tps"], lambda one: (one.quant, filled(one))
            ),
            prompts=preferred_of_each(prompts, lambda one: (one.metric, one.workload)),
            power=pick(powers) if powers else None,
            failures=_failures(alike, quant, max(map(filled, own))),
        )


def speed(figure: FigureVersion) -> float:
    """Return a figure's value, or the low end of its range."""
    return figure.value or figure.min or 0


def _failures(
    alike: list[FigureVersion], quant: str, deepest: int
) -> list[FigureVersion]:
    """A point that was skipped was never tried, and so says nothing."""
    failures = []
    for figure in alike:
        if figure.outcome in ("failed", "refused") and figure.quant == quant:
            if (figure.depth or 0) > deepest:
                failures.append(figure)
    at_each_depth = preferred_of_each(failures, lambda figure: figure.depth)
    return sorted(at_each_depth, key=lambda figure: figure.depth or 0)
