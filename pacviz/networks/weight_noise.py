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


def lower_factor(columns: Tensor, part: int) -> Tensor:
    """A narrow L with L·Lᵀ = columns·columnsᵀ, from a QR factorisation of every `part` units."""
    return torch.cat([torch.linalg.qr(each.mT, mode="r").R.mT for each in columns.split(part, -1)], -1)


@dataclass(frozen=True)
class PointNoise:
    """Noise from N(0, σ²I) on the weights, drawn anew for each point."""

    sigma: float
    noise: Noise

    def through(self, inputs: Tensor, outputs: int, biased: bool = True) -> Tensor:
        """What the noise adds to the output of a layer with `outputs` units, as (derivative, site, point, unit).

        `inputs` is the layer's input, as (1, derivative, site, point, unit).
        """
        _, derivatives, sites, points, units = inputs.shape
        columns = inputs.new_zeros(points, derivatives * sites, units + 1)
        columns[:, :, :-1] = inputs.reshape(-1, points, units).transpose(0, 1)
        columns[:, :sites, -1] = int(biased)  # a bias reaches the value at each site, and no derivative
        if derivatives * sites == 1:
            lower = torch.linalg.vector_norm(columns, dim=-1, keepdim=True)
        elif outputs == 1:
            lower = columns  # E is a single row, and drawing it costs less than factoring H
        else:
            lower = lower_factor(columns, _BATCHED_ROWS if columns.is_cuda else units + 1)
        normals = self.noise.normal(points, lower.shape[-1], outputs, dtype=inputs.dtype)
        added = product(self.sigma * lower, normals)
        return added.transpose(0, 1).unflatten(0, (derivatives, sites))
