"""Files of each format version, which every later release must open.

Add to them; never write them again.
"""

import json

import pytest

from results.core.records import RunData
from results.publishing.importing import read_file
from tests.support.files import FIXTURES
from tests.support.running_site import RunningSite

HEADS = {
    "version-1": "30cd1b913c01a484ed502063e8b30035ebea80de60ed22e03decd13548cb2ed5",
    "version-2": "bdea593b25607d045c77abb1d915f7a6d4cd52a13b5b411efefa15d744009a95",
    "version-2-forecast": (
        "8db069715e0c7b597853b3dde67e2a6e1c8c9dcf30e6e6ee8174ae3ac112e421"
    ),
    "version-2-lab": "858cc318949ae944c0f499250b45f814a9446f9fefdbf1ae58c2ac3c8ab86b6c",
    "version-2-plans": (
        "aa438fd6f77a9841e90f934c32582e81c32e982149a291eed123507a2b90b09e"
    ),
    "version-2-protocols": (
        "aff74dd0921ca46377a4bdb1a4dc3430d265f6cdf5707d583744300131f6542f"
    ),
}
FIGURES = {
    "version-1": {"live_tps": 59.433, "ttft_ms": 183.339, "decode_tps": 70.523},
    "version-2": {"live_tps": 67.751, "ttft_ms": 139.916, "decode_tps": 78.280},
    "version-2-forecast": {"prefill_tps": 341.676342, "decode_tps": 97.532041},
}
SHARED_ROWS = {
    "auth.User": 1,
    "requests_queue.Vote": 1,
    "requests_queue.Attempt": 1,
    "results.Report": 1,
}
ROWS = {
    "version-1": SHARED_ROWS | {"results.Run": 7},
    "version-2": SHARED_ROWS | {"results.Run": 9},
    "version-2-forecast": {
        "results.Run": 1,
        "results.Forecast": 2,
        "results.Repository": 1,
    },
    "version-2-lab": {
        "results.LabProfile": 1,
        "results.NoteImage": 1,
        "results.NoteVersion": 5,
        "requests_queue.Host": 2,
        "requests_queue.Repeat": 1,
        "requests_queue.RoadmapVote": 1,
    },
    "version-2-plans": {"results.Run": 6, "results.SavedPlan": 1, "results.Receipt": 1},
    "version-2-protocols": {
        "results.Run": 11,
        "results.Run_neighbours": 3,
        "requests_queue.Companion": 1,
    },
}
COUNT_ROWS = """
import json
from django.apps import apps
names = {names}
print(json.dumps({{name: apps.get_model(name).objects.count() for name in names}}))
"""


@pytest.mark.parametrize("version", FIGURES)
def test_a_receipt_gives_the_same_figures(version):
    content = (FIXTURES / version / "receipt.json").read_bytes()
    [run] = read_file("receipt.json", content).of(RunData)
    values = {figure.metric: float(figure.value) for figure in run.figures}
    assert values == FIGURES[version]


@pytest.mark.parametrize("version", HEADS)
def test_an_archive_verifies(tmp_path, version):
    site = RunningSite(tmp_path / "home")
    verified = site.command("verify", FIXTURES / version / "archive.zip")
    assert verified.returncode == 0
    assert HEADS[version] in verified.stdout
    assert "Drift" not in verified.stdout


@pytest.mark.parametrize("version", HEADS)
def test_a_backup_restores_whole_and_with_its_head(tmp_path, version):
    site = RunningSite(tmp_path / "home")
    site.command("restore", FIXTURES / version / "backup.zip").check_returncode()
    verified = site.command("verify")
    assert verified.returncode == 0
    assert HEADS[version] in verified.stdout
    assert "Drift" not in verified.stdout
    counted = site.command(
        "shell", "-v0", "-c", COUNT_ROWS.format(names=list(ROWS[version]))
    )
    assert json.loads(counted.stdout) == ROWS[version]
