"""A host's working loop: deliver what waits, claim a job, measure it, and again."""

import logging
import threading
import time
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue

from workers.contract import (
    MAX_RECEIPT_BYTES,
    WORKER_STOPPED,
    Failure,
    JobSpec,
    Progress,
    Receipt,
)
from workers.core.config import HostConfig
from workers.core.errors import JobError
from workers.core.progress import Tracker
from workers.host.reporting import host_report
from workers.host.site import SiteClient, SiteRefusedError, SiteUnreachableError
from workers.host.spool import Spool
from workers.measuring.measure import measure, why_no_figure
from workers.measuring.scrub import Scrubber
from workers.system import power
from workers.system.sampling import every
from workers.weights import folders

logger = logging.getLogger(__name__)

# After this long, no further new file is hashed before the host asks for work again.
SCAN_SECONDS = 30
LONGEST_REST_S = 120
POLLS_PER_REPORT = 6  # and at most between calls to a site that is away


class JobRunner:
    def __init__(
        self, config: HostConfig, site: SiteClient, spool: Spool, poll_s: float
    ) -> None:
        self._config = config
        self._site = site
        self._spool = spool
        self._poll_s = poll_s
        self._tracker = Tracker()
        self._stopping = threading.Event()
        self._wake_ups: SimpleQueue[None] = SimpleQueue()  # safe in a signal handler
        self._reported_at = time.monotonic()
        self._setbacks = 0  # transient failures since the last receipt

    def work(self) -> None:
        """Ask for jobs and run them until the worker is stopped."""
        pause_s = self._poll_s
        while not self._stopping.is_set():
            try:
                self._run_waiting_jobs()
                pause_s = self._poll_s
            except Exception as error:  # nothing may end the only loop that gets work
                expected = SiteUnreachableError | SiteRefusedError | JobError | OSError
                logger.warning("%s", error, exc_info=not isinstance(error, expected))
                pause_s = min(2 * pause_s, POLLS_PER_REPORT * self._poll_s)
            self._wait_for_a_wake_up(pause_s)

    def wake(self) -> None:
        """Ask the site now, without waiting for the next turn."""
        self._wake_ups.put(None)

    def stop(self) -> None:
        self._stopping.set()
        self._tracker.stop(WORKER_STOPPED)
        self.wake()

    def _wait_for_a_wake_up(self, seconds: float) -> None:
        with suppress(Empty):
            self._wake_ups.get(timeout=seconds)
            while True:
                self._wake_ups.get_nowait()

    def _run_waiting_jobs(self) -> None:
        """Run jobs until the site has none. No job is claimed while a result waits."""
        self._spool.deliver(self._site)
        while not self._stopping.is_set():
            has_reported = self._report_if_due()
            job = self._site.claim()
            if job is None:
                if has_reported:
                    self._scan_for_a_while()
                return
            self._run(job)

    def _report_if_due(self) -> bool:
        """Tell the site of new builds, weights and free disk, every so often."""
        if time.monotonic() - self._reported_at < POLLS_PER_REPORT * self._poll_s:
            return False
        try:
            with power.survey(self._config):  # so that the driver starts only once
                self._site.report(host_report(self._config))
        except (JobError, OSError, SiteRefusedError) as error:
            logger.warning("The site keeps this host's last report. %s", error)
        self._reported_at = time.monotonic()
        return True

    def _new_tracker(self) -> Tracker:
        self._tracker = Tracker()
        if self._stopping.is_set():  # `stop` reached only the last one
            self._tracker.stop(WORKER_STOPPED)
        return self._tracker

    def _scan_for_a_while(self) -> None:
        """Hash new weights files. Those that are finished are remembered.

        It happens only between jobs, since hashing would disturb a measurement.
        """
        tracker = self._new_tracker()
        if not self._config.weights_folders or tracker.is_stopped:
            return
        deadline = time.monotonic() + SCAN_SECONDS
        folders.scan(
            self._config, tracker, hash_new=lambda: time.monotonic() < deadline
        )
        self._site.report(host_report(self._config))

    def _run(self, job: JobSpec) -> None:
        task = f"{job.model} at {job.quant}, {job.protocol} on {job.engine}"
        logger.info("Job %s: %s.", job.id, task)
        tracker = self._new_tracker()
        needs_rest = False
        # The heartbeats go on during the upload, which can be slow from a home.
        with every(job.heartbeat_s, partial(self._beat, job, tracker)):
            try:
                self._spool.keep(job.id or 0, job.attempt, self._measure(job))
            except Exception as error:  # whatever it is, the request's page must say so
                failure = self._failure(job, error)
                self._spool.keep_failure(job.id or 0, failure)
                needs_rest = not failure.permanent and not tracker.is_stopped
            else:
                self._setbacks = 0
                logger.info("Job %s is measured.", job.id)
            self._spool.deliver(self._site)
        if needs_rest:
            self._rest(job)

    def _measure(self, job: JobSpec) -> bytes:
        """Return a receipt that has a figure or an engine's refusal to publish."""
        self._tracker.check()
        receipt = measure(job, self._config, self._tracker)
        if len(receipt) > MAX_RECEIPT_BYTES:
            raise JobError(
                f"The receipt, of {len(receipt):,} bytes, is too large: a site takes "
                f"{MAX_RECEIPT_BYTES // 2**20} MiB. Ask for a smaller workload."
            )
        cause = why_no_figure(receipt)
        if cause and not Receipt.model_validate_json(receipt).passes[0].refusal:
            raise JobError(cause)
        return receipt

    def _failure(self, job: JobSpec, error: Exception) -> Failure:
        permanent = False
        if self._stopping.is_set():
            # A service manager stops the engine too, which then fails in its own way.
            cause = WORKER_STOPPED
            logger.info("Job %s goes back to the queue.", job.id)
        elif isinstance(error, JobError):
            cause = str(error)
            permanent = error.permanent
            logger.error("Job %s failed: %s", job.id, cause)
        else:
            cause = Scrubber(self._config).text(f"{type(error).__name__}: {error}")
            logger.error("Job %s failed: %s", job.id, cause, exc_info=error)
        return Failure(attempt=job.attempt, cause=cause[:4000], permanent=permanent)

    def _rest(self, job: JobSpec) -> None:
        """Wait before claiming again, and longer after each setback.

        Otherwise one short outage would use up the attempts of every job in the queue.
        """
        self._setbacks = min(self._setbacks + 1, 10)
        self._stopping.wait(min(job.heartbeat_s * 2**self._setbacks, LONGEST_REST_S))

    def _beat(self, job: JobSpec, tracker: Tracker) -> None:
        stage = tracker.stage
        progress = Progress(
            attempt=job.attempt,
            stage=stage.text,
            done_bytes=stage.done_bytes,
            total_bytes=stage.total_bytes,
        )
        try:
            self._site.heartbeat(job, progress)
        except SiteRefusedError:
            tracker.stop("The site has taken the job back.")
        except SiteUnreachableError:
            pass  # the measurement goes on, and its receipt can wait
