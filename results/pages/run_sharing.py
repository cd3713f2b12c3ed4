"""What is said of one model's figures from a card that it shared with others."""

from results.models import FigureVersion
from results.pages.answers.parts import computed, shown
from results.pages.answers.shared_sets import Member
from results.pages.sentences import Sentence, listed

BESIDE_OTHERS = {
    "alone": "alone on the card, before it shares it with {}",
    "idle": "while it shares the card with {}, loaded but idle",
    "together": "while it shares the card with {} and all generate at once",
}


def beside_others(figure: FigureVersion) -> Sentence | None:
    """Say what the other models did while a figure was measured, if there were any."""
    beside = figure.settings.get("beside")
    if not beside or figure.scenario not in BESIDE_OTHERS:
        return None
    others = [label.replace(":", " ") for label in beside.split(",")]
    return Sentence(BESIDE_OTHERS[figure.scenario], listed(others))


def about_its_sharing(name: str, figures: list[FigureVersion]) -> Sentence | None:
    member = Member([figure for figure in figures if not figure.withdrawn])
    decode = member.figure("decode_tps", "together")
    when = beside_others(decode) if decode else None
    if decode is None or when is None:
        return None
    if decode.value is None:
        return Sentence("{} has no speed {}. {}", name, when, decode.note)
    kept = member.kept("together")
    if kept is None:
        return Sentence("{} decodes {} tok/s {}.", name, shown(decode), when)
    share = computed(100 * kept.value, "{:,.0f}%".format, *kept.figures)
    alone = shown(member.figure("decode_tps", "alone"))
    words = "{} decodes {} tok/s {}: {} of its {} tok/s alone."
    return Sentence(words, name, shown(decode), when, share, alone)
