"""Which class of hardware a host is, going by what it reports."""

from typing import NamedTuple

from requests_queue.models import Host
from results.core.errors import RefusalError
from results.core.records import HardwareData, name_key
from results.models import Hardware
from results.publishing.audit import writing
from results.publishing.catalog import Catalog
from results.queries.catalog_index import catalog_index
from workers.contract import Machine

MAX_NAME = 200


class Proposed(NamedTuple):
    reported: HardwareData
    entry: Hardware | None  # the catalog's, if it has that hardware

    @property
    def name(self) -> str:
        return self.entry.name if self.entry else self.reported.name


def hardware_of(machine: Machine) -> HardwareData:
    """Return a machine's class of hardware: its first card, or else its CPU."""
    if not machine.gpus:
        return _cpu_of(machine)
    gpu = min(machine.gpus, key=lambda gpu: gpu.integrated)
    return HardwareData(
        name=_one_line(gpu.name, MAX_NAME),
        vendor=_one_line(gpu.vendor, 80),
        memory_gb=gpu.memory_gib,
        power_limit_w=gpu.power_limit_w,
    )


def _cpu_of(machine: Machine) -> HardwareData:
    name = f"{machine.cpu} CPU, {machine.cpu_threads} threads"
    return HardwareData(
        name=_one_line(name, MAX_NAME),
        memory_gb=machine.memory_gib,
        memory_kind="system",
        cpu_only=True,
    )


def _one_line(text: str, longest: int) -> str:
    return " ".join(text.split())[:longest]


def propose(machine: Machine) -> Proposed:
    reported = hardware_of(machine)
    catalog = catalog_index()
    entry_id = catalog.hardware.get(name_key(reported.name))
    if entry_id is None and not reported.cpu_only:
        found = catalog.machine_names.find(reported.name, reported.memory_gb)
        entry_id = found.id if found else None
    return Proposed(reported, catalog.machine_by_id[entry_id] if entry_id else None)


def file_under(host: Host, name: str, *, cpu_only: bool, actor: str) -> Hardware:
    """Make a host one of a class. A new class gets the facts that the host reports."""
    machine = host.machine
    if machine is None:
        raise RefusalError(f"{host} has not reported its hardware yet.")
    facts = _cpu_of(machine) if cpu_only else hardware_of(machine)
    with writing(actor) as log:
        if host.attempts.filter(ended_at=None).exists():
            raise RefusalError(f"{host} is measuring. Drain it, and try again.")
        hardware = Catalog(log).hardware.resolve(name, facts)
        if not (hardware.cpu_only or machine.gpus):
            raise RefusalError(
                f"{hardware} has a GPU and {host} reports none, so its jobs would fail."
            )
        if cpu_only and not hardware.cpu_only:
            raise RefusalError(f"{hardware} is a GPU. Give the CPU a name of its own.")
        Host.objects.filter(pk=host.pk).update(hardware=hardware)
    return hardware


def other_hardware_reported(host: Host) -> str:
    """Return what a host now reports, if that is not the class that it is filed as."""
    machine = host.machine
    if machine is None or host.hardware is None or host.hardware.cpu_only:
        return ""
    if not machine.gpus:
        return "no GPU"
    # A lab may call its machine anything, so only a card in the catalog can differ.
    entry = propose(machine).entry
    return entry.name if entry and entry != host.hardware else ""
