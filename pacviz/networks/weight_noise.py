"""Giving every point its own draw of all the weights, without drawing the weights.

For one point, let H hold a layer's input jets as columns, above a row for the bias. Noise on the layer's weights adds
σ·E·H to its output, where E is standard normal. With H = QR, the matrix E·Q is again standard normal and much smaller.
So σ·E′·R has the same law, and only the small E′ is drawn.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from pacviz.networks.device import Noise
from pacviz.networks.products import product

_BATCHED_ROWS = 256  # torch's geqrf_kernel factors taller matrices on CUDA one by one
_FEW_TERMS = 3  # up to which adding each in turn is faster than a matrix product for each point


def lower_factor(columns: Tensor, part: int, continuous: bool = False) -> Tensor:
    """A narrow L with L·Lᵀ = columns·columnsᵀ, from a QR factorisation of every `part` units.

    QR's own signs jump as the columns move. A `continuous` factor has a positive diagonal instead.
    """
    factors = [torch.linalg.qr(each.mT, mode="r").R.mT for each in columns.split(part, -1)]
    if continuous:
        factors = [each * torch.where(each.diagonal(dim1=-2, dim2=-1) < 0, -1, 1)[:, None] for each in factors]
    return torch.cat(factors, -1)


@dataclass(frozen=True)
class PointNoise:
    """Noise from N(0, σ²I) on the weights, drawn anew for each point.

    If it is `continuous`, a point's draw does not jump as σ moves, so it can be interpolated. Both forms have the same
    law. Certificates use the other, since issued ones must be reproduced.
    """

    sigma: float
    noise: Noise
    continuous: bool = False

    def add(self, inputs: Tensor, outputs: Tensor, biased: bool = True) -> None:
        """Adds the noise's effect to a layer's `outputs`. They and its `inputs` are (derivative, site, point, unit)."""
        derivatives, sites, points, units = inputs.shape
        width = outputs.shape[-1]
        columns = inputs.new_empty(points, derivatives * sites, units + 1)
        columns[:, :, :-1] = inputs.flatten(0, 1).transpose(0, 1)
        columns[:, :sites, -1] = int(biased)  # a bias reaches the value at each site, and no derivative
        columns[:, sites:, -1] = 0
        if derivatives * sites == 1:
            lower = torch.linalg.vector_norm(columns, dim=-1, keepdim=True)
        elif width == 1:
            lower = columns  # E is a single row, and drawing it costs less than factoring H
        else:
            lower = lower_factor(columns, _BATCHED_ROWS if columns.is_cuda else units + 1, self.continuous)
        normals = self.noise.normal(points, lower.shape[-1], width, dtype=inputs.dtype)
        by_row = outputs.view(-1, points, width)
        if lower.shape[-1] > _FEW_TERMS:
            by_row.add_(product(lower, normals).transpose(0, 1), alpha=self.sigma)
            return
        for column, normal in zip(lower.permute(2, 1, 0), normals.unbind(1), strict=True):
            by_row.addcmul_(column[..., None], normal, value=self.sigma)
