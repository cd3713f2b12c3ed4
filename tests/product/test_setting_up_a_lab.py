"""A lab is set up in the browser, with no command but the one pasted on its host."""

import os
import subprocess
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tests.conftest import SMOL
from tests.support.running_site import PROGRAMS, RunningSite

pytestmark = pytest.mark.slow


@pytest.mark.usefixtures("smol_job")
def test_from_an_empty_site_to_a_pinned_note(tmp_path, browser, page):
    with RunningSite(tmp_path / "home", "--empty", "--no-worker") as site:
        site.sign_in(page)
        name_the_lab(page)
        with pasted_on_a_host(host_command(page), tmp_path / "host"):
            confirm_the_host(page)
            invite_a_reviewer(page, browser)
            plan(page)
            measure_a_wave(page)
        [decode] = site.get("/api/v1/figures/?metric=decode_tps").json()["results"]
        pin_a_note(page, decode["id"])

        page.get_by_role("link", name="Desk").click()
        expect(page.locator("#checklist")).to_have_count(0)
        page.get_by_role("button", name="Sign out").click()
        expect(page).to_have_title("Small models, measured · North Lab")
        expect(page.locator(".pinned")).to_contain_text("The first night")
        expect(page.locator("#results tbody tr")).to_contain_text("North Lab")
        page.goto(f"{site.url}/roadmap/")
        expect(page.get_by_role("region", name="Done")).to_contain_text("Small models")
        assert (decode["evidence"], decode["hardware"]) == (
            "measured",
            "The corner box",
        )
        assert site.command("verify").returncode == 0


def take_step(page, name):
    page.get_by_role("link", name="Desk").click()
    page.get_by_role("link", name=name).first.click()


def name_the_lab(page):
    take_step(page, "Name the lab")
    page.get_by_label("Name").fill("North Lab")
    page.get_by_label("Headline").fill("Small models, measured")
    page.get_by_role("button", name="Save").click()


def host_command(page):
    take_step(page, "Connect a host")
    page.get_by_label("Name").fill("second")
    page.get_by_role("button", name="Make its token").dblclick()
    return page.locator("#command pre").inner_text()


@contextmanager
def pasted_on_a_host(command, home):
    environment = os.environ | {
        "PATH": f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}",
        "BENCHSITE_HOME": str(home),
    }
    # `exec`, so that stopping the shell stops the worker.
    with subprocess.Popen(f"exec env {command}", shell=True, env=environment) as worker:
        try:
            yield
        finally:
            worker.terminate()


def confirm_the_host(page):
    hardware = page.get_by_label("Its class of machine")
    expect(hardware).not_to_be_empty(timeout=60_000)
    hardware.fill("The corner box")
    page.get_by_label("Measure on its CPU alone").check()
    page.get_by_role("button", name="Confirm").click()
    expect(page.locator("#live .status")).to_have_text("idle")


def invite_a_reviewer(page, browser):
    take_step(page, "Invite a colleague")
    page.get_by_label("For whom").fill("The night shift")
    page.get_by_role("button", name="Make a link").click()
    with browser.new_page() as theirs:
        theirs.goto(page.locator("#link pre").inner_text())
        theirs.get_by_label("Username").fill("reviewer")
        for field in theirs.get_by_label("Password").all():
            field.fill("a long and odd phrase")
        theirs.get_by_role("button", name="Make my account").dblclick()
        expect(theirs.get_by_role("status")).to_contain_text("is ready")
        theirs.get_by_label("Username").fill("reviewer")
        theirs.get_by_label("Password").fill("a long and odd phrase")
        theirs.get_by_role("button", name="Sign in").click()
        expect(theirs.get_by_role("heading", level=1)).to_have_text("Desk")
        expect(theirs.get_by_role("link", name="People")).to_have_count(0)


def plan(page):
    take_step(page, "Roadmap")
    page.get_by_role("link", name="Add an item").click()
    page.get_by_label("Title").fill("Small models")
    page.locator("form.stack button").click()


def measure_a_wave(page):
    page.get_by_role("link", name="Start a wave for it").click()
    page.get_by_label("Name").fill("First night")
    page.get_by_label("Models").fill(SMOL)
    page.get_by_label("Quant").fill("Q8_0")
    page.get_by_label("The corner box").check()
    page.get_by_text("Change the workload").click()
    page.get_by_label("Prompt tokens").fill("16")
    page.get_by_label("Output tokens").fill("8")
    page.get_by_role("button", name="Preview").click()
    page.get_by_role("button", name="Start the wave").click()
    expect(page.locator("#status")).to_have_text("Done", timeout=240_000)


def pin_a_note(page, figure_id):
    take_step(page, "Publish a note")
    page.get_by_label("Title").fill("The first night")
    page.get_by_label("Body").fill(f"It decodes at {{{{figure:{figure_id}}}}}.")
    page.get_by_role("button", name="Publish").click()
    page.get_by_role("link", name="Pin", exact=True).click()
    page.get_by_role("button", name="Pin it").click()
