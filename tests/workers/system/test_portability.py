"""A worker needs Linux only in a few modules, and knows a Mac by its chip."""

import platform
import re
from pathlib import Path

import pytest

import workers
from workers.system import linux, macos
from workers.system.devices import usual_devices
from workers.system.machine import describe_machine

ONLY_ON_LINUX = re.compile(
    r"""["']/(proc|sys|dev/shm)\b|\.so["'.]|linux-(64|aarch64)|prctl|inotify"""
    r"|os\.(posix_f|sched_|pidfd|memfd|eventfd|O_DIRECT|O_TMPFILE|waitid|getrandom)"
    r"|select\.epoll|cpu_affinity|\.io_counters|psutil\.sensors_|\.rlimit\("
)
MAY_NEED_LINUX = {
    "system/linux.py",
    "system/linux_orphans.py",
    "system/storage.py",  # which knows fewer kinds elsewhere
    "compiling/kernels.py",  # which does nothing elsewhere
    "core/config.py",  # for the default of drm_folder, which may be missing
}
SYSCTL = """#!/bin/sh
case "$2" in
    machdep.cpu.brand_string) echo "Apple M4 Max" ;;
    hw.optional.neon) echo 1 ;;
    *) echo "sysctl: unknown oid '$2'" >&2; exit 1 ;;
esac
"""


def test_only_the_named_modules_need_linux():
    root = Path(workers.__file__).parent
    needing_it = set()
    for path in root.rglob("*.py"):
        if ONLY_ON_LINUX.search(path.read_text()):
            needing_it.add(path.relative_to(root).as_posix())
    assert needing_it - MAY_NEED_LINUX == set()


@pytest.fixture
def mac(config, tmp_path, monkeypatch):
    sysctl = tmp_path / "sysctl"
    sysctl.write_text(SYSCTL)
    sysctl.chmod(0o755)
    monkeypatch.setattr(macos, "SYSCTL", sysctl)
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    monkeypatch.setattr(platform, "machine", lambda: "arm64")
    monkeypatch.setattr(linux, "CPU_INFO", tmp_path / "missing")
    config.drm_folder = tmp_path / "missing"
    return config


def test_a_mac_is_described_by_its_chip(mac):
    machine = describe_machine(mac)

    assert (machine.cpu, machine.cpu_features) == ("Apple M4 Max", ["NEON"])
    [gpu] = machine.gpus
    assert (gpu.name, gpu.memory_gib) == ("Apple M4 Max", machine.memory_gib)
    [device] = usual_devices(mac)
    assert str(device) == "Apple M4 Max, with no power reading"
