"""Sets of models that were measured on one card, and what their figures add up to."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import Q

from results.core import display
from results.core.batches import batched, grouped
from results.core.records import config_settings
from results.models import FigureVersion
from results.models.figures import VersionQuerySet
from results.pages.answers.parts import value_before
from results.pages.answers.scope import Scope

SHARING = Q(rankable=False, protocol="coresidency")
# Every run of a set has one such figure: its decode alone, or its refusal.
ONE_OF_EACH_RUN = SHARING & (Q(metric="decode_tps", scenario="alone") | Q(metric=""))
PER_DOLLARS = 1000


class Entry(NamedTuple):
    """As much of a model's run as it takes to find its set, and to name it."""

    run_id: int
    run__receipt: int
    hardware: int | None
    model: int
    quant: str
    setup: str
    config: str
    date: str
    preference: int
    prompt_tokens_asked: int | None
    output_tokens_asked: int | None


Entries = Sequence[Entry]  # of one set


def preferred_sets(scope: Scope, matching: VersionQuerySet) -> list[Entries]:
    """Return each set that has a matching model once: settled first, then the newest.

    A set is left out while any of its runs is not public.
    """
    standing = matching.filter(SHARING, withdrawn=False)
    wanted_runs = set(standing.values_list("run", flat=True).distinct())
    public = scope.public_figures.filter(ONE_OF_EACH_RUN, source=scope.source)
    rows = public.order_by("run_id").values_list(*Entry._fields)
    entries = {row[0]: Entry(*row) for row in rows}.values()
    sets = []
    for of_receipt in grouped(
        entries, lambda one: (one.run__receipt, one.hardware)
    ).values():
        for members in _whole_sets(of_receipt):
            if any(member.run_id in wanted_runs for member in members):
                sets.append(members)
    newest = [max(repeats, key=_merit) for repeats in grouped(sets, _identity).values()]
    return sorted(newest, key=_merit, reverse=True)


def _whole_sets(entries: list[Entry]) -> Iterator[Entries]:
    """Cut a receipt's runs into sets. It has several if it was imported again."""
    beside = config_settings(entries[0].config).get("beside")
    size = len(beside.split(",")) + 1 if beside else 0
    if size and len(entries) % size == 0:
        yield from batched(entries, size)


def _identity(members: Entries) -> tuple[object, ...]:
    first = members[0]
    setups = sorted(member.setup for member in members)
    return first.prompt_tokens_asked, first.output_tokens_asked, *setups


def _merit(members: Entries) -> tuple[int, str, int]:
    preference = min(member.preference for member in members)
    return preference, members[0].date, members[0].run_id


class Amount(NamedTuple):
    """A number, with the figures that it was computed from."""

    value: float
    figures: list[FigureVersion]
    old_value: float | None = None  # of a sum, before its figures were corrected

    def per(self, divisor: "Amount | float | None") -> "Amount | None":
        if not isinstance(divisor, Amount):
            return Amount(self.value / divisor, self.figures) if divisor else None
        if not divisor.value:
            return None
        return Amount(self.value / divisor.value, self.figures + divisor.figures)


def sum_of(figures: Sequence[FigureVersion | None]) -> Amount | None:
    """Add figures up, unless one of them is missing or has no value."""
    total = Amount(0, [])
    corrections = []
    for figure in figures:
        if figure is None or figure.value is None or figure.withdrawn:
            return None
        total = Amount(total.value + figure.value, [*total.figures, figure])
        if (old := value_before(figure)) is not None:
            corrections.append(figure.value - old)
    if corrections:
        return total._replace(old_value=total.value - sum(corrections))
    return total


@dataclass
class Member:
    """One model's run."""

    figures: list[FigureVersion]

    @property
    def first(self) -> FigureVersion:
        return self.figures[0]

    def figure(self, metric: str, scenario: str) -> FigureVersion | None:
        for figure in self.figures:
            if figure.metric in (metric, "") and figure.scenario in (scenario, ""):
                return figure
        return None

    def kept(self, scenario: str) -> Amount | None:
        """Return its decode as a share of that alone."""
        decode = sum_of([self.figure("decode_tps", scenario)])
        return decode and decode.per(sum_of([self.figure("decode_tps", "alone")]))


@dataclass
class Arrangement:
    """The set's models on one machine, or on one each."""

    total: Amount | None
    watts: Amount | None
    memory: Amount | None
    price_usd: float | None
    is_withdrawn: bool  # a figure that its total needs

    @property
    def per_watt(self) -> Amount | None:
        return self.total and self.total.per(self.watts)

    @property
    def per_dollar(self) -> Amount | None:
        """Its tok/s for each $1,000."""
        return self.total and self.total.per((self.price_usd or 0) / PER_DOLLARS)


@dataclass
class SharedSet:
    members: list[Member]

    @property
    def first(self) -> FigureVersion:
        return self.members[0].first

    @property
    def figures(self) -> list[FigureVersion]:
        return [figure for member in self.members for figure in member.figures]

    @property
    def shared(self) -> Arrangement:
        lead = self.members[0]
        return self._arrangement([lead], "together")

    @property
    def separate(self) -> Arrangement:
        return self._arrangement(self.members, "alone")

    def _arrangement(self, machines: list[Member], scenario: str) -> Arrangement:
        def added(metric: str) -> Amount | None:
            return sum_of([member.figure(metric, scenario) for member in machines])

        hardware = self.first.hardware
        cards = sum(member.first.gpu_count or 1 for member in machines)
        price = cards * hardware.price_usd if hardware and hardware.price_usd else None
        totals = [member.figure("total_output_tps", scenario) for member in machines]
        is_withdrawn = any(total and total.withdrawn for total in totals)
        return Arrangement(
            sum_of(totals), added("power_w"), added("memory_gib"), price, is_withdrawn
        )

    def ratio(self, of: Callable[[Arrangement], Amount | None]) -> Amount | None:
        """Return an amount on the shared card over that on separate machines."""
        shared = of(self.shared)
        return shared and shared.per(of(self.separate))

    @property
    def gap(self) -> FigureVersion | None:
        """The figure that says why the models were not timed together, if one does."""
        for member in self.members:
            decode = member.figure("decode_tps", "together")
            if decode and decode.outcome != "ok":
                return decode
        return None

    @property
    def spills(self) -> list[FigureVersion]:
        spilled = [member.figure("spilled_gib", "together") for member in self.members]
        return [figure for figure in spilled if figure and figure.value]

    @property
    def workload(self) -> str:
        decode = self.members[0].figure("decode_tps", "alone") or self.first
        return display.workload(decode).removesuffix("alone").rstrip(", ")


def load_sets(scope: Scope, sets: Sequence[Entries]) -> list[SharedSet]:
    runs = [member.run_id for members in sets for member in members]
    figures = scope.public_figures.filter(run__in=runs).order_by("figure_id")
    by_run = grouped(scope.fetch(figures), lambda figure: figure.run_id)
    return [
        SharedSet([Member(by_run[member.run_id]) for member in members])
        for members in sets
    ]
