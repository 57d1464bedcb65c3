"""What the pages say of the solution's error: the verdict, its pictures, and the buttons that compute more."""

import re

import numpy as np
import pytest
import torch

import pacviz
from pacviz.certificate.claims import solution_error
from pacviz.common import formatting as fmt
from pacviz.runs import jobs, tasks
from pacviz.settings import Experiment, Settings
from tests.conftest import SMALL, computing
from tests.ui.conftest import button, charts, check_charts, ran, slide, view, visit, words

DECAY = '[domain]\nt = [0, 1]\n[equations]\np = "u_t = -u"\nic = "u(0) = 1"'
PAIR = f'fields = ["u", "v"]\n{DECAY}\nq = "v = u"'
CUBE = 'fields = ["u", "v"]\n[domain]\nx = [0, 1]\ny = [0, 1]\nt = [0, 1]\n[equations]\np = "u = x"\nq = "v = y*t"'
COOLING = '[domain]\nx = [0, 1]\nt = [0, 1]\n[equations]\np = "u_t = -u"\nic = "u(x, 0) = x"'


def stored(source, depth="estimate"):
    """A small run with what the Solution page needs."""
    opened = computing(Experiment(problem="own", source=source, width=6, depth=1, steps=30, sizes=SMALL))
    tasks.certify(opened, Settings(), "cpu", lambda _: None, lambda _: True, depth)
    for step in list(tasks.exploration(opened.records, Settings()))[:3]:
        step()
    opened.save()
    return opened


def labels(app):
    return [each.label for each in app.button]


def answer(app):
    return re.search(r'class="answer">(.*?) </p>', words(app))[1]


@pytest.fixture
def held_jobs(monkeypatch):
    """Jobs wait until the test does their work."""
    monkeypatch.setattr(jobs, "_JOBS", {})
    monkeypatch.setattr(jobs.Job, "run", lambda _: None)


def finish(job, opened):
    tasks.certify(opened, job.task.settings, "cpu", lambda _: None, lambda _: True, "proofs")
    job.state = "finished"


@pytest.mark.parametrize("page", ["solution", "problem", "train"])
def test_the_verdict_comes_first_and_its_conditions_are_a_click_away(page):
    app = visit(page, problem="Reaction")
    if page == "problem":
        ran(app.selectbox(key="example").set_value("reaction"))
    assert re.match(r"The solution is accurate: its error is about .* provably under", answer(app))
    assert "With probability" not in words(app).partition(answer(app))[0] and "Prove it" not in labels(app)
    app.session_state["details-verdict"] = True
    drawn = " ".join(each.proto.body for each in ran(app).get("html"))
    assert "classical solution" in drawn and "root-mean-square distance" in drawn


@pytest.mark.slow
def test_the_pictures_are_of_the_network_that_the_verdict_is_about():
    shown = view(visit("solution", problem="Reaction", sigma="0.01"))
    fields = shown.fields()
    x, t = np.meshgrid(*fields.steps)
    network = pacviz.network(pacviz.certify("reaction")).double()
    predicted = network(torch.tensor(np.column_stack([x.ravel(), t.ravel()]))).detach().numpy().reshape(x.shape)
    assert fields.error == pytest.approx(predicted - fields.all_exact[0], abs=0.02 * abs(fields.worst.value))


def test_only_the_spread_follows_sigma():
    app = visit("solution", problem="Growth")
    before = words(app), charts(app)
    slide(app, sigma="0.01")
    moved = [old["layout"]["meta"]["title"] for old, new in zip(before[1], charts(app), strict=True) if old != new]
    assert moved == ["Posterior spread"] and words(app) == before[0] and "Only the spread follows σ" in words(app)


def test_the_true_risk_is_drawn_beside_held_out_and_each_equation_is_listed():
    app = visit("solution", problem="Reaction")
    certificate = view(app).certificate
    held_out = certificate.results["held_out"]
    bound, test, physics, truth = (each["x"][0] for each in charts(app)[-1]["data"][:4])
    assert (bound, test) == (held_out.value, held_out.test_risk) and truth == pytest.approx(physics, rel=0.2)
    for found in certificate.accuracy.residuals.equations.values():
        assert fmt.bound(found.worst) in words(app) and fmt.lower_bound(found.risk[0]) in words(app)
    check_charts(app)


@pytest.mark.slow
@pytest.mark.trains
def test_with_no_exact_solution_the_map_is_the_estimate_and_says_so():
    opened = stored(COOLING)
    app = visit("solution", problem=opened.run.id)
    fields = view(app).fields()
    x, t = np.meshgrid(*fields.steps)
    truth = fields.predicted - x * np.exp(-t)
    assert fields.error == pytest.approx(truth, abs=0.1 * abs(truth).max())
    assert "the error map is an estimate" in words(app)
    assert "Estimated error in u" in [figure["layout"]["meta"]["title"] for figure in charts(app)]
    report = pacviz.certify(run=opened.run.name)
    assert pacviz.figure(report, "estimated_error") and pacviz.figure(report, "true_risk")


@pytest.mark.slow
@pytest.mark.trains
@pytest.mark.usefixtures("held_jobs")
def test_a_run_with_no_estimate_offers_one_and_shows_its_bound_meanwhile():
    opened = stored(DECAY, "bounds")
    app = visit("problem", problem=opened.run.id)
    assert "not been estimated" in answer(app) and "does not show that the solution is right" in words(app)
    ran(button(app, "Estimate it").click())
    assert "being estimated" in answer(app) and "With probability" in words(app) and "Estimate it" not in labels(app)
    tasks.certify(opened, Settings(), "cpu", lambda _: None, lambda _: True)
    assert answer(ran(app)).startswith("The solution is accurate")


@pytest.mark.slow
@pytest.mark.trains
@pytest.mark.usefixtures("held_jobs")
@pytest.mark.parametrize(
    ("source", "after"),
    [(COOLING, "Its error is provably under"), (CUBE, 'several fields. </p> <p class="note">With no cap')],
    ids=["error", "residuals"],
)
def test_the_button_proves_and_the_page_then_gives_the_result(source, after):
    opened = stored(source)
    app = ran(button(visit("train", problem=opened.run.id), "Prove it").click())
    (job,) = jobs.active_jobs()
    slide(app, delta="0.1")  # which must not lose sight of the job
    assert job.task.work == "prove" and "Prove it" not in labels(app) and labels(app).count("Cancel") == 1
    finish(job, opened)
    assert after in words(ran(app)) and "Prove it" not in labels(app)


@pytest.mark.slow
@pytest.mark.trains
def test_no_proof_is_offered_where_none_fits():
    app = visit("solution", problem=stored(PAIR).run.id)
    assert solution_error.estimate_claim(view(app).certificate).value and "Prove it" not in labels(app)


@pytest.mark.slow
@pytest.mark.trains
def test_once_certified_a_page_shows_that_or_says_that_it_does_not():
    opened = stored(DECAY)
    assert not view(visit("solution", problem=opened.run.id)).notice
    report = tasks.certify(opened, Settings(fresh=True), "cpu", lambda _: None, lambda _: True)
    value = fmt.bound(report["bounds"]["capped"]["value"])
    for page in ("problem", "train"):
        text = words(visit(page, problem=opened.run.id))
        assert f"at most {value}" in text and "bound: certified" in text
    usual = view(visit("solution", problem=opened.run.id))
    assert value in usual.notice and not usual.certified.notice
    assert (usual.sample, usual.certified.sample) == ("not the certified sample", "the certified sample")
