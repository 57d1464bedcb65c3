"""What is said of a file with few or noisy rows."""

import re

import numpy as np
import pytest

import pacviz
from pacviz.certificate.build import certify
from pacviz.certificate.caveats import too_few
from pacviz.experiments.observations import Observations, rows_to_give
from pacviz.report import methods, runs, solution_wording, wording
from pacviz.runs.startup import open_workspace
from pacviz.settings import Settings
from tests.conftest import computing
from tests.helpers import command, observed, random_rows
from tests.inverse import decay, decaying

GIBBS = Settings(sigma=1e-7, bound="gibbs")


@pytest.mark.parametrize("posterior", [3, 15, 600, 749, 800])
def test_a_file_of_the_advised_size_has_the_rows(posterior):
    assert posterior <= len(observed(rows_to_give(posterior)).parts["posterior"]) <= posterior + 1


@pytest.mark.slow
@pytest.mark.trains
def test_about_as_many_observations_as_are_advised_make_the_bound_say_something():
    records = computing(decay(), decaying(200), GIBBS).records
    sentence = too_few(certify(records, GIBBS.replace(m_d=10)))
    needed = int(re.search(r"About (\d+) like them would do: raise m_d", sentence)[1])
    assert certify(records, GIBBS.replace(m_d=needed // 2)).headline.why_nothing
    assert not certify(records, GIBBS.replace(m_d=2 * needed)).headline.why_nothing


@pytest.mark.slow
@pytest.mark.trains
def test_more_rows_are_not_advised_where_no_number_would_do():
    rows = Observations.of("noise.csv", random_rows(40)[:, :2] + [0, 9], [])  # u = 1 is nearer than any decay
    certificate = certify(computing(decay(), rows, GIBBS).records, GIBBS)
    assert certificate.headline.why_nothing and not too_few(certificate)


@pytest.mark.slow
@pytest.mark.trains
def test_every_output_leads_with_the_estimate_says_once_that_rows_are_too_few_and_calls_no_misfit_an_error():
    rows = decaying(7)
    experiment = decay().model_dump(include={"width", "depth", "steps", "sizes"})
    report = pacviz.certify(decay().source, observations=rows.rows, settings=experiment, sigma=1e-7)
    out = " ".join(command("certify", "--run", report["run"]).out.split())
    assert out.index("7 observations") < out.index("The solution") < out.index("which takes a file of")
    assert out.count("too few") == 1 and "nothing" not in out and "With probability" not in out
    details = " ".join(command("certify", "--run", report["run"], "--details").out.split())
    assert report["relative_l2_error"] > 0 and "misfit to the test rows" in details and "L2" not in details

    workspace = open_workspace()
    run = workspace.library.named(report["run"])
    certificate = certify(workspace.open(run.id).records, GIBBS)
    assert "misfit to 1 test observation, noise included" in solution_wording.relative_error(certificate)
    assert "The noise in the observations of u is about" in out
    assert report["noise"]["u"] == pytest.approx(0.02, rel=0.7)
    for text in (wording.promise(certificate), methods.verdict(certificate), methods.results(certificate)):
        assert re.match(r"Fitted k|7 observations", text)
    assert f"{methods.verdict(certificate)} {methods.results(certificate)}".count("too few") == 1
    assert ["Relative L2 error", "unknown"] in [list(row) for row in runs.comparison([run]).rows]
    assert np.isfinite(report["bounds"]["gibbs"]["value"])
