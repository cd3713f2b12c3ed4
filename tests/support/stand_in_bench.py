"""Plays llama-bench. It decodes at 10 tok/s a thread, and needs only Python itself."""

import json
import os
import signal
import sys
from statistics import stdev

LISTED = "  {0}: Some GPU (24102 MiB, 16113 MiB free)"
USING = "using device {0} (Some GPU) ({1}) - 16112 MiB free"


def install(folder, build="aaaaaaa", devices=None):
    """Write a build into the folder. `devices` gives addresses by device name."""
    folder.mkdir(parents=True, exist_ok=True)
    given = json.dumps(devices or {})
    scripts = {
        "llama-bench": f'exec "{sys.executable}" -IS "{__file__}" \'{given}\' "$@"',
        "llama-server": f'echo "version: 1 ({build}) system_info: AVX = 1 AVX2 = 1"',
    }
    for program, script in scripts.items():
        (folder / program).write_text(f"#!/bin/sh\n{script}\n")
        (folder / program).chmod(0o755)
    return folder


def values_of(flag):
    return [sys.argv[at + 1] for at, word in enumerate(sys.argv) if word == flag]


def row(prompt, output, threads):
    noise = float(os.environ.get("STAND_IN_NOISE", 0)) if output else 0
    speed = int(threads) * (100 if prompt else 10) * float(os.environ.get("BOOST", 1))
    [repetitions] = values_of("-r")
    samples = [speed * (1 + noise * (-1) ** at) for at in range(int(repetitions))]
    mean = sum(samples) / len(samples)
    spread = {"samples_ts": samples, "stddev_ts": stdev(samples) if samples[1:] else 0}
    return {"n_prompt": prompt, "n_gen": output, "avg_ts": mean, **spread}


def main(devices):
    if "-r" not in sys.argv:
        print("--list-devices", *map(LISTED.format, devices), sep="\n")
        print(*(USING.format(*each) for each in devices.items()), file=sys.stderr)
        return
    if os.environ.get("STAND_IN_FAILS_AT") in (values_of("-t") or ["2"]):
        if os.environ.get("STAND_IN_HANGS"):
            signal.pause()
        if number := os.environ.get("STAND_IN_SIGNAL"):
            os.kill(os.getpid(), int(number))
        sys.exit(os.environ.get("STAND_IN_SAYS", "error: out of memory"))
    rows = []
    for threads in values_of("-t") or [2]:
        rows += [row(int(n), 0, threads) for n in values_of("-p") if int(n)]
        rows += [row(0, int(n), threads) for n in values_of("-n") if int(n)]
    print(json.dumps(rows))


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
