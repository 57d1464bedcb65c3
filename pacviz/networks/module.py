"""A run's network as a torch module that a user can take away."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from pacviz.common.errors import InputError
from pacviz.common.model import Floats
from pacviz.networks.device import with_smaller_chunks
from pacviz.networks.graph_program import Program
from pacviz.networks.graph_rules import Jet
from pacviz.networks.jets import plan_for
from pacviz.problems.problem import Problem
from pacviz.records.graph import Graph
from pacviz.records.portable import Portable, portable
from pacviz.records.weights import Prior


def _linear(weight: Tensor, bias: Tensor) -> nn.Linear:
    layer = nn.Linear(weight.shape[1], len(bias), device="meta")  # so that the user's random stream is not drawn from
    layer.weight, layer.bias = nn.Parameter(weight), nn.Parameter(bias)
    return layer


class _Fields(nn.Module):
    """(…, coordinates) → (…, fields), in physical units. It works in its own precision, and answers in its input's."""

    def __init__(self, problem: Problem, coefficients: Mapping[str, float]) -> None:
        super().__init__()
        self.coordinates, self.fields, self.coefficients = problem.coordinates, problem.fields, dict(coefficients)

    def extra_repr(self) -> str:
        found = "".join(f", {name} = {value:.6g}" for name, value in self.coefficients.items())
        return f"({', '.join(self.coordinates)}) → ({', '.join(self.fields)}){found}"

    def _at(self, rows: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, points: Tensor) -> Tensor:
        shape = tuple(points.shape) if isinstance(points, Tensor) else ()
        if shape[-1:] != (len(self.coordinates),):
            raise InputError(
                f"The network takes a tensor of shape (n, {len(self.coordinates)}), with the columns "
                f"{', '.join(self.coordinates)}, not {shape or type(points).__name__}."
            )
        fields = self._at(points.reshape(-1, shape[-1])).reshape(*shape[:-1], len(self.fields))
        return fields.to(points.dtype) if points.is_floating_point() else fields


class Solution(_Fields):
    """A network that pacviz trained."""

    centre: Tensor
    spread: Tensor
    offset: Tensor
    amplitude: Tensor

    def __init__(self, network: Portable, problem: Problem, coefficients: Mapping[str, float]) -> None:
        super().__init__(problem, coefficients)
        self.activation = network.activation
        self.layers = nn.ModuleList(_linear(*map(torch.from_numpy, layer)) for layer in network.layers)
        for name, values in network.scaling.items():
            self.register_buffer(name, torch.tensor(values, dtype=torch.float64, device="cpu"))

    def extra_repr(self) -> str:
        return f"{super().extra_repr()}, {self.activation}"

    def _at(self, rows: Tensor) -> Tensor:
        hidden = (rows.to(self.centre.dtype) - self.centre) / self.spread
        *inner, last = self.layers
        for layer in inner:
            hidden = layer(hidden).sin() if self.activation == "sine" else layer(hidden).tanh()
        return self.offset + self.amplitude * last(hidden)


class Replayed(_Fields):
    """A user's own network again, from its stored graph."""

    def __init__(self, graph: Graph, weights: Floats, problem: Problem) -> None:
        super().__init__(problem, {})
        self.graph = graph
        self.weights = nn.Parameter(torch.tensor(weights, dtype=torch.float64, device="cpu"))

    def _at(self, rows: Tensor) -> Tensor:
        plan = plan_for(frozenset({(0,) * len(self.coordinates)}))
        program = Program(self.graph, rows.device)

        def in_chunks(size: int) -> Tensor:
            return torch.cat(
                [program.run(self.weights.double(), plan, Jet([part]))[0] for part in rows.double().split(size)]
            )

        return with_smaller_chunks(in_chunks, max(len(rows), 1))


def module_of(prior: Prior, problem: Problem, coefficients: Mapping[str, float]) -> nn.Module:
    if prior.graph:
        return Replayed(prior.graph, prior.weights, problem).eval()
    return Solution(portable(prior, problem, coefficients), problem, coefficients).eval()
