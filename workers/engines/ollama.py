"""The driver of Ollama, which serves a GGUF from a private daemon."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from workers.client.dialects import OllamaChat
from workers.client.timing import Endpoint, timed_requests
from workers.contract.receipt import Boot, Command
from workers.contract.specs import ollama_warnings
from workers.core.errors import JobError, RefusedError
from workers.core.progress import Tracker
from workers.engines.asking import ask
from workers.engines.base import (
    UNKNOWN_ARCHITECTURE,
    Engine,
    Launch,
    LocalWeights,
    Server,
)
from workers.engines.gguf_tensors import first_difference
from workers.engines.visibility import device_variables
from workers.system import processes

MODEL = "measured"  # the name of the one model in a daemon's store
RUNNER_OPTIONS = {
    "threads": "num_thread",
    "n_gpu_layers": "num_gpu",
    "batch": "num_batch",
}


@dataclass(frozen=True)
class Daemon:
    """A running `ollama serve`."""

    program: Path
    store: Path
    environment: dict[str, str]
    process: processes.Process

    @property
    def url(self) -> str:
        return f"http://{self.environment['OLLAMA_HOST']}"

    def has_model(self) -> bool:
        manifests = self.store / "manifests"
        return manifests.is_dir() and any(manifests.iterdir())

    def create(self, weights: Path, tracker: Tracker) -> None:
        """Take the weights into the store, converting them if they are safetensors."""
        modelfile = self.store / "Modelfile"
        modelfile.write_text(f'FROM "{weights}"\n')
        argv: processes.Argv = [self.program, "create", MODEL, "-f", modelfile]
        created = processes.run(argv, tracker, self.environment)
        if created.exit_code:
            raise processes.failure_of(created)

    def require_weights(self, weights: LocalWeights, tracker: Tracker) -> None:
        modelfile = ask(f"{self.url}/api/show", {"model": MODEL})["modelfile"]
        source = re.search(r"^FROM .*sha256-(\w+)", modelfile, re.MULTILINE)
        stored = source[1] if source else "none"
        if stored == weights.used.sha256:
            return
        mismatch = (
            f"The job is for weights {weights.used.sha256}, but Ollama has {stored}"
        )
        blob = self.store / "blobs" / f"sha256-{stored}"
        if not blob.is_file():
            raise JobError(f"{mismatch}.")
        # From 0.30 on, Ollama writes the header anew.
        if tensor := first_difference(weights.path, blob, tracker):
            raise JobError(f"{mismatch}, which differs in {tensor}.")

    def log(self) -> Command:
        """Return the daemon's log, without the line that lists its environment."""
        log = self.process.record()
        log.stderr = re.sub(r'.*msg="server config".*\n', "", log.stderr)
        return log


class Ollama(Engine):
    executable = "ollama"
    package = "ollama ==0.24.0"
    honours_length = False
    has_several_backends = True
    allocates_per_stream = True
    # A link would spare the copy, but Ollama sets the times of the files that it finds.
    copies_weights = True

    def build(self) -> str:
        # Aimed at a closed port, or it would give the version of any running server.
        output = processes.output_of(
            self.program("ollama"), "--version", OLLAMA_HOST="127.0.0.1:0"
        )
        version = re.search(r"version is (\S+)", output)
        return version[1] if version else ""

    @contextmanager
    def daemon(
        self, store: Path, tracker: Tracker, **settings: str
    ) -> Iterator[Daemon]:
        """Run a private server on loopback, with its models and its key in `store`."""
        program = self.program("ollama")
        environment = {
            "HOME": str(store),
            "OLLAMA_HOST": f"127.0.0.1:{processes.free_port()}",
            "OLLAMA_MODELS": str(store),
            "OLLAMA_NO_CLOUD": "1",
        }
        with processes.started([program, "serve"], environment | settings) as process:
            daemon = Daemon(program, store, environment, process)
            self.wait_until_ready(process, f"{daemon.url}/api/version", tracker)
            yield daemon

    @contextmanager
    def serve(self, launch: Launch, tracker: Tracker) -> Iterator[Server]:
        assert launch.weights
        if len(launch.weights.used.files) > 1:
            raise JobError("Ollama cannot load a split GGUF.")
        store = launch.scratch / "ollama"
        store.mkdir(exist_ok=True)
        settings = _daemon_settings(launch)
        backend = "CPU" if launch.cpu_only else self.entry.backend
        settings |= device_variables(self.config, backend)
        settings = _with_named_variant(settings, launch)
        with self.daemon(store, tracker, **settings) as daemon:
            if not daemon.has_model():
                daemon.create(launch.path, tracker)
                daemon.require_weights(launch.weights, tracker)
            yield self._load_model(daemon, launch, tracker)

    def _load_model(self, daemon: Daemon, launch: Launch, tracker: Tracker) -> Server:
        """Make Ollama load the model, which it does only for a first request."""
        extras = {}
        if "thinking" in launch.variant:
            extras["think"] = launch.variant["thinking"] == "on"
        options = {
            option: launch.variant[setting]
            for setting, option in RUNNER_OPTIONS.items()
            if setting in launch.variant
        }
        endpoint = Endpoint(
            url=daemon.url,
            dialect=OllamaChat(MODEL, launch.context, extras, options=options),
            probe_path="/api/version",
            silence_s=self.config.engine_silence_s,
        )
        [first], _ = timed_requests(
            endpoint, [["Hello"]], output_tokens=1, exact=False, tracker=tracker
        )
        if first.error:
            raise _why_it_did_not_load(daemon.log(), first.error)

        log = daemon.log()
        if cause := ollama_warnings.dropped_setting(launch.variant, log.stderr):
            raise JobError(cause)
        [loaded] = ask(f"{daemon.url}/api/ps")["models"]
        boot = Boot(
            log=log,
            served_model=MODEL,
            context=loaded["context_length"],
            slots=ollama_warnings.slots(log.stderr),
            load_s=first.engine_load_s,
            reported={"size": loaded["size"], "size_vram": loaded["size_vram"]},
        )
        return Server(endpoint, boot, daemon.process, loading_request=first)


def _daemon_settings(launch: Launch) -> dict[str, str]:
    kv_dtype = launch.variant.get("kv_dtype", "")
    # A blank is Ollama's default, whatever the worker's own environment has.
    settings = {
        "OLLAMA_NUM_PARALLEL": str(launch.streams),
        "OLLAMA_NOPRUNE": "1",
        "OLLAMA_KV_CACHE_TYPE": kv_dtype,
        "OLLAMA_FLASH_ATTENTION": "",
    }
    if launch.variant.get("flash_attention") == "off":
        settings["OLLAMA_FLASH_ATTENTION"] = "0"
    elif "flash_attention" in launch.variant or kv_dtype not in ("", "f16"):
        settings["OLLAMA_FLASH_ATTENTION"] = "1"  # a quantized cache needs it
    return settings


def _with_named_variant(settings: dict[str, str], launch: Launch) -> dict[str, str]:
    for name in ("OLLAMA_KV_CACHE_TYPE", "OLLAMA_FLASH_ATTENTION"):
        if settings[name] and name in launch.named.environment:
            variant = launch.variant["variant"]
            raise JobError(f"The job sets {name}, but so does the variant {variant}.")
    return settings | launch.named.environment


def _why_it_did_not_load(log: Command, error: str) -> JobError:
    if refusal := UNKNOWN_ARCHITECTURE.search(log.stderr + error):
        return RefusedError(refusal[0], log)
    return JobError(f"Ollama: {error}")
