"""What each column of a table seems to hold, and how sure that is."""

import re

from results.core.vocabulary.metrics import METRICS
from results.formats.plan import IGNORE
from results.formats.tables import columns as by_cells
from results.formats.tables import conditions, headings
from results.formats.tables.grid import heading_key
from results.formats.tables.plans import figure_cells, names
from results.formats.tables.plans.heading_words import (
    GUESSES,
    MACHINE,
    count_in,
    is_label_of_speed,
    matching,
    meaning_of,
    read_heading,
)
from results.formats.tables.plans.metric_guesses import (
    find_totals,
    guess_figures,
    guess_matrix,
)
from results.formats.tables.plans.suggestions import (
    BY_TITLE_WHY,
    SAMPLE,
    Certainty,
    Columns,
    Suggestion,
)

SETTING = re.compile(
    r"(n_|u)?batch(_size)?|bs|(n_|num_|cpu_)?threads|ngl|(n_)?gpu_layers|gpu_cores"
    r"|fa|flash_att(n|ention)|kv_(cache_)?d?type|tp|tensor_parallel(_size)?"
    r"|request_rate|qps|power_limit(_w)?|driver(_version)?"
)
DERIVED = re.compile(
    r"(^|_)(per_(watt|w|joule|dollar)|retained|words_s|speedup|ratio|efficiency)(_|$)"
)
# The catalog holds these.
OF_THE_MODEL = re.compile(
    r"origin|(active_)?param(eter)?s|active|type|arch(itecture)?|built_on|attention"
)
OF_THE_MODEL_WHY = "It seems to describe the model."


def suggest(columns: Columns, settled: dict[int, Suggestion]) -> list[Suggestion]:
    """Return a suggestion for each column, around those that are settled."""
    for index, suggestion in settled.items():
        columns.suggestions[index] = suggestion
    for index in columns.undecided():
        _by_heading(columns, index)
    _find_machine(columns)
    _find_label(columns)
    _find_test(columns)
    for index in columns.undecided():
        _guess(columns, index)
    if not columns.hold_figures():
        guess_matrix(columns)
    find_totals(columns)
    return columns.suggestions


def _by_heading(columns: Columns, index: int) -> None:
    heading, key = columns.headings[index], columns.keys[index]
    suggestion = columns.suggestions[index]
    read = read_heading(heading)
    meaning = by_cells.meaning_of(key, heading, columns.by_key)
    if not meaning and not headings.meaning(key):
        meaning = "" if by_cells.COMPARISON.search(heading) else read.meaning
    if meaning:
        gives = read.gives if meaning in METRICS else {}
        suggestion.take("certain", "Its heading says so.", meaning, **gives)
    elif SETTING.fullmatch(key):
        suggestion.take("certain", "Its heading names a setting.", "setting")
    elif matching(GUESSES, key) == "total_s" and _all_give_units(columns, index):
        suggestion.take("certain", "Its heading and cells say so.", "total_s")


def _all_give_units(columns: Columns, index: int) -> bool:
    cells = columns.cells[index]
    return bool(cells) and all(re.search(r"\d ?m?s$", cell[-9:]) for cell in cells)


def _find_machine(columns: Columns) -> None:
    if columns.holding("hardware"):
        return
    taken = {
        key: each.column.holds
        for key, each in zip(columns.keys, columns.suggestions, strict=True)
        if each.certainty != "unknown"
    }
    if key := by_cells.machine_column(taken, columns.by_key):
        why = "No other column names the hardware."
        columns.suggestions[columns.keys.index(key)].take("certain", why, "hardware")


def _find_label(columns: Columns) -> None:
    """Tell a label for the prompt's length, such as 4K, from allocated context."""
    contexts, prompts = columns.holding("context"), columns.holding("prompt_tokens")
    if not contexts or not prompts:
        return
    width = max(contexts[0], prompts[0])
    for table in columns.tables:
        for _, cells in table.rows:
            if len(cells) > width and conditions.is_label_for(
                count_in(cells[contexts[0]]), count_in(cells[prompts[0]])
            ):
                why = "It is close to the prompt's length."
                columns.suggestions[contexts[0]].take("certain", why, "prompt_label")
                return


def _find_test(columns: Columns) -> None:
    """Find one column of speeds, beside one that says which each row holds."""
    speeds = [
        index
        for index in columns.undecided()
        if _is_bare_speed(columns, index) or columns.keys[index] in ("value", "result")
    ]
    tests = columns.holding("test") or [
        index
        for index in columns.undecided() + columns.holding("scenario")
        if _are_tests(columns, index)
    ]
    if len(speeds) == 1 and len(tests) == 1:
        why = "The test column says which speed each row holds."
        columns.suggestions[speeds[0]].take("certain", why, "figure")
    elif len(speeds) == 1 and not tests and columns.titles_name_metric(speeds[0]):
        is_sure = columns.test_levels and not columns.has_streams()
        certainty: Certainty = "certain" if is_sure else "guess"
        columns.suggestions[speeds[0]].take(certainty, BY_TITLE_WHY, "figure")
    if len(tests) == 1 and columns.holding("figure"):
        columns.suggestions[tests[0]].take("certain", "Its cells name speeds.", "test")


def _is_bare_speed(columns: Columns, index: int) -> bool:
    key = headings.without_mean(columns.keys[index])
    return bool(key) and not headings.RATE.sub("", key).strip("_")


def _are_tests(columns: Columns, index: int) -> bool:
    sample = columns.cells[index][:SAMPLE]
    return 2 * sum(map(is_label_of_speed, sample)) > len(sample)


def _guess(columns: Columns, index: int) -> None:
    key, suggestion = columns.keys[index], columns.suggestions[index]
    read = read_heading(columns.headings[index])
    if DERIVED.search(key):
        has_marks = any(
            figure_cells.split_marks(cell).marks for cell in columns.cells[index]
        )
        why = "It seems to be computed from other columns."
        suggestion.take("guess", why, "marks" if has_marks else IGNORE)
    elif OF_THE_MODEL.fullmatch(key):
        suggestion.take("guess", OF_THE_MODEL_WHY, IGNORE)
    elif columns.are_figures(index):
        guess_figures(columns, index, read)
    else:
        _guess_names(columns, index)


def _guess_names(columns: Columns, index: int) -> None:
    """Guess at "Model · hardware", and at "Model · Card A"."""
    suggestion = columns.suggestions[index]
    first, second = names.two_names(columns.headings[index])
    holds, then = meaning_of(heading_key(first)), meaning_of(heading_key(second))
    if holds not in ("model", "hardware") or columns.holding(holds):
        return
    if then in ("model", "hardware", "quant", "engine"):
        suggestion.take("guess", "Each cell seems to hold two names.", holds)
        suggestion.column.then = then
    else:
        gives = {"hardware": second} if MACHINE.search(second) else {}
        suggestion.take("guess", "Its heading starts so.", holds, **gives)
