"""Maps a reader's own words for a setup to those that the site's menus have."""

from collections.abc import Sequence
from typing import NamedTuple

from results.core.errors import RefusalError
from results.core.records import RunData, name_key
from results.publishing.importing import ReadFile
from results.queries.catalog_index import CatalogIndex, catalog_index

CATALOG_COLUMNS = ("model", "hardware")
COLUMNS = (*CATALOG_COLUMNS, "quant", "engine", "config")


class Filing(NamedTuple):
    """What a report says in one column, and what the site would call that."""

    column: str
    reported: str
    proposed: str  # blank if the catalog has no such entry
    is_new: bool  # to the site's menus


def filings(runs: Sequence[RunData]) -> list[Filing]:
    """Return a filing for each column in which the runs all say the same."""
    catalog = catalog_index()
    found = []
    for column in COLUMNS:
        said = {getattr(run, column) for run in runs}
        if len(said) != 1 or not (reported := said.pop()):
            continue
        if column in CATALOG_COLUMNS:
            entry = _entry_meant(column, reported, catalog)
            found.append(Filing(column, reported, entry, is_new=not entry))
        else:
            is_new = reported not in catalog.spellings[column]
            found.append(Filing(column, reported, reported, is_new))
    return found


def _entry_meant(column: str, name: str, catalog: CatalogIndex) -> str:
    names = catalog.model_names if column == "model" else catalog.machine_names
    entry = names.find(name)
    return entry.name if entry else ""


def require_entries(file: ReadFile) -> None:
    """Refuse a file that would add a name to the catalog."""
    catalog = catalog_index()
    for run in file.of(RunData):
        for name, known in (
            (run.model, catalog.models),
            (run.hardware, catalog.hardware),
        ):
            if name and name_key(name) not in known:
                raise RefusalError(
                    f"{name!r} is not in the catalog. Choose the entry that it means, "
                    "or have an admin add it first."
                )
