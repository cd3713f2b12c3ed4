"""Carries a setup's measured speeds over to another context or prompt.

A setup's own figures say more about it than any fit. So the estimator is asked only by
how much the speed changes between the two workloads.
"""

from dataclasses import dataclass
from typing import NamedTuple

from results.estimates.facts import Facts, kv_bits
from results.estimates.observations import is_plain, prompt_span
from results.estimates.pairings import Pairing
from results.estimates.refitting import Estimator
from results.estimator.cases import USUAL_PROMPT_TOKENS, Case, Speed
from results.models import FigureVersion
from results.queries.offers import Evidence, filled, speed

SHORT_PROMPT = 128  # below this, a prompt's speed is mostly overhead
NEAR_ENOUGH = 0.05  # a wait measured this near to the reader's prompt stands for it
SLACK_TOKENS = 512  # so few change no speed by more than noise
PLAIN_REACH = (
    4  # with no model of it, a prefill speed holds for so many times its length
)


class Reading(NamedTuple):
    """A number for the reader's workload, and the figure that it is or rests on."""

    value: float
    figure: FigureVersion | None
    is_measured: bool = False


def depths_that_stand_for(context: int) -> tuple[float, float]:
    """A deeper figure errs on the safe side, so that side is wider."""
    return min(0.9 * context, context - SLACK_TOKENS), max(
        2 * context, 4 * SLACK_TOKENS
    )


def pairing_of(
    figure: FigureVersion, context: int, estimator: Estimator, facts: Facts
) -> Pairing | None:
    if figure.model_id not in facts.models or figure.hardware_id not in facts.hardware:
        return None
    model, machine = (
        facts.model(figure.model_id),
        facts.machine(figure.hardware_id or 0),
    )
    cards = figure.gpu_count or 1
    return Pairing(
        estimator, model, machine, figure.quant, figure.engine, context, cards
    )


@dataclass
class Carrier:
    evidence: Evidence
    pairing: Pairing | None  # None: only the setup's own figures may speak

    def decode(self, context: int) -> Reading | None:
        low, high = depths_that_stand_for(context)
        first = self.evidence.figure
        decodes = sorted(
            self.evidence.decodes,
            key=lambda one: (
                not one.settled,
                abs(filled(one) - context),
                not one.quant,
            ),
        )
        near = [decode for decode in decodes if low <= filled(decode) <= high]
        if first in near and low <= 0 and first.settled:
            return Reading(speed(first), first, is_measured=True)
        if near:
            return Reading(speed(near[0]), near[0], is_measured=True)

        nearest = decodes[0]
        if estimate := _along_its_curve(nearest, decodes, context):
            return Reading(estimate, nearest)
        ratio = self._ratio("decode_tps", (filled(nearest), 0), (context, 0))
        if ratio is None and filled(nearest) > context:
            ratio = 1  # with less in the context, it is at least as fast
        return None if ratio is None else Reading(speed(nearest) * ratio, nearest)

    def wait(self, cached: int, prompt: int) -> Reading | None:
        """Return the seconds that a prompt takes, after so many cached tokens."""
        timings = [timing for timing in map(_timing, self.evidence.prompts) if timing]
        usable = [one for one in timings if one.tokens >= min(prompt, SHORT_PROMPT)]
        usable.sort(key=lambda one: one.distance_from(cached, prompt))
        if not usable:
            tps = self._predict("prefill_tps", cached, prompt)
            return Reading(prompt / tps, None) if tps else None

        nearest = usable[0]
        if nearest.figure.metric == "ttft_ms" and nearest.is_of(cached, prompt):
            return Reading(
                nearest.tokens / nearest.tps, nearest.figure, is_measured=True
            )
        ratio = self._ratio("prefill_tps", nearest[:2], (cached, prompt))
        if ratio is None and _middle(cached, prompt) <= PLAIN_REACH * nearest.middle:
            ratio = 1
        if ratio is None:
            return None
        return Reading(prompt / (nearest.tps * ratio), nearest.figure)

    def _ratio(
        self, kind: Speed, measured: tuple[int, int], wanted: tuple[int, int]
    ) -> float | None:
        before, after = self._predict(kind, *measured), self._predict(kind, *wanted)
        return after / before if before and after else None

    def _predict(self, kind: Speed, depth: int, prompt: int) -> float | None:
        case = self._case()
        if case is None or self.pairing is None:
            return None
        case = case._replace(depth=depth, prompt_tokens=prompt or USUAL_PROMPT_TOKENS)
        return self.pairing.estimator.fitted[kind].predict(case).tps

    def _case(self) -> Case | None:
        settings = self.evidence.figure.settings
        if not self.pairing or self.pairing.has_several_cards or not is_plain(settings):
            return None
        case = self.pairing.case
        return case and case._replace(kv_bits=kv_bits(settings))


def _along_its_curve(
    nearest: FigureVersion, decodes: list[FigureVersion], context: int
) -> float | None:
    """Follow the run's own points: the time for a token grows evenly with depth."""
    of_run = [one for one in decodes if one.run_id == nearest.run_id]
    apart = [one for one in of_run if abs(filled(one) - filled(nearest)) > SLACK_TOKENS]
    if not apart or context > PLAIN_REACH * max(map(filled, of_run)):
        return None
    is_deeper = filled(nearest) > context
    across = [one for one in apart if (filled(one) > context) != is_deeper]
    other = (across or apart)[0]
    slope = (1 / speed(other) - 1 / speed(nearest)) / (filled(other) - filled(nearest))
    seconds = 1 / speed(nearest) + max(slope, 0) * (context - filled(nearest))
    return 1 / seconds if seconds > 0 else None


def _middle(cached: int, prompt: int) -> float:
    """A prompt is read at about the speed of its middle token."""
    return cached + prompt / 2


class _Timing(NamedTuple):
    """How fast a prompt was read."""

    cached: int
    tokens: int
    tps: float
    figure: FigureVersion

    @property
    def middle(self) -> float:
        return _middle(self.cached, self.tokens)

    def is_of(self, cached: int, prompt: int) -> bool:
        gap = abs(self.cached - cached) + abs(self.tokens - prompt)
        return gap <= NEAR_ENOUGH * (cached + prompt)

    def distance_from(self, cached: int, prompt: int) -> tuple[bool, float, bool]:
        """A settled one comes first, then the nearest, and a wait before a prefill."""
        ends = sorted([self.middle, _middle(cached, prompt)])
        factor = 1 if self.is_of(cached, prompt) else 1 + ends[1] / max(ends[0], 1)
        return not self.figure.settled, factor, self.figure.metric != "ttft_ms"


def _timing(figure: FigureVersion) -> _Timing | None:
    stated = figure.prompt_tokens or figure.prompt_tokens_seen
    cached, tokens = prompt_span(figure.depth, stated)
    if figure.metric == "prefill_tps":
        return _Timing(cached, tokens, speed(figure), figure)
    if stated or figure.depth:  # a wait for an unknown prompt tells nothing
        return _Timing(cached, tokens, 1000 * tokens / speed(figure), figure)
    return None
