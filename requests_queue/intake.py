"""Taking a request. The form, the API and waves check the same things here."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from typing import NamedTuple

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.utils.text import slugify

from requests_queue.candidates import (
    check_beside,
    check_quant,
    companions_of,
    read_candidate,
)
from requests_queue.models import (
    Candidate,
    NamedWeights,
    PromptSet,
    Request,
    Subscriber,
)
from requests_queue.models.requests import in_any_order, spellings_of
from requests_queue.ranking import rerank
from results.access import limits
from results.core.errors import ConflictError
from results.core.naming.resolving import HUB_ADDRESS
from results.core.records import canonical_json, sha256
from results.models import FigureVersion, Hardware, LanguageModel
from results.publishing.audit import write_lock
from workers.contract import (
    DEFAULT_ENGINE,
    ENGINES,
    PROTOCOL_OPTIONS,
    declared_in,
    default_quant,
    read_settings,
)

DEFAULT_PROTOCOL = "bench"
TAKES_A_PROMPT_SET = "suite"
MAX_CANDIDATES = 12
MAX_HARDWARE = 100
MAX_OPTIONS = 50
MAX_QUESTION_CHARACTERS = 2000
MAX_OPTION_CHARACTERS = 30_000  # of all names and values; a prompt may have 20,000
MAX_WAVE_COMBINATIONS = 1000
MAX_COMPARED_REQUESTS = 20  # under the write lock, in search of a duplicate
CONFIRMATIONS_A_DAY = 5


@dataclass
class RequestInput:
    """The form, the API and the commands fill this in; `check` validates it."""

    models: list[str]
    quants: list[str] = field(default_factory=list)
    hardware: list[str] = field(default_factory=list)
    engine: str = DEFAULT_ENGINE
    protocol: str = DEFAULT_PROTOCOL
    options: Mapping[str, object] = field(default_factory=dict)
    reason: str = ""
    email: str = ""
    question: str = ""  # with one, `models` may be empty


@dataclass
class ValidatedRequest:
    """A request that passed its checks has these rows, which `save` stores."""

    request: Request
    candidates: list[Candidate]
    hardware: list[Hardware]

    def save(self) -> Request:
        self.request.save()
        self.request.hardware.set(self.hardware)
        self.request.candidates.add(*self.candidates, bulk=False)
        self.request.companions.all().delete()
        self.request.companions.add(*companions_of(self.request), bulk=False)
        rerank(self.request)
        return self.request

    def similar_requests(self) -> QuerySet[Request]:
        """Return the open requests for one of the same models and the same protocol."""
        keys = [candidate.key for candidate in self.candidates]
        same_model = Candidate.objects.filter(key__in=keys).values("request")
        requests = Request.objects.listed().open().with_summary()
        return requests.filter(pk__in=same_model, protocol=self.request.protocol)

    def known_figures(self, *, any_quant: bool) -> QuerySet[FigureVersion]:
        """Return the headline figures that may already answer this, newest first."""
        any_candidate = Q()
        for candidate in self.candidates:
            same_weights = Q(model__in=LanguageModel.everything.named(candidate.model))
            if not any_quant:
                same_weights &= Q(quant__iexact=candidate.quant)
            any_candidate |= same_weights
        figures = FigureVersion.objects.listed().filter(
            any_candidate,
            protocol=self.request.protocol,
            headline=True,
            withdrawn=False,
        )
        if self.hardware:
            figures = figures.filter(hardware__in=self.hardware)
        return figures.with_names().order_by("-pk")


class Matches(NamedTuple):
    """These results and open requests may make a new request needless."""

    figures: list[FigureVersion]
    requests: list[Request]


def find_matches(ask: RequestInput) -> Matches:
    validated = check(ask)
    if validated.request.is_question:
        return Matches([], [])
    figures = validated.known_figures(any_quant=not ask.quants)
    return Matches(list(figures[:20]), list(validated.similar_requests()[:10]))


def submit(ask: RequestInput, voter: str = "") -> Request:
    """Store a request. If the same one is already open, this becomes a vote for it."""
    validated = check(ask)
    with write_lock():
        request = _save_or_vote(validated, voter) if voter else validated.save()
        if ask.email:
            _subscribe(request, ask.email)
    return request


def submit_as_reader(ask: RequestInput, http_request: HttpRequest) -> Request:
    """Store a request with its sender's vote, within the sender's rate limit."""
    limits.count_submission(http_request)
    return submit(ask, limits.sender(http_request))


def vote(request: Request, voter: str, reason: str = "") -> bool:
    """Count a vote, and return whether it was this voter's first for the request."""
    _, is_new = request.votes.get_or_create(voter=voter)
    request.votes.filter(voter=voter, reason="").update(reason=reason)
    rerank(request)
    return is_new


def vote_as_reader(request: Request, http_request: HttpRequest) -> bool:
    """Count a vote within its sender's rate limit, and return whether it was new."""
    limits.count_submission(http_request)
    return support(request, limits.sender(http_request))


def support(request: Request, voter: str, *, reason: str = "", email: str = "") -> bool:
    """Add a reader's vote, use and email to an open request.

    Return whether the vote was new.
    """
    with write_lock():
        request.refresh_from_db()
        if not request.is_open:
            raise ConflictError("This request has ended, so it takes no more votes.")
        if email:
            _subscribe(request, email)
        return vote(request, voter, reason)


def _save_or_vote(validated: ValidatedRequest, voter: str) -> Request:
    duplicate = _open_duplicate(validated)
    if duplicate:
        vote(duplicate, voter, validated.request.reason)
        return duplicate
    request = validated.save()
    vote(request, voter)
    return request


def _open_duplicate(validated: ValidatedRequest) -> Request | None:
    open_requests = Request.objects.public().open()
    fingerprint = validated.request.fingerprint
    if duplicate := open_requests.filter(fingerprint=fingerprint).first():
        return duplicate
    if validated.request.is_question:
        return None
    # A stored fingerprint is outdated once a model or a machine has another name.
    keys = spellings_of(validated.candidates[0].key)
    same_model = open_requests.filter(
        candidates__key__in=keys, protocol=validated.request.protocol
    )
    for other in same_model.order_by("pk")[:MAX_COMPARED_REQUESTS]:
        candidates = list(other.candidates.all())
        if _fingerprint(other, candidates, list(other.hardware.all())) == fingerprint:
            return other
    return None


def _subscribe(request: Request, address: str) -> None:
    key = limits.pseudonym(address.casefold())
    limits.spend(key, CONFIRMATIONS_A_DAY, timedelta(days=1), "emails to one address")
    Subscriber.objects.get_or_create(request=request, address=address)


def check(ask: RequestInput) -> ValidatedRequest:
    """Return a request's rows, or raise a ValidationError that names the field."""
    quants = ask.quants or [default_quant(ask.engine)]
    _check_size(ask)
    if ask.email and not settings.EMAIL_IS_SET_UP:
        message = "This lab sends no email. The request's page will show the result."
        raise ValidationError({"email": message})
    request = _read_request(ask) if ask.models else _read_question(ask)
    if request.protocol == "ladder":
        # A ladder is one job that steps through the quants, not a job for each.
        quants = request.options["quants"][:1]
    candidates = _read_candidates(ask.models, quants)
    hardware = _read_hardware(ask.hardware)
    request.fingerprint = _fingerprint(request, candidates, hardware)
    return ValidatedRequest(request, candidates, hardware)


def check_wave_size(ask: RequestInput, protocols: list[str]) -> None:
    """Refuse a wave so large that queueing it would keep other writers waiting."""
    if _pair_count(ask) * len(protocols) > MAX_WAVE_COMBINATIONS:
        message = (
            f"One wave takes at most {MAX_WAVE_COMBINATIONS:,} combinations "
            "of model, quant and protocol."
        )
        raise ValidationError({"model": message})


def _check_size(ask: RequestInput) -> None:
    if _pair_count(ask) > MAX_CANDIDATES:
        message = (
            f"One request takes at most {MAX_CANDIDATES} pairs of model and quant."
        )
        raise ValidationError({"model": message})
    if len(ask.hardware) > MAX_HARDWARE:
        message = f"One request takes at most {MAX_HARDWARE} classes of hardware."
        raise ValidationError({"hardware": message})
    if len(ask.question) > MAX_QUESTION_CHARACTERS:
        message = f"A question has at most {MAX_QUESTION_CHARACTERS:,} characters."
        raise ValidationError({"question": message})
    characters = sum(len(f"{name}{value}") for name, value in ask.options.items())
    if len(ask.options) > MAX_OPTIONS or characters > MAX_OPTION_CHARACTERS:
        message = (
            f"One request takes at most {MAX_OPTIONS} options, "
            f"of {MAX_OPTION_CHARACTERS:,} characters in all."
        )
        raise ValidationError({"options": message})


def _pair_count(ask: RequestInput) -> int:
    return len(ask.models) * max(len(ask.quants), 1)


def _read_candidates(models: list[str], quants: list[str]) -> list[Candidate]:
    distinct = {}
    for model in models:
        for quant in quants:
            candidate = read_candidate(model, quant)
            distinct[_identity(candidate)] = candidate
    return list(distinct.values())


def _read_hardware(names: list[str]) -> list[Hardware]:
    machines = []
    for name in dict.fromkeys(names):
        hardware = Hardware.objects.named(name).first()
        if hardware is None:
            message = f"{name!r} is not in the hardware catalog."
            raise ValidationError({"hardware": message})
        if hardware not in machines:
            machines.append(hardware)
    return machines


def _read_question(ask: RequestInput) -> Request:
    """Return a request that names no model, and so has no work to describe yet."""
    if not ask.question.strip():
        raise ValidationError({"model": "Name a model, or ask a question in words."})
    chosen = {
        "a quant": bool(ask.quants),
        f"the engine {ask.engine}": ask.engine != DEFAULT_ENGINE,
        f"the protocol {ask.protocol}": ask.protocol != DEFAULT_PROTOCOL,
        "a workload": bool(ask.options),
    }
    for setting, is_chosen in chosen.items():
        if is_chosen:
            message = (
                f"You chose {setting}, which needs a model. "
                "Name one, or undo that choice and say it in the question."
            )
            raise ValidationError({"model": message})
    return Request(question=ask.question, reason=ask.reason)


def _read_request(ask: RequestInput) -> Request:
    request = Request(
        engine=ask.engine,
        protocol=ask.protocol,
        reason=ask.reason,
        question=ask.question,
    )
    given = dict(ask.options)
    if ask.protocol == "ladder" and ask.quants:
        given.setdefault("quants", [check_quant(quant) for quant in ask.quants])
    if ask.protocol == TAKES_A_PROMPT_SET:
        request.prompt_set = _read_prompt_set(given.pop("prompt_set", None))
    if "beside" in given:
        given["beside"] = _without_hub_addresses(given["beside"])
    try:
        request.options, request.variant = read_settings(
            ask.engine, ask.protocol, given
        )
    except ValueError as error:
        raise ValidationError({_field_at_fault(ask): str(error)}) from error
    check_beside(request)
    return request


def _without_hub_addresses(beside: object) -> object:
    entries = beside.split(",") if isinstance(beside, str) else beside
    if not isinstance(entries, list):
        return beside
    return [HUB_ADDRESS.sub("", str(entry).strip()) for entry in entries if entry]


def _read_prompt_set(name: object) -> PromptSet | None:
    if not name:
        return None
    alike = PromptSet.objects.filter(name__iexact=slugify(str(name))).order_by("name")
    # Two sets may differ in case alone.
    prompt_set = next((one for one in alike if one.name == name), alike.first())
    if prompt_set is None:
        raise ValidationError({"options": f"There is no prompt set named {name!r}."})
    return prompt_set


def _field_at_fault(ask: RequestInput) -> str:
    if ask.engine not in ENGINES:
        return "engine"
    if ask.protocol not in PROTOCOL_OPTIONS:
        return "protocol"
    return "options"


def _identity(candidate: NamedWeights) -> tuple[str, ...]:
    return min(spellings_of(candidate.key)), candidate.quant, candidate.repository


def _options_of(request: Request) -> dict[str, object]:
    """Return the options as any spelling of them, in any release, would give them."""
    options: dict[str, object] = {}
    if declared := PROTOCOL_OPTIONS.get(request.protocol):
        options = {name: one.default for name, one in declared_in(declared).items()}
    options.update(request.options)
    if companions := companions_of(request):
        options["beside"] = sorted(map(_identity, companions))
    return options


def _fingerprint(
    request: Request, candidates: list[Candidate], machines: list[Hardware]
) -> str:
    """Return a digest that is equal for requests that ask for the same work."""
    work = [
        sorted(_identity(candidate) for candidate in candidates),
        sorted(hardware.pk for hardware in machines),
        request.engine,
        request.protocol,
        _options_of(request),
        in_any_order(request.variant),
        request.prompt_set_id,
    ]
    if request.question:
        work.append(request.question.casefold().split())
    return sha256(canonical_json(work))
