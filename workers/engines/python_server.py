"""What vLLM, SGLang and mlx-lm share: each is Python that serves safetensors."""

import os
import re
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import ClassVar, NamedTuple

from workers.client.dialects import OpenAI
from workers.client.timing import Endpoint
from workers.contract.deriving.configs import options_of
from workers.contract.receipt import Boot, Command
from workers.core.errors import JobError
from workers.core.progress import Tracker
from workers.engines.asking import ask
from workers.engines.base import Engine, Launch, Server, thinking_extras
from workers.engines.visibility import device_variables
from workers.shared.terminal import without_terminal_codes
from workers.system import processes

# The weights are on disk, fetched without any code. Nothing more is to be downloaded
# or reported.
OFFLINE = {"HF_HUB_OFFLINE": "1", "VLLM_NO_USAGE_STATS": "1", "DO_NOT_TRACK": "1"}


class Identity(NamedTuple):
    """What a running engine says that it is."""

    version: str
    model_folder: str
    backend: str = ""  # for an engine whose log does not name it


class PythonServer(Engine):
    ready_path: ClassVar[str]
    slots_in_log: ClassVar[re.Pattern[str] | None] = None
    # The variable without which it refuses a context past that in config.json.
    allows_long_context: ClassVar[str] = ""

    @abstractmethod
    def arguments(self, launch: Launch) -> list[str | Path]:
        """Return the command that starts the server, without its host and port."""

    @abstractmethod
    def identify(self, url: str) -> Identity:
        """Ask the server for its version and for the folder that it loaded."""

    @property
    def programs(self) -> Path:
        """The `bin` of the engine's environment, which pipx and uv only link to."""
        return (self.entry.path / self.executable).resolve().parent

    def build(self) -> str:
        package = self.name.lower().replace("-", "_")
        pattern = f"lib/python*/*-packages/{package}-*.dist-info"
        installed = list(self.programs.parent.glob(pattern))
        if not installed:
            return ""
        return installed[0].stem.partition("-")[2]

    def environment(self, launch: Launch) -> dict[str, str]:
        # The engines compile kernels with tools of their own, such as ninja.
        path = os.pathsep.join([str(self.programs), *os.get_exec_path()])
        backend = "CPU" if launch.cpu_only else self.entry.backend
        devices = device_variables(self.config, backend)
        variables = OFFLINE | devices | {"PATH": path}
        if "rope_scaling" in launch.variant:
            variables[self.allows_long_context] = "1"
        return variables | launch.named.environment

    def wait_for_model(
        self, process: processes.Process, url: str, tracker: Tracker
    ) -> float:
        """Wait until the model is loaded, and return the seconds that it took."""
        return self.wait_until_ready(process, url + self.ready_path, tracker)

    def slots(self, launch: Launch, log: Command) -> int | None:
        """Return how many requests the server takes at a time, if that is known."""
        if self.slots_in_log is None:
            return None
        text = without_terminal_codes(log.stdout + log.stderr)
        found = self.slots_in_log.search(text)
        return int(found[1]) if found else None

    @contextmanager
    def serve(self, launch: Launch, tracker: Tracker) -> Iterator[Server]:
        self._require_a_free_variant(launch)
        port = processes.free_port()
        url = f"http://127.0.0.1:{port}"
        address = ["--host", "127.0.0.1", "--port", str(port)]
        argv = [*self.arguments(launch), *address, *self.entry.arguments]
        argv += launch.named.arguments
        with processes.started(argv, self.environment(launch)) as process:
            load_s = self.wait_for_model(process, url, tracker)
            identity = self.identify(url)
            self._require_folder(launch.path, Path(identity.model_folder))

            listed = ask(f"{url}/v1/models")["data"][0]
            endpoint = Endpoint(
                url=f"{url}/v1",
                dialect=OpenAI(listed["id"], thinking_extras(launch.variant)),
                probe_path="/models",
                silence_s=self.config.engine_silence_s,
            )
            log = process.record()
            boot = Boot(
                log=log,
                served_model=listed["id"],
                context=listed.get("max_model_len") or launch.context,
                slots=self.slots(launch, log),
                load_s=load_s,
                host_arguments=self.entry.arguments,
                reported={"version": identity.version},
            )
            if identity.backend:
                boot.reported["backend"] = identity.backend
            yield Server(endpoint, boot, process)

    def _require_a_free_variant(self, launch: Launch) -> None:
        """Fail if the host's own arguments, which come last, would undo the variant."""
        baseline = replace(launch, variant={}, draft=None)
        if "ctx" in launch.variant:
            baseline = replace(baseline, context=0)
        usual = self._options(baseline)
        of_host = options_of([*self.entry.arguments, *launch.named.arguments])
        for name, values in self._options(launch).items():
            if name in of_host and values != usual.get(name):
                raise JobError(
                    f"The variant sets --{name.replace('_', '-')}, but so do the "
                    f"arguments for {self.name} in this host's config."
                )

    def _options(self, launch: Launch) -> dict[str, list[str]]:
        return options_of([str(argument) for argument in self.arguments(launch)])

    def _require_folder(self, asked: Path, loaded: Path) -> None:
        if loaded.resolve() != asked.resolve():
            raise JobError(
                f"The job is for {asked.name}, but {self.name} loaded {loaded.name}."
            )
