"""What a reader of /choose/ has and needs, and what that rules out."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from results.models import Hardware, LanguageModel
from results.pages.answers.scope import Scope
from results.queries.matching import UNKNOWN
from results.queries.past import listed_now

USUAL_PRICE_PER_KWH = 0.15
USUAL_USERS = 100

Merit = Literal["largest", "made for code", "fastest", "soonest", "cheapest"]


class Use(NamedTuple):
    label: str
    prompt: int
    answer: int
    usable_tps: float  # what each reader should get, unless a lowest speed is given
    merits: tuple[Merit, ...]  # what earns a place on the short list, weightiest first


USES = {
    "chat": Use("chat", 500, 300, 20, ("largest", "fastest", "cheapest")),
    "code": Use(
        "code",
        8000,
        800,
        30,
        ("largest", "made for code", "soonest", "fastest", "cheapest"),
    ),
    "documents": Use(
        "long documents", 32_768, 500, 10, ("soonest", "largest", "fastest", "cheapest")
    ),
    "users": Use("many users", 1000, 1000, 10, ("fastest", "largest", "soonest")),
}


@dataclass(frozen=True)
class Requirements:
    use: Use
    budget: float | None
    context: int  # the tokens before the answer, of which the prompt is the new part
    prompt: int
    answer: int
    users: int  # 0: one reader at a time
    without_origins: frozenset[str]
    price_per_kwh: float
    min_params_b: float
    min_tps: float

    @property
    def usable_tps(self) -> float:
        return self.min_tps or self.use.usable_tps

    def against_model(self, model: LanguageModel) -> str:
        """Return why a model is left out, or nothing if it is not."""
        if {model.origin or UNKNOWN, model.lineage} & self.without_origins:
            return (
                "Its origin, or that of what it was built on, is one that you left out"
            )
        if self.min_params_b and not model.params_b:
            return "Its size is not known"
        if (model.params_b or 0) < self.min_params_b:
            return "It is smaller than you asked for"
        if (model.native_context or self.context) < self.context:
            return "Its own context is shorter than yours"
        return ""

    def against_machine(self, hardware: Hardware, cards: int = 1) -> str:
        if self.budget is None:
            return ""
        if hardware.price_usd is None:
            return "It has no known price"
        return (
            "It is over your budget" if cards * hardware.price_usd > self.budget else ""
        )


def read_requirements(scope: Scope) -> Requirements:
    """Add the page's controls, and return what they are set to."""
    machines = listed_now(Hardware).values_list("name", flat=True)
    scope.optional("hardware", "My machine", machines)
    budget = scope.number("budget", "Budget, $")
    name = scope.choose("use", "For", list(USES), lambda name: USES[name].label)
    use = USES[name or "chat"]
    users = (
        scope.number("users", "Users at once", USUAL_USERS) if name == "users" else 0
    )
    context = scope.number("context", "Context, tokens") or 0
    # A context that is given alone has all to be read.
    prompt = scope.number("prompt", "Prompt, tokens", context or use.prompt) or 0
    answer = scope.number("answer", "Answer, tokens", use.answer) or 0

    origins = listed_now(LanguageModel).order_by("origin").values_list("origin")
    options = {origin or UNKNOWN: origin or UNKNOWN for (origin,) in origins.distinct()}
    without = scope.boxes("without_origin", "Origins to leave out", options)
    price = scope.number("electricity", "$ per kWh", USUAL_PRICE_PER_KWH, is_minor=True)
    min_tps = scope.number("min_tps", "Lowest speed, tok/s", is_minor=True)
    min_params_b = scope.number("min_params_b", "At least, billions", is_minor=True)
    return Requirements(
        use=use,
        budget=budget,
        context=int(max(context, prompt)),
        prompt=int(prompt),
        answer=int(answer),
        users=max(int(users or 0), 1) if name == "users" else 0,
        without_origins=frozenset(without),
        price_per_kwh=price or 0,
        min_params_b=min_params_b or 0,
        min_tps=min_tps or 0,
    )
