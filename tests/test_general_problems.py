"""The core on problems beyond one field in (x, t)."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy import stats

from pacviz.bounds.protocol import Distribution
from pacviz.bounds.registry import BOUNDS
from pacviz.certificate import build, choices
from pacviz.certificate.as_json import read_settings, report
from pacviz.certificate.caveats import caveats
from pacviz.certificate.records import Records
from pacviz.cli.output import print_report
from pacviz.common.errors import InputError
from pacviz.experiments.recipes import Architecture, Schedule
from pacviz.experiments.setup import Setup
from pacviz.experiments.splits import Observations
from pacviz.networks import measure
from pacviz.networks.losses import Loss
from pacviz.networks.network import Network, uniform_start
from pacviz.problems.expressions import evaluate, locate
from pacviz.problems.reader import read_problem
from pacviz.problems.sampling import sample, sample_region, stream
from pacviz.problems.scales import choose_scaling
from pacviz.settings import Experiment, Settings, Sizes
from pacviz.stages.compute import STAGES, Bench

CPU = torch.device("cpu")
SIZES = Sizes(prior=200, calibration=200, calibration_labels=100, posterior=300, test=200, probe=100, directions=2)

LINE = """
fields = ["u", "v"]
[domain]
x = [1, 3]
[equations]
p = "u_xxxx = sech(v)*u_x + erf(x*u)"
q = "(v*v_x)_x = max(u, x - 2) + where(x < 2, 0.1*x, 0.2)"
a = "u(1) = 30*v_x(3)"
"""
CYLINDER = """
fields = ["u", "v"]
solution = { u = "x*y + t", v = "40 + x" }
[domain]
x = [-1, 1]
y = [-1, 1]
t = [0, 2]
inside = "x^2 + y^2 < 1"
[along]
s = [0, "2*pi"]
[equations]
p = "u_t = u_xxyy + v*u_y"
q = "v_t = v_xy - u"
rim = "x*u_x(cos(s), sin(s), t) + y*v = s*t"
ic = "v(x, y, 0) = 40 + 7*x"
"""
BALL = """
fields = ["u", "v", "w"]
[domain]
x = [-1, 1]
y = [-2, 2]
z = [-1, 1]
t = [0, 1]
[along]
a = [0, "pi"]
b = [0, "2*pi"]
[equations]
p = "u_xyzt = v*w_z"
q = "v_t = w_xx"
r = "w_t = u_y"
shell = "u_z(sin(a)*cos(b), sin(a)*sin(b), cos(a), t) = w(0, 0, a/4, t)"
"""
SPRING = """
solution = "cos(t)"
[domain]
t = [0, 2]
[equations]
start = "u(0) = 1"
p = "u_tt = -u"
rest = "u_t(0) = 0"
"""
STEP = """
[domain]
x = [0, 1]
t = [0, 1]
[equations]
p = "u_t = u_xx"
ic = "u(x, 0) = where(x < 0.5, 1, 0)"
"""
HOLE = """
fields = ["u", "v"]
solution = { u = "1000*x", v = "y" }
[domain]
x = [-1, 1]
y = [-1, 1]
inside = "x^2 + y^2 > 0.25"
[along]
s = [0, "2*pi"]
[equations]
p = "u_x = 1000*v_y"
q = "u_y = -1000*v_x"
rim = "u(cos(s)/2, sin(s)/2) = 1000*x"
left = "u(-1, y) = -1000"
right = "u(1, y) = 1000"
pin = "v(1, 1) = 1"
"""


def setup_of(source, observations=None):
    setup = Setup.of(Experiment(source=source, width=6, depth=1, steps=10, sizes=SIZES), observations)
    return replace(setup, recipe=setup.recipe.replace(schedule=Schedule(steps=4, batch=32), lowest_sigma_step=-8))


def trained(source, observations=None):
    return Records(setup_of(source, observations), lambda r: STAGES[type(r)](r, Bench(CPU, lambda _: None)))


def network_of(problem):
    shape = Architecture(width=5, depth=2, activation="tanh", inputs=len(problem.box), outputs=len(problem.fields))
    network = Network(shape, problem, choose_scaling(problem), CPU)
    return network, network.tensor(uniform_start(shape, stream("test")))[None]


def plain_fields(network, weights, places):
    """With no jets, so that autograd can differentiate it."""
    hidden, at = (places - network.tensor(network.centre)) / network.tensor(network.spread), 0
    for inputs, outputs in network.shapes:
        block = weights[0, at : at + (inputs + 1) * outputs].reshape(inputs + 1, outputs)
        hidden, at = (hidden.tanh() if at else hidden) @ block[:-1] + block[-1], at + block.numel()
    return network.tensor(network.scaling.offsets) + network.tensor(network.scaling.amplitudes) * hidden


def gradient(values, inputs):
    return torch.autograd.grad(values.sum(), inputs, create_graph=True)[0]


def plain_residual(network, weights, equation, points):
    values = dict(zip(equation.columns, points.unbind(1), strict=True))
    for term in equation.terms:
        places = torch.stack([at + 0 * points[:, 0] for at in locate(term.site, term.coordinates, values)], 1)
        values[term] = plain_fields(network, weights, places)[:, term.field]
        for letter in term.letters:
            values[term] = gradient(values[term], places)[:, term.coordinates.index(letter)]
    return evaluate(equation.residual, values) / math.sqrt(network.scaling.losses[equation.name])


@pytest.mark.parametrize("source", [LINE, CYLINDER, BALL], ids=["1", "3", "4"])
def test_losses_and_their_gradients_match_autograd(source):
    problem = read_problem(source)
    network, weights = network_of(problem)
    for equation in problem.equations:
        loss, points = Loss(equation, network), network.tensor(sample_region(equation, 4, 0))
        moving, tracked = points.clone().requires_grad_(), weights.clone().requires_grad_()
        residual = plain_residual(network, tracked, equation, moving)
        steepness = (gradient(residual**2, moving) * network.tensor(network.scaling.lengths)).square().sum(1)
        torch.testing.assert_close(
            torch.cat(loss.with_gradient(weights, points)), torch.stack([residual**2, steepness]), rtol=1e-9, atol=0
        )
        loss.jacobian(weights, points, jacobian := weights.new_empty(4, weights.shape[1]))
        torch.testing.assert_close(jacobian, torch.cat([gradient(each, tracked) for each in residual]))


@pytest.mark.parametrize("measured", [("u", "v"), ("v",)])
def test_the_data_loss_sums_the_measured_fields_scaled_errors(measured):
    problem = read_problem(CYLINDER)
    (network, weights), columns = network_of(problem), [problem.fields.index(name) for name in measured]
    rows = np.column_stack([sample(problem, 40, 0), stream("labels").normal(size=(40, len(measured)))])
    split = setup_of(CYLINDER, Observations.of("rows", rows, [], measured)).split("test")
    points = network.tensor(split.points("d"))
    places = points[:, :3].clone().requires_grad_()
    errors = plain_fields(network, weights, places)[:, columns] - points[:, 3:]
    expected = (errors / network.tensor(network.scaling.amplitudes)[columns]).square().sum(1)
    steepness = (gradient(expected, places) * 2).square().sum(1)
    found = Loss(split.equation("d", network.scaling), network).with_gradient(weights, points)
    torch.testing.assert_close(torch.cat(found), torch.stack([expected, steepness]))


def test_points_are_uniform_and_independent_in_a_cut_domain_and_along_a_curve():
    setup = setup_of(CYLINDER)
    split = replace(setup.split("test"), size=5_000, labels=5_000)
    for name in ("p", "ic", "d"):
        x, y, t = split.points(name).T[:3]
        uniforms = [x**2 + y**2, np.arctan2(y, x) / (2 * np.pi) + 0.5, t / 2]
        assert min(stats.kstest(values, "uniform").pvalue for values in uniforms) > 1e-3
        assert abs(np.corrcoef([*uniforms, np.roll(uniforms[0], 1)]) - np.eye(4)).max() < 0.06
    assert stats.kstest(split.points("rim")[:, 3] / (2 * np.pi), "uniform").pvalue > 1e-3


def test_observations_must_fit_the_problem():
    rows = np.array([[1.00005, 0, 1, 5], [0, 0, 1, 5], [0, 0.5, 1, 5], [0.5, 0, 1, 5]])
    of_u, of_v = (setup_of(CYLINDER, Observations.of("rows", rows, [], [name])) for name in "uv")
    assert of_u.observations.digest == of_v.observations.digest
    assert of_u.split("test").identity != of_v.split("test").identity and of_u.experiment != of_v.experiment
    with pytest.raises(InputError, match=r"1 observations lie outside the domain x\^2"):
        setup_of(CYLINDER, Observations.of("rows", np.vstack([rows, [0.9, 0.9, 1, 5]]), []))
    with pytest.raises(InputError, match="observations are of w"):
        setup_of(CYLINDER, Observations.of("rows", rows, [], ["w"]))


@pytest.fixture(scope="module")
def spring():
    records = trained(SPRING)
    return records, build.certify(records, Settings(sigma=1e-3))


def test_held_out_adds_a_points_exact_value(spring):
    records, certificate = spring
    result, prior, problem = certificate.results["held_out"], certificate.prior, certificate.problem
    network, split = Network(prior.network, problem, prior.scaling, CPU), records.setup.split("posterior")
    losses = {
        name: measure.residuals(
            Loss(split.equation(name, prior.scaling), network), network.tensor(prior.weights)[None], split.points(name)
        )[0]
        ** 2
        for name in split.losses
    }
    expected = exact = losses["start"][0] + losses["rest"][0]
    for name, cap, square in zip(split.losses, result.caps, result.evidence.mean_squares, strict=True):
        if name in ("p", "d"):  # with few labels, each has its own λ and δ/2
            rate = min(math.sqrt(math.log(40) / (0.5 * square / 300)), 0.95 * 300 / cap)
            expected += (-np.log1p(-rate * np.minimum(losses[name], cap) / 300).sum() + math.log(40)) / rate
    assert expected <= result.value == pytest.approx(expected, rel=1e-3)
    assert np.array(result.parts)[:, [0, 2]].sum(1) == pytest.approx([exact, 0, 0], rel=1e-6, abs=0)


def test_capped_takes_weight_draws_as_a_points_sample(spring):
    result = spring[1].results["capped"]
    summary = result.evidence.sample.summaries["start"]
    assert summary.m == 300 and summary.peak > 1.01 * summary.histogram.mean()
    assert (result.parts.limit > 0).all()


def test_gradient_bounds_add_a_points_mean_and_leave_it_out_of_n_and_m(spring):
    certificate = spring[1]
    s, delta, kept = certificate.evidence.statistics, 0.05, [1, 3]
    kl, c, g, limit = s.kl[0], s.c_sobolev[kept], s.grad_posterior[kept], s.threshold[kept]
    k = 600 / 599 * (kl + math.log(2 * 600 / delta))
    joint = 2 / 600 * math.sqrt(2 * k * (300 * c * g).sum() + k**1.5 * math.sqrt(2 * (300 * c**2 * limit**2).sum()))
    k = (kl + math.log(2 * 300 / (delta / 2))) / 299
    union = np.sqrt(2 * c * g * k + math.sqrt(2) * c * limit * k**1.5).sum()
    assert s.risk[[0, 2]].all()
    assert certificate.results["sobolev"].value == pytest.approx(s.risk.sum() + joint, rel=1e-12)
    assert certificate.results["union_sobolev"].value == pytest.approx(s.risk.sum() + union, rel=1e-12)
    assert report(certificate, "run")["losses"]["start"]["c_sobolev"] is None
    assert certificate.problem.stand_in == "p"


@pytest.mark.parametrize("name", BOUNDS)
def test_parts_curves_and_formulas_agree_with_a_point_condition(spring, name):
    result = spring[1].results[name]
    assert np.sum(result.parts) == pytest.approx(result.value, rel=1e-9)
    assert result.bound.values([result.evidence] * 2) == pytest.approx(result.value, rel=1e-12)
    assert result.formula.symbols.startswith("P + ") == (name != "capped")
    assert math.isfinite(result.standard_error)


def test_the_posteriors_objective_is_the_bound_with_a_point_condition(spring):
    result = spring[1].results["sharp_sobolev"]
    s = result.at_prior.statistics
    batches = [list(torch.tensor(column)[:, None]) for column in (s.risk, s.grad_posterior)]
    value = result.bound.surrogate(result.at_prior, torch.tensor)(torch.zeros(1, dtype=torch.float64), *batches)
    assert float(value) == pytest.approx(result.value_at_prior, rel=1e-12)


def test_a_jump_leaves_the_bounds_that_need_no_gradient(capsys):
    records = trained(STEP)
    certificate = build.certify(records, Settings())
    content = report(certificate, "run")
    assert list(content["bounds"]) == ["capped", "held_out"] and content["posterior"]["objective"] == "capped"
    assert "ic has a jump" in content["not_offered"]["poincare"]
    assert read_settings(content)[0] == certificate.experiment
    print_report(content)
    printed = " ".join(capsys.readouterr().out.split())
    assert "ic has a jump" in printed and "ic x in [0, 1], t = 0" in printed
    with pytest.raises(InputError, match="sobolev does not apply here"):
        build.certify(records, Settings(bound="sobolev"))


@pytest.fixture(scope="module")
def hole():
    records = trained(HOLE)
    return records, build.certify(records, Settings())


def test_caveats_say_what_was_sampled(hole):
    certificate = hole[1]
    tags = {name: {c.tag: c.text for c in caveats(certificate, certificate.results[name])} for name in BOUNDS}
    assert "rim in s), not in arc length" in tags["capped"]["uniform in the curve's variable"]
    assert "p, q, d is not convex" in tags["sobolev"]["region not convex"]
    assert "region not convex" not in tags["capped"]


def test_errors_are_the_worst_fields(hole):
    records, certificate = hole
    prior, problem = certificate.prior, certificate.problem
    network, rows = Network(prior.network, problem, prior.scaling, CPU), records.setup.split("test")
    points = sample(problem, rows.size, 0, "d", "test")
    truth = points.T * [[1000], [1]]
    errors = measure.fields(network, network.tensor(prior.weights)[None], points)[0] - truth
    at_prior = records.measurement(certificate.posterior.prior, certificate.settings.sigma, 300)
    assert at_prior.error_over_variation == pytest.approx(max(np.sqrt((errors**2).mean(1)) / truth.std(1)))


def test_the_order_of_the_equations_changes_nothing(hole):
    head, lines = HOLE.split("[equations]\n")
    records, certificate = hole
    reordered = trained(f"{head}[equations]\n" + "\n".join(lines.splitlines()[::-1]))
    other = build.certify(reordered, Settings())
    assert other.prior.identity == certificate.prior.identity
    assert other.problem.stand_in == certificate.problem.stand_in
    for name, result in certificate.results.items():
        assert other.results[name].value == pytest.approx(result.value, rel=1e-9)
    assert len({choices.posterior_for(each, Settings(fresh=True)).split_seed for each in (records, reordered)}) == 1


@pytest.mark.parametrize("source", [SPRING, HOLE, CYLINDER, BALL], ids=["1", "2", "3", "4"])
def test_maps_cover_any_dimension_and_are_blank_outside(source):
    records = trained(source)
    problem, prior = records.setup.problem, Distribution()
    maps, spread = records.maps(prior), records.spread(prior, 1e-3)
    for array in (maps.predicted, maps.residual, spread.relative):
        assert array.ndim == 1 + len(problem.box) and len(array) == len(problem.fields)
        blank = {HOLE: math.pi / 16, CYLINDER: 1 - math.pi / 4}.get(source, 0)
        assert np.isnan(array).mean() == pytest.approx(blank, rel=0.4)
