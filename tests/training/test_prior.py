import numpy as np
import pytest
import torch

from pacviz.stages import weight_training
from pacviz.training.gauss_newton import LevenbergMarquardt
from tests.conftest import TINY, computing, reading
from tests.helpers import REACTION, certify, observed, workspace_in

pytestmark = pytest.mark.trains


def test_no_label_reaches_the_prior(tmp_path):
    relabelled = TINY.replace(source=REACTION.replace('"1 / (1', '"9 / (1'))
    other = computing(relabelled, observed(50), workspace=workspace_in(tmp_path / "other"))
    assert np.array_equal(computing(TINY).records.prior.weights, other.records.prior.weights)


@pytest.mark.parametrize(
    "experiment", [TINY.replace(steps=40), TINY.replace(preset="paper", steps=300)], ids=["fast", "paper"]
)
def test_training_resumes_from_a_checkpoint_to_the_same_weights(experiment, tmp_path, monkeypatch):
    monkeypatch.setattr(weight_training, "CHECKPOINT_SECONDS", -1)
    steps = []

    def interrupt(progress):
        steps.append(progress.done)
        if len(steps) == 3:
            raise KeyboardInterrupt

    opened = reading(experiment)
    opened.executor.allow("cpu", interrupt)
    with pytest.raises(KeyboardInterrupt):
        _ = opened.records.prior
    unbroken = computing(experiment, workspace=workspace_in(tmp_path / "other"))
    assert np.array_equal(opened.records.prior.weights, unbroken.records.prior.weights)
    assert steps[4] == steps[2]  # the interrupted round again, and none before it
    assert [path.stem for path in opened.workspace.cache.entries()] == [opened.run.prior_key]


def test_divergence_keeps_the_last_good_state_and_says_so(monkeypatch):
    advance = LevenbergMarquardt.advance

    def diverge(self, first, *rest):
        advance(self, first, *rest)
        if first:
            self.state["position"].fill_(torch.nan)

    monkeypatch.setattr(LevenbergMarquardt, "advance", diverge)
    assert "diverged" in certify(TINY.replace(steps=50))["warnings"][0]
    prior = reading(TINY.replace(steps=50)).records.prior
    assert (prior.status, prior.curve.steps) == ("diverged", [0, 10])
    assert np.isfinite(prior.weights).all()


def test_an_unconverged_prior_is_flagged_and_a_converged_one_is_not():
    assert "not converged" in certify(TINY.replace(steps=1))["warnings"][0]
    assert certify(TINY.replace(width=10, depth=2, steps=60))["warnings"] == []
