"""A line is one job that a wave runs or skips, before anything is stored."""

from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple, Self

from requests_queue import intake
from requests_queue.decisions import queue_jobs
from requests_queue.models import Candidate, Job, Request, Skip, Wave
from requests_queue.models.waves import after_merges
from results.core.batches import batched
from results.core.records import canonical_json
from results.models import Hardware, ModelAlias
from results.publishing.audit import Log


class Work(NamedTuple):
    """Jobs that agree in all of these measure the same row, whatever their workload."""

    model_key: str
    quants: tuple[str, ...]
    hardware_id: int
    engine: str
    protocol: str
    subject: str


class Reason(NamedTuple):
    text: str
    url: str = ""  # of the run or request that makes the job needless


@dataclass
class Line:
    request: Request  # these two are patterns: `queue_lines` stores copies of them
    candidate: Candidate
    hardware: Hardware
    build: str = ""
    why_skipped: Reason | None = None

    def __str__(self) -> str:
        return self.request.title_of(self.candidate)

    @classmethod
    def of_job(cls, job: Job) -> Self:
        request = Request(
            engine=job.request.engine,
            protocol=job.protocol,
            options=job.options,
            variant=job.request.variant,
            prompt_set_id=job.request.prompt_set_id,
        )
        return cls(request, _same_model(job.candidate), job.hardware)

    @classmethod
    def of_skip(cls, skip: Skip) -> Self:
        request = Request(
            engine=skip.engine,
            protocol=skip.protocol,
            options=skip.options,
            variant=skip.variant,
            prompt_set_id=skip.prompt_set_id,
        )
        return cls(request, _same_model(skip), after_merges(skip.hardware))

    def work(self, keys: "UsualKeys") -> Work:
        request = self.request
        return Work(
            model_key=keys[self.candidate.key],
            quants=tuple(request.options.get("quants", [self.candidate.quant])),
            hardware_id=self.hardware.pk,
            engine=request.engine,
            protocol=request.protocol,
            subject=canonical_json(request.subject),
        )


def _same_model(named: Candidate | Skip) -> Candidate:
    return Candidate(
        model=named.model, key=named.key, repository=named.repository, quant=named.quant
    )


class UsualKeys(dict[str, str]):
    """Leads from every name that the lines' models go by to one key for each model."""

    def __init__(self, lines: Iterable[Line]) -> None:
        asked = {line.candidate.key for line in lines}
        super().__init__({key: key for key in asked})
        self.by_model_id: dict[int, str] = {}
        for keys in batched(asked):
            aliases = ModelAlias.objects.filter(entry__aliases__key__in=keys)
            for key, model_id in aliases.order_by("key").values_list("key", "entry"):
                self[key] = self.by_model_id.setdefault(model_id, key)


def queue_lines(log: Log, wave: Wave, lines: list[Line]) -> None:
    """Queue a new wave's jobs in the order given, and record what it skips."""
    to_run = [line for line in lines if not line.why_skipped]
    for _, same_request in groupby(to_run, _request_of):
        first, *others = same_request
        request = copy(first.request)
        request.wave = wave
        request.created_at = log.time
        machines = [line.hardware for line in (first, *others)]
        intake.ValidatedRequest(request, [copy(first.candidate)], machines).save()
        queue_jobs(log, request, engine_build=first.build)

    skips = [_skip(wave, line, line.why_skipped) for line in lines if line.why_skipped]
    Skip.objects.bulk_create(skips, batch_size=300)
    wave.skipped = len(skips)
    wave.save(update_fields=["skipped"])


def _request_of(line: Line) -> list[object]:
    """Lines that agree in this differ only in their machine, and share a request."""
    request, candidate = line.request, line.candidate
    weights = [candidate.key, candidate.repository, candidate.quant, candidate.sha256]
    settings = [request.options, request.variant, request.prompt_set_id]
    return [*weights, *settings, request.protocol, line.build]


def _skip(wave: Wave, line: Line, reason: Reason) -> Skip:
    request, candidate = line.request, line.candidate
    return Skip(
        wave=wave,
        model=candidate.model,
        key=candidate.key,
        repository=candidate.repository,
        quant=candidate.quant,
        hardware=line.hardware,
        engine=request.engine,
        protocol=request.protocol,
        options=request.options,
        variant=request.variant,
        prompt_set_id=request.prompt_set_id,
        reason=reason.text,
        reason_url=reason.url,
    )
