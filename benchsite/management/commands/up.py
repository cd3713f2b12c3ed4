"""`benchsite up` runs a whole site on one machine."""

import http.client
import os
import signal
import socket
import subprocess
import time
from argparse import ArgumentParser
from contextlib import closing, suppress
from typing import Any

from django.conf import settings
from django.db import connection
from filelock import FileLock, Timeout
from kombu import Queue
from kombu.exceptions import OperationalError

from benchsite import celery_app, first_start
from benchsite.supervisor import WEB_SERVER, Supervisor, python_command
from requests_queue.models import Request
from results.core.errors import RefusalError
from results.management.base import SiteCommand, set_up_database
from results.models import Source
from workers.contract import Machine

SCHEDULER = [
    "celery",
    "--app=benchsite",
    "--quiet",
    "worker",
    "--beat",
    "--without-mingle",
]


class Command(SiteCommand):
    help = (
        "Set the site up if it is new, "
        "then serve it with a scheduler and a worker for this machine."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=int, default=8000)
        parser.add_argument(
            "--empty", action="store_true", help="start a new site with no sample data"
        )
        parser.add_argument(
            "--no-worker", action="store_true", help="measure nothing on this machine"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(stop, signal.default_int_handler)
        lock = FileLock(settings.HOME / "up.lock", timeout=0)
        try:
            with _listen(options["port"]) as listener, lock:
                token = self._prepare(options["empty"])
                self._serve(listener, None if options["no_worker"] else token)
        except Timeout:
            raise RefusalError(
                "Another `benchsite up` is already serving the data in "
                f"{settings.HOME}."
            ) from None
        except KeyboardInterrupt:
            self._say("\nStopped.")

    def _prepare(self, empty: bool) -> str | None:
        """Get the broker and the database ready, and return this machine's token."""
        _reach_broker()
        set_up_database()
        if empty and Source.objects.filter(is_sample=True, hidden=False).exists():
            raise RefusalError(
                f"The site in {settings.HOME} holds the sample, and nothing published "
                "is erased. Start without --empty and hide it at /desk/site/, or set "
                "BENCHSITE_HOME to a new folder."
            )
        machine = _this_machine()
        for problem in machine.gpu_problems:
            self._say(f"Warning: {problem}")
        credentials = first_start.prepare(machine, empty=empty)
        if credentials.admin_password:
            self._say(
                "Sign in as admin with this password, which is shown only once: "
                f"{credentials.admin_password}"
            )
        if credentials.host_token is None:
            self._say(
                "This machine's host is revoked, so it measures nothing. "
                "Its page, under /status/, undoes that."
            )
        return credentials.host_token

    def _serve(self, listener: socket.socket, token: str | None) -> None:
        """Run the site, and a worker too if there is a token for it."""
        port = listener.getsockname()[1]
        address = f"http://127.0.0.1:{port}"
        os.environ.setdefault("BENCHSITE_URL", address)  # for the links in email
        with Supervisor() as supervisor:
            _start_web_server(supervisor, listener)
            while not _answers(port):
                supervisor.check()
            self._announce(address)
            connection.close()
            _start_scheduler(supervisor)
            if token:
                _start_worker(supervisor, address, token)
            while True:
                supervisor.check()
                time.sleep(0.5)

    def _announce(self, address: str) -> None:
        self._say(f"Benchsite is at {address}/ with its data in {settings.HOME}")
        if Request.everything.filter(status=Request.Status.RECEIVED).exists():
            self._say(f"A request awaits approval at {address}/desk/")
        self._say("Ctrl-C stops it.")

    def _say(self, line: str) -> None:
        self.stdout.write(line)
        self.stdout.flush()


def _start_web_server(supervisor: Supervisor, listener: socket.socket) -> None:
    module = [*WEB_SERVER, f"--bind=fd://{listener.fileno()}"]
    supervisor.start("web server", module, sockets=[listener.fileno()])


def _start_scheduler(supervisor: Supervisor) -> None:
    environment = {"PYTHONWARNINGS": "ignore:You're running the worker with superuser"}
    supervisor.start("scheduler", SCHEDULER, environment)


def _start_worker(supervisor: Supervisor, address: str, token: str) -> None:
    environment = {
        "BENCHSITE_SITE": address,
        "BENCHSITE_HOST_TOKEN": token,
        "BENCHSITE_HOME": str(settings.HOME),
        "REDIS_URL": settings.CELERY_BROKER_URL,  # or the embedded broker in its place
    }
    supervisor.start("worker", ["workers", "start"], environment)


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port), backlog=1024)
    except (OSError, OverflowError) as error:
        cause = "it is already in use" if "in use" in str(error) else str(error)
        raise RefusalError(
            f"Cannot listen on port {port}: {cause}. Choose another with --port."
        ) from error


def _answers(port: int) -> bool:
    web = http.client.HTTPConnection("127.0.0.1", port, timeout=1)
    with suppress(OSError), closing(web):
        web.request("GET", "/healthz")
        return bool(web.getresponse())
    return False


def _reach_broker() -> None:
    """Check that the broker answers, and declare the scheduler's queue.

    That also makes the embedded broker's tables, before several processes race to.
    """
    try:
        with celery_app.connection_for_write() as broker:
            broker.ensure_connection(max_retries=0)
            name = settings.CELERY_TASK_DEFAULT_QUEUE
            Queue(name, channel=broker.default_channel).declare()
    except (OperationalError, KeyError, ValueError) as error:
        raise RefusalError(
            f"Cannot reach the broker that REDIS_URL names: {error}"
        ) from error


def _this_machine() -> Machine:
    command = python_command(["workers", "describe"])
    described = subprocess.run(command, capture_output=True, text=True)
    if described.returncode:
        raise RefusalError(described.stderr.strip().splitlines()[-1])
    return Machine.model_validate_json(described.stdout)
