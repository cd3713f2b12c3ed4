"""Which metric a column of figures holds, where its heading does not settle it."""

import re

from results.core.vocabulary.metrics import METRICS
from results.formats.plan import IGNORE
from results.formats.tables import columns as by_cells
from results.formats.tables import headings
from results.formats.tables.grid import heading_key
from results.formats.tables.plans import figure_cells, names
from results.formats.tables.plans.heading_words import (
    GUESSES,
    MACHINE,
    Heading,
    count_in,
    matching,
    meaning_of,
    metric_in_words,
    name_and_rest,
    read_heading,
)
from results.formats.tables.plans.suggestions import (
    BY_TITLE_WHY,
    SAMPLE,
    Columns,
)

METHOD = re.compile(r"\b(live|bench)\b", re.IGNORECASE)
PAIR = re.compile(r" [@/] ")


def guess_figures(columns: Columns, index: int, read: Heading) -> None:
    suggestion = columns.suggestions[index]
    if by_cells.COMPARISON.search(columns.headings[index]):
        return
    rest, gives = read.rest, dict(read.gives)
    if method := METHOD.search(rest):
        gives["protocol"] = method[1].lower()
        rest = METHOD.sub("", rest).strip()
    name, rest = name_and_rest(rest)
    metrics = _metrics_in(columns, index, rest)
    if gives.get("protocol") == "live" and metrics[0] == "decode_tps":
        metrics[0] = "live_tps"

    if columns.holding("kv_kib_per_token") and columns.headings[index].startswith("@"):
        suggestion.take("guess", "It seems to follow from the KV per token.", IGNORE)
    elif metrics[0]:
        if name:
            gives[_kind_of(columns, name)] = name
        if metrics[0] == "kv_gib" and "depth" in gives:
            gives["context"] = _allocated(gives.pop("depth"))
        why = "Its heading suggests it, but does not settle it."
        suggestion.take("guess", why, metrics[0], **gives)
        suggestion.column.then = "".join(metrics[1:])
    elif gives and not rest and index:
        _guess_sequel(columns, index, gives)


def _guess_sequel(columns: Columns, index: int, gives: dict[str, str]) -> None:
    """Guess that "@ 32K" holds what "decode @ 0" before it does."""
    before, suggestion = (
        columns.suggestions[index - 1].column,
        columns.suggestions[index],
    )
    if before.holds_figures and gives.keys() & before.gives.keys():
        why = "It seems to continue the column before it."
        suggestion.take("guess", why, before.holds, **before.gives | gives)
        suggestion.column.then = before.then


def _metrics_in(columns: Columns, index: int, words: str) -> list[str]:
    """Return the metric of a column, or of each half of its cells."""
    is_bare = headings.RATE.fullmatch(heading_key(words))
    if is_bare and columns.titles_name_metric(index):
        return ["figure"]
    metrics = [_metric_for(columns, half) for half in PAIR.split(words, maxsplit=1)]
    return metrics if all(metrics) else [_metric_for(columns, words)]


def _metric_for(columns: Columns, words: str) -> str:
    key = heading_key(words)
    meaning = meaning_of(key) or matching(GUESSES, key)
    if meaning:
        return meaning if meaning in METRICS else ""
    unit = re.sub(r"_?inputs_s", "", headings.without_mean(key))
    if not unit or headings.RATE.sub("", unit).strip("_"):
        return ""
    if columns.has_streams():
        return "total_output_tps"
    is_whole_workload = columns.holding("total_s") and columns.holding("total_tokens")
    return "live_tps" if is_whole_workload else "decode_tps"


def _kind_of(columns: Columns, name: str) -> str:
    """Return whether a name in a heading is more likely hardware or a model."""
    if columns.holding("hardware"):
        return "model"
    return "hardware" if columns.holding("model") or MACHINE.search(name) else "model"


def guess_matrix(columns: Columns) -> None:
    """Guess that machines, models, quants or depths are the columns."""
    table = columns.tables[0]
    metric = metric_in_words([table.caption, *table.titles, columns.headings[0]])
    why = f"The words above the table suggest {metric}."
    if columns.titles_name_metric(0):
        metric, why = "figure", BY_TITLE_WHY
    elif not metric:
        metric = "total_output_tps" if columns.has_streams() else "decode_tps"
        why = "Nothing says which figure this is. It is most often this one."
        if not (columns.holding("model") or columns.holding("hardware")):
            return
    for index in filter(columns.are_figures, columns.undecided()):
        read = read_heading(columns.headings[index])
        gives = dict(read.gives)
        if names.COUNT.fullmatch(read.rest):
            gives["depth"] = read.rest
        elif read.rest and columns.holding("model") and columns.holding("hardware"):
            continue
        elif read.rest:
            gives[_kind_of(columns, read.rest)] = read.rest
        columns.suggestions[index].take("guess", why, metric, **gives)


def find_totals(columns: Columns) -> None:
    """Take an output speed as all streams', wherever a table has several."""
    has_streams = columns.has_streams()
    for index in columns.holding("decode_tps"):
        suggestion, key = columns.suggestions[index], columns.keys[index]
        if suggestion.certainty == "confirmed" or not headings.sums_streams(key):
            continue
        streams = count_in(suggestion.column.gives.get("concurrency", "")) or 1
        implied = _streams_implied(columns, index)
        if has_streams or streams > 1 or (implied or 0) > 1.5:
            why = "It is taken as all streams together."
            suggestion.take(suggestion.certainty, why, "total_output_tps")
        elif "output_token_throughput" in key and implied is None:
            if not columns.holding("concurrency"):
                why = "Load tests mean all streams together by this heading."
                suggestion.take("guess", why, "total_output_tps")


def _streams_implied(columns: Columns, index: int) -> float | None:
    """Return the most streams that a speed and the time per token imply."""
    implied = []
    for other in columns.holding("tpot_ms"):
        factor = figure_cells.factor_in(columns.headings[other], "ms")
        for _, cells in columns.tables[0].rows[:SAMPLE]:
            pair = cells[index : index + 1] + cells[other : other + 1]
            numbers = [cell for cell in pair if re.fullmatch(r"\d{1,9}(\.\d+)?", cell)]
            if factor and len(numbers) == 2:
                implied.append(float(numbers[0]) * float(numbers[1]) * float(factor))
    return max(implied) / 1000 if implied else None


def _allocated(label: str) -> str:
    """Return 131072 for 131K, which is how people round a context's size."""
    count = count_in(label) or 0
    for power in range(10, 24):
        if count == 2**power // 1000 * 1000:
            return str(2**power)
    return label
