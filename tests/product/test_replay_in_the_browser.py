"""A prompt goes from the form's controls to its replay, on real llama.cpp."""

import pytest
from playwright.sync_api import expect

from tests.conftest import SMOL
from tests.support.running_site import RunningSite

pytestmark = pytest.mark.slow


def test_a_prompt_is_requested_and_replayed(tmp_path, smol_job, page):
    with RunningSite(tmp_path / "home", "--empty") as site:
        site.sign_in(page, "/requests/new/")
        request_a_prompt(page)
        expect(page.locator("#status")).to_have_text("Done", timeout=240_000)
        page.clock.install(time=0)
        page.get_by_role("link", name="The run and its receipt").click()
        expect(page.get_by_text("This is a recording.")).to_be_visible()
        receipt = site.get(f"/api/v1{page.url.removeprefix(site.url)}receipt/").json()

        [exchange] = receipt["passes"][0]["batches"][0]["exchanges"]
        chunks = exchange["stream"]
        assert "".join(chunk["text"] for chunk in chunks) == exchange["answer"]
        wait_s = exchange["first_token_s"] - exchange["sent_s"]
        assert chunks[0]["after_s"] == pytest.approx(wait_s, abs=1e-4)
        assert_it_plays(page, chunks)


def request_a_prompt(page):
    page.get_by_label("Model").fill(SMOL)
    page.get_by_label("Quant").fill("Q8_0")
    page.get_by_text("Change the workload").click()
    page.get_by_label("Context lengths").fill("64")

    # What is typed while the new controls are on their way must survive them.
    held = []
    page.route("**/requests/new/", lambda route: held.append(route), times=1)
    with page.expect_request("**/requests/new/"):
        page.get_by_label("Protocol").select_option("prompt")
    page.get_by_label("Output tokens").fill("24")
    held[0].continue_()
    expect(page.locator("#kept")).to_contain_text("depth=64")
    expect(page.get_by_label("Output tokens")).to_have_value("24")

    page.get_by_label("Prompt:").fill("Tell a long story about a fox.")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")


def assert_it_plays(page, chunks):
    page.clock.pause_at(1000)
    page.get_by_role("button", name="Play").click()
    passage = page.locator(".passage")
    assert passage.text_content() == ""
    page.clock.run_for(round(1000 * chunks[len(chunks) // 2]["after_s"]) + 20)
    drawn_at_s = page.evaluate("seconds()")
    due = [chunk["text"] for chunk in chunks if chunk["after_s"] <= drawn_at_s]
    assert passage.text_content()
    assert "".join(due).startswith(passage.text_content())
    page.clock.run_for(round(1000 * chunks[-1]["after_s"]) + 20)
    assert passage.text_content() == "".join(chunk["text"] for chunk in chunks)
