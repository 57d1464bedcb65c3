import numpy as np
import pytest

from pacviz.certificate import build, choices
from pacviz.certificate.as_json import read_settings, report
from pacviz.certificate.caveats import caveats
from pacviz.cli.report import print_report
from pacviz.common.errors import InputError
from pacviz.networks import measure
from pacviz.networks.kinds import load_network
from pacviz.problems.sampling import sample
from pacviz.settings import Settings
from tests.general import CPU, HOLE, STEP, trained


def test_a_jump_leaves_the_bounds_that_need_no_gradient(capsys):
    records = trained(STEP)
    certificate = build.certify(records, Settings())
    content = report(certificate, "run")
    assert list(content["bounds"]) == ["capped", "held_out"] and content["posterior"]["objective"] == "capped"
    assert "ic has a jump" in content["not_offered"]["poincare"]
    assert read_settings(content)[0] == certificate.experiment
    print_report(content, details=True)
    printed = " ".join(capsys.readouterr().out.split())
    assert "ic has a jump" in printed and "ic x in [0, 1], t = 0" in printed
    for settings in (Settings(bound="sobolev"), Settings().optimised_for("sobolev")):
        with pytest.raises(InputError, match="sobolev does not apply here"):
            build.certify(records, settings)


@pytest.fixture(scope="module")
def hole():
    records = trained(HOLE)
    return records, build.certify(records, Settings())


def test_caveats_say_what_was_sampled(hole):
    certificate = hole[1]
    tags = {name: {c.tag: c.text for c in caveats(certificate, result)} for name, result in certificate.results.items()}
    assert "rim in s), not in arc length" in tags["capped"]["uniform in the curve's variable"]
    assert "p, q, d is not convex" in tags["sobolev"]["region not convex"]
    assert "region not convex" not in tags["capped"]


def test_errors_are_the_worst_fields(hole):
    records, certificate = hole
    prior, problem = certificate.prior, certificate.problem
    network, rows = load_network(prior, problem, CPU), records.setup.split("test")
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
