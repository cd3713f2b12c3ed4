"""The figures as JSON and as a results sheet, which must import again unchanged."""

import pytest
from django.core.management import call_command
from django.db import transaction
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from results.core.points import point_of
from results.core.records import FigureData, RunData
from results.core.vocabulary.flags import FLAGS
from results.core.vocabulary.metrics import METRICS
from results.models import Correction, Run, Source
from results.publishing.importing import SAMPLE_FOLDER, import_files, read_file
from tests.results.conftest import exported, listed
from tests.support.builders import load, sheet

pytestmark = pytest.mark.django_db


def test_as_of_takes_any_offset(client, figure_id):
    assert len(listed(client, as_of="2771-05-19T15:12:48+19:55")) == 1


def test_a_whole_lab_is_adopted_and_its_export_adds_nothing(client):
    call_command("import_results", *SAMPLE_FOLDER.glob("*.csv"), "--adopt", "st4ts")
    assert Run.objects.filter(source__kind="lab").count() == 251
    assert Correction.objects.count() == 7
    assert not Source.objects.filter(name="ST4TS").exists()
    assert len(load(exported(client)).known_runs) == 313


WORDS = st.text(st.sampled_from("ab Z9é=+-@'\",;|\n"), max_size=12).map(str.strip)
COUNTS = st.none() | st.integers(0, 2**31 - 1)
VALUES = st.integers(0, 6).flatmap(lambda places: st.decimals(0, 10**6, places=places))
FIGURES = st.builds(
    FigureData,
    metric=st.sampled_from(list(METRICS)),
    value=VALUES,
    qualifier=st.sampled_from(["", "about", "at_least"]),
    stddev=st.none() | st.floats(0, 1e6),
    samples=st.lists(st.floats(0, 1e6), max_size=3),
    percentiles=st.dictionaries(st.sampled_from(["p50", "p99"]), st.floats(0, 1e6)),
    depth=COUNTS,
    n=COUNTS,
    flags=st.lists(st.sampled_from(list(FLAGS)), max_size=2),
    scenario=WORDS.filter(lambda text: "\n" not in text),
    note=WORDS,
)


@settings(
    derandomize=True,
    max_examples=60,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
@given(st.lists(FIGURES, min_size=1, max_size=4, unique_by=point_of))
def test_export_then_import_is_the_identity(client, figures):
    run = RunData(
        source="Acme",
        run="r2",
        model="=Tiny, 8B",
        hardware="Card A",
        config="a=b",
        figures=figures,
    )
    file = read_file("first", sheet({"source": "Another"}))
    file.add(run)
    with transaction.atomic():
        import_files([file], actor="test")
        content = exported(client)
        transaction.set_rollback(True)
    assert list(read_file("again", content).of(RunData))[-1] == run
