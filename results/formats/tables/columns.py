"""What a wide table's columns hold, where their cells or neighbours must tell.

Version 1 of the wide table is replayed with these rules, so they may not change.
"""

import re

from results.core.vocabulary import frozen
from results.formats.tables import headings

LENGTHS = {"prefill_tps": "prompt_tokens", "decode_tps": "output_tokens"}
BATCH_HEADINGS = {"b", "bs", "batch", "batch_size", "parallel", "parallel_slots"}
# A ratio or a spread, told by signs that heading_key drops. Only the last of several
# signs is followed to the end, or a long run of them would take quadratic time.
COMPARISON = re.compile(r"%|×[^\w×]*+$|^(?>[^(]*±)\W*+$")
# A GPU's load, its number, or whether it ran.
NOT_A_GPU = re.compile(r"[\d.]+ ?%.*|\d|yes|no|true|false|\W+", re.IGNORECASE)
NUMBER_OR_SPEED = re.compile(r"[\d.,]+( ?[a-z]+/s)?")
ROUND_LENGTHS = {str(2**power) for power in range(4, 21)}

Columns = dict[str, list[str]]  # the cells that are not blank, by heading_key


def meaning_of(key: str, heading: str, columns: Columns) -> str:
    if COMPARISON.search(heading):
        return ""
    if "s_tg_t_s" in columns:
        if key == "b":  # llama-batched-bench
            return "concurrency"
        if key == "n_kv" and "b" not in columns:  # llama-sweep-bench, with no batch
            return "depth"
    meaning = headings.meaning(key)
    if meaning in LENGTHS and key.isalpha() and _holds_lengths(key, columns):
        return LENGTHS[meaning]
    return meaning if _cells_fit(meaning, columns[key]) else ""


def _cells_fit(column: str, cells: list[str]) -> bool:
    """Return whether the cells hold what the results sheet means by this column.

    People use its headings for other things: a repetition, a speed, a command's flags.
    """
    if column in ("run", "baseline"):
        return not any(NUMBER_OR_SPEED.fullmatch(cell) for cell in cells)
    if column == "hardware":
        return not cells or not all(NOT_A_GPU.fullmatch(cell) for cell in cells)
    if column == "flags":
        words = re.findall(r"[^\s,;]+", " ".join(cells).lower())
        return all(word in frozen.FLAGS for word in words)
    if column == "protocol":
        return all(cell.lower() in frozen.PROTOCOLS for cell in cells)
    return True


def machine_column(meanings: dict[str, str], columns: Columns) -> str:
    for key in headings.MACHINE_HEADINGS:
        if key in columns and key not in meanings and _holds_names(columns[key]):
            return key
    return ""


def _holds_names(cells: list[str]) -> bool:
    """Return whether the cells are names, and not a CPU's load or a system prompt."""
    return all(len(cell) <= 200 and re.search(r"[^\W\d]", cell) for cell in cells)


def _holds_lengths(key: str, columns: Columns) -> bool:
    """Return whether a bare PP or TG heads the workload, and not a speed."""
    if not columns[key] or not all(cell.isdigit() for cell in columns[key]):
        return False
    speeds = [other for other in columns if headings.RATE.search(other)]
    if any(headings.meaning(speed) == headings.meaning(key) for speed in speeds):
        return True
    if "pp" in columns and "tg" in columns:
        return ROUND_LENGTHS.issuperset(columns["pp"] + columns["tg"])
    return False


def has_many_streams(meanings: dict[str, str], columns: Columns) -> bool:
    for key, cells in columns.items():
        if meanings.get(key) == "concurrency" or key in BATCH_HEADINGS:
            if any(re.search(r"[2-9]|\d\d", cell) for cell in cells):
                return True
    return False
