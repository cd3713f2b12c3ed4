"""Gathers the figures of a table's rows into runs."""

from dataclasses import dataclass, field

from results.core.records import FigureData, RunData
from results.formats.base import FormatError, Upload
from results.formats.repeats import Repeats


@dataclass
class Setup:
    """The runs of the rows that share their facts."""

    facts: RunData
    upload: Upload
    _repeats: Repeats = field(default_factory=Repeats)
    _seen: set[int] = field(default_factory=set)  # hashes of the figures

    def add(self, figures: list[FigureData], row: str) -> None:
        """Add one row's figures, and warn if the row repeats another."""
        written = {hash(repr(figure.__dict__)) for figure in figures}
        if written <= self._seen:
            self.upload.warn(f"{row} repeats an earlier row, and is left out.")
            return
        self._seen |= written
        if not self._repeats.add(self.facts, figures):
            return
        if self.facts.run:
            raise FormatError(
                f"{row}: run {self.facts.run} already has a value for this point. "
                "Give one of the two rows another run, or a scenario."
            )
        self.upload.warn(
            f"{row} measures an earlier point again, so it is another run."
        )

    @property
    def runs(self) -> list[RunData]:
        return self._repeats.runs
