import itertools

import numpy as np
import pytest
import torch

from pacviz.common.errors import InputError, NotFiniteError
from pacviz.training.gauss_newton import LevenbergMarquardt
from pacviz.pipeline import attempts, stages, tasks
from pacviz.pipeline.caveats import caveats, run_warnings
from pacviz.pipeline.certificate import Certificate
from pacviz.pipeline.importing import import_observations
from pacviz.pipeline.report import read_settings, report
from pacviz.pipeline.run import Run
from pacviz.pipeline.splits import Splits
from pacviz.problems.observations import Reading
from pacviz.problems.reader import problem_source
from pacviz.settings import BOUNDS, Settings, Tuning
from pacviz.store import Store
from tests.conftest import TINY, computing

pytestmark = pytest.mark.trains
REACTION = problem_source("reaction")
SIGMA = 1e-8  # low on the ladder, so that few probes are needed
BASE = Settings(sigma=SIGMA)


def certify(experiment=TINY, settings=BASE, store=None):
    return tasks.certify(Run(experiment, store or Store()), settings, "cpu", lambda _: None)


def with_observations(rows, store, experiment=TINY):
    return experiment.replace(observations=import_observations(store, Reading("rows", rows, "", {}, [], [])))


def random_rows(count):
    return np.random.default_rng(0).random((count, 3))


def stages_of(keys):
    return {key.split("-")[0] for key in keys}


AFTER_PRIOR = {"sigma", "reference", "calibration", "probes", "posterior", "measurement", "recheck"}


@pytest.mark.parametrize(
    ("experiment", "settings", "new"),
    [
        ({}, {"delta": 0.01, "cap": 1, "threshold_factor": 3, "constants": "borrowed", "bound": "poincare"}, set()),
        ({"source": REACTION.replace("1D-Reaction", "Renamed").replace("u_t = ", "u_t=")}, {}, set()),
        ({}, {"m_d": 123}, {"posterior", "measurement", "recheck"}),
        ({}, {"sigma": 1e-9}, {"calibration", "measurement", "recheck"}),
        ({}, {"optimised": Tuning(bound="capped", sigma=SIGMA)}, {"posterior", "measurement", "recheck"}),
        ({"source": REACTION.replace('solution = "1 /', 'solution = "2 /')}, {}, AFTER_PRIOR - {"sigma"}),
        ({"source": REACTION.replace('exp(-kappa*t)", ic', 'exp(-t)", ic')}, {}, {"prior", *AFTER_PRIOR}),
        ({"seed": 1}, {}, {"prior", *AFTER_PRIOR}),
        ({"parameters": {"kappa": 4}}, {}, {"prior", *AFTER_PRIOR}),
    ],
    ids=["sliders", "spelling", "m_d", "sigma", "optimise", "labels", "weight", "seed", "parameter"],
)
def test_a_setting_changes_exactly_the_keys_that_it_should(experiment, settings, new):
    before, after = computing(TINY, Store()), computing(TINY.replace(**experiment), Store())
    report(Certificate(before, BASE))
    report(Certificate(after, BASE.replace(**settings)))
    assert stages_of(after.keys_used - before.keys_used) == new


def test_each_stage_sees_only_its_own_split(monkeypatch):
    seen, active, points, compute = set(), [], Splits.points, stages.Stages.compute

    def spy_on_points(self, loss, split, salt=""):
        seen.add((active[-1], split, loss == "d"))
        return points(self, loss, split, salt)

    def spy_on_compute(self, stage, *rest):
        active.append(stage)
        try:
            return compute(self, stage, *rest)
        finally:
            active.pop()

    monkeypatch.setattr(Splits, "points", spy_on_points)
    monkeypatch.setattr(stages.Stages, "compute", spy_on_compute)
    certify()
    both = {
        "calibration": "calibration",
        "probes": "calibration",
        "recheck": "calibration",
        "posterior": "posterior",
        "reference": "test",
    }
    expected = {
        (stage, split, labelled)
        for stage, split in [*both.items(), ("measurement", "posterior"), ("measurement", "test")]
        for labelled in (False, True)
    }
    assert seen == expected | {("prior", "prior", False), ("sigma", "calibration", False)}


def test_no_label_reaches_the_prior(tmp_path):
    other = Store(tmp_path / "other")
    relabelled = with_observations(random_rows(50), other, TINY.replace(source=REACTION.replace('"1 / (1', '"9 / (1')))
    assert np.array_equal(computing(TINY, Store()).prior.weights, computing(relabelled, other).prior.weights)


def test_no_test_point_reaches_a_bound(tmp_path, monkeypatch):
    before, points = certify(), Splits.points
    monkeypatch.setattr(
        Splits, "points", lambda self, loss, split, salt="": points(self, loss, split, salt) / (1 + (split == "test"))
    )
    after = certify(store=Store(tmp_path / "other"))
    for name, bound in before["bounds"].items():
        assert after["bounds"][name]["value"] == bound["value"]
        assert after["bounds"][name]["test_risk"] != bound["test_risk"]


@pytest.mark.parametrize("uploaded", [False, True])
def test_splits_share_no_point(uploaded):
    store = Store()
    splits = Run(with_observations(random_rows(1200), store) if uploaded else TINY, store).splits
    parts = [("calibration", ""), ("posterior", ""), ("test", ""), ("posterior", "fresh")]
    drawn = np.concatenate(
        [splits.points(loss, *part)[:, 0] for loss, part in itertools.product(["p", "ic", "d"], parts)]
    )
    assert len(np.unique(drawn)) == len(drawn)


def test_no_posterior_has_seen_more_labels_than_m_d():
    run = computing(TINY, Store())
    for m_d, seen in [(2, 2), (299, 2), (300, 300)]:
        settings = BASE.replace(m_d=m_d, optimised=Tuning(m_d=300))
        assert run.weights(settings, run.point(settings)).trained_at.m_d == seen
    assert Certificate(run, BASE.replace(m_d=10, constants="borrowed")).labels_spent == 10
    assert Certificate(run, BASE.replace(m_d=10)).labels_spent == 210


@pytest.mark.parametrize("bound", BOUNDS)
def test_training_on_a_bound_lowers_it(bound):
    tuning = Tuning(bound=bound, sigma=1e-2, m_d=100)
    result = Certificate(computing(TINY, Store()), Settings(**dict(tuning), optimised=tuning)).headline
    assert result.evaluation.kl > 0
    assert result.value < result.value_at_prior


def test_a_tensor_made_without_a_device_would_be_caught():
    run = computing(TINY, Store())
    with torch.device("meta"):  # anything that does not name its device lands here, and cannot mix with the rest
        result = report(Certificate(run, BASE))
        weights = run.default_weights(300)
        assert np.isfinite(run.maps(weights).predicted).all() and run.spread(weights, SIGMA).largest > 0
        assert run.baseline(SIGMA).test_risks.keys() == {"p", "ic", "b", "d"}
    assert result["bounds"]["sobolev"]["value"] > result["bounds"]["sobolev"]["empirical_risk"]


@pytest.mark.parametrize(
    "experiment", [TINY.replace(steps=40), TINY.replace(preset="paper", steps=300)], ids=["fast", "paper"]
)
def test_training_resumes_from_a_checkpoint_to_the_same_weights(experiment, tmp_path, monkeypatch):
    monkeypatch.setattr(stages, "CHECKPOINT_SECONDS", -1)
    steps = []

    def interrupt(progress):
        steps.append(progress.done)
        if len(steps) == 3:
            raise KeyboardInterrupt

    run = Run(experiment, Store())
    tasks.allow_computing(run, "cpu", interrupt)
    with pytest.raises(KeyboardInterrupt):
        _ = run.prior
    assert np.array_equal(run.prior.weights, computing(experiment, Store(tmp_path / "other")).prior.weights)
    assert steps[4] == steps[2]  # the interrupted round again, and none before it
    assert run.store.keys("checkpoint") == []


def test_divergence_keeps_the_last_good_state_and_says_so(monkeypatch):
    advance = LevenbergMarquardt.advance

    def diverge(self, first, count):
        advance(self, first, count)
        if first:
            self.state["position"].fill_(torch.nan)

    monkeypatch.setattr(LevenbergMarquardt, "advance", diverge)
    run = computing(TINY.replace(steps=50), Store())
    assert (run.prior.status, run.prior.curve.steps) == ("diverged", [0, 10])
    assert np.isfinite(run.prior.weights).all()
    assert "diverged" in run_warnings(run)[0]


def test_an_unconverged_prior_is_flagged_and_a_converged_one_is_not():
    assert "not converged" in run_warnings(computing(TINY.replace(steps=1), Store()))[0]
    assert run_warnings(computing(TINY.replace(width=10, depth=2, steps=60), Store())) == []


def test_a_residual_that_turns_nan_names_its_equation():
    source = problem_source("convection").replace("beta*u_x = 0", "beta*u_x = u**1.5")
    with pytest.raises(NotFiniteError, match="equation p is not a finite"):
        certify(TINY.replace(source=source))


def test_physics_alone_is_certified_and_says_so():
    result = certify(TINY.replace(source="\n".join(line for line in REACTION.splitlines() if "solution" not in line)))
    assert (list(result["losses"]), result["m_d"], result["relative_l2_error"]) == (["p", "ic", "b"], None, None)
    assert "physics losses alone" in " ".join(result["bounds"]["capped"]["caveats"])
    assert "pooled_sobolev" not in result["bounds"]


def test_certifying_is_repeatable_fresh_and_counted(tmp_path):
    explored, first = certify(), certify(settings=BASE.replace(fresh=True))
    assert explored["standing"] == "exploratory"
    assert [name for name, bound in first["bounds"].items() if bound["standing"] != "conditional"] == ["capped"]
    assert (first["standing"], first["attempts"]) == ("certified", 1)
    assert first["bounds"]["capped"]["empirical_risk"] != explored["bounds"]["capped"]["empirical_risk"]
    assert (
        certify(settings=BASE.replace(fresh=True)) == first == certify(*read_settings(first), Store(tmp_path / "other"))
    )
    second = certify(settings=BASE.replace(fresh=True, delta=0.1))
    assert second["attempts"] == 2
    assert "with probability 85%" in second["bounds"]["capped"]["caveats"][0]


def test_reserved_rows_certify_once():
    store = Store()
    experiment = with_observations(random_rows(1200), store)
    assert certify(experiment, BASE.replace(fresh=True), store)["standing"] == "certified"
    assert attempts.why_not_fresh(Run(experiment, store), BASE) is None
    assert with_observations(random_rows(1200)[::-1], store) == experiment
    for change in [{"seed": 1}, {"schedule": "paper"}, {"sizes": TINY.sizes.replace(calibration_labels=100)}]:
        with pytest.raises(InputError, match="spent on other settings"):
            certify(experiment.replace(**change), BASE.replace(fresh=True), store)


def test_no_choice_of_sizes_shows_a_reserved_row():
    store = Store()
    experiment = with_observations(random_rows(1500), store)
    larger = Run(experiment.replace(sizes=TINY.sizes.replace(posterior=500)), store).splits
    seen = [Run(experiment, store).splits.points("d", split)[:, 0] for split in ("calibration", "posterior", "test")]
    assert not set(np.concatenate(seen)) & set(larger.points("d", "posterior", "fresh")[:, 0])


def test_stored_observations_must_lie_in_the_problems_box():
    with pytest.raises(InputError, match="x outside this problem's domain"):
        Run(with_observations(random_rows(50) * [6, 1, 1], Store(), TINY.replace(problem="wave")), Store())


def test_few_observations_need_no_initial_condition():
    source = "\n".join(line for line in REACTION.split("# Optional")[0].splitlines() if not line.startswith("ic"))
    result = certify(with_observations(random_rows(50), Store(), TINY.replace(source=source)))
    assert "borrows the constants and cap of b" in " ".join(result["bounds"]["sobolev"]["caveats"])


def test_a_small_upload_borrows_constants_and_limits_m_d():
    store = Store()
    experiment = with_observations(random_rows(40), store)
    result = certify(experiment, store=store)
    assert (result["m_d"], result["labels_spent"]) == (30, 30)
    assert result["losses"]["d"]["c_sobolev"] == result["losses"]["ic"]["c_sobolev"]
    for settings, message in [
        (BASE.replace(m_d=31), "from 2 to 30"),
        (BASE.replace(fresh=True), "No rows were reserved"),
    ]:
        with pytest.raises(InputError, match=message):
            certify(experiment, settings, store)


def test_a_constant_that_is_exceeded_raises_a_warning(monkeypatch):
    run = computing(TINY, Store())
    recheck = run.recheck
    monkeypatch.setattr(run, "recheck", lambda *where: recheck(*where).replace(variance=3 * recheck(*where).variance))
    warnings = [caveat.tag for caveat in caveats(Certificate(run, BASE), "sobolev") if caveat.warning]
    assert warnings == ["a constant was exceeded"]
    assert not any(caveat.warning for caveat in caveats(Certificate(run, BASE), "capped"))
