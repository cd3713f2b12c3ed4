"""Which figure fills a cell of the matrix, where several setups share the cell."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from results.core.batches import grouped
from results.core.comparing import pick
from results.models import FigureVersion


@dataclass
class Candidates:
    """One model's figures, one for each of its setups, by hardware id."""

    by_machine: dict[int | None, list[FigureVersion]]

    def shown(self, hardware_id: int) -> FigureVersion | None:
        """A cell is the same whichever other machines are shown beside it."""
        figures = self.by_machine.get(hardware_id, [])
        if len(figures) > 1:
            return pick(figures, self.shared_quant(hardware_id))
        return figures[0] if figures else None

    def shared_quant(self, apart_from: int) -> str | None:
        """Return the quant that most of the model's other machines have."""
        machines_with: Counter[str] = Counter()
        for hardware_id, figures in self.by_machine.items():
            if hardware_id != apart_from:
                machines_with.update(sorted({figure.quant for figure in figures}))
        return machines_with.most_common(1)[0][0] if machines_with else None


def candidates_by_model(figures: Iterable[FigureVersion]) -> dict[int, Candidates]:
    by_model = grouped(figures, lambda figure: figure.model_id)
    return {
        pk: Candidates(grouped(of_model, lambda figure: figure.hardware_id))
        for pk, of_model in by_model.items()
    }
