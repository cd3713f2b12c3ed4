"""What each kind of sensor gives."""

from dataclasses import dataclass, field
from typing import Protocol

from workers.contract import Gpu

USUAL_WAYS_TO_HIDE_ALL = ("", "-1")  # as a list of visible devices


class Card(Protocol):
    sensor: str
    interval_s: float  # reading it more often would only repeat a value
    address: str  # on the PCI bus, such as 0000:01:00.0

    def describe(self) -> Gpu: ...

    def watts(self) -> float | None: ...

    def busy_percent(self) -> float | None: ...

    def temperature_c(self) -> float | None: ...

    def headroom_c(self) -> float | None:
        """Return how far the sensor nearest to its critical temperature is below it."""

    def slowed_by(self) -> list[str] | None:
        """Return why the card is lowering its clocks, other than its power limit."""

    def used_gib(self) -> float | None: ...


@dataclass
class Survey:
    present: list[Card] = field(default_factory=list)
    # Those that the environment's variables leave to engines, in the engines' order.
    visible: list[Card] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # why a card may be missing

    @property
    def usual(self) -> list[Card]:
        """The visible cards of one vendor. An integrated one is the last resort."""
        discrete = [card for card in self.visible if not card.describe().integrated]
        chosen = discrete or self.visible
        return [card for card in chosen if card.sensor == chosen[0].sensor]

    def card_at(self, address: str) -> Card | None:
        # The visible come first, since a MIG slice has the address of its card.
        for card in self.visible + self.present:
            if card.address == address:
                return card
        return None

    def is_hidden(self, address: str) -> bool:
        card = self.card_at(address)
        return card is not None and card not in self.visible
