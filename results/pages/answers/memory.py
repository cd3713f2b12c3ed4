"""The KV cache: per token, and at a context."""

from functools import partial

from django.db.models import Q

from results.models import FigureVersion
from results.models.figures import VersionQuerySet
from results.pages.answers import charts
from results.pages.answers.claims import NOTHING_SETTLED, RIVALS, unlike
from results.pages.answers.parts import Answer, computed, counted, named, shown
from results.pages.answers.scope import Scope
from results.pages.listing import Listing, Row
from results.pages.sentences import Sentence
from results.pages.tables import Cell, Column
from results.queries.selection import STANDING, best_first, representatives

METRIC = "kv_kib_per_token"
KIB_PER_GIB = 2**20
COLUMNS = [
    Column("Model"),
    Column("Cache config"),
    Column("Per token", "KiB", lowest_first=True),
    Column("Context", "tokens", quiet=True),
    Column("KV cache", "GiB", lowest_first=True),
    Column("Model's own limit", "tokens", quiet=True),
]


def memory(scope: Scope) -> Answer:
    # A cache type is tried as an experiment, and belongs here all the same.
    per_token = STANDING & Q(metric=METRIC, value__isnull=False)
    sizes = scope.from_one_source(per_token).filter(per_token)
    wanted = int(scope.number("context", "Context, tokens", default=131_072) or 0)
    scope.origin_controls()

    figures = best_first(representatives(sizes), METRIC)
    listing = Listing(
        "memory",
        "KV cache",
        COLUMNS,
        figures,
        scope.each_figure(partial(_row, wanted)),
        note="Add the cache to the size of the weights to see what a model needs.",
        order="per_token",
    )
    bars = [_bar(figure, wanted) for figure in scope.fetch(figures[:RIVALS])]
    bars.sort(key=lambda bar: bar.length)
    answer = Answer(
        "Memory for the context",
        "The KV cache comes on top of the weights. Its size is the size per token "
        "times the context, up to the model's own limit.",
        "This page needs footprint runs.",
        [listing],
        [charts.bars(f"KV cache at {wanted:,} tokens, by cache type", "GiB", bars)],
    )
    if bars:
        _add_claims(answer, scope, figures, wanted)
    return answer


def _add_claims(
    answer: Answer, scope: Scope, smallest_first: VersionQuerySet, wanted: int
) -> None:
    models = scope.catalog.model_by_id
    short = [pk for pk in models if (models[pk].native_context or wanted) < wanted]
    reaching = smallest_first.exclude(model__in=short)
    sound = reaching.settled()
    settled = scope.fetch(sound[:RIVALS]) + scope.fetch(sound.reverse()[:1])
    tokens = counted(wanted, "#memory")
    if not (settled or reaching.exists()):
        answer.says.append(Sentence("No model here takes {} tokens.", tokens))
    elif not settled:
        answer.says.append(NOTHING_SETTLED)
    else:
        ends = [
            Sentence("{} GiB for {}", _size(figure, wanted), named(figure.model))
            for figure in dict.fromkeys([settled[0], settled[-1]])
        ]
        span = Sentence("from {} to {}", *ends) if len(ends) > 1 else ends[0]
        answer.says.append(Sentence("A context of {} tokens takes {}.", tokens, span))
        answer.caveats += unlike(settled, "model", "hardware", "gpu_count", "quant")


def _context(figure: FigureVersion, wanted: int) -> int:
    return min(wanted, figure.model.native_context or wanted)


def _gib(figure: FigureVersion, wanted: int) -> float:
    return (figure.value or 0) * _context(figure, wanted) / KIB_PER_GIB


def _size(figure: FigureVersion, wanted: int) -> Cell:
    return computed(_gib(figure, wanted), "{:,.2f}".format, figure, marks="")


def _row(wanted: int, figure: FigureVersion) -> Row:
    context = counted(_context(figure, wanted))
    if context.number != wanted:
        context.below = "stops at its limit"
    limit = figure.model.native_context
    return [
        named(figure.model, figure.model.attention),
        Cell(figure.config, below=figure.engine),
        shown(figure, tick=True),
        context,
        _size(figure, wanted),
        counted(limit) if limit else Cell("unknown", gap=True),
    ]


def _bar(figure: FigureVersion, wanted: int) -> charts.Bar:
    context = _context(figure, wanted)
    label = figure.model.name
    if context < wanted:
        label += f" at {context:,}"
    cache_type = figure.settings.get("kv_dtype", "not stated")
    return charts.Bar(label, _gib(figure, wanted), cache_type, figure.settled)
