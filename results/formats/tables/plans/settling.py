"""Settles the plan that an import follows: the one it is given, or what is certain."""

from results.core.records import Notice
from results.formats.base import FormatError, Upload
from results.formats.plan import IGNORE, UNDECIDED, Plan, TablePlan
from results.formats.tables import headings
from results.formats.tables.grid import heading_key, unknown_column
from results.formats.tables.plans import layout, overrides
from results.formats.tables.plans.proposing import ShapeProposal, propose
from results.formats.tables.plans.reading import title_key

ACCEPT = "To take every guess, add --set guesses=accept, and check them with --dry-run."
MOST_NAMED = 3  # columns in one refusal


def settle(upload: Upload) -> Plan:
    """Return the plan to follow and to record. Refuse a file with nothing certain."""
    guesses = upload.options.set.get("guesses", "")
    if guesses not in ("", "accept"):
        raise FormatError(f"Guesses can only be set to 'accept', not to {guesses!r}.")
    proposal = propose(upload)
    shapes = proposal.shapes
    plans = [shape.plan if guesses else shape.certain for shape in shapes]
    if shapes and not any(plan.has_figures for plan in plans):
        raise _nothing_to_read(shapes, plans)
    for shape, plan in zip(shapes, plans, strict=True):
        # The recorded plan has no headings, and its shape does not cover these.
        plan.labels = shape.tables[0].shape if plan.turned else ""
        if plan.has_figures:
            _require_titles(shape, plan)
            _require_names(shape, plan, upload.options.set)
            _explain(shape, plan, upload)
        elif shape.plan.has_figures:
            upload.advice[plan.shape] = ACCEPT
    # Unless the plan knows their headers, these pass for rows of the table above.
    plans += [TablePlan(shape=shape) for shape in proposal.shapes_without_rows]
    return Plan(tables=plans).for_the_record()


def _require_titles(shape: ShapeProposal, plan: TablePlan) -> None:
    """Refuse tables that have no model or machine but the one in their titles."""
    for level, titles in enumerate(shape.titles):
        guess = shape.plan.titles[level]
        is_lost = guess != plan.titles[level]
        if len(titles) > 1 and is_lost and guess in ("model", "hardware"):
            raise FormatError(
                f"The titles above the tables, such as {titles[0]!r} and "
                f"{titles[1]!r}, seem to give the {guess}, but that is a guess.",
                advice=f"If they do, add --set title:{level + 1}={guess}. {ACCEPT}",
            )


def _require_names(
    shape: ShapeProposal, plan: TablePlan, settings: dict[str, str]
) -> None:
    """Refuse rows that would lose the models or machines that tell them apart."""
    for index, guess in enumerate(shape.plan.columns):
        is_lost = plan.columns[index].holds == UNDECIDED and guess.holds not in settings
        if is_lost and guess.holds in ("model", "hardware"):
            if len(set(layout.cells_under(shape.tables, index))) > 1:
                raise FormatError(
                    f"The column {guess.heading!r} seems to give the {guess.holds}, "
                    "but that is a guess.",
                    advice=f"{_unread(shape, index).advice} {ACCEPT}",
                )


def _explain(shape: ShapeProposal, plan: TablePlan, upload: Upload) -> None:
    """Warn of what the plan takes for granted, and advise on what it leaves out."""
    if upload.options.plan and not shape.is_confirmed:
        upload.warn(f"{shape.tables[0].name} is not in the plan.")
    for index, (column, suggestion) in enumerate(
        zip(plan.columns, shape.suggestions, strict=True)
    ):
        heading = column.heading
        if column.holds == UNDECIDED:
            notice = _unread(shape, index)
            upload.advice[notice.text] = notice.advice
        elif column.holds == "total_output_tps" and "all streams" in suggestion.why:
            upload.warn(
                f"{heading!r} is taken as all streams together.",
                f"For one's, add --set 'map:{heading}=decode_tps'.",
            )
    for level, kind in enumerate(plan.titles):
        guess = shape.plan.titles[level]
        column_name = "COLUMN" if guess in (UNDECIDED, "setting") else guess
        advice = f"To read such titles, add --set title:{level + 1}={column_name}."
        if kind == UNDECIDED:
            upload.advice[title_key(plan, level)] = advice
        elif kind == "setting" and not shape.is_confirmed:
            upload.warn(
                f"Titles such as {shape.titles[level][0]!r} tell rows apart, "
                "so they are kept in the config.",
                advice,
            )


def _unread(shape: ShapeProposal, index: int) -> Notice:
    column = shape.plan.columns[index]
    notice = unknown_column(column.heading or f"#{index + 1}")
    if column.holds not in (UNDECIDED, IGNORE):
        notice.advice = (
            f"If the guess is right, add {overrides.as_option(column, index)}."
        )
    return notice


def _nothing_to_read(
    shapes: list[ShapeProposal], plans: list[TablePlan]
) -> FormatError:
    if all(plan.skip for plan in plans):
        return FormatError("The plan skips every table.")
    shape = max(shapes, key=lambda each: each.plan.has_figures)
    if shape.plan.turned and not shape.is_confirmed:
        return FormatError(
            f"{shape.tables[0].name} seems to have a row for each metric, "
            "but that is a guess.",
            advice=ACCEPT,
        )

    def is_likely(index: int) -> bool:
        column = shape.plan.columns[index]
        return column.holds_figures or bool(
            headings.RATE.search(heading_key(column.heading))
        )

    unread = [
        index
        for index, column in enumerate(shape.certain.columns)
        if column.holds == UNDECIDED and column.heading
    ]
    unread.sort(key=lambda index: not is_likely(index))
    notices = [_unread(shape, index) for index in unread[:MOST_NAMED]]
    causes = ["No column is known to hold a metric.", *(each.text for each in notices)]
    advice = [each.advice for each in notices[:1]]
    if shape.plan.has_figures:
        advice.append(ACCEPT)
    return FormatError(" ".join(causes), advice=" ".join(advice))
