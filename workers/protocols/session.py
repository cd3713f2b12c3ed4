"""What a protocol works with: an engine to start, and a pass to record evidence in."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from workers.contract import JobSpec, NamedModel, Pass
from workers.contract.deriving.boot_logs import BootFacts, cpu_features, read_boot
from workers.contract.receipt import Batch, Boot, NamedVariant, Workload
from workers.contract.specs.variants import asks_for_the_cpu, rope_scale_of, values_of
from workers.core.config import HostConfig
from workers.core.errors import JobError, TransientError
from workers.core.progress import Deadline, Tracker
from workers.engines.base import Engine, Launch, LocalWeights, Server
from workers.protocols.conversation import Conversation
from workers.system.devices import Device, devices_taken, memory_in_use
from workers.system.machine import describe_machine
from workers.weights import obtain_weights

SHORT_PROMPT_TOKENS = 128  # room for the short prompt and any chat template
SMALLEST_CONTEXT = 1024
CALIBRATION_MARGIN = 1.05  # a made-up prompt can come out a little too long
NEED_FLASH_ATTENTION = ("q8_0", "q4_0")  # of the KV cache's types
# These need a GPU when they are above the number.
GPU_SETTINGS = {"n_gpu_layers": 0, "power_limit": 0}


def tokens_needed(workload: Workload) -> int:
    """Return the context that one stream of the workload fills."""
    counts = (workload.depth, workload.prompt_tokens, workload.output_tokens)
    return sum(count or 0 for count in counts)


@dataclass
class Session:
    """One pass of a job: one set of weights under one config."""

    job: JobSpec
    config: HostConfig
    engine: Engine
    weights: LocalWeights | None
    draft: LocalWeights | None
    record: Pass
    tracker: Tracker
    scratch: Path  # shared by all of a job's passes
    devices: list[Device] = field(default_factory=list)  # in use, once it has started
    further_passes: list[Pass] = field(default_factory=list)  # of other models
    rounds: int = 1  # in which the job's configs take turns
    earlier_rounds: list[Pass] = field(default_factory=list)  # of this config
    deadline: Deadline = field(default_factory=Deadline)  # of its share of the job

    @property
    def is_cpu_only(self) -> bool:
        return self.job.cpu_only or self.record.variant.get("backend") == "CPU"

    @property
    def label(self) -> str:
        """The model and its quant, as MODEL:QUANT."""
        model = (self.record.model or self.job).model
        return f"{model}:{self.record.quant}"

    def for_model(self, named: NamedModel) -> "Session":
        """Return a session for another model, whose pass is not in the receipt."""
        changes = {**dict(named), "revision": None, "sha256": ""}
        wanted = self.job.model_copy(update=changes)
        weights_format = self.engine.weights_format
        weights = obtain_weights(wanted, self.config, self.tracker, weights_format)
        record = Pass(
            engine=self.engine.describe(),
            model=named,
            quant=weights.used.quant,
            weights=weights.used,
            repeats_until_precise=self.record.repeats_until_precise,
            other_load=self.record.other_load,  # one watch covers both
        )
        scratch = Path(tempfile.mkdtemp(dir=self.scratch))
        return replace(
            self, weights=weights, record=record, scratch=scratch, devices=[]
        )

    def open_pass(self, named: NamedModel) -> "Session":
        """Return a session for another model, which gets a run of its own."""
        session = self.for_model(named)
        self.further_passes.append(session.record)
        return session

    def files_loaded(self) -> list[Path]:
        """Return the files that the engine reads. One that copies must have started."""
        assert self.weights
        if self.engine.copies_weights:
            return sorted(self.scratch.glob("*/blobs/*"))
        path = self.weights.path
        folder = path if path.is_dir() else path.parent
        return [folder / file.name for file in self.weights.used.files]

    @property
    def native_context(self) -> int | None:
        """The model's own context, as far as the pass's `rope_scaling` stretches it."""
        if not (self.weights and self.weights.used.native_context):
            return None
        return self.weights.used.native_context * rope_scale_of(self.record.variant)

    def context_for(self, tokens: int) -> int:
        """Return a context with room for that many tokens, within the model's limit."""
        if asked := self.record.variant.get("ctx"):
            return int(asked)
        with_margin = round(tokens * CALIBRATION_MARGIN) + SHORT_PROMPT_TOKENS
        wanted = max(SMALLEST_CONTEXT, with_margin)
        return min(wanted, self.native_context or wanted)

    def launch(self, context: int, streams: int = 1) -> Launch:
        return Launch(
            weights=self.weights,
            variant=self._implied_settings() | self.record.variant,
            scratch=self.scratch,
            context=context,
            streams=streams,
            draft=self.draft,
            cpu_only=self.is_cpu_only,
            named=self.record.named_variant or NamedVariant(),
        )

    def _implied_settings(self) -> dict[str, str]:
        """Return what makes a job's two passes differ in its one subject alone."""
        asked = self.job.variant.get("flash_attention")
        kv_dtypes = values_of(self.job.variant.get("kv_dtype", []))
        if isinstance(asked, list):
            return {}  # both are tried, against the engine's own choice
        if asked and kv_dtypes:
            return {"flash_attention": asked}
        if asked:  # the default may be the same, and the pass's own setting wins
            return {"flash_attention": "off" if asked == "on" else "on"}
        if any(kv_dtype in NEED_FLASH_ATTENTION for kv_dtype in kv_dtypes):
            return {"flash_attention": "on"}
        return {}

    @contextmanager
    def serve(
        self, tokens: int, streams: int = 1, *, prefix_cache: bool = False
    ) -> Iterator[Conversation]:
        """Run the engine with room for that many tokens in each stream."""
        self.tracker.report(f"Starting {self.record.engine.name}")
        launch = self.launch(self.context_for(tokens), streams)
        launch = replace(launch, prefix_cache=prefix_cache)
        memory_before = memory_in_use(self.config)
        with self.engine.serve(launch, self.tracker) as server:
            facts = self._record_boot(server.boot)
            asked = launch.variant.get("flash_attention", "")
            self.record_flash_attention(facts.flash_attention or asked)
            self.ran_on(facts.backend, self._devices_of(server, facts, memory_before))
            yield Conversation(self, server)

    def _record_boot(self, boot: Boot) -> BootFacts:
        self.record.boots.append(boot)
        engine = self.record.engine
        engine.build = boot.reported.get("version") or engine.build
        if engine.cpu_features is None and boot.log:
            engine.cpu_features = cpu_features(boot.log.stderr)
        return read_boot(engine.name, boot)

    def record_flash_attention(self, setting: str) -> None:
        if setting:
            self.record.flash_attention = "on" if setting == "on" else "off"

    def _devices_of(
        self, server: Server, facts: BootFacts, memory_before: dict[str, float]
    ) -> list[Device]:
        """Return the devices that hold the model, or none if some are not known."""
        if self.record.remote:
            return []
        if server.devices is not None:
            given = server.devices
            return [device for device in given if device.name in facts.devices] or given
        devices = devices_taken(self.config, memory_before, facts.gpu_count)
        return devices if len(devices) >= (facts.gpu_count or 0) else []

    def ran_on(self, backend: str, devices: Sequence[Device] = ()) -> None:
        """Record where the engine runs, and fail if the job is not for that."""
        engine = self.record.engine
        # PyTorch calls ROCm "cuda", so the cards or the host's config know better.
        is_on_amd = any(device.gpu.vendor == "AMD" for device in devices)
        if backend == "CUDA" and (is_on_amd or engine.backend == "ROCm"):
            backend = "ROCm"
        engine.backend = backend or engine.backend
        self.devices[:] = [] if engine.backend == "CPU" else devices
        self.record.gpus = [device.gpu for device in self.devices]
        self._require_the_variants_hardware()
        self._require_the_jobs_hardware()

    def _require_the_variants_hardware(self) -> None:
        """Fail a variant that had no effect, whose run would say that it had."""
        engine, variant = self.record.engine, self.record.variant
        if variant.get("backend", engine.backend) != engine.backend:
            raise JobError(
                f"The variant asks for {variant['backend']}, but {engine.name} ran on "
                f"{engine.backend or 'a backend that it does not name'}."
            )
        for name, without_a_gpu in GPU_SETTINGS.items():
            if engine.backend == "CPU" and variant.get(name, 0) > without_a_gpu:
                raise JobError(
                    f"{name}={variant[name]} needs a GPU, "
                    f"but {engine.name} ran on the CPU."
                )

    def _require_the_jobs_hardware(self) -> None:
        engine = self.record.engine
        but = f"The job is for {self.job.hardware}, but {engine.name} ran on"
        is_on_cpu = engine.backend == "CPU"
        if self.job.cpu_only and self.weights and engine.backend and not is_on_cpu:
            raise JobError(f"{but} a GPU, with {engine.backend}.")
        if not self.job.needs_gpu or asks_for_the_cpu(self.record.variant):
            return
        integrated = [device.gpu for device in self.devices if device.gpu.integrated]
        if is_on_cpu or integrated:
            # Another host of the class may still have its card.
            machine = describe_machine(self.config)
            problems = list(machine.gpu_problems)
            cards = [gpu.name for gpu in machine.gpus if not gpu.integrated]
            if integrated and cards:
                problems.append(f"It could not use the host's {cards[0]}.")
            if problems:
                where = "the CPU" if is_on_cpu else integrated[0].name
                raise TransientError(f"{but} {where}. {' '.join(problems)}")
        if is_on_cpu:
            raise JobError(f"{but} the CPU.")

    def skip(self, workload: Workload, metrics: Sequence[str], reason: str) -> None:
        batch = Batch(workload=workload, metrics=list(metrics), skipped=reason)
        self.record.batches.append(batch)

    def fits(
        self, workload: Workload, metrics: Sequence[str], context: int | None
    ) -> bool:
        """Return whether the workload fits the context, and record a skip if not."""
        if reason := self.why_too_long(workload, context):
            self.skip(workload, metrics, reason)
        return not reason

    def why_too_long(self, workload: Workload, context: int | None) -> str:
        """Return why the workload does not fit the context, or "" if it does."""
        needed = tokens_needed(workload)
        if not context or needed <= context:
            return ""
        whose = "the model's" if context == self.native_context else "the server's"
        return f"It needs {needed:,} tokens, past {whose} context of {context:,}."
