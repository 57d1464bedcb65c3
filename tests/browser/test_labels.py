"""No chart loses part of a label at the sliders' ends, on a phone or a laptop."""

import pytest

from tests.browser.conftest import drawn

# The text that passes the edge of its chart, or of the plot where Plotly clips to that.
CUT = """() => [...document.querySelectorAll(".chart svg text")].filter((text) => {
  const box = text.getBoundingClientRect(), plot = text.closest(".chart-plot");
  if (!box.width || getComputedStyle(text).visibility === "hidden") return false;
  const clipped = text.parentElement.closest("[clip-path]") && !text.closest(".legend");
  const frames = [...(clipped ? plot.querySelectorAll(".nsewdrag") : [plot])].map((e) => e.getBoundingClientRect());
  const leading = box.height / 5;
  return !frames.some((frame) => box.left >= frame.left - 1 && box.right <= frame.right + 1
    && box.top + leading >= frame.top && box.bottom - leading <= frame.bottom);
}).map((text) => `${text.closest(".chart").querySelector("b").textContent}: ${text.textContent}`)"""
SETTLED = """() => [...document.querySelectorAll(".chart-plot")].every((plot) =>
  Math.abs(plot.querySelector("svg").clientWidth - plot.clientWidth) < 2)"""
LINKS = {
    "?sigma=0.01&delta=1e-6&m_d=2&threshold_factor=1000": 1,
    "?problem=Growth&sigma=0.01&delta=1e-6&m_d=2": 1,
    "?sigma=1e-9&delta=0.5&threshold_factor=0.001": 1,
    "coefficients?problem=Growth&m_d=2&sigma=0.01": 4,
    "gradients?sigma=0.01&problem=Damped oscillator": 2,
    "constants?sigma=0.01&threshold_factor=0.001": 3,
    "comparators?q=0&kl=0&n=10000000": 1,
}


@pytest.fixture
def url(shared_server):
    return shared_server.url


@pytest.mark.parametrize("link", LINKS)
def test_no_label_is_cut(page, url, link):
    page.goto(f"{url}/{link}")
    drawn(page, LINKS[link])
    for width in (1280, 390):
        page.set_viewport_size({"width": width, "height": 1600})
        page.wait_for_function(f"() => ({SETTLED})() && !({CUT})().length", timeout=20_000)
