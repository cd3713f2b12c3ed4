"""What each column of a table seems to hold, and how sure that is."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal, NamedTuple

from results.core.vocabulary.metrics import METRICS
from results.formats.plan import IGNORE, ColumnPlan
from results.formats.tables import columns as by_cells
from results.formats.tables import conditions, headings, numerals, quantities
from results.formats.tables.cells import tidied
from results.formats.tables.grid import heading_key
from results.formats.tables.plans import figure_cells, layout, names, titles
from results.formats.tables.plans.layout import Table
from results.formats.tables.plans.rows import TEST

Certainty = Literal["certain", "guess", "unknown", "confirmed"]

SAMPLE = 200  # cells of a column that a guess looks at
# Beside the patterns in `headings`, which the format's first version fixes.
MORE_PATTERNS = {
    "kv_kib_per_token": r"(kv(_cache)?_)?(kib_(per_)?tok(en)?|(per_)?tok(en)?_kib)",
    "kv_gib": r"kv(_cache)?(_size)?_gib",
    "weights_gib": r"weights(_on_disk|_size)?_gib|weights_on_disk",
    "spilled_gib": r"spill(ed)?(_to(_host)?_ram)?_gib|spilled_to(_host)?_ram",
    "idle_power_w": r"idle_(power(_w|_watts)?|watts|w)",
    "power_w": r"power(_draw)?_[mk]w",
    "concurrency": (
        r"((n|no|num|number_of|max|concurrent|parallel|simultaneous|active|virtual)_)*"
        r"(clients|users|streams)|(client|user|stream)_count|(num_)?concurrency(_level)?"
        r"|(num_|max_)?(concurrent|simultaneous|in_flight)_(requests|sessions|connections)"
    ),
}
GUESSES = {
    "total_s": r"total_(time|duration)|wall_time(_s)?",
    "response_tokens": r"(avg|average|mean)_(response|answer)(_length|_tokens)?",
    "kv_gib": r"kv(_cache)?(_size)?",
}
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
BY_TITLE_WHY = "The words above each table name its metric."
SERVING = re.compile(r"request_(rate|throughput)|(^|_)(qps|rps|req_s)(_|$)")
MACHINE = re.compile(
    r"\b(rtx|gtx|rx|radeon|geforce|nvidia|amd|intel|apple|arc|ryzen|epyc|xeon|strix|dgx"
    r"|jetson|mac\w*|m[1-9]|mi\d{2,3}\w?|g?[abhlrtvp]\d{1,4}[gs]?|[2-5]0[5-9]0)\b"
    r"|\b\d+ ?gb\b",
    re.IGNORECASE,
)
AT_DEPTH = re.compile(r"@ ?d?(\d[\d,]{0,8} ?[kKmM]?)(?![\w.])")
STREAMS = re.compile(
    r"\b(?:c|conc|concurrency) ?=? ?(\d{1,5})\b|\b(\d{1,5}) (?:user|stream|client)s?\b",
    re.IGNORECASE,
)
SHAPE = re.compile(
    r"(?:isl\W{0,3})?\d{2,7}k? ?(?:[_/x×:]|\W{1,3}osl\W{0,3}) ?\d{1,7}k?", re.IGNORECASE
)
METHOD = re.compile(r"\b(live|bench)\b", re.IGNORECASE)
SWITCH = re.compile(
    r"\b(?:fa|flash[ _-]att(?:n|ention))[ =:]{1,2}(on|off|0|1)\b", re.IGNORECASE
)
PAIR = re.compile(r" [@/] ")


@dataclass
class Suggestion:
    """A column's proposed plan, and why, in words for whoever confirms it."""

    column: ColumnPlan
    certainty: Certainty = "unknown"
    why: str = ""

    @property
    def is_sure(self) -> bool:
        return self.certainty in ("certain", "confirmed")

    def take(self, certainty: Certainty, why: str, holds: str, **gives: str) -> None:
        self.column.holds = holds
        self.column.gives = self.column.gives | gives
        self.certainty = certainty
        self.why = why


class Heading(NamedTuple):
    meaning: str  # of the rest, if that is certain
    rest: str  # without what it gives
    gives: dict[str, str]


@lru_cache(maxsize=1000)
def read_heading(heading: str) -> Heading:
    """Take a quant, a depth, a count of streams or a shape out of a heading."""
    key = heading_key(heading)
    if meaning := _meaning(key):
        lengths = headings.workload(key, heading) if meaning in METRICS else {}
        return Heading(meaning, heading, dict(lengths))
    gives = {}
    rest = heading
    for name, pattern in (
        ("quant", names.QUANT),
        ("depth", AT_DEPTH),
        ("concurrency", STREAMS),
        ("shape", SHAPE),
    ):
        if found := pattern.search(rest):
            count = found[1] or found[2] if name in ("depth", "concurrency") else ""
            gives[name] = (count or found[0]).strip()
            rest = f"{rest[: found.start()]} {rest[found.end() :]}"
    if found := SWITCH.search(rest):
        gives["config"] = f"fa={found[1].lower()}"
        rest = SWITCH.sub(" ", rest)
    rest = " ".join(rest.replace("( )", " ").split()).strip(",:-– ")
    meaning = _meaning(heading_key(rest))
    if meaning not in METRICS:
        return Heading("", rest, gives)
    return Heading(
        meaning, rest, {**headings.workload(heading_key(rest), rest), **gives}
    )


def _meaning(key: str) -> str:
    return headings.meaning(key) or _matching(MORE_PATTERNS, headings.without_mean(key))


def _matching(patterns: dict[str, str], key: str) -> str:
    for name, pattern in patterns.items():
        if re.fullmatch(pattern, key):
            return name
    return ""


def is_label_of_speed(cell: str) -> bool:
    return bool(TEST.fullmatch(cell.lower())) or metric_of_label(cell) != ""


def metric_of_label(label: str) -> str:
    """Return the metric that a row's label, such as "Prefill", certainly names."""
    heading = read_heading(label[:200])
    return heading.meaning if heading.meaning in METRICS and not heading.gives else ""


@dataclass
class Columns:
    """The columns of the tables that share a header."""

    tables: list[Table]
    has_streams_set: bool = False  # the importer says that there were several
    test_levels: list[int] = field(default_factory=list)  # titles that surely name one
    suggestions: list[Suggestion] = field(init=False)

    def __post_init__(self) -> None:
        self.headings = [heading[:200] for heading in self.tables[0].headings]
        self.keys = [heading_key(heading) for heading in self.headings]
        self.cells = [self._filled(index) for index in range(len(self.headings))]
        self.by_key = dict(zip(self.keys, self.cells, strict=True))
        self.suggestions = [
            Suggestion(ColumnPlan(heading=heading.replace("\0", " ")))
            for heading in self.headings
        ]

    def suggest(self, settled: dict[int, Suggestion]) -> list[Suggestion]:
        """Return a suggestion for each column, around those that are settled."""
        for index, suggestion in settled.items():
            self.suggestions[index] = suggestion
        for index in self._open():
            self._by_heading(index)
        self._find_machine()
        self._find_label()
        self._find_test()
        for index in self._open():
            self._guess(index)
        if not self._holding_figures():
            self._guess_matrix()
        self._find_totals()
        return self.suggestions

    def _filled(self, index: int) -> list[str]:
        cells = layout.cells_under(self.tables, index)
        return [cell for cell in cells if not figure_cells.is_blank(cell[:40])]

    def _open(self) -> list[int]:
        return [
            index
            for index, suggestion in enumerate(self.suggestions)
            if suggestion.certainty == "unknown"
        ]

    def _holding(self, name: str) -> list[int]:
        return [
            index
            for index, each in enumerate(self.suggestions)
            if name in (each.column.holds, each.column.then)
        ]

    def _holding_figures(self) -> bool:
        return any(each.column.holds_figures for each in self.suggestions)

    def _are_figures(self, index: int) -> bool:
        sample = self.cells[index][:SAMPLE]
        figures = [
            cell
            for cell in sample
            if figure_cells.looks_like_figure(cell)
            or quantities.outcome_named(tidied(cell[:40]))
        ]
        return bool(figures) and 2 * len(figures) >= len(sample)

    def _by_heading(self, index: int) -> None:
        heading, key = self.headings[index], self.keys[index]
        suggestion = self.suggestions[index]
        read = read_heading(heading)
        meaning = by_cells.meaning_of(key, heading, self.by_key)
        if not meaning and not headings.meaning(key):
            meaning = "" if by_cells.COMPARISON.search(heading) else read.meaning
        if meaning:
            gives = read.gives if meaning in METRICS else {}
            suggestion.take("certain", "Its heading says so.", meaning, **gives)
        elif SETTING.fullmatch(key):
            suggestion.take("certain", "Its heading names a setting.", "setting")
        elif _matching(GUESSES, key) == "total_s" and self._all_give_units(index):
            suggestion.take("certain", "Its heading and cells say so.", "total_s")

    def _all_give_units(self, index: int) -> bool:
        cells = self.cells[index]
        return bool(cells) and all(re.search(r"\d ?m?s$", cell[-9:]) for cell in cells)

    def _find_machine(self) -> None:
        if self._holding("hardware"):
            return
        taken = {
            key: each.column.holds
            for key, each in zip(self.keys, self.suggestions, strict=True)
            if each.certainty != "unknown"
        }
        if key := by_cells.machine_column(taken, self.by_key):
            why = "No other column names the hardware."
            self.suggestions[self.keys.index(key)].take("certain", why, "hardware")

    def _find_label(self) -> None:
        """Tell a label for the prompt's length, such as 4K, from allocated context."""
        contexts, prompts = self._holding("context"), self._holding("prompt_tokens")
        if not contexts or not prompts:
            return
        width = max(contexts[0], prompts[0])
        for table in self.tables:
            for _, cells in table.rows:
                if len(cells) > width and conditions.is_label_for(
                    _count(cells[contexts[0]]), _count(cells[prompts[0]])
                ):
                    why = "It is close to the prompt's length."
                    self.suggestions[contexts[0]].take("certain", why, "prompt_label")
                    return

    def _find_test(self) -> None:
        """Find one column of speeds, beside one that says which each row holds."""
        speeds = [
            index
            for index in self._open()
            if self._is_bare_speed(index) or self.keys[index] in ("value", "result")
        ]
        tests = self._holding("test") or [
            index
            for index in self._open() + self._holding("scenario")
            if self._are_tests(index)
        ]
        if len(speeds) == 1 and len(tests) == 1:
            why = "The test column says which speed each row holds."
            self.suggestions[speeds[0]].take("certain", why, "figure")
        elif len(speeds) == 1 and not tests and self._titles_name_metric(speeds[0]):
            is_sure = self.test_levels and not self._has_streams()
            certainty: Certainty = "certain" if is_sure else "guess"
            self.suggestions[speeds[0]].take(certainty, BY_TITLE_WHY, "figure")
        if len(tests) == 1 and self._holding("figure"):
            self.suggestions[tests[0]].take("certain", "Its cells name speeds.", "test")

    def _titles_name_metric(self, index: int) -> bool:
        """Return whether each table must take a column's metric from its own title."""
        named = {
            titles.naming_metric(table, self.test_levels, self.headings[index]).metric
            for table in self.tables
        }
        if named == {"decode_tps"} and self._has_streams():
            return False  # people call all streams' speed that too
        if self.test_levels:
            return named != {""}
        return len(named) > 1 or bool(named - {"", "decode_tps"})

    def _is_bare_speed(self, index: int) -> bool:
        key = headings.without_mean(self.keys[index])
        return bool(key) and not headings.RATE.sub("", key).strip("_")

    def _are_tests(self, index: int) -> bool:
        sample = self.cells[index][:SAMPLE]
        return 2 * sum(map(is_label_of_speed, sample)) > len(sample)

    def _guess(self, index: int) -> None:
        key, suggestion = self.keys[index], self.suggestions[index]
        read = read_heading(self.headings[index])
        if DERIVED.search(key):
            has_marks = any(
                figure_cells.split_marks(cell).marks for cell in self.cells[index]
            )
            why = "It seems to be computed from other columns."
            suggestion.take("guess", why, "marks" if has_marks else IGNORE)
        elif OF_THE_MODEL.fullmatch(key):
            suggestion.take("guess", OF_THE_MODEL_WHY, IGNORE)
        elif self._are_figures(index):
            self._guess_figures(index, read)
        else:
            self._guess_names(index)

    def _guess_names(self, index: int) -> None:
        """Guess at "Model · hardware", and at "Model · Card A"."""
        suggestion = self.suggestions[index]
        first, second = names.two_names(self.headings[index])
        holds, then = _meaning(heading_key(first)), _meaning(heading_key(second))
        if holds not in ("model", "hardware") or self._holding(holds):
            return
        if then in ("model", "hardware", "quant", "engine"):
            suggestion.take("guess", "Each cell seems to hold two names.", holds)
            suggestion.column.then = then
        else:
            gives = {"hardware": second} if MACHINE.search(second) else {}
            suggestion.take("guess", "Its heading starts so.", holds, **gives)

    def _guess_figures(self, index: int, read: Heading) -> None:
        suggestion = self.suggestions[index]
        if by_cells.COMPARISON.search(self.headings[index]):
            return
        rest, gives = read.rest, dict(read.gives)
        if method := METHOD.search(rest):
            gives["protocol"] = method[1].lower()
            rest = METHOD.sub("", rest).strip()
        name, rest = _name_and_rest(rest)
        metrics = self._metrics_in(index, rest)
        if gives.get("protocol") == "live" and metrics[0] == "decode_tps":
            metrics[0] = "live_tps"

        if self._holding("kv_kib_per_token") and self.headings[index].startswith("@"):
            suggestion.take(
                "guess", "It seems to follow from the KV per token.", IGNORE
            )
        elif metrics[0]:
            if name:
                gives[self._kind_of(name)] = name
            if metrics[0] == "kv_gib" and "depth" in gives:
                gives["context"] = _allocated(gives.pop("depth"))
            why = "Its heading suggests it, but does not settle it."
            suggestion.take("guess", why, metrics[0], **gives)
            suggestion.column.then = "".join(metrics[1:])
        elif gives and not rest and index:
            self._guess_sequel(index, gives)

    def _guess_sequel(self, index: int, gives: dict[str, str]) -> None:
        """Guess that "@ 32K" holds what "decode @ 0" before it does."""
        before, suggestion = self.suggestions[index - 1].column, self.suggestions[index]
        if before.holds_figures and gives.keys() & before.gives.keys():
            why = "It seems to continue the column before it."
            suggestion.take("guess", why, before.holds, **before.gives | gives)
            suggestion.column.then = before.then

    def _metrics_in(self, index: int, words: str) -> list[str]:
        """Return the metric of a column, or of each half of its cells."""
        is_bare = headings.RATE.fullmatch(heading_key(words))
        if is_bare and self._titles_name_metric(index):
            return ["figure"]
        metrics = [self._metric_for(half) for half in PAIR.split(words, maxsplit=1)]
        return metrics if all(metrics) else [self._metric_for(words)]

    def _metric_for(self, words: str) -> str:
        key = heading_key(words)
        meaning = _meaning(key) or _matching(GUESSES, key)
        if meaning:
            return meaning if meaning in METRICS else ""
        unit = re.sub(r"_?inputs_s", "", headings.without_mean(key))
        if not unit or headings.RATE.sub("", unit).strip("_"):
            return ""
        if self._has_streams():
            return "total_output_tps"
        is_whole_workload = self._holding("total_s") and self._holding("total_tokens")
        return "live_tps" if is_whole_workload else "decode_tps"

    def _kind_of(self, name: str) -> str:
        """Return whether a name in a heading is more likely hardware or a model."""
        if self._holding("hardware"):
            return "model"
        return "hardware" if self._holding("model") or MACHINE.search(name) else "model"

    def _guess_matrix(self) -> None:
        """Guess that machines, models, quants or depths are the columns."""
        table = self.tables[0]
        metric = _metric_in_words([table.caption, *table.titles, self.headings[0]])
        why = f"The words above the table suggest {metric}."
        if self._titles_name_metric(0):
            metric, why = "figure", BY_TITLE_WHY
        elif not metric:
            metric = "total_output_tps" if self._has_streams() else "decode_tps"
            why = "Nothing says which figure this is. It is most often this one."
            if not (self._holding("model") or self._holding("hardware")):
                return
        for index in filter(self._are_figures, self._open()):
            read = read_heading(self.headings[index])
            gives = dict(read.gives)
            if names.COUNT.fullmatch(read.rest):
                gives["depth"] = read.rest
            elif read.rest and self._holding("model") and self._holding("hardware"):
                continue
            elif read.rest:
                gives[self._kind_of(read.rest)] = read.rest
            self.suggestions[index].take("guess", why, metric, **gives)

    def _has_streams(self) -> bool:
        meanings = {
            self.keys[index]: "concurrency" for index in self._holding("concurrency")
        }
        return (
            self.has_streams_set
            or (not meanings and self._titles_name_streams())
            or any(SERVING.search(key) for key in self.keys)
            or by_cells.has_many_streams(meanings, self.by_key)
        )

    def _titles_name_streams(self) -> bool:
        return any(
            titles.read_title(text).gives.get("concurrency", "1") != "1"
            for table in self.tables
            for text in (table.caption, *table.titles)
        )

    def _find_totals(self) -> None:
        """Take an output speed as all streams', wherever a table has several."""
        has_streams = self._has_streams()
        for index in self._holding("decode_tps"):
            suggestion, key = self.suggestions[index], self.keys[index]
            if suggestion.certainty == "confirmed" or not headings.sums_streams(key):
                continue
            streams = _count(suggestion.column.gives.get("concurrency", "")) or 1
            implied = self._streams_implied(index)
            if has_streams or streams > 1 or (implied or 0) > 1.5:
                why = "It is taken as all streams together."
                suggestion.take(suggestion.certainty, why, "total_output_tps")
            elif "output_token_throughput" in key and implied is None:
                if not self._holding("concurrency"):
                    why = "Load tests mean all streams together by this heading."
                    suggestion.take("guess", why, "total_output_tps")

    def _streams_implied(self, index: int) -> float | None:
        """Return the most streams that a speed and the time per token imply."""
        implied = []
        for other in self._holding("tpot_ms"):
            factor = figure_cells.factor_in(self.headings[other], "ms")
            for _, cells in self.tables[0].rows[:SAMPLE]:
                pair = cells[index : index + 1] + cells[other : other + 1]
                numbers = [
                    cell for cell in pair if re.fullmatch(r"\d{1,9}(\.\d+)?", cell)
                ]
                if factor and len(numbers) == 2:
                    implied.append(
                        float(numbers[0]) * float(numbers[1]) * float(factor)
                    )
        return max(implied) / 1000 if implied else None


def _name_and_rest(heading: str) -> tuple[str, str]:
    """Take "Card A" out of "Card A: tok/s", "Decode (Card A)" or "Card A decode"."""
    if ": " in heading:
        name, _, rest = heading.partition(": ")
        return name, rest
    rest, remark = names.without_remark(heading)
    if MACHINE.search(remark):
        return remark, rest
    words = heading.split()
    for count in range(1, min(len(words), 8)):
        name, rest = " ".join(words[:count]), " ".join(words[count:])
        key = heading_key(rest)
        if MACHINE.search(name) and (_meaning(key) or headings.RATE.fullmatch(key)):
            return name, rest
    return "", heading


def _metric_in_words(texts: list[str]) -> str:
    for text in texts:
        words = heading_key(text).split("_")
        for size in (4, 3, 2, 1):
            for start in range(len(words) - size + 1):
                meaning = _meaning("_".join(words[start : start + size]))
                if meaning in METRICS:
                    return meaning
    return ""


def _count(cell: str) -> int | None:
    try:
        return numerals.parse_count(tidied(cell[:30]), is_typed=False)
    except (ValueError, ArithmeticError):
        return None


def _allocated(label: str) -> str:
    """Return 131072 for 131K, which is how people round a context's size."""
    count = _count(label) or 0
    for power in range(10, 24):
        if count == 2**power // 1000 * 1000:
            return str(2**power)
    return label
