"""A run's network as a torch module that a user can take away."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

import torch
from torch import Tensor, nn

from pacviz.common.errors import InputError
from pacviz.common.model import Floats
from pacviz.networks.activations import ACTIVATIONS
from pacviz.networks.device import with_smaller_chunks
from pacviz.networks.graph_program import Program
from pacviz.networks.graph_rules import Jet
from pacviz.networks.jets import values_only
from pacviz.problems.problem import Problem
from pacviz.records.graph import Graph
from pacviz.records.portable import Portable


class FieldsModule(nn.Module, ABC):
    """Maps (…, coordinates) to (…, fields) in physical units. It answers in the precision of its input."""

    def __init__(self, problem: Problem, coefficients: Mapping[str, float]) -> None:
        super().__init__()
        self.coordinates = problem.coordinates
        self.fields = problem.fields
        self.coefficients = dict(coefficients)

    def extra_repr(self) -> str:
        values = "".join(f", {name} = {value:.6g}" for name, value in self.coefficients.items())
        return f"({', '.join(self.coordinates)}) → ({', '.join(self.fields)}){values}"

    @abstractmethod
    def _fields_at(self, rows: Tensor) -> Tensor:
        """From (n, coordinates) to (n, fields), in the module's own precision."""

    def forward(self, points: Tensor) -> Tensor:
        shape = tuple(points.shape) if isinstance(points, Tensor) else ()
        if shape[-1:] != (len(self.coordinates),):
            raise InputError(
                f"The network takes a tensor of shape (n, {len(self.coordinates)}), with the columns "
                f"{', '.join(self.coordinates)}, not {shape or type(points).__name__}."
            )
        fields = self._fields_at(points.reshape(-1, shape[-1])).reshape(*shape[:-1], len(self.fields))
        return fields.to(points.dtype) if points.is_floating_point() else fields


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


class Replayed(FieldsModule):
    """A user's own network again, run from its stored graph."""

    def __init__(self, graph: Graph, weights: Floats, problem: Problem) -> None:
        super().__init__(problem, {})
        self.graph = graph
        self.weights = nn.Parameter(torch.tensor(weights, dtype=torch.float64, device="cpu"))

    def _fields_at(self, rows: Tensor) -> Tensor:
        program = Program(self.graph, rows.device)
        plan = values_only(len(self.coordinates))
        weights = self.weights.double()

        def in_chunks(size: int) -> Tensor:
            return torch.cat([program.run(weights, plan, Jet([chunk]))[0] for chunk in rows.double().split(size)])

        return with_smaller_chunks(in_chunks, max(len(rows), 1))
