"""Turns the site's figures into what the estimator learns from."""

from django.db.models import Q

from results.core.batches import grouped
from results.core.records import name_key
from results.estimates.facts import SEVERAL_CARDS, Facts, kv_bits
from results.estimator.cases import USUAL_PROMPT_TOKENS, Case, Observation, Speed
from results.models import FigureVersion
from results.models.figures import VersionQuerySet
from results.queries.selection import (
    ONE_STREAM,
    PREFERRED_FIRST,
    RANKABLE,
    STANDING,
    representatives,
)

MOST_OBSERVATIONS = 2000  # of each speed; the time of a fit grows with their cube
ONE_CARD = Q(gpu_count=None) | Q(gpu_count__lte=1)
COLUMNS = (
    *("figure", "source", "model", "hardware", "engine", "quant", "protocol", "config"),
    *("value", "headline", "depth", "prompt_tokens", "output_tokens"),
)


def plain_speeds(speed: Speed) -> VersionQuerySet:
    """Return the rankable figures of one stream on one card."""
    figures = FigureVersion.everything.listed().filter(metric=speed, value__gt=0)
    return figures.filter(RANKABLE, STANDING, ONE_STREAM, ONE_CARD)


def is_plain(settings: dict[str, str]) -> bool:
    """Return whether a config reads each token's weights once, and from the card."""
    is_drafted = settings.get("speculative", "off") != "off"
    return not (is_drafted or "offload" in settings or "draft_model" in settings)


def observations(
    speed: Speed, facts: Facts, most: int = MOST_OBSERVATIONS
) -> dict[int, Observation]:
    """Return each setup's settled figure at each workload, by the figure's id."""
    settled = plain_speeds(speed).settled().exclude(qualifier="at_least")
    per = ["depth", "prompt_tokens"] if speed == "prefill_tps" else ["depth"]
    newest = representatives(settled, per=per).order_by("-figure_id").only(*COLUMNS)
    figures = list(newest[:most])
    # A depth run often leaves out the quant that its bench run names.
    by_cell = grouped(figures, _cell)
    found = {}
    for figure in figures:
        quant = figure.quant or _only_quant(by_cell[_cell(figure)])
        if case := _case(figure, speed, quant, facts):
            found[figure.figure_id] = Observation(
                case,
                tps=figure.value or 0,
                is_bench=figure.protocol == "bench" and figure.headline,
                is_hearsay=figure.protocol == "reported",
            )
    return found


def _only_quant(figures: list[FigureVersion]) -> str:
    quants = {figure.quant for figure in figures} - {""}
    return quants.pop() if len(quants) == 1 else ""


def _cell(figure: FigureVersion) -> tuple[object, ...]:
    return figure.source_id, figure.model_id, figure.hardware_id, figure.engine


def _case(figure: FigureVersion, speed: Speed, quant: str, facts: Facts) -> Case | None:
    is_listed = figure.model_id in facts.models and figure.hardware_id in facts.hardware
    if not (is_listed and figure.engine and is_plain(figure.settings)):
        return None
    model = facts.model(figure.model_id)
    machine = facts.machine(figure.hardware_id or 0)
    files = model.files(quant)
    if not (model.model and files and machine.machine):
        return None
    if SEVERAL_CARDS.search(machine.name):
        return None
    case = Case(model.model, files, machine.machine, name_key(figure.engine))
    case = case._replace(kv_bits=kv_bits(figure.settings))
    return at_workload(
        case, speed, figure.depth, figure.prompt_tokens, figure.output_tokens
    )


def at_workload(
    case: Case,
    speed: Speed,
    depth: int | None,
    prompt_tokens: int | None,
    output_tokens: int | None = None,
) -> Case:
    """Return a case at a workload, as figures state theirs."""
    depth, prompt_tokens = depth or 0, prompt_tokens or 0
    if speed == "decode_tps":
        return case._replace(
            depth=max(depth, prompt_tokens),
            output_tokens=output_tokens or case.output_tokens,
        )
    cached, tokens = prompt_span(depth, prompt_tokens)
    return case._replace(depth=cached, prompt_tokens=tokens)


def prompt_span(depth: int | None, prompt_tokens: int | None) -> tuple[int, int]:
    """Return the tokens that stood before a timed prompt, and the prompt's own."""
    # A prompt as long as the depth is the one that filled it.
    if depth and (not prompt_tokens or 0.9 * depth <= prompt_tokens <= 1.1 * depth):
        return 0, prompt_tokens or depth
    return depth or 0, prompt_tokens or USUAL_PROMPT_TOKENS


def measurement(
    speed: Speed, model_id: int, hardware_id: int, quant: str, engine: str, depth: int
) -> FigureVersion | None:
    """Return the figure that an estimate of this very setup gives way to."""
    figures = plain_speeds(speed).filter(
        model=model_id, hardware=hardware_id, quant__iexact=quant, engine__iexact=engine
    )
    if depth:
        figures = figures.filter(depth__range=(0.9 * depth, 1.1 * depth))
    else:
        figures = figures.filter(Q(depth=None) | Q(depth=0), headline=True)
    preferred = figures.exclude(protocol="reported").order_by(*PREFERRED_FIRST)
    for figure in preferred.with_names()[:20]:
        if is_plain(figure.settings):
            return figure
    return None
