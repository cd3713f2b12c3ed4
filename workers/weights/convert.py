"""Makes a GGUF file from safetensors.

Ollama converts, with no PyTorch and no model code, and llama.cpp quantizes.
"""

import tempfile
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from workers.contract import CONVERTIBLE_QUANTS
from workers.core.config import HostConfig
from workers.core.errors import JobError
from workers.core.progress import Tracker
from workers.engines import find_engine
from workers.engines.ollama import Ollama
from workers.system import processes
from workers.weights import hub
from workers.weights.cache import make_room


class Conversion(NamedTuple):
    path: Path
    tools: str  # the names and builds of those that made it


def convert(
    repository: hub.Repository, quant: str, config: HostConfig, tracker: Tracker
) -> Conversion:
    """Return the quantized file, which is made once and then kept in the cache."""
    quant = quant.upper()
    if quant not in CONVERTIBLE_QUANTS:
        raise JobError(
            f"{repository.name} has only safetensors, and {quant} cannot be made from "
            f"them. These can: {', '.join(CONVERTIBLE_QUANTS)}."
        )
    folder = repository.folder(config.cache) / "converted"
    target = folder / f"{repository.name.split('/')[1]}-{quant}.gguf"
    tools_file = target.with_suffix(".tools")
    make_room(config, folder.parent, 0)
    folder.mkdir(exist_ok=True)
    with FileLock(folder / ".lock"):
        if not target.exists():
            source = hub.download(repository, repository.safetensors(), config, tracker)
            with tempfile.TemporaryDirectory(dir=config.scratch) as scratch:
                made = Path(scratch) / target.name
                tools_file.write_text(_make(source, made, quant, config, tracker))
                make_room(config, folder.parent, made.stat().st_size)
                made.replace(target)
    return Conversion(target, tools_file.read_text())


def _make(
    source: Path, target: Path, quant: str, config: HostConfig, tracker: Tracker
) -> str:
    """Write the quantized file, and return the names of the tools that made it."""
    ollama = find_engine("Ollama", config, tracker)
    llama_cpp = find_engine("llama.cpp", config, tracker)
    assert isinstance(ollama, Ollama)
    tracker.report("Converting the safetensors to GGUF")
    with ollama.daemon(target.parent, tracker) as daemon:
        daemon.create(source, tracker)
    unquantized = max((target.parent / "blobs").iterdir(), key=_size_if_gguf)
    tracker.report(f"Quantizing to {quant}")
    quantized = processes.run(
        [llama_cpp.program("llama-quantize"), unquantized, target, quant], tracker
    )
    if quantized.exit_code:
        raise processes.failure_of(quantized)
    return f"Ollama {ollama.build()}, llama-quantize {llama_cpp.build()}"


def _size_if_gguf(blob: Path) -> int:
    with blob.open("rb") as file:
        return blob.stat().st_size if file.read(4) == b"GGUF" else 0
