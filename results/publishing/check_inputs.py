"""Turns figures, stored or about to be, into what the checks read."""

from collections.abc import Iterable
from operator import attrgetter
from typing import TypeVar

from django.db.models import QuerySet

from results.checks.base import CheckInput, HardwareFacts, ModelFacts
from results.core.batches import batched
from results.core.forecasts import Expectation
from results.core.records import PARAMETERS_DETAIL
from results.formats.tools import worker_receipt
from results.models import FigureVersion, Forecast, Hardware, LanguageModel, Run

# These fields of CheckInput are a figure's columns of the same name.
OWN_COLUMNS = CheckInput._fields[
    CheckInput._fields.index("figure_id") : CheckInput._fields.index("forecasts")
]
RUN_COLUMNS = (
    "run__key",
    "run__evidence",
    "run__format",
    "run__weights__size_bytes",
    f"run__details__{PARAMETERS_DETAIL}",
)

Facts = TypeVar("Facts", ModelFacts, HardwareFacts)


def inputs_of_run(run: Run, figures: Iterable[FigureVersion]) -> list[CheckInput]:
    """Return the inputs for figures of one run, which need not be stored yet."""
    of_run = (
        _facts(ModelFacts, run.model),
        _facts(HardwareFacts, run.hardware) if run.hardware else None,
        run.evidence,
        run.weights.size_bytes if run.weights else None,
        _billions(run.details.get(PARAMETERS_DETAIL)),
    )
    own_values = attrgetter(*OWN_COLUMNS)
    from_worker = run.format == worker_receipt.NAME
    inputs = [CheckInput(*of_run, *own_values(figure)) for figure in figures]
    return [each._replace(from_worker=from_worker) for each in inputs]


class InputLoader:
    """Loads the inputs for stored figures. It reads each catalog item only once."""

    def __init__(self) -> None:
        self._models: dict[int, ModelFacts] = {}
        self._hardware: dict[int, HardwareFacts] = {}

    def load(self, figures: QuerySet[FigureVersion]) -> list[CheckInput]:
        # Plain rows, since model instances would double the time that checking takes.
        columns = ("model", "hardware", *RUN_COLUMNS, *OWN_COLUMNS)
        rows = list(figures.values_list(*columns))
        self._load_catalog({row[0] for row in rows}, {row[1] for row in rows})
        inputs = []
        forecasts = _forecasts({row[2] for row in rows if row[3] == "measured"})
        for model_id, hardware_id, key, evidence, kind, size, parameters, *own in rows:
            model = self._models[model_id]
            hardware = self._hardware.get(hardware_id)
            of_run = model, hardware, evidence, size, _billions(parameters)
            own.append(forecasts.get(key, ()) if evidence == "measured" else ())
            own.append(kind == worker_receipt.NAME)
            inputs.append(CheckInput(*of_run, *own))
        # Asked to sort, a database may walk the whole table in that order.
        inputs.sort(key=attrgetter("figure_id"))
        return inputs

    def _load_catalog(self, model_ids: set[int], hardware_ids: set[int | None]) -> None:
        if new_ids := model_ids - self._models.keys():
            models = LanguageModel.everything.filter(pk__in=new_ids)
            for row in models.values_list(*ModelFacts._fields):
                self._models[row[0]] = ModelFacts(*row)
        if new_ids := set(filter(None, hardware_ids)) - self._hardware.keys():
            machines = Hardware.objects.filter(pk__in=new_ids)
            for row in machines.values_list(*HardwareFacts._fields):
                self._hardware[row[0]] = HardwareFacts(*row)


def _forecasts(run_keys: set[str]) -> dict[str, list[Expectation]]:
    by_key: dict[str, list[Expectation]] = {}
    for batch in batched(run_keys):
        for forecast in Forecast.objects.filter(run_key__in=batch):
            by_key.setdefault(forecast.run_key, []).append(forecast.expectation)
    return by_key


def _facts(kind: type[Facts], item: LanguageModel | Hardware) -> Facts:
    return kind(*attrgetter(*kind._fields)(item))


def _billions(parameters: str | None) -> float | None:
    """Return the parameters as a receipt counts them, such as "7.6B", as a number."""
    return float(parameters.removesuffix("B")) if parameters else None
