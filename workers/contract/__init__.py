"""What the site and its workers share. The site imports only what is named here."""

from workers.contract.builds import build_names, goes_by, usual_build
from workers.contract.deriving.configs import CONFIG_KEYS, PARALLEL_SIZES
from workers.contract.deriving.figures import Point, llama_bench_point, near
from workers.contract.deriving.intervals import Summary, paired_margin, unpaired_margin
from workers.contract.deriving.rules import RULES
from workers.contract.deriving.runs import Derived, derive, evidence_of_runs
from workers.contract.deriving.scoring import Verdict, answer_given, verdict_of
from workers.contract.deriving.starts import CHANGE_PREFIX
from workers.contract.deriving.throttling import (
    readings_during,
    reasons_for_slowing,
    throttling_of,
)
from workers.contract.deriving.trials import (
    PART_SEPARATOR,
    part_and_tasks,
    wilson_interval,
)
from workers.contract.gguf_names import (
    files_of_quant,
    model_and_quant,
    model_files,
    model_of_repository,
    name_and_quant,
)
from workers.contract.messages import (
    EMBEDDED_BROKER_FILE,
    MAX_RECEIPT_BYTES,
    POLL_S,
    QUANT_PATTERN,
    REPOSITORY_PATTERN,
    WAKE_TASK,
    WORKER_STOPPED,
    Abilities,
    ClaimRequest,
    EngineBuild,
    Failure,
    FoundWeights,
    Gpu,
    HostReport,
    JobSpec,
    Machine,
    NamedModel,
    Offer,
    Progress,
    SuitePrompt,
    Welcome,
    embedded_broker,
)
from workers.contract.receipt import (
    RECEIPT_FORMAT,
    Exchange,
    Pass,
    Receipt,
    Trial,
    TrialSet,
)
from workers.contract.safetensors_names import tensor_files
from workers.contract.shapes.gguf_header import read_gguf_header
from workers.contract.shapes.of_gguf import shape_of_gguf
from workers.contract.shapes.of_safetensors import read_tensors, shape_of_safetensors
from workers.contract.shapes.shape import Shape, one_line
from workers.contract.specs import (
    AS_PUBLISHED,
    DEFAULT_ENGINE,
    ENGINE_SPECS,
    ENGINES,
    MAX_ROUNDS,
    PROTOCOL_OPTIONS,
    PROTOCOL_SPECS,
    SPEEDS,
    VARIANTS,
    Capability,
    Protocol,
    ProtocolSpec,
    as_settings,
    default_quant,
    explain,
    option_values,
    read_settings,
)
from workers.contract.specs.abilities import FIRST_RELEASE, declared_abilities
from workers.contract.specs.beside import models_beside, named_model
from workers.contract.specs.declared import Declared, declared_in
from workers.contract.specs.log_readers import backend_named
from workers.contract.specs.settings import AUTO
from workers.contract.specs.task_options import BARE, GENERATED_TASKS
from workers.contract.specs.variants import (
    MAX_VARIANTS,
    asks_for_the_cpu,
    values_of,
    variants_of,
)

__all__ = [
    "AS_PUBLISHED",
    "AUTO",
    "BARE",
    "CHANGE_PREFIX",
    "CONFIG_KEYS",
    "DEFAULT_ENGINE",
    "EMBEDDED_BROKER_FILE",
    "ENGINES",
    "ENGINE_SPECS",
    "FIRST_RELEASE",
    "GENERATED_TASKS",
    "MAX_RECEIPT_BYTES",
    "MAX_ROUNDS",
    "MAX_VARIANTS",
    "PARALLEL_SIZES",
    "PART_SEPARATOR",
    "POLL_S",
    "PROTOCOL_OPTIONS",
    "PROTOCOL_SPECS",
    "QUANT_PATTERN",
    "RECEIPT_FORMAT",
    "REPOSITORY_PATTERN",
    "RULES",
    "SPEEDS",
    "VARIANTS",
    "WAKE_TASK",
    "WORKER_STOPPED",
    "Abilities",
    "Capability",
    "ClaimRequest",
    "Declared",
    "Derived",
    "EngineBuild",
    "Exchange",
    "Failure",
    "FoundWeights",
    "Gpu",
    "HostReport",
    "JobSpec",
    "Machine",
    "NamedModel",
    "Offer",
    "Pass",
    "Point",
    "Progress",
    "Protocol",
    "ProtocolSpec",
    "Receipt",
    "Shape",
    "SuitePrompt",
    "Summary",
    "Trial",
    "TrialSet",
    "Verdict",
    "Welcome",
    "answer_given",
    "as_settings",
    "asks_for_the_cpu",
    "backend_named",
    "build_names",
    "declared_abilities",
    "declared_in",
    "default_quant",
    "derive",
    "embedded_broker",
    "evidence_of_runs",
    "explain",
    "files_of_quant",
    "goes_by",
    "llama_bench_point",
    "model_and_quant",
    "model_files",
    "model_of_repository",
    "models_beside",
    "name_and_quant",
    "named_model",
    "near",
    "one_line",
    "option_values",
    "paired_margin",
    "part_and_tasks",
    "read_gguf_header",
    "read_settings",
    "read_tensors",
    "readings_during",
    "reasons_for_slowing",
    "shape_of_gguf",
    "shape_of_safetensors",
    "tensor_files",
    "throttling_of",
    "unpaired_margin",
    "usual_build",
    "values_of",
    "variants_of",
    "verdict_of",
    "wilson_interval",
]
