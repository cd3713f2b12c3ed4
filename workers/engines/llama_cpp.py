"""The driver of llama.cpp, which serves a GGUF with llama-server."""

import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from workers.client.dialects import OpenAI
from workers.client.timing import Endpoint
from workers.compiling import kernels
from workers.contract import EngineBuild
from workers.contract.builds import llama_cpp_names
from workers.contract.deriving.boot_logs import cpu_features
from workers.contract.deriving.configs import options_of
from workers.contract.receipt import Boot
from workers.contract.specs.revised_readers import llama_cpp_flash_attention
from workers.core.errors import JobError
from workers.core.progress import Tracker
from workers.engines.asking import ask
from workers.engines.base import Engine, Launch, Server, thinking_extras
from workers.engines.llama_cpp_devices import choose_devices, device_arguments
from workers.engines.model_names import require_model
from workers.engines.rope import rope_arguments
from workers.system import conda, processes
from workers.system.devices import Device

ALL_LAYERS = "999"
FEATURE_QUESTIONS = 8
SERVER_SWITCHES = {"on": "on", "off": "off"}
BENCH_SWITCHES = {"on": "1", "off": "0"}
# "version: 9222 (9a532ae4b)", or "version: 0.1.2 (build 10488, commit 9d77fa172)"
VERSION = re.compile(
    r"version: (?:(?P<number>\d+) \(|.*\(build (?P<later_number>\d+), commit )"
    r"(?P<commit>[\w.+-]*)\)"
)
OPTION_VARIABLE = "LLAMA_ARG_"
# The server's command overrides these, and flash attention is read from its log.
OWN_OPTIONS = {"MODEL", "CTX_SIZE", "N_PARALLEL", "CACHE_RAM", "FLASH_ATTN"}
# With one of these, a variant's baseline would not be without the variant.
OPTIONS_OF_VARIANTS = {
    "kv_dtype": ("CACHE_TYPE_K", "CACHE_TYPE_V"),
    "offload": ("CPU_MOE", "N_CPU_MOE"),
    "draft_model": ("SPEC_DRAFT_MODEL", "SPEC_DRAFT_HF_REPO", "SPEC_TYPE"),
    "thinking": ("REASONING", "THINK_BUDGET"),
    "threads": ("THREADS",),
    "n_gpu_layers": ("N_GPU_LAYERS",),
    "batch": ("BATCH",),
    "ubatch": ("UBATCH",),
    "tensor_parallel": ("SPLIT_MODE", "TENSOR_SPLIT"),
    "rope_scaling": ("ROPE_SCALING_TYPE", "ROPE_SCALE", "ROPE_FREQ_SCALE"),
}
# The same, as a named variant's arguments may spell them.
FLAGS_OF_VARIANTS = {
    "ctx": ("c", "ctx_size"),
    "flash_attention": ("fa", "flash_attn"),
    "kv_dtype": ("ctk", "ctv"),
    "offload": ("cmoe", "ncmoe"),
    "draft_model": ("md", "model_draft"),
    "threads": ("t",),
    "n_gpu_layers": ("ngl", "gpu_layers"),
    "batch": ("b", "batch_size"),
    "ubatch": ("ub", "ubatch_size"),
    "tensor_parallel": ("sm", "ts"),
    "rope_scaling": ("rope_scaling",),
}
COUNT_FLAGS = {"threads": "-t", "n_gpu_layers": "-ngl", "batch": "-b", "ubatch": "-ub"}


class LlamaCpp(Engine):
    executable = "llama-bench"
    package = "llama.cpp ==9222"
    package_has_vulkan = True
    has_several_backends = True
    allocates_per_stream = True

    def prepared(self, tracker: Tracker) -> Self:
        if self.entry.path != self.package_folder(self.config):
            return self
        folder = kernels.fastest(self.entry.path, self.config, tracker)
        return type(self)(self.entry.model_copy(update={"path": folder}), self.config)

    def build(self) -> str:
        return next(iter(self._names()), "")

    def _names(self) -> list[str]:
        package = conda.installed_package(self.entry.path, self.name)
        version = VERSION.search(self._server_says("--version"))
        if not version:
            return llama_cpp_names("", 0, package)
        number = version["number"] or version["later_number"]
        return llama_cpp_names(version["commit"], int(number), package)

    def describe(self) -> EngineBuild:
        described = super().describe()
        described.cpu_features = self._cpu_features()
        described.other_names = self._names()[1:]
        return described

    @property
    def takes_devices(self) -> bool:
        """Whether it can be told which devices to use. Older builds cannot."""
        return "--list-devices" in self._says("llama-bench", "--help")

    def devices(self, tracker: Tracker) -> list[Device]:
        if self.entry.backend == "CPU" or not self.takes_devices:
            return super().devices(tracker)
        program = self.program("llama-bench")
        return choose_devices(program, self.entry.backend, self.config, tracker)

    def devices_for(self, launch: Launch, tracker: Tracker) -> list[Device] | None:
        """Return the devices to give it, or None if it cannot be told."""
        if not self.takes_devices:
            return None
        devices = [] if launch.cpu_only else self.devices(tracker)
        wanted = launch.variant.get("tensor_parallel", len(devices))
        if wanted > len(devices):
            raise JobError(
                f"tensor_parallel={wanted} needs as many cards, "
                f"and {self.name} has {len(devices)} here."
            )
        return devices[:wanted]

    @contextmanager
    def serve(self, launch: Launch, tracker: Tracker) -> Iterator[Server]:
        _require_a_free_variant(launch)
        port = processes.free_port()
        url = f"http://127.0.0.1:{port}"
        devices = self.devices_for(launch, tracker)
        argv = self._server_command(launch, devices, port)
        with processes.started(argv, launch.named.environment) as process:
            load_s = self.wait_until_ready(process, f"{url}/health", tracker)
            properties = ask(f"{url}/props")
            served = Path(properties["model_path"]).name
            require_model(launch.path.name, served)

            extras = thinking_extras(launch.variant)
            extras["cache_prompt"] = launch.prefix_cache
            endpoint = Endpoint(
                url=f"{url}/v1",
                dialect=OpenAI(served, extras),
                probe_path="/models",
                silence_s=self.config.engine_silence_s,
            )
            boot = Boot(
                log=process.record(),
                served_model=served,
                context=properties["default_generation_settings"]["n_ctx"],
                load_s=load_s,
                host_arguments=_arguments_from_environment(),
            )
            yield Server(endpoint, boot, process, devices)

    def usual_flash_attention(
        self, launch: Launch, devices: Sequence[Device] | None, tracker: Tracker
    ) -> str:
        """Return "on" or "off", as llama-server chooses for this model and device.

        llama-bench has another default, which would make its runs unlike the others.
        """
        if not devices or not self._server_says("--version"):
            return "on"  # the CPU has it for every model
        argv = self._server_command(launch, devices, processes.free_port())
        give_up_at = time.monotonic() + self.config.engine_silence_s
        with processes.started(argv, launch.named.environment) as process:
            while True:  # it decides in a dry run, before it reads any weights
                has_ended = process.popen.poll() is not None
                log = process.record().stderr
                if choice := llama_cpp_flash_attention(log):
                    return choice
                if has_ended or "listening on" in log or time.monotonic() > give_up_at:
                    return "on"
                tracker.sleep(0.05)

    @staticmethod
    def variant_arguments(
        variant: Mapping[str, Any], switches: Mapping[str, str]
    ) -> list[str]:
        """Return the flags for a variant, which llama-server and llama-bench share.

        The two spell on and off differently, so `switches` gives the spelling.
        """
        arguments = []
        kv_dtype = variant.get("kv_dtype")
        if kv_dtype:
            arguments += ["-ctk", kv_dtype, "-ctv", kv_dtype]
        if "flash_attention" in variant:
            arguments += ["-fa", switches[variant["flash_attention"]]]
        elif kv_dtype not in (None, "f16"):
            # A quantized V cache works only with flash attention.
            arguments += ["-fa", switches["on"]]
        if "offload" in variant:
            arguments += ["-ncmoe", ALL_LAYERS]
        for setting, flag in COUNT_FLAGS.items():
            if setting in variant:
                arguments += [flag, str(variant[setting])]
        if variant.get("tensor_parallel", 1) > 1:
            arguments += ["-sm", "tensor"]
        return arguments

    def _server_command(
        self, launch: Launch, devices: Sequence[Device] | None, port: int
    ) -> list[str | Path]:
        argv: list[str | Path] = [self.program("llama-server"), "-m", launch.path]
        argv += ["--host", "127.0.0.1", "--port", str(port)]
        # The context is shared out between the slots.
        argv += ["-c", str(launch.context * launch.streams), "-np", str(launch.streams)]
        argv += ["-lv", "4"]  # KV sizes are logged only from level 4 on
        argv += ["--cache-ram", "0"]
        argv += device_arguments(devices)
        argv += self.variant_arguments(launch.variant, SERVER_SWITCHES)
        if "rope_scaling" in launch.variant:
            argv += rope_arguments(launch)
        if launch.draft:
            argv += ["-md", launch.draft.path]
            argv += device_arguments(devices, flag="-devd")
            if "draft-simple" in self._server_says("--help"):
                argv += ["--spec-type", "draft-simple"]
        return [*argv, *launch.named.arguments]

    def _cpu_features(self) -> list[str] | None:
        # llama-bench does not show them, but the server does before it looks for its
        # model. On a busy machine it may end before its log is written. Answers are
        # remembered, so each further question has another seed.
        arguments = ["--host", "127.0.0.1", "--port", "0", "--model", "/dev/null"]
        for seed in range(FEATURE_QUESTIONS):
            log = self._server_says(*arguments, "--seed", str(seed))
            if (features := cpu_features(log)) is not None:
                return features
        return None

    def _server_says(self, *arguments: str) -> str:
        return self._says("llama-server", *arguments)

    def _says(self, name: str, *arguments: str) -> str:
        program = self.entry.path / name
        if not program.is_file():
            return ""
        return processes.output_of(program, *arguments)


def named_variant_sets(launch: Launch, setting: str) -> bool:
    """Return whether the named variant's arguments set what this setting would."""
    long_names = [option.lower() for option in OPTIONS_OF_VARIANTS.get(setting, ())]
    spellings = {*long_names, *FLAGS_OF_VARIANTS.get(setting, ())}
    return not spellings.isdisjoint(options_of(launch.named.arguments))


def _require_a_free_variant(launch: Launch) -> None:
    """Fail if the host's variables or arguments set what the variant is to change."""
    variables = processes.inherited_variables()
    for setting in launch.variant:
        if named_variant_sets(launch, setting):
            name = launch.variant["variant"]
            raise JobError(f"The job sets {setting}, but so does the variant {name}.")
        for option in OPTIONS_OF_VARIANTS.get(setting, ()):
            if OPTION_VARIABLE + option in variables:
                raise JobError(
                    f"The variant sets {setting}, but so does "
                    f"{OPTION_VARIABLE}{option} in this host's environment."
                )


def _arguments_from_environment() -> list[str]:
    """Return the host's LLAMA_ARG_ variables, which the server reads, as arguments."""
    arguments = []
    for name, value in sorted(processes.inherited_variables().items()):
        option = name.removeprefix(OPTION_VARIABLE)
        if option != name and option not in OWN_OPTIONS:
            arguments.append(f"--{option.lower().replace('_', '-')}={value}")
    return arguments
