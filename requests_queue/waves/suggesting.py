"""Suggests the measurements that would teach the estimator most per hour of a host."""

from collections.abc import Iterator
from typing import NamedTuple

from requests_queue.decisions import served_hardware
from requests_queue.intake import RequestInput
from requests_queue.models import Host, Job, Wave
from requests_queue.waves.planning import lines_of
from requests_queue.waves.starting import queue_wave
from results.core.errors import RefusalError
from results.estimates.facts import Facts, current_facts
from results.estimates.pairings import Pairing
from results.estimates.refitting import Estimator, current_estimator
from results.estimator import planning
from results.estimator.cases import Case
from workers.contract import DEFAULT_ENGINE, default_quant

QUANT = default_quant(DEFAULT_ENGINE)
SUGGESTIONS = 6
# The newest of the catalog's models and machines stand for what readers ask about.
MOST_MODELS, MOST_MACHINES = 100, 10

Pair = tuple[int, int]  # the ids of a model and of a class of hardware


class Suggestion(NamedTuple):
    model_id: int
    hardware_id: int
    model: str
    hardware: str
    seconds: float
    gain: float  # the share of the estimates' variance that it should remove
    has_weights: bool  # a host can fetch them, or has them
    quant: str = QUANT

    @property
    def gain_text(self) -> str:
        return f"{self.gain:.1%}"


def suggestions() -> list[Suggestion]:
    facts, estimator = current_facts(), current_estimator()
    served = [hardware.pk for hardware in served_hardware()]
    others = sorted(facts.hardware.keys() - served, reverse=True)
    known = [pk for pk in [*served, *others] if facts.machine(pk).machine]
    if not set(served) & set(known):
        return []
    pairings = _unmeasured(facts, estimator, known[: max(MOST_MACHINES, len(served))])
    on_hosts = set(_weights_on_hosts(facts))
    tried = set(_tried(facts))

    candidates: dict[Case, Suggestion] = {}
    for pair, pairing in pairings.items():
        if pair[1] in served and pair not in tried and pairing.case:
            has_weights = bool(pairing.model.repository) or pair in on_hosts
            names = pairing.model.name, pairing.machine.name
            seconds = _seconds(pairing.case, estimator)
            candidates[pairing.case] = Suggestion(
                *pair, *names, seconds, 0, has_weights
            )
    at_hand = [case for case in candidates if candidates[case].has_weights]
    choices = planning.choose(
        estimator.fitted["decode_tps"],
        {case: candidates[case].seconds for case in at_hand or candidates},
        [pairing.case for pairing in pairings.values() if pairing.case],
        SUGGESTIONS,
    )
    return [candidates[choice.case]._replace(gain=choice.gain) for choice in choices]


def start_suggested(pairs: list[Pair], *, actor: str) -> Wave:
    facts = current_facts()
    asks = []
    for model_id, hardware_id in pairs[:SUGGESTIONS]:
        if model_id not in facts.models or hardware_id not in facts.hardware:
            raise RefusalError(
                "The catalog has changed. Look at the suggestions again."
            )
        model, hardware = facts.models[model_id], facts.hardware[hardware_id]
        asks.append(RequestInput([model.name], [QUANT], [hardware.name]))
    if not set(pairs) - set(_tried(facts)):
        raise RefusalError("Tick a measurement that is not queued yet.")
    return queue_wave("What the estimator most needs", lines_of(asks), actor=actor)


def _unmeasured(
    facts: Facts, estimator: Estimator, hardware_ids: list[int]
) -> dict[Pair, Pairing]:
    """Return the pairs that have an estimate, and no settled figure."""
    measured = {(place.model, place.machine) for place in estimator.places.values()}
    pairings = {}
    for model_id in sorted(facts.models)[-MOST_MODELS:]:
        model = facts.model(model_id)
        for hardware_id in hardware_ids:
            machine = facts.machine(hardware_id)
            pairing = Pairing(estimator, model, machine, QUANT, DEFAULT_ENGINE)
            is_measured = (str(model_id), str(hardware_id)) in measured
            if pairing.fits and not pairing.obstacle and not is_measured:
                pairings[model_id, hardware_id] = pairing
    return pairings


def _seconds(case: Case, estimator: Estimator) -> float:
    decode = estimator.fitted["decode_tps"].predict(case)
    prefill = estimator.fitted["prefill_tps"].predict(case)
    return planning.host_seconds(case, decode.tps, prefill.tps)


def _weights_on_hosts(facts: Facts) -> Iterator[Pair]:
    for hardware_id, report in Host.objects.serving().values_list("hardware", "report"):
        for weights in report.get("weights", []):
            model = facts.model_names.find(weights["model"])
            if model and weights["quant"].upper() == QUANT:
                yield model.id, hardware_id


def _tried(facts: Facts) -> Iterator[Pair]:
    """Yield the pairs that have had this job, since a failed one would fail again."""
    jobs = Job.everything.filter(
        protocol="bench", request__engine=DEFAULT_ENGINE, candidate__quant=QUANT
    ).exclude(status=Job.Status.CANCELLED)
    for name, hardware_id in jobs.values_list(
        "candidate__model", "hardware"
    ).distinct():
        if model := facts.model_names.find(name):
            yield model.id, hardware_id
