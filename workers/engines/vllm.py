"""The driver of vLLM."""

import json
import re
from pathlib import Path

from workers.engines.asking import ask
from workers.engines.base import Launch
from workers.engines.python_server import Identity, PythonServer
from workers.engines.rope import rope_overrides


class Vllm(PythonServer):
    executable = "vllm"
    allows_long_context = "VLLM_ALLOW_LONG_MAX_MODEL_LEN"
    ready_path = "/health"
    slots_in_log = re.compile(r"'max_num_seqs': (\d{1,9})")

    def arguments(self, launch: Launch) -> list[str | Path]:
        argv: list[str | Path] = [self.program("vllm"), "serve", launch.path]
        argv += ["--max-model-len", str(launch.context)]
        if launch.prefix_cache:  # it is on wherever the model allows it
            argv += ["--enable-prompt-tokens-details"]
        else:
            argv += ["--no-enable-prefix-caching"]
        if launch.streams > 1:
            argv += ["--max-num-seqs", str(launch.streams)]
        if launch.variant.get("enforce_eager"):
            argv += ["--enforce-eager"]
        if "kv_dtype" in launch.variant:
            argv += ["--kv-cache-dtype", launch.variant["kv_dtype"]]
        if "batch" in launch.variant:
            argv += ["--max-num-batched-tokens", str(launch.variant["batch"])]
        if "tensor_parallel" in launch.variant:
            argv += ["--tensor-parallel-size", str(launch.variant["tensor_parallel"])]
        if "rope_scaling" in launch.variant:
            argv += ["--hf-overrides", rope_overrides(launch)]
        if launch.draft:
            speculation = {"model": str(launch.draft.path), "num_speculative_tokens": 4}
            argv += ["--speculative-config", json.dumps(speculation)]
        return argv

    def identify(self, url: str) -> Identity:
        version = ask(f"{url}/version")["version"]
        listed = ask(f"{url}/v1/models")["data"][0]
        return Identity(version=version, model_folder=listed["root"])
