"""The gate and a later recheck read the same of a figure."""

import pytest

from results.models import FigureVersion, Run
from results.publishing.check_inputs import InputLoader, inputs_of_run
from tests.support.builders import load
from tests.support.files import FIXTURES

pytestmark = pytest.mark.django_db


@pytest.fixture
def run():
    load((FIXTURES / "version-1" / "receipt.json").read_bytes())
    return Run.objects.get()


def test_stored_figures_give_the_same_inputs_as_those_in_memory(run):
    in_memory = inputs_of_run(run, run.versions.latest_versions())
    assert len(in_memory) == 3
    assert InputLoader().load(FigureVersion.objects.all()) == in_memory


def test_an_input_has_the_facts_of_its_run(run):
    Run.objects.update(details={"Parameters": "7.6B"})
    figure, *_ = InputLoader().load(FigureVersion.objects.all())
    assert figure.receipt_params_b == 7.6
    assert figure.weights_bytes == run.weights.size_bytes
    assert figure.evidence == run.evidence
    assert figure.from_worker
