"""What programs that map one file take between them."""

import subprocess
import sys
from contextlib import ExitStack

import psutil
import pytest

from workers.system.resident_memory import bytes_held

SIZE = 64 * 2**20
MAPS_A_FILE = """
import mmap, sys
with open(sys.argv[1]) as file:
    weights = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
print(sum(weights[::4096]), flush=True)
sys.stdin.read()
"""


@pytest.mark.skipif(not psutil.LINUX, reason="Only Linux tells mappings apart.")
def test_a_mapped_file_counts_once_and_in_full(tmp_path):
    weights = tmp_path / "weights"
    weights.write_bytes(b"w" * SIZE)
    argv = [sys.executable, "-IS", "-c", MAPS_A_FILE, weights]
    with ExitStack() as programs:
        pids = []
        for _ in range(3):
            program = subprocess.Popen(
                argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE
            )
            programs.enter_context(program).stdout.readline()
            pids.append(program.pid)

        assert SIZE < bytes_held(pids[:1]) < bytes_held(pids) < 2 * SIZE
