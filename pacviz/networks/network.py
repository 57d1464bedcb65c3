"""A multilayer perceptron over a flat weight vector, carrying input derivatives forward.

Hidden tensors have the axes (weight draw, derivative, site, point, unit). A periodic condition has two sites.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pacviz.common.model import Floats
from pacviz.experiments.recipes import Architecture
from pacviz.networks.jets import JetPlan, activate, pull_back, shifted
from pacviz.networks.products import product
from pacviz.networks.weight_noise import PointNoise as PointNoise
from pacviz.problems.expressions import Site, locate
from pacviz.problems.problem import Problem
from pacviz.problems.scales import Scaling


@dataclass
class Tape:
    """What a forward pass keeps for the backward one."""

    inputs: list[Tensor] = field(default_factory=list)
    slopes: list[Tensor] = field(default_factory=list)


class Network:
    def __init__(self, architecture: Architecture, problem: Problem, scaling: Scaling, device: torch.device) -> None:
        self.architecture, self.scaling, self.device = architecture, scaling, device
        self.problem, self.shapes = problem, architecture.shapes
        self.dtype: torch.dtype = {"float32": torch.float32, "float64": torch.float64}[architecture.dtype]
        # The mean and standard deviation of a uniform point, so standardising uses no data.
        ranges = [*problem.box, *problem.unknowns.values()][: architecture.inputs]
        self.centre = [(low + high) / 2 for low, high in ranges]
        self.spread = [(high - low) / math.sqrt(12) for low, high in ranges]

    def tensor(self, array: Floats, dtype: torch.dtype | None = None) -> Tensor:
        return torch.tensor(array, dtype=dtype or self.dtype, device=self.device)

    def layers(self, weights: Tensor) -> list[tuple[Tensor, Tensor]]:
        """Views of (draws, size) weights, whose rows are contiguous, as each layer's matrix and bias."""
        draws, pitch, at = len(weights), weights.stride(0), weights.storage_offset()
        layers = []
        for inputs, outputs in self.shapes:
            matrix = weights.as_strided((draws, inputs, outputs), (pitch, outputs, 1), at)
            layers.append((matrix, weights.as_strided((draws, outputs), (pitch, 1), at + inputs * outputs)))
            at += (inputs + 1) * outputs
        return layers

    def input_jet(self, plan: JetPlan, sites: Sequence[Site], points: Tensor) -> Tensor:
        """The standardised inputs at each site, for rows that begin as the problem's `columns` and end in its unknowns.

        A family's network takes the unknowns after the coordinates, and is never differentiated along them.
        """
        columns, problem = points.unbind(1), self.problem
        values, unknowns = (
            dict(zip(problem.columns, columns, strict=False)),
            columns[len(columns) - len(problem.unknowns) :],
        )
        places = [[*locate(site, problem.coordinates, values), *unknowns] for site in sites]
        jet = points.new_zeros(1, len(plan.orders), len(sites), len(points), len(self.centre), dtype=self.dtype)
        for axis, (centre, spread) in enumerate(zip(self.centre, self.spread, strict=True)):
            for k, place in enumerate(places):
                jet[0, 0, k, :, axis] = (place[axis] - centre) / spread
            if axis < len(problem.coordinates) and (first := shifted(plan.orders[0], axis, 1)) in plan.index:
                jet[0, plan.index[first], :, :, axis] = 1 / spread
        return jet

    def forward(
        self, weights: Tensor, plan: JetPlan, jet: Tensor, tape: Tape | None = None, noise: PointNoise | None = None
    ) -> Tensor:
        """The raw output's jet, with the axes (draw, derivative, site, point, field)."""
        layers = self.layers(weights)
        jet = jet.expand(len(weights), *jet.shape[1:])
        for depth, (matrix, bias) in enumerate(layers, start=1):
            output = product(jet.flatten(1, 3), matrix).unflatten(1, jet.shape[1:4])
            output[:, 0].add_(bias[:, None, None])
            if noise:
                output += noise.through(jet, matrix.shape[-1])
            if tape is not None:
                tape.inputs.append(jet)
            if depth < len(layers):
                jet, slopes = activate(plan, str(self.architecture.activation), output, tape is not None)
                if tape is not None:
                    tape.slopes.append(slopes)
        return output

    def backward(self, weights: Tensor, plan: JetPlan, tape: Tape, adjoint: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
        """Each layer's input and the adjoint of its output, last layer first. Points never mix."""
        for depth, (matrix, _) in reversed(list(enumerate(self.layers(weights)))):
            yield tape.inputs[depth], adjoint
            if depth:
                before = product(adjoint.flatten(1, 3), matrix.mT).unflatten(1, adjoint.shape[1:4])
                adjoint = pull_back(plan, tape.slopes[depth - 1], before)

    def accumulate(self, backward: Iterator[tuple[Tensor, Tensor]], gradient: Tensor) -> None:
        """Add a backward pass's weight gradient, summed over points, to `gradient`."""
        for (of_matrix, of_bias), (inputs, adjoint) in zip(self.layers(gradient)[::-1], backward, strict=True):
            of_matrix += product(inputs.flatten(1, 3).mT, adjoint.flatten(1, 3))
            of_bias += adjoint[:, 0].flatten(1, 2).sum(1)

    def differentiable(self, weights: Tensor, plan: JetPlan, jet: Tensor) -> Tensor:
        """`forward`, visible to autograd as one operation."""
        return _Forward.apply(weights, self, plan, jet)


class _Forward(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, weights: Tensor, network: Network, plan: JetPlan, jet: Tensor) -> Tensor:
        ctx.network, ctx.plan, ctx.tape = network, plan, Tape()
        ctx.save_for_backward(weights)
        return network.forward(weights, plan, jet, ctx.tape)

    @staticmethod
    def backward(ctx: Any, *adjoints: Tensor) -> tuple[Tensor | None, ...]:
        (weights,) = ctx.saved_tensors
        gradient = torch.zeros_like(weights)
        ctx.network.accumulate(ctx.network.backward(weights, ctx.plan, ctx.tape, adjoints[0]), gradient)
        return gradient, None, None, None


def uniform_start(architecture: Architecture, rng: np.random.Generator) -> Floats:
    """The paper's start: every weight and bias uniform in ±1/√fan_in."""
    return np.concatenate(
        [rng.uniform(-1, 1, (inputs + 1) * outputs) / math.sqrt(inputs) for inputs, outputs in architecture.shapes]
    )


def frequency_start(architecture: Architecture, frequencies: Sequence[float], rng: np.random.Generator) -> Floats:
    """First-layer units with N(0, frequency²) slopes by coordinate, centred in the box; then Glorot, output ÷ 10."""
    slopes = np.array(frequencies)[:, None] * rng.standard_normal(architecture.shapes[0])
    centres = rng.uniform(-math.sqrt(3), math.sqrt(3), slopes.shape)
    blocks = [slopes.ravel(), -(slopes * centres).sum(0)]
    for depth, (inputs, outputs) in enumerate(architecture.shapes[1:], start=1):
        limit = math.sqrt(6 / (inputs + outputs)) * (0.1 if depth == architecture.depth else 1)
        blocks += [rng.uniform(-limit, limit, inputs * outputs), np.zeros(outputs)]
    return np.concatenate(blocks)
