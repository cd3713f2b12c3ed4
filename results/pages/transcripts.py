"""A run's trials and their transcripts, one set at a time."""

from collections.abc import Sequence
from dataclasses import dataclass

from results.core import display
from workers.contract import Trial, TrialSet, Verdict, answer_given, verdict_of


@dataclass
class ShownTrial:
    trial: Trial

    @property
    def verdict(self) -> Verdict:
        return verdict_of(self.trial)

    @property
    def given(self) -> str:
        return answer_given(self.trial)

    @property
    def cost(self) -> str:
        exchanges = self.trial.exchanges
        read = sum(exchange.prompt_tokens or 0 for exchange in exchanges)
        written = sum(exchange.output_tokens or 0 for exchange in exchanges)
        seconds = display.duration(max(0, self.trial.ended_s - self.trial.started_s))
        turns = display.counted(len(exchanges), "turn")
        return f"{turns}, {read:,} tokens read and {written:,} written, in {seconds}"

    @property
    def problem(self) -> str:
        errors = [one.error for one in self.trial.exchanges if one.error]
        return errors[-1] if errors else self.trial.crash

    @property
    def text(self) -> str:
        """All its free text, by which its share of a page is judged."""
        return self.problem + "".join(line.text for line in self.trial.transcript)


@dataclass
class Trials:
    shown: TrialSet
    number: int
    labels: list[str]  # of all the run's sets

    @property
    def rows(self) -> list[ShownTrial]:
        return [ShownTrial(trial) for trial in self.shown.trials]


def trials_of(sets: Sequence[TrialSet], number: int) -> Trials | None:
    """Return the set of that number, or else the first."""
    if not sets:
        return None
    number = number if 1 <= number <= len(sets) else 1
    return Trials(sets[number - 1], number, [_label(trials) for trials in sets])


def _label(trials: TrialSet) -> str:
    return f"{trials.part} at {trials.depth:,}" if trials.depth else trials.part
