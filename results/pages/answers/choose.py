"""A short list of what suits a reader's machine or budget, with the rest folded."""

from results.core.records import name_key
from results.models import Hardware
from results.pages.answers.claims import a_setup, according_to, name_differences, unlike
from results.pages.answers.never_run import never_run
from results.pages.answers.offer import Offer, failure_cells
from results.pages.answers.parts import (
    Answer,
    address,
    counted,
    dotted,
    machine,
    subject,
)
from results.pages.answers.requirements import Requirements, read_requirements
from results.pages.answers.scope import Scope
from results.pages.answers.short_list import Pick, reason, short_list
from results.pages.answers.weighing import Weighed, weigh
from results.pages.listing import Listing, Row, each, of_rows
from results.pages.sentences import Sentence, count_of
from results.pages.tables import Cell, Column, Link

NAMES_LISTED = 8
NAMES = [Column("Model"), Column("Hardware")]
DECODE = Column("Decode", "tok/s", estimates_apart=True)
TOTAL_OUTPUT = Column("Total output", "tok/s")
WAIT = Column("Wait", "", lowest_first=True)
WHOLE = Column("Whole answer", "", lowest_first=True)
COST = Column("Electricity", "$ per million tokens", lowest_first=True)
PLAY = Column("Play", actions=True, style="tight")
FAILED_COLUMNS = [*NAMES, Column("Failed at", "tokens"), Column("Reason")]
LEFT_OUT_COLUMNS = [Column("Why"), Column("How many", "", quiet=True), Column("Which")]


def choose(scope: Scope) -> Answer:
    wanted = read_requirements(scope)
    weighed = weigh(scope, wanted)
    fitting, too_large = weighed.fitting, weighed.too_large
    picks = short_list(fitting, wanted)
    answer = Answer(
        "Choose a model or a machine",
        "The context is all that stands before the answer, and the prompt is the part "
        "of it that is not cached. Speed says nothing about how good the answers are.",
        "Choosing needs measured speeds.",
        [
            _short_listing(picks, fitting, wanted),
            _ranking("fits", "Everything that meets your needs", fitting, wanted),
            _ranking(
                "tight", "Probably too large with your context", too_large, wanted
            ),
            _failed_listing(weighed.offers),
            never_run(scope, wanted),
            _left_out_listing(weighed),
        ],
    )
    if picks:
        answer.says = _claims(picks[0].offer, wanted)
        answer.caveats = [according_to(picks[0].offer.figure.source)]
        answer.caveats += unlike(
            [one.offer.basis for one in picks], "model", "hardware"
        )
    elif fitting:
        words = (
            "No speed can be given for your context: of {} that may fit, none was "
            "measured there, and the catalog knows too little to estimate one."
        )
        answer.says = [Sentence(words, count_of(len(fitting), "setup", "#fits"))]
    elif scope.public_figures.exists():
        answer.says = [Sentence("Nothing that was measured here meets all your needs.")]
    answer.caveats += _caveats(scope, weighed)
    return answer


def _claims(offer: Offer, wanted: Requirements) -> list[Sentence]:
    words = "For {}, look first at {}: {} tok/s{}."
    in_all = " in all" if wanted.users else ""
    says = [
        Sentence(words, wanted.use.label, a_setup(offer.figure), offer.speed, in_all)
    ]
    if wanted.users and not offer.is_measured:
        workload = Cell(offer.speed.below, offer.basis.get_absolute_url())
        says.append(Sentence("No load test is near yours: that one is {}.", workload))
    elif offer.wait.amount and offer.total.amount:
        words = "An answer starts after {} and is done after {}."
        says.append(Sentence(words, offer.wait, offer.total))
    return says


def _caveats(scope: Scope, weighed: Weighed) -> list[Sentence]:
    caveats = []
    if weighed.is_sampled:
        words = (
            "There are too many setups to weigh, so these are the fastest and the "
            "largest. The CSV has all."
        )
        caveats.append(Sentence(words))
    if scope.is_past:
        caveats.append(Sentence("The past has no estimates but a run's own curve."))
    for name in scope.filters.chosen["hardware"]:
        if name_key(name) not in scope.catalog.hardware:
            link = Cell("estimate a model on it", address("/estimate/", hardware=name))
            caveats.append(Sentence("“{}” is not in the catalog; {}.", name, link))
    return caveats


def _short_listing(
    picks: list[Pick], fitting: list[Offer], wanted: Requirements
) -> Listing[Row]:
    speed = TOTAL_OUTPUT if wanted.users else DECODE
    columns = [*NAMES, Column("Why", style="prose"), speed, WAIT, WHOLE, COST, PLAY]
    rows = []
    for pick in picks:
        offer = pick.offer
        where = machine(offer.figure)
        where.below = dotted(where.below, offer.figure.source.name)
        doubt = "It may not fit with your context." if offer.fits is None else ""
        why = Cell(reason(pick, fitting, wanted), below=doubt)
        numbers = [offer.speed, offer.wait, offer.total, offer.cost]
        rows.append([subject(offer.figure), where, why, *numbers, _play(offer, wanted)])
    listing = of_rows("short", "The short list", columns, rows, _workload(wanted))
    listing.is_summary = True
    return listing


def _play(offer: Offer, wanted: Requirements) -> Cell:
    """Only a measured speed is played."""
    if not offer.is_measured:
        return Cell()
    asked = {} if wanted.users else {"context": wanted.context, "prompt": wanted.prompt}
    url = address("/play/", figure=offer.basis.figure_id, **asked)
    return Cell(links=[Link("Feel it", url)])


def _workload(wanted: Requirements) -> str:
    if wanted.users:
        return "Each is the load test nearest to yours, with its own wait and time."
    cached = wanted.context - wanted.prompt
    after = f" after {cached:,} cached ones" if cached else ""
    return (
        f"This is for a prompt of {wanted.prompt:,} tokens{after}, an answer of "
        f"{wanted.answer:,}, and ${wanted.price_per_kwh:g} a kWh for the card's own "
        "watts while it writes."
    )


def _ranking(
    name: str, title: str, ranked: list[Offer], wanted: Requirements
) -> Listing[Offer]:
    columns = [*NAMES, TOTAL_OUTPUT if wanted.users else DECODE, WAIT]
    columns += [Column("Fit"), Column("Not known"), WHOLE, COST, Column("Source")]
    bases = [offer.basis for offer in ranked]
    differences = name_differences(bases, "model", "hardware", "quant")
    return Listing(
        name,
        f"{title} ({len(ranked):,})",
        columns,
        ranked,
        each(_row),
        note=f"What was measured at your workload comes first. {differences}",
        is_folded=True,
    )


def _row(offer: Offer) -> Row:
    names = [subject(offer.figure), machine(offer.figure)]
    unknown = Cell(", ".join(offer.unknown), gap=True)
    facts = [offer.speed, offer.wait, offer.fit, unknown, offer.total, offer.cost]
    return [*names, *facts, Cell(offer.figure.source.name)]


def _failed_listing(offers: list[Offer]) -> Listing[Row]:
    rows = []
    for offer in offers:
        if offer.failure:
            names = [subject(offer.figure), machine(offer.figure)]
            rows.append([*names, *failure_cells(offer.failure)])
    title = f"Failed with your context or less ({len(rows):,})"
    listing = of_rows("failed", title, FAILED_COLUMNS, rows)
    listing.is_folded = True
    return listing


def _left_out_listing(weighed: Weighed) -> Listing[Row]:
    rows = []
    for why, items in weighed.left_out.items():
        first = sorted(items, key=str)[:NAMES_LISTED]
        which = Cell(links=[Link(one.name, one.get_absolute_url()) for one in first])
        if len(items) > len(first):
            which.below = f"and {len(items) - len(first):,} more"
        count = counted(len(items))
        count.below = "machine" if isinstance(first[0], Hardware) else "model"
        count.below += "s" if len(items) > 1 else ""
        rows.append([Cell(why), count, which])
    note = "Spilled runs, experiments and readers' reports are never offered."
    listing = of_rows("left-out", "Left out", LEFT_OUT_COLUMNS, rows, note)
    listing.is_summary = True
    return listing
