"""What RoPE scaling does to a setup's usable context."""

from results.core.shares import are_tied
from results.models import FigureVersion
from results.pages.answers.claims import a_model
from results.pages.answers.recall_curves import Curves, kind_of, length_of, loaded
from results.pages.answers.scope import Scope
from results.pages.answers.soundness import is_sound
from results.pages.answers.tasks import a_share
from results.pages.sentences import Sentence

SCALING_NAMES = {"yarn": "YaRN"}


def about_scaling(
    scope: Scope, ranked: list[Curves], kinds: list[str]
) -> list[Sentence]:
    """Say what RoPE scaling does, for the best setup that was tried both ways."""
    plain = {curves.unscaled: curves for curves in ranked if not curves.scaling}
    for curves in ranked:
        without = plain.get(curves.unscaled)
        if not (curves.scaling and without):
            continue
        if min(max(curves.reach(kinds)), max(without.reach(kinds))) < 0:
            continue
        scaled, without = loaded(scope, [curves, without])
        return [
            _reach_with_scaling(scaled, without, kinds, leads=curves is ranked[0]),
            *_at_shared_lengths(scaled, without),
        ]
    return []


def _reach_with_scaling(
    scaled: Curves, without: Curves, kinds: list[str], *, leads: bool
) -> Sentence:
    method = SCALING_NAMES.get(scaled.scaling, f"{scaled.scaling} scaling")
    model = a_model(scaled.figure)
    is_a_loss = scaled.reach(kinds) < without.reach(kinds)
    if not is_a_loss and _fits_without_scaling(scaled.longest_scored, without):
        words = (
            "{} was scored only up to {} tokens, which {} takes without it, so this "
            "does not show whether it adds any context."
        )
        return Sentence(words, method, length_of(scaled.longest_scored), model)
    if scaled.reach(kinds) == without.reach(kinds):
        words = "{} does not change how much of the context of {} is shown usable."
        return Sentence(words, method, model)
    if leads:  # its own reach has just been given
        return Sentence("Without {}, it has {}.", method, without.in_words(kinds))
    reaches = scaled.in_words(kinds), without.in_words(kinds)
    return Sentence("With {}, {} has {}; without it, {}.", method, model, *reaches)


def _fits_without_scaling(share: FigureVersion, without: Curves) -> bool:
    depth = share.depth or 0
    if depth + (share.output_tokens or 0) <= (share.model.native_context or 0):
        return True
    return depth <= (without.longest_scored.depth or 0)


def _at_shared_lengths(scaled: Curves, without: Curves) -> list[Sentence]:
    plain = {(one.scenario, one.depth): one for one in without.shares if is_sound(one)}
    pairs = []
    for share in sorted(
        filter(is_sound, scaled.shares), key=lambda one: one.depth or 0
    ):
        if other := plain.get((share.scenario, share.depth)):
            pairs.append((share, other))
    for share, other in pairs:
        if not are_tied(share, other):
            words = "At {} tokens it solves {} of the {} tasks with it, and {} without."
            parts = length_of(share), a_share(share), kind_of(share), a_share(other)
            return [Sentence(words, *parts)]
    same = Sentence("At each length that both reach, they are tied.")
    return [same] if pairs else []
