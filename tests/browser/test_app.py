"""Links, training and certifying, in a browser."""

import re

import psutil
import pytest
from playwright.sync_api import expect

from tests.browser.conftest import STREAMLIT_RUN, drawn, nudge, saved, serving

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def server(tmp_path_factory, browser):
    with serving(tmp_path_factory.mktemp("server"), command=STREAMLIT_RUN) as started:
        yield started


def test_a_cold_deep_link(page, server):
    """First in the file, so that the server has served nothing yet."""
    page.goto(f"{server.url}/bounds?problem=Reaction&bound=Sobolev&m_d=300")
    expect(page.locator(".answer")).to_contain_text("The Sobolev bound of")
    expect(page.locator(".note").last).to_contain_text("md = 300")
    drawn(page, 5)
    expect(page.locator(".katex-error")).to_have_count(0)


def test_a_link_round_trip(page, server):
    page.goto(f"{server.url}/?problem=convection&sigma=0.000001")
    nudge(page, "delta")
    expect(page.locator(".answer")).to_contain_text("98%")
    page.get_by_text("More settings", exact=True).click()
    page.get_by_role("radio", name="Borrowed").click()
    expect(page).to_have_url(re.compile("constants=Borrowed"))
    page.get_by_text("More settings", exact=True).click()
    expect(page.locator(".st-key-cap")).to_have_count(0)
    sentence = page.locator(".answer").inner_text()
    page.get_by_role("link", name="Learn", exact=True).click()
    expect(page.locator(".answer")).to_contain_text("Each lesson")
    page.get_by_role("link", name="Explore").click()
    expect(page.locator(".answer")).to_have_text(sentence)
    link = page.url
    assert "delta=0.02" in link and "constants=Borrowed" in link
    page.goto("about:blank")
    page.goto(link)
    expect(page.locator(".answer")).to_have_text(sentence)


def test_the_first_screen_fits_a_laptop_and_its_titles_lead_to_pages_with_the_choices(page, server):
    page.goto(f"{server.url}/")
    drawn(page, 4)
    for part in (".answer", ".st-key-chart-solution", ".st-key-chart-three-bounds"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1, timeout=5_000)
    nudge(page, "delta")
    expect(page.locator(".answer")).to_contain_text("98%")
    page.get_by_role("link", name="Three ways to bound the risk").click()
    expect(page).to_have_url(re.compile(r"bounds\?problem=Growth&delta=0.02"))
    expect(page.locator(".st-key-chart-overview")).to_be_in_viewport()


def test_on_a_phone_the_bounds_are_wide_and_above_the_sliders(page, server):
    page.set_viewport_size({"width": 390, "height": 780})
    page.goto(f"{server.url}/")
    drawn(page, 4)
    plot = page.locator(".st-key-chart-three-bounds .nsewdrag").bounding_box()
    assert plot["width"] > 240 and plot["y"] + plot["height"] < page.get_by_test_id("stSidebar").bounding_box()["y"]


def test_pages_fit_a_phone(page, server):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(f"{server.url}/bounds")
    drawn(page, 5)
    assert page.get_by_test_id("stMain").evaluate("main => main.scrollWidth") <= 390
    for key in ("delta", "sigma", "m_d", "threshold_factor"):
        expect(page.locator(f"#slider-{key}")).to_be_in_viewport(ratio=1, timeout=5_000)


def test_training_survives_a_reload_and_can_be_cancelled(page, server):
    page.goto(f"{server.url}/train?problem=Reaction")
    page.get_by_text("Network and steps").click()
    page.get_by_role("spinbutton", name="Most steps").fill("99999")
    page.get_by_role("spinbutton", name="Layers").fill("1")
    page.get_by_role("button", name="Train a new prior").click()
    expect(page.get_by_text("The solution so far")).to_be_visible()
    expect(page).to_have_url(re.compile("problem=reaction"))
    (worker,) = psutil.Process(server.pid).children()
    page.reload()
    expect(page.get_by_text("The solution so far")).to_be_visible()
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator(".warning")).to_contain_text("Cancelled")
    assert psutil.wait_procs([worker], timeout=20)[1] == []


def test_certifying(page, server):
    page.goto(f"{server.url}/?problem=Convection&delta=0.01")
    page.get_by_role("button", name="Certify these settings").click()
    expect(page.locator(".standing")).to_have_text("Capped bound: certified", timeout=120_000)
    assert (
        '"standing": "certified"'
        in saved(page, page.get_by_role("button", name="Download the certificate")).read_text()
    )
    nudge(page, "delta")
    expect(page.locator(".standing")).to_have_text("Capped bound: exploratory")


def test_a_certificate_is_kept_as_a_run_that_can_be_opened_renamed_and_exported(page, server):
    """After `test_certifying`, whose run this is."""
    page.goto(f"{server.url}/runs")
    card = page.locator(".st-key-run-convection-fast")
    card.get_by_role("link", name="Show").click()
    expect(page.locator(".standing")).to_have_text("Capped bound: certified")
    page.go_back()
    card.get_by_role("button", name="More").click()
    assert saved(page, page.get_by_role("button", name="Export")).read_bytes().startswith(b"PK")
    page.get_by_role("textbox", name="Name").fill("x" * 60)
    page.get_by_role("button", name="Rename").click()
    page.set_viewport_size({"width": 390, "height": 800})
    expect(card).to_contain_text("x" * 60)
    assert page.get_by_test_id("stMain").evaluate("main => main.scrollWidth") <= 390
