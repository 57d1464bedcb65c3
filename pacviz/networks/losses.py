"""One equation as a loss on a network: its residual, input gradient and per-point weight gradients."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor

from pacviz.networks.jets import JetPlan, plan_for
from pacviz.networks.network import Network, PointNoise, Tape
from pacviz.networks.products import product
from pacviz.problems.equation import Equation
from pacviz.problems.expressions import Term, evaluate


class Loss:
    """ℓ = residual² / scale. Points are float64 rows of the equation's `columns`; weights are (draws, size)."""

    def __init__(self, equation: Equation, network: Network) -> None:
        self.equation, self.network, self.name = equation, network, equation.name
        self.unit = 1 / math.sqrt(network.scaling.losses[equation.name])
        self.sites = equation.sites
        slope_terms = [term for slope in equation.slopes.values() for term in slope.leaves("term")]
        self._terms = {False: equation.terms, True: list(dict.fromkeys(equation.terms + slope_terms))}

    def plan(self, with_gradient: bool) -> JetPlan:
        return plan_for(frozenset(term.order for term in self._terms[with_gradient]))

    def _slot(self, plan: JetPlan, term: Term) -> int:
        return plan.index[term.order] * len(self.sites) + self.sites.index(term.site)

    def _values(
        self, weights: Tensor, points: Tensor, with_gradient: bool, tape: Tape | None, noise: PointNoise | None
    ) -> dict[Any, Tensor]:
        network, plan = self.network, self.plan(with_gradient)
        jet = network.input_jet(plan, self.sites, points)
        if weights.requires_grad:
            output = network.differentiable(weights, plan, jet)
        else:
            output = network.forward(weights, plan, jet, tape, noise)
        rows, scaling = output.flatten(1, 2).double(), network.scaling
        values: dict[Any, Tensor] = dict(zip(self.equation.columns, points.unbind(1), strict=False))
        for term in self._terms[with_gradient]:
            row = rows[:, self._slot(plan, term), :, term.field] * scaling.amplitudes[term.field]
            values[term] = row if any(term.order) else row + scaling.offsets[term.field]
        return values

    def residual(self, weights: Tensor, points: Tensor, noise: PointNoise | None = None) -> Tensor:
        """The scaled residual, (draws, points)."""
        values = self._values(weights, points, False, None, noise)
        return evaluate(self.equation.residual, values) * self.unit

    def with_gradient(self, weights: Tensor, points: Tensor, noise: PointNoise | None = None) -> tuple[Tensor, Tensor]:
        """ℓ and |∇ℓ|² = 4ℓ·|∇residual|², each (draws, points)."""
        values = self._values(weights, points, True, None, noise)
        loss = (evaluate(self.equation.residual, values) * self.unit) ** 2
        steepness = sum(
            (evaluate(slope, values) * (self.unit * self.network.scaling.lengths[axis])) ** 2
            for axis, slope in self.equation.slopes.items()
        )
        return loss, 4 * loss * steepness

    def _backward(
        self, weights: Tensor, points: Tensor, factor: Callable[[Tensor], Tensor | float]
    ) -> tuple[Tensor, Iterator[tuple[Tensor, Tensor]]]:
        """The residual r, and the network's backward pass for Σ factor(r)·r with the factor held fixed."""
        tape, plan = Tape(), self.plan(False)
        values = self._values(weights, points, False, tape, None)
        residual = evaluate(self.equation.residual, values) * self.unit
        scale, amplitudes = factor(residual) * self.unit, self.network.scaling.amplitudes
        seed = weights.new_zeros(1, len(plan.orders) * len(self.sites), len(points), len(amplitudes))
        for term, partial in self.equation.partials.items():
            seed[:, self._slot(plan, term), :, term.field] = evaluate(partial, values) * scale * amplitudes[term.field]
        return residual[0], self.network.backward(weights, plan, tape, seed.unflatten(1, (-1, len(self.sites))))

    def _linearise(self, weights: Tensor, points: Tensor) -> tuple[Tensor, Iterator[tuple[Tensor, Tensor, Tensor]]]:
        """The residual, and for each layer H, G and b such that a point's weight gradient is (HᵀG, b)."""
        residual, layers = self._backward(weights, points, lambda _: 1.0)
        return residual, (
            (inputs[0].flatten(0, 1).transpose(0, 1), adjoint[0].flatten(0, 1).transpose(0, 1), adjoint[0, 0].sum(0))
            for inputs, adjoint in layers
        )

    def add_risk_gradient(self, weights: Tensor, points: Tensor, importance: Tensor, into: Tensor) -> None:
        """Add importance · ∂(mean loss)/∂weights, without autograd's overhead."""
        _, layers = self._backward(weights, points, lambda residual: residual * (importance * (2 / len(points))))
        self.network.accumulate(layers, into)

    def jacobian(self, weights: Tensor, points: Tensor, out: Tensor) -> Tensor:
        """Fill `out`, (points, size), with ∂residual/∂weights, and return the residual."""
        residual, layers = self._linearise(weights, points)
        for (of_matrix, of_bias), (inputs, adjoint, bias) in zip(self.network.layers(out)[::-1], layers, strict=True):
            of_matrix.copy_(product(inputs.mT, adjoint))
            of_bias.copy_(bias)
        return residual

    def kernel_trace(self, weights: Tensor, points: Tensor) -> Tensor:
        """Σ over points of |∂residual/∂weights|², without forming the Jacobian: |HᵀG|² = ⟨HHᵀ, GGᵀ⟩."""
        _, layers = self._linearise(weights, points)
        traces = [((h @ h.mT) * (g @ g.mT)).sum() + bias.square().sum() for h, g, bias in layers]
        return torch.stack(traces).sum()
