"""Batched matrix products, by the fastest route that the device has."""

import numpy as np
import torch
from torch import Tensor

_WIDE = 64  # narrower products gain nothing from oneDNN
_SMALL = 2**18  # multiplications, up to which NumPy's OpenBLAS starts no threads that would compete with torch's


def _by_numpy(left: Tensor, right: Tensor) -> Tensor:
    """NumPy has kernels for small matrices that take a third of MKL's time, so a tall one is cut into such blocks."""
    batch, rows, inner = left.shape
    columns = right.shape[2]
    block_rows = _SMALL // (inner * columns)
    in_blocks = rows - rows % block_rows
    result = left.new_empty(batch, rows, columns)
    a, b, out = (tensor.detach().numpy() for tensor in (left, right, result))
    with np.errstate(all="ignore"):  # as in torch, whoever reads a result that is not finite deals with it
        if in_blocks:
            blocks = (batch, in_blocks // block_rows, block_rows, -1)
            np.matmul(a[:, :in_blocks].reshape(blocks), b[:, None], out=out[:, :in_blocks].reshape(blocks))
        np.matmul(a[:, in_blocks:], b, out=out[:, in_blocks:])
    return result


def _by_onednn(left: Tensor, right: Tensor) -> Tensor:
    """In float32 on an AMD processor, torch's oneDNN takes half the time of its default, MKL."""
    # This private operator is the one that torch's compiler calls. The public route loses half the gain in copies.
    linear = torch.ops.mkldnn._linear_pointwise
    products = [linear(a, b.T, None, "none", [], "") for a, b in zip(left, right, strict=True)]
    return torch.stack(products) if len(products) > 1 else products[0][None]


def product(left: Tensor, right: Tensor) -> Tensor:
    """`torch.bmm`, for tensors that autograd does not follow."""
    if left.is_cpu and left.dtype == torch.float64 and max(right.shape[1:]) < _WIDE:
        return _by_numpy(left, right)
    suits_onednn = left.is_cpu and left.dtype == torch.float32 and min(*left.shape[1:], right.shape[2]) >= _WIDE
    if suits_onednn and torch.backends.mkldnn.is_available():
        return _by_onednn(left, right)
    return torch.bmm(left, right)
