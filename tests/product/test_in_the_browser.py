import re
from datetime import UTC, datetime

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.running_site import RunningSite

pytestmark = pytest.mark.slow

CHARTS = [
    "/efficiency/",
    "/depth/",
    "/serving/",
    "/serving/?chart=wait",
    "/memory/",
    "/quality/",
    "/experiments/",
    "/compare/",
    "/models/gpt-oss-120b/",
    "/hardware/r9700-32gb/",
]
OTHERS = [
    "/",
    "/?columns=params&columns=origin&columns=kv&q=nvidia",
    "/?page=5",
    "/matrix/",
    "/matrix/?estimates=on",
    "/models/",
    "/hardware/",
    "/choose/?context=100000&table=fits",
    "/compare/?figure=1&figure=30",
    "/play/?figure=1&figure=30",
    "/method/",
    "/runs/1/",
    "/runs/1/history/",
    "/audit/?show=everything",
    "/requests/",
    "/requests/new/",
    "/requests/1/",
    "/login/",
    "/status/",
    "/sharing/",
    "/swap/",
    "/notes/",
    "/about/",
    "/roadmap/",
    "/reports/",
    "/estimate/?model=Qwen3-32B&hardware=RTX+5090&depth=8192",
    "/estimate/record/",
]
TABLES_THAT_RUN_ON = """[...document.querySelectorAll(".scroll:not(:has(.scrolls))")]
    .filter((table) => table.scrollWidth > table.clientWidth + 1).length"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with RunningSite(
        tmp_path_factory.mktemp("site") / "home", "--no-worker"
    ) as running:
        yield running


def test_sorting_filtering_and_going_back(site, page):
    first = page.locator("#results tbody th a").first
    page.goto(site.url)
    page.get_by_role("link", name="Live", exact=True).first.click()
    expect(first).to_have_text("Qwen3.6-35B-A3B")
    page.locator("#facet-hardware summary").click()
    page.locator("#facet-hardware").get_by_role("link", name="Strix Halo").click()
    expect(first).to_have_text("SmolLM3-3B")
    go_back(page)
    expect(first).to_have_text("Qwen3.6-35B-A3B")


def test_ticked_rows_are_compared(site, page):
    page.goto(f"{site.url}/?model=gpt-oss-120b&quant=MXFP4")
    for box in page.locator(".tick").all():
        box.check()
    page.get_by_role("button", name="Compare them").click()
    expect(page.get_by_role("link", name="4.17x").first).to_be_visible()


def go_back(page):
    """Go back, and wait for the reload that follows, which would abort another step."""
    with page.expect_event("load"):
        page.evaluate("history.back()")


def test_a_change_applies_in_place_and_back_undoes_it(site, page):
    page.goto(f"{site.url}/serving/")
    page.evaluate("window.isTheSamePage = true")
    page.get_by_label("Tokens in/out").select_option("20000/2000")
    page.wait_for_url("**/serving/?shape=20000%2F2000")
    page.get_by_label("First token within").press_sequentially("3.0", delay=450)
    page.wait_for_url("**/*max_ttft_s=3.0")
    expect(page.locator("#verdict")).to_contain_text(
        "4 of 22 configs answered within 3 s."
    )
    expect(page.get_by_label("First token within")).to_be_focused()
    expect(page.locator(".chart .trace .point").first).to_be_attached()
    assert page.evaluate("window.isTheSamePage")

    while "max_ttft_s" in page.url:
        go_back(page)
    expect(page.get_by_label("First token within")).to_have_value("")
    expect(page.get_by_label("Tokens in/out")).to_have_value("20000/2000")
    go_back(page)
    expect(page.locator("select[name=shape] option:checked")).to_have_text("1000/1000")
    expect(page.locator("#verdict")).to_contain_text("9,483")


def test_a_key_that_is_typed_right_after_a_redraw_counts(site, page):
    page.goto(f"{site.url}/serving/")
    page.evaluate("""() => {
        const type = () => {
            const box = document.querySelector("#controls [name=max_ttft_s]");
            box.value += "0";
            box.dispatchEvent(new Event("input", { bubbles: true }));
        };
        const soon = () => queueMicrotask(type);
        document.addEventListener("htmx:afterSwap", soon, { once: true });
    }""")

    page.get_by_label("First token within").fill("3")

    expect(page.locator("#verdict")).to_contain_text("answered within 30 s.")


def test_filters_and_sorting_work_without_javascript(site, browser):
    page = browser.new_page(java_script_enabled=False)
    page.goto(f"{site.url}/matrix/")
    page.get_by_label("Origin", exact=False).first.select_option("FR")
    page.get_by_role("button", name="Show").click()
    page.get_by_role("link", name="Model", exact=True).first.click()
    expect(page.locator("tbody th a").first).to_have_text("Devstral-Small-2507")
    page.close()


def test_sorting_and_finding_keep_the_ticks(site, page):
    page.goto(f"{site.url}/hardware/r9700-32gb/")
    ticked = page.locator(".tick").nth(1)
    ticked.check()
    figure_id = ticked.get_attribute("value")
    page.locator("#sort-speeds-prefill").click()
    page.wait_for_url("**/*ordering=-prefill")
    page.locator("#find-speeds").fill("lfm2.5")
    expect(page.locator("[aria-labelledby=speeds] tbody tr")).to_have_count(3)
    expect(page.locator(".tick:checked")).to_have_value(figure_id)
    page.locator("#find-speeds").fill("sarvam")
    expect(page.locator("[aria-labelledby=speeds] tbody tr")).to_have_count(1)
    page.locator("tbody .tick").check()
    page.get_by_role("button", name="Feel their speed").click()
    expect(page.locator(".track")).to_have_count(2)


def test_a_menu_of_boxes_stays_open_until_escape(site, page):
    page.goto(f"{site.url}/choose/")
    page.get_by_text("Origins to leave out").click()
    page.get_by_label("CN").check()
    page.wait_for_url("**/*without_origin=CN")
    page.get_by_label("US", exact=True).check()
    page.wait_for_url("**/*without_origin=CN&without_origin=US")
    page.keyboard.press("Escape")
    expect(page.get_by_label("CN")).to_be_hidden()


def test_a_phone_is_told_that_the_matrix_scrolls(site, page):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(f"{site.url}/matrix/")
    expect(page.locator(".cue").first).to_be_visible()
    page.locator(".scroll").first.evaluate("(table) => table.scrollTo(999, 0)")
    expect(page.locator(".cue").first).to_be_hidden()
    assert page.locator("tbody th").first.bounding_box()["x"] >= 0


@pytest.mark.parametrize(
    ("motion", "text"), [("no-preference", "^A language"), ("reduce", r"time\.$")]
)
def test_a_figure_plays_at_its_speed_after_its_wait(site, page, motion, text):
    query = "model=gpt-oss-120b&depth=100000&metric=decode_tps"
    [figure] = site.get(f"/api/v1/figures/?{query}").json()["results"]
    page.emulate_media(reduced_motion=motion)
    page.clock.install(time=0)
    page.goto(f"{site.url}/play/?figure={figure['id']}")
    page.clock.pause_at(1000)
    page.get_by_role("button", name="Play").click()
    page.clock.fast_forward("09:17")
    expect(page.locator(".passage")).to_have_text("")
    page.clock.fast_forward("00:02")
    page.clock.run_for(20)
    expect(page.locator(".passage")).to_have_text(re.compile(text))
    # 26.8 tok/s are 20 words a second, and the first sentence has 12.
    words = page.locator(".passage").inner_text().split()
    assert len(words) == (12 if motion == "reduce" else 20)


def test_the_api_is_browsable(site, page):
    page.goto(f"{site.url}/api/v1/")
    expect(page.get_by_text("/api/v1/figures.csv")).to_be_visible()


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (390, "dark")])
def test_every_page_draws_fits_and_is_accessible(site, page, width, scheme):
    page.set_viewport_size({"width": width, "height": 900})
    page.emulate_media(color_scheme=scheme)
    for path in CHARTS + OTHERS:
        page.goto(site.url + path)
        if path in CHARTS:
            expect(page.locator(".chart .trace .point").first).to_be_attached()
        assert page.evaluate("document.documentElement.scrollWidth") <= width, path
        if width == 390:
            assert page.evaluate(TABLES_THAT_RUN_ON) == 0, path
        found = Axe().run(page).response["violations"]
        assert [(one["id"], one["nodes"][0]["html"]) for one in found] == [], path


def test_a_correction_reaches_every_place_that_shows_the_figure(site, page):
    [figure] = site.get("/api/v1/figures/?run=sustained-009&metric=decode_tps").json()[
        "results"
    ]
    site.sign_in(page, "/notes/new/")
    page.get_by_label("Title").fill("The most frugal model")
    page.get_by_label("Body").fill(f"It holds **{{{{figure:{figure['id']}}}}}**.")
    page.get_by_role("button", name="Publish").click()
    note, before = page.url, datetime.now(UTC).isoformat()

    page.goto(f"{site.url}/runs/{figure['run_id']}/")
    page.locator(f"#figure-{figure['id']}").get_by_role("link", name="Correct").click()
    page.get_by_label("New value").fill("384.0")
    page.get_by_label("Reason").fill("Two digits were misread.")
    page.get_by_role("button", name="Preview").click()
    expect(page.locator("#preview")).to_contain_text("from 378.2 to 384.0")
    page.get_by_role("button", name="Publish").click()

    table = f"{site.url}/?run=sustained-009&protocol=sustained"
    page.goto(table)
    expect(page.locator("#results tbody")).to_contain_text("378.2 384.0")
    page.goto(f"{table}&as_of={before}")
    expect(page.locator("#results tbody a.figure").first).to_have_text("378.2")
    page.goto(f"{site.url}/efficiency/")
    expect(page.locator("td.best", has_text="384.0")).to_contain_text("1.60")
    page.goto(note)
    expect(page.locator("article")).to_have_text("It holds 378.2 tok/s 384.0 tok/s.")
    page.goto(f"{site.url}/desk/")
    expect(page.get_by_role("link", name="The most frugal model")).to_be_visible()
    assert "Two digits were misread." in site.get("/audit/feed/").text
