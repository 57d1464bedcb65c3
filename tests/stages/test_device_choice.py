"""A GPU is stood in for by stages that fail on one, with the messages that torch gives."""

import warnings

import numpy as np
import pytest
import torch

from pacviz.common.errors import InputError
from pacviz.stages import compute, device_choice, requests
from pacviz.stages.progress import Progress
from tests.conftest import TINY, isolate, reading

FAILURES = {
    "out of memory": torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB."),
    "no kernel image": RuntimeError("CUDA error: no kernel image is available\nCompile with `TORCH_USE_CUDA_DSA`."),
    "ALLOC_FAILED": RuntimeError("cusolver error: CUSOLVER_STATUS_ALLOC_FAILED, when calling `cusolverDnCreate`"),
}


def with_a_gpu(monkeypatch, failure):
    """Returns the devices on which the prior was tried."""
    tried, train = [], compute.STAGES[requests.TrainPrior]

    def train_or_fail(request, context):
        tried.append(context.device.type)
        if context.device.type == "cuda":
            raise failure
        return train(request, context)

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setitem(compute.STAGES, requests.TrainPrior, train_or_fail)
    return tried


def on(device):
    opened = reading(TINY)
    opened.executor.allow(device, lambda _: None)
    return opened


@pytest.mark.parametrize("cause", FAILURES)
def test_auto_moves_to_the_cpu_for_good_and_says_why(cause, monkeypatch, tmp_path, caplog):
    expected = on("cpu").records.prior.weights
    isolate(monkeypatch, tmp_path / "elsewhere")
    tried, opened = with_a_gpu(monkeypatch, FAILURES[cause]), on("auto")
    np.testing.assert_array_equal(opened.records.prior.weights, expected)
    opened.executor.allow("auto", lambda _: None)
    assert opened.records.constant_risk > 0
    assert tried == ["cuda", "cpu"]
    (warning,) = caplog.messages
    assert cause in warning and "DSA" not in warning
    assert opened.executor.with_device(Progress(stage="")).device in warning


def test_a_gpu_that_was_asked_for_is_not_left(monkeypatch):
    with_a_gpu(monkeypatch, FAILURES["out of memory"])
    with pytest.raises(InputError, match="'cuda' failed: CUDA out of memory"):
        on("cuda").records.prior  # noqa: B018


def test_a_fault_of_ours_is_not_blamed_on_the_gpu(monkeypatch):
    with_a_gpu(monkeypatch, RuntimeError("shapes cannot be multiplied"))
    with pytest.raises(RuntimeError, match="shapes"):
        on("auto").records.prior  # noqa: B018


def test_an_old_driver_is_named(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: warnings.warn("The driver is too old", stacklevel=1))
    assert device_choice.Placement("auto").in_words == "the CPU, because the GPU failed: The driver is too old."


def test_the_environment_says_what_auto_means(monkeypatch):
    tried = with_a_gpu(monkeypatch, FAILURES["out of memory"])
    monkeypatch.setenv("PACVIZ_DEVICE", "cpu")
    assert on("auto").records.prior and tried == ["cpu"]
    monkeypatch.setenv("PACVIZ_DEVICE", "gpu")
    on("cpu")
    with pytest.raises(InputError, match=r"PACVIZ_DEVICE.*'gpu'"):
        on("auto")
