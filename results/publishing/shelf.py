"""Looks stored runs up by their setup and values, so that a record meets only a few."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from decimal import Decimal
from typing import Any

from django.db.models import QuerySet
from django.db.models.functions import Left

from results.core.batches import batched
from results.core.records import RunData
from results.models import FigureVersion, Run
from results.publishing.differences import RUN_FACTS, StoredRun, stored_runs

KEY_LENGTH = 16  # of a key that is the start of a digest
MAX_COMPARED = 20  # of the runs that a record resembles, the newest
SETUP_COLUMNS = ("source", *RUN_FACTS)

Setup = tuple[Any, ...]  # the values of SETUP_COLUMNS


class Shelf:
    def __init__(self, runs: Iterable[Run]) -> None:
        self._runs: dict[tuple[Setup, Decimal | None], list[StoredRun]]
        self._runs = defaultdict(list)
        for stored in stored_runs(runs):
            for setup in stored.setups:
                self._runs[setup, None].append(stored)
                for value in stored.values:
                    self._runs[setup, value].append(stored)
                    self._runs[setup[:3], value].append(stored)

    def resembling(self, setup: Setup, record: RunData) -> list[StoredRun]:
        """Return the setup's runs that share a value with a record, then its newest."""
        newest = self._newest(setup, None)[::-1]
        return list(dict.fromkeys(self._sharing_a_value(setup, record) + newest))

    def of_model_on_machine(self, setup: Setup, record: RunData) -> list[StoredRun]:
        """Return runs that share a value, whatever their engine, quant or config."""
        return self._sharing_a_value(setup[:3], record)

    def _sharing_a_value(self, setup: Setup, record: RunData) -> list[StoredRun]:
        shared: Counter[StoredRun] = Counter()
        for value in values_of(record):
            shared.update(self._newest(setup, value))
        return [stored for stored, _ in shared.most_common(MAX_COMPARED)]

    def _newest(self, setup: Setup, value: Decimal | None) -> list[StoredRun]:
        return self._runs.get((setup, value), [])[-MAX_COMPARED:]


def with_receipts() -> QuerySet[Run]:
    runs = Run.everything.select_related("receipt").defer("receipt__content")
    return runs.order_by("pk")


def unnamed_runs() -> QuerySet[Run]:
    return with_receipts().filter(key=Left("digest", KEY_LENGTH))


def runs_of_setups(setups: Collection[Setup]) -> Iterator[Run]:
    """Yield the unnamed runs that have, or once had, one of these setups."""
    # A name that the catalog lacks stands in place of an id.
    wanted = {setup for setup in setups if isinstance(setup[1], int)}
    figures = FigureVersion.everything.all()
    for index, column in enumerate(SETUP_COLUMNS):
        if column not in ("hardware", "gpu_count"):  # IN never matches their nulls
            among = {setup[index] for setup in wanted}
            figures = figures.filter(**{f"{column}__in": among})
    rows = figures.values_list("run", *SETUP_COLUMNS).distinct()
    run_ids = {row[0] for row in rows if row[1:] in wanted}
    for batch in batched(sorted(run_ids)):
        yield from unnamed_runs().filter(pk__in=batch)


def values_of(record: RunData) -> list[Decimal]:
    return [figure.value for figure in record.figures if figure.value is not None]
