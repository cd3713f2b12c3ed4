"""What a wave's figures show against earlier ones, by the rules of a setup's history.

Nothing here is stored, so a correction or a retraction reaches it at once.
"""

from collections.abc import Hashable
from copy import copy
from typing import Literal, NamedTuple

from django.db.models import F, Q, Window
from django.db.models.functions import RowNumber

from requests_queue.models import Job, Wave
from requests_queue.waves.summary import headlines_of, lab_headlines
from results.core.batches import batched, grouped
from results.core.changes import Kind, judge
from results.models import FigureVersion
from results.models.figures import VersionQuerySet
from results.queries.selection import HAS_A_RESULT, STANDING, WORKLOAD
from workers.contract import usual_build

# Of each series: enough to know its scatter, and to confirm a change.
EARLIER_RUNS, LATER_RUNS = 20, 3
UNPINNED = "transient_build"

MoveKind = Kind | Literal["refused", "unlike"]


class Move(NamedTuple):
    """It holds the ids of figure versions, so that a large wave's moves are small."""

    kind: MoveKind
    after: int
    before: int
    round_before: int | None  # None: that figure is from outside the wave's rounds
    usual: int | None = None  # the middle run since the last change


def moves_of(wave: Wave) -> list[Move]:
    """Return a move for each of a wave's headline figures that has an earlier one."""
    own = list(_light(headlines_of(wave).filter(HAS_A_RESULT | Q(outcome="refused"))))
    others = _figures_around(own)
    rounds = _rounds_of_runs(wave, {figure.run_id for figure in others})
    by_row = grouped(sorted([*own, *others], key=_age), _row)
    own_runs = {figure.run_id for figure in own}
    moves = []
    for figure in sorted(own, key=_age):
        row = [
            one
            for one in by_row[_row(figure)]
            if one is figure or (one.outcome == "ok" and one.run_id not in own_runs)
        ]
        if move := _move(figure, row, rounds):
            moves.append(move)
    return moves


def _move(
    figure: FigureVersion, row: list[FigureVersion], rounds: dict[int, int]
) -> Move | None:
    position = row.index(figure)
    earlier, later = row[:position], row[position + 1 :]
    of_rounds = [one for one in earlier if one.run_id in rounds]
    if figure.outcome == "refused":
        return _unjudged("refused", figure, of_rounds, rounds)

    earlier = [one for one in earlier if _may_precede(one, figure)]
    if not earlier:
        unlike = [one for one in of_rounds if _may_precede(one, figure, alike=False)]
        return _unjudged("unlike", figure, unlike, rounds)

    # Going back to an earlier build neither confirms nor refutes what a new one did.
    left_builds = {_build(one) for one in earlier} - {_build(figure)}
    later = [one for one in later if _is_alike(one, figure)]
    later = [one for one in later if _build(one) not in left_builds]
    series = [*earlier, figure, *later]
    kind, against = judge([_as_if_pinned(one) for one in series])[len(earlier)]
    before = ([one for one in earlier if one.run_id in rounds] or earlier)[-1]
    usual = None if against is None else series[against].pk
    return Move(kind, figure.pk, before.pk, rounds.get(before.run_id), usual)


def _unjudged(
    kind: MoveKind,
    figure: FigureVersion,
    earlier: list[FigureVersion],
    rounds: dict[int, int],
) -> Move | None:
    if not earlier:
        return None
    return Move(kind, figure.pk, earlier[-1].pk, rounds[earlier[-1].run_id])


def _may_precede(
    earlier: FigureVersion, figure: FigureVersion, *, alike: bool = True
) -> bool:
    """A trial of another build is no baseline for a run on the pinned one."""
    is_trial = UNPINNED in earlier.flag_names and _build(earlier) != _build(figure)
    if is_trial and UNPINNED not in figure.flag_names:
        return False
    return _is_alike(earlier, figure) if alike else earlier.metric == figure.metric


def _is_alike(one: FigureVersion, other: FigureVersion) -> bool:
    return _series(one) == _series(other)


def _as_if_pinned(figure: FigureVersion) -> FigureVersion:
    """An unpinned build unsettles a figure, but here the build is what is tried."""
    if UNPINNED not in figure.flag_names:
        return figure
    unflagged = copy(figure)
    unflagged.flags = " ".join(name for name in figure.flag_names if name != UNPINNED)
    return unflagged


def _figures_around(own: list[FigureVersion]) -> list[FigureVersion]:
    """Return the lab's nearest other figures of the same models and machines."""
    if not own:
        return []
    last_run = max(figure.run_id for figure in own)
    standing = lab_headlines().filter(
        STANDING,
        HAS_A_RESULT,
        hardware__in={figure.hardware_id for figure in own},
        protocol__in={figure.protocol for figure in own},
    )
    found: list[FigureVersion] = []
    for model_ids in batched({figure.model_id for figure in own}):
        figures = standing.filter(model__in=model_ids)
        up_to_it = figures.filter(run__lte=last_run)
        found += _first_of_each_series(up_to_it, "-run_id", EARLIER_RUNS + 1)
        after_it = figures.filter(run__gt=last_run)
        found += _first_of_each_series(after_it, "run_id", LATER_RUNS)
    own_ids = {figure.pk for figure in own}
    return [figure for figure in found if figure.pk not in own_ids]


def _first_of_each_series(
    figures: VersionQuerySet, order: str, count: int
) -> VersionQuerySet:
    series = [F(column) for column in ("setup", "protocol", "metric", *WORKLOAD)]
    place = Window(RowNumber(), partition_by=series, order_by=order)
    return _light(figures).annotate(place=place).filter(place__lte=count)


def _light(figures: VersionQuerySet) -> VersionQuerySet:
    return figures.defer("samples", "percentiles", "note")


def _rounds_of_runs(wave: Wave, run_ids: set[int]) -> dict[int, int]:
    """Return the number of the earlier round that each run is from, if it is."""
    if wave.round == 1:
        return {}
    links = Job.runs.through.objects.filter(
        job__request__wave__repeat=wave.repeat, job__request__wave__round__lt=wave.round
    )
    rounds: dict[int, int] = {}
    for ids in batched(run_ids):
        rows = links.filter(run__in=ids)
        rounds.update(rows.values_list("run", "job__request__wave__round"))
    return rounds


def _age(figure: FigureVersion) -> tuple[str, int, int]:
    return figure.date, figure.run_id, figure.figure_id


def _build(figure: FigureVersion) -> str:
    return usual_build(figure.engine_build)


def _row(figure: FigureVersion) -> Hashable:
    """What a job measures. A new build may change its config, or refuse it."""
    is_variant = "experiment" in figure.flag_names
    weights = figure.model_id, figure.quant
    return weights, figure.hardware_id, figure.engine, figure.protocol, is_variant


def _series(figure: FigureVersion) -> Hashable:
    return figure.setup, figure.metric, figure.workload
