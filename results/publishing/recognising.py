"""Finds the runs of a file that the site already has, as they are or edited.

A run with a name is found by it. Any other has a digest for its key, which changes
with a spelling or a cell, so it is found by its setup and its figures.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from results.core.batches import batched
from results.core.display import counted
from results.core.errors import RefusalError
from results.core.records import Notice, RunData, sha256
from results.models import Change, FigureVersion, Run, Source
from results.publishing.catalog import Catalog
from results.publishing.differences import (
    Comparison,
    Difference,
    StoredRun,
    compare,
    has_other_details,
    in_words,
    stated_facts,
    stored_runs,
)
from results.publishing.first_reading import FirstReading
from results.publishing.moved_runs import moved_from
from results.publishing.runs import Provenance
from results.publishing.shelf import (
    MAX_COMPARED,
    Setup,
    Shelf,
    runs_of_setups,
    unnamed_runs,
    values_of,
    with_receipts,
)

MAX_NAMED = 5  # runs in one warning
MAX_NEW_REMEMBERED = 5000  # a file with more new runs is no edit of an earlier one


@dataclass
class Recognised:
    """The ids of stored runs, by the place of their record in the file."""

    known: dict[int, int] = field(default_factory=dict)
    edited: dict[int, int] = field(default_factory=dict)
    differences: list[Difference] = field(default_factory=list)
    # Whether every edited run lacks a name, and so could be a new measurement.
    may_be_new: bool = True
    # Whether runs are left out that an earlier release did not find in this file.
    has_unread: bool = False
    notices: list[Notice] = field(default_factory=list)
    # The figures that have been corrected from the value that the file still has.
    outdated: list[FigureVersion] = field(default_factory=list)

    def __contains__(self, place: int) -> bool:
        return place in self.known or place in self.edited

    @property
    def reminders(self) -> list[str]:
        return [
            f"The {figure.metric} of run {figure.run_id} has been corrected to "
            f"{figure.printed}, and this import does not change that."
            for figure in self.outdated[:MAX_NAMED]
        ]


class _Entry(NamedTuple):
    place: int
    source: Source
    record: RunData


def recognise_runs(
    catalog: Catalog,
    records: Iterable[RunData],
    provenance: Provenance,
    *,
    as_new: bool = False,
    corrects: bool = False,
) -> Recognised:
    """Return what is stored.

    What looks like an edit of a run without a name is one only if `corrects` is set.
    Otherwise it is a new run, with a warning unless `as_new` is set.
    """
    search = _Search(catalog, provenance)
    for batch in batched(enumerate(records)):
        entries = []
        for place, record in batch:
            if source := catalog.find_source(record.source):
                entries.append(_Entry(place, source, record))
        unmatched = search.by_key(entries)
        search.by_setup([entry for entry in unmatched if not entry.record.run])
        search.by_receipt(batch)
    search.settle_first_reading(as_new=as_new)
    if not as_new:
        search.settle_edited_figures()
        search.find_edited_facts()
        search.settle_likely_edits(corrects=corrects)
    search.warn()
    return search.found


class _Search:
    def __init__(self, catalog: Catalog, provenance: Provenance) -> None:
        self.found = Recognised()
        self._catalog = catalog
        self._provenance = provenance
        self._sha256 = sha256(provenance.content)
        self._taken: set[int] = set()  # the runs that a record has matched
        self._unchanged: Counter[int] = Counter()  # figures, by their receipt's id
        self._new: dict[int, _Entry] = {}  # unmatched and without a name, by place
        self._resembled: dict[int, list[Comparison]] = {}  # by place
        self._read_otherwise: list[int] = []
        self._likely_edits: dict[int, Comparison] = {}  # of unnamed runs, by place
        self._first_reading = FirstReading(provenance)
        self._read_before: dict[int, int] = {}  # a run of that reading, by place

    def by_key(self, entries: list[_Entry]) -> list[_Entry]:
        """Match the records whose key is stored, and return the others."""
        keys = [entry.record.key for entry in entries]
        sources = {entry.source for entry in entries}
        runs = with_receipts().filter(source__in=sources, key__in=set(keys))
        stored = {(run.source_id, run.key): run for run in runs}
        moved = moved_from(sources, set(keys))
        changes = Change.everything.filter(run__in=stored.values(), field="value")
        corrected = set(changes.values_list("run", flat=True))
        unmatched = []
        to_compare = []
        for entry, key in zip(entries, keys, strict=True):
            run = stored.get((entry.source.pk, key))
            if moved and (entry.source.pk, entry.record.digest()) in moved:
                run_id = moved[entry.source.pk, entry.record.digest()]
                self.found.known[entry.place] = run_id
            elif run is None:
                unmatched.append(entry)
            elif run.digest == entry.record.digest() and run.pk not in corrected:
                self._take_as_known(entry, run)
            else:
                to_compare.append((entry, run))
        histories = stored_runs(run for _, run in to_compare)
        for (entry, _), history in zip(to_compare, histories, strict=True):
            self._compare_namesakes(entry, history)
        return unmatched

    def _compare_namesakes(self, entry: _Entry, stored: StoredRun) -> None:
        comparison = compare(self._catalog, stored, entry.record)
        run = stored.run
        if comparison.is_same or run.digest == entry.record.digest():
            self._take_as_known(entry, run, comparison.outdated)
        elif run.pk in self._first_reading.run_ids:
            self._take_as_known(entry, run)
        elif comparison.obstacle:
            raise RefusalError(
                f"{entry.source} already has a run {run.key} with other content, "
                f"and {comparison.obstacle}. Nothing published is replaced: "
                f"correct run {run.pk}, or give this one another name."
            )
        else:
            self._take_as_edited(entry.place, comparison)
            self.found.may_be_new = False

    def by_setup(self, entries: list[_Entry]) -> None:
        """Match records without a name to runs of their setup."""
        setups = [
            (entry.source.pk, *stated_facts(self._catalog, entry.record))
            for entry in entries
        ]
        shelf = Shelf(runs_of_setups(setups))
        for entry, setup in zip(entries, setups, strict=True):
            is_known = self._match(entry, shelf, setup)
            if not is_known and len(self._new) < MAX_NEW_REMEMBERED:
                self._new[entry.place] = entry

    def _match(self, entry: _Entry, shelf: Shelf, setup: Setup) -> bool:
        comparisons = []
        for stored in shelf.resembling(setup, entry.record):
            if has_other_details(stored.run, entry.record):
                continue
            comparison = compare(self._catalog, stored, entry.record)
            if comparison.is_same:
                self._take_as_known(entry, stored.run, comparison.outdated)
                return True
            comparisons.append(comparison)
        for stored in self._earlier_readings.of_model_on_machine(setup, entry.record):
            if stored.stands:
                self._take_as_known(entry, stored.run)
                self._read_otherwise.append(stored.run.pk)
                return True
        if comparisons and len(self._new) < MAX_NEW_REMEMBERED:
            self._resembled[entry.place] = comparisons
        return False

    @cached_property
    def _earlier_readings(self) -> Shelf:
        """The runs that another reader, or an earlier one, took from this very file."""
        of_file = unnamed_runs().filter(receipt__sha256=self._sha256)
        return Shelf(run for run in of_file if self._read_by_earlier_rules(run))

    def by_receipt(self, records: Iterable[tuple[int, RunData]]) -> None:
        """Note the unmatched records of a file that an earlier release imported."""
        if self._first_reading.kept:
            for place, record in records:
                if place not in self.found:
                    self._read_before[place] = self._first_reading.run_for(record)

    def settle_first_reading(self, *, as_new: bool) -> None:
        """Add none of those records, unless the runs that they replace are gone."""
        if not self._read_before:
            return
        first = self._first_reading
        if others := first.read_otherwise(self._taken):
            self._read_otherwise += others
        elif as_new or first.kept != first.run_ids:
            return
        else:
            self.found.has_unread = True
            self._warn(
                f"An earlier release imported this very file, as {_listed(first.kept)}"
                f", so nothing is added. Today's reading has "
                f"{counted(len(self._read_before), 'more run')}.",
                "If the site lacks those figures, add --as-new.",
            )
        self.found.known |= self._read_before
        self._new.clear()

    def settle_edited_figures(self) -> None:
        """Take records for edits where their file is mostly an earlier file.

        Where most figures differ, the setups were measured again.
        """
        edits: dict[int, dict[int, Comparison]] = defaultdict(dict)  # by receipt
        for place, comparisons in self._resembled.items():
            for comparison in sorted(comparisons, key=lambda each: each.changed):
                if place in self._new and self._may_be_an_edit(comparison):
                    edits[comparison.run.receipt_id].setdefault(place, comparison)

        def unchanged(receipt_id: int) -> int:
            in_edits = sum(each.unchanged for each in edits[receipt_id].values())
            return self._unchanged[receipt_id] + in_edits

        for receipt_id in sorted(edits, key=lambda pk: (-unchanged(pk), -pk)):
            comparisons = list(edits[receipt_id].values())
            changed = sum(comparison.changed for comparison in comparisons)
            if changed > unchanged(receipt_id) and not self._is_one_cell(comparisons):
                continue
            for place, comparison in edits[receipt_id].items():
                if place in self._new and comparison.run.pk not in self._taken:
                    self._take_as_likely_edit(place, comparison)

    def _may_be_an_edit(self, comparison: Comparison) -> bool:
        run = comparison.run
        if comparison.obstacle or run.pk in self._taken:
            return False
        if run.evidence != self._provenance.evidence:
            return False
        # A tool that measures again prints another spread too.
        only_values = all(each.field == "value" for each in comparison.differences)
        return only_values or run.evidence == "reported"

    def _is_one_cell(self, comparisons: list[Comparison]) -> bool:
        """Return whether the file is a table of one figure, which has changed."""
        is_alone = len(self._new) == 1 and not self._taken
        fields = [each.field for each in comparisons[0].differences]
        is_table = self._provenance.evidence == "reported"
        return is_table and is_alone and fields.count("value") == 1

    def find_edited_facts(self) -> None:
        """Match a row that an earlier edition of the file has with one other fact."""
        if not self._new:
            return
        editions = [pk for pk, _ in self._unchanged.most_common(MAX_COMPARED)]
        earlier = unnamed_runs().filter(receipt__in=editions)
        left_out = defaultdict(list)
        for stored in stored_runs(run for run in earlier if run.pk not in self._taken):
            left_out[stored.run.source_id, frozenset(stored.values)].append(stored)
        for entry in list(self._new.values()):
            values = frozenset(values_of(entry.record))
            alike = left_out[entry.source.pk, values] if values else []
            for stored in alike[-MAX_COMPARED:]:
                comparison = compare(self._catalog, stored, entry.record)
                is_free = stored.run.pk not in self._taken and not comparison.obstacle
                if is_free and len(comparison.differences) == 1:
                    self._take_as_likely_edit(entry.place, comparison)
                    break

    def settle_likely_edits(self, *, corrects: bool) -> None:
        if corrects:
            for place, comparison in self._likely_edits.items():
                self._take_as_edited(place, comparison)
        elif self._likely_edits:
            comparisons = list(self._likely_edits.values())
            runs = _listed(each.run.pk for each in comparisons)
            change = in_words(comparisons[0].differences[0])
            self._warn(
                f"It may be an edit of {runs}: {change}. It is added as a new "
                "measurement. If it is an edit, withdraw what is new and "
                f"correct {runs}.",
                "Next time, add --correct REASON for an edit, or else --as-new.",
            )

    def warn(self) -> None:
        if self._read_otherwise:
            self._warn(
                f"An earlier release read this very file otherwise, as "
                f"{_listed(self._read_otherwise)}, so it is not added again. "
                "To publish today's reading, withdraw that first."
            )
        if self._new and (rivals := self._rivals()):
            self._warn(
                f"Some of the new figures are already in {_listed(rivals)}. "
                "If this import replaces that, withdraw it."
            )

    def _warn(self, text: str, advice: str = "") -> None:
        self.found.notices.append(Notice(text=text, advice=advice))

    def _rivals(self) -> list[int]:
        """Return the standing runs that share a figure or this file with a new one."""
        of_file = Run.everything.filter(receipt__sha256=self._sha256)
        rivals = set(of_file.values_list("pk", flat=True))
        for place in self._new.keys() & self._resembled.keys():
            rivals |= {each.run.pk for each in self._resembled[place] if each.unchanged}
        first = sorted(rivals - self._taken)[:MAX_NEW_REMEMBERED]
        standing = FigureVersion.everything.filter(until=None, withdrawn=False)
        return list(standing.filter(run__in=first).values_list("run", flat=True))

    def _take_as_known(
        self, entry: _Entry, run: Run, outdated: Iterable[FigureVersion] = ()
    ) -> None:
        self.found.known[entry.place] = run.pk
        self._taken.add(run.pk)
        self._unchanged[run.receipt_id] += len(entry.record.figures)
        self.found.outdated += outdated

    def _take_as_likely_edit(self, place: int, comparison: Comparison) -> None:
        self._likely_edits[place] = comparison
        self._taken.add(comparison.run.pk)
        del self._new[place]

    def _take_as_edited(self, place: int, comparison: Comparison) -> None:
        self.found.edited[place] = comparison.run.pk
        self.found.differences += comparison.differences
        self._taken.add(comparison.run.pk)
        self.found.outdated += comparison.outdated

    def _read_by_earlier_rules(self, run: Run) -> bool:
        """Return whether the run came from this very file, by another reader."""
        now = self._provenance.format
        is_earlier = run.format != now.name or run.format_version < now.version
        return is_earlier and run.receipt.sha256 == self._sha256


def _listed(run_ids: Iterable[int]) -> str:
    ids = sorted(set(run_ids))
    named = ", ".join(str(pk) for pk in ids[:MAX_NAMED])
    if len(ids) > MAX_NAMED:
        return f"{counted(len(ids), 'run')} ({named} and more)"
    return f"run {named}" if len(ids) == 1 else f"runs {named}"
