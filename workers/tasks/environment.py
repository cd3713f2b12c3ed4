"""The harnesses' own Python environment, installed into the cache on first use."""

import hashlib
import json
import re
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from uv import find_uv_bin

from workers.core.config import HostConfig
from workers.core.errors import JobError, TransientError
from workers.core.progress import Tracker
from workers.system import processes
from workers.system.locks import holding

REQUIREMENTS = Path(__file__).with_name("requirements.txt")
RUNNER = Path(__file__).with_name("runner")
RUNNER_VARIABLES = {
    "DO_NOT_TRACK": "1",
    "HF_HUB_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "NO_PROXY": "127.0.0.1",
    "no_proxy": "127.0.0.1",
    "PYTHONHASHSEED": "0",  # or a generator that walks a set would give other tasks
    "PYTHONWARNINGS": "ignore",
}


def release_of(package: str) -> str:
    """Return a package's name with its pinned version."""
    [version] = re.findall(
        rf"^{package}==(\S+)", REQUIREMENTS.read_text(), re.MULTILINE
    )
    return f"{package} {version}"


def folder_of(config: HostConfig) -> Path:
    pins = REQUIREMENTS.read_bytes() + sys.implementation.cache_tag.encode()
    return config.cache / "harnesses" / hashlib.sha256(pins).hexdigest()[:12]


def is_installed(config: HostConfig) -> bool:
    folder = folder_of(config)
    return (folder / ".complete").exists() and (folder / "bin" / "python").exists()


def obtainable(config: HostConfig) -> bool:
    return config.install_harnesses or is_installed(config)


def obtain(config: HostConfig, tracker: Tracker) -> Path:
    """Return the environment's Python, after installing it if need be."""
    if not obtainable(config):
        raise JobError(
            "This protocol needs Inspect AI, smolagents and reasoning-gym, and this "
            "host's config has install_harnesses off."
        )
    folder = folder_of(config)
    if not is_installed(config):
        folder.parent.mkdir(parents=True, exist_ok=True)
        lock = folder.with_suffix(".lock")
        with holding(lock, tracker, waiting_for="another install of the harnesses"):
            if not is_installed(config):
                _install(folder, tracker)
    return folder / "bin" / "python"


def _install(folder: Path, tracker: Tracker) -> None:
    tracker.report("Installing Inspect AI, smolagents and reasoning-gym from PyPI")
    shutil.rmtree(folder, ignore_errors=True)  # what an interrupted install left
    steps: list[processes.Argv] = [
        ["venv", "--no-project", "--python", sys.executable, folder],
        ["pip", "install", "--python", folder, "--no-deps", "-r", REQUIREMENTS],
    ]
    for step in steps:
        argv: processes.Argv = [find_uv_bin(), "--quiet", "--no-cache", *step]
        done = processes.run(argv, tracker, {"UV_SYSTEM_CERTS": "1"})
        if done.exit_code:
            cause = processes.failure_of(done)
            raise TransientError(f"Could not install the harnesses. {cause}")
    (folder / ".complete").touch()


@contextmanager
def running(
    python: Path, scratch: Path, step: str, order: Mapping[str, object]
) -> Iterator[processes.Process]:
    """Start one of the runner's modules. Whatever it writes stays in the scratch."""
    home = scratch / "harnesses"
    # A copy, since the folder that holds the original has this worker's packages too.
    shutil.copytree(RUNNER, home / "runner", dirs_exist_ok=True)
    (home / "order.json").write_text(json.dumps(order))
    folders = ["HOME", "PYTHONPATH", "XDG_CACHE_HOME", "XDG_DATA_HOME"]
    variables = RUNNER_VARIABLES | dict.fromkeys(folders, str(home))
    argv: processes.Argv = [python, "-P", "-m", "runner", step, home / "order.json"]
    with processes.started(argv, variables) as process:
        yield process
