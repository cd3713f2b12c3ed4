"""What the pages of a model and of a machine share: each setup's speeds."""

from dataclasses import dataclass
from functools import cached_property

from results.core.batches import grouped
from results.core.vocabulary.metrics import METRICS
from results.models import FigureVersion, Source
from results.models.figures import VersionQuerySet
from results.pages.answers.claims import (
    RIVALS,
    Podium,
    a_setup,
    according_to,
    ranking_note,
)
from results.pages.answers.parts import (
    address,
    dated,
    dotted,
    how_run,
    machine,
    shown,
    subject_and_cards,
    tickable,
)
from results.pages.answers.scope import Scope
from results.pages.listing import Listing, Row
from results.pages.sentences import Sentence, count_of
from results.pages.tables import Cell, Column
from results.queries.offers import speed
from results.queries.selection import (
    RANKABLE,
    STANDING,
    best_first,
    representatives,
)

LEADING = ("decode_tps", "live_tps", "prefill_tps")  # a setup ranks by the first it has
SHOWN = ("decode_tps", "prefill_tps", "live_tps", "power_w")


@dataclass
class Speeds:
    scope: Scope
    figures: VersionQuerySet  # of one model or one machine

    @cached_property
    def _headlines(self) -> VersionQuerySet:
        return self.figures.filter(RANKABLE, STANDING, headline=True)

    @cached_property
    def setups(self) -> list[FigureVersion]:
        """A figure for each setup: decodes from the fastest down, then the others."""
        by_setup: dict[str, FigureVersion] = {}
        for metric in LEADING:
            figures = self._headlines.filter(metric=metric)
            earlier = self._headlines.filter(
                metric__in=LEADING[: LEADING.index(metric)]
            )
            figures = figures.exclude(setup__in=earlier.values("setup"))
            loaded = self.scope.fetch(representatives(figures).order_by("figure_id"))
            for figure in sorted(loaded, key=lambda one: -speed(one)):
                by_setup[figure.setup] = figure
        return list(by_setup.values())

    @cached_property
    def of_main_source(self) -> list[FigureVersion]:
        """The ranking that sentences rest on, of one metric and one source.

        That is this lab, or else the source that has the most.
        """
        timed = [figure for figure in self.setups if speed(figure)]
        ranked = [figure for figure in timed if figure.metric == timed[0].metric]
        by_source = grouped(ranked, lambda figure: figure.source)

        def weight(source: Source) -> tuple[bool, bool, int]:
            is_settled = any(figure.settled for figure in by_source[source])
            return is_settled, source.kind == Source.Kind.LAB, len(by_source[source])

        return by_source[max(by_source, key=weight)] if by_source else []

    def limited(self, claim: Sentence) -> Sentence:
        """Say whose runs a claim is about, where another source has a higher figure."""
        source = self.of_main_source[0].source
        if self.setups[0].source == source:
            return claim
        whose = "this lab" if source.kind == Source.Kind.LAB else source.name
        return Sentence("Going by the runs of {}: {}", whose, claim)

    def listing(self, title: str, *, by_machine: bool) -> Listing[FigureVersion]:
        metrics = [one for one in SHOWN if self._headlines.filter(metric=one).exists()]
        columns = [Column("Hardware" if by_machine else "Model")]
        columns += [Column(METRICS[one].label, METRICS[one].unit) for one in metrics]
        columns += [Column("Source"), Column("Date")]

        def rows_of(page: list[FigureVersion]) -> list[Row]:
            of_page = self._headlines.filter(setup__in=[one.setup for one in page])
            figures = self.scope.fetch(
                representatives(of_page.filter(metric__in=SHOWN))
            )
            found = {(figure.setup, figure.metric): figure for figure in figures}
            rows = []
            for first in page:
                row = [_with_how(first) if by_machine else subject_and_cards(first)]
                for metric in metrics:
                    cell_of = tickable if metric == first.metric else shown
                    row.append(cell_of(found.get((first.setup, metric))))
                rows.append([*row, Cell(first.source.name), dated(first)])
            return rows

        meaning = "A date leads to the setup's history."
        return Listing(
            "speeds",
            title,
            columns,
            self.setups,
            rows_of,
            note=ranking_note(meaning, "hardware" if by_machine else "model"),
            order="-decode",
            size=20,
            is_summary=True,
        )

    def under_load(self) -> tuple[list[Sentence], list[Sentence]]:
        """Return what can be said where no one stream was timed, and its caveats."""
        totals = self.figures.filter(RANKABLE, STANDING, metric="total_output_tps")
        standing = representatives(totals, per=["concurrency"])
        ranked = self.scope.fetch(best_first(standing, "total_output_tps")[:RIVALS])
        best = Podium(ranked, [], "").first
        if best is None:
            if not self.figures.exists():
                return [], []
            return [Sentence("No speed can be claimed from these figures.")], []
        url = address("/serving/", source=best.source.slug, model=best.model.slug)
        users: Cell | str = "many users"
        if best.concurrency:
            users = count_of(best.concurrency, "user", url)
        words = "Its highest total is {} tok/s, for {} with {}."
        says = [
            Sentence(words, shown(best), users, a_setup(best)),
            Sentence("See how it does {}.", Cell("under load", url)),
        ]
        return says, [according_to(best.source)]


def _with_how(figure: FigureVersion) -> Cell:
    cell = machine(figure) if figure.hardware else Cell("not stated")
    cell.below = dotted(cell.below, how_run(figure))
    return cell


def speed_of(figure: FigureVersion) -> Sentence:
    """Return a speed with its unit. One that is not decode says what it is."""
    if figure.metric == "decode_tps":
        return Sentence("{} tok/s", shown(figure))
    return Sentence(
        "{} tok/s {}", shown(figure), METRICS[figure.metric].label_in_a_sentence
    )


def not_settled(figure: FigureVersion) -> Sentence:
    words = "{} ran at {}, but no figure is settled, so none is ranked."
    return Sentence(words, a_setup(figure), speed_of(figure))
