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
    for column in sorted(settings.replaced_columns):
        value = options.set[column]
        yield Notice(text=f"The {column} that the file gives is replaced by {value!r}.")


def _require_settable(names: Iterable[str]) -> None:
    for name in names:
        if name not in SETTABLE and not name.startswith(
            ("map:", "model:", "title:", "mark:")
        ):
            raise FormatError(
                f"{name!r} cannot be set. "
                f"These can: {', '.join(SETTABLE)}, map:HEADING, model:NAME, "
                "title:NUMBER, mark:SIGN."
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
    replaced_columns: set[str] = field(default_factory=set)
    renamed_models: set[str] = field(default_factory=set)

    def apply(self, run: RunData) -> RunData:
        """Replace the run's columns, and fill those that its figures leave blank."""
        facts = self._given(RUN_COLUMNS)
        for column, value in facts.items():
            in_file = getattr(run, column)
            if in_file and str(in_file) != value:
                self.replaced_columns.add(column)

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
        return RunData.model_validate(run.stated() | facts | {"figures": figures})

    def _given(self, columns: Iterable[str]) -> dict[str, str]:
        return {name: self.values[name] for name in columns if self.values.get(name)}

    def _require_one_model(self, named_in_file: str) -> None:
        self.renamed_models.add(named_in_file)
        if len(self.renamed_models) > 1:
            raise FormatError(
                "The file holds several models, so one name cannot stand for them.",
                advice=f"Name each, as in --set 'model:{named_in_file}=NAME'.",
            )
