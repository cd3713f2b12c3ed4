"""What a run measured with so many users at once."""

from dataclasses import dataclass

from results.core import display
from results.core.batches import grouped
from results.models import FigureVersion
from results.pages.answers.parts import computed
from results.pages.answers.scope import Scope
from results.pages.tables import Cell
from results.queries.selection import STANDING

BESIDE = ("ttft_ms", "decode_tps", "tpot_ms")


@dataclass
class Load:
    total: FigureVersion
    others: dict[str, FigureVersion]  # by metric, from the same run and workload

    @property
    def users(self) -> int:
        return self.total.concurrency or 1

    @property
    def wait_s(self) -> float | None:
        wait = self.others.get("ttft_ms")
        return wait.value / 1000 if wait and wait.value else None

    def share(self) -> Cell:
        """Return each user's part of the total, which counts the time spent waiting."""
        return share_of(self.total)


def share_of(total: FigureVersion) -> Cell:
    if total.value is None or not total.concurrency:
        return Cell()
    return computed(total.value / total.concurrency, display.speed, total, marks="")


def with_the_rest(scope: Scope, totals: list[FigureVersion]) -> list[Load]:
    """Join up to a few hundred totals to what was measured beside them."""
    runs = {total.run_id for total in totals}
    of_runs = scope.public_figures.filter(STANDING, run__in=runs, metric__in=BESIDE)
    by_point = grouped(scope.fetch(of_runs.order_by("-figure_id")), _point)
    loads = []
    for total in totals:
        beside = by_point.get(_point(total), [])
        loads.append(Load(total, {figure.metric: figure for figure in beside}))
    return loads


def _point(figure: FigureVersion) -> tuple[object, ...]:
    return figure.run_id, *figure.workload
