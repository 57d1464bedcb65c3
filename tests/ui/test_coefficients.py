"""The Coefficients page, on the bundled benchmark and on a user's own runs."""

import base64
import re

import numpy as np
import pytest

from pacviz.certificate.build import certify
from pacviz.certificate.claims import coefficients
from pacviz.report.figures.coefficients import Posterior
from pacviz.runs import jobs, tasks
from pacviz.settings import Settings
from tests.conftest import bundled, computing
from tests.inverse import DECAY, decay, decaying
from tests.ui.conftest import button, charts, check_charts, ran, slide, view, visit, words

RELAXING = """
[domain]
t = [0, 1]
[unknowns]
rate = [0.5, 3]
a = [0.5, 2]
{third}
[equations]
p = "u_t = -rate*(u - {level})"
ic = "u(0) = a"
[training]
activation = "sine"
frequencies = [[1]]
"""


def trace(figure, name):
    found = next(each for each in figure["data"] if each["name"] == name)
    return np.array(found["x"], float), np.array(found["y"], float)


def growth(x, t, kappa):
    return 1 / (1 + np.expm1((x - np.pi) ** 2 / (2 * (np.pi / 4) ** 2)) * np.exp(-kappa * t))


def test_the_fan_holds_the_exact_solutions_and_each_dot_keeps_its_own_error():
    records = bundled("growth").records
    fan, rows = records.fan(100), records.setup.split("posterior").places("d")[:100]
    (x,), t = fan.through, np.linspace(0, 1, fan.prior.shape[1])
    assert fan.prior.min(0) == pytest.approx(growth(x, t, 2.1), abs=0.03)
    assert fan.prior.max(0) == pytest.approx(growth(x, t, 7.9), abs=0.03)
    assert np.ptp(fan.prior, axis=0).max() > 0.6 and np.abs(fan.posterior - growth(x, t, 5)).max() < 0.03
    near = rows[np.isin(rows[:, 1], fan.observations[:, 0])]
    assert 15 < len(near) < 35 and np.abs(near[:, 0] - x).max() < 1.2
    errors = fan.observations[:, 1] - growth(x, near[:, 1], 5)
    assert errors == pytest.approx(near[:, 2] - growth(*near[:, :2].T, 5), abs=0.008)
    assert records.fan(3).through == fan.through


def test_the_posterior_and_the_fan_narrow_and_the_bound_falls_while_the_axes_hold_still():
    app, widths, bounds, axes = visit("coefficients"), [], [], []
    for m_d in ("3", "100", "30000"):
        *_, whole, close, fan, falling = charts(slide(app, m_d=m_d))
        x, y = trace(whole, "posterior")
        assert np.trapezoid(y, x) / 6 == pytest.approx(1, abs=0.02)  # a density, over the prior's
        bar, (low, high) = trace(close, "estimate and 95% interval")[0], close["layout"]["xaxis"]["range"]
        assert tuple(bar) == view(app).certificate.coefficients["kappa"].interval and low <= bar[0] < bar[1] <= high
        widths.append(np.nanmax(np.ptp(trace(fan, "posterior")[1].reshape(24, -1), axis=0)))
        bounds.append(trace(falling, "Gibbs, now")[1][0])
        axes.append([whole["layout"]["xaxis"], whole["layout"]["yaxis"], fan["layout"]["xaxis"]])
    assert widths[0] > 2 * widths[1] > 4 * widths[2] and bounds == sorted(bounds, reverse=True)
    assert axes[0] == axes[1] == axes[2]
    assert any("not a confidence interval" in getattr(each, "reading", "") for each in app.session_state["shown"])


def test_two_unknowns_share_a_picture_and_a_cap_from_two_observations_is_seen_to_hide_risk():
    app = visit("coefficients", problem="Drift")
    check_charts(app, 6)
    *_, close, _, falling = charts(app)
    shading, certificate = close["data"][0], view(app).certificate
    z = np.frombuffer(base64.b64decode(shading["z"]["bdata"]), "<f4").reshape(
        *map(int, shading["z"]["shape"].split(","))
    )
    row, column = np.unravel_index(z.argmax(), z.shape)
    peak = np.mean(shading["x"][column : column + 2]), np.mean(shading["y"][row : row + 2])
    assert peak == pytest.approx(certificate.evidence.fit.posterior.mode)
    assert np.concatenate(trace(close, "true")).tolist() == [0.4, 2.2]
    steps, risks = trace(falling, "Gibbs, test risk")
    assert risks[steps == 100] == pytest.approx(certificate.headline.uncapped_test_risk)
    assert risks[0] > 10 * trace(falling, "Gibbs")[1][0]


def test_an_estimate_from_two_observations_is_not_said_to_fix_the_value():
    text = words(visit("coefficients", problem="Growth", m_d="2"))
    assert "2 observations do not fix κ" in text and "Truly, κ = 5." in text and "±" not in text


def test_a_problem_without_unknowns_leads_to_the_benchmark():
    app = ran(button(visit("coefficients", problem="Wave"), "Open the benchmark with an unknown rate").click())
    assert "100 observations give κ = 5.0" in words(app)


def stored(experiment, rows):
    opened = computing(experiment, rows)
    tasks.certify(opened, opened.setup.default_settings, "cpu", lambda _: None, lambda _: True)
    return opened


@pytest.mark.slow
@pytest.mark.trains
@pytest.mark.parametrize(("third", "level", "count"), [("", "0", 6), ("mu = [-1, 1]", "mu", 10)], ids=["two", "three"])
def test_a_users_unknowns_are_shown_as_far_as_they_are_measured(third, level, count, monkeypatch):
    monkeypatch.setattr(jobs, "submit", lambda *_: None)
    monkeypatch.setattr("pacviz.certificate.caveats.observations_needed", lambda *_: None)  # so that ρ is shown
    opened = stored(decay(RELAXING.format(third=third, level=level), steps=5), decaying(4))
    app = visit("coefficients", problem=opened.run.id)
    assert "4 observations do not fix a" in words(app) and "Truly" not in words(app) and button(app, "Measure the rest")
    for m_d in opened.setup.m_d_steps:
        tasks.certify(opened, Settings(bound="gibbs", m_d=m_d), "cpu", lambda _: None, lambda _: True)
    opened.records.fan(3), opened.save()
    check_charts(app := visit("coefficients", problem=opened.run.id), count)
    assert ("fix μ" in words(app)) == bool(third)
    assert "4 observations do not fix a" in words(visit("problem", problem=opened.run.id))


@pytest.mark.slow
@pytest.mark.trains
def test_a_prior_that_saw_labels_has_a_fit_and_no_posterior():
    app = visit("coefficients", problem=stored(decay(prior_labels=0.5, steps=10), decaying(40)).run.id)
    assert "40 observations" in words(app) and "95% confidence" in words(app) and len(charts(app)) == 2


@pytest.mark.slow
@pytest.mark.trains
def test_few_rows_show_the_fit_through_them_in_a_band_that_follows_delta_and_no_bound():
    rows = decaying(12)
    app = visit("coefficients", problem=stored(decay(), rows).run.id)
    assert words(app).count("too few") == 1 and "also uses the rows that are set aside" in words(app)
    widths = []
    for delta, confidence in (("0.5", "50%"), ("0.05", "95%")):
        fit, residuals = charts(slide(app, delta=delta))
        found = view(app).certificate.coefficients["k"]
        t, curve = trace(fit, "fit")
        bottom, top = (np.array(each["y"]) for each in fit["data"] if each["name"] == f"{confidence} band")
        assert curve == pytest.approx(np.exp(-found.estimate * t), abs=1e-3)
        assert [top, bottom] == pytest.approx(np.exp(-np.outer(found.interval, t)), abs=3e-3)
        widths.append((top - bottom).max())
    assert widths[0] < widths[1]
    assert sorted(trace(fit, "observations")[1]) == pytest.approx(sorted(rows.rows[:, 1]), abs=1e-3)
    misfits = rows.rows[:, 1] - np.exp(-found.estimate * rows.rows[:, 0])
    assert sorted(trace(residuals, "residual")[1]) == pytest.approx(sorted(misfits), abs=1e-3)


@pytest.mark.slow
@pytest.mark.trains
def test_a_range_that_spans_decades_is_drawn_on_a_log_axis():
    opened = stored(decay(DECAY.replace("[0.5, 3]", "[0.03, 3]")), decaying(60))
    whole, close = (each.figure for each in Posterior(certify(opened.records, Settings(bound="gibbs"))).pair(0))
    x, y = trace(whole, "posterior")
    assert whole["layout"]["xaxis"]["type"] == "log" and np.trapezoid(y, np.log10(x)) / 2 == pytest.approx(1, abs=0.02)
    low, high = 10 ** np.array(close["layout"]["xaxis"]["range"])
    assert 0.1 < low < 2 < high


@pytest.mark.parametrize("page", ["coefficients", "train"])
def test_each_estimate_is_shown_with_its_interval_and_all_its_conditions(page):
    app = visit(page, problem="Drift")
    certificate = view(app).certificate
    stated = list(coefficients.claims(certificate, "page"))
    assert len(stated) == 2 and "95% confidence" in words(app)
    for claim, found in zip(stated, certificate.coefficients.values(), strict=True):
        numbers = re.findall(r"[\d.]+", coefficients.estimate_in_words(found))
        assert len(numbers) == 3 and all(text in words(app) for text in (*numbers, *claim.conditions))


def test_each_bound_falls_towards_the_test_risk_of_its_own_network():
    app = visit("coefficients", problem="Growth", sigma="0.01")
    results = view(app).certificate.results
    assert results["gibbs"].uncapped_test_risk > 10 * results["held_out"].value
    for result in (results["gibbs"], results["held_out"]):
        steps, risks = trace(charts(app)[-1], f"{result.bound.label}, test risk")
        assert risks[steps == 100] == pytest.approx(result.uncapped_test_risk)


@pytest.mark.parametrize("page", ["overview", "coefficients", "solution", "train"])
def test_an_unknown_has_one_value_on_every_page(page):
    app = visit(page, problem="Growth")
    fit, estimation = view(app).certificate.evidence.fit, view(app).certificate.estimation
    assert f"{fit.posterior.mode[0]:.4g}" != f"{estimation.values[0]:.4g}"
    assert f"κ = {fit.posterior.mode[0]:.4g}" not in words(app)
