"""The shape in which a figure is read. `FigureVersion` has all of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol


def figure_url(run_id: int, figure_id: int) -> str:
    """Return a figure's address. A page holds hundreds, so `reverse` is too slow."""
    return f"/runs/{run_id:d}/#figure-{figure_id:d}"


class ReadableFinding(Protocol):
    check_name: str
    level: str
    message: str


class ReadableFigure(Protocol):
    """What a figure says: its value, its workload and its caveats."""

    figure_id: int
    run_id: int
    protocol: str
    date: str

    metric: str
    outcome: str
    printed: str
    qualifier: str
    min: float | None
    max: float | None

    prompt_tokens: int | None
    output_tokens: int | None
    depth: int | None
    concurrency: int | None
    scenario: str

    flags: str
    note: str
    withdrawn: bool
    corrected_from: str

    @property
    def value(self) -> float | None: ...

    @property
    def flag_names(self) -> list[str]: ...

    @property
    def findings(self) -> Sequence[ReadableFinding]: ...

    def get_absolute_url(self) -> str: ...


class ComparableFigure(ReadableFigure, Protocol):
    """A figure together with its setup, without which it cannot be compared."""

    gpu_count: int | None
    engine: str
    engine_build: str
    quant: str
    config: str
    n: int | None
    failed_requests: int | None
    stddev: float | None
    samples: Sequence[float]

    @property
    def source(self) -> object: ...

    @property
    def model(self) -> object: ...

    @property
    def hardware(self) -> object: ...

    @property
    def settings(self) -> dict[str, str]: ...

    @property
    def settled(self) -> bool: ...


@dataclass(slots=True)
class StoredCell:
    """What a row of the results table keeps of the figure in one of its cells."""

    figure_id: int
    run_id: int
    protocol: str
    outcome: str
    date: str = ""
    metric: str = ""
    printed: str = ""
    qualifier: str = ""
    min: float | None = None
    max: float | None = None
    prompt_tokens: int | None = None
    output_tokens: int | None = None
    scenario: str = ""
    flags: str = ""
    note: str = ""
    withdrawn: bool = False
    corrected_from: str = ""
