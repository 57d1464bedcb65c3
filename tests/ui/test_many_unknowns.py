"""Every page and output, on a run with more unknowns than a family takes."""

import pytest

import pacviz
from pacviz.runs import tasks
from pacviz.settings import Settings
from tests.conftest import computing
from tests.inverse import DECAY, decay, decaying
from tests.ui.conftest import check_charts, visit, words

pytestmark = [pytest.mark.slow, pytest.mark.trains]
FOUR = (
    DECAY.replace("k = [0.5, 3]", "k = [0.01, 30]\na = [-1, 1]\nb = [-1, 1]\ns = [0.5, 2]")
    .replace("-k*u", "-k*u + a*sin(9*t) + b*cos(9*t)")
    .replace("u(0) = 1", "u(0) = s")
)


def test_it_is_certified_explored_shown_and_exported(tmp_path):
    experiment = decay(FOUR, steps=15)
    opened = computing(experiment, decaying(7), Settings(bound="held_out", fresh=True))
    settings = opened.setup.default_settings
    report = tasks.certify(opened, settings.replace(fresh=True), "cpu", lambda _: None, lambda _: True)
    assert (report["standing"], report["bound"]) == ("certified", "held_out")
    assert any("pays ln K = 33.3" in caveat for caveat in report["bounds"]["held_out"]["caveats"])
    for name in ("result.tex", "result.html"):
        pacviz.export(report, tmp_path / name)
    tasks.explore(opened, settings, "cpu", lambda _: None)
    for page in ("overview", "bounds", "solution", "coefficients", "gradients", "constants", "comparators", "train"):
        for m_d in (2, opened.setup.most_labels):
            app = visit(page, problem=opened.run.id, m_d=m_d)
            check_charts(app)
            assert "Measure the rest" not in words(app)
