"""Setting aside the caller's torch settings that would change our numbers."""

import contextlib
from collections.abc import Iterator
from typing import Any

import torch

# Each may let float32 products run in TF32 or bfloat16, which keep three digits or fewer.
_PRODUCT_BACKENDS: tuple[Any, ...] = (
    torch.backends.cuda.matmul,
    torch.backends.cudnn.conv,  # type: ignore[attr-defined]
    torch.backends.mkldnn.matmul,  # type: ignore[attr-defined]
    torch.backends.mkldnn.conv,  # type: ignore[attr-defined]
)


@contextlib.contextmanager
def full_precision() -> Iterator[None]:
    """Computes in each tensor's own precision and with autograd on, and then restores the caller's settings."""
    with contextlib.ExitStack() as stack:
        # A backend with no setting of its own reports the general one. Clear that first, to read and restore its own.
        stack.enter_context(torch.backends.flags(fp32_precision="none"))
        for backend in _PRODUCT_BACKENDS:
            stack.callback(setattr, backend, "fp32_precision", backend.fp32_precision)
            backend.fp32_precision = "ieee"
        for device_type in ("cpu", "cuda"):
            stack.enter_context(torch.autocast(device_type, enabled=False))
        # Inside a caller's `no_grad` or `inference_mode`, derivatives would come out as zero.
        stack.enter_context(torch.inference_mode(False))
        # Training skips a step whose gradient is NaN, where anomaly detection would raise an error.
        stack.enter_context(torch.autograd.set_detect_anomaly(False))
        stack.callback(torch.set_default_dtype, torch.get_default_dtype())
        yield
