"""The rule of `repetitions=auto`, by which a worker stops and a figure says why."""

from collections.abc import Iterable

from workers.contract.deriving.figures import Point
from workers.contract.deriving.intervals import Summary, relative_margin
from workers.contract.deriving.pooling import Asked, asked_of
from workers.contract.specs.protocols import PROTOCOL_SPECS

TARGET_MARGIN = 0.02
TIMED = ("_tps", "_ms", "_s")  # the endings of metrics that repeating makes surer


def leading_points(points: Iterable[Point], protocol: str) -> dict[Asked, Point]:
    """Return the figure that each workload is repeated for: its first headline one.

    Under a protocol whose headline is not timed, it is decode.
    """
    spec = PROTOCOL_SPECS.get(protocol)
    metrics = [name for name in spec.headline if name.endswith(TIMED)] if spec else []
    metrics = metrics or ["decode_tps"]
    timed = [point for point in points if point.metric in metrics and point.n]
    leading: dict[Asked, Point] = {}
    for point in sorted(timed, key=lambda point: metrics.index(point.metric)):
        leading.setdefault(asked_of(point), point)
    return leading


def margin_of(point: Point) -> float | None:
    """Return half the width of a figure's 95% interval, as a share of its value."""
    if not point.value or point.stddev is None or (point.n or 0) < 2:
        return None
    return relative_margin(Summary(float(point.value), point.stddev, point.n or 0))


def note_precision(points: list[Point], protocol: str) -> None:
    """Say of each repeated figure whether it reached the target or its budget's end."""
    target = f"{TARGET_MARGIN:.0%}"
    for point in leading_points(points, protocol).values():
        margin = margin_of(point)
        reached = "none yet" if margin is None else f"±{margin:.1%}"
        if margin is not None and margin <= TARGET_MARGIN:
            words = f"Repeated until its 95% interval was within {target}"
        else:
            words = f"Its budget ended before its 95% interval was within {target}"
            point.flags = sorted({*point.flags, "budget_ended"})
        point.note = f"{point.note} {words}: {reached} after {point.n}.".strip()
