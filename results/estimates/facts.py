"""What the site knows of its models and machines, as the estimator takes it."""

import re
from collections import defaultdict
from functools import cached_property, lru_cache
from typing import NamedTuple

from results.core.naming.resolving import MachineNames, ModelNames
from results.core.naming.specifications import Specification, specification
from results.core.records import name_key
from results.core.vocabulary.quants import nominal_bits, usual_bits
from results.estimator.cases import Files, Machine, Model
from results.models import (
    AuditEntry,
    FigureVersion,
    Hardware,
    HardwareAlias,
    LanguageModel,
    Weights,
)
from results.queries.catalog_index import catalog_index
from results.queries.selection import PREFERRED_FIRST, RANKABLE, STANDING

ACTIVE_IN_NAME = re.compile(r"\bA(\d+(?:\.\d+)?)B\b", re.IGNORECASE)  # as in 30B-A3B
RECURRENT = re.compile(r"hybrid|mamba|linear|ssm", re.IGNORECASE)
SEVERAL_CARDS = re.compile(
    r"^(?:[2-9]|1\d) ?[x×]|(?:\sx|[×*]) ?(?:[2-9]|1\d)$|^(?:dual|quad)\b", re.IGNORECASE
)


class KnownModel(NamedTuple):
    """A model as far as it is known."""

    name: str
    id: int | None = None
    params_b: float | None = None
    model: Model | None = (
        None  # None: its parameters, or its active ones, are not known
    )
    assumed: str = ""
    native_context: int | None = None
    repository: str = ""
    sizes: dict[str, int] = {}  # the bytes of its real files, by quant
    read_shares: dict[str, float] = {}  # of those bytes, for each token

    def files(self, quant: str) -> Files | None:
        """Return its real files in a quant, or usual ones if the name gives bits."""
        quant = quant.upper()
        size: float | None = self.sizes.get(quant)
        if not size and self.params_b and (bits := usual_bits(quant)):
            size = self.params_b * 1e9 * bits / 8
        if not size:
            return None
        share = self.read_shares.get(quant) or max(self.read_shares.values(), default=0)
        return Files(quant, size, size * share or None)


class KnownMachine(NamedTuple):
    name: str
    id: int | None = None
    machine: Machine | None = None  # None: its bandwidth is not known
    memory_gb: float | None = None
    sold_with_gb: tuple[float, ...] = ()  # where its memory is not known
    shares_memory: bool = False  # with the operating system
    cpu_only: bool = False
    assumed: str = ""


def kv_bits(settings: dict[str, str]) -> float:
    """Return the bits of each number in the KV cache, under a run's config."""
    kind = settings.get("kv_dtype", "")
    bits = nominal_bits(kind) or 16
    return bits + 0.5 if kind.lower().startswith("q") else bits  # a scale per block


def published_machine(published: Specification) -> KnownMachine:
    machine = Machine(
        bandwidth_gbs=published.bandwidth_gbs,
        vendor=name_key(published.vendor),
        tflops=published.tflops,
    )
    return KnownMachine(
        name=published.name,
        machine=machine,
        memory_gb=published.memory_gb,
        sold_with_gb=published.sold_with_gb,
        shares_memory="unified" in published.memory_kind,
        assumed=_from_specification(published),
    )


def _from_specification(published: Specification) -> str:
    return (
        f"The bandwidth is the published {published.bandwidth_gbs:,g} GB/s of the "
        f"{published.name} ({published.source})."
    )


class Facts:
    """The public catalog. Each part is read when it is first needed."""

    def __init__(self) -> None:
        self._known_machines: dict[int, KnownMachine] = {}

    @cached_property
    def models(self) -> dict[int, LanguageModel]:
        return LanguageModel.everything.public().in_bulk()

    @cached_property
    def hardware(self) -> dict[int, Hardware]:
        return Hardware.objects.public().in_bulk()

    @cached_property
    def model_names(self) -> ModelNames:
        return catalog_index().model_names

    @cached_property
    def machine_names(self) -> MachineNames:
        return catalog_index().machine_names

    def model(self, pk: int) -> KnownModel:
        entry = self.models[pk]
        files = self._weights[pk].items()
        known = KnownModel(
            name=entry.name,
            id=pk,
            params_b=entry.params_b,
            native_context=entry.native_context,
            repository=entry.repository,
            sizes={quant: row.size_bytes for quant, row in files},
            read_shares={
                quant: row.read_share for quant, row in files if row.read_share
            },
        )
        if not entry.params_b:
            return known
        active, assumed = entry.active_params_b, ""
        if not active and (named := ACTIVE_IN_NAME.search(entry.name)):
            active = float(named[1])
        if not active and entry.family == "MoE":
            return known
        if not active:
            active, assumed = entry.params_b, "The model is taken to be dense."
        model = Model(
            params_b=entry.params_b,
            active_params_b=min(active, entry.params_b),
            key=str(pk),
            layers=entry.layers,
            kv_kib_per_token=self._measured_kv_kib.get(pk, entry.kv_kib_per_token),
            recurrent=bool(RECURRENT.search(f"{entry.architecture} {entry.attention}")),
        )
        return known._replace(model=model, assumed=assumed)

    def machine(self, pk: int) -> KnownMachine:
        if pk not in self._known_machines:
            self._known_machines[pk] = self._machine(self.hardware[pk])
        return self._known_machines[pk]

    def _machine(self, entry: Hardware) -> KnownMachine:
        """Return a catalog entry, with its blanks filled from its specification."""
        known = KnownMachine(entry.name, entry.pk)
        machine = Machine(0)
        if published := self._specification(entry):
            known = published_machine(published)._replace(name=entry.name, id=entry.pk)
            machine = known.machine or machine
        machine = machine._replace(
            bandwidth_gbs=entry.bandwidth_gbs or machine.bandwidth_gbs,
            key=str(entry.pk),
            vendor=machine.vendor or name_key(entry.vendor),
            cpu_only=entry.cpu_only,
        )
        is_shared = entry.cpu_only or "unified" in entry.memory_kind.lower()
        return known._replace(
            machine=machine if machine.bandwidth_gbs else None,
            memory_gb=entry.memory_gb or known.memory_gb,
            shares_memory=is_shared or known.shares_memory,
            cpu_only=entry.cpu_only,
            assumed="" if entry.bandwidth_gbs else known.assumed,
        )

    def _specification(self, entry: Hardware) -> Specification | None:
        if entry.cpu_only:  # the CPU of a unified machine is slower than its GPU
            return None
        for name in [entry.name, *self._hardware_aliases[entry.pk]]:
            if published := specification(name, entry.memory_gb):
                return published
        return None

    @cached_property
    def _hardware_aliases(self) -> dict[int, list[str]]:
        aliases = defaultdict(list)
        rows = HardwareAlias.objects.values_list("name", "entry").order_by("pk")
        for name, pk in rows:
            aliases[pk].append(name)
        return aliases

    @cached_property
    def _weights(self) -> dict[int, dict[str, Weights]]:
        """The newest files that each model was measured with, by their quant."""
        figures = FigureVersion.everything.listed().filter(STANDING, headline=True)
        # A correction may have given a run another model or quant than its files have.
        with_files = figures.filter(run__weights__size_bytes__gt=0)
        rows = with_files.values_list("run__weights", "model", "quant").distinct()
        by_id = Weights.objects.in_bulk()
        files: dict[int, dict[str, Weights]] = defaultdict(dict)
        for weights_id, model_id, quant in sorted(rows if by_id else []):
            if weights_id in by_id:
                files[model_id][quant.upper()] = by_id[weights_id]
        return files

    @cached_property
    def _measured_kv_kib(self) -> dict[int, float]:
        """Each model's measured KV size, as it would be with a 16-bit cache."""
        figures = FigureVersion.everything.listed().filter(
            STANDING, RANKABLE, metric="kv_kib_per_token", value__isnull=False
        )
        sizes: dict[int, float] = {}
        for figure in figures.order_by(*PREFERRED_FIRST).only(
            "model", "value", "config"
        ):
            kib = (figure.value or 0) * 16 / kv_bits(figure.settings)
            sizes.setdefault(figure.model_id, kib)
        return sizes


def current_facts() -> Facts:
    """Return the facts of now. They are shared for as long as the log's head stays."""
    return _facts_at(AuditEntry.everything.head())


@lru_cache(maxsize=2)
def _facts_at(head: str) -> Facts:
    return Facts()
