"""The page follows its sliders, and the browser's history follows the gestures."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import capped, drawn, grab, link, nudge, steps_back

pytestmark = pytest.mark.slow


def test_on_a_phone_the_page_follows_a_drag_to_both_ends_in_one_step_of_history(page, shared_server):
    reruns = []
    page.on("websocket", lambda socket: socket.on("framesent", lambda frame: reruns.append(frame)))
    page.set_viewport_size({"width": 390, "height": 780})
    page.goto(f"{shared_server.url}/bounds?problem=Wave")
    drawn(page, 5)
    answer, before = page.locator(".answer"), steps_back(page)
    curves = page.locator(".st-key-chart-what-if .chart-plot")
    curves.evaluate("plot => plot.scrollIntoView({block: 'center'})")
    drag = grab(page, "delta")
    for share, delta in ((0, 1e-6), (1, 0.5)):
        drag(share)
        expect(answer).to_contain_text(f"bound of {capped(delta=delta)}")
        assert curves.evaluate("plot => plot.data[1].x") == [delta]
    expect(page.locator(".typeset .katex-html")).to_contain_text(capped(delta=0.5).split()[0])
    page.mouse.up()
    expect(page).to_have_url(re.compile("delta=0.5"))
    assert (steps_back(page), len(reruns)) == (before + 1, 1)

    chart, sliders = curves.bounding_box(), page.locator("#slider-m_d").bounding_box()
    assert sliders["y"] + sliders["height"] < 780
    assert chart["x"] > sliders["x"] + sliders["width"] or chart["y"] + chart["height"] < sliders["y"]

    page.get_by_role("button", name="Reset").click()
    expect(answer).to_contain_text(f"bound of {capped()}")
    expect(page.get_by_role("slider", name="Chance of failure δ")).to_have_attribute("aria-valuetext", "0.05")
    assert (link(page), steps_back(page)) == ({"problem": "Wave"}, before + 2)
    page.go_back()
    expect(answer).to_contain_text(f"bound of {capped(delta=0.5)}")


def test_a_frame_that_arrives_in_the_middle_of_a_rerun_does_not_overwrite_it(page, shared_server):
    held, syncs = [], []

    def relay(socket):
        """Holds back the word that a rerun has finished, once a frame is held."""

        def pass_on(message):
            syncs.append(message) if held and (syncs or b'{"sync"' in message) else socket.send(message)

        socket.connect_to_server().on_message(pass_on)

    page.route_web_socket("**/stream", relay)
    page.goto(f"{shared_server.url}/bounds?problem=Wave&sigma=0.01")
    drawn(page, 5)
    with page.expect_response("**/frame"):  # the empty request
        page.locator("#slider-delta").focus()
    page.route("**/frame", lambda route: held.append((route, route.fetch())))
    nudge(page, "delta", "End")
    while not held:
        page.wait_for_timeout(20)
    page.get_by_role("button", name="Reset").click()
    expect(page.locator(".answer")).to_contain_text(capped())
    page.wait_for_function("document.querySelector('.chart').movesTaken !== 0")
    page.evaluate("addEventListener('pacviz-shown', () => (window.arrived = true))")
    held[0][0].fulfill(response=held[0][1])
    page.wait_for_function("window.arrived")
    assert capped() in page.locator(".answer").inner_text()
    assert page.locator(".st-key-chart-what-if .chart-plot").evaluate("plot => plot.data[1].x") == [0.05]


def test_a_move_made_while_another_page_loads_is_kept(page, shared_server):
    waiting = []

    def relay(socket):
        """Holds back the second rerun, as a full room does."""
        server = socket.connect_to_server()
        socket.on_message(lambda message: waiting.append(lambda: server.send(message)) or waiting[1:] or waiting[0]())

    page.route_web_socket("**/stream", relay)
    page.goto(f"{shared_server.url}/?problem=Wave")
    drawn(page, 4)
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
