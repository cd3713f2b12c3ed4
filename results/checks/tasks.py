"""Checks of the shares that come from tasks, such as an accuracy."""

from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise

from results.checks import arithmetic, neighbours
from results.checks.base import CheckInput, CheckResult, check, groups, oldest_first
from results.core.vocabulary.metrics import SHARES_OF_TASKS
from workers.contract import BARE, part_and_tasks, wilson_interval


@check(
    arithmetic.FAMILY,
    "A share of n tasks is no whole number of them, or a harness changes the accuracy "
    "by more than it changes answers.",
)
def share_against_count(figures: Sequence[CheckInput]) -> Iterator[CheckResult]:
    for figure in figures:
        if figure.metric not in SHARES_OF_TASKS or not figure.n or figure.doubted:
            continue
        nearest = 100 * round(figure.value / 100 * figure.n) / figure.n
        if not figure.interval.low - 1e-9 <= nearest <= figure.interval.high + 1e-9:
            message = f"No number of {figure.n:,} tasks makes {figure.with_unit}."
            yield CheckResult(figure, message)
        elif figure.metric == "differs_pct":
            yield from _changes_against_accuracies(figure, figures)


def _changes_against_accuracies(
    changed: CheckInput, figures: Sequence[CheckInput]
) -> Iterator[CheckResult]:
    part, tasks = part_and_tasks(changed.scenario)
    accuracies = {
        part_and_tasks(figure.scenario): figure
        for figure in figures
        if figure.metric == "accuracy_pct" and figure.n == changed.n
    }
    own, bare = accuracies.get((part, tasks)), accuracies.get((BARE, tasks))
    if not (own and bare) or own.doubted or bare.doubted:
        return
    lower, higher = sorted([own.interval, bare.interval])
    if higher.low - lower.high > changed.interval.high:
        message = (
            f"Accuracy goes from {bare.with_unit} to {own.with_unit}, so more than "
            f"{changed.with_unit} of the answers must have changed."
        )
        yield CheckResult(changed, message)


@check(
    neighbours.FAMILY,
    "An accuracy's 95% interval does not overlap that of the setup's last run on the "
    "same tasks. That points to a changed chat template, or a broken build.",
    scope="model",
)
def accuracy_moved(figures: Sequence[CheckInput]) -> Iterator[CheckResult]:
    def quantity(figure: CheckInput) -> Hashable:
        return figure.setup, figure.point

    accuracies = [
        figure
        for figure in figures
        if figure.metric == "accuracy_pct" and figure.n and figure.value <= 100
    ]
    for series in groups(accuracies, quantity):
        for old, new in pairwise(oldest_first(series)):
            lower, higher = sorted([_interval(old), _interval(new)])
            if lower[1] < higher[0] and not (old.doubted or new.doubted):
                message = (
                    f"It went from {old.with_unit} in run {old.run_id} "
                    f"to {new.with_unit}, on the same tasks."
                )
                yield CheckResult(new, message)


def _interval(share: CheckInput) -> tuple[float, float]:
    count = share.n or 1
    return wilson_interval(share.value / 100 * count, count)
