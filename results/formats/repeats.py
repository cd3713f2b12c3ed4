"""One run never has two values for one point: the second starts another run."""

from collections.abc import Hashable
from dataclasses import dataclass, field

from results.core.points import point_of
from results.core.records import FigureData, RunData


@dataclass
class Repeats:
    """The runs of one setup."""

    runs: list[RunData] = field(default_factory=list)
    _next_run: dict[Hashable, int] = field(default_factory=dict)  # by point

    def add(self, facts: RunData, figures: list[FigureData]) -> bool:
        """Add figures that stay together. Return whether they repeat a point."""
        points = [point_of(figure) for figure in figures]
        index = max(self._next_run.get(point, 0) for point in points)
        if index == len(self.runs):
            self.runs.append(facts.model_copy(update={"figures": []}))
        self.runs[index].figures += figures
        self._next_run |= dict.fromkeys(points, index + 1)
        return index > 0
