"""The large matrix products, by the fastest route that the device has."""

import torch
from torch import Tensor

_WIDE = 64  # narrower products gain nothing from oneDNN


def product(left: Tensor, right: Tensor) -> Tensor:
    """`torch.bmm`. In float32 on an AMD processor, torch's oneDNN takes half the time of its default, MKL."""
    suits_onednn = left.dtype == torch.float32 and left.is_cpu and min(*left.shape[1:], right.shape[2]) >= _WIDE
    if not (suits_onednn and torch.backends.mkldnn.is_available()):
        return torch.bmm(left, right)
    # The operator that torch's compiler calls. The public route, through `to_mkldnn`, loses half the gain in copies.
    linear = torch.ops.mkldnn._linear_pointwise
    each = [linear(a, b.T, None, "none", [], "") for a, b in zip(left, right, strict=True)]
    return torch.stack(each) if len(each) > 1 else each[0][None]
