"""Setups by filled context: the grid that the depth page and a model's page share."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from django.db.models import Q

from results.core.batches import grouped
from results.models import FigureVersion
from results.models.figures import VersionQuerySet
from results.pages.answers.claims import ranking_note
from results.pages.answers.parts import (
    computed,
    machine,
    shown,
    subject,
    tickable,
    waited,
)
from results.pages.answers.scope import Scope
from results.pages.listing import Listing, Row
from results.pages.tables import Cell, Column
from results.queries.selection import (
    ONE_STREAM,
    RANKABLE,
    STANDING,
    best_first,
    representatives,
)

# A gap is shown too, since it says why a depth was not reached.
USABLE = RANKABLE & ONE_STREAM & Q(withdrawn=False)
DEEP = USABLE & Q(depth__gt=0)
CURVES = {
    "decode": Column("Decode", "tok/s"),
    "retained": Column("Retained", "%"),
    "prefill": Column("Prefill", "tok/s"),
    "wait": Column("Wait", "", lowest_first=True),
    "warm": Column("Warm wait", "", lowest_first=True),
}
AXES = {
    "decode": "Decode, tok/s",
    "retained": "Speed retained, %",
    "prefill": "Prefill, tok/s",
    "wait": "Wait, s",
    "warm": "Warm wait, with the context cached, s",
}
METRIC_OF = {
    "decode": "decode_tps",
    "retained": "decode_tps",
    "prefill": "prefill_tps",
    "wait": "ttft_ms",
    "warm": "warm_ttft_ms",
}
DEPTHS_AT_ONCE = 8


@dataclass
class Point:
    """What one setup measured with so much of its context filled."""

    figures: list[FigureVersion]
    empty_decode: FigureVersion | None  # of the run that gave the decode

    @property
    def depth(self) -> int:
        return self.figures[0].depth or 0

    def figure(self, metric: str) -> FigureVersion | None:
        return next((one for one in self.figures if one.metric == metric), None)

    def other_run(self, curve: str, beside: str) -> str:
        """Return words that name a figure's run, if the one beside it has another."""
        own, other = self.figure(METRIC_OF[curve]), self.figure(METRIC_OF[beside])
        if own and other and own.run_id != other.run_id:
            return f" in run {own.run_id}"
        return ""

    def cell(self, curve: str) -> Cell:
        if curve == "decode":
            return tickable(self.figure("decode_tps"))
        if curve == "prefill":
            return shown(self.figure("prefill_tps"))
        if curve in ("wait", "warm"):
            return waited(self.figure(METRIC_OF[curve]))
        decode, empty = self.figure("decode_tps"), self.empty_decode
        if decode is None or decode.value is None or not (empty and empty.value):
            return Cell()
        share = 100 * decode.value / empty.value
        return computed(share, "{:.0f}%".format, decode, empty, marks="")


class DepthGrid:
    def __init__(
        self, scope: Scope, figures: VersionQuerySet, *, may_choose: bool
    ) -> None:
        self.scope = scope
        self.figures = figures.filter(USABLE)
        # A small index finds the deep figures, but only if nothing else is asked of it.
        deep = self.figures.filter(depth__gt=0).order_by("model_id", "hardware_id")
        measured = list(deep.values_list("setup", "depth", "metric", "outcome"))
        metrics = {metric for _, _, metric, _ in measured}
        self.has_warm_waits = METRIC_OF["warm"] in metrics
        offered = [name for name in AXES if METRIC_OF[name] in metrics and may_choose]
        self.curve = (
            scope.choose("curve", "Show", offered, AXES.__getitem__) or "decode"
        )

        shown = [one for one in measured if one[2] in (METRIC_OF[self.curve], "")]
        known = sorted({depth or 0 for _, depth, _, _ in shown})
        self.depths = scope.choose_group("depths", "Depths", known, DEPTHS_AT_ONCE)
        self._in_view = dict.fromkeys(one[0] for one in shown if one[1] in self.depths)
        self._decodes_at = Counter(
            depth or 0
            for _, depth, metric, outcome in measured
            if (metric, outcome) == ("decode_tps", "ok") and depth in self.depths
        )

    @cached_property
    def main_depth(self) -> int | None:
        """The deepest depth at which at least half as many decodes stand as at any."""
        enough = max(self._decodes_at.values(), default=0) / 2
        popular = [one for one, count in self._decodes_at.items() if count >= enough]
        return max(popular, default=None)

    @cached_property
    def ranked(self) -> VersionQuerySet:
        """Each setup's decode at the main depth, the fastest first."""
        there = self.figures.filter(DEEP, STANDING, depth=self.main_depth or 0)
        decodes = there.filter(metric="decode_tps", value__isnull=False)
        return best_first(representatives(decodes), "decode_tps")

    @cached_property
    def setups(self) -> list[str]:
        ranked = self.ranked.values_list("setup", flat=True)
        first = dict.fromkeys(setup for setup in ranked if setup in self._in_view)
        return list(first | self._in_view)

    def points(self, setups: list[str]) -> dict[str, list[Point]]:
        """Return some setups' points, from the empty context on."""
        of_setups = self.figures.filter(setup__in=setups)
        deep_runs = of_setups.filter(depth__gt=0).values("run")
        of_runs = of_setups.filter(run__in=deep_runs, depth__isnull=False)
        on_empty = self.scope.fetch(of_runs.filter(depth=0, metric="decode_tps"))
        empty_decodes = {figure.run_id: figure for figure in reversed(on_empty)}
        # Each depth has its own figure, so a new and shallow run leaves the deep ones.
        standing = representatives(of_runs, per=["depth"]).order_by(
            "depth", "figure_id"
        )
        by_place = grouped(
            self.scope.fetch(standing), lambda one: (one.setup, one.depth)
        )

        points: dict[str, list[Point]] = {}
        for (setup, depth), figures in by_place.items():
            point = Point(figures, None)
            if decode := point.figure("decode_tps"):
                point.empty_decode = (
                    empty_decodes.get(decode.run_id) if depth else decode
                )
            points.setdefault(setup, []).append(point)
        return {setup: points[setup] for setup in setups if setup in points}

    def listing(self, title: str) -> Listing[str]:
        curve = CURVES[self.curve]
        columns = [Column("Model"), Column("Hardware")]
        for depth in self._columns:
            label = f"At {depth:,}" if depth else "Empty"
            name = f"at_{depth}"
            columns.append(
                Column(label, curve.unit, name=name, lowest_first=curve.lowest_first)
            )
        meaning = "Each column is a number of tokens that were really in the context."
        if self.curve == "decode":
            meaning += " Under a speed is how much it keeps of its empty context's."
        if self.curve == "wait" and self.has_warm_waits:
            meaning += " The wait is cold; under it is the one with the context cached."
        is_ranked = self.curve == "decode" and self.main_depth
        return Listing(
            "grid",
            title,
            columns,
            self.setups,
            self._rows,
            note=ranking_note(meaning, "model", "hardware", "depth", "prompt_tokens"),
            order=f"-at_{self.main_depth}" if is_ranked else "",
            size=25,
            is_summary=True,
        )

    @property
    def _columns(self) -> list[int]:
        return [0, *self.depths] if self.curve == "decode" else self.depths

    def _rows(self, setups: list[str]) -> list[Row]:
        rows = []
        for points in self.points(setups).values():
            by_depth = {point.depth: point for point in points}
            cells = [self._cell(by_depth.get(depth)) for depth in self._columns]
            first = points[0].figures[0]
            rows.append([subject(first), machine(first), *cells])
        return rows

    def _cell(self, point: Point | None) -> Cell:
        if point is None:
            return Cell()
        cell = point.cell(self.curve)
        if self.curve == "decode" and point.depth:
            cell.below = point.cell("retained").text
        if self.curve == "wait" and (warm := point.cell("warm")).number is not None:
            cell.below = f"{warm.text} warm{point.other_run('warm', beside='wait')}"
        return cell
