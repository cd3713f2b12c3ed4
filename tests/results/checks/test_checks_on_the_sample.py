"""What the checks find in the sample."""

import pytest

from results.checks import CHECKS
from results.models import Finding, Run
from tests.support.builders import figure, problems

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("sample")]


def test_sustained_far_from_bench(api):
    query = {"run": "sustained-016", "metric": "decode_tps"}
    [sustained] = api.get("/api/v1/figures/", query).json()["results"]
    finding = {each["check"]: each for each in sustained["findings"]}["protocols_apart"]
    assert finding["level"] == "warning"
    assert "113.3 sustained is far from 156.4 bench" in finding["message"]


def test_a_speed_that_one_card_cannot_reach(client):
    impossible = figure(
        hardware__name="A10G",
        metric="total_output_tps",
        value__range=(138.65, 138.75),
        concurrency=1,
    )
    [finding] = Finding.objects.standing().filter(figure=impossible.figure_id)
    assert finding.message.endswith("one such card. It would take at least 4.")
    assert finding.message in client.get(impossible.get_absolute_url()).text


def test_the_nine_sweeps_whose_wait_falls():
    findings = Finding.objects.standing().filter(
        check_name="ttft_falls_with_users", figure__versions__concurrency=250
    )
    assert findings.count() == 9
    assert len({finding.run_id for finding in findings}) == 8


@pytest.mark.parametrize(
    ("run", "check", "words"),
    [
        ("suite-001", "parts_against_whole", "70 answers between them"),
        ("depth-003", "runs_disagree", "makes 0.988 GiB, but this says 1.40 GiB"),
        ("depth-004", "wait_against_length", "but this says 56.5 tok/s"),
        ("concurrency-018", "wait_against_length", "at most 420 ms"),
        ("concurrency-010", "wait_against_length", "less than the 34.4 ms"),
        ("bench-024", "hardware_ratio", "1,330 tok/s is 0.50x the 2,670 tok/s"),
        ("bench-075", "hardware_ratio", "927 tok/s is 1.23x the 756 tok/s"),
        ("sustained-016", "hardware_ratio", "113.3 tok/s is 1.09x"),
    ],
)
def test_the_sources_inconsistencies_are_found(run, check, words):
    findings = Finding.objects.standing().filter(run__key=run, check_name=check)
    assert any(words in finding.message for finding in findings)


def test_few_runs_carry_a_finding():
    assert len({finding.run_id for finding in Finding.objects.standing()}) <= 40


def test_no_run_is_quarantined():
    assert Run.objects.public().count() == 313


def test_every_check_is_explained(client):
    page = client.get("/method/").text
    assert [name for name in CHECKS if f">{name}<" not in page] == []


def test_the_sample_verifies():
    assert problems() == []
