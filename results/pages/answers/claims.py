"""What may be said of a ranking, and what must then be said with it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import Protocol, TypeVar

from results.core.columns import POINT_COLUMNS
from results.core.comparing import SUBJECTS, differing, within_noise
from results.models import FigureVersion, Source
from results.pages.answers.parts import named, shown
from results.pages.listing import Row
from results.pages.sentences import Sentence, count_of, listed
from results.pages.tables import Cell

MAX_NAMED_VALUES = 4
RIVALS = 50  # how far down a ranking a claim looks
# The columns from which a figure's aspects follow, by the aspect that each stands for.
KIND = {
    **{name: f"{name}_id" for name in ("source", "model", "hardware")},
    **{name: name for name in ("metric", "protocol", "quant", "engine", "gpu_count")},
    **{name: name for name in ("engine_build", "flags", "workload")},
    "settings": "config",
}
PLAIN_NAMES = {
    **dict.fromkeys(POINT_COLUMNS, "workload"),
    "gpu_count": "the number of GPUs",
    "power_limit_w": "power limit",
}
NOTHING_SETTLED = Sentence(
    "Nothing can be claimed yet: none of these figures is settled."
)
NOTHING_TO_CLAIM = Sentence("Nothing can be claimed from these figures yet.")


class MaybeSettled(Protocol):
    @property
    def settled(self) -> bool: ...


Key = TypeVar("Key")
Loaded = TypeVar("Loaded", bound=MaybeSettled)


def a_model(figure: FigureVersion) -> Sentence:
    """Name a figure's model and quant."""
    if figure.quant:
        return Sentence("{} {}", named(figure.model), figure.quant)
    return Sentence("{}", named(figure.model))


def a_machine(figure: FigureVersion) -> Sentence:
    if figure.hardware is None:
        return Sentence("a machine that is not stated")
    if figure.gpu_count and figure.gpu_count > 1:
        cards = Cell(f"{figure.gpu_count} ×", figure.get_absolute_url())
        return Sentence("{} {}", cards, named(figure.hardware))
    return Sentence("{}", named(figure.hardware))


def a_setup(figure: FigureVersion) -> Sentence:
    return Sentence("{} on {}", a_model(figure), a_machine(figure))


def according_to(source: Source) -> Sentence:
    if source.kind == Source.Kind.LAB:
        return Sentence("That is from this lab's own runs.")
    return Sentence("That is from {}, not from this lab.", source.name)


def down_to_a_settled_one(
    ranked: Sequence[Key], load: Callable[[list[Key]], list[Loaded]], at_once: int = 5
) -> list[Loaded]:
    """Load a ranking from its top, and stop once it holds something settled."""
    loaded: list[Loaded] = []
    start = 0
    while start < len(ranked) and not any(one.settled for one in loaded):
        loaded += load(list(ranked[start : start + at_once]))
        start, at_once = start + at_once, min(4 * at_once, 300)
    return loaded


@dataclass
class Podium:
    """Figures of one metric, the best first. Only a settled one can lead."""

    ranked: Sequence[FigureVersion]
    subjects: Sequence[str]  # what the ranking is about, such as the model
    table_url: str

    @cached_property
    def settled(self) -> list[FigureVersion]:
        return [figure for figure in self.ranked if figure.settled]

    @property
    def first(self) -> FigureVersion | None:
        return self.settled[0] if self.settled else None

    def caveats(self) -> list[Sentence]:
        """Return what keeps the leader's place from being read as more than it is."""
        if self.first is None:
            return []
        caveats = []
        if len(self.settled) > 1 and within_noise(*self.settled[:2]):
            second = self.settled[1]
            words = "It is a tie within noise with {}, at {}."
            caveats.append(Sentence(words, a_setup(second), shown(second)))
        ahead = [shown(figure) for figure in self._ahead]
        caveats += not_settled_ahead(ahead, self.table_url)
        return caveats + unlike(self.settled, *self.subjects)

    @property
    def _ahead(self) -> Sequence[FigureVersion]:
        return self.ranked[: self.ranked.index(self.first)] if self.first else []

    @property
    def proviso(self) -> str:
        return proviso(len(self._ahead))


def proviso(ahead: int) -> str:
    """Return what a superlative needs, if so many unsettled figures beat it."""
    return ", among settled figures" if ahead else ""


def not_settled_ahead(best_first: Sequence[Cell], table_url: str) -> list[Sentence]:
    if len(best_first) == 1:
        return [Sentence("A better figure, {}, is not settled.", best_first[0])]
    if best_first:
        count = count_of(len(best_first), "better figure", table_url)
        return [Sentence("{} are not settled; the best is {}.", count, best_first[0])]
    return []


def unlike(figures: Sequence[FigureVersion], *subjects: str) -> list[Sentence]:
    """Return the sentence that names what else differs among ranked figures, if any."""
    names = plain_names(_differences(figures, subjects))
    if not names:
        return []
    words = "The setups also differ in {}, so their order is not like for like."
    return [Sentence(words, listed(names))]


def plain_names(aspects: Iterable[str]) -> list[str]:
    names = [PLAIN_NAMES.get(name, name.replace("_", " ")) for name in aspects]
    return list(dict.fromkeys(names))


def _differences(
    figures: Sequence[FigureVersion], subjects: Iterable[str]
) -> dict[str, list[str]]:
    apart_from: set[str] = set()
    for name in subjects:
        # An engine brings its build. What comes with a machine is still worth naming.
        apart_from |= SUBJECTS[name] if name == "engine" else {name}
    # Thousands of figures are of a few kinds, and one of each is enough to look at.
    kind_of = attrgetter(*[KIND[name] for name in KIND if name not in apart_from])
    one_of_each = {kind_of(figure): figure for figure in figures}
    return differing(list(one_of_each.values()), apart_from)


def name_differences(figures: Sequence[FigureVersion], *subjects: str) -> str:
    """Return the note that must stand beside figures that are ranked together."""
    parts = []
    for name, values in _differences(figures, subjects).items():
        texts = [value or "unstated" for value in values[:MAX_NAMED_VALUES]]
        if len(values) > MAX_NAMED_VALUES:
            texts.append("…")
        parts.append(f"{name.replace('_', ' ')} ({', '.join(texts)})")
    if not parts:
        return ""
    return f"These figures differ in {'; '.join(parts)}."


def ranking_note(meaning: str, *subjects: str) -> Callable[[list[Row]], str]:
    """Return a listing's note: what it means, and how its tickable figures differ."""

    def note(rows: list[Row]) -> str:
        figures = []
        for row in rows:
            for cell in row:
                if cell.tick and isinstance(cell.figure, FigureVersion):
                    figures.append(cell.figure)
        differences = name_differences(figures, *subjects)
        return f"{meaning} {differences}".strip()

    return note
