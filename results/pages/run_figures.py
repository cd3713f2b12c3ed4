"""The table of a run's own figures, and what its page says of them."""

from results.core import display
from results.core.circumstances import circumstances
from results.core.shares import interval_of
from results.core.vocabulary.metrics import METRICS, SHARES_OF_TASKS
from results.core.vocabulary.protocols import PROTOCOLS
from results.models import FigureVersion, Run
from results.pages.answers.parts import counted, shown, tickable
from results.pages.listing import Listing, Row, each
from results.pages.sentences import Sentence, listed
from results.pages.tables import Cell, Column, Link
from results.queries.highlights import subject_of

COLUMNS = [
    Column("Metric"),
    Column("Value", ""),
    Column("Unit"),
    Column("Workload"),
    Column("n", "", quiet=True),
    Column("Spread"),
    Column("Note", style="prose"),
    Column("Actions", actions=True, style="tight"),
]
MOST_CLAIMED = 3
LONG_NUMBER = 6  # characters; a longer one is also shown as it was printed


def figure_listing(
    figures: list[FigureVersion], per_page: int, *, is_public: bool, may_correct: bool
) -> Listing[FigureVersion]:
    def row(figure: FigureVersion) -> Row:
        metric = METRICS.get(figure.metric)
        name = metric.label if metric else "Every metric"
        number = figure.figure_id
        links = [Link("Dispute", f"/figures/{number}/dispute/")]
        if is_public:
            links.append(Link("Badge", f"/figures/{number}/badge.svg"))
        if may_correct:
            links.append(Link("Correct", f"/corrections/value/?figure={number}"))
        value = tickable(figure) if is_public else shown(figure)
        if figure.withdrawn and figure.printed:
            value.below = f"was {figure.printed}"
        elif len(figure.printed) > LONG_NUMBER:
            value.below = figure.printed
        count = counted(figure.n)
        count.below = (
            f"{figure.failed_requests} failed" if figure.failed_requests else ""
        )
        return [
            Cell(name, below=f"figure {number}", anchor=f"figure-{number}"),
            value,
            Cell(metric.unit if metric else ""),
            _workload(figure),
            count,
            _spread(figure),
            _note(figure),
            Cell(links=links),
        ]

    return Listing("figures", "Figures", COLUMNS, figures, each(row), size=per_page)


def _workload(figure: FigureVersion) -> Cell:
    cell = Cell(display.workload(figure) or "not stated")
    seen = figure.prompt_tokens_seen, figure.output_tokens_seen
    if seen != (None, None):
        cell.below = "seen: {} in, {} out".format(*map(display.plain, seen))
    return cell


def _spread(figure: FigureVersion) -> Cell:
    parts = []
    if figure.stddev is not None:
        parts.append(f"± {display.plain(figure.stddev)}")
    if figure.metric in SHARES_OF_TASKS and (interval := interval_of(figure)):
        parts += ["{} to {}".format(*map(display.plain, interval)), "the 95% interval"]
    elif figure.min is not None:
        parts.append(f"{display.plain(figure.min)} to {display.plain(figure.max)}")
    for name, value in figure.percentiles.items():
        parts.append(f"{name} {display.plain(value)}")
    if figure.round_means:
        means = [display.plain(mean) for _, mean in sorted(figure.round_means.items())]
        parts.append(f"by round {' / '.join(means)}")
    if not parts:
        return Cell("unknown", gap=True)
    return Cell(parts[0], below=", ".join(parts[1:]))


def _note(figure: FigureVersion) -> Cell:
    findings = [
        f"{finding.level.capitalize()}, {finding.check_name}: {finding.message}"
        for finding in figure.findings
    ]
    note = display.note_of(figure)
    if not findings:
        return Cell(note)
    return Cell(note, below=" ".join(findings), below_url="/method/#checks")


def headline_figures(figures: list[FigureVersion]) -> list[FigureVersion]:
    subject = subject_of(figures)
    if subject and subject.outcome == "ok":
        return [subject]
    standing = [one for one in figures if one.outcome == "ok" and not one.withdrawn]
    headlines = [figure for figure in standing if figure.headline]
    return (headlines or standing[:1])[:MOST_CLAIMED]


def about_the_run(run: Run, figures: list[FigureVersion]) -> Sentence:
    results = []
    for figure in headline_figures(figures):
        metric = METRICS[figure.metric]
        words = f"{metric.unit} {metric.label_in_a_sentence}"
        if PROTOCOLS[figure.protocol].shown_apart:
            words += f" ({circumstances(figure)})"
        elif not figure.headline and display.workload(figure):
            words += f" ({display.workload(figure)})"
        results.append(Sentence("{} {}", shown(figure), words))
    if not results:
        return Sentence("{} has no figure that stands.", str(run))
    return Sentence("{}: {}.", str(run), listed(results))
