"""Fitting unknown coefficients together with the weights. Each is one more weight w, and stays in its range."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from pacviz.networks.losses import Loss
from pacviz.networks.network import Network, PointNoise, Tape
from pacviz.problems.equation import Equation
from pacviz.problems.expressions import evaluate
from pacviz.problems.symbolic import total_derivative


class LossWithUnknowns(Loss):
    """Its weights end in one w for each unknown, whose value is the range's middle + half its width · sin w."""

    def __init__(self, equation: Equation, network: Network) -> None:
        super().__init__(equation, network)
        unknowns = network.problem.unknowns
        low, high = network.tensor(np.array(list(unknowns.values())).T, torch.float64)
        self.middles, self.halves, self.count = (low + high) / 2, (high - low) / 2, len(unknowns)
        self.slopes = [total_derivative(equation.residual, name) for name in unknowns]

    def coefficients(self, weights: Tensor) -> Tensor:
        return self.middles + self.halves * weights[0, -self.count :].sin()

    def _values(
        self, weights: Tensor, points: Tensor, with_gradient: bool, tape: Tape | None, noise: PointNoise | None
    ) -> dict[Any, Tensor]:
        points = torch.cat([points[:, : -self.count], self.coefficients(weights).expand(len(points), -1)], dim=1)
        return super()._values(weights, points, with_gradient, tape, noise)

    def residual(self, weights: Tensor, points: Tensor, noise: PointNoise | None = None) -> Tensor:
        """One network at a time, since each has coefficients of its own."""
        return torch.cat([Loss.residual(self, each, points, noise) for each in weights.split(1)])

    def _linearised(self, weights: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
        """The scaled residual, and its derivative along each w as (point, unknown)."""
        values = self._values(weights, points, False, None, None)
        residual = evaluate(self.equation.residual, values)[0] * self.unit
        slopes = torch.stack([(0 * residual + evaluate(slope, values)).flatten() for slope in self.slopes], dim=1)
        return residual, slopes * (self.unit * self.halves * weights[0, -self.count :].cos())

    def jacobian(self, weights: Tensor, points: Tensor, out: Tensor) -> Tensor:
        out[:, -self.count :] = self._linearised(weights, points)[1]
        return super().jacobian(weights, points, out)

    def add_risk_gradient(self, weights: Tensor, points: Tensor, importance: Tensor, into: Tensor) -> None:
        residual, slopes = self._linearised(weights, points)
        into[0, -self.count :] += (residual @ slopes) * (importance * (2 / len(points)))
        super().add_risk_gradient(weights, points, importance, into)
