"""A table is pasted as it stands, on a phone and without JavaScript."""

import pytest
from playwright.sync_api import expect

from tests.support.running_site import RunningSite

pytestmark = pytest.mark.slow

PER_WATT = (
    "Model\tRTX 4090: tok/s @ W\tper watt\tRTX 3090: tok/s @ W\tper watt\n"
    "Tiny 8B\t120.5 @ 301⚑\t0.40\t101.2 @ 330\t0.31\n"
    "Large 70B\t20.1 @ 410\t0.05\t—\t—\n"
)


def test_a_pasted_table_is_confirmed_and_imported(tmp_path, browser):
    phone = {"width": 390, "height": 800}
    with (
        RunningSite(tmp_path / "home", "--empty", "--no-worker") as site,
        browser.new_context(java_script_enabled=False, viewport=phone) as context,
    ):
        page = context.new_page()
        site.sign_in(page, "/import/")
        page.get_by_label("Or paste").fill(PER_WATT)
        page.get_by_role("button", name="Preview").click()
        expect(page.locator("#resulting-runs tbody tr")).to_have_count(3)
        page.get_by_label("The mark ⚑ is").select_option("transient_build")
        page.get_by_role("button", name="Preview again").last.click()
        assert page.evaluate("document.documentElement.scrollWidth") <= phone["width"]
        page.get_by_role("button", name="Import", exact=True).click()
        expect(page.get_by_role("status")).to_contain_text("Added 3 runs")

        found = site.get("/api/v1/figures/?model=Tiny+8B&hardware=RTX+4090").json()
        figures = {each["metric"]: each for each in found["results"]}
        assert figures["power_w"]["value"] == 301
        assert figures["decode_tps"]["value"] == 120.5
        assert figures["decode_tps"]["flags"] == ["transient_build"]
