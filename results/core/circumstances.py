"""Words that keep a figure on its own from being taken for a setup's plain one."""

from results.core import display
from results.core.figures import ReadableFigure
from results.core.vocabulary.metrics import METRICS
from results.core.vocabulary.protocols import PROTOCOLS
from workers.contract import BARE, CHANGE_PREFIX, part_and_tasks

SHARING = {
    "alone": "alone, before sharing a card",
    "idle": "sharing a card with idle models",
    "together": "sharing a card, all generating",
}
STARTS = {"cold": "cold from disk", "warm": "warm from the page cache"}


def circumstances(figure: ReadableFigure) -> str:
    """Say briefly what a figure is of. A plain speed needs no words."""
    words = [f"depth {figure.depth:,}" if figure.depth else ""]
    if figure.protocol == "coresidency":
        words.append(_of_a_shared_card(figure))
    elif figure.protocol in ("accuracy", "recall", "agent"):
        words.append(_of_tasks(figure))
    elif figure.protocol == "swap":
        words.append(_of_a_start(figure))
    elif PROTOCOLS[figure.protocol].shown_apart:
        words += [figure.protocol, figure.scenario]
    elif figure.metric == "warm_ttft_ms":
        words.append("prefix cached")
    elif (figure.concurrency or 1) > 1:
        words.append(f"{figure.concurrency:,} streams")
    return ", ".join(filter(None, words))


def caption(figure: ReadableFigure) -> str:
    """Return what stands under a figure in a column of several metrics."""
    words = []
    if metric := METRICS.get(figure.metric):
        words.append(f"{metric.unit} {metric.label_in_a_sentence}")
    is_apart = PROTOCOLS[figure.protocol].shown_apart
    words.append(circumstances(figure) if is_apart else display.workload(figure))
    return ", ".join(filter(None, words))


def changed_from(figure: ReadableFigure) -> str:
    """Return the model and quant that had to stop, or "" if none had to."""
    if not figure.scenario.startswith(CHANGE_PREFIX):
        return ""
    return " ".join(figure.scenario.removeprefix(CHANGE_PREFIX).rsplit(":", 1))


def _of_a_shared_card(figure: ReadableFigure) -> str:
    words = SHARING.get(figure.scenario, "in a run on a shared card")
    if (figure.concurrency or 1) > 1:
        return f"of {display.counted(figure.concurrency or 1, 'model')} {words}"
    return words


def _of_a_start(figure: ReadableFigure) -> str:
    if other := changed_from(figure):
        return f"changing from {other}"
    return STARTS.get(figure.scenario, figure.scenario or "starting")


def _of_tasks(figure: ReadableFigure) -> str:
    part, tasks = part_and_tasks(figure.scenario)
    if figure.protocol == "recall":
        return f"on {part or 'recall'} tasks"
    where = {"": "", BARE: " with no harness"}.get(part, f" in {part}")
    task_set = tasks.partition(" ")[0] or "unnamed"
    return f"on {task_set} tasks{where}"
