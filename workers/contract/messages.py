"""What a host and the site say to each other."""

from pathlib import Path
from typing import Annotated, Any, Final, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

EMBEDDED_BROKER_FILE: Final = "broker.sqlite3"
WAKE_TASK: Final = "benchsite.wake"
# A failure with this cause uses up no attempt. Release 1.0.0 sends the same words.
WORKER_STOPPED: Final = "The worker was stopped."
MAX_RECEIPT_BYTES: Final = 64 * 2**20
POLL_S: Final = 5
REPOSITORY_PATTERN: Final = (
    r"^[A-Za-z0-9][A-Za-z0-9._-]{0,95}/[A-Za-z0-9][A-Za-z0-9._-]{0,95}$"
)
QUANT_PATTERN: Final = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,39}$"

Repository = Annotated[str, StringConstraints(pattern=REPOSITORY_PATTERN)]
Quant = Annotated[str, StringConstraints(pattern=QUANT_PATTERN)]
Bytes = Annotated[int, Field(ge=0, lt=2**63)]


def embedded_broker(home: Path) -> str:
    """Return the broker URL of a site with no Redis.

    Only a worker on the site's own machine can reach that broker.
    """
    return f"sqla+sqlite:///{home / EMBEDDED_BROKER_FILE}"


class Message(BaseModel):
    """Unknown fields are ignored, so that different releases can still talk."""

    model_config = ConfigDict(allow_inf_nan=False)


class Gpu(Message):
    name: str
    vendor: str = ""
    memory_gib: float | None = None
    power_limit_w: float | None = None
    compute_capability: float | None = None  # NVIDIA's, such as 8.9
    integrated: bool = False  # part of the processor, whose memory it shares


class Machine(Message):
    """A host as receipts describe it: no host name, user or path."""

    system: str
    cpu: str
    cpu_threads: int
    memory_gib: float
    cpu_features: list[str] = []
    gpus: list[Gpu] = []
    gpu_problems: list[str] = []  # why a card may be missing from them


class EngineBuild(Message):
    name: str
    build: str = ""  # the release or the commit
    other_names: list[str] = []  # of the same build, which a pin may use
    package: str = ""  # the conda package, where it came from one
    backend: str = ""  # CUDA, ROCm, Vulkan, Metal or CPU
    cpu_features: list[str] | None = None  # None: the engine does not say


class FoundWeights(Message):
    """A GGUF in one of a host's weights folders, as its header describes it."""

    model: str
    quant: str
    sha256: str
    size_bytes: Bytes
    architecture: str = ""
    parameters: int | None = None
    native_context: int | None = None


class Offer(Message):
    """The values that a host takes for one option or setting."""

    words: list[str] = []  # those that its release declares, such as q8_0 or auto
    # Where its config decides: the only names that it has, each with a description.
    only: dict[str, str] | None = None
    between: tuple[float, float] | None = None  # where its config or its cards decide


class Abilities(Message):
    """What a host's worker can be asked for. It takes nothing that is not named."""

    protocols: dict[str, dict[str, Offer]]  # the options of each
    engines: dict[str, dict[str, Offer]]  # the settings that each can vary
    sweeps: bool = False
    # Protocols that its release has and its config rules out, with the key to turn on.
    ruled_out: dict[str, str] = {}


class HostReport(Message):
    machine: Machine
    engines: list[str]
    builds: list[EngineBuild] = []
    cpu_only_engines: list[str] = []  # those of `engines` that can use no GPU here
    free_disk_gib: float
    weights: list[FoundWeights] = []
    listens: bool = True  # to a broker; a host that does not only asks for work
    abilities: Abilities | None = None  # None from release 1.0.0


class Welcome(Message):
    """The site's answer to a host's report."""

    host: str
    hardware: str
    cpu_only: bool | None = None  # of that class; None from a site that does not say
    queue: str
    poll_s: Annotated[float, Field(gt=0)] = POLL_S  # how often an idle host asks


class ClaimRequest(Message):
    repeated: bool = False  # the last claim got no answer, but may have leased a job


class SuitePrompt(Message):
    scenario: Annotated[str, StringConstraints(pattern=r"^[\w -]{1,40}$")]
    text: Annotated[str, StringConstraints(min_length=1, max_length=100_000)]


class NamedModel(Message):
    """A further model of a job."""

    model: str
    repository: Repository | None = None
    quant: Quant

    @property
    def label(self) -> str:
        return f"{self.model}:{self.quant}"


class JobSpec(Message):
    version: Literal[1] = 1
    id: int | None = None  # None when measured with no site
    attempt: int = 1
    heartbeat_s: float = 2
    model: str
    repository: Repository | None = None
    revision: Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{40}$")] | None = None
    sha256: str = ""  # when given, other weights fail the job
    quant: Quant
    hardware: str = ""
    needs_gpu: bool = False
    engine: str
    engine_build: str = ""  # the build to prefer, if this host has it
    protocol: str
    options: dict[str, Any] = {}
    variant: dict[str, Any] = {}
    prompts: list[SuitePrompt] = []  # a suite's; empty means Benchsite's own set
    # The `beside` option's models, with the catalog's names and repositories. If this
    # is empty, the option is taken as it is written.
    beside: list[NamedModel] = []

    @property
    def cpu_only(self) -> bool:
        """Whether it is for a class with no GPU. With no site, any device will do."""
        return self.id is not None and not self.needs_gpu


class Progress(Message):
    """A heartbeat renews the lease and tells the request's page what is going on."""

    attempt: int
    stage: Annotated[str, Field(max_length=200)]
    done_bytes: Bytes | None = None
    total_bytes: Bytes | None = None


class Failure(Message):
    attempt: int
    cause: Annotated[str, Field(min_length=1, max_length=4000)]
    permanent: bool  # another attempt would fail the same way
