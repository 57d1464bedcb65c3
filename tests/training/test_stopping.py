"""When training stops, how effort lengthens it, and which starts go on."""

import pytest

from pacviz.certificate.build import certify
from pacviz.common.errors import InputError
from pacviz.experiments.recipes import PRESETS, GaussNewton
from pacviz.experiments.setup import Setup
from pacviz.report import wording
from pacviz.settings import Experiment, Settings
from pacviz.training.race import still_promising
from pacviz.training.starts import Start, starts_for
from pacviz.training.stopping import Stopping
from tests.conftest import SMALL, TINY, computing

STEPS = list(range(0, 601, 10))


def end_of(risk):
    return Stopping(GaussNewton(steps=600), 1e-12).usual_end(STEPS, [risk(step) for step in STEPS])


@pytest.mark.parametrize(
    ("risk", "end"),
    [
        (lambda step: 3e-4 * 10 ** (-step / 10), 90),  # 3e-13 is the first under the tolerance
        (lambda step: 10 ** (-step * 0.3), 60),  # still plunging at the tolerance, so on to 1e-18
        (lambda step: 1e-3, 200),  # stalled, which is not judged before a third of the steps
        (lambda step: 1e-8 / (step + 1), 260),  # 3.8e-11 is the first under the risen tolerance, 1e-12 · 2.6⁴
        (lambda step: 1 / (step + 1), 600),  # far from the tolerance, and still gaining
    ],
)
def test_it_stops_when_more_steps_no_longer_pay(risk, end):
    assert end_of(risk) == end


def test_a_risk_that_rises_again_is_judged_by_its_best():
    assert end_of(lambda step: {50: 1e-3, 100: 1e-13}.get(step, 1 / (step + 1))) == 110


@pytest.mark.parametrize(
    ("effort", "usual", "dropped", "last"), [(None, 40, 20, 40), (2, 30, 20, 80), (2, 400, 0, 613)]
)
def test_effort_multiplies_the_whole_race_and_counts_large_batches_for_more(effort, usual, dropped, last):
    """400 steps cost 100 + ∫(step/100) = 848.5 first batches, and each later one costs 4."""
    assert Stopping(GaussNewton(effort=effort), 0).last_step(usual, dropped) == last


@pytest.mark.trains
def test_more_effort_goes_on_from_the_same_network_to_a_lower_risk():
    usual, longer = (computing(TINY.replace(steps=20, effort=effort)).records.prior.curve for effort in (1, 3))
    assert (usual.steps[-1], longer.steps[-1]) == (20, 60)
    assert longer.risks["p"][: len(usual.steps)] == usual.risks["p"]
    assert min(longer.distances) < min(usual.distances)


def test_effort_multiplies_adams_steps_and_refuses_less_than_one():
    assert Setup.of(Experiment(problem="reaction", preset="paper", effort=1.5)).recipe.optimiser.steps == 15_000
    with pytest.raises(InputError, match="effort must be from 1 to 100"):
        Experiment.checked({"effort": 0.5})


def shapes(**choices):
    setup = Setup.of(Experiment(problem="wave", **choices))
    starts = starts_for(setup.problem, setup.recipe.network, setup.recipe.optimiser, None)
    return {(start.network.depth, start.network.width) for start in starts}


def test_a_size_that_is_asked_for_has_no_shallow_start():
    assert (shapes(), shapes(width=30), shapes(depth=3)) == ({(1, 48), (2, 20)}, {(2, 30)}, {(3, 20)})


def test_a_shallow_start_puts_no_deep_one_out():
    shallow, deep = (Start(PRESETS["fast"].network, (), flag) for flag in (True, False))
    ranked = [(0, shallow, [1e-9]), (1, shallow, [1e-8]), (2, deep, [1e-2]), (3, deep, [1]), (4, deep, [11])]
    assert still_promising(ranked) == [0, 2, 3]
    assert still_promising([(2, deep, [1e-9]), (0, shallow, [1e-5])]) == [2]


def test_a_shallow_start_is_compared_with_a_deep_one_at_the_same_round():
    shallow, deep = (Start(PRESETS["fast"].network, (), flag) for flag in (True, False))
    ahead = (5, deep, [200, 1, 4e-3, 1e-5, 3e-7])
    assert still_promising([ahead, (4, deep, [100, 0.2, 0.01]), (1, shallow, [500, 0.1, 0.03])]) == [5, 1]
    assert still_promising([ahead, (1, shallow, [500, 50, 5])]) == [5]


def test_the_best_of_each_activation_comes_before_the_second_of_any():
    sine, tanh = (Start(PRESETS["fast"].network.replace(activation=name), ()) for name in ("sine", "tanh"))
    assert still_promising([(3, sine, [1]), (4, sine, [2]), (2, tanh, [30]), (5, sine, [40])]) == [3, 2, 4, 5]


@pytest.mark.trains
def test_plane_waves_are_found_by_one_layer_and_the_certificate_says_so():
    records = computing(Experiment(problem="convection", seed=3, sizes=SMALL)).records
    certificate = certify(records, Settings())
    assert certificate.errors[0] < 1e-6
    assert wording.settings_of(certificate)["network"] == f"fast, 1 × 48, {records.prior.curve.steps[-1]} steps"
    assert records.plotted_sigmas[-1] * 193**0.5 >= 10
