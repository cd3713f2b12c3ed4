"""A sweep goes from the form to its curve, on real llama.cpp."""

import json
import statistics

import pytest
from playwright.sync_api import expect

from tests.conftest import SMOL
from tests.support.running_site import RunningSite

pytestmark = pytest.mark.slow


def test_a_sweep_is_requested_and_drawn(tmp_path, smol_job, page):
    with RunningSite(tmp_path / "home", "--empty") as site:
        site.sign_in(page, "/requests/new/")
        request_a_sweep(page)
        expect(page.locator("#status")).to_have_text("Done", timeout=240_000)

        query = "?metric=decode_tps&ordering=value"
        figures = site.get(f"/api/v1/figures/{query}").json()["results"]
        by_config = {figure["config"]: figure for figure in figures}
        one_thread = by_config["flash_attention=on threads=1"]
        receipt = site.get(f"/api/v1/runs/{one_thread['run_id']}/receipt/").json()
        speeds = decode_speeds(receipt, {"threads": 1})
        assert (len(figures), len(speeds)) == (3, 2)
        assert one_thread["value"] == pytest.approx(statistics.fmean(speeds), abs=0.01)

        page.goto(f"{site.url}/runs/{one_thread['run_id']}/")
        page.get_by_role("link", name="What the variant changed").click()
        expect(page.locator("main")).to_contain_text("of this sweep")
        expect(page.locator("main")).to_contain_text("2 paired rounds")
        expect(page.locator(".chart .point")).to_have_count(2, timeout=60_000)


def request_a_sweep(page):
    page.get_by_label("Model").fill(SMOL)
    page.get_by_label("Quant").fill("Q8_0")
    page.get_by_text("Change the workload").click()
    page.get_by_label("Prompt tokens").fill("16")
    page.get_by_label("Output tokens").fill("8")
    page.get_by_label("Repetitions").fill("2")
    page.get_by_text("Make it an experiment").click()
    page.get_by_label("threads:").fill("1,2")
    page.get_by_role("button", name="Send the request").click()
    # The site's first request is for the same model.
    page.get_by_role("button", name="Send the request anyway").click()


def decode_speeds(receipt, variant):
    """Return each round's speed, as llama-bench itself printed it."""
    speeds = []
    for record in receipt["passes"]:
        if record["variant"] == variant:
            rows = json.loads(record["commands"][0]["stdout"])
            speeds += [row["avg_ts"] for row in rows if row["n_gen"]]
    return speeds
