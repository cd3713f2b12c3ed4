"""Small inputs for the product's own entry points."""

import csv
import io

from django.db import connection

from results.corrections.actions import apply_correction
from results.corrections.request import CorrectionRequest
from results.models import FigureVersion
from results.publishing.importing import import_files, read_file
from results.verifying.replay import Replay
from results.verifying.tables import verify_site
from tests.support.files import FIXTURES
from tests.support.machine import MACHINE
from workers import contract
from workers.contract.receipt import Command, WeightsFile, WeightsUsed

USUAL_ROW = {
    "source": "Acme",
    "run": "r1",
    "model": "Tiny 8B",
    "hardware": "Card A",
    "engine": "llama.cpp",
    "engine_build": "abc",
    "quant": "Q4_K_M",
    "protocol": "bench",
    "date": "2026-08-11",
    "metric": "decode_tps",
    "value": "50.0",
}


def table(rows):
    """Return dictionaries as the bytes of a CSV file, with a column for every key."""
    columns = {}
    for row in rows:
        columns |= dict.fromkeys(row)
    out = io.StringIO()
    writer = csv.DictWriter(out, list(columns))
    writer.writeheader()
    writer.writerows(rows)
    return out.getvalue().encode()


def sheet(*rows):
    """Return a results sheet. Each row gives only how it differs from USUAL_ROW."""
    if not rows:
        return table([USUAL_ROW])
    return table([USUAL_ROW | row for row in rows])


def load(*contents):
    """Import files, given as their bytes."""
    files = [read_file("test.csv", content) for content in contents]
    return import_files(files, actor="test")


def publish_raw(*rows):
    """Import a sheet's rows as a tool's output, which the gate may quarantine."""
    file = read_file("tool.csv", sheet(*rows))
    file.provenance.evidence = "raw"
    return import_files([file], actor="test")


def figure(**filters):
    """Return the latest version of the one figure that matches."""
    return FigureVersion.objects.latest_versions().get(**filters)


def receipt(job, build="3c585b3", backend="CPU", **fields):
    """Return the bytes of a worker's receipt around captured llama-bench output."""
    file = WeightsFile(name="tiny.gguf", size_bytes=145_007_456, sha256="ab" * 32)
    command = Command(
        argv=["llama-bench", "-m", "tiny.gguf"],
        exit_code=0,
        stdout=(FIXTURES / "llama-bench_Q8_0.json").read_text(),
        stderr="",
    )
    record = {
        "engine": contract.EngineBuild(name="llama.cpp", build=build, backend=backend),
        "quant": job.quant,
        "weights": WeightsUsed(
            quant=job.quant, files=[file], sha256=file.sha256, parameters=134_515_008
        ),
        "commands": [command],
        **fields,
    }
    passes = [contract.Pass(**record, variant={})]
    if job.variant:
        passes.append(contract.Pass(**record, variant=job.variant))
    made = contract.Receipt(
        worker_version="1",
        job=job,
        machine=MACHINE,
        passes=passes,
        started_at="2026-12-25T03:00:00Z",
        finished_at="2026-12-25T03:01:00Z",
    )
    return made.model_dump_json().encode()


def problems():
    """Return what `benchsite verify` finds."""
    replay = Replay()
    assert verify_site(replay) == []
    return replay.problems


def drop_triggers():
    """Remove the database's guards, so that a test can change what is published."""
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute(
                "SET CONSTRAINTS ALL IMMEDIATE; "
                "DROP FUNCTION IF EXISTS benchsite_refuse CASCADE"
            )
            return
        cursor.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'")
        for (name,) in cursor.fetchall():
            cursor.execute(f"DROP TRIGGER {name}")


def depth_run(name, speeds, **facts):
    """Return the rows of one run, given its decode speed by depth."""
    facts = {"run": name, "protocol": "depth", **facts}
    return [facts | {"depth": depth, "value": speeds[depth]} for depth in speeds]


def correct(action, **fields):
    apply_correction(CorrectionRequest(action, "Checked.", **fields), actor="test")
