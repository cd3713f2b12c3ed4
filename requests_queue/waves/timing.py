"""How long a job that is not queued yet should keep its host busy."""

import statistics
from collections import defaultdict
from typing import NamedTuple

from requests_queue.models import Attempt, Job
from requests_queue.ranking import JobKind, pass_count, usual_seconds
from requests_queue.waves.lines import Line, UsualKeys, Work
from results.core.records import canonical_json
from results.estimates.facts import KnownModel, current_facts
from results.estimates.pairings import Pairing
from results.estimates.questions import Question, find_model
from results.estimates.refitting import current_estimator
from results.estimator.planning import FETCH_BYTES_PER_S, START_S
from workers.contract import AUTO

RECENT_JOBS = 2000
# These time one stream at the lengths asked for, so their time follows from speeds.
ESTIMATED_PROTOCOLS = ("bench", "live", "sustained", "depth")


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
        if seconds := self._from_speeds(line):
            return Duration(seconds, "from its estimated speed")
        protocol = line.request.protocol
        if seconds := self._usual.get(JobKind(line.hardware.pk, protocol)):
            seconds *= pass_count(line.request.variant)
            return Duration(seconds, f"as other {protocol} jobs took here")
        return None

    def is_too_large(self, line: Line) -> bool:
        pairing = self._pairing(line)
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

    def _pairing(self, line: Line) -> Pairing | None:
        candidate = line.candidate
        name = candidate.repository or candidate.model
        if name not in self._models:
            found = find_model(Question(model=name), self._facts)
            listed = found or find_model(Question(model=candidate.model), self._facts)
            self._models[name] = listed
        model = self._models[name]
        if model is None or line.hardware.pk not in self._facts.hardware:
            return None
        machine = self._facts.machine(line.hardware.pk)
        engine = line.request.engine
        return Pairing(self._estimator, model, machine, candidate.quant, engine)

    def _from_speeds(self, line: Line) -> float | None:
        if line.request.protocol not in ESTIMATED_PROTOCOLS:
            return None
        pairing = self._pairing(line)
        if pairing is None or pairing.files is None:
            return None
        decode, prefill = pairing.decode(), pairing.prefill()
        if decode is None or prefill is None:
            return None
        options = line.request.options
        depths = options.get("depth", [0])
        read = sum(depths) + len(depths) * sum(options.get("prompt_tokens", []))
        written = len(depths) * sum(options["output_tokens"])
        once_s = read / prefill.value + written / decode.value
        if options["repetitions"] == AUTO:
            return None  # it depends on how steady the host is
        passes = pass_count(line.request.variant)
        timing_s: float = passes * options["repetitions"] * once_s
        return START_S + pairing.files.size_bytes / FETCH_BYTES_PER_S + timing_s
