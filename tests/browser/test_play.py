import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import drawn, nudge, serving
from tests.ui import kinds

# The exact map's value at the centre of the plate, and the top of its colour scale.
SHOWN = "plot => [plot._fullData[0].z[24][24], plot._fullData[0].zmax]"


@pytest.mark.trains
def test_play_runs_in_the_browser_and_in_the_handout(page, tmp_path):
    run, sent = kinds.train("heat-plate").run, []
    page.on("websocket", lambda socket: socket.on("framesent", lambda frame: sent.append(frame)))
    plot, label = page.locator(".chart-plot").first, page.locator(".player output")

    def play_to_the_end():
        expect(label).to_have_text("t = 0.75")
        before, top = plot.evaluate(SHOWN)
        page.locator(".player").get_by_role("button", name="Play").click()
        expect(label).to_have_text("t = 1")
        expect(page.locator(".player").get_by_role("button", name="Play")).to_be_visible()
        assert [before, *plot.evaluate(SHOWN)] == pytest.approx([0.4770, 0.3727, top], abs=1e-4)  # exp(−π²t/10)

    with serving(tmp_path) as server:
        page.goto(f"{server.url}/solution?problem={run.id}&time=75%25")
        drawn(page, 6)
        page.get_by_role("button", name="Save").click()
        with page.expect_download() as download:
            page.get_by_role("button", name="handout").click()
        (tmp_path / "handout.html").write_bytes(Path(download.value.path()).read_bytes())
        page.keyboard.press("Escape")
        expect(page.get_by_role("button", name="handout")).to_be_hidden()
        page.wait_for_timeout(500)  # closing the menu is a rerun
        sent.clear()
        play_to_the_end()
        assert sent == []
        nudge(page, "delta")  # a rerun must not lose the place
        expect(page).to_have_url(re.compile("(?=.*delta=0.02).*time=100%25"))
        page.wait_for_timeout(1_000)
        expect(label).to_have_text("t = 1")
        assert plot.evaluate(SHOWN)[0] == pytest.approx(0.3727, abs=1e-4)
    page.goto((tmp_path / "handout.html").as_uri())
    play_to_the_end()
