"""The multilayer perceptron that pacviz trains, with a backward pass of its own that keeps the points apart."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import torch
from torch import Tensor, nn

from pacviz.accuracy.circuit import Circuit, perceptron_circuit
from pacviz.common.model import Floats
from pacviz.experiments.architectures import Perceptron
from pacviz.networks.jets import ACTIVATIONS, JetPlan, activate, pull_back
from pacviz.networks.network import FieldsModule, Network
from pacviz.networks.products import product
from pacviz.networks.weight_noise import PointNoise
from pacviz.problems.problem import Problem
from pacviz.problems.scales import Scaling
from pacviz.records.portable import Portable, portable, standardisation
from pacviz.records.weights import Prior

BackwardPass = Iterator[tuple[Tensor, Tensor]]  # each layer's input and the adjoint of its output, last layer first


@dataclass
class Tape:
    """What a forward pass keeps for the backward one: each layer's input, and the jet of each activation's slope."""

    inputs: list[Tensor] = field(default_factory=list)
    slopes: list[Tensor] = field(default_factory=list)


class PerceptronNetwork(Network):
    """Its flat weights hold each layer's matrix, as (input, output), and then that layer's bias."""

    architecture: Perceptron

    def __init__(self, architecture: Perceptron, problem: Problem, scaling: Scaling, device: torch.device) -> None:
        super().__init__(architecture, problem, scaling, device)
        assert architecture.activation
        self.activation = ACTIVATIONS[architecture.activation]
        self.shapes = architecture.shapes
        self.centre, self.spread = (values[: architecture.inputs].tolist() for values in standardisation(problem))

    @classmethod
    def load(cls, prior: Prior, problem: Problem, device: torch.device) -> Self:
        assert isinstance(prior.network, Perceptron)
        return cls(prior.network, problem, prior.scaling, device)

    @staticmethod
    def as_module(prior: Prior, problem: Problem, coefficients: Mapping[str, float]) -> nn.Module:
        return Solution(portable(prior, problem, coefficients), problem, coefficients)

    @staticmethod
    def as_circuit(prior: Prior, problem: Problem, coefficients: Mapping[str, float]) -> Circuit:
        return perceptron_circuit(portable(prior, problem, coefficients))

    def forward(self, weights: Tensor, plan: JetPlan, jet: Tensor, noise: PointNoise | None = None) -> Tensor:
        if weights.requires_grad:
            return _Differentiable.apply(weights, self, plan, jet)
        return self.propagate(weights, plan, jet, noise)

    def layers(self, weights: Tensor) -> list[tuple[Tensor, Tensor]]:
        """Views of each layer's matrix and bias, in (draw, weight) weights whose rows are contiguous."""
        draws = len(weights)
        row_stride = weights.stride(0)
        start = weights.storage_offset()
        layers = []
        for inputs, outputs in self.shapes:
            matrix = weights.as_strided((draws, inputs, outputs), (row_stride, outputs, 1), start)
            bias = weights.as_strided((draws, outputs), (row_stride, 1), start + inputs * outputs)
            layers.append((matrix, bias))
            start += (inputs + 1) * outputs
        return layers

    def propagate(
        self, weights: Tensor, plan: JetPlan, jet: Tensor, noise: PointNoise | None = None, tape: Tape | None = None
    ) -> Tensor:
        """`forward`, out of autograd's sight. It fills any `tape` for `backward`."""
        layers = self.layers(weights)
        jet = jet.expand(len(weights), *jet.shape[1:])
        for depth, (matrix, bias) in enumerate(layers, start=1):
            if tape:
                tape.inputs.append(jet)
            layer_plan = plan.of_affine if depth == 1 else plan
            jet = jet[:, : layer_plan.given]
            output = product(jet.flatten(1, 3), matrix).unflatten(1, jet.shape[1:4])
            output[:, 0].add_(bias[:, None, None])
            if noise:
                noise.add(jet[0], output[0])
            if depth < len(layers):
                jet, slopes = activate(layer_plan, self.activation, output, for_adjoint=bool(tape))
                if tape:
                    tape.slopes.append(slopes)
        return output

    def backward(self, weights: Tensor, plan: JetPlan, tape: Tape, adjoint: Tensor) -> BackwardPass:
        """Carries the `adjoint` of the output back through the layers. Points never mix."""
        for depth, (matrix, _) in reversed(list(enumerate(self.layers(weights)))):
            yield tape.inputs[depth], adjoint
            if depth:
                of_input = product(adjoint.flatten(1, 3), matrix.mT).unflatten(1, adjoint.shape[1:4])
                adjoint = pull_back(plan, tape.slopes[depth - 1], of_input)

    def accumulate(self, backward: BackwardPass, gradient: Tensor) -> None:
        """Adds a backward pass's weight gradient, summed over points, to `gradient`."""
        for (of_matrix, of_bias), (inputs, adjoint) in zip(self.layers(gradient)[::-1], backward, strict=True):
            of_matrix += product(inputs.flatten(1, 3).mT, adjoint.flatten(1, 3))
            of_bias += adjoint[:, 0].flatten(1, 2).sum(1)


class _Differentiable(torch.autograd.Function):
    """The whole network as one operation of autograd's."""

    @staticmethod
    def forward(ctx: Any, weights: Tensor, network: PerceptronNetwork, plan: JetPlan, jet: Tensor) -> Tensor:
        ctx.network = network
        ctx.plan = plan
        ctx.tape = Tape()
        ctx.save_for_backward(weights)
        return network.propagate(weights, plan, jet, tape=ctx.tape)

    @staticmethod
    def backward(ctx: Any, *adjoints: Tensor) -> tuple[Tensor | None, ...]:
        (weights,) = ctx.saved_tensors
        gradient = torch.zeros_like(weights)
        ctx.network.accumulate(ctx.network.backward(weights, ctx.plan, ctx.tape, adjoints[0]), gradient)
        return gradient, None, None, None


def _linear(weight: Floats, bias: Floats) -> nn.Linear:
    layer = nn.Linear(weight.shape[1], len(bias), device="meta")  # so that the user's random stream is not drawn from
    layer.weight = nn.Parameter(torch.from_numpy(weight))
    layer.bias = nn.Parameter(torch.from_numpy(bias))
    return layer


class Solution(FieldsModule):
    """A perceptron that pacviz trained, as ordinary dense layers between two scalings."""

    centre: Tensor
    spread: Tensor
    offset: Tensor
    amplitude: Tensor

    def __init__(self, network: Portable, problem: Problem, coefficients: Mapping[str, float]) -> None:
        super().__init__(problem, coefficients)
        self.activation = network.activation
        self._activate = ACTIVATIONS[network.activation].function
        self.layers = nn.ModuleList(_linear(weight, bias) for weight, bias in network.layers)
        for name, values in network.scaling.items():
            self.register_buffer(name, torch.tensor(values, dtype=torch.float64, device="cpu"))

    def extra_repr(self) -> str:
        return f"{super().extra_repr()}, {self.activation}"

    def _fields_at(self, rows: Tensor) -> Tensor:
        hidden = (rows.to(self.centre.dtype) - self.centre) / self.spread
        *inner, last = self.layers
        for layer in inner:
            hidden = self._activate(layer(hidden))
        return self.offset + self.amplitude * last(hidden)
