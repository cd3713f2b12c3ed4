"""Starting a wave that crosses lists of models, quants, protocols and machines."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import product

from django.db.models import Q

from requests_queue import intake
from requests_queue.decisions import queue_jobs, served_hardware
from requests_queue.models import Candidate, Job, Request, Wave
from requests_queue.models.requests import spellings_of
from results.core.errors import RefusalError
from results.models import FigureVersion, Hardware, LanguageModel
from results.models.lookups import has_flag
from results.publishing.audit import Log, writing
from workers.contract import PROTOCOL_OPTIONS, VARIANTS, default_quant


def start_wave(
    name: str, ask: intake.RequestInput, protocols: list[str], *, actor: str
) -> Wave:
    """Queue every combination that the lab has not yet measured or queued."""
    options = _options_by_protocol(ask, protocols)
    quants = ask.quants or [default_quant(ask.engine)]
    asks = []
    # One model's jobs stay together, so that each host fetches its file once.
    for model, quant, protocol in product(ask.models, quants, protocols):
        is_ladder = protocol == "ladder"
        if is_ladder and quant != quants[0]:
            continue  # one ladder steps through all the quants
        combination = replace(
            ask,
            models=[model],
            quants=ask.quants if is_ladder else [quant],
            protocol=protocol,
            options=options[protocol],
        )
        asks.append(combination)
    return queue_wave(name, asks, actor=actor)


def queue_wave(name: str, asks: list[intake.RequestInput], *, actor: str) -> Wave:
    """Queue requests for one model each, where the lab still needs them."""
    requests = [intake.check(ask) for ask in asks]
    with writing(actor) as log:
        wave = Wave.everything.create(name=name)
        for validated in requests:
            _queue_where_needed(log, wave, validated)
        wave.save()
    return wave


def _options_by_protocol(
    ask: intake.RequestInput, protocols: list[str]
) -> dict[str, Mapping[str, object]]:
    """Give each protocol the options that it takes, and refuse any that none takes."""
    by_protocol = {}
    unused = set(ask.options)
    for protocol in protocols:
        by_protocol[protocol] = _options_taken_by(protocol, ask)
        unused -= by_protocol[protocol].keys()
    if unused:
        raise RefusalError(f"None of these protocols takes {min(unused)}.")
    return by_protocol


def _options_taken_by(protocol: str, ask: intake.RequestInput) -> Mapping[str, object]:
    taken = PROTOCOL_OPTIONS[protocol].model_fields | VARIANTS[ask.engine].model_fields
    return {name: value for name, value in ask.options.items() if name in taken}


def _queue_where_needed(
    log: Log, wave: Wave, validated: intake.ValidatedRequest
) -> None:
    """Queue a request on the machines that need it, and count the others as skipped."""
    machines = validated.hardware or served_hardware()
    if not machines:
        raise RefusalError(
            "The wave names no hardware, and no host is registered to run it."
        )
    request = validated.request
    [candidate] = validated.candidates
    needed = []
    for hardware in machines:
        if _is_covered(request, candidate, hardware):
            wave.skipped += 1
        else:
            needed.append(hardware)
    if needed:
        request.wave = wave
        validated.hardware = needed
        queue_jobs(log, validated.save())


def _is_covered(request: Request, candidate: Candidate, hardware: Hardware) -> bool:
    """Return whether this lab has measured a candidate on a machine, or is about to."""
    standing_figures = FigureVersion.objects.public().filter(withdrawn=False)
    same_jobs = Job.objects.filter(
        candidate__key__in=spellings_of(candidate.key),
        hardware=hardware,
        protocol=request.protocol,
        request__engine=request.engine,
        request__variant=request.variant,
    )
    if request.protocol == "ladder":
        quants = request.options["quants"]
        same_jobs = same_jobs.filter(options__quants=quants)
    else:
        quants = [candidate.quant]
        same_jobs = same_jobs.filter(candidate__quant=candidate.quant)
    open_or_measured = Q(status__in=Job.OPEN) | Q(runs__versions__in=standing_figures)
    if same_jobs.filter(open_or_measured).exists():
        return True
    if request.variant:
        return False
    # The lab's imported runs have figures but no job.
    same_figures = standing_figures.filter(
        source__kind="lab",
        model__in=LanguageModel.everything.named(candidate.model),
        hardware=hardware,
        engine=request.engine,
        protocol=request.protocol,
    ).exclude(has_flag("experiment"))
    return all(same_figures.filter(quant__iexact=quant).exists() for quant in quants)
