"""No torch setting of the caller's changes a result, and each is left as it was."""

import pytest
import torch

from pacviz.networks.precision import full_precision
from pacviz.stages import compute, requests
from tests.conftest import TINY, computing
from tests.helpers import workspace_in

BACKENDS = [torch.backends.cuda.matmul, torch.backends.mkldnn.matmul, torch.backends.cudnn.conv]


def precisions():
    return [backend.fp32_precision for backend in BACKENDS]


@pytest.fixture(autouse=True)
def _torch_as_it_was():
    with full_precision():
        for backend in BACKENDS:
            backend.fp32_precision = "none"
        yield
        torch.set_float32_matmul_precision("highest")
    torch.set_default_dtype(torch.float32)


def test_a_stage_never_sees_tf32_and_the_caller_gets_it_back_even_after_an_error(monkeypatch):
    def stage(*_):
        assert precisions() == ["ieee"] * 3 and torch.get_default_dtype() == torch.float32
        raise KeyboardInterrupt

    monkeypatch.setitem(compute.STAGES, requests.TrainPrior, stage)
    torch.set_float32_matmul_precision("high")
    torch.set_default_dtype(torch.float64)
    with pytest.raises(KeyboardInterrupt):
        _ = computing(TINY).records.prior
    assert torch.get_float32_matmul_precision() == "high" and torch.backends.cuda.matmul.allow_tf32
    assert torch.get_default_dtype() == torch.float64


def test_a_backend_that_followed_the_general_setting_still_follows_it():
    torch.backends.fp32_precision = "tf32"
    with full_precision():
        assert precisions() == ["ieee"] * 3
    assert precisions() == ["tf32"] * 3
    torch.backends.fp32_precision = "ieee"
    assert precisions() == ["ieee"] * 3


def test_a_callers_bfloat16_changes_no_weight(tmp_path):
    experiment = TINY.replace(preset="paper", width=32, depth=2)
    usual = computing(experiment).records.prior
    torch.set_float32_matmul_precision("medium")
    with torch.autocast("cpu"):
        assert computing(experiment, workspace=workspace_in(tmp_path)).records.prior.identity == usual.identity
