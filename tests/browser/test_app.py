import re
from pathlib import Path
from urllib.parse import quote

import psutil
import pytest
from playwright.sync_api import expect

from pacviz.report import lessons
from tests.browser.conftest import drawn, nudge, serving


@pytest.fixture(scope="module")
def server(tmp_path_factory, browser):
    with serving(tmp_path_factory.mktemp("server"), command=("streamlit", "run", "app.py", "--server.port")) as started:
        yield started


def test_a_cold_deep_link(page, server):
    """First in the file, so that the server has served nothing yet."""
    page.goto(f"{server.url}/bounds?problem=Reaction&bound=Sobolev&m_d=300")
    expect(page.locator(".answer")).to_contain_text("The Sobolev bound of")
    expect(page.locator(".note").last).to_contain_text("md = 300")
    drawn(page, 4)
    expect(page.locator(".katex-error")).to_have_count(0)


def test_a_link_round_trip(page, server):
    page.goto(f"{server.url}/?problem=convection&sigma=0.000001")
    nudge(page, "delta")
    expect(page.locator(".answer")).to_contain_text("98%")
    page.get_by_text("More settings", exact=True).click()
    page.get_by_role("radio", name="Borrowed").click()
    expect(page.locator(".st-key-details-caveats")).to_contain_text("cap from a menu")
    page.get_by_text("More settings", exact=True).click()
    expect(page.locator(".st-key-cap")).to_have_count(0)
    sentence = page.locator(".answer").inner_text()
    page.get_by_role("link", name="Learn").click()
    expect(page.locator(".answer")).to_contain_text("Each lesson")
    page.get_by_role("link", name="Explore").click()
    expect(page.locator(".answer")).to_have_text(sentence)
    link = page.url
    assert "delta=0.02" in link and "constants=Borrowed" in link
    page.goto("about:blank")
    page.goto(link)
    expect(page.locator(".answer")).to_have_text(sentence)


def test_a_slider_redraws_in_place_and_keeps_the_zoom(page, server):
    page.goto(server.url)
    drawn(page, 1)
    plot, box = page.locator(".chart-plot"), page.locator(".chart .nsewdrag").first.bounding_box()
    page.mouse.move(box["x"] + 40, box["y"] + 100)
    page.mouse.down()
    page.mouse.move(box["x"] + 200, box["y"] + 102, steps=4)
    page.mouse.up()
    state = "p => [p.layout.xaxis.autorange, p.layout.xaxis.range, p.sameElement]"
    plot.evaluate("p => { p.sameElement = true; p.before = p.data[1].x[0] }")
    zoomed = plot.evaluate(state)
    nudge(page, "delta")
    page.wait_for_function(
        "() => { const p = document.querySelector('.chart-plot'); return p.data[1].x[0] > p.before }"
    )
    assert plot.evaluate(state) == zoomed and zoomed[0] is False


def saved(page, button):
    with page.expect_download() as download:
        button.click()
    return Path(download.value.path())


def test_take_aways(page, server, tmp_path):
    page.goto(f"{server.url}/solution?problem=Wave")
    drawn(page, 6)
    svg, png, numbers = (
        saved(page, page.get_by_role("button", name=name).first).read_bytes() for name in ("SVG", "PNG", "CSV")
    )
    assert svg.startswith(b"<svg") and png.startswith(b"\x89PNG")
    assert numbers.decode("utf-8-sig").splitlines()[:2] == ['"series","x","t","value"', '"Exact",0,0,0']
    assert numbers.count(b"\n") == 1 + 97 * 97
    page.get_by_role("button", name="Save").press("Enter")
    expect(page.get_by_role("button", name="handout")).to_be_focused()
    assert r"\toprule" in saved(page, page.get_by_role("button", name="LaTeX")).read_text()
    expect(page.get_by_role("button", name="LaTeX")).to_be_focused()
    (tmp_path / "handout.html").write_bytes(saved(page, page.get_by_role("button", name="handout")).read_bytes())
    page.goto((tmp_path / "handout.html").as_uri())
    drawn(page, 10)
    expect(page.get_by_role("row", name="Time of the slice")).to_contain_text("50%")
    expect(page.locator("math mfrac").first).to_be_visible()
    page.locator(".chart .nsewdrag").last.hover(force=True)
    expect(page.locator(".hoverlayer").last).to_contain_text("Sobolev")


def test_a_lecturer_goes_through_every_lesson(page, server):
    page.goto(f"{server.url}/?lesson=promise&presenter=true")
    card = page.locator(".st-key-lesson-card")
    for number, path in enumerate(lessons.lesson_files().values()):
        lesson = lessons.read_lesson(path)
        if number:
            card.get_by_role("button", name="Next").click()
        expect(card).to_contain_text(lesson.question)
        expect(page.locator(f".st-key-{lesson.controls[0]}:not([data-stale=true])")).to_be_visible()
        expect(page.locator(".st-key-preset[data-stale=false]")).to_be_hidden()
        expect(page).to_have_url(re.compile(f"along={quote('σ')}" if lesson.set.get("along") == "sigma" else "lesson="))
        expect(page.get_by_text("with nothing learnt")).to_be_hidden()
        card.get_by_text("Reveal", exact=True).click()
        expect(card).to_contain_text(" ".join(lesson.answer.split()[:2]))


def test_pages_fit_a_phone(page, server):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(f"{server.url}/bounds")
    drawn(page, 4)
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
