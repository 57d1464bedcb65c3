"""The pages on a file whose rows are too few for calibration."""

import pytest

import pacviz
from pacviz.certificate.build import certify
from pacviz.cli.report import print_report
from pacviz.runs import tasks
from pacviz.settings import Settings
from tests.conftest import ROOT, computing
from tests.inverse import decay, decaying
from tests.ui.conftest import check_charts, visit, words


@pytest.mark.slow
@pytest.mark.trains
def test_the_estimate_leads_the_first_screen_and_gradients_draws_the_physics_losses():
    settings = Settings(bound="gibbs")
    opened = computing(decay(), decaying(14), settings)
    tasks.note(opened, certify(opened.records, settings))
    check_charts(visit("gradients", problem=opened.run.id), 1)
    first_screen = words(visit(problem=opened.run.id))
    assert '"answer">Fitted k = ' in first_screen and "at 95% confidence" in first_screen
    assert "too few to say anything" in first_screen and "This misfit" not in first_screen


def test_certifying_is_advised_only_where_it_is_possible():
    advice = "For a guarantee, certify these settings."
    looked_at = words(visit(problem="Influenza in a school"))
    assert "Certifying takes new measurements" in looked_at and advice not in looked_at
    assert advice in words(visit(problem="An epidemic"))


@pytest.mark.parametrize("fresh", [False, True])
def test_the_terminal_says_that_a_certificate_on_too_few_rows_has_spent_them(fresh, capsys):
    report = pacviz.certify(ROOT / "examples/influenza.toml", observations=ROOT / "examples/influenza.csv")
    print_report(report | {"fresh": fresh})
    printed = " ".join(capsys.readouterr().out.split())
    assert "too few to say anything" in printed and ("has spent these rows" in printed) == fresh
