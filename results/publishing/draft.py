"""A correction that is worked out in memory, and then published whole."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from operator import attrgetter
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from results.checks import CHECKS_VERSION
from results.core.batches import batched, grouped
from results.core.errors import ConflictError, RefusalError, first_problem
from results.core.records import Value, canonical_json, sha256
from results.core.vocabulary.metrics import METRICS
from results.models import (
    AuditEntry,
    Change,
    Correction,
    FigureVersion,
    Finding,
    Hardware,
    LanguageModel,
    Run,
    SecondReading,
    bulk,
)
from results.models.audit import summary_of
from results.publishing import setups, versions
from results.publishing.audit import Log, Subject
from results.publishing.catalog import catalog_state, derive_classes
from results.publishing.gate import recheck
from results.publishing.restating import restate_bystanders
from results.publishing.shapes import State

Correctable = FigureVersion | Run | LanguageModel | Hardware

# The lab's words about a catalog item. No figure rests on them.
DESCRIPTIVE = ("description", "links", "uses")


def only_adds(change: Change) -> bool:
    """Return whether a change fills a catalog item's blank or rewords its description.

    Nothing was wrong before such a change, so it is not shown as a correction.
    """
    if change.run or change.field == "merged_into":
        return False
    return not change.old or change.field in DESCRIPTIVE


class OpenRun(NamedTuple):
    """A run and the latest versions of its figures, to be changed in place."""

    run: Run
    figures: list[FigureVersion]


class _Place(NamedTuple):
    """Where a run is filed, which decides the rows and findings that it bears on."""

    setup: str
    source_id: int
    model_id: int


@dataclass
class Draft:
    """The changes of one correction. Nothing is stored until `publish`."""

    changes: list[Change] = field(default_factory=list)
    runs: dict[int, OpenRun] = field(default_factory=dict)
    # The catalog items to save and to log.
    catalog_items: list[LanguageModel | Hardware] = field(default_factory=list)
    # Further steps, which `publish` takes once it has saved the catalog items.
    also: list[Callable[[], object]] = field(default_factory=list)
    # Further sections of the audit entry, which a later correction needs to undo this.
    sections: State = field(default_factory=dict)
    _former_places: list[_Place] = field(default_factory=list)
    _former_twins: list[LanguageModel] = field(default_factory=list)

    def open(self, run_id: int) -> OpenRun:
        """Return a published run and its figures, the same objects every time."""
        return self.open_all([run_id])[0]

    def open_all(self, run_ids: Sequence[int]) -> list[OpenRun]:
        """Open many runs with a few queries."""
        unopened = dict.fromkeys(pk for pk in run_ids if pk not in self.runs)
        for batch in batched(unopened):
            for opened in _published_runs(batch):
                self.runs[opened.run.pk] = opened
                self._former_places.append(_place_of(opened.run))
        return [self.runs[run_id] for run_id in run_ids]

    def figure(self, figure_id: int) -> FigureVersion:
        """Open a figure's run, and return the figure's latest version."""
        of_figure = FigureVersion.everything.filter(figure=figure_id)
        run_id = of_figure.values_list("run", flat=True).first()
        if run_id is None:
            raise RefusalError(f"There is no figure {figure_id}.")
        by_id = {figure.figure_id: figure for figure in self.open(run_id).figures}
        return by_id[figure_id]

    def set(self, target: Correctable, name: str, value: object) -> None:
        """Change a field and note it, unless it already has that value."""
        old = getattr(target, name)
        if old != value:
            self.note(target, name, old, value)
            setattr(target, name, value)

    def note(self, target: Correctable, name: str, old: object, new: object) -> None:
        """Add a change to those that readers will see."""
        change = Change(
            subject=str(target), field=name, old=_in_words(old), new=_in_words(new)
        )
        if isinstance(target, FigureVersion):
            change.run = self.runs[target.run_id].run
            change.figure_id = target.figure_id
            label = METRICS[target.metric].label if target.metric else "The outcome"
            change.subject = f"{label} of {change.run}"
        elif isinstance(target, Run):
            change.run = target
        elif target not in self.catalog_items:
            self.catalog_items.append(target)
        if name == "same_weights_as" and isinstance(old, LanguageModel):
            self._former_twins.append(old)
        self.changes.append(change)

    def set_value(
        self, figure_id: int, new_value: Decimal, expected: Decimal | None = None
    ) -> None:
        """Correct a figure's value. If `expected` is given, it must be the old one."""
        figure = self.figure(figure_id)
        printed = _printed(new_value)
        if figure.outcome != "ok":
            raise RefusalError(
                f"Figure {figure_id} is a gap ({figure.outcome}) "
                "and has no value to correct."
            )
        old_value = Decimal(figure.printed) if figure.printed else None
        old_text = figure.printed or f"{figure.min:g}–{figure.max:g}"
        if expected is not None and old_value != expected:
            raise ConflictError(
                f"The figure is now {old_text}, not {expected}. "
                "Look at it again before correcting it."
            )
        if old_value == new_value and not figure.qualifier:
            raise RefusalError(f"The figure already is {old_text}.")
        self.note(figure, "value", old_text, printed)
        figure.corrected_from = old_text
        figure.printed = printed
        _clear_spread(figure)

    def fingerprint(self) -> str:
        """Return a digest that changes with anything that the correction touches."""
        version_ids = []
        for opened in self.runs.values():
            version_ids += [figure.pk for figure in opened.figures]
        changes = [change_state(change) for change in self.changes]
        return sha256(canonical_json([version_ids, changes]))[:20]

    def publish(
        self, log: Log, reason: str, *, author: str = "", date: str = ""
    ) -> tuple[Correction, list[Finding]]:
        """Store the correction, and return it with the findings that it raised."""
        if not reason.strip():
            raise RefusalError("A correction needs a reason.")
        if not self.changes:
            raise RefusalError("This would change nothing.")
        correction = Correction(
            reason=reason.strip(),
            author=author or log.actor,
            date=date or log.time.date().isoformat(),
        )
        self._drop_unchanged_runs()
        self._save_catalog_items()
        for step in self.also:
            step()
        for run, figures in self.runs.values():
            versions.complete(run, figures)
        audit_number = self._log(log, correction)
        self._save_correction(correction, audit_number)
        self._save_runs(audit_number)
        findings = self._renew_what_follows(audit_number)
        restate_bystanders(log, audit_number)
        return correction, findings

    def _drop_unchanged_runs(self) -> None:
        changed = {change.run_id for change in self.changes}
        for run_id in self.runs.keys() - changed:
            del self.runs[run_id]

    def _save_catalog_items(self) -> None:
        for item in self.catalog_items:
            if isinstance(item, LanguageModel):
                derive_classes(item)
            item.save()

    def _log(self, log: Log, correction: Correction) -> int:
        kind = AuditEntry.Kind.CORRECTION
        if all(map(only_adds, self.changes)):
            kind = AuditEntry.Kind.CATALOG
        audit_number = log.append(
            kind,
            summary_of(kind, self.changes[0], len(self.changes)),
            about=self._subjects(),
            correction=correction_state(correction),
            changes=[change_state(change) for change in self.changes],
            runs=[
                versions.run_state(run, figures) for run, figures in self.runs.values()
            ],
            catalog=[catalog_state(item) for item in self.catalog_items],
            checks=CHECKS_VERSION,
            **self.sections,
        )
        log.flush()
        return audit_number

    def _subjects(self) -> list[Subject | None]:
        """Return all that the audit entry names, so that an embargo can withhold it."""
        runs = [opened.run for opened in self.runs.values()]
        models = [
            item for item in self.catalog_items if isinstance(item, LanguageModel)
        ]
        twins = [model.same_weights_as for model in models] + self._former_twins
        former_ids = {place.model_id for place in self._former_places}
        former_models = LanguageModel.everything.filter(pk__in=former_ids)
        return [*runs, *self.catalog_items, *twins, *former_models]

    def _save_correction(self, correction: Correction, audit_number: int) -> None:
        correction.entry_id = audit_number
        correction.save(force_insert=True)
        for change in self.changes:
            change.correction = correction
        bulk.insert_with_ids(self.changes)

    def _save_runs(self, audit_number: int) -> None:
        changed = {change.run_id for change in self.changes if not change.figure_id}
        all_figures = []
        for run, figures in self.runs.values():
            if run.pk in changed:
                run.save()
            all_figures += figures
        for batch in batched(all_figures):
            _replace_versions(batch, audit_number)

    def _renew_what_follows(self, audit_number: int) -> list[Finding]:
        """Renew the results table and the findings, and return the new findings."""
        places = list(self._former_places)
        places += [_place_of(opened.run) for opened in self.runs.values()]
        for item in self.catalog_items:
            places += _places_with(item)
        setups.refresh(sorted({place.setup for place in places}), audit_number)
        # What the second reader read has changed.
        for run_ids in batched(self.runs):
            SecondReading.objects.filter(run__in=run_ids).delete()
        touched = [(place.source_id, place.model_id) for place in places]
        return recheck(touched, audit_number)


def _published_runs(run_ids: list[int]) -> Iterator[OpenRun]:
    runs = (
        Run.everything.filter(status=Run.Status.PUBLISHED)
        .select_related("source", "model", "hardware", "receipt", "weights")
        .defer("receipt__content")
        .in_bulk(run_ids)
    )
    figures = FigureVersion.everything.filter(run__in=runs, until=None)
    in_order = sorted(figures, key=attrgetter("figure_id"))
    figures_by_run = grouped(in_order, attrgetter("run_id"))
    for run_id in run_ids:
        if run_id not in runs:
            raise RefusalError(f"There is no published run {run_id}.")
        yield OpenRun(runs[run_id], figures_by_run[run_id])


def _place_of(run: Run) -> _Place:
    return _Place(versions.setup_key(run), run.source_id, run.model_id)


def _places_with(item: LanguageModel | Hardware) -> list[_Place]:
    """Return the places of all figures of a model, or of a class of hardware."""
    figures = item.figureversion_set.filter(until=None)
    rows = figures.values_list("setup", "source", "model").distinct()
    return [_Place(*row) for row in rows]


def _printed(value: Decimal) -> str:
    try:
        return format(TypeAdapter(Value).validate_python(value), "f")
    except ValidationError as error:
        message = f"{value} cannot be a value: {first_problem(error)}."
        raise RefusalError(message) from error


def _clear_spread(figure: FigureVersion) -> None:
    """Clear what described the old value, and would contradict the new one."""
    figure.qualifier = ""
    figure.min = None
    figure.max = None
    figure.stddev = None
    figure.samples = []
    figure.round_means = {}
    figure.percentiles = {}


def _in_words(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.10g}"
    return str(value)


def _replace_versions(figures: list[FigureVersion], audit_number: int) -> None:
    """Close the stored versions, and store the changed ones as their successors."""
    stored_ids = [figure.pk for figure in figures]
    FigureVersion.everything.filter(pk__in=stored_ids).update(until=audit_number)
    for figure in figures:
        figure.since = audit_number
    bulk.insert_with_ids(figures)


def correction_state(correction: Correction) -> State:
    """Return a correction as the audit log records it."""
    return {
        "reason": correction.reason,
        "author": correction.author,
        "date": correction.date,
    }


def change_state(change: Change) -> State:
    """Return one change of a correction as the audit log records it."""
    return {
        "subject": change.subject,
        "field": change.field,
        "old": change.old,
        "new": change.new,
        "run": change.run_id,
        "figure": change.figure_id,
    }
