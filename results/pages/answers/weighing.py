"""Weighs every source's setups against a reader's needs, and notes what it drops."""

from collections import defaultdict
from dataclasses import dataclass, field

from django.db.models import Exists, OuterRef, Q

from results.core.batches import batched, grouped
from results.core.vocabulary.metrics import THROUGHPUT
from results.estimates.carrying import depths_that_stand_for, pairing_of
from results.estimates.facts import current_facts
from results.estimates.refitting import current_estimator
from results.models import Hardware, LanguageModel
from results.models.figures import VersionQuerySet
from results.pages.answers.loads import with_the_rest
from results.pages.answers.offer import (
    Offer,
    distance,
    for_many_users,
    for_one_reader,
    near_workload,
)
from results.pages.answers.requirements import Requirements
from results.pages.answers.scope import Scope
from results.queries import offers
from results.queries.selection import RANKABLE, STANDING, WORKLOAD, representatives

LOAD_TESTS = STANDING & RANKABLE & Q(metric=THROUGHPUT, value__gt=0, concurrency__gt=1)
MOST_LOAD_TESTS = 300


@dataclass
class Weighed:
    offers: list[Offer] = field(default_factory=list)  # the measured first, by speed
    left_out: dict[str, set[LanguageModel | Hardware]] = field(
        default_factory=lambda: defaultdict(set)
    )  # by the reason
    is_sampled: bool = False  # there were too many setups to weigh them all

    @property
    def fitting(self) -> list[Offer]:
        return [one for one in self.offers if one.fits is not False and not one.failure]

    @property
    def too_large(self) -> list[Offer]:
        return [one for one in self.offers if one.fits is False and not one.failure]


def weigh(scope: Scope, wanted: Requirements) -> Weighed:
    weighed = Weighed()
    figures = scope.filters.figures().exclude(hardware=None)
    speeds = figures.filter(LOAD_TESTS if wanted.users else offers.DECODES)

    machines = _machines_left_out(scope, wanted, figures, speeds)
    speeds = speeds.exclude(hardware__in=list(machines))
    models = _models_left_out(scope, wanted, speeds)
    speeds = speeds.exclude(model__in=list(models))
    for hardware, why in machines.items():
        weighed.left_out[why].add(hardware)
    for model, why in models.items():
        weighed.left_out[why].add(model)

    if wanted.users:
        found, weighed.is_sampled = _for_many_users(scope, wanted, speeds)
    else:
        found, weighed.is_sampled = _for_one_reader(scope, wanted, figures, speeds)
    found.sort(key=lambda offer: offer.order)
    weighed.offers = [offer for offer in found if not _against(offer, wanted)]
    offered = {offer.figure.model for offer in weighed.offers}
    for offer in found:
        if offer.figure.model not in offered:
            weighed.left_out[_against(offer, wanted)].add(offer.figure.model)
    return weighed


def _machines_left_out(
    scope: Scope,
    wanted: Requirements,
    figures: VersionQuerySet,
    speeds: VersionQuerySet,
) -> dict[Hardware, str]:
    measured = Hardware.objects.filter(Exists(figures.filter(hardware=OuterRef("pk"))))
    has_a_speed = Exists(speeds.filter(hardware=OuterRef("pk")))
    lacks = "It has no load test" if wanted.users else "It has no decode figure"
    reasons = {}
    for pk, has_speed in measured.values_list("pk", has_a_speed):
        hardware = scope.catalog.machine_by_id[pk]
        if why := wanted.against_machine(hardware) if has_speed else lacks:
            reasons[hardware] = why
    return reasons


def _models_left_out(
    scope: Scope, wanted: Requirements, speeds: VersionQuerySet
) -> dict[LanguageModel, str]:
    by_id = scope.catalog.model_by_id
    barred = [pk for pk, model in by_id.items() if wanted.against_model(model)]
    measured = (
        speeds.filter(model__in=barred).values_list("model", flat=True).distinct()
    )
    return {by_id[pk]: wanted.against_model(by_id[pk]) for pk in measured}


def _against(offer: Offer, wanted: Requirements) -> str:
    """Return why an offer is dropped, though its model and its machine would do."""
    hardware = offer.figure.hardware
    if hardware and wanted.against_machine(hardware, offer.figure.gpu_count or 1):
        return "It took more cards than your budget buys"
    if offer.stream_tps is None and wanted.min_tps:
        return "Its speed at your context is not known"
    return "It is too slow" if (offer.stream_tps or 0) < wanted.min_tps else ""


def _for_one_reader(
    scope: Scope,
    wanted: Requirements,
    figures: VersionQuerySet,
    speeds: VersionQuerySet,
) -> tuple[list[Offer], bool]:
    most = None if scope.tables.is_csv else offers.MOST_PLACES + 1
    places = offers.every_place(speeds, most)
    is_sampled = len(places) == most
    if is_sampled:
        depths = depths_that_stand_for(wanted.context)
        places = offers.likeliest_places(speeds, depths, wanted.usable_tps)
    if not places:
        return [], False
    basis = None if scope.is_past else (current_estimator(), current_facts())
    found = []
    for evidence in offers.evidence_at(places, figures, scope.catalog):
        pairing = basis and pairing_of(evidence.figure, wanted.context, *basis)
        found.append(for_one_reader(evidence, wanted, pairing))
    return found, is_sampled


def _for_many_users(
    scope: Scope, wanted: Requirements, speeds: VersionQuerySet
) -> tuple[list[Offer], bool]:
    standing = representatives(speeds, per=WORKLOAD)
    is_sampled = not scope.tables.is_csv and speeds[MOST_LOAD_TESTS:].exists()
    if is_sampled:
        near = standing.filter(near_workload(wanted))
        standing = (near if near.exists() else standing).order_by("-value")
        standing = standing[:MOST_LOAD_TESTS]
    nearest = [
        min(own, key=lambda total: (distance(total, wanted), not total.settled))
        for own in grouped(scope.fetch(standing), lambda total: total.setup).values()
    ]
    found = []
    for batch in batched(nearest):
        found += [for_many_users(load, wanted) for load in with_the_rest(scope, batch)]
    return found, is_sampled
