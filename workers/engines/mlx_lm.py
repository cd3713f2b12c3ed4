"""The driver of mlx-lm, Apple's engine, which also runs on Linux."""

import re
import time
from pathlib import Path

from workers.client.dialects import OpenAI
from workers.client.timing import Endpoint, timed_requests
from workers.contract.receipt import Command
from workers.core.errors import JobError, RefusedError
from workers.core.progress import Tracker
from workers.engines.asking import ask
from workers.engines.base import Launch
from workers.engines.python_server import Identity, PythonServer
from workers.system import processes

LOADED_MODEL = "default_model"  # the server's name for the one that it was started with
LOAD_FAILURE = re.compile(r"generation thread died: (.*)")
UNKNOWN_TYPE = re.compile(r"Model type \S+ not supported")
BACKEND_BY_CHIP = {"applegpu": "Metal", "air64": "Metal", "sm_": "CUDA", "gfx": "ROCm"}


class MlxLm(PythonServer):
    executable = "mlx_lm.server"
    ready_path = "/health"
    honours_length = False

    def arguments(self, launch: Launch) -> list[str | Path]:
        # It lists the resolved path, and would load the model again for another name.
        argv: list[str | Path] = [self.program(self.executable)]
        argv += ["--model", launch.path.resolve()]
        if not launch.prefix_cache:
            argv += ["--prompt-cache-size", "0"]
        if launch.streams > 1:
            argv += ["--decode-concurrency", str(launch.streams)]
        if "batch" in launch.variant:
            argv += ["--prefill-step-size", str(launch.variant["batch"])]
        if launch.draft:
            argv += ["--draft-model", launch.draft.path]
        return argv

    def environment(self, launch: Launch) -> dict[str, str]:
        # It lists the models in Hugging Face's cache too, and fails if there is none.
        empty_cache = launch.scratch / "hub"
        empty_cache.mkdir(exist_ok=True)
        return super().environment(launch) | {"HF_HUB_CACHE": str(empty_cache)}

    def wait_for_model(
        self, process: processes.Process, url: str, tracker: Tracker
    ) -> float:
        """Wait for a first token, since the server answers while it still loads."""
        began = time.monotonic()
        # /health would fail for good after a failed load, with the server still up.
        self.wait_until_ready(process, f"{url}/v1/models", tracker)
        endpoint = Endpoint(
            url=f"{url}/v1",
            dialect=OpenAI(LOADED_MODEL),
            probe_path="/models",
            silence_s=self.config.engine_silence_s,
        )
        [first], _ = timed_requests(
            endpoint, [["Hello"]], output_tokens=1, exact=False, tracker=tracker
        )
        if first.error:
            raise _why_it_did_not_load(process.record(), first.error)
        return time.monotonic() - began

    def slots(self, launch: Launch, log: Command) -> int | None:
        serves_in_turn = launch.draft or "--kv-bits" in self.entry.arguments
        return 1 if serves_in_turn else None

    def identify(self, url: str) -> Identity:
        # Only an answer says what the server is: its version first, and its chip last.
        question = {"model": LOADED_MODEL, "prompt": "Hello", "max_tokens": 1}
        fingerprint = ask(f"{url}/v1/completions", question)["system_fingerprint"]
        listed = ask(f"{url}/v1/models")["data"][-1]
        return Identity(
            version=fingerprint.partition("-")[0],
            model_folder=listed["id"],
            backend=backend_of(fingerprint),
        )


def backend_of(fingerprint: str) -> str:
    chip = fingerprint.rpartition("-")[2]
    for prefix, backend in BACKEND_BY_CHIP.items():
        if chip.startswith(prefix):
            return backend
    return "CPU"


def _why_it_did_not_load(log: Command, error: str) -> JobError:
    if log.exit_code:
        return processes.failure_of(log)
    if refusal := UNKNOWN_TYPE.search(log.stderr):
        return RefusedError(refusal[0], log)
    failure = LOAD_FAILURE.search(log.stderr)
    return JobError(f"mlx-lm: {failure[1][:1000] if failure else error}")
