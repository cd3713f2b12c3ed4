"""The runs that an earlier release made of the very file that is being imported."""

from collections.abc import Collection
from decimal import Decimal

from results.core.records import RunData, sha256
from results.models import Run
from results.publishing.differences import stored_runs
from results.publishing.runs import Provenance
from results.publishing.shelf import values_of, with_receipts

# Not the plan or the encoding, which the site may have worked out by itself.
GIVEN_OPTIONS = ("set", "adopt", "pinned_build", "run_key")


class FirstReading:
    """Today's reader may find other facts in a file, so only its bytes tell it."""

    def __init__(self, provenance: Provenance) -> None:
        runs = with_receipts().filter(receipt__sha256=sha256(provenance.content))
        now = provenance.format
        earlier = runs.exclude(format=now.name, format_version__gte=now.version)
        alike = (run for run in earlier if _has_same_options(run, provenance))
        self.run_ids: set[int] = set()
        self.kept: set[int] = set()  # neither withdrawn nor rejected
        self._by_value: dict[Decimal, int] = {}
        for stored in stored_runs(alike):
            self.run_ids.add(stored.run.pk)
            if stored.stands or stored.run.status == Run.Status.HELD:
                self.kept.add(stored.run.pk)
                self._by_value.update(dict.fromkeys(stored.values, stored.run.pk))
        self._first_kept = min(self.kept, default=0)

    def run_for(self, record: RunData) -> int:
        """Return a kept run that has one of the record's values, or else the first."""
        for value in values_of(record):
            if value in self._by_value:
                return self._by_value[value]
        return self._first_kept

    def read_otherwise(self, matched: Collection[int]) -> set[int]:
        """Return the kept runs that today's reading does not have."""
        return self.kept.difference(matched)


def _has_same_options(run: Run, provenance: Provenance) -> bool:
    given = provenance.options.stated()
    return all(run.import_options.get(key) == given.get(key) for key in GIVEN_OPTIONS)
