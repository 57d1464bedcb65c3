import itertools

import numpy as np
import pytest

from pacviz.common.errors import InputError
from pacviz.experiments.observations import Observations
from pacviz.experiments.setup import Setup
from pacviz.settings import Experiment
from tests.conftest import TINY
from tests.helpers import observed, random_rows

PARTS = [("posterior", ""), ("calibration", ""), ("test", ""), ("posterior", "fresh")]
# From the release of format 1: the digest, the key, and for each of `PARTS` the size, first labels and sum of labels.
RELEASED = {
    40: (
        "a7576c977e7533cd350515fa",
        "observations-742bf1231a2b515af54c35ed",
        [(30, [39, 31, 33], 534), (0, [], 0), (10, [14, 13, 29], 246)],
    ),
    1200: (
        "29655d9874660618a2e03e61",
        "observations-6ff7477fc8309bc6a79c495f",
        [
            (400, [881, 1098, 1120], 245390),
            (200, [158, 775, 513], 121516),
            (200, [142, 386, 13], 122402),
            (400, [798, 982, 1028], 230092),
        ],
    ),
}


@pytest.mark.parametrize("seed", [0, 7])
@pytest.mark.parametrize("count", RELEASED)
def test_rows_of_formats_1_and_2_keep_their_digest_and_splits(count, seed):
    k, (digest, key, parts) = np.arange(count), RELEASED[count]
    rows = Observations.of("any name", np.column_stack([k * 7 % 64 / 16, k * 11 % 128 / 128, k])[::-1], []).shuffled
    assert (rows.digest, rows.key) == (digest, key)
    setup = Setup.of(Experiment(problem="reaction", seed=seed), rows)
    for part, expected in zip(PARTS, parts, strict=False):
        labels = setup.split(*part).points("d")[:, 2]
        assert (len(labels), labels[:3].tolist(), labels.sum()) == expected


@pytest.mark.parametrize("rows", [None, observed(1200)], ids=["exact", "uploaded"])
def test_splits_share_no_point(rows):
    setup = Setup.of(TINY, rows)
    pairs = [*itertools.product(["p", "ic", "d"], PARTS), ("p", ("prior",)), ("ic", ("prior",))]
    drawn = np.concatenate([setup.split(*part).points(loss)[:, 0] for loss, part in pairs])
    assert len(np.unique(drawn)) == len(drawn)


def test_no_choice_of_sizes_shows_a_reserved_row():
    usual, larger = (Setup.of(TINY.replace(sizes=TINY.sizes.replace(posterior=m)), observed(1500)) for m in (300, 500))
    seen = [usual.split(name).points("d")[:, 0] for name in ("calibration", "posterior", "test")]
    assert not set(np.concatenate(seen)) & set(larger.split("posterior", "fresh").points("d")[:, 0])


def test_stored_observations_must_lie_in_the_problems_box():
    with pytest.raises(InputError, match="observations lie outside this problem's domain"):
        Setup.of(TINY.replace(problem="wave"), Observations.of("rows", random_rows(50) * [6, 1, 1], []))
