"""What state a host is in, and what an admin should do about it."""

from typing import NamedTuple

from requests_queue.models import Host
from requests_queue.models.hosts import LOCAL_HOST


class HostState(NamedTuple):
    word: str
    tone: str  # a class of the stylesheet's .status
    advice: str


REVOKED = HostState(
    "revoked", "offline", "Its token no longer works. A new token brings it back."
)
WAITING = HostState(
    "not connected",
    "received",
    "No worker has called with its token yet. This page changes when one does.",
)
LOCAL_WAITING = WAITING._replace(
    advice="benchsite up starts its worker, unless it is given --no-worker."
)
UNCONFIRMED = HostState(
    "unconfirmed",
    "received",
    "It has connected, and takes jobs once its hardware is confirmed.",
)
OFFLINE = HostState(
    "offline",
    "offline",
    "It has stopped calling. Start its worker again, with the same token; "
    "benchsite-worker doctor there says what is wrong.",
)
MEASURING = HostState("measuring", "online", "It is running a job.")
DRAINING = HostState("draining", "online", "It finishes its job, and takes no other.")
DRAINED = HostState("drained", "received", "It takes no job until it is resumed.")
UNABLE = HostState(
    "no engine",
    "offline",
    "It has no engine that can use its hardware. "
    "benchsite-worker doctor there says what is missing.",
)
IDLE = HostState(
    "idle", "online", "It is ready, and takes the next job that it can run."
)


def state_of(host: Host, *, is_busy: bool) -> HostState:
    if host.revoked:
        return REVOKED
    if host.seen_at is None or not host.report:
        return LOCAL_WAITING if host.name == LOCAL_HOST else WAITING
    if host.hardware is None:
        return UNCONFIRMED
    if not host.is_online:
        return OFFLINE
    if is_busy:
        return DRAINING if host.draining else MEASURING
    if host.draining:
        return DRAINED
    return IDLE if host.abilities else UNABLE
