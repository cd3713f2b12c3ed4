"""A host's config and sensors, and a way to measure on it."""

from typing import NamedTuple

import pytest

from results.core.records import RunData
from results.publishing.importing import read_file
from tests.support.cards import add_amd_card
from workers.contract import JobSpec, Receipt
from workers.core.config import HostConfig
from workers.core.progress import Tracker
from workers.measuring.measure import measure
from workers.system import sampling


@pytest.fixture
def config(tmp_path):
    return HostConfig(home=tmp_path / "home", cache=tmp_path / "cache")


@pytest.fixture(autouse=True)
def brief_load_readings(monkeypatch):
    monkeypatch.setattr(sampling, "QUIET_WINDOW_S", 0.02)


@pytest.fixture
def amd_card(tmp_path):
    """Return a sensor folder that is laid out as the kernel does it."""
    return add_amd_card(tmp_path / "drm", 1, "Radeon Test", watts=149, limit_w=150)


class Measurement(NamedTuple):
    receipt: Receipt
    runs: list[RunData]  # as the site reads them from the receipt


def measured(job, config, **changes):
    """Carry out the job. A change that is no field of a job becomes a setting."""
    fields = {}
    settings = {}
    for name, value in changes.items():
        if name in JobSpec.model_fields and name not in ("variant", "beside"):
            fields[name] = value
        else:
            settings[name] = value
    job = job.model_copy(update={**fields, "options": settings})

    content = measure(job, config, Tracker())

    assert str(config.cache).encode() not in content
    runs = list(read_file("receipt", content).of(RunData))
    return Measurement(Receipt.model_validate_json(content), runs)


def by_metric(run):
    return {figure.metric: figure for figure in run.figures}


def cause_of_the_gap(measurement):
    """Return why an experiment's one variant did not run, where its baseline did."""
    baseline, variant = measurement.runs
    assert any(figure.outcome == "ok" for figure in baseline.figures)
    [gap] = variant.figures
    assert gap.outcome == "failed"
    return gap.note
