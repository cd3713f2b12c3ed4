"""Quant ladders: what each smaller quant gains in speed and loses in fidelity."""

from dataclasses import dataclass

from results.core.batches import grouped
from results.core.comparing import compare
from results.models import FigureVersion
from results.models.figures import VersionQuerySet
from results.pages.answers import charts
from results.pages.answers.claims import a_machine
from results.pages.answers.parts import (
    Chart,
    by_metric,
    machine,
    named,
    ratio_of,
    shown,
    tickable,
)
from results.pages.answers.scope import Scope
from results.pages.listing import Listing, Row, each
from results.pages.sentences import Sentence
from results.pages.tables import Cell, Column
from results.queries.selection import representatives

COLUMNS = [
    Column("Model"),
    Column("Hardware"),
    Column("Quant"),
    Column("Weights", "GiB"),
    Column("Decode", "tok/s"),
    Column("KL divergence", "nats", lowest_first=True),
]


@dataclass
class Rung:
    size: FigureVersion
    decode: FigureVersion | None
    divergence: FigureVersion | None


Ladder = list[Rung]  # from the largest quant down


def ladders_of(scope: Scope, figures: VersionQuerySet) -> list[Ladder]:
    """Return a ladder for each model on each machine, the newest first."""
    sizes = representatives(figures.filter(metric="weights_gib"))
    of_runs = scope.fetch(figures.filter(run__in=sizes.values("run")))
    rungs = []
    for of_run in grouped(of_runs, lambda figure: figure.run_id).values():
        found = by_metric(of_run)
        rungs.append(
            Rung(found["weights_gib"], found.get("decode_tps"), found.get("kld"))
        )
    rungs.sort(key=lambda rung: (-(rung.size.value or 0), rung.size.figure_id))
    ladders = grouped(rungs, lambda rung: (rung.size.model_id, rung.size.hardware_id))
    return sorted(
        ladders.values(), key=lambda own: -max(one.size.run_id for one in own)
    )


def ladder_listing(ladders: list[Ladder]) -> Listing[Rung]:
    note = (
        "KL divergence is how far a quant's answers stray from those of the largest "
        "quant of the same ladder; lower is closer."
    )
    rungs = [rung for ladder in ladders for rung in ladder]
    return Listing("ladders", "Quant ladders", COLUMNS, rungs, each(_row), note=note)


def _row(rung: Rung) -> Row:
    size = rung.size
    divergence = Cell(size.note, gap=True)
    if rung.divergence:
        divergence = shown(rung.divergence, below=rung.divergence.note)
    cells = [Cell(size.quant), shown(size), tickable(rung.decode), divergence]
    return [named(size.model), machine(size), *cells]


def ladder_chart(ladders: list[Ladder]) -> Chart:
    series: dict[str, list[charts.Point]] = {}
    for ladder in ladders:
        points = []
        for rung in ladder:
            if not (rung.decode and rung.decode.value):
                continue
            if rung.divergence:
                divergence = rung.divergence.value or 0
                points.append((divergence, rung.decode.value, rung.size.quant))
            elif rung is ladder[0]:  # the others are measured against it
                points.append((0, rung.decode.value, rung.size.quant))
        if len(points) > 1:
            series[f"{ladder[0].size.model}, {ladder[0].size.hardware}"] = sorted(
                points
            )
    return charts.points(
        "Each quant's speed against its divergence",
        ("KL divergence, nats", "Decode, tok/s"),
        series,
        joined=list(series),
        labelled=True,
    )


def about_a_ladder(ladders: list[Ladder]) -> list[Sentence]:
    """Set the fastest quant against the largest, in the newest ladder that can."""
    for largest, *smaller in ladders:
        timed = [rung for rung in smaller if rung.decode and rung.decode.settled]
        if not (timed and largest.decode and largest.decode.settled):
            continue
        fastest = max(timed, key=lambda rung: (rung.decode and rung.decode.value) or 0)
        fast = fastest.decode or largest.decode
        verdict = compare(fast, largest.decode, "quant")
        if verdict.ratio is None or fastest.divergence is None:
            continue
        speed = Sentence("{} as fast as", ratio_of(verdict.ratio, fast, largest.decode))
        return [
            Sentence(
                "For {} on {}, {} is {} {}, at a KL divergence of {}.",
                named(fast.model),
                a_machine(fast),
                fast.quant,
                "no faster than" if verdict.tie else speed,
                largest.size.quant,
                shown(fastest.divergence),
            )
        ]
    return []
