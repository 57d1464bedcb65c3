import threading

import numpy as np
import pytest
import torch

from pacviz.certificate.build import certify
from pacviz.networks.cores import side_by_side
from pacviz.networks.graph_rules import Jet, apply
from pacviz.networks.jets import plan_for
from pacviz.networks.products import product
from pacviz.settings import Settings
from tests.conftest import TINY, computing
from tests.helpers import workspace_in
from tests.networks.small import build


@pytest.fixture
def cores():
    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)


def test_jobs_run_at_once_on_a_core_each_and_leave_torch_as_it_was(cores):
    cores(2)
    both = threading.Barrier(2, timeout=30)

    def work(job):
        both.wait()
        return job, torch.get_num_threads()

    assert side_by_side(build()[0], work, "ab") == [("a", 1), ("b", 1)]
    seen = []
    later = threading.Thread(target=lambda: seen.append(torch.get_num_threads()))
    later.start()
    later.join()
    assert seen == [torch.get_num_threads()] == [2]


@pytest.mark.slow
def test_a_users_operator_with_no_quick_rule_can_be_measured_side_by_side(cores):
    cores(3)
    plan, generator = plan_for(frozenset({(2, 0), (0, 1)})), torch.Generator().manual_seed(0)
    jets = [Jet(each) for each in torch.rand(2, len(plan.orders), 2_000, 16, generator=generator).double()]

    def work(_):
        return apply(plan, torch.ops.aten.maximum.default, jets, {}).stacked

    alone = work(0)
    assert all(torch.equal(each, alone) for each in side_by_side(build()[0], work, range(12)))


@pytest.mark.trains
@pytest.mark.slow
def test_the_bounds_do_not_depend_on_the_number_of_cores(cores, tmp_path):
    found, priors = [], []
    for count in (1, 3):
        cores(count)
        records = computing(TINY.replace(width=20), workspace=workspace_in(tmp_path / str(count))).records
        found.append([result.value for result in certify(records, Settings()).results.values()])
        priors.append(records.prior.weights)
    np.testing.assert_array_equal(*priors)
    np.testing.assert_allclose(*found, rtol=1e-6)


@pytest.mark.parametrize("draws", [1, 2])
def test_a_wide_product_is_torchs_whichever_side_is_transposed(draws):
    left, right = torch.randn(2, draws, 70, 90, generator=torch.Generator().manual_seed(0))
    for pair in [(left, right.mT), (left.mT, right)]:
        torch.testing.assert_close(product(*pair), torch.bmm(*pair), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("rows", [0, 1, 873, 874, 2_000])  # a block has 873 rows
def test_a_narrow_product_is_torchs_however_its_rows_fall_into_blocks(rows):
    generator = torch.Generator().manual_seed(0)
    left, right = (torch.randn(2, *shape, generator=generator).double() for shape in [(rows, 20), (20, 15)])
    for pair in [(left, right), (left.mT.contiguous().mT, right.mT.contiguous().mT)]:
        torch.testing.assert_close(product(*pair), torch.bmm(*pair))
