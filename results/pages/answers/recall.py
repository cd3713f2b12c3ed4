"""Accuracy as the prompt grows, and how much of each model's context is usable."""

from results.core.batches import grouped
from results.core.shares import Interval, interval_of
from results.pages.answers import charts, tasks
from results.pages.answers.claims import NOTHING_SETTLED, RIVALS, unlike
from results.pages.answers.parts import Answer, Chart, counted, machine, subject
from results.pages.answers.recall_curves import Curves, kind_of, length_of, loaded
from results.pages.answers.recall_scaling import about_scaling
from results.pages.answers.scope import Scope
from results.pages.answers.soundness import is_sound
from results.pages.answers.tasks import a_contestant, a_share
from results.pages.answers.usable_context import ENOUGH_PCT, RULE, Usable
from results.pages.listing import Listing, Row
from results.pages.sentences import Part, Sentence, count_of, listed
from results.pages.tables import Cell, Column
from results.queries.selection import representatives

DEPTHS_AT_ONCE = 8
MOST_KINDS = 4
MOST_NAMED = 3
FIRST_KIND = "retrieval"


def recall(scope: Scope) -> Answer:
    figures = tasks.of_chosen_tasks(scope, tasks.AT_A_DEPTH)
    shares = tasks.lightly(representatives(figures, per=["depth", "scenario"]))
    known = sorted(set(map(kind_of, shares)), key=lambda one: (one != FIRST_KIND, one))
    kinds = known[:MOST_KINDS]
    ranked = [Curves(own) for own in grouped(shares, lambda one: one.setup).values()]
    ranked.sort(key=lambda curves: curves.reach(kinds), reverse=True)
    kind = scope.choose("kind", "Show", kinds) or ""
    every_depth = sorted({share.depth or 0 for share in shares})
    depths = scope.choose_group("depths", "Lengths", every_depth, DEPTHS_AT_ONCE)

    leaders = loaded(scope, ranked[:RIVALS])
    answer = Answer(
        "How much context is usable",
        "Facts are hidden in a prompt of each length. Retrieval asks for one of four, "
        "and a multi-step task for the end of one of four chains of three, so a guess "
        "scores 25%.",
        "This page needs recall runs.",
        [_summary(scope, ranked, kinds), _grid(scope, ranked, kind, depths)],
        [_chart(leaders, kind)],
    )
    scored = [curves for curves in leaders if max(curves.reach(kinds)) >= 0]
    if scored:
        answer.says = [
            *_claims(scored[0], ranked, kinds),
            *_not_tried_so_far(scope, scored[0], ranked, kinds),
            *about_scaling(scope, ranked, kinds),
        ]
        answer.caveats = _close_calls(scored[0], kinds)
        usable = filter(None, map(scored[0].usable, kinds))
        failed = [one.first_failed for one in usable if one.first_failed]
        answer.caveats += tasks.about_cut_replies(failed)
        setups = [curves.figure for curves in scored]
        answer.caveats += unlike(
            setups, "model", "quant", "config", "hardware", "depth"
        )
    elif ranked:
        answer.says = [NOTHING_SETTLED]
    answer.caveats += tasks.about_the_unfinished(shares, "#lengths")
    return answer


def _claims(best: Curves, ranked: list[Curves], kinds: list[str]) -> list[Sentence]:
    name, reach = a_contestant(best.figure), best.reach(kinds)
    if max(reach) == 0:
        [first, *_] = filter(None, map(best.usable, kinds))
        [share] = first.deciding
        words = "No context is usable: {} fails even at the shortest length, "
        if "replies_cut_off" in share.flag_names:
            words = "No context is shown usable: {} is cut off even with a prompt of "
        words += "{} tokens, where it solves {}."
        says = [Sentence(words, name, length_of(share), a_share(share))]
        return says + [Sentence("No other setup passes.")] * (len(ranked) > 1)
    if len(ranked) == 1:
        return [Sentence("The usable context of {} is {}.", name, best.in_words(kinds))]
    words = "{} has the longest usable context shown: {}."
    says = [Sentence(words, name, best.in_words(kinds))]
    if equals := sum(curves.reach(kinds) == reach for curves in ranked) - 1:
        others = count_of(equals, "other setup", "#usable")
        says.append(Sentence("It shares that place with {}.", others))
    return says


def _not_tried_so_far(
    scope: Scope, best: Curves, ranked: list[Curves], kinds: list[str]
) -> list[Sentence]:
    """Name the setups that rank lower only for want of a run at the leader's length."""
    for kind in kinds:
        usable = best.usable(kind)
        if not (usable and usable.last_passed):
            continue
        untried = [one for one in ranked if one.is_open_at(kind, usable.tokens)]
        if not untried:
            continue
        named = loaded(scope, untried[:MOST_NAMED])
        names: list[Part] = [a_contestant(curves.figure) for curves in named]
        if more := len(untried) - len(named):
            names.append(count_of(more, "other setup", "#usable"))
        words = (
            "{} may have as much or more: never scored at {} tokens, and no shorter "
            "length fails the {} tasks."
        )
        return [Sentence(words, listed(names), length_of(usable.last_passed), kind)]
    return []


def _close_calls(best: Curves, kinds: list[str]) -> list[Sentence]:
    caveats = []
    for kind in kinds:
        usable = best.usable(kind)
        if usable and usable.first_failed and usable.is_close:
            share = usable.first_failed
            words = (
                "At {} tokens it solves {} of the {} tasks, so more tasks could pass."
            )
            caveats.append(Sentence(words, length_of(share), a_share(share), kind))
    return caveats


def _usable_cell(usable: Usable | None) -> Cell:
    if usable is None:
        return Cell("not scored", gap=True)
    url = usable.deciding[0].get_absolute_url()
    text = f"{usable.tokens:,}" if usable.tokens else "none"
    if failed := usable.first_failed:
        below = f"{failed.value or 0:.0f}% at {failed.depth:,}"
        return Cell(text, url, number=usable.tokens, below=below)
    return Cell(f"≥{text}", url, number=usable.tokens, below="the longest scored")


def _summary(scope: Scope, ranked: list[Curves], kinds: list[str]) -> Listing[Curves]:
    def row(curves: Curves) -> Row:
        figure = curves.figure
        usable = [_usable_cell(curves.usable(kind)) for kind in kinds]
        stated = counted(figure.model.native_context)
        return [subject(figure), machine(figure), *usable, stated]

    columns = [Column("Model"), Column("Hardware")]
    for number, kind in enumerate(kinds, 1):
        columns.append(Column(kind.capitalize(), "tokens", name=f"kind_{number}"))
    columns.append(Column("Model's own context", "tokens", quiet=True, name="own"))
    return Listing(
        "usable",
        "Usable context",
        columns,
        ranked,
        lambda page: [row(curves) for curves in loaded(scope, page)],
        note=RULE,
        size=25,
    )


def _grid(
    scope: Scope, ranked: list[Curves], kind: str, depths: list[int]
) -> Listing[Curves]:
    def row(curves: Curves) -> Row:
        by_depth = {share.depth: share for share in curves.by_kind.get(kind, [])}
        cells = [tasks.share_cell(by_depth.get(depth)) for depth in depths]
        return [subject(curves.figure), machine(curves.figure), *cells]

    columns = [Column("Model"), Column("Hardware")]
    columns += [Column(f"{depth:,}", "%", name=f"at_{depth}") for depth in depths]
    return Listing(
        "lengths",
        f"{kind.capitalize()} tasks solved, by the prompt's tokens",
        columns,
        ranked,
        lambda page: [row(curves) for curves in loaded(scope, page)],
        note=tasks.INTERVALS,
        size=25,
    )


def _chart(leaders: list[Curves], kind: str) -> Chart | None:
    series: dict[str, list[charts.Point]] = {}
    spreads: dict[charts.Point, Interval | None] = {}
    for curves in leaders:
        name = tasks.label_of(curves.figure)
        if name in series:
            name += f" (run {curves.figure.run_id})"
        series[name] = []
        for share in filter(is_sound, curves.by_kind.get(kind, [])):
            point = (share.depth or 0, share.value or 0, name)
            series[name].append(point)
            spreads[point] = interval_of(share)
    if not spreads:
        return None
    lengths = [length for length, _, _ in spreads]
    shortest, longest = min(lengths), max(lengths)
    if shortest == longest:  # a line needs two ends
        shortest, longest = shortest / 2, longest * 1.5
    ends = [(length, ENOUGH_PCT, "") for length in (shortest, longest)]
    return charts.points(
        f"{kind.capitalize()} tasks solved, with the 95% interval",
        ("The prompt's length, tokens", "Solved, %"),
        series,
        joined=list(series),
        log_x=charts.spans_widely(lengths),
        bound=("Usable above this", ends),
        spreads=spreads,
    )
