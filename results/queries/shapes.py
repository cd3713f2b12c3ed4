"""The shapes of load tests: so many tokens in, and so many out."""

from dataclasses import dataclass

from django.db.models import Count, Q

from results.models.figures import VersionQuerySet
from workers.contract import near

MOST_LENGTHS = 1000

Lengths = tuple[int | None, int | None]


@dataclass
class Shape:
    """Lengths that mean one workload. Tools report the tokens that they counted."""

    lengths: list[Lengths]  # the commonest first

    @property
    def names(self) -> list[str]:
        return [f"{prompt or '?'}/{output or '?'}" for prompt, output in self.lengths]

    @property
    def condition(self) -> Q:
        condition = Q()
        for prompt, output in self.lengths:
            condition |= Q(prompt_tokens=prompt, output_tokens=output)
        return condition


def shapes_of(figures: VersionQuerySet) -> list[Shape]:
    """Return the figures' shapes, the commonest first.

    Lengths that nearly agree are one shape, unless a run has both for one number of
    users: then they were meant to differ.
    """
    counted = figures.values_list("prompt_tokens", "output_tokens").annotate(
        Count("pk")
    )
    counts = {(prompt, output): count for prompt, output, count in counted}
    commonest = sorted(counts, key=lambda one: (-counts[one], _oddness(one), str(one)))
    shapes: list[Shape] = []
    points: dict[Lengths, set[tuple[int, int | None]]] = {}
    for lengths in commonest[:MOST_LENGTHS]:
        similar = [shape for shape in shapes if _agree(lengths, shape.lengths[0])]
        if similar and not points:
            points = _points_by_lengths(figures)
        for shape in similar:
            if all(points[lengths].isdisjoint(points[one]) for one in shape.lengths):
                shape.lengths.append(lengths)
                break
        else:
            shapes.append(Shape([lengths]))
    return shapes


def _oddness(lengths: Lengths) -> int:
    """Among equally common lengths, the rounder ones are those that were asked for."""
    return sum(1 for count in lengths if count and count % 50 and count % 64)


def _agree(these: Lengths, those: Lengths) -> bool:
    for seen, usual in zip(these, those, strict=True):
        if seen != usual and not (seen and usual and near(seen, usual)):
            return False
    return True


def _points_by_lengths(
    figures: VersionQuerySet,
) -> dict[Lengths, set[tuple[int, int | None]]]:
    points: dict[Lengths, set[tuple[int, int | None]]] = {}
    rows = figures.values_list("prompt_tokens", "output_tokens", "run", "concurrency")
    for prompt, output, run, users in rows:
        points.setdefault((prompt, output), set()).add((run, users))
    return points
