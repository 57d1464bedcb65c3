"""A checkpoint covers the race between starts."""

import numpy as np
import pytest
import torch

from pacviz.experiments.setup import Setup
from pacviz.records.weights import Checkpoint
from pacviz.stages import weight_training
from pacviz.training import preparation, prior
from pacviz.training.gauss_newton import LevenbergMarquardt
from pacviz.training.prior import PriorTraining
from tests.conftest import ROOT, TINY, computing

pytestmark = pytest.mark.trains
RACED = TINY.replace(source=(ROOT / "examples" / "burgers.toml").read_text(encoding="utf-8"), steps=60)
GUIDED = RACED.replace(source=(ROOT / "examples" / "oscillator.toml").read_text(encoding="utf-8"))
SINGULAR = RACED.replace(source=(ROOT / "examples" / "poisson-l-shape.toml").read_text(encoding="utf-8"))


def train(checkpoint=None, experiment=RACED):
    """The prior, and the steps taken and the stored checkpoint after each round."""
    setup, rounds = Setup.of(experiment), []
    points = {name: setup.split("prior").points(name) for name in setup.split("prior").losses}
    training = PriorTraining(
        setup.problem, setup.recipe.network, setup.recipe.optimiser, 0, points, torch.device("cpu")
    )
    return training.run(checkpoint, lambda race: rounds.append((race.steps, race.checkpoint().encode()))), rounds


@pytest.mark.parametrize("one_diverges", [False, True])
@pytest.mark.slow
def test_the_race_resumes_from_any_round_and_repeats_none(monkeypatch, one_diverges):
    advance = LevenbergMarquardt.advance

    def diverge(self, *round):
        advance(self, *round)
        if self.network.architecture.activation == "tanh":
            self.state["position"].fill_(torch.nan)

    monkeypatch.setattr(preparation, "guided_cases", lambda _: None)
    if one_diverges:
        monkeypatch.setattr(LevenbergMarquardt, "advance", diverge)
    unbroken, rounds = train()
    assert {len(Checkpoint.decode(stored).others) for _, stored in rounds} == {3, 1, 0}
    for index, (_, stored) in enumerate(rounds):
        resumed, rest = train(Checkpoint.decode(stored))
        assert rest == rounds[index + 1 :]
        assert np.array_equal(resumed.weights, unbroken.weights) and resumed.curve == unbroken.curve


@pytest.mark.parametrize(("experiment", "starts"), [(GUIDED, 2), (SINGULAR, 4)], ids=["guided", "singular"])
@pytest.mark.slow
def test_a_guided_race_and_a_start_at_the_corners_resume_exactly(monkeypatch, experiment, starts):
    monkeypatch.setattr(prior, "SINGULAR_SHARE", 0)
    unbroken, rounds = train(None, experiment)
    assert (Checkpoint.decode(rounds[-1][1]).start == starts) == (experiment is SINGULAR)
    for index, (_, stored) in list(enumerate(rounds))[::3]:
        resumed, rest = train(Checkpoint.decode(stored), experiment)
        assert rest == rounds[index + 1 :]
        assert np.array_equal(resumed.weights, unbroken.weights)


@pytest.mark.slow
def test_a_checkpoint_that_holds_only_the_winner_still_resumes():
    unbroken, rounds = train()
    last = Checkpoint.decode(rounds[-2][1])
    released = Checkpoint(start=last.start, step=last.step, state=last.state, curve=last.curve)
    assert np.array_equal(train(released)[0].weights, unbroken.weights)


def test_the_first_heat_leaves_a_checkpoint(monkeypatch):
    monkeypatch.setattr(weight_training, "CHECKPOINT_SECONDS", -1)
    opened, done = computing(RACED), []

    def interrupt(progress):
        done.append(progress.done)
        if done == [0, 10, 20, 30]:
            raise KeyboardInterrupt

    opened.executor.allow("cpu", interrupt)
    with pytest.raises(KeyboardInterrupt):
        _ = opened.records.prior
    _ = opened.records.prior
    assert done[4:6] == [0, 30]
