"""A receipt is the raw evidence of a measurement. `derive` computes its figures."""

from datetime import datetime
from typing import Annotated, Any, Final, Literal

from pydantic import Field

from workers.contract.messages import (
    Bytes,
    EngineBuild,
    Gpu,
    JobSpec,
    Machine,
    Message,
    NamedModel,
)
from workers.contract.shapes.shape import Shape

RECEIPT_FORMAT: Final = "benchsite-receipt"
LONGEST_EXPECTED: Final = 100  # characters
LONGEST_ANSWER: Final = 200

Count = Annotated[int, Field(ge=0, lt=2**31)]
Seconds = Annotated[float, Field(ge=0, le=1e10)]
Share = Annotated[float, Field(ge=0, le=1)]
SharingScenario = Literal["alone", "idle", "together"]
StorageKind = Literal[
    "nvme", "ssd", "hdd", "usb", "virtual", "network", "ram", "unknown"
]


class WeightsFile(Message):
    name: str
    size_bytes: Bytes
    sha256: str


class WeightsUsed(Message):
    quant: str
    files: list[WeightsFile]
    # One file's own digest. For several, that of their hex digests joined in order.
    sha256: str
    # The digest of the tensor data alone, which a new name or template leaves as it is.
    tensors_sha256: str = ""
    repository: str = ""
    revision: str = ""
    by_publisher: bool | None = None  # None: not known who quantized it
    converted_with: str = ""  # the tools, when the worker made the quant itself
    architecture: str = ""
    parameters: Bytes | None = None
    dense: bool = False  # every parameter is used for every token
    native_context: Count | None = None
    shape: Shape | None = None  # None if the headers did not tell

    @property
    def size_bytes(self) -> int:
        return sum(file.size_bytes for file in self.files)


class Command(Message):
    """A program that ran. Its arguments and output name none of the host's folders."""

    argv: Annotated[list[str], Field(min_length=1)]
    exit_code: int
    stdout: str
    stderr: str


class Boot(Message):
    """One start of an engine's server."""

    log: Command | None = None  # None for a server that was already running
    served_model: str
    context: Count | None = None
    slots: Count | None = None  # how many requests it serves at a time, if it says
    load_s: Seconds | None = None
    cache: Literal["", "cold", "warm"] = ""
    resident_share: Share | None = None  # of the weights, after they were evicted
    reported: dict[str, Any] = {}  # the engine's own account of itself
    host_arguments: list[str] = []  # what the host's own settings added to the command
    scenario: Literal["", SharingScenario] = ""  # where models share a card


class Workload(Message):
    """What was asked for."""

    prompt_tokens: Count | None = None
    output_tokens: Count | None = None
    depth: Count | None = None
    concurrency: Count | None = None
    scenario: str = ""


class Chunk(Message):
    """A piece of an answer, as it was streamed."""

    after_s: Seconds  # since the request was sent
    text: str


class Exchange(Message):
    """One request. Its times are seconds on the worker's monotonic clock."""

    sent_s: Seconds
    first_token_s: Seconds | None = None
    last_token_s: Seconds | None = None
    ended_s: Seconds
    error: str = ""
    model: str = ""
    finish_reason: str = ""
    prompt_tokens: Count | None = None  # every count is the server's own
    cached_tokens: Count | None = None
    output_tokens: Count | None = None
    hidden_tokens: Count = 0  # output made before the first that the stream showed
    chunks: Count = 0
    first_chunk_characters: Count = 0
    characters: Count = 0
    bursts: Count = 0  # groups of chunks that came together; 0 if they were not counted
    first_burst_chunks: Count = 0
    first_burst_characters: Count = 0
    unaccounted_tokens: Count = 0  # counted, but more than the stream can have held
    engine_load_s: Seconds | None = None
    engine_prefill_s: Seconds | None = None
    engine_decode_s: Seconds | None = None
    prompt: str = ""  # kept, with the answer, only where the words matter
    answer: str = ""
    stream: list[Chunk] = []  # kept only where the answer is to be replayed
    score: Annotated[float, Field(ge=0, le=5)] | None = None


class Batch(Message):
    workload: Workload
    metrics: list[str]  # what it measures; empty for a warm-up or a calibration
    exchanges: list[Exchange] = []
    # How late the client's own timer woke, at the 99th percentile.
    client_lag_s: Seconds = 0
    skipped: str = ""  # why it did not run


class Line(Message):
    """One message of a transcript."""

    role: Annotated[str, Field(max_length=40)]
    text: str


class Trial(Message):
    """One task, as one harness tried it. The site decides whether it was solved."""

    task: Annotated[str, Field(max_length=80)]  # its name within its set
    expected: Annotated[str, Field(min_length=1, max_length=LONGEST_EXPECTED)]
    # The end of the harness's final answer; None if it gave none.
    answer: Annotated[str, Field(max_length=LONGEST_ANSWER)] | None = None
    crash: str = ""  # what the harness raised
    started_s: Seconds = 0
    ended_s: Seconds = 0
    tool_calls: Count = 0  # that the model made
    exchanges: list[Exchange] = []
    transcript: list[Line] = []  # long messages lack their middles


class TrialSet(Message):
    """The trials that make one accuracy."""

    task_set: Annotated[str, Field(max_length=24)]
    version: Annotated[str, Field(max_length=8)]  # a digest of questions and answers
    seed: Annotated[int, Field(ge=0, le=999_999)]
    count: Annotated[int, Field(ge=1, le=9999)]  # of the tasks that were asked for
    # What tells it from the pass's other sets of that depth: a harness, or a kind.
    part: Annotated[str, Field(pattern=r"^[\w -]{0,14}$")] = ""
    same_tasks_as: str = ""  # the part whose answers it is compared with
    harness: str = ""  # with its release; blank where the worker asked by itself
    offers_tools: bool = False
    turns: Annotated[int, Field(ge=1, le=99)] | None = None  # the most for a task
    depth: Count | None = None
    output_tokens: Count  # the cap of each reply
    metrics: list[str]
    trials: list[Trial] = []
    skipped: str = ""  # why it did not run
    out_of_time: str = ""  # why there was no time for some of its tasks, or for any
    failure: str = ""  # how the engine crashed or hung before they were all tried


class PowerTrace(Message):
    sensor: str
    limit_w: float | None = None
    idle_w: list[float] = []
    samples: list[tuple[Seconds, float]] = []


class CardReading(Message):
    """The state of a run's cards at one moment. What they do not give is None."""

    time_s: Seconds
    busy_percent: float | None = None  # their mean
    temperature_c: float | None = None  # of the hottest
    headroom_c: float | None = None  # the least that any sensor is below its limit
    slowed_by: list[str] | None = None  # their own reasons for lowering their clocks


class OtherLoad(Message):
    """Work on the host that was not this measurement."""

    cpu_cores: list[float] = []
    gpu_percent: float | None = None


class MemoryUse(Message):
    place: Literal["card", "system"]
    gib: Annotated[float, Field(ge=0, le=1e9)]


class Phase(Message):
    """A model's requests, back to back, with the others absent, idle or generating.

    Of the phases that ran together, the first has the readings of them all.
    """

    scenario: SharingScenario
    batch: Batch
    memory: MemoryUse | None = None
    power: PowerTrace | None = None


class Storage(Message):
    """What the weights were read from."""

    kind: StorageKind = "unknown"
    file_system: str = ""


class Start(Message):
    """One start of an engine, timed up to its first token."""

    kind: Literal["cold", "warm", "change"]
    # Of the weights' pages, in the page cache just before. None if it is not known.
    resident_share: Share | None = None
    replaces: str = ""  # the model that was loaded, as MODEL:QUANT
    stop_s: Seconds = 0  # how long that took to stop
    launched_s: Seconds = 0  # on the clock of the exchange
    load_s: Seconds | None = None
    exchange: Exchange | None = None  # None if the start was not worth making


class NamedVariant(Message):
    """What a variant of the host's owner stood for. Its secrets are scrubbed."""

    description: str = ""
    arguments: list[str] = []
    environment: dict[str, str] = {}


class Pass(Message):
    """One set of weights under one config: one run, or one round of it."""

    engine: EngineBuild
    variant: dict[str, Any] = {}
    named_variant: NamedVariant | None = None
    round: Count = 0  # from 1 on, where a job's configs took turns
    repeats_until_precise: bool = False  # it ran with repetitions=auto
    failure: str = ""  # why this one of an experiment's configs did not run
    quant: str = ""
    weights: WeightsUsed | None = None  # None for a server that was already running
    remote: bool = False  # the server ran on another machine than the one described
    gpus: list[Gpu] | None = None  # those that the engine used; None if not recorded
    flash_attention: Literal["", "on", "off"] = ""  # as it ran; blank if not known
    refusal: str = ""  # the engine's words, when it does not know the architecture
    commands: list[Command] = []
    boots: list[Boot] = []
    batches: list[Batch] = []
    trial_sets: list[TrialSet] = []
    power: PowerTrace | None = None
    card_readings: list[CardReading] = []
    other_load: OtherLoad = OtherLoad()
    judge: str = ""  # the model that scored a suite's answers
    kld_reference: str = ""  # what a ladder's divergence is measured against
    model: NamedModel | None = None  # None: the job's own
    beside: list[str] = []  # the job's other models, as MODEL:QUANT
    phases: list[Phase] = []
    storage: Storage | None = None
    starts: list[Start] = []


class Receipt(Message):
    format: Literal["benchsite-receipt"] = RECEIPT_FORMAT
    version: Literal[1, 2] = 2  # 2 adds fields, which 1 leaves at their defaults
    worker_version: str
    job: JobSpec  # with every option filled in
    started_at: datetime
    finished_at: datetime
    machine: Machine
    passes: Annotated[list[Pass], Field(min_length=1)]
    rounds_left_out: Count = 0  # wholly or in part, for the host's time limit
    scrubbed: bool = True  # of secrets and of the host's folders, before it was hashed
