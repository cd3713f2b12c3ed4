"""A shared card and a swap go from a request to their pages, on real llama.cpp."""

import pytest
from playwright.sync_api import expect

from tests.conftest import SMOL
from tests.support.running_site import RunningSite

pytestmark = pytest.mark.slow


def test_sharing_swapping_and_a_warm_wait(tmp_path, smol_job, page):
    with RunningSite(tmp_path / "home", "--empty") as site:
        site.sign_in(page, "/requests/new/")
        beside = f"{SMOL}:Q4_0"

        passes = measure(site, page, "coresidency", beside=beside, output_tokens="12")
        assert [record["quant"] for record in passes] == ["Q8_0", "Q4_0"]
        expect(page.locator("#verdict")).to_contain_text("No watts were sampled")
        assert first_figure(page) == pytest.approx(total_together(passes), rel=0.01)

        [record] = measure(site, page, "swap", beside=beside)
        cold, warm, change = record["starts"]
        # Another test may have the file mapped, and then no start is cold.
        timed = [start for start in (cold, warm, change) if start["exchange"]]
        assert (cold in timed) == (cold["resident_share"] <= 0.01)
        times = [float(text) for text in figures(page).all_inner_texts()]
        assert times == pytest.approx([seconds(start) for start in timed], abs=0.011)

        [record] = measure(site, page, "depth", depth="160", output_tokens="8")
        [request] = record["batches"][-1]["exchanges"]
        assert request["cached_tokens"] > 0.8 * request["prompt_tokens"]
        page.locator("select[name=curve]").select_option("warm")
        wait_s = request["first_token_s"] - request["sent_s"]
        expect(page.locator("#grid")).to_contain_text("Warm wait")
        shown = page.locator("[aria-labelledby=grid] .figure").inner_text()
        assert float(shown.removesuffix("s")) == pytest.approx(wait_s, rel=0.06)
        assert site.command("verify").returncode == 0


def measure(site, page, protocol, **options):
    """Request it, go to its answer, and return its receipt's passes."""
    page.goto(f"{site.url}/requests/new/?protocol={protocol}")
    page.get_by_label("Model", exact=False).first.fill(SMOL)
    page.get_by_label("Quant").fill("Q8_0")
    page.get_by_text("Change the workload").click()
    for name, value in (options | {"repetitions": "1"}).items():
        page.locator(f"#settings [name$={name}]").fill(value)
    page.get_by_role("button", name="Send the request").click()
    expect(page.locator("#status")).to_have_text("Done", timeout=240_000)
    page.get_by_role("link", name="What this run shows").first.click()
    page.wait_for_url("**/*run_id=*")
    run_id = page.url.rpartition("=")[2]
    return site.get(f"/api/v1/runs/{run_id}/receipt/").json()["passes"]


def figures(page):
    return page.locator("#verdict .figure")


def first_figure(page):
    return float(figures(page).first.inner_text())


def total_together(passes):
    lanes = [record["phases"][2]["batch"]["exchanges"] for record in passes]
    begin = max(lane[0]["ended_s"] for lane in lanes)
    end = min(lane[-1]["ended_s"] for lane in lanes)
    total = 0
    for lane in lanes:
        kept = [one for one in lane if begin <= one["sent_s"] and one["ended_s"] <= end]
        tokens = sum(one["output_tokens"] for one in kept)
        total += tokens / (kept[-1]["ended_s"] - kept[0]["sent_s"])
    return total


def seconds(start):
    return start["stop_s"] + start["exchange"]["first_token_s"] - start["launched_s"]
