"""A real site and real workers, whose llama-bench is a stand-in that follows a plan."""

import os
import subprocess
from typing import NamedTuple

import httpx2
import psutil
import pytest

from tests.support.files import FIXTURES, write_gguf
from tests.support.parts import wait_for
from tests.support.proxy import Proxy
from tests.support.running_site import PROGRAMS, RunningSite

LEASE_SECONDS = 4
# Each start takes the first line of the plan and runs it as shell code. With no line
# left, it only succeeds. A start shows only once its line is taken, since a test may
# stop the engine at once.
LLAMA_BENCH = f"""#!/bin/sh
[ "$1" = --help ] && exit
here=$(dirname "$0")
step=$(head -n 1 "$here/plan"); sed -i 1d "$here/plan"
echo $$ >> "$here/starts"
eval "$step"
. "$here/always"
cat "{FIXTURES / "llama-bench_Q8_0.json"}"
"""
UNTIL_RELEASED = 'until [ -e "$here/release" ]; do echo waiting >&2; sleep 0.1; done'
# The child's command line names the program, so `engines_left` finds it.
LEAVES_A_DAEMON = """setsid sh -c 'sleep 300; :' "$0" &"""
WORKER_CONFIG = """\
engine_silence_s = {silence_s}
broker_visibility_s = 1
engines = [{{name = "llama.cpp", path = "{programs}"}}]
"""
WEIGHTS_ENTRY = """\
[[weights]]
model = "{model}"
quant = "Q8_0"
path = "{path}"
"""


class Worker:
    def __init__(self, fleet, name, has_redis):
        self.folder = fleet.folder / name
        self._lay_out_folder(fleet)
        added = fleet.site.command(
            "add_host", name, "--hardware", "Test rig", "--cpu-only"
        )
        self.environment = {
            **os.environ,
            "BENCHSITE_HOME": str(self.folder),
            "BENCHSITE_CACHE": str(self.folder),
            "BENCHSITE_HOST_TOKEN": added.stdout.strip(),
            "BENCHSITE_SITE": fleet.proxy.url,
            "SSL_CERT_FILE": str(fleet.proxy.certificate),
            "REDIS_URL": fleet.redis_url if has_redis else "",
        }
        self.process = None

    def _lay_out_folder(self, fleet):
        programs = self.folder / "bin"
        programs.mkdir(parents=True)
        (programs / "llama-bench").write_text(LLAMA_BENCH)
        (programs / "llama-bench").chmod(0o755)
        self.plan()
        weights = write_gguf(self.folder / "tiny.gguf")
        config = WORKER_CONFIG.format(programs=programs, silence_s=fleet.lease_s - 1)
        for model in fleet.models:
            config += WEIGHTS_ENTRY.format(model=model, path=weights)
        (self.folder / "worker.toml").write_text(config)

    def plan(self, *steps, always=""):
        """Give the engine's next starts one line of shell code each."""
        (self.folder / "bin/plan").write_text("".join(f"{step}\n" for step in steps))
        (self.folder / "bin/always").write_text(always)
        (self.folder / "bin/starts").write_text("")
        (self.folder / "bin/release").unlink(missing_ok=True)

    def release(self):
        (self.folder / "bin/release").touch()

    def command(self, name):
        config = self.folder / "worker.toml"
        return [PROGRAMS / "benchsite-worker", name, "--config", config]

    def start(self, **variables):
        if self.process is None or self.process.poll() is not None:
            with (self.folder / "log").open("a") as log:
                self.process = subprocess.Popen(
                    self.command("start"),
                    env=self.environment | variables,
                    stdout=log,
                    stderr=log,
                )
        return self

    def stop(self):
        """Stop the worker as a service manager does."""
        self.process.terminate()
        self.process.wait(120)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    @property
    def starts(self):
        """The process ids of the engine's starts since the last plan."""
        return [int(pid) for pid in (self.folder / "bin/starts").read_text().split()]

    def engines_left(self):
        program = f"{self.folder}/bin/llama-bench"
        return [
            process
            for process in psutil.process_iter(["cmdline"])
            if program in (process.info["cmdline"] or [])
        ]

    def spooled(self):
        return list(self.folder.glob("spool/*/*.json"))


class Ending(NamedTuple):
    """How a request ended."""

    status: str
    run_count: int
    job: dict


class Fleet:
    """Its hosts call the site over HTTPS, and every second one has no Redis."""

    def __init__(
        self,
        folder,
        database_url,
        redis_url,
        workers,
        lease_s=LEASE_SECONDS,
        models=("Tiny",),
    ):
        self.lease_s = lease_s
        self.models = models
        self.folder = folder
        self.redis_url = redis_url
        self._worker_count = workers
        self._request_count = 0
        self.site = RunningSite(
            folder / "site",
            "--empty",
            "--no-worker",
            DATABASE_URL=database_url,
            REDIS_URL=redis_url,
            BENCHSITE_LEASE_SECONDS=str(lease_s),
            HF_ENDPOINT="http://127.0.0.1:9",  # a closed port on this machine
        )

    def __enter__(self):
        self.site.start()
        self.proxy = Proxy(self.folder, self.site.port)
        self.workers = [
            Worker(self, f"host{number}", has_redis=number % 2 == 0)
            for number in range(self._worker_count)
        ]
        token = self.site.command("token", "admin").stdout.strip()
        self._admin = httpx2.Client(
            base_url=f"{self.site.url}/api/v1/",
            headers={"Authorization": f"Token {token}", "Connection": "close"},
            timeout=60,
        )
        return self

    def __exit__(self, *_):
        for worker in self.workers:
            worker.kill()
        self._admin.close()
        self.proxy.stop()
        self.site.stop()

    def post(self, path, **body):
        return self._admin.post(path, json=body).raise_for_status().json()

    def approved(self, model="acme/Tiny-GGUF"):
        """Make a request, approve it and return its number."""
        self._request_count += 1
        # Another workload each time, or it would be a vote.
        options = {"prompt_tokens": self._request_count}
        request = self.post(
            "requests/", model=model, quant="Q8_0", hardware="Test rig", options=options
        )
        self.post(f"requests/{request['id']}/approve/")
        return request["id"]

    def state(self, number):
        return self._admin.get(f"requests/{number}/").raise_for_status().json()

    def ended(self, number):
        """Wait until a request has ended and no engine is left, and say how it went."""

        def has_ended():
            return self.state(number)["status"] not in ("queued", "running")

        def no_engine_is_left():
            return not any(worker.engines_left() for worker in self.workers)

        try:
            wait_for(has_ended, f"request {number} to end", 90)
        except pytest.fail.Exception as failure:
            failure.add_note(f"It stands at {self.state(number)}")
            raise
        wait_for(no_engine_is_left, "the engines to end")
        state = self.state(number)
        return Ending(state["status"], len(state["runs"]), state["jobs"][0])
