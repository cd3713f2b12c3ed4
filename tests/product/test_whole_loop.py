"""Browse, request, measure, publish and correct, with nothing stood in."""

import json

import pytest
from playwright.sync_api import expect

from tests.conftest import SMOL
from tests.support.running_site import RunningSite

pytestmark = pytest.mark.slow


@pytest.fixture(params=["SQLite and the embedded broker", "PostgreSQL and Redis"])
def site(request, tmp_path, smol_job):
    services = {}
    if "Redis" in request.param:
        services["DATABASE_URL"] = request.getfixturevalue("postgresql_url")
        services["REDIS_URL"] = request.getfixturevalue("redis").url
    with RunningSite(tmp_path / "home", **services) as running:
        yield running


def test_the_whole_loop(site, page):
    request_a_measurement(site, page)
    expect(page.locator("#status")).to_have_text("Awaiting approval")

    site.sign_in(page, page.url.removeprefix(site.url))
    page.get_by_role("button", name="Approve").click()
    expect(page.locator("#status")).to_have_text("Done", timeout=240_000)

    figures = site.get("/api/v1/figures/?source=lab&metric=decode_tps").json()
    [decode] = figures["results"]
    assert decode["value"] == speed_in_receipt(site, decode["run_id"])
    assert decode["evidence"] == "measured"

    page.get_by_role("link", name="The run and its receipt").click()
    correct(page, decode["id"], value="1.5", reason="The host was busy.")

    page.get_by_role("button", name="Sign out").click()
    page.get_by_label("A model or your machine").fill("smollm2")
    page.keyboard.press("Enter")
    expect(page.locator("#results tbody tr")).to_have_count(1)
    expect(page.locator("#results del + a")).to_have_text("1.5")
    page.get_by_role("link", name="The lab").click()
    page.get_by_role("link", name="Audit log").click()
    expect(page.locator(".log li", has_text="The host was busy.")).to_have_count(1)


def test_a_request_goes_from_forecast_to_score(tmp_path, smol_job, page):
    with RunningSite(tmp_path / "home", "--empty") as site:
        [machine] = site.get("/api/v1/hardware/").json()["results"]
        site.sign_in(page, f"/hardware/{machine['slug']}/")
        page.get_by_role("link", name="Edit this entry").click()
        page.get_by_label("Bandwidth").fill("60")
        page.get_by_role("button", name="Publish").click()

        page.get_by_role("link", name="Choose", exact=True).click()
        page.get_by_role("link", name="Estimate", exact=True).click()
        page.get_by_label("Machine").fill(machine["name"])
        page.get_by_label("Model").fill(SMOL)
        page.get_by_label("Quant").fill("Q8_0")
        page.get_by_role("button", name="Estimate").click()
        expect(page.locator("#answer")).to_contain_text("tok/s", timeout=120_000)
        page.get_by_role("link", name="Request the real thing").click()
        page.get_by_text("Change the workload").click()
        page.get_by_label("Prompt tokens").fill("16")
        page.get_by_label("Output tokens").fill("8")
        page.get_by_role("button", name="Send the request").click()
        page.get_by_role("button", name="Send the request anyway").click()
        expect(page.locator(".forecast")).to_contain_text("Decode forecast")

        expect(page.locator("#status")).to_have_text("Done", timeout=240_000)
        expect(page.locator(".forecast")).to_contain_text("the forecast was off by")
        page.get_by_role("link", name="See every forecast's score").click()
        expect(page.locator("#verdict")).to_contain_text("of 2 measurements")
        expect(page.locator(".chart .point")).to_have_count(2)
        [model] = site.get("/api/v1/models/").json()["results"]
        assert (model["architecture"], model["layers"]) == ("dense (llama)", 30)
        assert site.command("verify").returncode == 0


def request_a_measurement(site, page):
    page.goto(site.url)
    page.get_by_role("link", name="Request a measurement").click()
    page.get_by_label("Model").fill(SMOL)
    page.get_by_label("Quant").fill("Q8_0")
    page.get_by_text("Change the workload").click()
    page.get_by_label("Prompt tokens").fill("16")
    page.get_by_label("Output tokens").fill("8")
    page.get_by_label("Repetitions").fill("2")
    page.get_by_role("button", name="Send the request").click()
    # The site's first request is for the same model, with another workload.
    page.get_by_role("button", name="Send the request anyway").click()


def speed_in_receipt(site, run_id):
    """Return the generation speed as llama-bench itself printed it."""
    receipt = site.get(f"/api/v1/runs/{run_id}/receipt/").json()
    rows = json.loads(receipt["passes"][0]["commands"][0]["stdout"])
    [generation] = [row for row in rows if row["n_gen"]]
    return generation["avg_ts"]


def correct(page, figure_id, value, reason):
    page.locator(f"#figure-{figure_id}").get_by_role("link", name="Correct").click()
    page.get_by_label("New value").fill(value)
    page.get_by_label("Reason").fill(reason)
    page.get_by_role("button", name="Preview").click()
    page.get_by_role("button", name="Publish").click()
