"""The rule for how much of a context is usable, from accuracies at several lengths."""

from dataclasses import dataclass
from itertools import takewhile

from results.core.shares import interval_of
from results.models import FigureVersion
from results.pages.answers.soundness import is_sound

ENOUGH_PCT = 80
RULE = (
    f"A context is usable up to the longest length at which {ENOUGH_PCT}% of the tasks "
    "are solved, there and at every shorter length that was tried. Runs that lost "
    "requests, ran out of time or had their prompts cut do not count."
)


@dataclass(frozen=True)
class Usable:
    last_passed: FigureVersion | None  # None: it fails even at the shortest length
    first_failed: FigureVersion | None  # None: no longer length was scored

    @property
    def tokens(self) -> int:
        return (self.last_passed.depth or 0) if self.last_passed else 0

    @property
    def deciding(self) -> list[FigureVersion]:
        return [share for share in (self.last_passed, self.first_failed) if share]

    @property
    def is_close(self) -> bool:
        """Whether the length that failed might pass with more tasks."""
        interval = interval_of(self.first_failed) if self.first_failed else None
        return interval is not None and interval.high >= ENOUGH_PCT


def usable_of(shares: list[FigureVersion]) -> Usable | None:
    """Apply the rule to one setup and one kind of task. None: nothing was scored."""
    scored = sorted(filter(is_sound, shares), key=lambda share: share.depth or 0)
    if not scored:
        return None
    passed = list(takewhile(lambda share: (share.value or 0) >= ENOUGH_PCT, scored))
    failed = scored[len(passed) :]
    return Usable(passed[-1] if passed else None, failed[0] if failed else None)
