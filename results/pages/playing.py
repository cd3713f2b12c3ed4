"""Turns a figure into a speed and a wait that can be played as text."""

from dataclasses import dataclass

from results.core import display
from results.core.circumstances import circumstances
from results.core.vocabulary.metrics import THROUGHPUT, WORDS_PER_TOKEN
from results.core.vocabulary.protocols import PROTOCOLS
from results.estimates.carrying import Carrier, Reading, pairing_of
from results.estimates.facts import current_facts
from results.estimates.observations import prompt_span
from results.estimates.refitting import current_estimator
from results.models import FigureVersion
from results.pages.answers.claims import a_setup
from results.pages.answers.loads import share_of
from results.pages.answers.offer import wait_cell
from results.pages.answers.parts import computed, counted, shown
from results.pages.answers.requirements import USES
from results.pages.answers.scope import Scope
from results.pages.run_sharing import beside_others
from results.pages.sentences import Sentence
from results.pages.tables import Cell
from results.queries.offers import evidence_at, filled, speed
from results.queries.selection import STANDING

# What gives one reader's speed, the plainest first.
STREAM_METRICS = ("decode_tps", "tpot_ms", "live_tps", THROUGHPUT)
WITH_THE_WAIT = ("live_tps", THROUGHPUT)
PASSAGE = (
    "A language model writes its answer one small piece at a time. Before the first "
    "piece appears, it has to read everything that you gave it, and that is the wait "
    "at the start. A short question is read in a moment. A long report, or a whole "
    "folder of code, can take minutes on a small machine. After that, each new piece "
    "needs one more pass over the model's weights, so the speed depends mostly on how "
    "quickly the memory can deliver them. Most people read about four words in a "
    "second. Anything faster than that feels fluent in a chat, though you will want a "
    "good deal more if you skim, if the model thinks at length before it answers, or "
    "if a program is waiting for the result. This passage is about as long as a "
    "typical reply. No model wrote it here, and none is running now: the words are "
    "only being shown at the pace that was measured, so that you can judge for "
    "yourself whether that pace would do."
)
PASSAGE_TOKENS = len(PASSAGE.split()) / WORDS_PER_TOKEN


@dataclass
class Track:
    """One pane of the player. With no speed, its sentences say why."""

    figure: FigureVersion
    says: list[Sentence]
    tps: float = 0
    wait_s: float = 0

    @property
    def words_per_second(self) -> float:
        return self.tps * WORDS_PER_TOKEN


def track_of(scope: Scope, figure: FigureVersion, prompt: int, context: int) -> Track:
    """Play a figure with what its run measured beside it, or after a given prompt."""
    name = a_setup(figure)
    if figure.withdrawn or figure.outcome != "ok":
        words = "{} cannot be played: its figure is {}."
        return Track(figure, [Sentence(words, name, shown(figure))])
    of_run = scope.fetch(scope.public_figures.filter(STANDING, run=figure.run_id))
    stream = _stream_speed(figure, [one for one in of_run if speed(one)])
    if stream is None:
        words = "{} cannot be played: its run did not time the writing of an answer."
        return Track(figure, [Sentence(words, name)])

    pace = _pace(stream)
    tps = pace.amount or 0
    says = [Sentence("{} writes {} tok/s for one reader{}.", name, pace, _when(stream))]
    if stream.metric in WITH_THE_WAIT:
        wait = 0.0
        about_the_wait = Sentence(
            "That speed counts the wait, so the text starts at once."
        )
    else:
        reading = None if prompt else _measured_wait(figure, stream, of_run)
        prompt = prompt or _own_prompt(figure, stream)
        reading = reading or _carried_wait(scope, stream, max(context, prompt), prompt)
        wait, about_the_wait = reading.value if reading else 0, _about(reading, prompt)
    seconds = wait + PASSAGE_TOKENS / tps
    total = computed(seconds, display.duration, stream, marks="")
    says += [about_the_wait, Sentence("The passage is done after {}.", total)]
    return Track(figure, says, tps, wait)


def _when(stream: FigureVersion) -> Sentence:
    """Return the words that keep a speed from being taken for the setup's plain one."""
    if shared := beside_others(stream):
        return Sentence(", {}", shared)
    if PROTOCOLS[stream.protocol].shown_apart:
        return Sentence(", {}", circumstances(stream))
    return Sentence("")


def _stream_speed(
    figure: FigureVersion, of_run: list[FigureVersion]
) -> FigureVersion | None:
    timed = [
        one for one in of_run if one.metric in STREAM_METRICS and _pace(one).amount
    ]
    if beside_others(figure):
        # A shared card's total is of several models, and no one reader's speed.
        own = [one for one in timed if one.metric != THROUGHPUT]
        timed = [one for one in own if one.scenario == figure.scenario]
    elif any(one.scenario == figure.scenario for one in timed):
        timed = [one for one in timed if one.scenario == figure.scenario]
    if figure in timed and figure.metric != THROUGHPUT:
        return figure

    def distance(one: FigureVersion) -> tuple[bool, bool, int, bool]:
        is_elsewhere = (one.depth or 0, one.concurrency or 1) != figure.workload[2:4]
        rank = STREAM_METRICS.index(one.metric)
        return is_elsewhere, one.workload != figure.workload, rank, not one.headline

    return min(timed, key=distance, default=None)


def _pace(stream: FigureVersion) -> Cell:
    if stream.metric == THROUGHPUT:
        return share_of(stream)
    if stream.metric == "tpot_ms":
        return computed(1000 / speed(stream), display.speed, stream)
    return shown(stream)


def _measured_wait(
    figure: FigureVersion, stream: FigureVersion, of_run: list[FigureVersion]
) -> Reading | None:
    if figure.metric == "warm_ttft_ms" and figure.value:
        return Reading(figure.value / 1000, figure, True)
    waits = [one for one in of_run if one.metric == "ttft_ms" and one.value]
    beside = [figure] if figure in waits else []
    beside += [one for one in waits if one.workload == stream.workload]
    return Reading(speed(beside[0]) / 1000, beside[0], True) if beside else None


def _own_prompt(figure: FigureVersion, stream: FigureVersion) -> int:
    if figure.metric == "prefill_tps":
        return prompt_span(figure.depth, figure.prompt_tokens)[1]
    return filled(stream) or USES["chat"].prompt


def _carried_wait(
    scope: Scope, stream: FigureVersion, context: int, prompt: int
) -> Reading | None:
    """Return the wait that /choose/ would give for the setup."""
    if stream.hardware_id is None or (stream.concurrency or 1) > 1:
        return None
    alike = scope.public_figures.filter(
        source=stream.source_id, engine=stream.engine, plain_config=stream.plain_config
    )
    place = (stream.model_id, stream.hardware_id)
    for evidence in evidence_at([place], alike, scope.catalog):
        named = evidence.figure
        is_same = named.quant == stream.quant or not stream.quant
        if is_same and (named.gpu_count or 1) == (stream.gpu_count or 1):
            pairing = None
            if not scope.is_past:
                pairing = pairing_of(
                    named, context, current_estimator(), current_facts()
                )
            return Carrier(evidence, pairing).wait(context - prompt, prompt)
    return None


def _about(wait: Reading | None, prompt: int) -> Sentence:
    if wait is None:
        return Sentence("Its wait was not measured, so the text starts at once.")
    cell = wait_cell(wait)
    if wait.figure and wait.figure.metric == "warm_ttft_ms":
        words = "It starts after the measured wait of {}, at {}."
        return Sentence(words, cell, circumstances(wait.figure))
    if wait.is_measured:
        return Sentence("It starts after the measured wait of {}.", cell)
    words = "It starts after {}, the time to read {} tokens."
    return Sentence(words, cell, counted(prompt, cell.url))
