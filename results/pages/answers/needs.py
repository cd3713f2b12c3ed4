"""A model's quants, and the memory that each needs with so much context."""

from dataclasses import dataclass
from functools import cached_property

from results.core.batches import grouped
from results.estimates.facts import KnownModel, current_facts
from results.estimator import sizes
from results.models import FigureVersion, LanguageModel
from results.models.figures import VersionQuerySet
from results.pages.answers.parts import (
    address,
    cards,
    counted,
    dotted,
    estimated,
    shown,
)
from results.pages.answers.scope import Scope
from results.pages.listing import Listing, Row, each
from results.pages.sentences import Sentence
from results.pages.tables import Cell, Column
from results.queries.offers import speed
from results.queries.selection import RANKABLE, STANDING, representatives

CONTEXTS = (8192, 32_768, 131_072)
USUAL_QUANT = "Q4_K_M"
METRICS_SHOWN = ("decode_tps", "weights_gib", "kld")
IN_GIB = "{:,.1f}".format


@dataclass
class Needs:
    scope: Scope
    model: LanguageModel
    figures: VersionQuerySet

    @cached_property
    def _known(self) -> KnownModel:
        """What its sizes are estimated from. The past has no estimates."""
        facts = current_facts()
        if self.scope.is_past or self.model.pk not in facts.models:
            return KnownModel(self.model.name)
        return facts.model(self.model.pk)

    @cached_property
    def _contexts(self) -> list[int]:
        limit = self.model.native_context or CONTEXTS[-1]
        if self._known.model is None:
            return []
        return sorted({min(context, limit) for context in CONTEXTS})

    @cached_property
    def _by_quant(self) -> dict[str, list[FigureVersion]]:
        usable = self.figures.filter(RANKABLE, STANDING, metric__in=METRICS_SHOWN)
        named = usable.exclude(quant="").exclude(metric="decode_tps", headline=False)
        figures = self.scope.fetch(representatives(named).order_by("-run_id"))
        by_quant = grouped(figures, lambda figure: figure.quant)
        if by_quant or not self._contexts:
            return by_quant
        ran = self.figures.filter(STANDING).exclude(quant="").order_by("quant")
        quants = ran.values_list("quant", flat=True).distinct()
        sized = [quant for quant in quants if self._known.files(quant)]
        return {quant: [] for quant in sized or [USUAL_QUANT]}

    def _memory(self, quant: str, context: int) -> Cell:
        files = self._known.files(quant)
        if not (files and self._known.model):
            return Cell()
        needed = sizes.memory(self._known.model, files, context).total
        url = address("/estimate/", model=self.model.name, quant=quant, depth=context)
        return estimated(needed, IN_GIB, url)

    def sentences(self, quant: str) -> list[Sentence]:
        """Say what this quant needs, or else the first whose size can be told."""
        for name in [quant, *self._by_quant] if self._contexts else []:
            needed = self._memory(name, self._contexts[0])
            if name in self._by_quant and needed.number:
                tokens = counted(self._contexts[0], "#quants")
                words = "In {} it needs {} GiB with {} tokens of context."
                return [Sentence(words, name, needed, tokens)]
        return []

    def listing(self) -> Listing[str]:
        columns = [Column("Quant"), Column("Weights", "GiB", lowest_first=True)]
        for context in self._contexts:
            label, name = f"With {context:,} tokens", f"with_{context}"
            columns.append(Column(label, "GiB", name=name, lowest_first=True))
        columns.append(Column("Fastest decode", "tok/s"))
        if self._has_ladder:
            columns.append(Column("KL divergence", "nats", lowest_first=True))
        note = (
            ""
            if self.scope.is_past
            else "What it needs cannot be told without its size."
        )
        if self._known.model:
            note = (
                "What it needs is its weights, a 16-bit KV cache and the engine's own."
            )
            if self._known.model.kv_kib_per_token is None:
                note += (
                    " Its KV size is not known, so that part is a guess from its size."
                )
        smallest_first = sorted(
            self._by_quant, key=lambda one: self._weights(one).amount or 0
        )
        return Listing(
            "quants",
            "Its quants, and what they need to fit",
            columns,
            smallest_first,
            each(self._row),
            note=note,
            is_summary=True,
        )

    @cached_property
    def _has_ladder(self) -> bool:
        return any(self._newest(quant, "kld") for quant in self._by_quant)

    def _newest(self, quant: str, metric: str) -> FigureVersion | None:
        return next(
            (one for one in self._by_quant[quant] if one.metric == metric), None
        )

    def _weights(self, quant: str) -> Cell:
        if measured := self._newest(quant, "weights_gib"):
            return shown(measured)
        files = self._known.files(quant)
        if files is None:
            return Cell()
        gib = files.size_bytes / sizes.GIB
        if quant.upper() in self._known.sizes:
            return Cell(IN_GIB(gib), number=gib)
        return estimated(gib, IN_GIB)

    def _row(self, quant: str) -> Row:
        decodes = [one for one in self._by_quant[quant] if one.metric == "decode_tps"]
        fastest = max(decodes, key=lambda one: (one.settled, speed(one)), default=None)
        where = ""
        if fastest:
            where = dotted(
                str(fastest.hardware or ""), cards(fastest), fastest.source.name
            )
        row = [Cell(quant), self._weights(quant)]
        row += [self._memory(quant, context) for context in self._contexts]
        row.append(shown(fastest, below=where))
        if self._has_ladder:
            row.append(shown(self._newest(quant, "kld")))
        return row
