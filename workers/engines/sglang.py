"""The driver of SGLang."""

import re
import time
from contextlib import suppress
from pathlib import Path

import httpx2

from workers.core.errors import TransientError
from workers.core.progress import Tracker
from workers.engines.asking import ask
from workers.engines.base import Launch
from workers.engines.python_server import Identity, PythonServer
from workers.engines.rope import rope_overrides
from workers.system import processes

EAGER = ["--disable-decode-cuda-graph", "--disable-prefill-cuda-graph"]
EAGER_BEFORE_1_0 = ["--disable-cuda-graph"]  # later releases refuse to start with it


class Sglang(PythonServer):
    executable = "sglang"
    allows_long_context = "SGLANG_ALLOW_OVERWRITE_LONGER_CONTEXT_LEN"
    ready_path = "/ready"  # /health would generate a token
    # This is what its memory allows, which can be less than it was asked for.
    slots_in_log = re.compile(r"max_running_requests=(\d{1,9}), context_len")

    def arguments(self, launch: Launch) -> list[str | Path]:
        argv: list[str | Path] = [self.program("sglang"), "serve"]
        argv += ["--model-path", launch.path]
        argv += ["--context-length", str(launch.context)]
        argv += [
            "--enable-cache-report" if launch.prefix_cache else "--disable-radix-cache"
        ]
        if launch.streams > 1:
            argv += ["--max-running-requests", str(launch.streams)]
        if launch.variant.get("enforce_eager"):
            argv += EAGER_BEFORE_1_0 if self.build().startswith("0.") else EAGER
        if "kv_dtype" in launch.variant:
            argv += ["--kv-cache-dtype", launch.variant["kv_dtype"]]
        if "batch" in launch.variant:
            argv += ["--chunked-prefill-size", str(launch.variant["batch"])]
        if "tensor_parallel" in launch.variant:
            argv += ["--tp-size", str(launch.variant["tensor_parallel"])]
        if "rope_scaling" in launch.variant:
            argv += ["--json-model-override-args", rope_overrides(launch)]
        if launch.draft:
            argv += ["--speculative-algorithm", "STANDALONE"]
            argv += ["--speculative-draft-model-path", launch.draft.path]
        return argv

    def wait_for_model(
        self, process: processes.Process, url: str, tracker: Tracker
    ) -> float:
        began = time.monotonic()
        self.wait_until_ready(process, f"{url}/v1/models", tracker)  # before warm-up
        path = "/health" if _lacks(url + self.ready_path) else self.ready_path
        self.wait_until_ready(process, url + path, tracker)
        return time.monotonic() - began

    def identify(self, url: str) -> Identity:
        # Only the version is taken from the server's info, which can hold its API key.
        return Identity(
            version=_ask_for(url, "server_info", "version"),
            model_folder=_ask_for(url, "model_info", "model_path"),
        )


def _lacks(url: str) -> bool:
    """Return whether there is no such route, as with /ready before 0.5.20."""
    with suppress(httpx2.HTTPError):
        return httpx2.get(url, trust_env=False, timeout=60).status_code == 404
    return False


def _ask_for(url: str, route: str, key: str) -> str:
    """Return one value from a route whose name starts with `get_` in some releases."""
    try:
        info = ask(f"{url}/{route}")
    except TransientError:
        info = ask(f"{url}/get_{route}")
    value: str = info[key]
    return value
