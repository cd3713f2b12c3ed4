"""One setup as it would serve a reader: its speed, the wait, the time and the cost."""

import math
from dataclasses import dataclass, field

from django.db.models import Q
from django.utils.text import Truncator

from results.core import display
from results.estimates.carrying import SLACK_TOKENS, Carrier, Reading
from results.estimates.pairings import Pairing
from results.models import FigureVersion
from results.pages.answers.loads import Load
from results.pages.answers.parts import computed, estimated, shown, tickable, waited
from results.pages.answers.requirements import Requirements
from results.pages.answers.scores import JOULES_PER_KWH
from results.pages.tables import Cell
from results.queries.offers import Evidence, filled

LONGEST_REASON = 200  # the run's page has the rest
NEAR_FACTOR = 2  # a load test within this of the reader's workload stands for it


@dataclass
class Offer:
    figure: FigureVersion  # it names the setup
    basis: FigureVersion  # its speed, or what that is estimated from
    speed: Cell
    stream_tps: float | None  # what one reader gets
    is_measured: bool  # at the reader's workload
    wait: Cell = field(default_factory=Cell)
    total: Cell = field(default_factory=Cell)
    cost: Cell = field(default_factory=Cell)
    fit: Cell = field(default_factory=Cell)
    fits: bool | None = True
    failure: FigureVersion | None = None
    unknown: list[str] = field(default_factory=list)

    @property
    def order(self) -> tuple[bool, float, int]:
        """What was measured comes first, and then the fastest."""
        return not self.is_measured, -(self.speed.amount or 0), self.figure.figure_id


def for_one_reader(
    evidence: Evidence, wanted: Requirements, pairing: Pairing | None
) -> Offer:
    carrier = Carrier(evidence, pairing)
    decode = carrier.decode(wanted.context)
    basis = decode.figure if decode and decode.figure else evidence.figure
    is_measured = bool(decode and decode.is_measured)
    tps = decode.value if decode else None
    offer = Offer(evidence.figure, basis, _speed(decode), tps, is_measured)
    failures = [one for one in evidence.failures if (one.depth or 0) <= wanted.context]
    offer.failure = failures[0] if failures else None
    _add_fit(offer, evidence, wanted, pairing)

    wait = carrier.wait(wanted.context - wanted.prompt, wanted.prompt)
    offer.wait = wait_cell(wait)
    if wanted.prompt < wanted.context and (cold := carrier.wait(0, wanted.context)):
        offer.wait.below = f"{wait_cell(cold).text} with nothing cached"
        offer.wait.below_url = wait_cell(cold).url
    if decode and wait:
        seconds = wait.value + wanted.answer / decode.value
        offer.total = estimated(seconds, display.duration, basis.get_absolute_url())
        if decode.is_measured and wait.is_measured:
            offer.total = computed(seconds, display.duration, basis, marks="")
    offer.cost = _cost(evidence.power, tps, wanted.price_per_kwh)

    is_unknown = {
        "speed with your context filled": not is_measured,
        "the quant of that speed": basis.quant != evidence.figure.quant,
        "the wait": wait is None,
        "whether it fits": offer.fits is None,
        "its own context limit": not (is_measured or basis.model.native_context),
    }
    offer.unknown = [name for name in is_unknown if is_unknown[name]]
    return offer


def _where(decode: FigureVersion) -> str:
    return f"at depth {filled(decode):,}" if filled(decode) else "on an empty context"


def _speed(decode: Reading | None) -> Cell:
    if decode is None or decode.figure is None:
        return Cell("no basis", gap=True)
    figure = decode.figure
    if decode.is_measured:
        return tickable(
            figure, below=_where(figure) if filled(figure) else figure.protocol
        )
    cell = estimated(decode.value, display.rough, figure.get_absolute_url())
    cell.below = f"from {display.value_text(figure)} {_where(figure)}"
    return cell


def wait_cell(wait: Reading | None) -> Cell:
    if wait is None:
        return Cell()
    if wait.is_measured:
        return waited(wait.figure)
    url = wait.figure.get_absolute_url() if wait.figure else "/estimate/record/"
    return estimated(wait.value, display.duration, url)


def _cost(power: FigureVersion | None, tps: float | None, price_per_kwh: float) -> Cell:
    """The watts were sampled at another workload, so this is always an estimate."""
    if power is None or not power.value:
        return Cell("never sampled", gap=True)
    if not tps:
        return Cell()
    dollars = price_per_kwh * power.value * 1e6 / tps / JOULES_PER_KWH
    cell = estimated(dollars, display.rough, power.get_absolute_url())
    cell.below = f"at {display.value_text(power)} W"
    return cell


def _add_fit(
    offer: Offer, evidence: Evidence, wanted: Requirements, pairing: Pairing | None
) -> None:
    figure = offer.figure
    cards = f" on {figure.gpu_count} cards" if (figure.gpu_count or 1) > 1 else ""
    own = [one for one in evidence.decodes if one.quant == figure.quant]
    memory = pairing.memory if pairing else None
    if "offload" in figure.settings:
        offer.fit = Cell("Part of it is kept off the card", figure.get_absolute_url())
    elif max(map(filled, own)) + SLACK_TOKENS >= wanted.context:
        offer.fit = Cell(f"Ran with this much context{cards}")
    elif pairing and memory and pairing.machine.memory_gb and not cards:
        offer.fits = pairing.fits
        text = f"{memory.total:.3g} of {pairing.machine.memory_gb:g} GiB"
        guess = "its KV size is a guess" if memory.kv_is_guessed else ""
        offer.fit = Cell(text, marks="estimate", below=guess)
    else:
        offer.fits, offer.fit = None, Cell(f"The weights fit{cards}")


def distance(total: FigureVersion, wanted: Requirements) -> float:
    """Return the largest factor by which a load test differs from the reader's load."""
    pairs = [
        (total.concurrency, wanted.users),
        (total.prompt_tokens, wanted.context),
        (total.output_tokens, wanted.answer),
    ]
    return max(max(a / b, b / a) if a and b else math.inf for a, b in pairs)


def near_workload(wanted: Requirements) -> Q:
    """Match the load tests that are near enough to stand for the reader's."""
    sizes = {
        "concurrency": wanted.users,
        "prompt_tokens": wanted.context,
        "output_tokens": wanted.answer,
    }
    return Q(
        **{
            f"{name}__range": (size / NEAR_FACTOR, size * NEAR_FACTOR)
            for name, size in sizes.items()
        }
    )


def for_many_users(load: Load, wanted: Requirements) -> Offer:
    """Nothing is estimated here: a load test stands for its own workload alone."""
    total = load.total
    share = (total.value or 0) / load.users
    speed = shown(total, tick=True, below=display.workload(total))
    is_near = distance(total, wanted) <= NEAR_FACTOR
    offer = Offer(
        total, total, speed, share, is_near, cost=Cell("never sampled", gap=True)
    )
    offer.wait = waited(load.others.get("ttft_ms"))
    if total.output_tokens and share:
        seconds = total.output_tokens / share
        offer.total = computed(seconds, display.duration, total, marks="")
    offer.fit = Cell(f"Ran with {display.counted(load.users, 'user')}")
    offer.unknown = [] if is_near else ["speed at your workload"]
    return offer


def failure_cells(failure: FigureVersion) -> list[Cell]:
    depth = Cell(f"{failure.depth:,}", failure.get_absolute_url(), number=failure.depth)
    return [depth, Cell(Truncator(failure.note).chars(LONGEST_REASON) or "not stated")]
