import re
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest
from playwright.sync_api import expect

import pacviz
from pacviz.common import formatting as fmt
from tests.browser.conftest import drawn, nudge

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


def link(page):
    return dict(parse_qsl(urlsplit(page.url).query))


def steps_back(page):
    return page.evaluate("navigation.currentEntry.index")


def grab(page, key):
    """Presses the thumb, and returns a function that drags it to a share of the track."""
    thumb = page.locator(f".st-key-{key}.placed").get_by_role("slider")
    thumb.hover()  # which waits for the sidebar to settle
    box, start = thumb.bounding_box(), thumb.evaluate("thumb => thumb.value / thumb.max")

    def drag(share):
        page.mouse.move(box["x"] + 8 + share * (box["width"] - 16), box["y"] + box["height"] / 2, steps=4)

    drag(start)
    page.mouse.down()
    return drag


def capped(**settings):
    return fmt.bound(pacviz.certify("wave", **settings)["bounds"]["capped"]["value"])


@pytest.mark.parametrize("width", [390, 1280])
def test_the_page_follows_a_drag_to_both_ends_in_one_step_of_history(page, shared_server, width):
    reruns = []
    page.on("websocket", lambda socket: socket.on("framesent", lambda frame: reruns.append(frame)))
    page.set_viewport_size({"width": width, "height": 780})
    page.goto(f"{shared_server.url}/bounds?problem=Wave")
    drawn(page, 4)
    answer, before = page.locator(".answer"), steps_back(page)
    drag = grab(page, "delta")
    for share, delta in ((0, 1e-6), (1, 0.5)):
        drag(share)
        expect(answer).to_contain_text(f"bound of {capped(delta=delta)}")
        assert page.locator(".chart-plot").first.evaluate("plot => plot.data[1].x") == [delta]
    expect(page.locator(".typeset .katex-html")).to_contain_text(capped(delta=0.5).split()[0])
    page.mouse.up()
    expect(page).to_have_url(re.compile("delta=0.5"))
    assert (steps_back(page), len(reruns)) == (before + 1, 1)

    chart, sliders = (page.locator(each).bounding_box() for each in (".chart-plot >> nth=0", "#slider-m_d"))
    assert sliders["y"] + sliders["height"] < 780
    assert chart["x"] > sliders["x"] + sliders["width"] or chart["y"] + chart["height"] < sliders["y"]

    page.get_by_role("button", name="Reset").click()
    expect(answer).to_contain_text(f"bound of {capped()}")
    expect(page.get_by_role("slider", name="Chance of failure δ")).to_have_attribute("aria-valuetext", "0.05")
    assert (link(page), steps_back(page)) == ({"problem": "Wave"}, before + 2)
    page.go_back()
    expect(answer).to_contain_text(f"bound of {capped(delta=0.5)}")


def test_moved_marks_lie_where_plotly_would_draw_them_and_the_last_position_wins(page, shared_server):
    page.goto(f"{shared_server.url}/?problem=Wave")
    drawn(page, 1)
    axis = "plot => plot._fullLayout.xaxis.range"
    held, drag = page.locator(".chart-plot").evaluate(axis), grab(page, "delta")
    drag(0.85)
    delta = float(page.locator(".st-key-delta output").inner_text())
    expect(page.locator(".answer")).to_contain_text(f"{fmt.confidence(delta)}, the network's capped risk")
    assert delta != 0.05 and page.locator(".chart-plot").evaluate(axis) == held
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


def test_touch_play_and_a_way_out_of_a_blank_zoom(page, shared_server):
    page.goto(f"{shared_server.url}/bounds?problem=Wave&m_d=10000")
    drawn(page, 4)
    box = page.locator(".nsewdrag").first.bounding_box()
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
    assert page.locator(".chart-plot").first.evaluate("plot => plot._fullLayout.yaxis.range[1]") > 5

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


def test_a_clicker_steps_through_lessons_one_state_at_a_time(page, shared_server):
    page.goto(f"{shared_server.url}/?lesson=scarce")
    card = page.locator(".st-key-lesson-card")
    drawn(page, 4)
    before = steps_back(page)
    page.keyboard.press("PageDown")
    expect(card).to_contain_text("× with 30,000")
    scarce = page.locator(".answer").inner_text()
    page.keyboard.press("ArrowRight")
    expect(card).to_contain_text(". Why gradients are clipped")
    expect(card).to_contain_text("Predict, then reveal")
    assert steps_back(page) == before + 2
    page.go_back()
    expect(card).to_contain_text(". 30,000, 300 and 2")
    expect(page.locator(".answer")).to_have_text(scarce)
    assert link(page)["revealed"] == "true"


def test_a_change_of_theme_leaves_charts_where_the_slider_put_them(page, shared_server):
    page.goto(f"{shared_server.url}/bounds?problem=Wave")
    drawn(page, 4)
    nudge(page, "delta", "End")
    expect(page.locator(".answer")).to_contain_text(capped(delta=0.5))
    plot, ink = page.locator(".chart-plot").first, "() => document.querySelector('.chart-plot').layout.font.color"
    light = page.evaluate(ink)
    page.emulate_media(color_scheme="dark")
    page.wait_for_function(f"light => ({ink})() !== light", arg=light)
    assert plot.evaluate("plot => plot.data[1].x") == [0.5]


def test_a_frame_that_arrives_in_the_middle_of_a_rerun_does_not_overwrite_it(page, shared_server):
    held, syncs = [], []

    def relay(socket):
        """Holds back the word that a rerun has finished, once a frame is held."""

        def pass_on(message):
            syncs.append(message) if held and (syncs or b'{"sync"' in message) else socket.send(message)

        socket.connect_to_server().on_message(pass_on)

    page.route_web_socket("**/stream", relay)
    page.goto(f"{shared_server.url}/bounds?problem=Wave&sigma=0.01")
    drawn(page, 4)
    with page.expect_response("**/frame"):  # the empty request
        page.locator("#slider-delta").focus()
    page.route("**/frame", lambda route: held.append((route, route.fetch())))
    nudge(page, "delta", "End")
    while not held:
        page.wait_for_timeout(20)
    page.get_by_role("button", name="Reset").click()
    expect(page.locator(".answer")).to_contain_text(capped())
    page.wait_for_function("document.querySelector('.chart').moves !== 0")
    page.evaluate("addEventListener('pacviz-shown', () => (window.arrived = true))")
    held[0][0].fulfill(response=held[0][1])
    page.wait_for_function("window.arrived")
    assert capped() in page.locator(".answer").inner_text()
    assert page.locator(".chart-plot").first.evaluate("plot => plot.data[1].x") == [0.05]


def test_a_move_made_while_another_page_loads_is_kept(page, shared_server):
    waiting = []

    def relay(socket):
        """Holds back the second rerun, as a full room does."""
        server = socket.connect_to_server()
        socket.on_message(lambda message: waiting.append(lambda: server.send(message)) or waiting[1:] or waiting[0]())

    page.route_web_socket("**/stream", relay)
    page.goto(f"{shared_server.url}/?problem=Wave")
    drawn(page, 1)
    page.get_by_role("link", name="Bounds", exact=True).click()
    nudge(page, "delta", "End")
    page.wait_for_timeout(200)  # a frame would be asked for by now
    waiting[1]()
    expect(page.locator(".answer")).to_contain_text(f"bound of {capped(delta=0.5)} is", timeout=10_000)
    expect(page).to_have_url(re.compile(r"bounds\?.*delta=0.5"))


def test_a_click_while_the_app_loads_leaves_no_owners_key_in_the_history(page, shared_server):
    held, clicked = [], []

    def hold_the_replies(socket):  # not the connection: what the page sends before it is made would be lost
        socket.connect_to_server().on_message(
            lambda reply: socket.send(reply) if clicked else held.append((socket, reply))
        )

    page.route_web_socket("**/stream", hold_the_replies)
    page.goto(f"{shared_server.url}/glossary?owner=a-key")
    before = steps_back(page)
    page.mouse.click(600, 400)
    while held:
        socket, reply = held.pop(0)
        socket.send(reply)
    clicked.append(True)
    expect(page).not_to_have_url(re.compile("owner"))
    assert steps_back(page) == before
