"""A GPU is stood in for by stages that fail on one, with the messages that torch gives."""

import shutil
import warnings

import numpy as np
import pytest
import torch

from pacviz.common.errors import InputError
from pacviz.records.statistics import ConstantRisk
from pacviz.stages import compute, device_choice, requests
from pacviz.stages.progress import Progress
from tests.conftest import TINY, isolate, reading

FAILURES = {
    "out of memory": torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB."),
    "no kernel image": RuntimeError("CUDA error: no kernel image is available\nCompile with `TORCH_USE_CUDA_DSA`."),
    "ALLOC_FAILED": RuntimeError("cusolver error: CUSOLVER_STATUS_ALLOC_FAILED, when calling `cusolverDnCreate`"),
    "HIP out of memory": torch.OutOfMemoryError("HIP out of memory. Tried to allocate 2.00 GiB."),
    "HIPBLAS": RuntimeError("HIPBLAS_STATUS_ALLOC_FAILED when calling `hipblasCreate(handle)`"),
    "cuDNN": RuntimeError("cuDNN error: CUDNN_STATUS_NOT_INITIALIZED"),
    "miopen": RuntimeError("miopenStatusUnknownError"),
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
    assert tried == ["cuda", "cpu"] and opened.executor.devices == {"cpu"}
    (warning,) = caplog.messages
    assert cause in warning and "DSA" not in warning
    assert opened.executor.with_device(Progress(stage="")).device in warning


def test_a_gpu_that_was_asked_for_is_not_left(monkeypatch):
    with_a_gpu(monkeypatch, FAILURES["out of memory"])
    with pytest.raises(InputError, match="'cuda' failed: CUDA out of memory"):
        on("cuda").records.prior  # noqa: B018


def test_a_fault_of_ours_is_not_blamed_on_the_gpu(monkeypatch):
    with_a_gpu(monkeypatch, RuntimeError("shapes have no relationship"))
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


def test_the_gpu_that_computed_is_recorded_by_its_model(monkeypatch):
    with_a_gpu(monkeypatch, None)
    prior = on("cpu").records.prior
    opened = on("cuda")
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: "Some GPU")
    monkeypatch.setitem(compute.STAGES, requests.MeasureConstant, lambda *_: ConstantRisk(risk=1))
    assert opened.records.prior.identity == prior.identity and not opened.executor.devices
    assert opened.records.constant_risk == 1 and opened.executor.devices == {"cuda (Some GPU)"}


@pytest.mark.parametrize("has_driver", [True, False])
def test_an_nvidia_gpu_that_this_torch_cannot_use_is_mentioned(has_driver, monkeypatch, caplog):
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    monkeypatch.setattr(shutil, "which", lambda name: name if has_driver else None)
    assert device_choice.Placement("cpu").in_words == "the CPU" and not caplog.messages
    assert ("built without CUDA" in device_choice.Placement("auto").in_words) == has_driver == bool(caplog.messages)
    with pytest.raises(InputError, match="built without CUDA" if has_driver else "sees 0 CUDA GPUs"):
        device_choice.Placement("cuda")
