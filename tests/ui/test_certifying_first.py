"""The app's way to a certificate from a small file."""

import pytest

from pacviz.runs import jobs, tasks
from pacviz.runs.startup import open_workspace
from pacviz.settings import Settings
from tests.conftest import reading
from tests.inverse import decay, decaying
from tests.ui.conftest import button, charts, ran, visit, words

pytestmark = [pytest.mark.slow, pytest.mark.trains]


@pytest.fixture
def submitted(monkeypatch):
    """The tasks that the app starts. Each is done at once, up to its first result."""
    started = []

    def do(task, workspace):
        started.append(task)
        getattr(tasks, task.work)(workspace.open(task.run_id), task.settings, "cpu", lambda _: None)

    monkeypatch.setattr(jobs, "submit", do)
    monkeypatch.setattr(tasks, "exploration", lambda *_: [])
    return started


@pytest.mark.parametrize("certifies", [True, False])
def test_a_waiting_run_shows_nothing_and_spends_nothing_until_the_choice_is_made(certifies, submitted):
    rows = decaying(60)
    run = reading(decay(), rows, Settings(bound="gibbs", fresh=True)).save().run
    ledger = open_workspace().ledger
    ran(button(visit("runs"), "Certify or explore").click())
    assert [task.work for task in submitted] == ["train"] and ledger.at_stake(rows) == 45

    app = visit("coefficients", problem=run.id, delta="0.1")
    assert "spends the rows of decay.csv on the Gibbs bound at δ = 0.1" in words(app) and not charts(app)
    ran(button(app, "Spend the rows and certify" if certifies else "Explore, with no certificate").click())
    assert ledger.at_stake(rows) == 0 and [attempt.delta for attempt in ledger.read()] == [0.1] * certifies
    shown = words(visit("overview", problem=run.id, delta="0.1"))
    assert ("bound: certified" if certifies else "have been looked at") in shown
