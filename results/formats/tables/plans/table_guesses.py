"""What a table's titles, marks, names and metrics suggest about the whole of it."""

import re
from collections.abc import Callable

from results.core.records import usual_engine
from results.core.vocabulary import frozen
from results.core.vocabulary.metrics import METRICS
from results.formats.plan import FIELDS, IGNORE, UNDECIDED, TablePlan
from results.formats.tables import headings, quantities
from results.formats.tables.cells import tidied
from results.formats.tables.grid import heading_key
from results.formats.tables.plans import (
    figure_cells,
    layout,
    names,
    titles,
)
from results.formats.tables.plans.heading_words import (
    MACHINE,
    SHAPE,
    metric_of_label,
    read_heading,
)
from results.formats.tables.plans.layout import Table
from results.formats.tables.plans.rows import TEST

MOST_MARKS = 20
MOST_TESTS = 50
MOST_SETTINGS = 5
LONGEST_SETTING = 40
MODEL_SIZE = re.compile(r"\d ?b\b|llama|qwen|gemma|mistral|phi|gpt|deepseek", re.I)
ABOUT_A_PAGE = re.compile(r"benchmark|result|speed|\b(on|with|the|of)\b", re.I)
WORD_AT_END = re.compile(r"(?<=\d )[a-zA-Z]{2,12}$")
WORD_MARKS = {"cap": "power_capped", "capped": "power_capped", "cut": "skipped"}
# A column like these is a result or a repetition's number, and so no setting.
NO_SETTING = re.compile(
    r"(^|_)(latency|time|duration|ttft|tpot|itl|p\d\d|std\w*|min|max|median|mean|avg"
    r"|used|usage|util\w*|temp|vram|memory|tokens|errors?|ms|s|id|url|link)(_|$)"
    r"|^(run|trial|rep|repeat|repetition|iter|iteration|attempt|no|index|rank|)$"
)


def has_metrics_as_rows(table: Table) -> bool:
    """Return whether the first column names metrics, and the header names none."""
    keys = [heading_key(heading) for heading in table.headings]
    if len(table.rows) > 100 or any(headings.RATE.search(key) for key in keys[1:]):
        return False
    if {read_heading(cell[:200]).meaning for cell in table.headings[1:]} - {"", "note"}:
        return False
    labels = [row.cells[0][:200] for row in table.rows]
    return any(read_heading(label).meaning in METRICS for label in labels)


def kind_of_names(texts: list[str], taken: set[str]) -> str:
    """Return what titles or labels seem to give, unless a column gives that."""
    texts = [text.rpartition(": ")[2] for text in texts if len(text) <= 80]
    tests: dict[str, Callable[[str], object]] = {
        "quant": names.QUANT.fullmatch,
        "shape": SHAPE.fullmatch,
        "engine": lambda text: usual_engine(text) in frozen.ENGINES,
        "hardware": MACHINE.search,
        "model": MODEL_SIZE.search,
    }
    for kind, is_such in tests.items():
        matching = [
            text for text in texts if is_such(text) and not ABOUT_A_PAGE.search(text)
        ]
        if kind not in taken and 2 * len(matching) > len(texts):
            return kind
    return UNDECIDED


def find_test_levels(tables: list[Table]) -> list[int]:
    """Return the levels whose titles name a test and nothing else, if they name one."""
    levels = []
    for level, texts in enumerate(layout.titles_by_level(tables)):
        tests = [test for test in map(titles.read_title, texts) if test.is_named]
        are_quants = all(map(names.quant_in_title, texts))
        if tests and not are_quants and not any(test.has_more for test in tests):
            levels.append(level)
    return levels


def guess_titles(
    tables: list[Table], plan: TablePlan, already_set: set[str], test_levels: list[int]
) -> list[str]:
    taken = already_set | plan.given
    kinds = []
    for level, texts in enumerate(layout.titles_by_level(tables)):
        kind = "test" if level in test_levels else kind_of_names(texts, taken)
        if kind == "quant" and not all(map(names.quant_in_title, texts)):
            kind = "test"  # it reads each title for what that one says
        if not kind and any(_adds_to_test(text, plan) for text in texts):
            kind = "test"
        kinds.append(kind)
        taken.add(kind)
    return kinds


def _adds_to_test(title: str, plan: TablePlan) -> bool:
    test = titles.read_title(title)
    is_needed = "figure" in plan.given and "test" not in plan.given
    return bool(test.gives.keys() - plan.given or (test.metric and is_needed))


def guess_protocol(plan: TablePlan) -> str:
    given = plan.given
    stated = {column.gives.get("protocol") for column in plan.columns}
    if "bench" in stated:
        return "bench"
    if "protocol" in given:
        return ""
    if "spilled_gib" in given:
        return "spill"
    if given & METRICS.keys() == {"kv_kib_per_token"}:
        return "footprint"
    if {"total_s", "total_tokens", "live_tps"} <= given:
        return "suite"
    if {"concurrency", "total_output_tps"} <= given:
        return "concurrency"
    if any(column.then == "power_w" for column in plan.columns):
        return "sustained"
    depths = {column.gives.get("depth") for column in plan.columns} - {None}
    return "depth" if len(depths) > 1 else ""


def has_remarks_in_names(tables: list[Table], plan: TablePlan) -> bool:
    for index, column in enumerate(plan.columns):
        if column.holds in ("model", "hardware", "quant"):
            for cell in layout.cells_under(tables, index):
                name = figure_cells.split_marks(cell).text
                if names.without_remark(name)[1] or names.without_quant(name)[1]:
                    return True
    return False


def find_marks(tables: list[Table], plan: TablePlan) -> dict[str, str]:
    """Return the signs and words that end the table's cells, each as a mere note."""
    marks: dict[str, str] = {}
    for index, column in enumerate(plan.columns):
        if column.holds_figures or column.holds in (
            "marks",
            "model",
            "hardware",
            "quant",
        ):
            for cell in layout.cells_under(tables, index):
                text, signs = figure_cells.split_marks(cell)
                if column.holds_figures and (word := _word_mark(text)):
                    is_alone = word == text and len(cell) <= 30
                    mark = cell if is_alone else word
                    marks.setdefault(mark, WORD_MARKS.get(word.lower(), "note"))
                    signs = [] if is_alone else signs
                for sign in signs:
                    marks.setdefault(sign[:30], "note")
    return dict(list(marks.items())[:MOST_MARKS])


def _word_mark(text: str) -> str:
    """Return a word that is neither a unit nor a known outcome, alone or at the end."""
    at_end = WORD_AT_END.search(text[-20:])
    word = at_end[0] if at_end else text
    if len(word) > 12 or not word.isalpha() or figure_cells.is_blank(word):
        return ""
    is_known = figure_cells.is_unit(tidied(word)) or quantities.outcome_named(
        tidied(word)
    )
    return "" if is_known or word.lower() in ("nan", "inf", "infinity") else word


def find_tests(tables: list[Table], plan: TablePlan) -> dict[str, str]:
    """Return the metric that each label in a test column certainly names."""
    tests = {}
    for index, column in enumerate(plan.columns):
        if column.holds == "test":
            for label in dict.fromkeys(layout.cells_under(tables, index)):
                metric = metric_of_label(label)
                if metric and len(label) <= 200 and not TEST.fullmatch(label.lower()):
                    tests[label] = metric
    return dict(list(tests.items())[:MOST_TESTS])


def tell_rows_apart(
    tables: list[Table], plan: TablePlan, spare: list[int]
) -> list[int]:
    """Keep as settings the spare columns and titles by which alone some rows differ.

    Return those columns.
    """
    naming = [
        index
        for index, column in enumerate(plan.columns)
        if column.holds in (*FIELDS, "setting", "test", "prompt_label")
        and column.holds not in ("note", "n", "flags")
    ]
    measuring = [
        index for index, column in enumerate(plan.columns) if column.holds_figures
    ]
    named_levels = [
        level
        for level, kind in enumerate(plan.titles)
        if kind not in (UNDECIDED, IGNORE)
    ]
    alike: dict[tuple[str, ...], list[tuple[Table, list[str]]]] = {}
    for table in tables:
        above = _pick(table.titles, named_levels)
        for _, cells in table.rows:
            if not all(map(figure_cells.is_blank, _pick(cells, measuring))):
                alike.setdefault(above + _pick(cells, naming), []).append(
                    (table, cells)
                )
    clashes = [rows for rows in alike.values() if len(rows) > 1]

    for level, kind in enumerate(plan.titles):
        for rows in clashes if kind == UNDECIDED else ():
            if len({_pick(table.titles, [level]) for table, _ in rows}) > 1:
                plan.titles[level] = "setting"
    settings = [
        index
        for index in spare
        if _may_be_a_setting(tables, index)
        and any(
            len({_pick(cells, [index]) for _, cells in rows}) > 1 for rows in clashes
        )
    ][:MOST_SETTINGS]
    for index in settings:
        plan.columns[index].holds = "setting"
    return settings


def _pick(cells: list[str], indexes: list[int]) -> tuple[str, ...]:
    return tuple(cells[index] if index < len(cells) else "" for index in indexes)


def _may_be_a_setting(tables: list[Table], index: int) -> bool:
    key = heading_key(tables[0].headings[index])
    if (
        NO_SETTING.search(key)
        or headings.RATE.search(key)
        or len(key) > LONGEST_SETTING
    ):
        return False
    cells = layout.cells_under(tables, index)
    if any(len(cell) > LONGEST_SETTING for cell in cells):
        return False
    measured = [cell for cell in cells if re.match(r"\W?\d+([.,]\d| ?%)", cell)]
    return 2 * len(measured) <= len(cells)
