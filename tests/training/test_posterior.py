import pytest

from pacviz.bounds.registry import BOUNDS
from pacviz.certificate.build import certify
from pacviz.settings import Settings
from tests.conftest import TINY, computing
from tests.helpers import workspace_in


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    return workspace_in(tmp_path_factory.mktemp("posteriors"))


@pytest.mark.trains
@pytest.mark.parametrize("bound", [name for name in BOUNDS if name not in ("held_out", "gibbs")])
def test_training_on_a_bound_lowers_it(workspace, bound):
    settings = Settings(bound=bound, sigma=1e-2, m_d=100).optimised_for(bound)
    result = certify(computing(TINY, workspace=workspace).records, settings).headline
    assert result.kl > 0
    assert result.value < result.value_at_prior
