import pytest
from playwright.sync_api import expect

from tests.browser.conftest import link, steps_back

pytestmark = pytest.mark.slow


def test_a_clicker_steps_through_lessons_one_state_at_a_time(page, shared_server):
    page.goto(f"{shared_server.url}/?lesson=pinn&presenter=true")
    card = page.locator(".st-key-lesson-card")
    expect(card.locator(".question .katex").first).to_be_visible()
    expect(page.locator(".chart-plot > *").first).to_have_css("opacity", "0")
    expect(page.locator(".answer")).to_be_hidden()
    before = steps_back(page)
    page.keyboard.press("PageDown")
    expect(card).to_contain_text("Yes. In 20 steps")
    expect(card).to_contain_text("without one measurement?")
    page.keyboard.press("ArrowRight")
    expect(card).to_contain_text("2/13. A small residual")
    expect(card).to_contain_text("Predict, then reveal")
    assert steps_back(page) == before + 2
    page.go_back()
    expect(card).to_contain_text("Yes. In 20 steps")
    assert link(page)["revealed"] == "true"


def test_a_second_press_before_the_next_lesson_shows_does_not_skip_it(page, shared_server):
    held = []

    def relay(socket):
        server = socket.connect_to_server()
        server.on_message(lambda message: held.append((socket, message)) if is_holding else socket.send(message))

    is_holding = False
    page.route_web_socket("**/stream", relay)
    page.goto(f"{shared_server.url}/?lesson=pinn&revealed=true")
    card = page.locator(".st-key-lesson-card")
    expect(page.locator(".chart .cartesianlayer")).to_have_count(3)
    is_holding = True
    for _ in range(2):  # The server answers each press in full, while the browser still shows the first lesson.
        answered = len(held)
        page.keyboard.press("PageDown")
        while not any(b'"sync"' in message for _, message in held[answered:]):
            page.wait_for_timeout(50)
    is_holding = False
    for socket, message in held:
        socket.send(message)
    assert not any(b"What a proof adds" in message for _, message in held)
    expect(card).to_contain_text("2/13. A small residual")
