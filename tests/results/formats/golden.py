"""Records what each version of each format reads from the same files.

After adding a sample or a format, or raising a version, run
`python -m tests.results.formats.golden`. It never changes what it has recorded.
"""

import json

from django.utils.text import slugify

from results import formats
from results.core.records import Notice
from results.formats.base import ImportOptions, Upload
from tests.support.files import FIXTURES

GOLDEN = FIXTURES / "golden"
CAPTURES = [
    "guidellm.json",
    "llama-bench_Q8_0.csv",
    "llama-bench_Q8_0.json",
    "llama-bench_Q8_0.jsonl",
    "llama-bench_Q8_0.md",
    "llama-bench_Q8_0_pg_fa_kvq8_r1.json",
    "llama-bench_fail_second_model.stdout",
    "llama-benchy.json",
    "llama-benchy.md",
    "ollama_cache_repeat.json",
    "ollama_generate_stream.ndjson",
    "ollama_run_verbose.stderr",
    "profile_export_aiperf.csv",
    "profile_export_aiperf.json",
    "inputs/bench-and-batched.md",
    "inputs/cuda-failed-to-start.md",
    "inputs/llama-server-answer.json",
    "inputs/llama-server-timings.txt",
    "inputs/lm-studio-stats.json",
    "inputs/ngl0-three-builds.md",
    "inputs/ollama-cached-count.json",
    "inputs/ollama-chat-turns.txt",
    "inputs/sglang-claimed-length.txt",
    "inputs/sweep.jsonl",
    "inputs/two-drivers-one-run.md",
    "version-1/receipt.json",
    "version-2/receipt.json",
]


def recording_of(file_format):
    return GOLDEN / f"{slugify(file_format.name)}-v{file_format.version}.json"


def upload_of(name):
    return Upload((FIXTURES / name).read_bytes(), ImportOptions())


def records_in(name, file_format):
    """Return what `verify` depends on. Warnings are free to change."""
    items = formats.read(upload_of(name), file_format)
    return [item.stated() for item in items if not isinstance(item, Notice)]


def samples():
    inputs = sorted(f"golden/inputs/{path.name}" for path in GOLDEN.glob("inputs/*"))
    return CAPTURES + inputs


def record_what_is_new():
    for name in samples():
        file_format = formats.recognise(upload_of(name))
        path = recording_of(file_format)
        recording = json.loads(path.read_text()) if path.exists() else {}
        if name not in recording:
            recording[name] = records_in(name, file_format)
            path.write_text(json.dumps(recording, indent=1) + "\n")
            print(f"Recorded {name} in {path.name}.")


if __name__ == "__main__":
    record_what_is_new()
