"""Telling hosts that there may be work.

A message may be lost or arrive twice; only a claim decides who runs a job.
"""

import logging
from datetime import datetime

from celery import current_app
from django.core.cache import cache
from django.db import transaction
from django.utils import timezone
from kombu.exceptions import OperationalError

from requests_queue.leases import next_job_id
from requests_queue.matching import Matcher
from requests_queue.models import ROLL_CALL, Attempt, Host
from workers.contract import WAKE_TASK

logger = logging.getLogger(__name__)

BROKER_IS_AWAY = "broker-is-away"  # a key in this process's cache
SECONDS_AWAY = 30


def wake_after_commit() -> None:
    transaction.on_commit(_wake_unless_broker_is_away, robust=True)


def _wake_unless_broker_is_away() -> None:
    """Leave it to the sweep, so that many approvals wait for one timeout at most."""
    if not cache.get(BROKER_IS_AWAY):
        wake_hosts()


def wake_hosts() -> None:
    """Wake idle hosts that have work, and silent ones to learn that they are there."""
    now = timezone.now()
    busy = Attempt.objects.filter(ended_at=None).values("host")
    hosts = Host.objects.filter(revoked=False, seen_at__isnull=False)
    for host in hosts.exclude(pk__in=busy):
        if not _should_wake(host, now):
            continue
        try:
            _send_wake_message(host)
        except OperationalError as error:
            logger.warning(
                "The broker is away (%s); the next sweep tries again.", error
            )
            cache.set(BROKER_IS_AWAY, True, SECONDS_AWAY)
            return
        Host.objects.filter(pk=host.pk).update(woken_at=now)


def _should_wake(host: Host, now: datetime) -> bool:
    if not host.listens:
        return False
    silence = now - (host.seen_at or now)
    # The longer a host is silent the less often it is called, so that a dead one's
    # queue of messages stays short.
    pause = (silence - ROLL_CALL) / 4
    if host.woken_at and now - host.woken_at < pause:
        return False
    return silence > ROLL_CALL or next_job_id(Matcher(host)) is not None


def _send_wake_message(host: Host) -> None:
    with current_app.connection_for_write() as broker:
        # An approval must not wait for a broker that is away.
        broker.ensure_connection(max_retries=0)
        current_app.send_task(
            WAKE_TASK, queue=host.queue, connection=broker, retry=False
        )
