"""One equation as a loss on a network: its residual, and the loss's gradient along the coordinates."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from pacviz.networks.jets import JetPlan, plan_for
from pacviz.networks.network import Network
from pacviz.networks.weight_noise import PointNoise
from pacviz.problems.equation import Equation
from pacviz.problems.expressions import Term, evaluate

Forward = Callable[[Tensor, JetPlan, Tensor], Tensor]  # as `Network.forward`


class Loss:
    """ℓ = residual² / scale. Points are float64 rows of the equation's `columns`, and weights are (draw, weight)."""

    def __init__(self, equation: Equation, network: Network) -> None:
        self.equation = equation
        self.network = network
        self.name = equation.name
        self.sites = equation.sites
        self.unit = 1 / math.sqrt(network.scaling.losses[equation.name])  # turns a residual into a scaled one
        slope_terms = [term for slope in equation.slopes.values() for term in slope.terms]
        self._terms_with_gradient = list(dict.fromkeys(equation.terms + slope_terms))

    def _terms(self, with_gradient: bool) -> list[Term]:
        return self._terms_with_gradient if with_gradient else self.equation.terms

    def plan(self, with_gradient: bool) -> JetPlan:
        """The derivatives that the residual needs, or that its gradient does."""
        return plan_for(frozenset(term.order for term in self._terms(with_gradient)))

    def _row_of(self, plan: JetPlan, term: Term) -> int:
        """Where the term is in the network's output, once its derivative and site axes are flattened."""
        return plan.index[term.order] * len(self.sites) + self.sites.index(term.site)

    def _values(self, weights: Tensor, points: Tensor, with_gradient: bool, forward: Forward) -> dict[Any, Tensor]:
        """The value of each column and each term that the equation's expressions read, in the problem's units."""
        plan = self.plan(with_gradient)
        scaling = self.network.scaling
        output = forward(weights, plan, self.network.input_jet(plan, self.sites, points)).flatten(1, 2).double()
        values: dict[Any, Tensor] = dict(zip(self.equation.columns, points.unbind(1), strict=False))
        for term in self._terms(with_gradient):
            value = output[:, self._row_of(plan, term), :, term.field] * scaling.amplitudes[term.field]
            values[term] = value if any(term.order) else value + scaling.offsets[term.field]
        return values

    def residual(self, weights: Tensor, points: Tensor, noise: PointNoise | None = None) -> Tensor:
        """The scaled residual, as (draw, point)."""
        values = self._values(weights, points, False, partial(self.network.forward, noise=noise))
        return evaluate(self.equation.residual, values) * self.unit

    def with_slopes(self, weights: Tensor, points: Tensor, noise: PointNoise | None = None) -> list[Tensor]:
        """The scaled residual, and then its scaled slope along each coordinate, each as (draw, point)."""
        values = self._values(weights, points, True, partial(self.network.forward, noise=noise))
        residual = evaluate(self.equation.residual, values) * self.unit
        ones = torch.ones_like(residual)  # a constant slope must also have a value at each point
        units = [self.unit * length for length in self.network.scaling.lengths]
        slopes = [evaluate(slope, values) * units[axis] * ones for axis, slope in self.equation.slopes.items()]
        return [residual, *slopes]

    def with_gradient(self, weights: Tensor, points: Tensor, noise: PointNoise | None = None) -> tuple[Tensor, Tensor]:
        """ℓ and |∇ℓ|² = 4ℓ·|∇residual|², each as (draw, point)."""
        loss, *slopes = (row**2 for row in self.with_slopes(weights, points, noise))
        return loss, 4 * loss * sum(slopes)
