"""Each task protocol goes from a request to its page, on real llama.cpp."""

import re
from operator import add

import pytest
from playwright.sync_api import expect

from tests.conftest import SMOL
from tests.support.running_site import RunningSite

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def site(tmp_path_factory, smol_job):
    with RunningSite(tmp_path_factory.mktemp("tasks") / "home", "--empty") as running:
        yield running


def measured(site, page, protocol, tick="", **options):
    """Request a measurement, and end on its first run's page. Return the passes."""
    site.sign_in(page, f"/requests/new/?protocol={protocol}")
    page.get_by_label("Model").first.fill(SMOL)
    page.get_by_label("Quant").fill("Q8_0")
    page.get_by_text("Change the workload").click()
    for name, value in options.items():
        page.locator(f"#id_{name}").fill(str(value))
    if tick:
        page.get_by_text("Make it an experiment").click()
        page.get_by_label(tick).check()
    page.get_by_role("button", name="Send the request").click()
    anyway = page.get_by_role("button", name="Send the request anyway")
    expect(anyway.or_(page.locator("#status"))).to_be_visible()
    if anyway.is_visible():
        anyway.click()
    ended = re.compile("Done|Failed")
    expect(page.locator("#status")).to_have_text(ended, timeout=900_000)
    assert page.locator("#status").inner_text() == "Done", page.inner_text("main")
    page.get_by_role("link", name="The run and its receipt").first.click()
    expect(page.locator("#trials")).to_be_visible()
    path = page.url.removeprefix(site.url)
    return site.get(f"/api/v1{path}receipt/").json()["passes"]


def values(site, protocol, metric):
    query = f"protocol={protocol}&metric={metric}&ordering=id"
    return [
        one["value"] for one in site.get(f"/api/v1/figures/?{query}").json()["results"]
    ]


def share_solved(trials):
    """Score numeric answers by their last number, apart from the site's own scoring."""
    solved = 0
    for trial in trials:
        numbers = re.findall(r"-?\d+", trial["answer"] or "")
        has_ended = trial["exchanges"][-1]["finish_reason"] == "stop"
        solved += has_ended and numbers[-1:] == [trial["expected"]]
    return 100 * solved / len(trials)


def total(trials, name):
    return sum(one[name] for trial in trials for one in trial["exchanges"])


def open_its_ranking(page, title):
    page.get_by_role("link", name="What this run shows").click()
    expect(page.get_by_role("heading", level=1)).to_have_text(title)


def test_accuracy(site, page):
    [record] = measured(site, page, "accuracy", tasks=4, output_tokens=24)
    trials = record["trial_sets"][0]["trials"]
    share = share_solved(trials)
    seconds = total(trials, "ended_s") - total(trials, "sent_s")
    live = pytest.approx(total(trials, "output_tokens") / seconds, abs=0.001)
    assert values(site, "accuracy", "accuracy_pct") == [share]
    assert values(site, "accuracy", "live_tps") == [live]

    page.locator(".trial summary").first.click()
    expect(page.locator(".trial pre").first).to_contain_text("6 - 5 + 1 + 7 + 2 =")
    open_its_ranking(page, "Accuracy against speed")
    expect(page.locator("#verdict")).to_contain_text(f"solves {share:g}%")


def test_recall_with_and_without_yarn(site, page):
    options = {"tasks": 1, "output_tokens": 24, "depth": "320,9000", "budget_s": 0.1}
    plain, stretched = measured(site, page, "recall", tick="yarn", **options)
    shares = []
    for record, why in [(plain, "context of 8,192"), (stretched, "the budget is")]:
        retrieval, multi_step, *deep = record["trial_sets"]
        for trials in (retrieval["trials"], multi_step["trials"]):
            assert total(trials, "prompt_tokens") == pytest.approx(320, abs=8)
            shares.append(share_solved(trials))
        causes = [trials["skipped"] + trials["out_of_time"] for trials in deep]
        assert [why in cause for cause in causes] == [True, True]
        shares += [None, None]
    assert stretched["boots"][0]["context"] > 9000
    assert values(site, "recall", "accuracy_pct") == shares

    open_its_ranking(page, "How much context is usable")
    page.get_by_role("link", name="other runs of these tasks").click()
    expect(page.locator("#verdict")).to_contain_text("YaRN")


def test_agent(site, page):
    [record] = measured(site, page, "agent", tasks=1, turns=1, output_tokens=24)
    every = [trials["trials"] for trials in record["trial_sets"]]
    read = [total(trials, "prompt_tokens") for trials in every]
    written = [total(trials, "output_tokens") for trials in every]
    cached = [total(trials, "cached_tokens") for trials in every]
    shares = [100 * part / whole for part, whole in zip(cached, read, strict=True)]
    assert values(site, "agent", "accuracy_pct") == list(map(share_solved, every))
    assert values(site, "agent", "task_tokens") == list(map(add, read, written))
    assert values(site, "agent", "cached_pct") == pytest.approx(shares, abs=0.001)
    assert values(site, "agent", "task_turns") == [1, 2, 1]
    assert any(cached)

    page.get_by_role("link", name="smolagents", exact=True).click()
    expect(page.locator(".trial")).to_contain_text("final_answer")
    open_its_ranking(page, "Models inside agent harnesses")
    expect(page.locator("#verdict")).to_contain_text("called no tool")
    assert site.command("verify").returncode == 0
