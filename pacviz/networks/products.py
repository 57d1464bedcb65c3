"""The matrix products, by the fastest route that the device has."""

import numpy as np
import torch
from torch import Tensor

_WIDE = 64  # narrower products gain nothing from oneDNN
_SMALL = 2**18  # multiplications, up to which NumPy's OpenBLAS starts no threads that would compete with torch's


def _in_small_blocks(left: Tensor, right: Tensor) -> Tensor:
    """NumPy has kernels for small matrices that take a third of MKL's time, so a tall one is cut into such."""
    a, b = left.detach().numpy(), right.detach().numpy()
    (batch, rows, inner), columns = a.shape, b.shape[2]
    block, out = _SMALL // (inner * columns), left.new_empty(batch, rows, columns)
    whole, into = rows - rows % block, out.numpy()
    with np.errstate(all="ignore"):  # as in torch, whoever reads a result that is not finite deals with it
        if whole:
            blocks = (batch, whole // block, block, -1)
            np.matmul(a[:, :whole].reshape(blocks), b[:, None], out=into[:, :whole].reshape(blocks))
        np.matmul(a[:, whole:], b, out=into[:, whole:])
    return out


def product(left: Tensor, right: Tensor) -> Tensor:
    """`torch.bmm`, for tensors that autograd does not follow."""
    if left.is_cpu and left.dtype == torch.float64 and max(right.shape[1:]) < _WIDE:
        return _in_small_blocks(left, right)
    # In float32 on an AMD processor, torch's oneDNN takes half the time of its default, MKL.
    suits_onednn = left.dtype == torch.float32 and left.is_cpu and min(*left.shape[1:], right.shape[2]) >= _WIDE
    if not (suits_onednn and torch.backends.mkldnn.is_available()):
        return torch.bmm(left, right)
    # The operator that torch's compiler calls. The public route, through `to_mkldnn`, loses half the gain in copies.
    linear = torch.ops.mkldnn._linear_pointwise
    each = [linear(a, b.T, None, "none", [], "") for a, b in zip(left, right, strict=True)]
    return torch.stack(each) if len(each) > 1 else each[0][None]
