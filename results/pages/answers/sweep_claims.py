"""What a sweep shows, in sentences."""

from operator import attrgetter

from results.core.effects import effect_of
from results.core.vocabulary.metrics import METRICS
from results.pages.answers.claims import a_setup, not_settled_ahead, proviso
from results.pages.answers.contrasts import Contrast
from results.pages.answers.parts import shown
from results.pages.answers.sweeps import Sweep
from results.pages.sentences import Sentence, listed
from results.pages.tables import Cell


def claims_of(sweep: Sweep) -> list[Sentence]:
    leader = sweep.leader
    ahead = [shown(one.variant) for one in sweep.ranked[: sweep.ranked.index(leader)]]
    says = [
        *_without_a_winner(sweep),
        _about_the_leader(sweep, len(ahead)),
        *_against_the_baseline(leader),
        *_what_it_costs(sweep),
        *not_settled_ahead(ahead, "#sweep"),
    ]
    if leader.advice:
        says.append(Sentence("{}", leader.advice))
    if shared := sweep.shared_changes:
        who = "they all have" if len(sweep.measured) > 1 else "it has"
        says.append(Sentence("Unlike the baseline, {} {}.", who, shared))
    return says + _ties(sweep)


def _without_a_winner(sweep: Sweep) -> list[Sentence]:
    """Where no value beats the baseline, open on the clearest loss, or on the tie."""
    leader, measured = sweep.leader, sweep.measured
    if len(measured) < 2 or leader.size is None or leader.doubt:
        return []
    if any(contrast.gain > 0 for contrast in measured):
        return []
    variant = "settled variant" if any(one.doubt for one in measured) else "variant"
    worst = min(measured, key=attrgetter("gain"))
    if not worst.gain:
        words = "No {} clearly changes the baseline's {}."
        return [Sentence(words, variant, leader.measure)]
    words = "{} makes {} worse, by {}{}, and no {} clearly makes it better."
    change = (worst.change, worst.with_its_interval)
    return [Sentence(words, sweep.link(worst), worst.measure, *change, variant)]


def _about_the_leader(sweep: Sweep, unsettled_ahead: int) -> Sentence:
    leader = sweep.leader
    metric = METRICS[leader.variant.metric]
    rank = "highest" if metric.better == "higher" else "lowest"
    if sweep.best:
        rank = "best"
    elif len(sweep.measured) == 1:
        rank = "only measured"
    return Sentence(
        "{} has the {} {} of this sweep{}, {} {}, for {}.",
        *(sweep.link(leader), rank, leader.measure, proviso(unsettled_ahead)),
        *(shown(leader.variant), metric.unit, a_setup(leader.variant)),
    )


def _against_the_baseline(leader: Contrast) -> list[Sentence]:
    says = []
    if leader.effect and leader.size is not None:
        words = "That is {} against the baseline{}"
        if leader.effect.is_unclear:
            words += ", which is no clear difference"
        elif leader.gain < 0:
            words += ", so the baseline is better still"
        elif leader.bounds is None:
            words += ", though no interval confirms it"
        says.append(Sentence(f"{words}.", leader.change, leader.with_its_interval))
    if leader.doubt:
        says.append(Sentence("It is not settled: {}.", leader.doubt))
    if lacking := leader.baseline if leader.lost_its_baseline else leader.baseline_gap:
        baseline = Cell("The baseline", lacking.get_absolute_url())
        why = "is withdrawn" if lacking.withdrawn else "did not run"
        words = "{} {}, so the values are compared only with each other."
        says.append(Sentence(words, baseline, why))
    return says


def _what_it_costs(sweep: Sweep) -> list[Sentence]:
    """Name the clearest loss among the leader's other figures."""
    run_id = sweep.leader.variant.run_id
    losses = [
        one for one in sweep.beside if one.variant.run_id == run_id and one.gain < 0
    ]
    if not losses:
        return []
    worst = min(losses, key=attrgetter("gain"))
    words = "It makes {} worse, by {}{}."
    return [Sentence(words, worst.measure, worst.change, worst.with_its_interval)]


def _ties(sweep: Sweep) -> list[Sentence]:
    leader = sweep.leader
    rivals = [
        sweep.link(contrast)
        for contrast in sweep.measured
        if contrast is not leader
        and effect_of(contrast.variant, leader.variant).is_unclear
    ]
    if not rivals:
        return []
    return [Sentence("{} cannot be told from {}.", sweep.link(leader), listed(rivals))]
