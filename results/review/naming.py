"""Finds the names that a text mentions, however it spaces and hyphenates them."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Mapping

# A word, in which a point between digits counts as in "v1.5", or any other one sign.
# Only ASCII makes words, since Chinese puts no space around a name.
PIECE = re.compile(r"[a-z0-9]+(?:(?<=\d)\.\d[a-z0-9]*)*|[^\s_-]")


def names_in(text: str, keys: Iterable[str]) -> set[str]:
    """Return the name keys that the text has whole, and not inside a longer name."""
    pieces = PIECE.findall(unicodedata.normalize("NFKC", text).casefold())
    sorted_keys = sorted(keys)
    found = set()
    covered_until = 0
    for start in range(len(pieces)):
        end = _end_of_longest_name(pieces, start, sorted_keys)
        if end > max(start, covered_until):
            found.add("".join(pieces[start:end]))
            covered_until = end
    return found


def ids_named_in(text: str, ids_by_key: Mapping[str, int]) -> set[int]:
    return {ids_by_key[key] for key in names_in(text, ids_by_key)}


def _end_of_longest_name(pieces: list[str], start: int, sorted_keys: list[str]) -> int:
    """Return where the longest name from that piece on ends, or else `start`."""
    end = start
    spelled = ""
    for position in range(start, len(pieces)):
        spelled += pieces[position]
        index = bisect_left(sorted_keys, spelled)
        if index == len(sorted_keys) or not sorted_keys[index].startswith(spelled):
            break
        if sorted_keys[index] == spelled:
            end = position + 1
    return end
