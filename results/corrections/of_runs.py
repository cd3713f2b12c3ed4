"""Corrections of figures and runs."""

from results.core.columns import POINT_COLUMNS
from results.core.errors import RefusalError
from results.core.records import FigureData, RunData, name_key
from results.core.shares import is_over_the_whole
from results.corrections.request import CorrectionContext, known, parse_fact
from results.corrections.withdrawals import REACH, Reach, last_withdrawals, reach_of
from results.models import FigureVersion, Run, Source
from results.publishing import versions
from results.publishing.catalog import LAB_SLUG, Catalog
from results.publishing.draft import Draft

RUN_FACTS = ("model", "hardware", *versions.PLAIN_FACTS, "source")
FIGURE_FACTS = (*POINT_COLUMNS, "metric", "note")
SAME_IN_A_REMEASUREMENT = ("source", "model", "hardware", "protocol")


def correct_value(context: CorrectionContext) -> None:
    request = context.request
    if not request.figure or request.new_value is None:
        raise RefusalError("Give the figure and its new_value.")
    metric = context.draft.figure(request.figure).metric
    _require_a_possible_share(metric, float(request.new_value))
    context.draft.set_value(request.figure, request.new_value, request.old_value)


def _require_a_possible_share(metric: str, value: float | None) -> None:
    if is_over_the_whole(metric, value):
        raise RefusalError(f"{metric} is a share, from 0 to 100, so not {value:g}.")


def fix_workload(context: CorrectionContext) -> None:
    request = context.request
    if not request.figure or request.field not in FIGURE_FACTS:
        raise RefusalError(
            f"Give the figure, and one of the fields {', '.join(FIGURE_FACTS)}."
        )
    figure = context.draft.figure(request.figure)
    # A skipped figure is valid with no metric and no value.
    value = parse_fact(FigureData, request.field, request.to, outcome="skipped")
    if request.field == "metric" and not value and figure.outcome == "ok":
        raise RefusalError("A figure that has a value needs a metric.")
    if request.field == "metric":
        _require_a_possible_share(str(value), figure.value)
    context.draft.set(figure, request.field, value)


def withdraw(context: CorrectionContext) -> None:
    _withdraw(context.draft, context.figures(), reach_of(context.request))


def _withdraw(draft: Draft, figures: list[FigureVersion], reach: Reach) -> None:
    """Withdraw figures. One that went with others gains this reason of its own."""
    earlier = last_withdrawals({each.run_id for each in figures if each.withdrawn})
    for figure in figures:
        if figure.withdrawn and earlier[figure.figure_id] > reach:
            draft.note(figure, "withdrawn", "with others", True)
        draft.set(figure, "withdrawn", True)
    draft.sections[REACH] = reach.name.lower()


def reinstate(context: CorrectionContext) -> None:
    """Reinstate figures, less those that a narrower withdrawal singled out.

    A replaced run that gets its figures back is no longer replaced.
    """
    draft = context.draft
    figures = context.figures()
    reach = reach_of(context.request)
    if _names_one_figure_by_its_run(context, figures):
        reach = Reach.FIGURE
    earlier = last_withdrawals(draft.runs)
    withdrawn = [figure for figure in figures if figure.withdrawn]
    for figure in withdrawn:
        if earlier[figure.figure_id] >= reach:
            draft.set(figure, "withdrawn", False)
    for run, its_figures in draft.runs.values():
        left = [earlier[each.figure_id] for each in its_figures if each.withdrawn]
        if reach <= Reach.RUNS and set(left) <= {Reach.FIGURE}:
            draft.set(run, "replaced_by_id", None)
    if withdrawn and not draft.changes:
        raise RefusalError(
            "What is still withdrawn was withdrawn for its own reason. "
            "Reinstate each such figure or run by its id."
        )


def _names_one_figure_by_its_run(
    context: CorrectionContext, figures: list[FigureVersion]
) -> bool:
    if len(context.request.runs) != 1 or len(figures) != 1:
        return False
    return not context.draft.open(figures[0].run_id).run.replaced_by_id


def replace(context: CorrectionContext) -> None:
    draft = context.draft
    if not context.request.replacement:
        raise RefusalError("Give the replacement's run id.")
    new_run, new_figures = draft.open(context.request.replacement)
    if new_run.replaced_by_id or all(figure.withdrawn for figure in new_figures):
        raise RefusalError(f"Run {new_run.pk} is itself withdrawn or replaced.")
    for old_run in context.runs():
        _require_remeasurement(old_run, new_run)
        draft.set(old_run, "replaced_by_id", new_run.pk)
        _withdraw(draft, draft.open(old_run.pk).figures, Reach.RUNS)


def _require_remeasurement(old: Run, new: Run) -> None:
    if old == new:
        raise RefusalError(f"Run {new.pk} cannot replace itself.")
    for name in SAME_IN_A_REMEASUREMENT:
        if getattr(old, name) != getattr(new, name):
            raise RefusalError(
                f"Run {new.pk} is no re-measurement of run {old.pk}: "
                f"it has another {name}."
            )


def add_flag(context: CorrectionContext) -> None:
    flag = _named_flag(context)
    for figure in context.figures():
        _set_flags(context.draft, figure, set(figure.flag_names) | {flag})


def clear_flag(context: CorrectionContext) -> None:
    flag = _named_flag(context)
    for figure in context.figures():
        _set_flags(context.draft, figure, set(figure.flag_names) - {flag})


def _named_flag(context: CorrectionContext) -> str:
    if not context.request.flag:
        raise RefusalError("Name the flag.")
    return context.request.flag


def _set_flags(draft: Draft, figure: FigureVersion, flags: set[str]) -> None:
    draft.set(figure, "flags", " ".join(sorted(flags)))


def fix_fact(context: CorrectionContext) -> None:
    name = context.request.field
    if name not in RUN_FACTS:
        raise RefusalError(f"A run's facts are {', '.join(RUN_FACTS)}; not {name!r}.")
    value = _parse_run_fact(context.catalog, name, context.request.to)
    runs = context.runs()
    if isinstance(value, Source):
        _require_free_keys(runs, value)
    for run in runs:
        context.draft.set(run, name, value)


def _require_free_keys(runs: list[Run], source: Source) -> None:
    """Refuse to give a source two runs of one name."""
    owners = dict(source.run_set.values_list("key", "pk"))
    for run in runs:
        owner = owners.setdefault(run.key, run.pk)
        if owner != run.pk:
            raise RefusalError(
                f"Runs {owner} and {run.pk} are both named {run.key}, "
                f"so {source} cannot have both. Withdraw one instead."
            )


def _parse_run_fact(catalog: Catalog, name: str, text: str) -> object:
    if name == "model":
        return known(catalog.models, text)
    if name == "hardware":
        return known(catalog.hardware, text)
    if name == "source":
        return _source_named(catalog, text)
    return parse_fact(RunData, name, text)


def _source_named(catalog: Catalog, text: str) -> Source:
    """Return the source with that slug or name. A new name adds one."""
    name = str(parse_fact(RunData, "source", text))
    if not name_key(name):
        raise RefusalError(f"Name the source. This lab is {LAB_SLUG!r}.")
    if name == LAB_SLUG:
        return catalog.lab()
    return Source.objects.filter(slug=name).first() or catalog.source(name)
