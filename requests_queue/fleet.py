"""Which of the lab's hosts can run a job, and the words for why none can."""

from collections.abc import Iterator
from typing import Any

from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast

from requests_queue.matching import UPGRADE, Lack, Matcher, Needs
from requests_queue.models import Host, Job


def with_needs(jobs: QuerySet[Job], *columns: str) -> Iterator[tuple[Any, Needs]]:
    """Yield those columns of each job, with its needs. Rows are read as needed."""
    rows = jobs.values_list(
        *columns,
        "request__engine",
        "engine_build",
        "protocol",
        Cast("options", TextField()),
        Cast("request__variant", TextField()),
    )
    for row in rows.iterator(chunk_size=200):
        yield row[: len(columns)], Needs(*row[len(columns) :])


class Fleet:
    """The hosts that the lab has not revoked."""

    def __init__(self) -> None:
        hosts = Host.objects.filter(revoked=False).select_related("hardware")
        self.matchers = [Matcher(host) for host in hosts]

    def of_machine(self, hardware_id: int) -> list[Matcher]:
        return [one for one in self.matchers if one.host.hardware_id == hardware_id]

    def able_hosts(self, hardware_id: int, needs: Needs) -> list[Host]:
        return [one.host for one in self.of_machine(hardware_id) if one.can_run(needs)]

    def why_none_can_run(self, hardware_id: int, needs: Needs) -> str:
        """Say what a machine's hosts lack, whether they are online or not."""
        matchers = self.of_machine(hardware_id)
        if not matchers:
            return "This machine has no host, so the job waits until the lab adds one."
        reporting = [one for one in matchers if one.host.report]
        if not reporting:
            return (
                "This machine's host has never connected, "
                "so the job waits until the lab starts its worker."
            )
        with_engine = [
            one for one in reporting if one.has_engine(needs.engine, needs.build)
        ]
        if not with_engine:
            wanted = needs.engine
            if needs.build:
                wanted = f"build {needs.build} of {wanted}"
            return (
                f"No host of this machine has {wanted}, "
                "so the job waits until one does."
            )
        lacks = min((one.lacks(needs) for one in with_engine), key=_distance)
        if not lacks:
            return ""
        subject = "This machine's host"
        if len(matchers) > 1:
            subject = "No host of this machine can run it. The one that comes nearest"
        return f"{subject} {lacks[0].cause}, so the job waits until {lacks[0].remedy}."

    def obstacle(self, hardware_id: int, needs: Needs) -> str:
        """Say why no host can take a job now, if none can."""
        able = self.able_hosts(hardware_id, needs)
        if not able:
            return self.why_none_can_run(hardware_id, needs)
        if any(map(takes_jobs, able)):
            return ""
        if any(host.is_online for host in able):
            return "The lab has paused the hosts that could run it."
        return "No host that could run it is online."


def _distance(lacks: list[Lack]) -> tuple[bool, int]:
    return any(lack.remedy == UPGRADE for lack in lacks), len(lacks)


def takes_jobs(host: Host) -> bool:
    return host.is_online and not host.draining
