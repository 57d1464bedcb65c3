"""The pages on a file whose rows are too few for calibration."""

import pytest

from pacviz.certificate.build import certify
from pacviz.runs import tasks
from pacviz.settings import Settings
from tests.conftest import computing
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
