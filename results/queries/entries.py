"""Finds the models and machines that a reader's words mean."""

from results.core.naming.resolving import Names
from results.core.records import name_key
from results.queries.catalog_index import CatalogIndex

MAX_SEARCH_WORDS = 8


def search_parts(words: str) -> list[str]:
    return [name_key(word) for word in words.split()[:MAX_SEARCH_WORDS]]


def with_all(parts: list[str], texts: dict[int, str]) -> list[int]:
    return [pk for pk, text in texts.items() if all(part in text for part in parts)]


def meant(words: str, names: Names) -> list[int]:
    """Return the entry that a driver's or a repository's name stands for, if any."""
    entry = names.find(words)
    return [entry.id] if entry else []


def models_matching(words: str, catalog: CatalogIndex) -> list[int]:
    found = with_all(search_parts(words), catalog.model_texts)
    return found or meant(words, catalog.model_names)


def machines_matching(words: str, catalog: CatalogIndex) -> list[int]:
    found = with_all(search_parts(words), catalog.machine_texts)
    return found or meant(words, catalog.machine_names)
