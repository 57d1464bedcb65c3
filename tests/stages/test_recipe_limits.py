"""A stored recipe cannot ask for unbounded memory or an endless loop."""

import pytest

from pacviz.common.errors import InputError
from pacviz.experiments.recipes import PRESETS, Recipe


@pytest.mark.parametrize(
    ("preset", "part", "change"),
    [
        ("fast", "network", {"inputs": 10**9}),
        ("fast", "network", {"outputs": 10**9}),
        ("fast", "network", {"own_size": 10**9}),
        ("fast", "network", {"width": 512}),
        ("fast", "network", {"dtype": "load"}),
        ("fast", "optimiser", {"interior": 10**6}),
        ("fast", "optimiser", {"edge": 10**6}),
        ("fast", "optimiser", {"shallow_width": 10**6}),
        ("fast", "optimiser", {"effort": float("inf")}),
        ("paper", "optimiser", {"batch": 10**9}),
        ("paper", "schedule", {"batch": 10**9}),
        ("paper", "schedule", {"steps": 10**12}),
        ("paper", None, {"lowest_sigma_step": -(10**9)}),
        ("paper", None, {"sigma": float("inf")}),
    ],
)
def test_a_size_past_its_limit_is_refused(preset, part, change):
    stored = PRESETS[preset].model_dump()
    assert Recipe.checked(stored) == PRESETS[preset]
    (stored[part] if part else stored).update(change)
    with pytest.raises(InputError):
        Recipe.checked(stored)
