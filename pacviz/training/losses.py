"""Losses that also give their derivatives along a perceptron's weights, point by point and without autograd."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pacviz.networks.losses import Forward, Loss
from pacviz.networks.perceptron import BackwardPass, PerceptronNetwork, Tape
from pacviz.networks.products import product
from pacviz.networks.weight_noise import PointNoise
from pacviz.problems.equation import Equation
from pacviz.problems.expressions import evaluate
from pacviz.problems.symbolic import total_derivative


class TrainingLoss(Loss):
    """Its own methods take one row of weights, as (1, weight)."""

    network: PerceptronNetwork

    def _backward(
        self, weights: Tensor, points: Tensor, factor: Callable[[Tensor], Tensor | float]
    ) -> tuple[Tensor, BackwardPass]:
        """The residual r, and the network's backward pass for Σ factor(r)·r with the factor held fixed."""
        tape = Tape()
        plan = self.plan(False)
        values = self._values(weights, points, False, partial(self.network.propagate, tape=tape))
        residual = evaluate(self.equation.residual, values) * self.unit
        scale = factor(residual) * self.unit
        amplitudes = self.network.scaling.amplitudes
        adjoint = weights.new_zeros(1, len(plan.orders) * len(self.sites), len(points), len(amplitudes))
        for term, derivative in self.equation.partials.items():
            row = self._row_of(plan, term)
            adjoint[:, row, :, term.field] = evaluate(derivative, values) * scale * amplitudes[term.field]
        return residual[0], self.network.backward(weights, plan, tape, adjoint.unflatten(1, (-1, len(self.sites))))

    def _linearise(self, weights: Tensor, points: Tensor) -> tuple[Tensor, Iterator[tuple[Tensor, Tensor, Tensor]]]:
        """The residual, and for each layer H, G and b such that a point's weight gradient is (HᵀG, b)."""

        def by_point(jet: Tensor) -> Tensor:
            return jet[0].flatten(0, 1).transpose(0, 1)

        residual, layers = self._backward(weights, points, lambda _: 1.0)
        return residual, ((by_point(inputs), by_point(adjoint), adjoint[0, 0].sum(0)) for inputs, adjoint in layers)

    def add_risk_gradient(self, weights: Tensor, points: Tensor, importance: Tensor, into: Tensor) -> None:
        """Adds importance · ∂(mean loss)/∂weights to `into`."""
        _, layers = self._backward(weights, points, lambda residual: residual * (importance * (2 / len(points))))
        self.network.accumulate(layers, into)

    def jacobian(self, weights: Tensor, points: Tensor, out: Tensor) -> Tensor:
        """Fills `out` with ∂residual/∂weights, as (point, weight), and returns the residual."""
        residual, layers = self._linearise(weights, points)
        for (of_matrix, of_bias), (inputs, adjoint, bias) in zip(self.network.layers(out)[::-1], layers, strict=True):
            of_matrix.copy_(product(inputs.mT, adjoint))
            of_bias.copy_(bias)
        return residual

    def extrapolated(self, weights: Tensor, move: Tensor, times: float, points: Tensor) -> Tensor:
        """The scaled residual of the network plus so many `times` its first-order change under a small move."""
        here, ahead, behind = (
            self._values(weights + sign * move, points, False, self.network.forward) for sign in (0, 1, -1)
        )
        terms = {term: here[term] + times * (ahead[term] - behind[term]) / 2 for term in self.equation.terms}
        return evaluate(self.equation.residual, here | terms)[0] * self.unit

    def kernel_trace(self, weights: Tensor, points: Tensor) -> Tensor:
        """Σ over points of |∂residual/∂weights|², without forming the Jacobian: |HᵀG|² = ⟨HHᵀ, GGᵀ⟩."""
        _, layers = self._linearise(weights, points)
        traces = [((h @ h.mT) * (g @ g.mT)).sum() + bias.square().sum() for h, g, bias in layers]
        return torch.stack(traces).sum()


class LossWithUnknowns(TrainingLoss):
    """Fits unknown coefficients together with the network.

    Its weights end in one w for each unknown. The unknown is the middle of its range + half the range · sin w, and so
    it stays inside that range. Where the range is logarithmic, that is so of the unknown's logarithm.
    """

    def __init__(self, equation: Equation, network: PerceptronNetwork) -> None:
        super().__init__(equation, network)
        domain = network.problem.domain
        unknowns = domain.unknowns
        low, high = network.tensor(domain.evened(domain.ends), torch.float64)
        self._is_logarithmic = network.tensor(np.array([name in domain.logarithmic for name in unknowns]), torch.bool)
        self._middles = (low + high) / 2
        self._half_ranges = (high - low) / 2
        self._count = len(unknowns)
        self._slopes = [total_derivative(equation.residual, name) for name in unknowns]

    def coefficients(self, weights: Tensor) -> Tensor:
        evened = self._middles + self._half_ranges * weights[0, -self._count :].sin()
        return torch.where(self._is_logarithmic, evened.exp(), evened)

    def _values(self, weights: Tensor, points: Tensor, with_gradient: bool, forward: Forward) -> dict[Any, Tensor]:
        coefficients = self.coefficients(weights).expand(len(points), -1)
        points = torch.cat([points[:, : -self._count], coefficients], dim=1)
        return super()._values(weights, points, with_gradient, forward)

    def residual(self, weights: Tensor, points: Tensor, noise: PointNoise | None = None) -> Tensor:
        # One row of weights at a time, since each has coefficients of its own.
        return torch.cat([Loss.residual(self, each, points, noise) for each in weights.split(1)])

    def _along_unknowns(self, weights: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
        """The scaled residual, and its derivative along each w as (point, unknown)."""
        values = self._values(weights, points, False, self.network.forward)
        residual = evaluate(self.equation.residual, values)[0] * self.unit
        zeros = 0 * residual  # a constant slope must also have a value at each point
        slopes = torch.stack([(zeros + evaluate(slope, values)).flatten() for slope in self._slopes], dim=1)
        stretch = torch.where(self._is_logarithmic, self.coefficients(weights), 1) * self._half_ranges
        return residual, slopes * (self.unit * stretch * weights[0, -self._count :].cos())

    def jacobian(self, weights: Tensor, points: Tensor, out: Tensor) -> Tensor:
        out[:, -self._count :] = self._along_unknowns(weights, points)[1]
        return super().jacobian(weights, points, out)

    def add_risk_gradient(self, weights: Tensor, points: Tensor, importance: Tensor, into: Tensor) -> None:
        residual, slopes = self._along_unknowns(weights, points)
        into[0, -self._count :] += (residual @ slopes) * (importance * (2 / len(points)))
        super().add_risk_gradient(weights, points, importance, into)
