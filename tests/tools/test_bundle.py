"""The bundled runs are what the current code asks for, and they support what the docs and lessons say of them."""

import numpy as np
import pytest

from benchmarks import paper_seeds
from pacviz.bounds.constants import at_thresholds
from pacviz.bounds.gradient import SOBOLEV
from pacviz.bounds.protocol import Distribution
from pacviz.bounds.registry import BOUNDS
from pacviz.certificate.build import certify
from pacviz.certificate.caveats import caveats
from pacviz.certificate.records import prior_request
from pacviz.networks.kinds import circuit_of
from pacviz.problems.reader import BENCHMARKS
from pacviz.problems.sampling import exact_values, sample
from pacviz.report.seeds import published
from pacviz.runs.startup import open_workspace
from pacviz.runs.workspace import BUNDLED
from pacviz.settings import Experiment, Settings
from tests.conftest import TINY, bundled, computing, reading
from tests.helpers import close
from tools import bundle

problems = pytest.mark.parametrize("problem", BENCHMARKS)
# As the release of format 1 printed them, rounded upward: sobolev, union_sobolev, poincare, union_poincare.
TABLE_3 = {
    "wave": (0.562, 0.564, 0.603, 0.801),
    "reaction": (1.80e-3, 1.93e-3, 1.92e-3, 2.51e-3),
    "convection": (0.0394, 0.0401, 0.0425, 0.0539),
}


@pytest.mark.parametrize("name", bundle.EXPERIMENTS)
def test_a_bundled_run_is_complete_and_holds_nothing_else(name):
    """If this fails after a change to a stage or a preset, run `make bundle`."""
    workspace = open_workspace()
    rebuilt, shipped = bundle.rebuild(workspace, name, compute=False), workspace.library.file(name)
    assert rebuilt.members.keys() == shipped.members.keys()
    assert shipped.run.prior_key == prior_request(shipped.setup()).key
    recipe = workspace.setup(bundle.EXPERIMENTS[name], bundle.observations_of(name)).recipe
    assert shipped.run.recipe.replace(conventions=recipe.conventions) == recipe
    assert shipped.run.result.keys() == rebuilt.run.result.keys()
    for bound, result in rebuilt.run.result["bounds"].items():
        assert shipped.run.result["bounds"][bound]["value"] == close(result["value"])


def test_the_bundle_is_one_file_a_run_and_small():
    assert {path.stem for path in BUNDLED.iterdir()} == bundle.EXPERIMENTS.keys()
    assert sum(path.stat().st_size for path in BUNDLED.parent.glob("*/*.pacviz")) <= bundle.SIZE_LIMIT


@pytest.mark.trains
def test_rounding_raises_every_constant_a_little_and_lowers_none():
    records = computing(TINY).records
    for probes in (records.probes(1e-3), records.recheck(Distribution(), 1e-3)):
        shipped = bundle.rounded(probes, with_constants=True)
        assert type(shipped) is type(probes) and bundle.rounded(shipped, True).identity == shipped.identity
        for share in np.geomspace(1e-6, 2, 12):
            at = tuple(share * probes.peak.max(1)), (0, 1, 2, 3), tuple(share * probes.steepest.max(1))
            after, before = np.array([at_thresholds(each, *at) for each in (shipped, probes)])
            assert np.all(before <= after) and np.all(after <= 1.0015 * before)
        assert np.array_equal(bundle.rounded(probes, with_constants=False).clipped, probes.clipped)
    measurement = records.measurement(Distribution(), 1e-3, 300)
    assert bundle.rounded(measurement, with_constants=True) is measurement


@problems
@pytest.mark.parametrize("preset", ["fast", "paper"])
def test_every_bound_lies_above_its_test_risk(problem, preset):
    records = bundled(problem, preset).records
    for sigma in records.setup.recipe.ladder[::2]:
        for m_d in (2, 300, 30_000):
            certificate = certify(records, Settings(sigma=sigma, m_d=m_d))
            assert all(result.value > result.test_risk for result in certificate.results.values())


@pytest.mark.parametrize("name", bundle.EXPERIMENTS)
def test_the_estimate_is_near_the_true_error_and_the_proofs_hold(name):
    records = open_workspace().open(name).records
    certificate = certify(records, records.setup.default_settings)
    coefficients, residuals, estimate, bound = certificate.accuracy
    for equation, each in residuals.equations.items():
        assert each.worst_seen <= each.worst
        if (name, equation) == ("heat-plate", "p"):  # its network is too costly to enclose within the budget
            assert "loose" in each.why_not
        else:
            assert each.worst <= (2 if (name, equation) == ("wave-fast", "p") else 1.5) * each.worst_seen
    if not certificate.problem.solution:
        assert estimate.verdict == "accurate"
        return
    if coefficients:  # the exact solution is for other values of them
        assert estimate.verdict == "accurate" and bound.worst > estimate.fields["u"].worst
        return
    points = sample(certificate.problem, 20_000, "true error")
    (values,) = circuit_of(records.prior, certificate.problem, {}).jets([(0,) * points.shape[1]], points).values()
    (errors,) = abs(values - exact_values(certificate.problem, points))
    typical = np.sqrt(np.mean(errors**2))
    assert typical / 1.5 < estimate.fields["u"].estimate < 1.5 * typical
    if name != "oscillator":  # which has no comparison principle
        assert typical < bound.rms and errors.max() < (bound.worst or np.inf)


def test_where_borrowed_constants_fail_it_is_said_and_capped_still_holds():
    certificate = certify(bundled("reaction", "paper").records, Settings(sigma=1e-5, m_d=2, constants="borrowed"))
    sobolev = certificate.results["sobolev"]
    assert sobolev.tightness < 1 < certificate.results["capped"].tightness
    assert "below the test risk" in [caveat.tag for caveat in caveats(certificate, sobolev) if caveat.warning]


@problems
def test_the_papers_result_is_reproduced(problem):
    """A bound follows its network's risk, and our one prior is not the paper's five. So compare bound over risk."""
    records, ours = bundled(problem, "paper").records, {}
    rows = {row["bound"]: row for row in published("bounds") if (row["table"], row["problem"]) == ("3", problem)}
    for name, printed in zip(("sobolev", "union_sobolev", "poincare", "union_poincare"), TABLE_3[problem], strict=True):
        cell, theirs = paper_seeds.cell(records, BOUNDS[name], 30_000), float(rows[name]["bound_at_posterior"])
        assert 0.99 * printed < cell.value <= printed
        assert theirs / 5 < cell.value < min(theirs, cell.at_prior)
        assert 1.1 < cell.value / cell.test_risk < theirs / float(rows[name]["test_risk"])
        ours[name] = cell.value
    assert ours["sobolev"] < ours["union_sobolev"] and ours["poincare"] < ours["union_poincare"]


def test_the_short_schedule_reaches_the_papers_within_two_percent():
    runs = [reading(Experiment(problem="reaction", preset="paper", schedule=each)) for each in ("short", "paper")]
    short, full = (paper_seeds.value(run.records, SOBOLEV, 30_000) for run in runs)
    assert short != full
    assert short == close(full, 0.02)
