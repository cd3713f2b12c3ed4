"""A host's settings: a TOML file, with the environment on top."""

import os
import tomllib
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlparse

import platformdirs
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    model_validator,
)

from workers.contract import AUTO_BUDGET_S, ENGINES, explain
from workers.contract.specs.task_options import GENERATED_TASKS, TaskSetName
from workers.contract.specs.variants import Name, Watts
from workers.core.errors import JobError

FROM_ENVIRONMENT = {
    "site": "BENCHSITE_SITE",
    "token": "BENCHSITE_HOST_TOKEN",
    "broker": "REDIS_URL",
    "home": "BENCHSITE_HOME",
    "cache": "BENCHSITE_CACHE",
}


def _absolute(path: Path) -> Path:
    return path.expanduser().absolute()


def _without_final_slash(url: str) -> str:
    return url.rstrip("/")


def _server_key() -> str:
    return os.environ.get("BENCHSITE_SERVER_KEY", "")


def _known_engine(name: str) -> str:
    if name not in ENGINES:
        raise ValueError(f"the engines are {', '.join(ENGINES)}")
    return name


def _not_the_generated_set(name: str) -> str:
    if name == GENERATED_TASKS:
        raise ValueError(f"{name} is the name of the generated tasks")
    return name


HostPath = Annotated[Path, AfterValidator(_absolute)]
EngineName = Annotated[str, AfterValidator(_known_engine)]
ServerUrl = Annotated[
    str,
    StringConstraints(pattern=r"^https?://[^@\s]+$"),
    AfterValidator(_without_final_slash),
]
VariableName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
Backend = Literal["", "CUDA", "ROCm", "Vulkan", "Metal", "SYCL", "CPU"]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid")


class EngineEntry(Section):
    name: EngineName
    path: HostPath  # the folder that holds the engine's programs
    backend: Backend = ""
    # More flags for vLLM, SGLang or mlx-lm, such as the tensor parallel size.
    arguments: list[str] = []


class ServerEntry(Section):
    """A server that is already running. This says what it cannot say of itself."""

    url: ServerUrl
    api_key: str = Field(default_factory=_server_key, repr=False)
    engine: str = "openai"
    build: str = ""
    backend: Backend = ""
    quant: str = ""

    @property
    def is_local(self) -> bool:
        return urlparse(self.url).hostname in ("127.0.0.1", "localhost", "::1")


class JudgeEntry(ServerEntry):
    model: str


class WeightsEntry(Section):
    model: str
    quant: str
    path: HostPath  # a GGUF file, or the first part of a split one


class VariantEntry(Section):
    """A variant of the host's owner. A request can only name it."""

    engine: EngineName
    description: str = Field("", max_length=200)
    arguments: list[str] = []
    # For llama-bench, where it spells them otherwise than llama-server.
    bench_arguments: list[str] | None = None
    environment: dict[VariableName, str] = Field({}, repr=False)

    @model_validator(mode="after")
    def _can_take_effect(self) -> Self:
        if self.engine == "openai":
            raise ValueError("a server that is already running has no variants")
        if self.engine == "Ollama" and self.arguments:
            raise ValueError("Ollama takes only an environment")
        if self.engine != "llama.cpp" and self.bench_arguments is not None:
            raise ValueError("only llama.cpp takes bench_arguments")
        if not (self.arguments or self.bench_arguments or self.environment):
            raise ValueError("a variant needs arguments or an environment")
        return self


class PowerRange(Section):
    """The power limits that a request may set on each of the host's cards."""

    min_w: Watts
    max_w: Watts

    @model_validator(mode="after")
    def _is_in_order(self) -> Self:
        if self.min_w > self.max_w:
            raise ValueError("min_w is above max_w")
        return self


class TaskSetEntry(Section):
    """Further tasks, such as GSM8K, that a request can name as its `task_set`."""

    name: Annotated[TaskSetName, AfterValidator(_not_the_generated_set)]
    path: HostPath  # JSON Lines, each with a `question` and an `answer`


class HostConfig(Section):
    site: str = ""
    token: str = Field("", repr=False)
    broker: str = Field("", repr=False)
    broker_visibility_s: int = Field(3600, gt=0)
    home: HostPath = platformdirs.user_data_path("benchsite")
    cache: HostPath = platformdirs.user_cache_path("benchsite")
    job_timeout_s: float = Field(12 * 3600, gt=0)
    # A boot or a deep prefill can be silent for long.
    engine_silence_s: float = Field(3600, gt=0)
    # How long repetitions=auto may spend on one point.
    auto_budget_s: float = Field(AUTO_BUDGET_S, gt=0)
    cache_limit_gib: float = Field(1000, gt=0)
    weights_folders: list[HostPath] = []
    install_engines: bool = True
    install_harnesses: bool = True
    compile_kernels: bool = True
    llama_cpp_repository: ServerUrl = "https://github.com/ggml-org/llama.cpp"
    drm_folder: HostPath = Path("/sys/class/drm")
    kld_text: HostPath | None = None
    judge: JudgeEntry | None = None
    servers: list[ServerEntry] = []
    engines: list[EngineEntry] = []
    weights: list[WeightsEntry] = []
    task_sets: list[TaskSetEntry] = []
    variants: dict[Name, VariantEntry] = {}
    power_limit: PowerRange | None = None  # with none, no request may change it

    @property
    def scratch(self) -> Path:
        """The folder for a job's temporary files, which can be as large as weights."""
        folder = self.cache / "scratch" / str(os.getpid())
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    @cached_property
    def in_use(self) -> set[Path]:
        """The cache's folders that the running job needs."""
        return set()

    def broker_url(self) -> str:
        """Return the broker's URL, or with none that of one inside this process."""
        return self.broker or "memory://localhost"


def load_config(path: Path | None = None) -> HostConfig:
    """Read the host's settings. Only a file that was asked for has to exist."""
    named = path or os.environ.get("BENCHSITE_WORKER_CONFIG")
    file = Path(named or platformdirs.user_config_path("benchsite") / "worker.toml")
    try:
        values = {}
        if named or file.exists():
            values = tomllib.loads(file.read_text("utf-8-sig"))
        for key, variable in FROM_ENVIRONMENT.items():
            if os.environ.get(variable):
                values[key] = os.environ[variable]
        return HostConfig.model_validate(values)
    except ValidationError as error:
        raise JobError(f"{file}: {explain(error)}") from error
    except (OSError, ValueError) as error:
        raise JobError(f"Cannot read {file}: {error}") from error
