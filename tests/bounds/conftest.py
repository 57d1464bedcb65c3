import pytest

from tests.bounds.toys import REDRAWS, Ripples


@pytest.fixture(scope="package")
def redraws():
    return [Ripples(seed) for seed in range(REDRAWS)]
