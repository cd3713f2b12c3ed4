"""How long a job that is not queued yet should keep its host busy."""

import statistics
from collections import defaultdict
from typing import NamedTuple

from requests_queue.job_sizes import job_size
from requests_queue.models import Attempt, Candidate, Job
from requests_queue.ranking import JobKind, usual_seconds
from requests_queue.waves.lines import Line, UsualKeys, Work
from requests_queue.waves.workloads import PLANS, Pace, seconds_of
from results.core.records import canonical_json
from results.estimates.facts import KnownModel, current_facts
from results.estimates.pairings import Pairing
from results.estimates.questions import Question, find_model
from results.estimates.refitting import current_estimator
from workers.contract import AUTO, NamedModel

RECENT_JOBS = 2000


class Duration(NamedTuple):
    seconds: float
    basis: str


class Timer:
    """Gives each of some lines a time, from the best evidence that the lab has."""

    def __init__(self, lines: list[Line]) -> None:
        self._keys = UsualKeys(lines)
        self._past = self._past_seconds()
        self._usual = usual_seconds()
        self._facts, self._estimator = current_facts(), current_estimator()
        self._models: dict[str, KnownModel | None] = {}

    def duration(self, line: Line) -> Duration | None:
        if past := self._past.get(self._job_of(line)):
            return Duration(statistics.median(past), "as this job took before")
        request, protocol = line.request, line.request.protocol
        is_auto = request.options.get("repetitions") == AUTO
        if seconds := self._from_speeds(line):
            bound = "at most, " if is_auto else ""
            return Duration(seconds, f"{bound}from its estimated speed")
        seconds = self._usual.get(JobKind(line.hardware.pk, protocol))
        if seconds and not is_auto:
            seconds *= job_size(protocol, request.options, request.variant)
            return Duration(seconds, f"as other {protocol} jobs took here")
        return None

    def is_too_large(self, line: Line) -> bool:
        pairing = self._pairing(line, line.candidate)
        return pairing is not None and pairing.fits is False

    def _job_of(self, line: Line) -> tuple[Work, str]:
        return line.work(self._keys), canonical_json(line.request.options)

    def _past_seconds(self) -> dict[tuple[Work, str], list[float]]:
        finished = Attempt.objects.filter(
            job__status=Job.Status.DONE, cause=""
        ).select_related("job__request", "job__candidate", "job__hardware")
        seconds = defaultdict(list)
        for attempt in finished.order_by("-pk")[:RECENT_JOBS]:
            if attempt.ended_at and attempt.job.candidate.key in self._keys:
                took = attempt.ended_at - attempt.started_at
                job = self._job_of(Line.of_job(attempt.job))
                seconds[job].append(took.total_seconds())
        return seconds

    def _pairing(self, line: Line, weights: Candidate | NamedModel) -> Pairing | None:
        name = weights.repository or weights.model
        if name not in self._models:
            found = find_model(Question(model=name), self._facts)
            listed = found or find_model(Question(model=weights.model), self._facts)
            self._models[name] = listed
        model = self._models[name]
        if model is None or line.hardware.pk not in self._facts.hardware:
            return None
        machine = self._facts.machine(line.hardware.pk)
        engine = line.request.engine
        return Pairing(self._estimator, model, machine, weights.quant, engine)

    def _from_speeds(self, line: Line) -> float | None:
        if line.request.protocol not in PLANS:
            return None
        paces = []
        named: list[Candidate | NamedModel] = [line.candidate]
        for weights in named + line.request.named_beside:
            pairing = self._pairing(line, weights)
            pace = Pace.of(pairing) if pairing else None
            if pace is None:
                return None
            paces.append(pace)
        return seconds_of(line.request, paces)
