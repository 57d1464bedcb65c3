"""How uploaded rows are shared out."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from pacviz.experiments.observations import Observations
from pacviz.experiments.setup import Setup
from pacviz.experiments.splits import explored_rows
from tests.conftest import TINY
from tests.helpers import observed, random_rows


def reserved(rows, fields=("u",)):
    observations = Observations.of("rows", rows, [], fields)
    return observations.rows[observations.parts["reserve"]]


def as_set(rows):
    return set(map(tuple, rows.tolist()))


def replicated(count, decimals):
    """Ten times, each measured again and again."""
    rng = np.random.default_rng(0)
    return np.column_stack([rng.integers(10, size=count), rng.normal(size=count).round(decimals)])


def test_the_hashes_never_change():
    k = np.arange(1200)
    rows = Observations.of("rows", np.column_stack([k * 7 % 64 / 16, k * 11 % 1100 / 128, k % 1100]), [])
    parts = {name: (len(part), part[:3].tolist()) for name, part in rows.parts.items()}
    assert rows.digest == "df081c29e9eee4c758feb359"
    assert parts == {
        "posterior": (400, [939, 76, 1163]),
        "calibration": (200, [1114, 82, 543]),
        "test": (149, [723, 1019, 908]),
        "reserve": (451, [403, 679, 1105]),
    }
    assert rows.fingerprints()[0] == 23372142519971628


@given(st.integers(0, 2**32 - 1), st.sampled_from(["scattered", "replicated"]))
def test_deleting_adding_or_reordering_rows_moves_none_across_the_reserves_edge(seed, kind):
    rows = random_rows(2000) if kind == "scattered" else replicated(2000, 9)
    rng = np.random.default_rng(seed)
    kept = rng.permutation(rows)[: rng.integers(1000, 2000)]
    assert as_set(reserved(kept)) == as_set(reserved(rows)) & as_set(kept)


def test_the_same_places_are_reserved_whichever_fields_are_chosen_and_in_whatever_units():
    rows = random_rows(1500)
    times = reserved(rows, "uv")[:, 0]
    assert np.array_equal(reserved(rows[:, [0, 2, 1]], "vu")[:, 0], times)
    assert np.array_equal(reserved(rows[:, [0, 2]] + [0, 273.15])[:, 0], times)


def test_a_file_that_is_saved_again_with_fewer_digits_keeps_its_reserve():
    rows = random_rows(1500)
    assert reserved(rows.round(13)) == pytest.approx(reserved(rows), abs=1e-12)


@pytest.mark.parametrize("kind", ["grid", "equal rows"])
def test_each_part_is_a_fair_sample_however_regular_the_rows_are(kind):
    grid = np.column_stack([*np.divmod(np.arange(40_000), 200), np.zeros(40_000)]).astype(float)
    observations = Observations.of("rows", grid if kind == "grid" else replicated(40_000, 0), [])
    _, groups = np.unique(observations.rows[:, :2] // (20 if kind == "grid" else 1), axis=0, return_inverse=True)
    samples = [*observations.parts.values()]
    table = np.array([np.bincount(groups[sample], minlength=groups.max() + 1) for sample in samples])
    assert 0.001 < stats.chi2_contingency(table[:, table.sum(0) > 50]).pvalue < 0.999
    assert len(observations.parts["reserve"]) == pytest.approx(15_000, abs=300)


@pytest.mark.parametrize(
    ("count", "expected"),
    [(4, [3, 0, 1]), (399, [300, 0, 99]), (400, [300, 50, 50]), (999, [750, 124, 125])],
)
def test_a_small_file_gives_three_quarters_to_the_bound_and_calibrates_on_part_of_the_rest(count, expected):
    assert [len(part) for part in observed(count).parts.values()] == [*expected, 0]


@pytest.mark.parametrize("prior_labels", [0, 0.5])
def test_the_explored_rows_are_those_of_the_splits_and_none_is_reserved(prior_labels):
    observations = observed(3000)
    experiment = TINY.replace(prior_labels=prior_labels)
    setup = Setup.of(experiment, observations)
    used = np.vstack([setup.split(name).places("d") for name in ("prior", "calibration", "posterior", "test")])
    explored = explored_rows(experiment, observations)
    assert as_set(used) == as_set(observations.rows[explored])
    assert len(used) == len(as_set(used))
    assert not set(explored) & set(observations.parts["reserve"])
