import numpy as np
import pytest

from pacviz.certificate import build
from pacviz.certificate.as_json import report
from pacviz.certificate.convergence import status_of
from pacviz.settings import Settings
from tests.conftest import bundled
from tests.general import trained

ROD = '[domain]\nx = [0, 1]\nt = [0, 1]\n[equations]\np = "u_t = u_xx"\nic = "u(x, 0) = {}"\n'


def claiming(source, risks):
    """Records whose training said "converged", and whose losses have these risks."""
    records = trained(source)
    probes = records.probes(0.0)
    mean = np.broadcast_to(np.array(risks)[:, None, None], probes.curves.mean.shape)
    records.prior = records.prior.replace(status="converged")
    records.probes = lambda _: probes.replace(curves=probes.curves.replace(mean=mean))
    return records


@pytest.mark.parametrize("preset", ["fast", "paper"])
@pytest.mark.parametrize("problem", ["wave", "reaction", "convection"])
def test_the_bundled_priors_have_converged(problem, preset):
    assert status_of(bundled(problem, preset).records) == "converged"


@pytest.mark.parametrize(
    ("source", "good", "bad"),
    [
        ("scales = 1\n" + ROD.format(2), [0.7, 0], [0.9, 0]),  # the constant network's risk is 4
        (ROD.format("x") + "[scales]\np = 1e12", [1e-15, 1e-3], [1e-9, 1e-3]),
        ('scales = 1\nsolution = "x"\n' + ROD.format("x"), [0, 0, 0.06], [0, 0, 0.075]),  # its error is 1/3
    ],
    ids=["physics", "a loss scaled away", "the exact solution"],
)
def test_the_risk_must_be_under_a_fifth_of_the_constant_networks(source, good, bad):
    assert [status_of(claiming(source, risks)) for risks in (good, bad)] == ["converged", "not converged"]


def test_an_exact_constant_network_need_not_be_beaten():
    assert status_of(claiming('solution = "5"\n' + ROD.format(5), [1e-9] * 3)) == "converged"


def test_the_report_and_the_warning_overrule_a_stored_status():
    records = trained("scales = 1\n" + ROD.format("sin(200*x)"))
    records.prior = records.prior.replace(status="converged")
    content = report(certificate := build.certify(records, Settings()), "run")
    assert content["prior_status"] == certificate.status == "not converged"
    assert "has not converged" in content["warnings"][0]
