"""What `--set` and `--adopt` add to a file's records."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from results.core.columns import POINT_COLUMNS, RUN_COLUMNS
from results.core.records import (
    CorrectionData,
    Item,
    Notice,
    RunData,
    SourceData,
    name_key,
)
from results.formats.base import NAMED_IN_FILE, FormatError, ImportOptions

SETTABLE = (
    *RUN_COLUMNS,
    *POINT_COLUMNS,
    "flags",
    "note",
    "decimal",
    "date_order",
    "blanks",
    "guesses",
)
DEFAULT = "default:"  # before a run's column, it fills only the runs that lack it
MOST_NAMED = 3  # values in one warning


def with_options(items: Iterable[Item], options: ImportOptions) -> Iterator[Item]:
    """Yield the records as the options change them, and notices of those changes."""
    _require_settable(options.set)
    settings = _Settings(options.set)
    for item in items:
        if isinstance(item, RunData) and options.set:
            item = settings.apply(item)
        if options.adopt:
            item = _adopted(item, options.adopt)
        yield item
    yield from settings.notices()


def _require_settable(values: dict[str, str]) -> None:
    for name in values:
        column = name.removeprefix(DEFAULT)
        if column != name and column in RUN_COLUMNS:
            if values[name] and values.get(column):
                raise FormatError(
                    f"The {column} is given twice: for every run, and as {name} for "
                    "the runs that lack it. Clear one of the two."
                )
        elif name not in SETTABLE and not name.startswith(
            ("map:", "model:", "title:", "mark:")
        ):
            raise FormatError(
                f"{name!r} cannot be set. "
                f"These can: {', '.join(SETTABLE)}, map:HEADING, model:NAME, "
                "title:NUMBER, mark:SIGN, and default:COLUMN for a run's column."
            )


def _adopted(item: Item, source: str) -> Item:
    """Return the record as this lab's, if it is the given source's."""
    if isinstance(item, SourceData) and name_key(item.name) == name_key(source):
        return Notice(text=f"{item.name} is taken as this lab.")
    if isinstance(item, RunData | CorrectionData):
        if name_key(item.source) == name_key(source):
            item.source = ""
    return item


@dataclass
class _Settings:
    """Applies `--set` to the runs of one file."""

    values: dict[str, str]
    replaced: dict[str, set[str]] = field(default_factory=dict)  # values, by column
    filled_columns: set[str] = field(default_factory=set)
    renamed_models: set[str] = field(default_factory=set)

    def apply(self, run: RunData) -> RunData:
        """Replace the run's columns, and fill those that its figures leave blank."""
        facts = self._given(RUN_COLUMNS)
        for column, value in facts.items():
            in_file = getattr(run, column)
            if not in_file:
                self.filled_columns.add(column)
            elif str(in_file) != value:
                self.replaced.setdefault(column, set()).add(str(in_file))
        stated = run.stated()
        for column in RUN_COLUMNS:
            if column not in stated and self.values.get(DEFAULT + column):
                facts[column] = self.values[DEFAULT + column]

        named_in_file = run.details.get(NAMED_IN_FILE, "")
        if f"model:{named_in_file}" in self.values:
            facts["model"] = self.values[f"model:{named_in_file}"]
        elif named_in_file and "model" in facts:
            self._require_one_model(named_in_file)

        defaults = self._given((*POINT_COLUMNS, "note"))
        flags = self.values.get("flags", "").split()
        figures = [
            defaults | figure.stated() | {"flags": figure.flags + flags}
            for figure in run.figures
        ]
        return RunData.model_validate(stated | facts | {"figures": figures})

    def notices(self) -> Iterator[Notice]:
        """Yield a warning for each column whose values were replaced."""
        for column, old in sorted(self.replaced.items()):
            named = ", ".join(repr(value) for value in sorted(old)[:MOST_NAMED])
            if len(old) > MOST_NAMED:
                named += f" and {len(old) - MOST_NAMED} more"
            notice = Notice(
                text=f"The {column} that the file gives, {named}, "
                f"is replaced by {self.values[column]!r}."
            )
            if column in self.filled_columns:
                notice.advice = (
                    "To fill only the runs that lack it, "
                    f"use --set {DEFAULT}{column}=NAME instead."
                )
            yield notice

    def _given(self, columns: Iterable[str]) -> dict[str, str]:
        return {name: self.values[name] for name in columns if self.values.get(name)}

    def _require_one_model(self, named_in_file: str) -> None:
        self.renamed_models.add(named_in_file)
        if len(self.renamed_models) > 1:
            raise FormatError(
                "The file holds several models, so one name cannot stand for them.",
                advice=f"Name each, as in --set 'model:{named_in_file}=NAME'.",
            )
