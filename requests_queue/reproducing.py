"""Turning a published run into a request to measure the same thing here."""

from requests_queue.intake import DEFAULT_PROTOCOL, RequestInput
from results.core.columns import POINT_COLUMNS
from results.core.records import BESIDE_DETAIL
from results.formats.tools import worker_receipt
from results.models import FigureVersion, Run
from workers.contract import (
    CONFIG_KEYS,
    DEFAULT_ENGINE,
    ENGINES,
    PROTOCOL_OPTIONS,
    Receipt,
    read_settings,
)

# A run under a protocol that workers lack is repeated with one that gives its metric.
PROTOCOL_FOR_METRIC = {"live_tps": "live", "total_output_tps": "concurrency"}
# Asked for, these would tie a request to one host's build or cards.
TOLD_BY_THE_HOST = ("backend", "build", "power_limit", "tensor_parallel", "variant")


def request_to_reproduce(run: Run) -> RequestInput:
    """Return a request that comes as near to a run as a worker can."""
    figures = list(run.versions.public())
    engine = run.engine if run.engine in ENGINES else DEFAULT_ENGINE
    protocol = _nearest_protocol(run, figures)
    options: dict[str, object] = {}
    if beside := run.details.get(BESIDE_DETAIL):
        options["beside"] = beside.splitlines()  # in full, which the config is not
    workload = _options_in_receipt(run) or _workload(figures)
    for name, value in (workload | _settings(run)).items():
        is_new = value not in ("", []) and name not in options
        if is_new and _is_accepted(engine, protocol, options | {name: value}):
            options[name] = value
    return RequestInput(
        models=[run.model.name],
        quants=[run.quant] if run.quant else [],
        hardware=_hardware_names(run),
        engine=engine,
        protocol=protocol,
        options=options,
        reason=f"To reproduce run {run.pk}.",
    )


def _options_in_receipt(run: Run) -> dict[str, object]:
    """Return what a worker was asked, which figures do not tell, such as a seed."""
    if run.format != worker_receipt.NAME or run.receipt.why_withheld:
        return {}
    job = Receipt.model_validate_json(bytes(run.receipt.content)).job
    return job.options if job.protocol == run.protocol else {}


def _settings(run: Run) -> dict[str, str]:
    """Return a run's config as settings, less what only describes its host."""
    names = {key: name for name, key in CONFIG_KEYS.items()}
    of_baseline = run.baseline.settings if run.baseline else run.settings
    settings = {}
    # Backwards, so that rope_scaling comes before the rope_scale that needs it.
    for key, value in sorted(run.settings.items(), reverse=True):
        name = names.get(key, key)
        if name not in TOLD_BY_THE_HOST or of_baseline.get(key) != value:
            settings[name] = value
    return settings


def _hardware_names(run: Run) -> list[str]:
    """Name the run's hardware if the lab has it. No name asks for every machine."""
    if run.hardware and run.hardware.hosts.filter(revoked=False).exists():
        return [str(run.hardware)]
    return []


def _nearest_protocol(run: Run, figures: list[FigureVersion]) -> str:
    if run.protocol in PROTOCOL_OPTIONS:
        return run.protocol
    return PROTOCOL_FOR_METRIC.get(figures[0].metric, DEFAULT_PROTOCOL)


def _workload(figures: list[FigureVersion]) -> dict[str, object]:
    """Return the values that the figures have for each part of a workload point."""
    workload: dict[str, object] = {}
    for column in POINT_COLUMNS:
        values = {getattr(figure, column) for figure in figures}
        workload[column] = sorted(values - {None})
    return workload


def _is_accepted(engine: str, protocol: str, options: dict[str, object]) -> bool:
    try:
        read_settings(engine, protocol, options)
    except ValueError:
        return False
    return True
