"""The Celery worker of one host.

It asks the site for work every few seconds. A message only makes it ask at once.
"""

import logging
import threading
import time
import warnings

from celery import Celery, bootsteps, signals
from celery.exceptions import SecurityWarning

from workers.contract import WAKE_TASK, Welcome
from workers.core.config import HostConfig
from workers.core.errors import JobError
from workers.host.jobs import JobRunner
from workers.host.reporting import host_report
from workers.host.site import SiteClient, SiteRefusedError, SiteUnreachableError
from workers.host.spool import Spool
from workers.shared.broker import tolerate_junk_messages
from workers.system import power_limits

logger = logging.getLogger(__name__)

WORKER_OPTIONS = [
    "--pool=solo",  # no fork, which NVML does not survive
    "--without-gossip",
    "--without-mingle",
    "--without-heartbeat",
]
SECONDS_FOR_REDIS = 3


def serve(config: HostConfig) -> None:
    """Run the site's jobs until the worker is stopped."""
    if not (config.site and config.token):
        raise JobError(
            "A host needs BENCHSITE_SITE and BENCHSITE_HOST_TOKEN, "
            "or site and token in its config."
        )
    _set_up_logging()
    for sentence in power_limits.restore_left_over(config):
        logger.warning("%s", sentence)
    site = SiteClient(config)
    welcome = _introduce(site, config)
    spool = Spool(config.home / "spool" / welcome.queue)
    runner = JobRunner(config, site, spool, welcome.poll_s)
    app = _celery_app(config)
    app.steps["worker"].add(_step_that_runs(runner))

    @app.task(name=WAKE_TASK)
    def wake() -> None:
        runner.wake()

    def on_shutdown(**_: object) -> None:
        runner.stop()  # at once: the steps may first wait for a broker that is away

    signals.worker_shutting_down.connect(on_shutdown, weak=False)
    logger.info("Serving %s as %s.", welcome.hardware, welcome.host)
    app.worker_main(["--quiet", "worker", f"--queues={welcome.queue}", *WORKER_OPTIONS])


def _step_that_runs(runner: JobRunner) -> type[bootsteps.StartStopStep]:
    """Return the part of the worker that runs jobs, whether or not a broker answers."""
    thread = threading.Thread(target=runner.work, name="jobs", daemon=True)

    class Jobs(bootsteps.StartStopStep):
        def start(self, parent: object) -> None:
            thread.start()

        def stop(self, parent: object) -> None:
            runner.stop()
            if thread.is_alive():
                thread.join()

        def terminate(self, parent: object) -> None:
            self.stop(parent)

    return Jobs


def _set_up_logging() -> None:
    logging.basicConfig(format="%(asctime)s worker: %(message)s", datefmt="%H:%M:%S")
    logging.getLogger("workers").setLevel(logging.INFO)
    # Celery warns of running pickles as root, but the messages here are JSON.
    warnings.filterwarnings("ignore", category=SecurityWarning)


def _celery_app(config: HostConfig) -> Celery:
    transport_options = {}
    if config.broker.startswith("redis"):
        transport_options = {
            "visibility_timeout": config.broker_visibility_s,
            # A frozen Redis must not keep the worker from stopping.
            "socket_connect_timeout": SECONDS_FOR_REDIS,
            "socket_timeout": SECONDS_FOR_REDIS,
        }
    tolerate_junk_messages()
    app = Celery("benchsite-worker", broker=config.broker_url(), fixups=[])
    app.conf.update(
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        broker_transport_options=transport_options,
        task_ignore_result=True,
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        worker_prefetch_multiplier=1,
    )
    return app


def _introduce(site: SiteClient, config: HostConfig) -> Welcome:
    """Report this host to the site, however long the site is away."""
    while True:
        try:
            return site.report(host_report(config))
        except SiteRefusedError as error:
            raise JobError(str(error)) from error
        except SiteUnreachableError as error:
            logger.warning("%s Trying again in 5 s.", error)
            time.sleep(5)
