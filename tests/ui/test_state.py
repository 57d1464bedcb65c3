"""The visitor's choices, and the frames that follow a slider."""

import json

import pytest

from pacviz.certificate import build
from pacviz.report import wording
from pacviz.ui.frames import OvertakenError
from tests.ui.conftest import button, charts, markup, ran, slide, view, visit, words


def settings(app):
    return view(app).certificate.settings


def frame(app, **labels):
    visitor = app.session_state["visitor"]
    parts = visitor.move(visitor.rerun, 1, labels)
    return parts and {name: json.loads(part) for name, part in parts.items()}


@pytest.mark.parametrize(
    ("page", "moves"),
    [
        ("overview", {"sigma": "0.01", "m_d": "2"}),
        ("bounds", {"delta": "1e-6", "threshold_factor": "1000"}),
        ("solution", {"time": "100%", "m_d": "2"}),
        ("comparators", {"q": "0.3"}),
    ],
)
def test_a_frame_shows_what_a_rerun_would(page, moves):
    app = visit(page, problem="Wave")
    figures, parts = charts(app), frame(app, **moves)
    expected = visit(page, problem="Wave", **moves)
    changed = json.loads(json.dumps([figure for figure in charts(expected) if figure not in figures]))
    assert changed and [part["figure"] for name, part in parts.items() if "chart" in name] == json.loads(
        json.dumps(changed)
    )
    sentences = [part for name, part in parts.items() if "html" in name]
    assert all(any(part in body for body in markup(expected)) for part in sentences)
    assert bool(sentences) == (words(app) != words(expected)) and frame(app, **moves) == {}
    assert words(ran(app)) == words(expected)


def test_a_move_that_changes_the_layout_takes_a_rerun():
    assert frame(visit("comparators"), q="1.5") is None


def test_a_page_that_has_gone_out_of_date_takes_a_rerun(monkeypatch):
    """The browser shows nothing of the empty request with which it starts."""
    app = visit(problem="Wave")
    monkeypatch.setattr(wording, "promise", lambda _: "Another tab has changed this.")
    assert [frame(app), frame(app, delta="0.5")] == [None, None]


def test_a_move_takes_a_rerun_while_the_save_menu_holds_the_old_numbers():
    app = visit(problem="Wave")
    app.session_state["save"] = True
    assert ran(app).get("download_button") and frame(app, delta="0.5") is None


def test_a_late_move_does_not_undo_reset():
    app = visit(problem="Wave")
    visitor = app.session_state["visitor"]
    seen = visitor.rerun
    visitor.move(seen, 1, {"delta": "0.5"})
    ran(button(app, "Reset").click())
    with pytest.raises(OvertakenError):
        visitor.move(seen, 2, {"delta": "0.5", "m_d": "2"})
    assert visitor.last_taken == 1 and ran(app).session_state["choices"] == {"problem": "Wave"}


def test_reset_clears_typed_thresholds_and_page_controls():
    app = visit("constants", problem="Reaction", threshold_rule="hand", L_p="1e-3", loss="ic")
    assert slide(app, delta="0.5").session_state["choices"]["L_p"] == "1e-3"
    assert ran(button(app, "Reset").click()).session_state["choices"] == {"problem": "Reaction"}
    assert "variance of p " in words(app) and settings(app).delta == 0.05


@pytest.mark.parametrize("sigma", ["1e-9", "1e-3"], ids=["not a step of Paper", "Paper's default"])
def test_sigma_outlasts_a_visit_to_the_other_network(sigma):
    app = visit(problem="Wave", sigma=sigma)
    for preset in ("Paper", "Fast"):
        ran(app.segmented_control(key="preset").set_value(preset))
    assert settings(app).sigma == pytest.approx(float(sigma))


def test_a_link_keeps_the_pin():
    app = ran(button(slide(visit("bounds", problem="Reaction"), m_d="300"), "Pin").click())
    ran(button(app, "Reset").click())
    ran(app.selectbox(key="problem").set_value("Wave"))
    linked = visit("bounds", **app.session_state["choices"])
    pinned = linked.session_state["pinned"]
    assert (pinned.name, pinned.settings.m_d, view(linked).name) == ("reaction-fast", 300, "wave-fast")
    assert charts(linked) == charts(app)
    ran(button(linked, "Unpin").click())
    assert linked.session_state["choices"] == {"problem": "Wave"} and not linked.session_state["pinned"]


@pytest.mark.parametrize("pin", ["problem=gone", "problem=Wave&fresh=true", "nonsense"])
def test_a_pin_whose_result_is_not_here_is_dropped_with_a_remark(pin):
    app = visit("glossary", problem="Wave", pin=pin)
    assert not app.session_state["pinned"] and any("the pin was dropped" in body for body in markup(app))


def test_a_link_to_a_missing_run_shows_no_bound():
    app = visit(problem="gone #1234", delta="0.01")
    assert "'gone #1234' is not here" in words(app) and "at most" not in words(app) and not charts(app)
    assert "With probability 99%" in words(ran(app.selectbox(key="problem").set_value("Reaction")))


def test_a_page_works_out_only_the_bounds_that_it_shows(monkeypatch):
    worked_out = []
    result_of = build.result_of
    app = visit("gradients", problem="Wave")
    frame(app)
    monkeypatch.setattr(build, "result_of", lambda *given: worked_out.append(given[1].name) or result_of(*given))
    assert frame(app, sigma="1e-4", delta="0.2", m_d="10", threshold_factor="100")
    assert len(worked_out) < 5 < len(view(app).certificate.results)
