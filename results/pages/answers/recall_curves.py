"""One setup's accuracies at each length, and how far they reach."""

from dataclasses import dataclass
from functools import cached_property

from results.core.batches import grouped
from results.models import FigureVersion
from results.pages.answers import tasks
from results.pages.answers.parts import counted
from results.pages.answers.scope import Scope
from results.pages.answers.soundness import is_sound
from results.pages.answers.usable_context import Usable, usable_of
from results.pages.sentences import Sentence, listed
from results.pages.tables import Cell
from workers.contract import part_and_tasks


def kind_of(share: FigureVersion) -> str:
    return part_and_tasks(share.scenario)[0] or "all"


@dataclass
class Curves:
    """One setup's accuracies, at each length and of each kind."""

    shares: list[FigureVersion]

    @property
    def figure(self) -> FigureVersion:
        return self.shares[0]

    @cached_property
    def by_kind(self) -> dict[str, list[FigureVersion]]:
        return grouped(sorted(self.shares, key=lambda one: one.depth or 0), kind_of)

    @property
    def longest_scored(self) -> FigureVersion:
        return max(filter(is_sound, self.shares), key=lambda one: one.depth or 0)

    def usable(self, kind: str) -> Usable | None:
        return usable_of(self.by_kind.get(kind, []))

    def reach(self, kinds: list[str]) -> list[int]:
        return [one.tokens if one else -1 for one in map(self.usable, kinds)]

    def is_open_at(self, kind: str, tokens: int) -> bool:
        """Whether it has no score at that length, and nothing rules the length out."""
        usable = self.usable(kind)
        if usable is None or usable.tokens >= tokens:
            return False
        skipped = [one for one in self.by_kind[kind] if one.outcome == "skipped"]
        ends = [share for share in skipped if not tasks.is_unfinished(share)]
        ends += [usable.first_failed] if usable.first_failed else []
        return all((share.depth or 0) > tokens for share in ends)

    def in_words(self, kinds: list[str]) -> Sentence:
        parts = []
        for kind in kinds:
            if usable := self.usable(kind):
                parts.append(Sentence("{} for {} tasks", _reach(usable), kind))
        return listed(parts)

    @property
    def scaling(self) -> str:
        return self.figure.settings.get("rope_scaling", "")

    @property
    def unscaled(self) -> tuple[object, ...]:
        """A key that it shares with the same setup without RoPE scaling."""
        one = self.figure
        rest = [pair for pair in one.config.split() if not pair.startswith("rope_scal")]
        return one.model_id, one.hardware_id, one.quant, one.engine, *rest


def loaded(scope: Scope, light: list[Curves]) -> list[Curves]:
    full = tasks.in_full(scope, [share for curves in light for share in curves.shares])
    return [Curves([full[share.pk] for share in curves.shares]) for curves in light]


def length_of(share: FigureVersion) -> Cell:
    return counted(share.depth, share.get_absolute_url())


def _reach(usable: Usable) -> Sentence:
    if usable.last_passed is None:
        return Sentence("none")
    words = "{} tokens" if usable.first_failed else "at least {} tokens"
    return Sentence(words, length_of(usable.last_passed))
