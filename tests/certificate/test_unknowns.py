"""Unknown coefficients, from the problem file to the certificate."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.optimize import curve_fit

import pacviz
from pacviz.bounds.rates import plan_of
from pacviz.certificate import build, choices
from pacviz.certificate import records as records_module
from pacviz.certificate.records import prior_request
from pacviz.common.errors import InputError
from pacviz.experiments.coefficients import at_each
from pacviz.experiments.observations import Observations
from pacviz.experiments.setup import Setup
from pacviz.experiments.splits import Split
from pacviz.networks import measure
from pacviz.networks.device import choose_device
from pacviz.networks.kinds import load_network
from pacviz.problems.reader import read_problem
from pacviz.runs.importer.format2_problems import upgrade_source
from pacviz.settings import Experiment, Settings, Sizes
from pacviz.stages import coefficient_fit, least_squares
from pacviz.stages.context import Context
from pacviz.stages.measuring import measure_network
from pacviz.stages.requests import FitCoefficients, TrainAtValues
from pacviz.stages.weight_training import train_posterior
from tests.conftest import SMALL, computing
from tests.helpers import certify, close, command, computed, workspace_in
from tests.inverse import DECAY, decay, decaying

pytestmark = pytest.mark.trains
GIBBS = Settings(bound="gibbs", sigma=1e-7, m_d=100)
CONTEXT = Context(choose_device("cpu"), lambda _: None)


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    """One family serves every set of observations."""
    return workspace_in(tmp_path_factory.mktemp("decay"))


@pytest.fixture
def records(workspace):
    return computing(decay(), decaying(1_200), workspace=workspace).records


def test_the_estimate_and_its_sandwich_error_are_those_of_the_exact_model(records):
    t, labels = records.setup.split("posterior").places("d")[:100].T
    (rate,), _ = curve_fit(lambda t, k: np.exp(-k * t), t, labels)
    slopes, errors = t * np.exp(-rate * t), np.exp(-rate * t) - labels
    error = math.sqrt(((slopes * errors) ** 2).sum() * 100 / 99) / (slopes**2).sum()
    found = build.certify(records, GIBBS).coefficients["k"]
    assert (found.estimate, found.standard_error) == (close(rate, 1e-3), close(error, 1e-2))
    assert abs(found.mean - rate) < found.sd < 0.1


def test_the_data_loss_pays_what_the_formula_says_and_the_physics_pay_no_kl(records):
    certificate = build.certify(records, GIBBS)
    prior, (places, labels) = records.prior, np.hsplit(records.setup.split("posterior").places("d")[:100], 2)
    network = load_network(prior, certificate.problem, choose_device("cpu"))
    nodes = 0.5 + 2.5 * (np.arange(160)[:, None] + 0.5) / 160
    fitted = measure.fields(network, network.tensor(prior.weights)[None], at_each(places, nodes)).reshape(160, 100)
    losses = (fitted - labels.T) ** 2 / prior.scaling.losses["d"]
    cap = 2.0 ** math.ceil(math.log2(losses[losses.sum(1).argmin()].max()))
    price, learnt, one_node = math.log(81 * 4 * 2 / 0.05), [], []
    for share in (0.125, 0.25, 0.5, 0.95):
        z = -np.log1p(-share * np.minimum(losses / cap, 1)).sum(1)
        learnt.append((price - math.log(np.exp(-z).mean())) / (share * 100 / cap))
        one_node.append((price + math.log(160) + z.min()) / (share * 100 / cap))
    for name, expected in (("gibbs", min(learnt)), ("held_out", min(one_node))):
        result = certificate.results[name]
        assert result.caps[-1] == cap
        assert expected <= np.array(result.parts)[:, -1].sum() < 1.002 * expected  # histograms err upward
    gibbs = certificate.headline
    assert gibbs.price_of_kl == pytest.approx(gibbs.kl * gibbs.parts.limit[-1] / (gibbs.kl + price), rel=0.3)
    assert (gibbs.labels_spent, certificate.results["sobolev"].labels_spent) == (100, 300)


@pytest.mark.parametrize(
    ("name", "physics_options", "options"), [("gibbs", 1, 81 * 4), ("held_out", 1, 81 * 4), ("capped", 81, 81)]
)
def test_the_physics_and_all_the_menus_spend_delta_once_between_them(records, name, physics_options, options):
    result = build.certify(records, GIBBS).results[name]
    physics, data = (math.exp(-group.confidence) for group in plan_of(result.bound, result.evidence).groups)
    assert physics_options * physics + options * data == close(0.05)


def test_a_condition_at_one_point_is_exact_only_at_one_value_of_the_unknowns(records):
    result = build.certify(records, GIBBS).results["held_out"]
    members = [plan_of(result.bound, each).groups[0].members for each in (result.evidence, result.at_prior)]
    assert members == [[0], [0, 1]]


def test_the_share_above_the_cap_pays_kl_and_both_menus(records):
    result = build.certify(records, GIBBS).results["held_out"]  # whose cap is above all its losses
    price = math.log(160) + math.log(81 * 4 / 0.05)
    assert result.bound.share_above_cap(result.evidence) == close(price / (0.95 * 100))


def test_no_two_losses_or_splits_share_their_draws_of_the_unknowns(records):
    setup = Setup.of(records.setup.experiment, records.setup.observations)
    splits = [setup.split(*part) for part in [("calibration",), ("posterior",), ("posterior", "a"), ("test",)]]
    drawn = np.concatenate([split.points(loss)[:, -1] for split in splits for loss in split.losses])
    assert len(np.unique(drawn)) == len(drawn)


def test_trained_weights_are_measured_on_other_draws_of_the_unknowns(records, monkeypatch):
    weights, named, points = choices.posterior_for(records, GIBBS.optimised_for("capped")), [], Split.points
    training, measuring = records._training(weights), records._measuring(weights, 1e-7, (100,))

    def noted(split, loss, order=slice(None), draws=""):
        named.append(draws)
        return points(split, loss, order, draws)

    monkeypatch.setattr(Split, "points", noted)
    train_posterior(training, CONTEXT)
    assert named and measuring.draws not in named


def test_a_fresh_split_has_weight_draws_of_its_own_at_the_nodes(records):
    usual = records._measuring(choices.posterior_for(records, GIBBS), 1e-2, (100,))
    peaks = {measure_network(replace(usual, draws=draws), CONTEXT).over_nodes.peak for draws in ("", "fresh")}
    assert len(peaks) == 2


def test_taking_the_nodes_in_groups_changes_no_posterior(records, monkeypatch):
    request = FitCoefficients(records.setup.problem, records.prior, records.setup.split("posterior"))
    whole = coefficient_fit.fit_coefficients(request, CONTEXT).posterior
    monkeypatch.setattr(least_squares, "_NUMBERS_AT_ONCE", 1_000)
    grouped = coefficient_fit.fit_coefficients(request, CONTEXT).posterior
    assert (grouped.values, grouped.weights) == (close(whole.values), close(whole.weights, 1e-5))


def test_every_bound_holds_and_poincare_pays_chi_squared(records):
    certificate = build.certify(records, GIBBS)
    assert len(certificate.results) == 10
    assert all(result.value > result.test_risk for result in certificate.results.values())
    poincare, fit = certificate.results["poincare"], certificate.evidence.fit
    gap = poincare.value - poincare.empirical_risk
    assert gap / (gap - poincare.price_of_kl) == close(math.sqrt(fit.chi_squared_plus_one))
    assert certificate.results["sobolev"].kl == certificate.headline.kl == fit.kl > 1


def test_trained_weights_add_their_kl_and_leave_gibbs_alone(records):
    plain, tuned = (build.certify(records, each).results for each in (GIBBS, GIBBS.optimised_for("sobolev")))
    assert tuned["sobolev"].kl > plain["sobolev"].kl
    assert tuned["gibbs"].value == plain["gibbs"].value
    with computed() as names:
        build.certify(records, GIBBS.optimised_for("sobolev").replace(m_d=200))
    assert "FitCoefficients" in names and "TrainPosterior" not in names


def test_certifying_learns_from_the_reserve(workspace):
    rows = decaying(1_300)
    usual, fresh = (certify(decay(), GIBBS.replace(fresh=fresh), rows, workspace) for fresh in (False, True))
    assert (fresh["standing"], fresh["labels_spent"]) == ("certified", 100)
    assert fresh["coefficients"]["k"]["estimate"] != usual["coefficients"]["k"]["estimate"]
    assert abs(fresh["coefficients"]["k"]["estimate"] - 2) < 4 * fresh["coefficients"]["k"]["standard_error"]


def test_the_estimate_reads_all_rows_but_an_unspent_reserve_and_no_bound_reads_the_estimate(workspace):
    def shown(part):
        usual = decaying(1_200)
        rows = usual.rows.copy()
        rows[usual.parts[part], 1] += 0.01 * (part != "posterior")
        experiment = decay(sizes=SMALL.model_copy(update={"posterior": 400}))
        records = computing(experiment, Observations.of("decay.csv", rows, []), workspace=workspace).records
        certificate = build.certify(records, GIBBS.replace(m_d=None))
        assert certificate.estimation.rows == 1_200 - len(usual.parts["reserve"])
        return certificate.coefficients["k"].estimate, {name: each.value for name, each in certificate.results.items()}

    (usual, bounds), (with_test, bounds_with_test), (with_reserve, _) = map(shown, ("posterior", "test", "reserve"))
    assert with_test < usual - 0.01 and with_reserve == usual
    assert bounds_with_test == bounds


def test_a_spent_reserve_joins_the_estimate():
    records = computing(decay(sizes=Sizes()), decaying(1_200)).records
    assert len(records._estimated_rows("a fresh split", records.setup.most_labels).rows) == 1_200


@pytest.mark.slow
@pytest.mark.parametrize("steps", [2, 60])
def test_the_network_that_is_handed_out_is_at_the_estimate_however_wide_the_range(steps, monkeypatch):
    # With two steps the family is poor, and another network is trained.
    fast = records_module._fast
    monkeypatch.setattr(records_module, "_fast", lambda setup: fast(Setup.of(decay(setup.problem.source), rows)))
    rows = decaying(40)
    report = certify(decay(DECAY.replace("[0.5, 3]", "[0.01, 30]"), steps=steps), GIBBS.replace(m_d=None), rows)
    module, rate = pacviz.network(report), report["coefficients"]["k"]["estimate"]
    times = torch.linspace(0, 1, 50, dtype=torch.float64)[:, None]
    assert module.coefficients == {"k": rate} and report["solution_error"]["verdict"] == "accurate"
    assert (module(times) - torch.exp(-rate * times)).abs().max() < 2e-3
    assert pacviz.figure(report, "predicted").data


def test_a_range_that_spans_decades_has_its_prior_and_its_grid_in_the_logarithm():
    wide, kept = (Setup.of(decay(DECAY.replace("3]", ends)), decaying(40)) for ends in ("5000]", '5000, "linear"]'))
    medians = [np.median(setup.split("test").points("p")[:, -1]) for setup in (wide, kept)]
    assert medians == [close(50, 0.5), close(2_500, 0.1)]
    assert prior_request(wide).key != prior_request(kept).key


@pytest.mark.parametrize("entry", ["k = [0.01, 30]", "k = [\n  0.01,  # [1/s]\n  30,\n]"])
def test_a_stored_range_stays_linear(entry):
    problem = read_problem(upgrade_source(DECAY.replace("k = [0.5, 3]", entry), {}))
    assert problem.unknowns == {"k": (0.01, 30)} and "logarithmic" not in problem.identity


@pytest.mark.slow
def test_beyond_three_unknowns_the_prior_is_trained_at_a_node_and_the_bounds_pay_for_the_grid():
    unknowns = "k = [0.5, 3]\na = [-1, 1]\nb = [-1, 1]\ns = [0.5, 2]"
    source = DECAY.replace("k = [0.5, 3]", unknowns).replace("-k*u", "-k*u + a*sin(9*t) + b*cos(9*t)")
    records = computing(decay(source.replace("u(0) = 1", "u(0) = s")), decaying(400)).records
    setup = records.setup
    certificate = build.certify(records, setup.default_settings.replace(sigma=1e-7))
    assert (certificate.headline.bound.name, set(certificate.results)) == ("held_out", {"held_out", "capped"})
    for result in certificate.results.values():
        assert result.kl == close(4 * math.log(4_096)) and result.test_risk < result.value < 0.1
    cells = setup.problem.domain.positions(np.array(records.prior.coefficients)) * 4_096
    assert cells % 1 == close([0.5] * 4, 1e-6)
    for found, truth in zip(certificate.coefficients.values(), (0, 0, 2, 1), strict=True):
        assert found.interval[0] < truth < found.interval[1] < found.interval[0] + 0.2
    # Every posterior row chose the node, however few the bound then uses.
    with_few = build.certify(records, setup.default_settings.replace(sigma=1e-7, m_d=10))
    assert with_few.labels_spent == certificate.labels_spent == setup.most_labels + setup.labels["calibration"]
    # The union bound needs the prior to be a function of its node alone.
    alone = TrainAtValues(**vars(records_module._fast(setup)), values=records.prior.coefficients)
    assert np.array_equal(records.fetch(alone).weights, records.prior.weights)


@pytest.mark.parametrize(("rate", "warned"), [(3.4, True), (2.8, False)])
def test_a_value_beyond_the_range_is_warned_of(workspace, rate, warned):
    warnings = certify(decay(), GIBBS, decaying(200, rate), workspace)["warnings"]
    assert any("push k against 3" in warning for warning in warnings) == warned


def test_unknowns_that_only_matter_as_a_sum_are_warned_of():
    source = DECAY.replace("k = [0.5, 3]", "a = [0.5, 1.5]\nb = [0.5, 1.5]").replace("-k*u", "-(a + b)*u")
    report = certify(decay(source), GIBBS, decaying(200))
    assert any("cannot tell a and b apart" in warning for warning in report["warnings"])
    assert sum(found["mean"] for found in report["coefficients"].values()) == close(2, 0.03)


def test_the_true_value_and_the_noise_do_not_reach_the_prior():
    usual = Experiment(problem="growth")
    keys = {prior_request(Setup.of(each)).key for each in (usual, usual.replace(parameters={"kappa": 3}))}
    assert len(keys) == 1


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("k = [0.5, 3]", "k = [0.5, 3]\na = [0, 1]", "No equation depends on the unknown a"),
        ("k = [0.5, 3]", "\n".join(f"{name} = [0, 1]" for name in "kabcdfghi"), "the limit is 8"),
        ("u(0) = 1", "u(k/3) = 1", "may change what an equation says, but not its place"),
        ("t = [0, 1]", 't = [0, "k"]', "only in equations"),
        ("[domain]", 'solution = "exp(-k*t)"\n[domain]', r"under \[parameters]"),
        ("", "", "Finding k takes observations"),
    ],
)
def test_a_misused_unknown_is_refused(old, new, cause):
    with pytest.raises(InputError, match=cause):
        Setup.of(decay(DECAY.replace(old, new)))


def test_the_benchmark_opens_on_gibbs_in_python_the_terminal_and_sweeps(tmp_path):
    report = pacviz.certify("growth")
    assert (report["bound"], report["m_d"], report["labels_spent"]) == ("gibbs", 100, 100)
    assert report["coefficients"]["kappa"].keys() == {"mean", "sd", "estimate", "standard_error", "interval"}
    assert report["noise"] == {"u": close(0.02, 0.1)}
    assert pacviz.certify(settings=report)["bounds"] == report["bounds"]
    assert pacviz.certify("growth", settings={"bound": "capped"})["bound"] == "capped"
    assert "100 observations give κ = 5.02, between" in command("certify", "growth").out
    (tmp_path / "grid.toml").write_text('problem = "growth"')
    assert "gibbs" in command("sweep", tmp_path / "grid.toml", "--out", tmp_path).out
    with pytest.raises(InputError, match=r"no \[unknowns\]"):
        pacviz.certify("wave", settings={"bound": "gibbs"})
