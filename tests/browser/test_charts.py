"""Charts in a browser. These tests cover each private part of plotly.js that plotly_adapter.js uses."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import capped, drawn, grab, link, nudge, saved, steps_back

pytestmark = pytest.mark.slow

# Where the marks, lines and labels of each chart are, and the same after Plotly has drawn that chart from scratch.
AS_DRAWN_AND_ANEW = """async () => {
  const geometry = (plot) => [...plot.querySelectorAll(".cartesianlayer .trace path, .shape-group path, .y2tick text")]
    .map((mark) => {
      const { x, y, width, height } = mark.getBoundingClientRect(), origin = plot.getBoundingClientRect();
      return mark.textContent || (width + height ? [x - origin.x, y - origin.y, width, height] : [0, 0, 0, 0]);
    });
  const host = document.querySelector(".chart"), plot = host.querySelector(".chart-plot"), moved = geometry(plot);
  const { data, layout } = host.chart.figure, size = plot._fullLayout._size;
  const margin = { l: size.l, r: size.r, t: size.t, b: size.b, autoexpand: false };
  const anew = { ...structuredClone(plot.layout), shapes: layout.shapes, margin };
  for (const axis of ["xaxis", "yaxis"]) anew[axis].autorange = false;
  if (layout.yaxis2) anew.yaxis2.ticktext = layout.yaxis2.ticktext;
  await Plotly.react(plot, structuredClone(data), structuredClone(anew), plot._context);
  return [moved, geometry(plot)];
}"""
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
    "?sigma=0.01&delta=1e-6&m_d=2&threshold_factor=1000": 4,
    "?problem=Growth&sigma=0.01&delta=1e-6&m_d=2": 4,
    "?sigma=1e-9&delta=0.5&threshold_factor=0.001": 4,
    "bounds?sigma=0.01&delta=1e-6&m_d=2&threshold_factor=1000": 5,
    "coefficients?problem=Growth&m_d=2&sigma=0.01": 6,
    "gradients?sigma=0.01&problem=Damped oscillator": 2,
    "constants?sigma=0.01&threshold_factor=0.001": 3,
    "comparators?q=0&kl=0&n=10000000": 1,
}
CURVES = ".st-key-chart-what-if .chart-plot"
RANGES = "plot => [...plot._fullLayout.xaxis.range, ...plot._fullLayout.yaxis.range]"
# The exact map's value at the centre of the plate, and the top of its colour scale.
SHOWN = "plot => [plot._fullData[0].z[24][24], plot._fullData[0].zmax]"


def test_moved_marks_lie_where_plotly_would_draw_them_and_the_last_position_wins(page, shared_server):
    page.goto(f"{shared_server.url}/bounds?problem=Wave")
    drawn(page, 5)
    axis = "plot => plot._fullLayout.xaxis.range"
    held, drag = page.locator(".chart-plot").first.evaluate(axis), grab(page, "delta")
    drag(0.85)
    delta = float(page.locator(".st-key-delta output").inner_text())
    expect(page.locator(".answer")).to_contain_text(capped(delta=delta))
    assert delta != 0.05 and page.locator(".chart-plot").first.evaluate(axis) == held
    moved, anew = page.evaluate(AS_DRAWN_AND_ANEW)
    assert len(moved) > 30 and moved == [mark if isinstance(mark, str) else pytest.approx(mark, abs=1) for mark in anew]
    page.mouse.up()

    asked = []
    page.on("request", lambda request: asked.append(request))
    page.locator("#slider-sigma").evaluate("""thumb => {
      for (let k = 0; k <= 200; k++) {
        thumb.value = k < 200 ? k % thumb.max : thumb.max;
        thumb.dispatchEvent(new Event("input", { bubbles: true }));
      }
    }""")
    expect(page.locator(".answer")).to_contain_text(capped(delta=delta, sigma=0.01))
    frames = [request for request in asked if request.url.endswith("/frame")]
    assert len(frames) <= 2

    url, move = frames[-1].url, frames[-1].post_data_json
    slips = [({"token": "x"}, 404), ({"moves": {"problem": "Reaction"}}, 400), ({"number": "x"}, 400)]
    for slip, status in [({}, 200), *slips, ({"token": "x" * 5_000}, 413)]:
        assert page.request.post(url, data=move | slip).status == status


@pytest.mark.parametrize(
    ("address", "chart", "slider"),
    [("bounds?problem=Reaction", "what-if", "sigma"), ("basics?topic=coverage", "coverage", "lambda")],
)
def test_axes_fit_again_at_rest_and_after_reset(page, shared_server, address, chart, slider):
    plot = page.locator(f".st-key-chart-{chart} .chart-plot:has(.cartesianlayer)")

    def expect_ranges(expected):
        fits = f"([plot, ends]) => ({RANGES})(plot).every((end, k) => Math.abs(end - ends[k]) < 0.01 * Math.abs(end))"
        page.wait_for_function(fits, arg=[plot.element_handle(), expected])

    page.set_viewport_size({"width": 1280, "height": 1400})  # a chart that is out of sight does not follow a drag
    page.goto(f"{shared_server.url}/{address}")
    expect(plot).to_be_visible()
    at_first = plot.evaluate(RANGES)
    drag = grab(page, slider)
    for share in (0, 1):
        with page.expect_response("**/frame"):
            drag(share)
    page.mouse.up()
    expect(page).to_have_url(re.compile(slider))
    linked = page.context.new_page()
    linked.set_viewport_size(page.viewport_size)
    linked.goto(page.url)
    linked_plot = linked.locator(f".st-key-chart-{chart} .chart-plot:has(.cartesianlayer)")
    expect(linked_plot).to_be_visible()
    fitted = linked_plot.evaluate(RANGES)
    linked.close()
    assert fitted != pytest.approx(at_first, rel=0.02)
    expect_ranges(fitted)
    page.get_by_role("button", name="Reset").click()
    expect_ranges(at_first)


def test_a_drag_rewrites_the_first_screens_remarks_without_drawing_anew(page, shared_server):
    page.goto(f"{shared_server.url}/?problem=Growth")
    drawn(page, 4)
    chart = page.locator(".st-key-chart-three-bounds")
    page.evaluate("() => { Plotly.react = () => {}; }")
    grab(page, "delta")(0.4)
    expect(chart).to_contain_text("Poincaré: too loose here to promise anything")
    page.mouse.up()


def test_on_a_phone_the_chart_of_every_bound_keeps_most_of_the_width(page, shared_server):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(f"{shared_server.url}/bounds?problem=Wave")
    drawn(page, 5)
    assert page.locator(".st-key-chart-overview .nsewdrag").first.bounding_box()["width"] > 240


def test_axes_hold_still_in_a_drag_that_changes_more_than_the_marks(page, shared_server):
    page.goto(f"{shared_server.url}/basics?topic=coverage&drop_kl=true")
    drawn(page, 1)
    plot = page.locator(".chart-plot")
    held, legend = plot.evaluate(RANGES), page.locator(".legend").text_content()
    grab(page, "chance")(0.75)
    expect(page.locator(".legend")).not_to_have_text(legend)
    assert plot.evaluate(RANGES)[1::2] == held[1::2]  # the bounds fall, so only the lower ends may give way
    page.mouse.up()
    page.wait_for_function(f"([plot, held]) => ({RANGES})(plot)[1] !== held[1]", arg=[plot.element_handle(), held])


def test_the_focus_and_the_theme_outlast_a_change_of_page(page, shared_server):
    page.goto(f"{shared_server.url}/glossary")
    expect(page.locator(".menu")).to_be_visible()
    page.get_by_test_id("stMainMenu").get_by_role("button").click()
    page.get_by_role("menuitemradio", name="Dark").click()
    page.keyboard.press("Escape")
    page.locator(".menu .pages").get_by_text("Basics").press("Enter")
    expect(page.locator(".menu [aria-current=page]")).to_have_text("Basics")
    expect(page.locator(".menu [aria-current=page]")).to_be_focused()
    page.reload()
    expect(page.locator(".menu")).to_be_visible()
    scheme = page.get_by_test_id("stApp").evaluate("app => getComputedStyle(app).colorScheme")
    page.evaluate("localStorage.clear()")
    assert scheme == "dark"


def test_touch_play_and_a_way_out_of_a_blank_zoom(page, shared_server):
    page.goto(f"{shared_server.url}/bounds?problem=Wave&m_d=10000")
    drawn(page, 5)
    page.locator(f"{CURVES} .nsewdrag").scroll_into_view_if_needed()
    box = page.locator(f"{CURVES} .nsewdrag").bounding_box()
    page.mouse.move(box["x"] + 5, box["y"] + 5)
    page.mouse.down()
    page.mouse.move(box["x"] + 90, box["y"] + 70, steps=4)
    page.mouse.up()
    expect(page.get_by_role("button", name="Show all")).to_have_count(1)

    box, touch = page.locator("#slider-sigma").bounding_box(), page.context.new_cdp_session(page)
    for kind, x in (("touchStart", 24), ("touchMove", 60), ("touchMove", box["width"])):
        points = [{"x": box["x"] + x, "y": box["y"] + box["height"] / 2}]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    expect(page.locator(".answer")).to_contain_text(capped(sigma=0.01, m_d=10_000))
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    page.locator(".chart-blank").get_by_role("button", name="Show all").click()
    expect(page.get_by_role("button", name="Show all")).to_have_count(0)
    assert page.locator(CURVES).evaluate("plot => plot._fullLayout.yaxis.range[1]") > 5

    before = steps_back(page)
    page.get_by_role("button", name="Play Observations").click()
    expect(page).not_to_have_url(re.compile("m_d"))
    expect(page.locator(".answer")).to_contain_text(capped(sigma=0.01))
    assert steps_back(page) == before + 1


def test_a_failed_chart_says_so_and_files_name_their_loss(page, shared_server):
    page.route("**/pacviz/plotly.js*", lambda route: route.abort())
    page.goto(f"{shared_server.url}/constants?problem=Wave&loss=ic")
    expect(page.get_by_text("The chart could not be drawn")).to_have_count(3)
    page.unroute("**/pacviz/plotly.js*")
    page.get_by_role("button", name="Try again").first.click()
    drawn(page, 3)
    nudge(page, "delta")
    page.get_by_role("radio", name="b1").click()
    expect(page.locator(".answer")).to_contain_text("variance of b1")
    page.go_back()
    expect(page.locator(".chart-head b").first).to_contain_text("loss ic")
    assert link(page) == {"problem": "Wave", "loss": "ic", "delta": "0.02"}
    for kind, words in (("CSV", ['"ic, within R"', '"CP",,']), ("SVG", ["ic, beyond R", "δ\xa0=\xa00.02"])):
        with page.expect_download() as download:
            page.get_by_role("button", name=kind).first.click()
        assert download.value.suggested_filename == f"poincaré-ratios-of-loss-ic.{kind.lower()}"
        assert all(word in Path(download.value.path()).read_text(encoding="utf-8") for word in words)


def test_a_change_of_theme_leaves_charts_where_the_slider_put_them(page, shared_server):
    page.goto(f"{shared_server.url}/bounds?problem=Wave")
    drawn(page, 5)
    nudge(page, "delta", "End")
    expect(page.locator(".answer")).to_contain_text(capped(delta=0.5))
    plot, ink = page.locator(CURVES), "() => document.querySelector('.chart-plot').layout.font.color"
    light = page.evaluate(ink)
    page.emulate_media(color_scheme="dark")
    page.wait_for_function(f"light => ({ink})() !== light", arg=light)
    assert plot.evaluate("plot => plot.data[1].x") == [0.5]


def test_a_slider_redraws_in_place_and_keeps_the_zoom(page, shared_server):
    page.goto(f"{shared_server.url}/bounds")
    drawn(page, 5)
    plot, box = page.locator(".chart-plot").first, page.locator(".chart .nsewdrag").first.bounding_box()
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


def test_take_aways(page, shared_server, tmp_path):
    page.goto(f"{shared_server.url}/solution?problem=Wave")
    drawn(page, 7)
    svg, png, numbers = (
        saved(page, page.get_by_role("button", name=name).first).read_bytes() for name in ("SVG", "PNG", "CSV")
    )
    assert svg.startswith(b"<svg") and png.startswith(b"\x89PNG")
    assert numbers.decode("utf-8-sig").splitlines()[:2] == ['"series","x","t","value"', '"Exact u",0,0,0']
    assert numbers.count(b"\n") == 1 + 97 * 97
    page.get_by_role("button", name="Save").press("Enter")
    expect(page.get_by_role("button", name="handout")).to_be_focused()
    assert r"\toprule" in saved(page, page.get_by_role("button", name="LaTeX")).read_text()
    expect(page.get_by_role("button", name="LaTeX")).to_be_focused()
    (tmp_path / "handout.html").write_bytes(saved(page, page.get_by_role("button", name="handout")).read_bytes())
    page.goto((tmp_path / "handout.html").as_uri())
    drawn(page, 11)
    expect(page.get_by_role("row", name="Time of the slice")).to_contain_text("50%")
    expect(page.locator("math mfrac").first).to_be_visible()
    page.locator(".chart .nsewdrag").last.hover(force=True)
    expect(page.locator(".hoverlayer").last).to_contain_text("Sobolev")


@pytest.mark.parametrize("address", LINKS)
def test_no_label_is_cut_at_the_sliders_ends_on_a_laptop_or_a_phone(page, shared_server, address):
    page.goto(f"{shared_server.url}/{address}")
    drawn(page, LINKS[address])
    for width in (1280, 390):
        page.set_viewport_size({"width": width, "height": 1600})
        page.wait_for_function(f"() => ({SETTLED})() && !({CUT})().length")


def test_play_runs_in_the_browser_and_in_the_handout(page, shared_server, tmp_path):
    sent = []
    page.on("websocket", lambda socket: socket.on("framesent", lambda frame: sent.append(frame)))
    plot, label = page.locator(".chart-plot").first, page.locator(".player output")

    def play_to_the_end():
        expect(label).to_have_text("t = 0.75")
        before, top = plot.evaluate(SHOWN)
        page.locator(".player").get_by_role("button", name="Play").click()
        expect(label).to_have_text("t = 1")
        expect(page.locator(".player").get_by_role("button", name="Play")).to_be_visible()
        assert [before, *plot.evaluate(SHOWN)] == pytest.approx([0.4770, 0.3727, top], abs=1e-4)  # exp(−π²t/10)

    page.goto(f"{shared_server.url}/solution?problem=Heat in a plate&time=75%25")
    drawn(page, 7)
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
