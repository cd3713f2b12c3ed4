"""What a run was made for, where that is not one stream's plain speed."""

from django.db.models import Q

from results.core.batches import grouped
from results.core.vocabulary.protocols import PROTOCOLS
from results.models import FigureVersion
from workers.contract import BARE, part_and_tasks

HIGHLIGHTS = (
    "total_output_tps",
    "power_w",
    "kv_kib_per_token",
    "quality_score",
    "kld",
    "spilled_gib",
    "ttft_ms",
)
# What the protocols that are shown apart are about, beyond their headlines.
SUBJECTS = Q(metric="accuracy_pct") | Q(metric="decode_tps", scenario="together")


def highlight(of_run: list[FigureVersion]) -> FigureVersion | None:
    standing = [one for one in of_run if one.value is not None and not one.withdrawn]
    return (
        subject_of(of_run) or _deepest_decode(standing) or _largest_highlight(standing)
    )


def subject_of(of_run: list[FigureVersion]) -> FigureVersion | None:
    """Return the figure that a run is about, if its protocol is shown apart."""
    kept = [figure for figure in of_run if not figure.withdrawn]
    if not kept or not PROTOCOLS[kept[0].protocol].shown_apart:
        return None
    for figure in kept:
        # Even as a gap, since a set that does not fit is the result.
        if (figure.metric, figure.scenario) == ("decode_tps", "together"):
            return figure
    standing = [figure for figure in kept if figure.value is not None]
    if shares := [figure for figure in standing if figure.metric == "accuracy_pct"]:
        return max(shares, key=_weight)
    return max(standing, key=lambda figure: figure.headline, default=None)


def _weight(share: FigureVersion) -> tuple[int, int, bool]:
    """Put the soundest first, then the longest prompt, then a harness before none."""
    is_harnessed = part_and_tasks(share.scenario)[0] != BARE
    return share.preference or 0, share.depth or 0, is_harnessed


def _deepest_decode(figures: list[FigureVersion]) -> FigureVersion | None:
    deep = [
        figure for figure in figures if figure.depth and figure.metric == "decode_tps"
    ]
    return max(_settled_if_any(deep), key=lambda one: one.depth or 0, default=None)


def _largest_highlight(figures: list[FigureVersion]) -> FigureVersion | None:
    overall = [figure for figure in figures if not figure.scenario]
    candidates = grouped(overall, lambda figure: figure.metric)
    for metric in HIGHLIGHTS:
        if metric in candidates:
            figures = _settled_if_any(candidates[metric])
            return max(figures, key=lambda figure: figure.value or 0)
    return None


def _settled_if_any(figures: list[FigureVersion]) -> list[FigureVersion]:
    return [figure for figure in figures if figure.settled] or figures
