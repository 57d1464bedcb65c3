"""How wrong the solution is, from `certify` to every output."""

import json

import numpy as np
import pytest
import torch

import pacviz
from pacviz.certificate import accuracy
from pacviz.certificate.build import certify
from pacviz.cli.report import print_report
from pacviz.runs import listing, tasks
from pacviz.runs.startup import open_workspace
from pacviz.settings import Experiment, Settings
from tests.conftest import SMALL, TINY, companion_request, computing, reading
from tests.own_networks import Applied

pytestmark = pytest.mark.trains
LIGHT = {"sizes": SMALL.model_dump()}
DECAY = '[domain]\nt = [0, 1]\n[equations]\np = "u_t = -u"\nic = "u(0) = 1"\n'
HAMMER = DECAY.replace('-u"', '-u + exp(-((t - 0.3)/1e-6)^2)/(1e-6*sqrt(pi))"')
SHOCK = '[domain]\nx = [-1, 1]\n[equations]\np = "u*u_x = 0.02*u_xx"\nleft = "u(-1) = 1"\nright = "u(1) = -1"\n'


def printed(capsys, report):
    capsys.readouterr()
    print_report(report)
    return " ".join(capsys.readouterr().out.split())


def true_errors(report, solution):
    t = torch.linspace(0, 1, 4_001, dtype=torch.float64)[:, None]
    return (pacviz.network(report)(t) - solution(t)).detach().numpy()


def test_an_accurate_solution_is_estimated_by_default_and_proved_on_request(capsys):
    report = pacviz.certify(DECAY, settings=LIGHT)
    errors = true_errors(report, lambda t: torch.exp(-t))
    found = report["solution_error"]
    assert found["verdict"] == "accurate" and found["bound"] is None and "--prove" in found["why_not"]
    assert found["fields"]["u"]["estimate"] == pytest.approx(np.sqrt(np.mean(errors**2)), rel=0.3)
    text = printed(capsys, report)
    assert text.index("The solution is accurate") < text.index("With probability") < text.index("provably between")

    proved = pacviz.certify(DECAY, settings=LIGHT, prove=True)
    assert abs(errors).max() <= proved["solution_error"]["fields"]["u"]["worst_bound"] < 1e-5
    assert "provably under" in printed(capsys, proved)
    assert pacviz.certify(run=report["run"])["solution_error"] == proved["solution_error"]
    (run,) = open_workspace().library.own()
    assert "provably under" in listing.summary(open_workspace(), run)["solution"]
    assert pacviz.certify(settings=json.loads(json.dumps(proved)))["residuals"] == proved["residuals"]


@pytest.mark.slow
def test_a_guide_leads_training_to_a_pulse_that_every_sample_misses():
    report = pacviz.certify(HAMMER, settings=LIGHT)
    errors = true_errors(report, lambda t: torch.exp(-t) + torch.erfc((0.3 - t) / 1e-6) / 2 * torch.exp(0.3 - t))
    assert report["solution_error"]["verdict"] == "accurate" and np.sqrt(np.mean(errors**2)) < 1e-4


def test_with_no_guide_that_pulse_is_found_afterwards_and_the_small_risk_is_no_good_news(capsys, monkeypatch):
    monkeypatch.setattr("pacviz.training.preparation.guided_cases", lambda _: None)
    report = pacviz.certify(HAMMER, settings=LIGHT, fresh=True)
    assert report["bounds"]["capped"]["value"] < 1e-6 and report["solution_error"]["verdict"] == "inaccurate"
    residual = report["residuals"]["p"]
    assert residual["risk"][0] <= 1e6 / np.sqrt(2 * np.pi) <= residual["risk"][1] < 1.05 * residual["risk"][0]
    assert residual["at"]["t"] == pytest.approx(0.3, abs=1e-6)
    assert any("thin spike near t = 0.3" in warning for warning in report["warnings"])
    text = printed(capsys, report)
    assert text.index("The solution is inaccurate") < text.index("With probability")


@pytest.mark.slow
def test_a_shock_in_the_wrong_place_is_not_called_accurate(capsys):
    report = pacviz.certify(SHOCK, settings=LIGHT)
    found = report["solution_error"]
    assert found["verdict"] == "unknown" and "amplify a residual" in found["cause"]
    text = printed(capsys, report)
    assert "does not show that the solution is right" in text
    assert "more training will not settle this" in text and "--effort" not in text


def test_a_badly_trained_network_is_called_inaccurate_beside_its_bound(capsys):
    report = pacviz.certify(settings=TINY.model_dump())
    assert report["solution_error"]["verdict"] == "inaccurate"
    assert report["solution_error"]["relative"] == pytest.approx(report["error_over_variation"], rel=0.3)
    assert "The solution is inaccurate" in printed(capsys, report)


def test_a_users_network_that_flips_in_a_thin_layer_gets_its_true_error_and_no_smaller_bound(monkeypatch):
    monkeypatch.setattr(accuracy, "companion_request", companion_request)
    flipped = Applied(lambda t: torch.exp(-t) * torch.tanh((0.1 - t) / 3e-8))
    report = pacviz.certify(DECAY, network=flipped, settings=LIGHT, prove=True)
    found = report["solution_error"]
    worst = 2 * np.exp(-0.1)
    assert report["bounds"]["held_out"]["value"] < 1e-20 and found["verdict"] == "inaccurate"
    assert found["fields"]["u"]["worst"] == pytest.approx(worst, rel=0.02)
    assert worst <= found["fields"]["u"]["worst_bound"] <= 2 * worst
    assert report["residuals"]["p"]["worst"] > 3e7


@pytest.mark.slow
def test_a_users_network_with_a_thin_spike_of_its_own_is_not_called_accurate(monkeypatch):
    monkeypatch.setattr(accuracy, "companion_request", companion_request)
    spiked = Applied(lambda t: torch.exp(-t) + 1e3 * torch.exp(-(((t - 0.3) / 1e-6) ** 2)))
    assert pacviz.certify(DECAY, network=spiked, settings=LIGHT)["solution_error"]["verdict"] != "accurate"


def test_neither_the_exact_solution_nor_labels_reach_the_estimate():
    plain, misled = (
        pacviz.certify(source, settings=LIGHT | {"steps": 10}) for source in (DECAY, f'solution = "5 + t"\n{DECAY}')
    )
    assert misled["solution_error"] == plain["solution_error"] and misled["residuals"] == plain["residuals"]


def test_three_coordinates_are_proved_only_on_request():
    source = '[domain]\nx = [0, 1]\ny = [0, 1]\nt = [0, 1]\n[equations]\np = "u_t = x*y"\nic = "u(x, y, 0) = 0"\n'
    settings = LIGHT | {"width": 4, "depth": 1, "steps": 5}
    looked = pacviz.certify(source, settings=settings)["residuals"]["p"]
    assert looked["worst"] is None and looked["worst_seen"] > 0 and "three or more" in looked["why_not"]
    opened = computing(Experiment(source=source, **settings))
    assessor = accuracy.Assessor(opened.records, opened.records.prior, ())
    proved = assessor._answer(accuracy.EncloseResiduals, opened.records.prior, accuracy.PROOF_BUDGET, compute=True)
    assert assessor.accuracy().residuals is proved
    assert looked["worst_seen"] <= proved.equations["p"].worst <= 1.5 * proved.equations["p"].worst_seen


def test_the_apps_bounds_can_be_shown_before_the_error_is_estimated():
    states = []

    def look(progress):
        if progress.usable and len(states) < 2:
            states.append(bool(certify(reading(TINY).records, Settings()).accuracy.estimate))
        if len(states) == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tasks.explore(computing(TINY), Settings(), "cpu", look)
    assert states == [False, True]
    assert listing.verdict(reading(TINY).run.result) == "inaccurate"


def test_with_unknowns_it_is_about_the_network_at_the_chosen_value():
    report = pacviz.certify("growth", m_d=300)
    (value,) = pacviz.network(report).coefficients.values()
    estimate = report["claims"][0]
    assert "at the fitted κ is accurate" in estimate["sentence"] and f"{value:.4g}" in " ".join(estimate["conditions"])


def test_quick_claims_nothing_of_the_solution_and_cannot_prove():
    exact = Applied(lambda t: torch.exp(-t))
    report = pacviz.certify(DECAY, network=exact, settings=LIGHT, quick=True)
    assert report["solution_error"]["verdict"] == "unknown" and report["residuals"] is None
    with pytest.raises(pacviz.InputError, match="Give one of them"):
        pacviz.certify(DECAY, network=exact, quick=True, prove=True)
