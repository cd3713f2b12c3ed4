"""A short list of what suits a reader's machine or budget, with the rest folded."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from django.db.models import Exists, OuterRef, Q

from results.core.batches import batched, grouped
from results.core.records import name_key
from results.estimates.carrying import depths_that_stand_for, pairing_of
from results.estimates.facts import current_facts
from results.estimates.refitting import current_estimator
from results.models import Hardware, LanguageModel
from results.models.figures import VersionQuerySet
from results.pages.answers.claims import a_setup, according_to, name_differences, unlike
from results.pages.answers.loads import THROUGHPUT, with_the_rest
from results.pages.answers.never_run import never_run
from results.pages.answers.offer import (
    Offer,
    distance,
    failure_cells,
    for_many_users,
    for_one_reader,
    near_workload,
)
from results.pages.answers.parts import Answer, address, counted, machine, subject
from results.pages.answers.requirements import Requirements, read_requirements
from results.pages.answers.scope import Scope
from results.pages.answers.short_list import Pick, reason, short_list
from results.pages.listing import Listing, Row, each, of_rows
from results.pages.sentences import Sentence, count_of
from results.pages.tables import Cell, Column, Link
from results.queries import offers
from results.queries.selection import RANKABLE, STANDING, WORKLOAD, representatives

OFFERS_PER_PAGE = 50
NAMES_LISTED = 8
MOST_LOAD_TESTS = 300
LOAD_TESTS = STANDING & RANKABLE & Q(metric=THROUGHPUT, value__gt=0, concurrency__gt=1)
WAIT = Column("Wait", "", lowest_first=True)
TOTAL = Column("Whole answer", "", lowest_first=True)
COST = Column("Electricity", "$ per million tokens", lowest_first=True)
PLAY = Column("Play", actions=True, style="tight")
FAILED_COLUMNS = [
    Column("Model"),
    Column("Hardware"),
    Column("Failed at", "tokens"),
    Column("Reason"),
]
LEFT_OUT_COLUMNS = [Column("Why"), Column("How many", "", quiet=True), Column("Which")]

Item = LanguageModel | Hardware


def choose(scope: Scope) -> Answer:
    wanted = read_requirements(scope)
    page = Choice(scope, wanted)
    picks = short_list(page.fitting, wanted)
    answer = Answer(
        "Choose a model or a machine",
        "The context is all that stands before the answer, and the prompt is the part "
        "of it that is not cached. Speed says nothing about how good the answers are.",
        "No measured run meets all of them.",
        [
            page.short_listing(picks),
            page.ranking("fits", "Everything that meets your needs", page.fitting),
            page.ranking(
                "tight", "Probably too large with your context", page.too_large
            ),
            page.failed_listing(),
            never_run(scope, wanted),
            page.left_out_listing(),
        ],
    )
    if picks:
        answer.says = page.claims(picks[0])
        answer.caveats = [according_to(picks[0].offer.figure.source)]
        answer.caveats += unlike(
            [pick.offer.basis for pick in picks], "model", "hardware"
        )
    elif page.fitting:
        count = count_of(len(page.fitting), "setup", "#fits")
        words = (
            "No speed can be given for your context: of {} that may fit, none was "
            "measured there, and the catalog knows too little to estimate one."
        )
        answer.says = [Sentence(words, count)]
    elif scope.public_figures.exists():
        answer.says = [Sentence("Nothing that was measured here meets all your needs.")]
    answer.caveats += page.caveats()
    return answer


@dataclass
class Choice:
    scope: Scope
    wanted: Requirements
    left_out: dict[str, set[Item]] = field(default_factory=lambda: defaultdict(set))
    is_sampled: bool = False  # there were too many setups to weigh them all

    @cached_property
    def _figures(self) -> VersionQuerySet:
        return self.scope.filters.figures().exclude(hardware=None)

    @cached_property
    def _candidates(self) -> VersionQuerySet:
        """The speeds that the catalog does not rule out. It notes what is left out."""
        wanted, catalog = self.wanted, self.scope.catalog
        speeds = self._figures.filter(LOAD_TESTS if wanted.users else offers.DECODES)
        on_it = {"hardware": OuterRef("pk")}
        measured = Hardware.objects.filter(Exists(self._figures.filter(**on_it)))
        for pk, has_speed in measured.values_list("pk", Exists(speeds.filter(**on_it))):
            hardware = catalog.machine_by_id[pk]
            lacks = "It has no load test" if wanted.users else "It has no decode figure"
            if why := wanted.against_machine(hardware) if has_speed else lacks:
                self.left_out[why].add(hardware)
        speeds = speeds.exclude(hardware__in=_ids(self.left_out.values()))

        barred = [
            one for one in catalog.model_by_id.values() if wanted.against_model(one)
        ]
        ids = speeds.filter(model__in=barred).values_list("model", flat=True).distinct()
        for model in [catalog.model_by_id[pk] for pk in ids]:
            self.left_out[wanted.against_model(model)].add(model)
        return speeds.exclude(model__in=barred)

    @cached_property
    def _offers(self) -> list[Offer]:
        found = self._for_many_users() if self.wanted.users else self._for_one_reader()
        kept, dropped = [], []
        for offer in sorted(found, key=lambda offer: offer.order):
            figure = offer.figure
            why = figure.hardware and self.wanted.against_machine(
                figure.hardware, figure.gpu_count or 1
            )
            if why:
                dropped.append(
                    ("It took more cards than your budget buys", figure.model)
                )
            elif (offer.stream_tps or 0) < self.wanted.min_tps:
                slow = (
                    "It is too slow" if offer.stream_tps else "Its speed is not known"
                )
                dropped.append((f"{slow} for your lowest speed", figure.model))
            else:
                kept.append(offer)
        offered = {offer.figure.model for offer in kept}
        for why, model in dropped:
            if model not in offered:
                self.left_out[why].add(model)
        return kept

    def _for_one_reader(self) -> list[Offer]:
        wanted = self.wanted
        most = None if self.scope.tables.is_csv else offers.MOST_PLACES + 1
        places = offers.every_place(self._candidates, most)
        if len(places) == most:
            self.is_sampled = True
            depths = depths_that_stand_for(wanted.context)
            places = offers.likeliest_places(
                self._candidates, depths, wanted.usable_tps
            )
        if not places:
            return []
        basis = None if self.scope.is_past else (current_estimator(), current_facts())
        found = []
        for evidence in offers.evidence_at(places, self._figures, self.scope.catalog):
            pairing = basis and pairing_of(evidence.figure, wanted.context, *basis)
            found.append(for_one_reader(evidence, wanted, pairing))
        return found

    def _for_many_users(self) -> list[Offer]:
        standing = representatives(self._candidates, per=WORKLOAD)
        most = MOST_LOAD_TESTS
        if not self.scope.tables.is_csv and self._candidates[most:].exists():
            self.is_sampled = True
            near = standing.filter(near_workload(self.wanted))
            standing = (near if near.exists() else standing).order_by("-value")[:most]
        totals = self.scope.fetch(standing)
        nearest = [
            min(
                own, key=lambda total: (distance(total, self.wanted), not total.settled)
            )
            for own in grouped(totals, lambda total: total.setup).values()
        ]
        found = []
        for batch in batched(nearest):
            loads = with_the_rest(self.scope, batch)
            found += [for_many_users(load, self.wanted) for load in loads]
        return found

    @cached_property
    def fitting(self) -> list[Offer]:
        sound = [offer for offer in self._offers if not offer.failure]
        return [offer for offer in sound if offer.fits is not False]

    @property
    def too_large(self) -> list[Offer]:
        return [one for one in self._offers if one.fits is False and not one.failure]

    def claims(self, first: Pick) -> list[Sentence]:
        offer, use = first.offer, self.wanted.use.label
        words = "For {}, look first at {}: {} tok/s{}."
        in_all = " in all" if self.wanted.users else ""
        says = [Sentence(words, use, a_setup(offer.figure), offer.speed, in_all)]
        if offer.wait.amount and offer.total.amount:
            words = "An answer starts after {} and is done after {}."
            says.append(Sentence(words, offer.wait, offer.total))
        return says

    def caveats(self) -> list[Sentence]:
        caveats = []
        if self.is_sampled:
            words = (
                "There are too many setups to weigh, so these are the fastest and the "
            )
            caveats.append(Sentence(words + "largest. The CSV has all."))
        if self.scope.is_past:
            caveats.append(Sentence("The past has no estimates but a run's own curve."))
        for name in self.scope.filters.chosen["hardware"]:
            if name_key(name) not in self.scope.catalog.hardware:
                link = Cell(
                    "estimate a model on it", address("/estimate/", hardware=name)
                )
                caveats.append(Sentence("“{}” is not in the catalog; {}.", name, link))
        return caveats

    @property
    def _speed_column(self) -> Column:
        return Column("Total output" if self.wanted.users else "Decode", "tok/s")

    def short_listing(self, picks: list[Pick]) -> Listing[Row]:
        columns = [Column("Model"), Column("Hardware"), Column("Why", style="prose")]
        columns += [self._speed_column, WAIT, TOTAL, COST, PLAY]
        rows = []
        for pick in picks:
            offer = pick.offer
            doubt = "It may not fit with your context." if offer.fits is None else ""
            where = machine(offer.figure)
            where.below = " · ".join(
                filter(None, [where.below, offer.figure.source.name])
            )
            why = Cell(reason(pick, self.fitting, self.wanted), below=doubt)
            numbers = [offer.speed, offer.wait, offer.total, offer.cost]
            rows.append(
                [subject(offer.figure), where, why, *numbers, self._play(offer)]
            )
        listing = of_rows("short", "The short list", columns, rows, self._workload())
        listing.is_summary = True
        return listing

    def _play(self, offer: Offer) -> Cell:
        """Only a measurement is played."""
        if not offer.is_measured:
            return Cell()
        url = address("/play/", figure=offer.basis.figure_id, prompt=self.wanted.prompt)
        return Cell(links=[Link("Feel it", url)])

    def _workload(self) -> str:
        wanted = self.wanted
        if wanted.users:
            return "Each is the load test nearest to yours, with its own wait and time."
        cached = wanted.context - wanted.prompt
        after = f" after {cached:,} cached ones" if cached else ""
        return (
            f"This is for a prompt of {wanted.prompt:,} tokens{after}, an answer of "
            f"{wanted.answer:,}, and ${wanted.price_per_kwh:g} a kWh for the "
            "card's own watts while it writes."
        )

    def ranking(self, name: str, title: str, ranked: list[Offer]) -> Listing[Offer]:
        columns = [Column("Model"), Column("Hardware"), self._speed_column, WAIT]
        columns += [Column("Fit"), Column("Not known"), TOTAL, COST, Column("Source")]
        bases = [offer.basis for offer in ranked]
        differences = name_differences(bases, "model", "hardware", "quant")
        return Listing(
            name,
            f"{title} ({len(ranked):,})",
            columns,
            ranked,
            each(_row),
            note=f"What was measured at your workload comes first. {differences}",
            size=OFFERS_PER_PAGE,
            is_folded=True,
        )

    def failed_listing(self) -> Listing[Row]:
        rows = []
        for offer in self._offers:
            if offer.failure:
                names = [subject(offer.figure), machine(offer.figure)]
                rows.append([*names, *failure_cells(offer.failure)])
        title = f"Failed with your context or less ({len(rows):,})"
        listing = of_rows("failed", title, FAILED_COLUMNS, rows)
        listing.is_folded = True
        return listing

    def left_out_listing(self) -> Listing[Row]:
        rows = []
        for why, items in self.left_out.items():
            first = sorted(items, key=str)[:NAMES_LISTED]
            which = Cell(
                links=[Link(one.name, one.get_absolute_url()) for one in first]
            )
            if len(items) > len(first):
                which.below = f"and {len(items) - len(first):,} more"
            count = counted(len(items))
            count.below = "machine" if isinstance(first[0], Hardware) else "model"
            count.below += "s" if len(items) > 1 else ""
            rows.append([Cell(why), count, which])
        note = "Spilled runs, experiments and readers' reports are never offered."
        listing = of_rows("left-out", "Left out", LEFT_OUT_COLUMNS, rows, note)
        listing.is_summary = True
        return listing


def _ids(groups: Iterable[set[Item]]) -> list[int]:
    return [item.pk for group in groups for item in group]


def _row(offer: Offer) -> Row:
    names = [subject(offer.figure), machine(offer.figure)]
    unknown = Cell(", ".join(offer.unknown), gap=True)
    facts = [offer.speed, offer.wait, offer.fit, unknown, offer.total, offer.cost]
    return [*names, *facts, Cell(offer.figure.source.name)]
