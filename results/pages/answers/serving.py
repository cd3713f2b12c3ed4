"""Total throughput, each user's speed and the wait, with many users at once."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from django.db.models import Exists, Q

from results.core.batches import grouped
from results.core.records import name_key
from results.core.vocabulary.metrics import THROUGHPUT
from results.models import FigureVersion
from results.models.figures import VersionQuerySet
from results.pages.answers import charts
from results.pages.answers.claims import (
    NOTHING_SETTLED,
    Podium,
    a_setup,
    proviso,
    ranking_note,
)
from results.pages.answers.loads import Load, share_of, with_the_rest
from results.pages.answers.parts import (
    Answer,
    Chart,
    counted,
    machine,
    shown,
    subject,
    waited,
)
from results.pages.answers.scope import MAX_OPTIONS, Scope, count_by
from results.pages.listing import Listing, Row
from results.pages.sentences import Sentence, count_of
from results.pages.tables import Cell, Column
from results.queries.selection import (
    RANKABLE,
    STANDING,
    at_the_same_point,
    best_first,
    representatives,
)
from results.queries.shapes import shapes_of

CHARTS = {"users": "curves over users", "wait": "throughput against the wait"}
OPTIONAL_COLUMNS = {
    "decode_tps": Column("Each stream", "tok/s"),
    "tpot_ms": Column("Per token", "ms", lowest_first=True),
}
LEVELS_AT_ONCE = 8
MOST_POINTS = 100
CURVES_ON_OFFER = 40
HAS_DATA = STANDING & RANKABLE & Q(metric=THROUGHPUT)


def serving(scope: Scope) -> Answer:
    of_source = scope.from_one_source(HAS_DATA, chosen_later=["concurrency", "quant"])
    totals = _of_chosen_shape(scope, of_source.filter(HAS_DATA))
    counts = count_by(totals, "concurrency")
    levels = sorted(counts, key=lambda users: users or 0)[:MAX_OPTIONS]
    users = scope.choose("concurrency", "Users", levels, default=_most_shared(counts))
    totals = _of_chosen_precision(scope, totals)
    limit_s = scope.number("max_ttft_s", "First token within, s")
    chart = scope.choose("chart", "Chart", list(CHARTS), CHARTS.__getitem__)

    page = Serving(scope, totals, users, limit_s)
    answer = Answer(
        "Serving many users",
        "More users raise the total and slow each one down. The wait is the mean time "
        "to the first token. A config with failed requests is never called the best.",
        "This page needs concurrency runs.",
        [*page.rankings(), page.over_users(levels)],
        page.curves() if chart == "users" else [page.against_the_wait()],
    )
    page.add_claims(answer)
    return answer


def _most_shared(counts: Counter[int | None]) -> int | None:
    """Return the number of users, above one, that the most runs can be ranked by."""
    several = {users: counts[users] for users in counts if users and users > 1}
    tied = sorted(users for users in several if several[users] == max(several.values()))
    return tied[(len(tied) - 1) // 2] if tied else None


def _of_chosen_shape(scope: Scope, totals: VersionQuerySet) -> VersionQuerySet:
    by_name = {shape.names[0]: shape for shape in shapes_of(totals)[:MAX_OPTIONS]}
    asked = name_key(scope.request.GET.get("shape", ""))
    for name, shape in list(by_name.items()):
        if asked != name and asked in shape.names:  # an address may name any member
            by_name[asked] = by_name.pop(name)
    chosen = scope.choose("shape", "Tokens in/out", list(by_name))
    return totals.filter(by_name[chosen].condition) if chosen else totals.none()


def _of_chosen_precision(scope: Scope, totals: VersionQuerySet) -> VersionQuerySet:
    scope.optional(
        "quant", "Precision", totals.values_list("quant", flat=True).distinct()
    )
    if "quant" not in scope.filters.conditions:
        return totals
    of_that_precision = totals.filter(scope.filters.conditions["quant"])
    if of_that_precision.exists():
        return of_that_precision
    scope.notices.append(
        "Precision: there is nothing for that one, so this shows them all."
    )
    return totals


@dataclass
class Serving:
    scope: Scope
    totals: VersionQuerySet  # of one shape, for any number of users
    users: int | None
    limit_s: float | None

    @cached_property
    def _at_level(self) -> VersionQuerySet:
        return self.totals.filter(concurrency=self.users)

    @cached_property
    def _ranked(self) -> list[FigureVersion]:
        return self.scope.fetch(best_first(representatives(self._at_level), THROUGHPUT))

    def _within_the_limit(self, totals: VersionQuerySet) -> VersionQuerySet:
        if self.limit_s is None:
            return totals
        waits = at_the_same_point(self.scope.public_figures.filter(STANDING), "ttft_ms")
        return totals.filter(Exists(waits.filter(value__lte=1000 * self.limit_s)))

    @cached_property
    def _in_time(self) -> list[FigureVersion]:
        if self.limit_s is None:
            return self._ranked
        ids = set(self._within_the_limit(self._at_level).values_list("pk", flat=True))
        return [total for total in self._ranked if total.pk in ids]

    @cached_property
    def _later_failures(self) -> dict[str, FigureVersion]:
        """By setup, the total of a run since the shown one that dropped requests."""
        failing = self._at_level.filter(failed_requests__gt=0).order_by(
            "date", "run_id"
        )
        last = {figure.setup: figure for figure in self.scope.fetch(failing)}
        later = {}
        for total in self._ranked:
            failure = last.get(total.setup, total)
            if (failure.date, failure.run_id) > (total.date, total.run_id):
                later[total.setup] = failure
        return later

    @cached_property
    def _podium(self) -> Podium:
        sound = [one for one in self._in_time if one.setup not in self._later_failures]
        return Podium(sound, ["hardware", "quant"], "#within")

    def add_claims(self, answer: Answer) -> None:
        if best := self._podium.first:
            answer.says += self._about_the_best(best)
            answer.caveats += self._podium.caveats()
        elif self._in_time:
            answer.says.append(NOTHING_SETTLED)
        if self.limit_s is not None and self._ranked:
            quick = counted(len(self._in_time), "#within" if self._in_time else "#over")
            every = count_of(len(self._ranked), "config", "#users")
            limit = counted(self.limit_s, "#controls")
            answer.says.append(
                Sentence("{} of {} answered within {} s.", quick, every, limit)
            )
        answer.says += self._a_higher_total(best)
        if any(map(_leaves_gpus_unstated, self._ranked)):
            words = "The source does not always say how many GPUs it used."
            answer.caveats.append(Sentence(words))

    def _a_higher_total(self, best: FigureVersion | None) -> list[Sentence]:
        """Name a settled total that another number of users makes higher."""
        standing = representatives(self.totals, per=["concurrency"]).settled()
        higher = standing.filter(value__gt=best.value if best else 0, concurrency__gt=0)
        elsewhere = self._within_the_limit(higher.exclude(concurrency=self.users))
        for top in self.scope.fetch(best_first(elsewhere, THROUGHPUT)[:1]):
            users = count_of(top.concurrency or 0, "user", "#users")
            return [
                Sentence("With {}, {} reaches {}.", users, a_setup(top), shown(top))
            ]
        return []

    def _about_the_best(self, best: FigureVersion) -> list[Sentence]:
        most = Sentence("{} serves {} tok/s in all.", a_setup(best), shown(best))
        if len(self._ranked) > 1:
            limits = "" if self.limit_s is None else " in time"
            limits += proviso(self._in_time.index(best))
            words = "{} serves the most{}: {} tok/s in all."
            most = Sentence(words, a_setup(best), limits, shown(best))
        if not best.concurrency:
            return [most]
        users = count_of(best.concurrency, "user", best.get_absolute_url())
        [load] = with_the_rest(self.scope, [best])
        each_user = Sentence("Each gets {} tok/s.", load.share())
        if load.wait_s:
            wait = waited(load.others["ttft_ms"])
            words = "Each gets {} tok/s, and a first token after {}."
            each_user = Sentence(words, load.share(), wait)
        return [Sentence("With {}, {}", users, most), each_user]

    def rankings(self) -> list[Listing[FigureVersion]]:
        title = (
            "By throughput" if self.limit_s is None else f"Within {self.limit_s:g} s"
        )
        quick = set(self._in_time)
        slow = [total for total in self._ranked if total not in quick]
        return [
            self._ranking("within", title, self._in_time),
            self._ranking("over", "Over the limit, or not known", slow),
        ]

    @cached_property
    def _optional_metrics(self) -> list[str]:
        of_runs = self.scope.public_figures.filter(run__in=self._at_level.values("run"))
        beside = of_runs.filter(STANDING, concurrency=self.users)
        metrics = set(beside.values_list("metric", flat=True).distinct())
        return [name for name in OPTIONAL_COLUMNS if name in metrics]

    def _ranking(
        self, name: str, title: str, totals: list[FigureVersion]
    ) -> Listing[FigureVersion]:
        columns = [
            Column("Hardware"),
            Column("Precision"),
            Column("Total output", "tok/s"),
            Column("First token", "ms", lowest_first=True),
            *(OPTIONAL_COLUMNS[metric] for metric in self._optional_metrics),
            Column("Model"),
            Column("Per user", "tok/s"),
        ]
        meaning = "Per user is the total over the users, so it counts their waiting."
        return Listing(
            name,
            title,
            columns,
            totals,
            lambda page: [self._row(load) for load in with_the_rest(self.scope, page)],
            note=ranking_note(meaning, "hardware", "quant"),
            order="-total_output",
            size=25,
        )

    def _row(self, load: Load) -> Row:
        total = load.total
        is_best = total is self._podium.first
        speed = shown(total, tick=True, best=is_best, below=_failures(total))
        if failure := self._later_failures.get(total.setup):
            speed.below = f"{_failures(failure)} in a later run"
            speed.below_url = failure.get_absolute_url()
        metrics = ["ttft_ms", *self._optional_metrics]
        others = [shown(load.others.get(metric)) for metric in metrics]
        precision = Cell(total.quant)
        return [machine(total), precision, speed, *others, subject(total), load.share()]

    def _points(self, setups: list[str]) -> list[list[FigureVersion]]:
        """Return each setup's totals, from the fewest users to the most."""
        of_setups = self.totals.filter(setup__in=setups)
        standing = representatives(of_setups, per=["concurrency"]).order_by(
            "concurrency"
        )
        by_setup = grouped(self.scope.fetch(standing), lambda total: total.setup)
        return [by_setup[setup] for setup in setups if setup in by_setup]

    @cached_property
    def _setups(self) -> list[str]:
        """Every setup, those that serve the most at the chosen level first."""
        ranked = [total.setup for total in [*self._in_time, *self._ranked]]
        every = self.totals.values_list("setup", flat=True).distinct().order_by("setup")
        return list(dict.fromkeys([*ranked, *every]))

    def over_users(self, levels: list[int | None]) -> Listing[str]:
        levels = self.scope.choose_group("levels", "Columns", levels, LEVELS_AT_ONCE)
        columns = [Column("Hardware"), Column("Model")]
        for users in levels:
            label = f"{users:,} at once" if users else "Users not stated"
            columns.append(Column(label, "tok/s", name=f"users_{users or 0}"))

        def rows_of(setups: list[str]) -> list[Row]:
            rows = []
            for totals in self._points(setups):
                by_users = {total.concurrency: total for total in totals}
                cells = [_with_share(by_users.get(users)) for users in levels]
                rows.append([machine(totals[0]), subject(totals[0]), *cells])
            return rows

        return Listing(
            "users",
            "Total output, by the number of users",
            columns,
            self._setups,
            rows_of,
            note="Under each total is what one user gets of it.",
            size=25,
            is_summary=True,
        )

    def curves(self) -> list[Chart]:
        offered = self._points(self._setups[:CURVES_ON_OFFER])
        one_model = len({totals[0].model_id for totals in offered}) == 1
        labels: dict[str, str] = {}
        for first, *_ in offered:
            name = f"{_label(first, one_model)} {first.quant}".strip()
            is_taken = name in labels.values()
            labels[first.setup] = f"{name} (run {first.run_id})" if is_taken else name
        drawn = self.scope.boxes("draw", "Curves to draw", labels) or list(labels)
        over_users: dict[str, list[charts.Point]] = {labels[one]: [] for one in drawn}
        over_share: dict[str, list[charts.Point]] = {labels[one]: [] for one in drawn}
        for total in chain.from_iterable(offered):
            if total.setup in drawn and total.concurrency and total.value:
                name = labels[total.setup]
                label = f"{name}, {total.concurrency:,} at once"
                share = total.value / total.concurrency
                over_users[name].append((total.concurrency, total.value, label))
                over_share[name].append((share, total.value, label))
        y, names = "Total output, tok/s", list(over_users)
        return [
            charts.points(
                "Total output over users",
                ("Users", y),
                over_users,
                joined=names,
            ),
            charts.points(
                "Total output against each user's speed",
                ("Per user, tok/s", y),
                over_share,
                joined=names,
            ),
        ]

    def against_the_wait(self) -> Chart:
        loads = with_the_rest(self.scope, self._ranked[:MOST_POINTS])
        one_model = len({load.total.model_id for load in loads}) == 1
        series: dict[str, list[charts.Point]] = {}
        for load in loads:
            total = load.total
            label = _label(total, one_model)
            if not total.settled or total.setup in self._later_failures:
                label += " (not settled)"
            points = series.setdefault(total.quant or "not stated", [])
            if load.wait_s:
                points.append((load.wait_s, total.value or 0, label))
        return charts.points(
            "Throughput against the wait: higher and further left is better",
            ("Time to first token, s", "Total output, tok/s"),
            series,
            labelled=True,
            log_x=charts.spans_widely([load.wait_s for load in loads if load.wait_s]),
            limit_x=self.limit_s,
        )


def _label(total: FigureVersion, one_model: bool) -> str:
    return str(total.hardware) if one_model else f"{total.hardware}: {total.model}"


def _with_share(total: FigureVersion | None) -> Cell:
    if total is None:
        return Cell()
    share = share_of(total).text if (total.concurrency or 1) > 1 else ""
    return shown(total, below=_failures(total) or (share and f"{share} each"))


def _leaves_gpus_unstated(figure: FigureVersion) -> bool:
    has_no_gpu = figure.hardware and figure.hardware.cpu_only
    return figure.gpu_count is None and not has_no_gpu


def _failures(total: FigureVersion) -> str:
    return f"{total.failed_requests} requests failed" if total.failed_requests else ""
