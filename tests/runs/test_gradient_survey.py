"""Further directions for the picture of the gradients."""

import numpy as np
import pytest

import pacviz
from pacviz.certificate import largest_gradients
from pacviz.problems.sampling import stream
from pacviz.runs import jobs, tasks
from pacviz.runs.startup import open_workspace
from pacviz.settings import Settings
from pacviz.stages import probing
from tests.conftest import TINY, bundled, computing
from tests.helpers import TINY_SETTINGS, close, contents, wait_until
from tests.ui.conftest import button, charts, main_module, ran, visit, words  # noqa: F401

pytestmark = pytest.mark.slow


def test_given_the_probes_own_directions_it_finds_their_gradients(monkeypatch):
    records = computing(TINY).records
    monkeypatch.setattr(probing, "stream", lambda name, *rest: stream(name.removeprefix("further "), *rest))
    assert records.further_probes(0.1, 2).largest == close(records.probes(0.1).steepest)


@pytest.mark.parametrize("problem", ["reaction", "growth"])
def test_its_own_directions_are_others_and_its_progress_is_one_bar(problem, monkeypatch):
    monkeypatch.setattr(largest_gradients, "PAPERS_DIRECTIONS", 5)
    monkeypatch.setattr(largest_gradients, "distances", lambda _: [0.1, 1.0])
    opened, seen = computing(TINY.replace(problem=problem)), []
    own = largest_gradients.probed(records := opened.records)
    tasks.survey(opened, Settings(), "cpu", seen.append)
    assert [(each.done, each.total) for each in seen] == [(done, 6) for done in range(6)]
    every = np.hstack([records.probes(1.0).steepest, records.further_probes(1.0, 3).largest])
    wide = largest_gradients.widened(records)
    assert len(set(every[0])) == wide.directions == 5 and (wide.largest[:, 1] == every.max(1)).all()
    assert own.radii == close(np.array([0.1, 1.0]) * records.prior.network.size**0.5)


def test_python_draws_them_on_request(monkeypatch, cache):
    monkeypatch.setattr(largest_gradients, "PAPERS_DIRECTIONS", 3)
    monkeypatch.setattr(largest_gradients, "distances", lambda _: [0.1, 1.0])
    report = pacviz.certify("reaction", settings=TINY_SETTINGS)
    own, wide = (pacviz.figure(report, "gradients", further_directions=each) for each in (False, True))
    assert "in 2 directions" in own.layout.title.text and "in 3 directions" in wide.layout.title.text
    assert [thin.y for thin in wide.data[1::2]] == [line.y for line in own.data]


def test_the_button_starts_a_job_of_its_own_and_then_even_a_guest_sees_its_result(monkeypatch, cache):
    """The job's work is done here, in one more direction."""
    monkeypatch.setattr(largest_gradients, "PAPERS_DIRECTIONS", 11)
    monkeypatch.setattr(jobs.Job, "run", lambda _: None)
    monkeypatch.setattr(jobs, "_JOBS", {})
    app = visit("gradients", problem="Reaction")
    (before, _), view = charts(app), app.session_state["shell"]["view"]
    assert "in 10 directions" in before["layout"]["meta"]["title"] and not jobs.active_jobs()
    ran(button(app, "Probe 11 directions").click())
    assert [job.task.work for job in jobs.active_jobs()] == ["survey"] and not jobs.find(view.task)

    monkeypatch.setenv("PACVIZ_CLASSROOM", "1")
    assert not any("Probe" in each.label for each in visit("gradients", problem="Reaction").button)
    tasks.survey(bundled(), Settings(), "cpu", lambda _: None)
    after = charts(visit("gradients", problem="Reaction"))[0]
    assert "in 11 directions" in after["layout"]["meta"]["title"]
    assert [trace["y"] for trace in after["data"][1::2]] == [trace["y"] for trace in before["data"]]
    assert not contents(cache / "data")


@pytest.mark.slow
def test_the_worker_probes_and_does_nothing_else():
    opened = computing(TINY.replace(sizes=TINY.sizes.replace(directions=99)))
    opened.records.prior  # noqa: B018
    job = jobs.submit(jobs.Task(run_id=opened.save().run.id, settings=Settings(), work="survey"), open_workspace())
    wait_until(lambda: not job.active)
    kinds = {path.name.partition("-")[0] for path in opened.workspace.cache.entries()}
    assert (job.state, kinds) == ("finished", {"trainprior", "probefurther"})
