"""Sign-flip sets, against the definition."""

import itertools

import numpy as np
import pytest

from pacviz.bounds.sign_flips import Linearised, SignFlips
from pacviz.records.estimation import LEVELS


def level(delta):
    return np.searchsorted(LEVELS, delta)


def fitted(design, labels):
    """The least-squares fit of a linear model, whose design is (unknown, row)."""
    best = np.linalg.lstsq(design.T, labels)[0]
    return Linearised(best, (best @ design - labels)[None], design[:, None], len(labels))


def is_kept(design, labels, candidates, delta):
    """The definition, over every pattern of signs."""
    signs = np.array(list(itertools.product((1, -1), repeat=len(labels))))
    whitened = np.linalg.solve(np.linalg.cholesky(design @ design.T), design)
    lengths = np.linalg.norm(np.einsum("pr,ar,cr->pca", signs, whitened, candidates @ design - labels), axis=2)
    return (lengths >= lengths[0] * (1 - 1e-12)).mean(0) > delta


@pytest.mark.parametrize("delta", [0.02, 0.05, 0.3])
def test_one_unknown_is_covered_in_exactly_the_stated_share_of_all_signs_of_the_noise(delta):
    rng = np.random.default_rng(0)
    design, sizes = rng.exponential(size=(1, 8)), rng.standard_cauchy(8)
    flips = SignFlips(np.arange(8))
    boxes = [flips.box(fitted(design, sizes * signs))[level(delta)] for signs in itertools.product((1, -1), repeat=8)]
    assert sum(low <= 0 <= high for low, high in boxes) == 256 - 2 * int(delta * 128)


def test_the_box_holds_the_whole_set_of_two_unknowns_and_little_more():
    rng = np.random.default_rng(1)
    design, labels = np.vstack([np.ones(9), rng.random(9)]), rng.standard_normal(9)
    low, high = SignFlips(np.arange(9)).box(fitted(design, labels))[level(0.2)]
    candidates = rng.uniform(2 * low - high, 2 * high - low, (6_000, 2))
    kept = candidates[is_kept(design, labels, candidates, 0.2)]
    assert (low <= kept).all() and (kept <= high).all()
    assert (np.ptp(kept, axis=0) > 0.6 * (high - low)).all()


def test_a_path_ends_where_the_box_does_if_the_model_is_linear():
    rng = np.random.default_rng(2)
    design, labels = rng.random((1, 40)), rng.standard_normal(40)
    fit, flips, distances = fitted(design, labels), SignFlips(np.arange(40)), np.linspace(0, 2, 200)
    scores = fit.scores(((fit.position + distances[:, None]) @ design - labels)[:, None])
    reach = flips.reach(distances, scores)[level(0.05)]
    assert fit.position + reach == pytest.approx(flips.box(fit)[level(0.05), 1], rel=1e-3)


@pytest.mark.parametrize(("groups", "is_bounded"), [(5, False), (6, True)])
def test_too_few_groups_rule_nothing_out_however_many_rows_they_have(groups, is_bounded):
    rng = np.random.default_rng(3)
    box = SignFlips(np.arange(300) % groups).box(fitted(rng.random((1, 300)), rng.standard_normal(300)))
    assert np.isfinite(box[level(0.05)]).all() == is_bounded


def test_an_unknown_that_two_rows_fix_leaves_the_other_its_interval():
    design = np.array([[1.0] * 30 + [0, 0], [0.0] * 30 + [1, 1]])
    box = SignFlips(np.arange(32)).box(fitted(design, np.random.default_rng(4).standard_normal(32)))
    assert np.isfinite(box[level(0.05)]).all(0).tolist() == [True, False]
