"""What moved in a wave, as a sentence and a table."""

from collections import Counter
from functools import partial

from django.core.cache import cache
from django.urls import reverse

from requests_queue.models import Wave
from requests_queue.waves.moves import Move, MoveKind, moves_of
from results.core import display
from results.core.comparing import compare
from results.core.verdicts import in_words
from results.core.vocabulary.metrics import METRICS, SHARES_OF_TASKS
from results.models import AuditEntry, FigureVersion
from results.pages.answers import history
from results.pages.answers.parts import computed, dotted, machine, shown, subject
from results.pages.listing import Listing, Row
from results.pages.tables import Cell, Column
from results.queries.findings import attach_findings

# In the order of the table.
MEANINGS: dict[MoveKind, str] = {
    "refused": "Now refused",
    "change": history.MEANINGS["change"],
    "unconfirmed": history.MEANINGS["unconfirmed"],
    "outlier": history.MEANINGS["outlier"],
    "unlike": "Not comparable",
    "unsettled": history.MEANINGS["unsettled"],
    "first": "The first settled run",
    "noise": history.MEANINGS["noise"],
}
COUNTED_AS: dict[MoveKind, str] = {
    "refused": "now refused",
    "change": "really changed",
    "unconfirmed": "changed but not confirmed yet",
    "outlier": "off for one run only",
    "unlike": "not comparable",
    "unsettled": "not settled",
    "first": "settled for the first time",
    "noise": "within noise",
}
MARKED = ("refused", *history.MARKED)
COLUMNS = [
    Column("Model"),
    Column("Hardware"),
    Column("Metric"),
    Column("Before", ""),
    Column("After", ""),
    Column("Shift", "%"),
    Column("Verdict"),
]
NOTE = (
    "A change is real when it exceeds 3%, both runs' spread and the setup's own "
    "scatter, and the next run confirms it. It is judged against the usual: the middle "
    "run since the last change."
)
KEPT_S = 3600


def ranked_moves(wave: Wave) -> list[Move]:
    """Return a wave's moves, the weightiest first. They change only with the log."""
    head = AuditEntry.everything.values_list("hash", flat=True).first()
    moves = cache.get_or_set(f"moves-{wave.pk}-{head}", partial(moves_of, wave), KEPT_S)
    kinds = list(MEANINGS)
    return sorted(moves or [], key=lambda move: kinds.index(move.kind))


def in_a_sentence(moves: list[Move]) -> str:
    if not moves:
        return ""
    counts = Counter(move.kind for move in moves)
    parts = [
        f"{counts[kind]:,} {COUNTED_AS[kind]}" for kind in MEANINGS if counts[kind]
    ]
    figures = "1 figure" if len(moves) == 1 else f"{len(moves):,} figures"
    opening = "Nothing moved. " if counts.keys() == {"noise"} else ""
    return f"{opening}Of {figures} measured before: {', '.join(parts)}."


def moves_listing(moves: list[Move]) -> Listing[Move]:
    return Listing("moved", "What moved", COLUMNS, moves, _rows, NOTE)


def _rows(moves: list[Move]) -> list[Row]:
    ids = {pk for move in moves for pk in (move.after, move.before, move.usual) if pk}
    figures = FigureVersion.everything.with_names().in_bulk(ids)
    attach_findings(figures.values())
    return [_row(move, figures) for move in moves]


def _row(move: Move, figures: dict[int, FigureVersion]) -> Row:
    after, before = figures[move.after], figures[move.before]
    when = f"round {move.round_before}" if move.round_before else before.date
    comparison = compare(after, before, "engine_build")
    percent = 100 * (comparison.ratio - 1) if comparison.ratio else None
    shift = computed(percent, "{:+.1f}%".format, after, before, marks="")
    if after.metric in SHARES_OF_TASKS and comparison.comparable:
        shift = history.shift_in_points(after, before)
    usual = figures[move.usual or move.before]
    if usual.value != before.value:
        shift.below = f"usually {display.value_text(usual)}"
        shift.below_url = usual.get_absolute_url()

    verdict = Cell(MEANINGS[move.kind], best=move.kind in MARKED)
    if move.kind == "unlike":
        verdict.text = in_words(comparison)
    elif move.kind != "refused":
        verdict.below = "Its history"
        address = reverse("history", args=[after.run_id])
        verdict.below_url = f"{address}?metric={after.metric}"
    workload = dotted(before.protocol, display.workload(before))
    return [
        subject(after),
        machine(after),
        Cell(METRICS[before.metric].label, below=workload),
        shown(before, below=dotted(when, before.engine_build)),
        shown(after, below=after.engine_build),
        shift,
        verdict,
    ]
