"""Reads the power of the cards that a run uses."""

from collections.abc import Sequence

from workers.protocols.session import Session
from workers.system import power
from workers.system.devices import Device

FIRST_TRIES = 5


def sensors_of(devices: Sequence[Device], found: power.Survey) -> list[power.Card]:
    """Return each device's card, or none if that would give only part of the watts."""
    cards = []
    for device in devices:
        card = found.card_at(device.address)
        if card is None:
            return []
        cards.append(card)
    return cards


def gives_watts(session: Session, cards: Sequence[power.Card]) -> bool:
    for _ in range(FIRST_TRIES):  # a card that is waking up may not answer at once
        if watts_of(cards) is not None:
            return True
        session.tracker.sleep(cards[0].interval_s)
    return False


def limit_of(cards: Sequence[power.Card]) -> float | None:
    return _total([card.describe().power_limit_w for card in cards])


def watts_of(cards: Sequence[power.Card]) -> float | None:
    return _total([card.watts() for card in cards])


def _total(readings: list[float | None]) -> float | None:
    """Return the sum of the cards' readings, or None unless every card gave one."""
    given = [reading for reading in readings if reading]
    if not given or len(given) < len(readings):
        return None
    return sum(given)
