"""Plans as files, and those that the site keeps by name."""

from collections.abc import Collection

from pydantic import ValidationError

from results.core.errors import RefusalError, first_problem
from results.formats.base import decode
from results.formats.plan import MAX_SHAPES, Plan, TablePlan
from results.formats.tables.grid import heading_key
from results.models import SavedPlan

MAX_PLAN_BYTES = 2**20


def parse_plan(content: bytes) -> Plan:
    if len(content) > MAX_PLAN_BYTES:
        raise RefusalError("The plan is larger than the limit of 1 MiB.")
    try:
        plan = Plan.model_validate_json(decode(content))
    except ValidationError as error:
        raise RefusalError(f"This is not a plan: {first_problem(error)}.") from error
    if not plan.tables:
        raise RefusalError("The plan describes no table.")
    return plan


def plan_text(plan: Plan) -> str:
    """Return a plan as a file to edit, with each field that can be filled in."""
    return plan.model_dump_json(indent=2) + "\n"


def save_plan(name: str, plan: Plan, *, actor: str) -> None:
    """Keep a plan. It replaces one of that name only if they share a table."""
    if not name:
        raise RefusalError("Give the plan a name.")
    shapes = {table.shape for table in plan.tables}
    namesake = SavedPlan.objects.filter(name=name).first()
    if namesake and not _describes(namesake, shapes):
        raise RefusalError(f"{name!r} is a plan for other tables. Choose another name.")
    _keep(name, plan, actor)


def keep_last_used(table: TablePlan, *, actor: str) -> None:
    """Keep a changed plan that nobody saved, or an edited file would read otherwise."""
    headings = ", ".join(column.heading for column in table.columns)
    name = f"Last used for {headings[:50]} ({table.shape[:6]})"
    if all(saved.name == name for saved in plans_for([table.shape])):
        _keep(name, Plan(tables=[table]), actor)


def _keep(name: str, plan: Plan, actor: str) -> None:
    values = {"content": plan.without_credentials().stated(), "saved_by": actor}
    SavedPlan.objects.update_or_create(name=name, defaults=values)


def plans_for(shapes: Collection[str]) -> list[SavedPlan]:
    """Return the saved plans that describe any of these tables, the newest first."""
    return [saved for saved in SavedPlan.objects.all() if _describes(saved, shapes)]


def adapted_plans(tables: Collection[TablePlan]) -> list[SavedPlan]:
    """Return saved plans that have most of a table's headings, as plans for it.

    Their columns are then matched by heading. The adapted plans are never saved.
    """
    wanted = [(table.shape, _headings(table)) for table in tables]
    adapted = []
    for saved in SavedPlan.objects.all() if wanted else []:
        fitted = []
        for known in saved.plan.tables:
            had = _headings(known)
            for shape, has in wanted:
                if 3 * len(had & has) > 2 * len(had | has):
                    fitted.append(known.model_copy(update={"shape": shape}))
        if fitted:
            saved.plan = Plan(tables=fitted[:MAX_SHAPES])
            adapted.append(saved)
    return adapted


def _headings(table: TablePlan) -> set[str]:
    return {heading_key(column.heading) for column in table.columns} - {""}


def _describes(saved: SavedPlan, shapes: Collection[str]) -> bool:
    return any(table["shape"] in shapes for table in saved.content["tables"])
