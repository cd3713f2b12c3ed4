"""Figures that a reader ticked, pair by pair."""

from dataclasses import replace
from itertools import combinations

from django import forms
from django.core.exceptions import BadRequest

from results.core import display
from results.core.comparing import compare
from results.core.verdicts import in_words
from results.core.vocabulary.metrics import METRICS
from results.models import FigureVersion
from results.pages.answers.claims import a_setup, plain_names
from results.pages.answers.parts import (
    Answer,
    machine,
    shown,
    subject,
    tickable,
)
from results.pages.answers.ratios import ratio_cell
from results.pages.answers.scope import Scope
from results.pages.listing import Row, of_rows
from results.pages.sentences import Sentence, count_of, listed
from results.pages.tables import Cell, Column
from results.queries.filters import COUNT
from results.queries.pairs import Pair
from results.queries.twins import twins_of

MAX_TICKS = 8
COLUMNS = [
    Column("Model"),
    Column("Hardware"),
    Column("Value", ""),
    Column("Protocol"),
    Column("Source"),
]
PAIR_COLUMNS = [Column("Pair"), Column("Ratio", ""), Column("Verdict")]


def ticked_figures(scope: Scope, most: int = MAX_TICKS) -> list[FigureVersion]:
    """Return the figures that the address names, in its order."""
    given = []
    for name in ("a", "b", "figure"):
        given += scope.request.GET.getlist(name)
    try:
        ids = list(dict.fromkeys(COUNT.clean(text) for text in given))
    except forms.ValidationError as error:
        raise BadRequest(f"figure: {error.messages[0]}") from error
    if len(ids) > most:
        raise BadRequest(f"Tick at most {most} figures; {len(ids)} are ticked.")
    found = scope.fetch(scope.public_figures.filter(figure__in=ids))
    by_id = {figure.figure_id: figure for figure in found}
    if missing := set(ids) - by_id.keys():
        raise BadRequest(f"figure: There is no figure {min(missing)}.")
    return [by_id[pk] for pk in ids]


def pair_by_pair(figures: list[FigureVersion]) -> Answer:
    by_letter = {chr(ord("A") + index): one for index, one in enumerate(figures)}
    pairs, pair_rows = [], []
    for first, second in combinations(by_letter, 2):
        a, b = by_letter[first], by_letter[second]
        pair = Pair(a, b, compare(a, b))
        verdict = Cell(in_words(pair.verdict, same_weights=_are_twins(pair)))
        pairs.append(pair)
        pair_rows.append([Cell(f"{first} over {second}"), ratio_cell(pair), verdict])
    rows = [_row(letter, figure) for letter, figure in by_letter.items()]
    return Answer(
        "Compare",
        "A ratio is given only where the one thing being compared is all that differs.",
        "",
        [
            of_rows("figures", "The ticked figures", COLUMNS, rows),
            of_rows("pairs", "Pair by pair", PAIR_COLUMNS, pair_rows),
        ],
        says=_claims(pairs),
    )


def _are_twins(pair: Pair) -> bool:
    a, b = pair.a.model, pair.b.model
    return a != b and twins_of(a).filter(pk=b.pk).exists()


def _claims(pairs: list[Pair]) -> list[Sentence]:
    if not pairs:
        return [Sentence("Tick a second figure to compare this one with.")]
    if len(pairs) > 1:
        alike = sum(pair.verdict.comparable for pair in pairs)
        counts = Cell(str(alike), "#pairs", number=alike)
        every = count_of(len(pairs), "pair", "#pairs")
        return [Sentence("{} of these {} can be compared.", counts, every)]
    [pair] = pairs
    if not pair.verdict.comparable:
        names = listed(plain_names(pair.verdict.differences))
        return [Sentence("These cannot be compared: they differ in {}.", names)]
    metric = METRICS[pair.a.metric]
    first, second = [
        Sentence("{} {} for {}", shown(figure), metric.unit, a_setup(figure))
        for figure in (pair.a, pair.b)
    ]
    if pair.verdict.tie or not pair.verdict.ratio:
        ending = Sentence("a tie within noise" if pair.verdict.tie else "no ratio")
    else:
        ending = Sentence("a ratio of {}", ratio_cell(pair))
    says = [Sentence("{} is {} and {}: {}.", metric.label, first, second, ending)]
    if _are_twins(pair):
        says.append(Sentence("The two models are the same weights."))
    return says


def _row(letter: str, figure: FigureVersion) -> Row:
    metric = METRICS.get(figure.metric)
    return [
        replace(subject(figure), text=f"{letter}: {figure.model}"),
        machine(figure),
        tickable(figure, below=f"{metric.label}, {metric.unit}" if metric else ""),
        Cell(figure.protocol, below=display.workload(figure)),
        Cell(figure.source.name, below=figure.date),
    ]
