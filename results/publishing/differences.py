"""How a file's record differs from a stored run, and the correction that follows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from operator import attrgetter
from typing import Any, NamedTuple

from results.core.batches import batched, grouped
from results.core.columns import POINT_COLUMNS
from results.core.records import FigureData, RunData
from results.formats.base import NAMED_IN_FILE
from results.models import FigureVersion, Run
from results.publishing import versions
from results.publishing.catalog import Catalog
from results.publishing.draft import Draft

RUN_FACTS = ("model", "hardware", *versions.PLAIN_FACTS)
SPREAD = ("qualifier", "min", "max", "stddev")
CORRECTABLE = ("value", *SPREAD, "n", *POINT_COLUMNS, "flags", "note")

Fields = dict[str, Any]


class Difference(NamedTuple):
    """One thing that a file states otherwise than the site ever has."""

    run_id: int
    figure_id: int | None  # none for a fact of the run
    field: str
    new: Any


@dataclass
class Comparison:
    """A record beside a stored run."""

    run: Run
    differences: list[Difference] = field(default_factory=list)
    unchanged: int = 0  # figures
    # Why no correction can turn the run into the record.
    obstacle: str = ""
    # The figures that have been corrected from the record's value.
    outdated: list[FigureVersion] = field(default_factory=list)

    @property
    def is_same(self) -> bool:
        return not self.differences and not self.obstacle

    @property
    def changed(self) -> int:
        """How many figures differ."""
        return len({each.figure_id for each in self.differences} - {None})


class StoredFigure:
    """All that one figure has said, oldest first."""

    def __init__(self, history: list[FigureVersion]) -> None:
        self.now = history[-1]
        self.history = [_stored_fields(version) for version in history]

    def new_in(self, stated: Fields) -> list[str]:
        """Return the fields whose value this figure has never had.

        So a file that lacks one of the site's corrections does not undo it.
        """
        return [
            name
            for name, value in stated.items()
            if all(fields[name] != value for fields in self.history)
        ]


class StoredRun:
    """A run, with all that it and its figures have said."""

    def __init__(self, run: Run, all_versions: list[FigureVersion]) -> None:
        self.run = run
        self.setups = {_setup_of(version) for version in all_versions}
        by_figure = grouped(all_versions, attrgetter("figure_id"))
        self.figures = [StoredFigure(history) for history in by_figure.values()]

    @property
    def stands(self) -> bool:
        is_published = self.run.status == Run.Status.PUBLISHED
        return is_published and any(not each.now.withdrawn for each in self.figures)

    @property
    def values(self) -> set[Decimal]:
        """The values that its figures had when they were imported."""
        return {figure.history[0]["value"] for figure in self.figures} - {None}


def stored_runs(runs: Iterable[Run]) -> Iterator[StoredRun]:
    for batch in batched(runs):
        found = FigureVersion.everything.filter(run__in=batch)
        by_run = grouped(sorted(found, key=attrgetter("pk")), attrgetter("run_id"))
        for run in batch:
            yield StoredRun(run, by_run[run.pk])


def _setup_of(version: FigureVersion) -> tuple[Any, ...]:
    """Return a stored figure's source and RUN_FACTS, with ids for names."""
    plain = versions.plain_facts(version).values()
    return (version.source_id, version.model_id, version.hardware_id, *plain)


def stated_facts(catalog: Catalog, record: RunData) -> tuple[Any, ...]:
    """Return a record's RUN_FACTS, with an id for each name that the catalog knows."""
    model = catalog.models.meant_by(record.model, record.model_facts)
    hardware = catalog.hardware.meant_by(record.hardware) if record.hardware else None
    return (
        model.pk if model else record.model,
        hardware.pk if hardware else record.hardware or None,
        *versions.plain_facts(record).values(),
    )


def compare(catalog: Catalog, stored: StoredRun, record: RunData) -> Comparison:
    """Return how a record differs from a run. It may leave figures out."""
    run = stored.run
    comparison = Comparison(run)
    for index, fact in enumerate(stated_facts(catalog, record)):
        if all(setup[1 + index] != fact for setup in stored.setups):
            name = RUN_FACTS[index]
            new = getattr(record, name)
            comparison.differences.append(Difference(run.pk, None, name, new))
    for stated, figure in _paired(record.figures, stored.figures):
        if figure is None:
            comparison.obstacle = f"it has no such {stated['metric'] or 'gap'}"
        else:
            _compare_figure(comparison, figure, stated)
    if comparison.differences and not stored.stands:
        comparison.obstacle = "it is not published, or is withdrawn"
    return comparison


def in_words(difference: Difference) -> str:
    """Return a difference such as "decode_tps 51 in place of 50"."""
    run_id, figure_id, name, new = difference
    figures = FigureVersion.everything.filter(run=run_id)
    if figure_id is not None:
        figures = figures.filter(figure=figure_id)
    figure = figures.latest("pk")
    old = getattr(figure, name)
    if name == "value":
        name, old = figure.metric, figure.printed
    return f"{name} {new or 'nothing'} in place of {old or 'nothing'}"


def has_other_details(run: Run, record: RunData) -> bool:
    """Return whether their details, such as a start time, show two measurements."""
    labels = (run.details.keys() & record.details.keys()) - {NAMED_IN_FILE}
    return any(run.details[label] != record.details[label] for label in labels)


def _compare_figure(
    comparison: Comparison, figure: StoredFigure, stated: Fields
) -> None:
    names = figure.new_in(stated)
    if not names:
        comparison.unchanged += 1
    for name in names:
        if name not in CORRECTABLE or (name == "value" and stated[name] is None):
            what = name.replace("_", " ")
            comparison.obstacle = f"its {figure.now.metric} differs in {what}"
        comparison.differences.append(
            Difference(figure.now.run_id, figure.now.figure_id, name, stated[name])
        )
    if "value" not in names and stated["value"] != figure.history[-1]["value"]:
        comparison.outdated.append(figure.now)


def _paired(
    figures: list[FigureData], stored: list[StoredFigure]
) -> Iterator[tuple[Fields, StoredFigure | None]]:
    """Pair figures that agree in point and value, then in point, then in value."""
    unpaired = [_stated_fields(figure) for figure in figures]
    taken: set[StoredFigure] = set()
    for names in ((*POINT_COLUMNS, "value"), POINT_COLUMNS, ("value",)):
        by_key: dict[tuple[Any, ...], list[StoredFigure]] = {}
        for figure in reversed(stored):
            for key in {_key(fields, names) for fields in figure.history}:
                by_key.setdefault(key, []).append(figure)
        left = []
        for stated in unpaired:
            alike = by_key.get(_key(stated, names), [])
            while alike and alike[-1] in taken:
                alike.pop()
            if alike:
                taken.add(alike[-1])
                yield stated, alike[-1]
            else:
                left.append(stated)
        if not left:
            return
        unpaired = left
    for stated in unpaired:
        yield stated, None


def _key(fields: Fields, names: Iterable[str]) -> tuple[Any, ...]:
    return (fields["metric"], *(fields[name] for name in names))


def _stated_fields(figure: FigureData) -> Fields:
    return dict(figure) | {"flags": " ".join(figure.flags)}


def _stored_fields(version: FigureVersion) -> Fields:
    fields = {name: getattr(version, name) for name in FigureData.model_fields}
    return fields | {"value": Decimal(version.printed) if version.printed else None}


def draft_of(catalog: Catalog, differences: list[Difference]) -> Draft:
    """Return the correction that makes the runs say what the files say."""
    draft = Draft()
    figures: dict[int, FigureVersion] = {}
    for opened in draft.open_all([each.run_id for each in differences]):
        figures |= {figure.figure_id: figure for figure in opened.figures}
    for run_id, figure_id, name, new in differences:
        if figure_id is None:
            draft.set(draft.open(run_id).run, name, _as_fact(catalog, name, new))
        elif name == "value":
            _set_value(draft, figures[figure_id], new)
        else:
            draft.set(figures[figure_id], name, new)
    return draft


def _as_fact(catalog: Catalog, name: str, stated: Any) -> object:
    if name == "model":
        return catalog.models.resolve(stated)
    if name == "hardware":
        return catalog.hardware.resolve(stated) if stated else None
    return stated


def _set_value(draft: Draft, figure: FigureVersion, value: Decimal) -> None:
    """Correct a value but keep its spread, which the file states or corrects too."""
    if figure.printed and Decimal(figure.printed) == value:
        return  # another file of this import has the same change
    spread = {name: getattr(figure, name) for name in SPREAD}
    draft.set_value(figure.figure_id, value)
    vars(figure).update(spread)
