"""Your problem loses no work, and keeps the right data with it."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import free_port, serving
from tests.conftest import ROOT

pytestmark = pytest.mark.slow
HEAT = (ROOT / "examples" / "heat.toml").read_text(encoding="utf-8")
ROWS = "a,b,c\n" + "".join(f"{k},0.0{k % 4},{1000 + k}\n" for k in range(20)) + "5,9,1000\n"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("own")) as started:
        yield started


def editor(page):
    return page.get_by_role("textbox", name="Problem file")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def choose(page, label, option):
    page.get_by_role("combobox", name=label).hover()  # scrolls to it first, which would close its list
    page.get_by_role("combobox", name=label).click()
    page.get_by_role("option", name=option).click()


def write(page, text):
    editor(page).fill(text)
    editor(page).press("Control+Enter")


def titled(title):
    return HEAT.replace("Heat in a rod", title)


def test_an_edit_that_was_never_sent_outlasts_a_reload_back_an_example_and_is_downloaded(page, server):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(f"{server.url}/problem")
    expect(button(page, "Train and bound")).to_be_visible()
    editor(page).fill(titled("Reloaded"))
    page.reload()
    expect(page.locator(".st-key-typeset")).to_contain_text("Reloaded")

    editor(page).fill(titled("Downloaded α"))
    with page.expect_download() as download:
        button(page, "Download the TOML").click()
    assert Path(download.value.path()).read_text(encoding="utf-8") == titled("Downloaded α")

    choose(page, "Example", "Damped oscillator")
    expect(page.get_by_text("Every page now shows this run")).to_be_visible()
    button(page, "Bring back your text").click()
    expect(editor(page)).to_have_value(titled("Downloaded α"))
    expect(page.locator(".answer")).to_have_count(0)  # that bound was the oscillator's
    assert page.get_by_test_id("stMain").evaluate("main => main.scrollWidth") <= 390

    button(page, "Edit that run's problem").click()
    button(page, "Show its bounds").click()
    expect(page.locator(".chart").first).to_be_visible()
    page.go_back()
    editor(page).fill(titled("Left by the browser's button"))
    page.go_forward()
    expect(page.locator(".chart").first).to_be_visible()
    page.go_back()
    expect(page.locator(".st-key-typeset")).to_contain_text("Left by the browser's button")


def test_an_upload_and_its_answers_last_until_a_cancelled_run_is_resumed(page, server):
    page.goto(f"{server.url}/problem")
    expect(button(page, "Train and bound")).to_be_visible()
    page.locator("input[type=file]").set_input_files({"name": "rod.csv", "mimeType": "", "buffer": ROWS.encode()})
    expect(page.get_by_role("alert")).to_contain_text("Choose the columns below.")
    choose(page, "Column of x", "2. b")
    expect(page.get_by_role("alert")).to_contain_text("No column is named as t")
    choose(page, "Column of t", "1. a")
    expect(page.get_by_role("alert")).to_contain_text("tick the box below")
    page.get_by_text("Leave out the rows").click()
    read = page.get_by_text("rod.csv: 20 observations")
    expect(read).to_be_visible()

    write(page, HEAT.replace("alpha*u_xx", "alfa*u_xx"))
    expect(read).to_have_count(0)
    write(page, HEAT)
    expect(read).to_be_visible()
    page.get_by_role("link", name="Explore").click()
    expect(editor(page)).to_have_count(0)
    page.go_back()
    expect(read).to_be_visible()
    page.reload()
    expect(read).to_be_visible()

    for label in ("Train and bound", "Resume"):
        button(page, label).click()
        button(page, "Cancel").click()
        expect(page.get_by_text("Cancelled.")).to_be_visible()
    expect(page.locator(".data")).to_have_text("with rod.csv (20 observations)")
    button(page, "Remove it").click()
    expect(page.locator(".data")).to_have_text("with no measurements")
    expect(button(page, "Train and bound")).to_be_enabled()


def test_a_restart_says_that_the_upload_was_lost_and_keeps_the_text(page, tmp_path):
    port, rows = free_port(), ROWS.replace("a,b,c", "t,x,u").removesuffix("5,9,1000\n")
    with serving(tmp_path, port=port) as first:
        page.goto(f"{first.url}/problem")
        expect(button(page, "Train and bound")).to_be_visible()
        write(page, titled("Tea"))
        page.locator("input[type=file]").set_input_files({"name": "tea.csv", "mimeType": "", "buffer": rows.encode()})
        expect(page.locator(".data")).to_have_text("with tea.csv (20 observations)")
    with serving(tmp_path, port=port):
        for _ in ("before a reload", "after it"):
            expect(page.get_by_text("tea.csv was lost")).to_be_visible()
            expect(button(page, "Train and bound")).to_be_disabled()
            expect(editor(page)).to_have_value(titled("Tea"))
            page.reload()
