"""Which figure fills a cell of the matrix, where several setups share the cell."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from django.db.models.functions import Coalesce

from results.core.batches import batched, grouped
from results.core.comparing import pick
from results.models import FigureVersion
from results.models.figures import VersionQuerySet
from results.queries.catalog_index import CatalogIndex
from results.queries.loading import load
from results.queries.selection import representatives

Place = tuple[int, int]  # the ids of a model and of its hardware


@dataclass
class Candidates:
    """One model's figures, one for each of its setups, by hardware id."""

    by_machine: dict[int | None, list[FigureVersion]]

    def shown(self, hardware_id: int) -> FigureVersion | None:
        figures = self.by_machine.get(hardware_id)
        return pick(figures, self.shared_quant(hardware_id)) if figures else None

    def shared_quant(self, apart_from: int) -> str | None:
        """Return the quant that most of the model's other machines have."""
        machines_with: Counter[str] = Counter()
        for hardware_id, figures in self.by_machine.items():
            if hardware_id != apart_from:
                machines_with.update(sorted({figure.quant for figure in figures}))
        return machines_with.most_common(1)[0][0] if machines_with else None


@dataclass
class CellGrid:
    """Models by machines. A cell is the same whichever others are shown with it."""

    measured: VersionQuerySet  # the rankable figures of one metric and method
    refused: VersionQuerySet  # the refusals, which hold under every metric
    catalog: CatalogIndex
    _loaded: dict[int, Candidates] = field(default_factory=dict)

    @cached_property
    def values(self) -> dict[Place, float | None]:
        """The value that each cell shows, or None for a gap.

        An index gives them. A figure is loaded only where several want one cell.
        """
        found: dict[Place, list[float | None]] = defaultdict(list)
        amount = Coalesce("value", "min")  # a range counts as its low end
        for kind in (self.measured, self.refused):
            columns = kind.values_list("model", "hardware", amount, "withdrawn")
            for model_id, hardware_id, value, is_withdrawn in columns:
                found[model_id, hardware_id].append(None if is_withdrawn else value)
        values = {place: rivals[0] for place, rivals in found.items()}
        contested = [place for place in found if len(found[place]) > 1]
        for figure in self.shown(contested):
            place = (figure.model_id, figure.hardware_id or 0)
            values[place] = None if figure.withdrawn else figure.value or figure.min
        return values

    def shown(self, places: list[Place]) -> list[FigureVersion]:
        """Return these cells' figures. A correction may have emptied one meanwhile."""
        rows = self.rows(model_id for model_id, _ in places)
        figures = [
            rows[model_id].shown(hardware_id) for model_id, hardware_id in places
        ]
        return [figure for figure in figures if figure]

    def rows(self, model_ids: Iterable[int]) -> dict[int, Candidates]:
        wanted = list(model_ids)
        for batch in batched(set(wanted) - self._loaded.keys()):
            of_batch = (self.measured | self.refused).filter(model__in=batch)
            standing = representatives(of_batch, per=["protocol"]).order_by("figure_id")
            by_model = grouped(load(standing, self.catalog), lambda one: one.model_id)
            for pk in batch:
                own = by_model.get(pk, [])
                self._loaded[pk] = Candidates(grouped(own, lambda one: one.hardware_id))
        return {pk: self._loaded[pk] for pk in wanted}
