"""Answers a reader's question, for the page and for the API."""

from collections.abc import Callable
from dataclasses import dataclass, field

from results.estimates import repositories
from results.estimates.facts import SEVERAL_CARDS, Facts, KnownMachine, current_facts
from results.estimates.observations import at_workload, measurement
from results.estimates.pairings import Pairing
from results.estimates.questions import (
    Question,
    find_machine,
    find_model,
    near_machines,
    sizes_in_name,
)
from results.estimates.refitting import current_estimator
from results.estimator.cases import USUAL_PROMPT_TOKENS, Range
from results.estimator.nearest import nearest
from results.estimator.sizes import Memory
from results.models import FigureVersion
from results.queries.selection import STANDING

BASIS_SIZE = 5


@dataclass
class Estimate:
    question: Question
    pairing: Pairing | None = None
    decode: Range | None = None
    prefill: Range | None = None
    memory: Memory | None = None
    fits: bool | None = None
    reason: str = ""  # why there is no speed
    basis: list[FigureVersion] = field(default_factory=list)
    measured: FigureVersion | None = None  # the decode of this very setup
    measured_prefill: FigureVersion | None = None
    near_models: list[str] = field(default_factory=list)
    near_machines: list[str] = field(default_factory=list)
    looking_up: bool = False

    @property
    def sizes_in_name(self) -> dict[str, float]:
        """What the name of a model that is not known says, to be offered."""
        return {} if self.pairing else sizes_in_name(self.question.model)

    @property
    def basis_ids(self) -> list[int]:
        return [figure.figure_id for figure in self.basis]

    @property
    def memory_gib(self) -> float | None:
        return round(self.memory.total, 2) if self.memory else None

    @property
    def assumptions(self) -> list[str]:
        return self.pairing.assumptions if self.pairing else []

    @property
    def wants_numbers(self) -> bool:
        """Whether a size or a bandwidth that the reader knows would give an answer."""
        if self.pairing is None:
            return not self.looking_up
        is_known = self.pairing.model.model and self.pairing.machine.machine
        return not (is_known or self.pairing.has_several_cards)

    @property
    def prompt_tokens(self) -> int:
        return max(self.question.depth, USUAL_PROMPT_TOKENS)

    @property
    def wait_s(self) -> Range | None:
        """The time until the first token, for a prompt that fills the depth."""
        if self.prefill is None:
            return None
        value, slow, fast = (self.prompt_tokens / tps for tps in self.prefill)
        return Range(round(value, 3), round(fast, 3), round(slow, 3))


def answer(question: Question, before_look_up: Callable[[], None]) -> Estimate:
    """Return an estimate. `before_look_up` may refuse to have a repository read."""
    facts = current_facts()
    estimate = Estimate(question)
    model = find_model(question, facts)
    machine = find_machine(question, facts)
    if machine is None:
        machine = KnownMachine(
            question.hardware or "this machine",
            memory_gb=question.memory_gb,
            shares_memory=bool(question.hardware),  # for all that is known
        )
        if question.hardware and not SEVERAL_CARDS.search(question.hardware):
            _machine_is_unknown(estimate, facts)
    if question.repository and not (model and model.model):
        _look_up(estimate, before_look_up)
    elif model is None:
        estimate.reason += f" No model here is called “{question.model}”."
        estimate.near_models = facts.model_names.near(question.model)
    estimate.reason = estimate.reason.strip()
    if model:
        estimate.pairing = Pairing(
            current_estimator(),
            model,
            machine,
            question.quant,
            question.engine,
            question.depth,
            question.gpu_count,
        )
        _fill_in(estimate, estimate.pairing)
    return estimate


def _machine_is_unknown(estimate: Estimate, facts: Facts) -> None:
    name = estimate.question.hardware
    estimate.near_machines = near_machines(name, facts)
    estimate.reason = f"“{name}” names no one machine whose bandwidth is known."


def _look_up(estimate: Estimate, before_look_up: Callable[[], None]) -> None:
    name = estimate.question.repository
    repository = repositories.stored(name)
    if repository is None:
        before_look_up()
        repository = repositories.ask_for(name)
    if repository.looked_up_at is None:
        estimate.looking_up = True
        estimate.reason += f" {name} is being looked up. Ask again in a few seconds."
    elif repository.problem:
        estimate.reason += f" {name} could not be read: {repository.problem}."


def _fill_in(estimate: Estimate, pairing: Pairing) -> None:
    estimate.reason = estimate.reason or pairing.obstacle
    estimate.decode = pairing.decode()
    estimate.prefill = pairing.prefill()
    estimate.memory = pairing.memory
    estimate.fits = pairing.fits
    model_id, hardware_id = pairing.model.id, pairing.machine.id
    if model_id and hardware_id and pairing.gpu_count == 1:
        same = model_id, hardware_id, pairing.quant, pairing.engine, pairing.depth
        estimate.measured = measurement("decode_tps", *same)
        if not pairing.depth:  # at a depth, sources mean different prompts
            estimate.measured_prefill = measurement("prefill_tps", *same)
    if estimate.measured and not estimate.question.memory_gb:
        estimate.fits = True
    if estimate.decode and pairing.case:
        case = at_workload(pairing.case, "decode_tps", pairing.depth, None)
        ids = nearest(case, pairing.estimator.places.items(), BASIS_SIZE)
        # The fit may be a few seconds older than a withdrawal or an embargo.
        figures = FigureVersion.objects.listed().filter(STANDING, figure__in=ids)
        estimate.basis = sorted(
            figures.with_names(), key=lambda figure: ids.index(figure.figure_id)
        )
