"""What a run was made for, where that is not one stream's plain speed."""

from results.core.batches import grouped
from results.core.vocabulary.protocols import PROTOCOLS
from results.models import FigureVersion

HIGHLIGHTS = (
    "total_output_tps",
    "power_w",
    "kv_kib_per_token",
    "quality_score",
    "kld",
    "spilled_gib",
    "ttft_ms",
)


def highlight(of_run: list[FigureVersion]) -> FigureVersion | None:
    standing = [one for one in of_run if one.value is not None and not one.withdrawn]
    if standing and PROTOCOLS[standing[0].protocol].shown_apart:
        return next((figure for figure in standing if figure.headline), standing[0])
    return _deepest_decode(standing) or _largest_highlight(standing)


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
