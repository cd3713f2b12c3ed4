"""The base class of every engine's driver, and what a driver is given and returns."""

import re
import shutil
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Self

import httpx2

from workers.client.timing import Endpoint
from workers.compiling import kernels
from workers.contract import EngineBuild
from workers.contract.receipt import Boot, Command, Exchange, NamedVariant, WeightsUsed
from workers.core.config import EngineEntry, HostConfig
from workers.core.errors import HangError, JobError, RefusedError
from workers.core.progress import Tracker
from workers.engines import packages
from workers.engines.asking import ask
from workers.engines.model_names import require_model, same_model
from workers.system import conda, processes
from workers.system.devices import Device, usual_devices
from workers.system.machine import describe_machine

__all__ = [
    "UNKNOWN_ARCHITECTURE",
    "Engine",
    "Launch",
    "LocalWeights",
    "Server",
    "ask",
    "require_model",
    "same_model",
    "thinking_extras",
]

UNKNOWN_ARCHITECTURE = re.compile(
    r"unknown model architecture: '[^']*'"
    r"|Model architectures \[.*?\] are not supported"
    r"|has model type `[^`]*` but Transformers does not recognize this architecture"
    r"|Unsupported architectures: .*"
    r"|\w+ has no SGlang implementation and"
)


@dataclass(frozen=True)
class LocalWeights:
    """Weights on this host's disk, and what the receipt will say of them."""

    path: Path
    used: WeightsUsed


@dataclass(frozen=True)
class Launch:
    """What an engine is started with."""

    weights: LocalWeights | None
    variant: dict[str, Any]
    scratch: Path
    context: int  # for each stream
    streams: int = 1
    draft: LocalWeights | None = None
    cpu_only: bool = False  # it must leave the host's GPUs alone
    prefix_cache: bool = False  # it may reuse earlier prompts, and says how much it did
    named: NamedVariant = field(default_factory=NamedVariant)  # blank if it has none

    @property
    def path(self) -> Path:
        assert self.weights, "only a running server is launched without weights"
        return self.weights.path

    def native_context(self) -> int:
        """Return the context that the model was trained for, which scaling needs."""
        if not (self.weights and self.weights.used.native_context):
            raise JobError("rope_scaling needs weights that state their context.")
        return self.weights.used.native_context


@dataclass
class Server:
    """An engine that is ready for requests."""

    endpoint: Endpoint
    boot: Boot
    process: processes.Process | None = None  # None if it was already running
    devices: list[Device] | None = None  # those that it was told to use, if it was
    # For a daemon that loads a model only when it is asked: the request that did so.
    loading_request: Exchange | None = None


class Engine(ABC):
    """One build of an engine on this host. A subclass is that engine's driver."""

    # `load_driver` sets these two from the engine's declaration.
    name: ClassVar[str]
    weights_format: ClassVar[str] = "gguf"

    executable: ClassVar[str] = ""  # the program that shows the engine to be on PATH
    package: ClassVar[str] = ""  # the pinned conda-forge build
    package_has_vulkan: ClassVar[bool] = False  # in its `cpu` variant too
    has_several_backends: ClassVar[bool] = False  # in one build, the CPU among them
    honours_length: ClassVar[bool] = True  # it can be told not to stop early
    allocates_per_stream: ClassVar[bool] = False  # each KV cache, when it starts
    copies_weights: ClassVar[bool] = False  # on its first start, and loads the copy

    def __init__(self, entry: EngineEntry, config: HostConfig) -> None:
        self.entry = entry
        self.config = config

    @abstractmethod
    def build(self) -> str:
        """Return the build's commit or version, or "" if it is not known."""

    @abstractmethod
    def serve(self, launch: Launch, tracker: Tracker) -> AbstractContextManager[Server]:
        """Start on loopback, wait until ready, and stop afterwards."""

    @classmethod
    def obtainable(cls, config: HostConfig) -> bool:
        """Return whether a host that has no build can still take the engine's jobs."""
        return bool(cls.package) and config.install_engines

    @classmethod
    def obtain(cls, config: HostConfig, tracker: Tracker) -> Self:
        """Install the pinned build and return it."""
        tracker.report(f"Installing {cls.name} from conda-forge")
        folder = conda.install(cls._conda_spec(config), config.cache)
        return cls(EngineEntry(name=cls.name, path=folder), config)

    @classmethod
    def found_folder(cls, config: HostConfig) -> Path | None:
        """Find the build on PATH, or else the pinned one if a job has installed it."""
        if cls.executable and (on_path := shutil.which(cls.executable)):
            return Path(on_path).parent
        folder = cls.package_folder(config)
        if folder and config.compile_kernels:
            return kernels.native_copy(folder, config) or folder
        return folder

    @classmethod
    def package_folder(cls, config: HostConfig) -> Path | None:
        """Return the pinned package's programs, if a job has installed them."""
        if cls.package and config.install_engines:
            return conda.installed(cls._conda_spec(config), config.cache)
        return None

    @classmethod
    def package_is_cpu_only(cls, config: HostConfig) -> bool:
        """Return whether the package that this host gets can use no GPU."""
        if not cls.package or cls.package_has_vulkan:
            return False
        return cls._conda_spec(config).endswith(" cpu*")

    @classmethod
    def _conda_spec(cls, config: HostConfig) -> str:
        variant = packages.variant_for(describe_machine(config).gpus)
        return f"{cls.package} {variant}"

    def is_cpu_only(self) -> bool:
        """Return whether this build is known to use no GPU, without starting it."""
        if self.entry.backend:
            return self.entry.backend == "CPU"
        is_package = self.entry.path == self.package_folder(self.config)
        return is_package and self.package_is_cpu_only(self.config)

    def prepared(self, tracker: Tracker) -> Self:
        """Return the build to run a job with, after any work that is done once."""
        return self

    def program(self, name: str) -> Path:
        """Return the path of one of this build's programs, which must exist."""
        path = self.entry.path / name
        if not path.is_file():
            raise JobError(f"This host's {self.name} has no {name}.")
        return path

    def describe(self) -> EngineBuild:
        package = conda.installed_package(self.entry.path, self.name.lower())
        return EngineBuild(
            name=self.name,
            package=f"{package} {kernels.changes(self.entry.path)}".strip(),
            build=self.build(),
            backend=self.entry.backend,
        )

    def devices(self, tracker: Tracker) -> list[Device]:
        """Return the GPUs that it would use. Those with a `sensor` would be sampled.

        An engine that cannot be told which to use may take fewer.
        """
        return [] if self.entry.backend == "CPU" else usual_devices(self.config)

    def wait_until_ready(
        self, process: processes.Process, url: str, tracker: Tracker
    ) -> float:
        """Wait until the server answers at the URL, and return the seconds it took."""
        limit_s = self.config.engine_silence_s
        began = time.monotonic()
        with httpx2.Client(trust_env=False, timeout=5) as client:
            while time.monotonic() - began < limit_s:
                if process.popen.poll() is not None:
                    raise _why_it_ended(process.record())
                with suppress(httpx2.HTTPError):
                    if client.get(url).is_success:
                        return time.monotonic() - began
                tracker.sleep(0.05)
        raise HangError(f"{self.name} was not ready after {limit_s:g} s.")


def _why_it_ended(log: Command) -> JobError:
    if refusal := UNKNOWN_ARCHITECTURE.search(log.stdout + log.stderr):
        return RefusedError(refusal[0], log)
    return processes.failure_of(log)


def thinking_extras(variant: Mapping[str, object]) -> dict[str, object]:
    """Return what an OpenAI-style request needs to turn thinking on or off."""
    if "thinking" not in variant:
        return {}
    return {"chat_template_kwargs": {"enable_thinking": variant["thinking"] == "on"}}
