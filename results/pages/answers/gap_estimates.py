"""Estimates for the gaps of the matrix, where a reader switches them on."""

from urllib.parse import urlencode

from results.core import display
from results.estimates.facts import current_facts
from results.estimates.pairings import Pairing
from results.estimates.refitting import current_estimator
from results.estimator.cases import SPEEDS
from results.models import Hardware, LanguageModel
from results.pages.answers.parts import estimated
from results.pages.answers.scope import Scope
from results.pages.tables import Cell

CHOICES = {"off": "left empty", "on": "estimated"}


class GapEstimates:
    def __init__(self, metric: str, engine: str) -> None:
        self._metric, self._engine = metric, engine
        self._facts, self._estimator = current_facts(), current_estimator()

    def cell(
        self, model: LanguageModel, hardware: Hardware, quant: str | None
    ) -> Cell | None:
        """Return an estimate, or that it does not fit. None if there is no basis."""
        facts = self._facts
        if model.pk not in facts.models or hardware.pk not in facts.hardware:
            return None
        known = facts.model(model.pk), facts.machine(hardware.pk)
        pairing = Pairing(self._estimator, *known, quant or "", self._engine)
        asked = {"model": model, "hardware": hardware, "quant": pairing.quant}
        url = f"/estimate/?{urlencode(asked | {'engine': self._engine})}"
        if pairing.fits is False:
            return Cell(
                "too large", url, marks="estimate", below=pairing.quant, gap=True
            )
        speed = pairing.decode() if self._metric == "decode_tps" else pairing.prefill()
        if speed is None:
            return None
        cell = estimated(speed.value, display.rough, url)
        cell.below = f"{pairing.quant} · {display.between(speed)}"
        return cell


def gap_estimates(
    scope: Scope, metric: str, engine: str, protocol: str
) -> GapEstimates | None:
    """Offer the switch, and return what fills the gaps if it is on."""
    choice = scope.choose("estimates", "Gaps", list(CHOICES), CHOICES.__getitem__)
    if choice != "on" or scope.tables.is_csv:  # an export holds only figures
        return None
    if scope.is_past:
        scope.notices.append("The past has no estimates.")
    elif metric not in SPEEDS or protocol != "bench":
        scope.notices.append("Only decode and prefill under bench are estimated.")
    else:
        return GapEstimates(metric, engine)
    return None
