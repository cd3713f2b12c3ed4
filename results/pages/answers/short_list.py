"""Picks the few offers that a reader should look at, each for a reason."""

from dataclasses import dataclass, field

from results.pages.answers.offer import Offer
from results.pages.answers.requirements import Merit, Requirements

LENGTH = 5


@dataclass
class Pick:
    offer: Offer
    merits: list[Merit] = field(default_factory=list)  # none: it is the next fastest


def short_list(ranked: list[Offer], wanted: Requirements) -> list[Pick]:
    """Fill the list from what was measured, and only then from the rest."""
    timed = [offer for offer in ranked if offer.speed.amount]
    picks: list[Pick] = []
    for is_measured in (True, False):
        listed = {_name(pick.offer, wanted) for pick in picks}
        pool = [offer for offer in timed if offer.is_measured == is_measured]
        picks += _from_one_pool(pool, listed, wanted)
    return picks[:LENGTH]


def _name(offer: Offer, wanted: Requirements) -> object:
    """What the list should not repeat without a reason."""
    if wanted.users:  # a server's buyer weighs machines
        return offer.figure.model_id, offer.figure.hardware_id
    return offer.figure.model_id


def _from_one_pool(
    pool: list[Offer], listed: set[object], wanted: Requirements
) -> list[Pick]:
    settled = [offer for offer in pool if offer.basis.settled]
    picks: dict[int, Pick] = {}
    for merit in wanted.use.merits:
        winner = _winner(merit, settled, wanted)
        if winner and _name(winner, wanted) not in listed:
            picks.setdefault(winner.figure.pk, Pick(winner)).merits.append(merit)
    listed = listed | {_name(pick.offer, wanted) for pick in picks.values()}
    for offer in sorted(pool, key=lambda offer: not offer.basis.settled):
        if len(picks) < LENGTH and _name(offer, wanted) not in listed:
            picks[offer.figure.pk] = Pick(offer)
            listed.add(_name(offer, wanted))
    return list(picks.values())


def _winner(
    merit: Merit, fastest_first: list[Offer], wanted: Requirements
) -> Offer | None:
    if merit == "fastest":
        return next(iter(fastest_first), None)
    if merit == "largest":
        sized = [offer for offer in fastest_first if offer.figure.model.params_b]
        if len({offer.figure.model.params_b for offer in sized}) < 2:
            return None
        return _largest_usable(sized, wanted)
    if merit == "made for code":
        coders = [one for one in fastest_first if "code" in one.figure.model.use_list]
        return _largest_usable(coders, wanted)
    amounts = [
        ((offer.total if merit == "soonest" else offer.cost).amount, offer)
        for offer in fastest_first
    ]
    known = [(amount, offer) for amount, offer in amounts if amount]
    return min(known, key=lambda pair: pair[0])[1] if len(known) > 1 else None


def _largest_usable(offers: list[Offer], wanted: Requirements) -> Offer | None:
    usable = [one for one in offers if (one.stream_tps or 0) >= wanted.usable_tps]
    return max(usable, key=lambda one: one.figure.model.params_b or 0, default=None)


def reason(pick: Pick, rivals: list[Offer], wanted: Requirements) -> str:
    """Say why an offer is listed. A superlative holds among the settled of its kind."""
    words: dict[Merit, str] = {
        "largest": f"the largest model that keeps {wanted.usable_tps:g} tok/s",
        "made for code": "the largest usable one that is made for code",
        "fastest": "the most tokens in all" if wanted.users else "the fastest writer",
        "soonest": "the soonest to finish an answer",
        "cheapest": "the cheapest in electricity",
    }
    offer = pick.offer
    text = ", and ".join(words[merit] for merit in pick.merits) or "the next by speed"
    timed = [rival for rival in rivals if rival.speed.amount]
    if not offer.is_measured:
        text += ", at another workload" if wanted.users else ", of the estimates"
    elif pick.merits:
        limits = []
        if not all(rival.is_measured for rival in timed):
            limits.append("measured")
        if not all(rival.basis.settled for rival in timed):
            limits.append("settled")
        text += f", of those {' and '.join(limits)}" if limits else ""
    if not offer.basis.settled:
        text += ", though not settled"
    return f"{text[0].upper()}{text[1:]}."
