"""A release that declares more names still verifies what an earlier one stored."""

import shutil
from pathlib import Path

import pytest

from tests.support.running_site import RunningSite

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
TABLES = {
    "sheet.csv": "model,hardware,engine,metric,value\nTiny,Mac,mlx,decode_tps,50\n",
    "wide.csv": (
        "Model,GPU,Backend,Protocol,Flags,Decode t/s,energy_j\n"
        "Tiny,Mac,MLX,burst,on_battery,51,3\n"
    ),
}
DECLARATIONS = {
    "workers/contract/specs/engines.py": (
        'EngineSpec(name="MLX", driver="", variant=Settings, weights_format="")'
    ),
    "workers/contract/specs/protocols.py": (
        'ProtocolSpec(name="burst", method="", headline=(), options=Settings)'
    ),
    "results/core/vocabulary/metrics.py": 'Metric("energy_j", "", "J", "lower", "")',
    "results/core/vocabulary/flags.py": 'Flag("on_battery", "~", "")',
}
COUNT_MLX = """
from django.test import Client
from workers.contract import ENGINES
figures = Client().get("/api/v1/figures/?engine=MLX", HTTP_HOST="localhost").json()
print("MLX" in ENGINES, figures["count"])
"""


def later_release(folder):
    """Copy the source, and declare an engine, a protocol, a metric and a flag."""
    for package in ("benchsite", "requests_queue", "results", "workers"):
        shutil.copytree(ROOT / package, folder / package)
    opening = "_DECLARED = (\n"
    for name, declaration in DECLARATIONS.items():
        source = (folder / name).read_text()
        assert opening in source
        (folder / name).write_text(source.replace(opening, f"{opening}{declaration},"))
    return str(folder)


def test_declaring_a_name_that_old_rows_use_is_not_tampering(tmp_path, monkeypatch):
    site = RunningSite(tmp_path / "home")
    site.command("migrate").check_returncode()
    for name, content in TABLES.items():
        (tmp_path / name).write_text(content)
        site.command("import_results", tmp_path / name).check_returncode()

    later = later_release(tmp_path / "later")
    monkeypatch.chdir(later)  # Celery puts the working folder first on the path
    verified = site.command("verify", PYTHONPATH=later)
    assert verified.returncode == 0, verified.stderr
    assert "Drift" not in verified.stdout
    found = site.command("shell", "-v0", "-c", COUNT_MLX, PYTHONPATH=later)
    assert found.stdout == "True 1\n"
