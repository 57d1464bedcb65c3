"""A user's network, as a `Network`."""

from collections.abc import Mapping
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from pacviz.accuracy.circuit import Circuit
from pacviz.common.model import Floats
from pacviz.networks.device import with_smaller_chunks
from pacviz.networks.graph_circuit import graph_circuit
from pacviz.networks.graph_program import Program
from pacviz.networks.graph_rules import Jet
from pacviz.networks.jets import JetPlan, values_only
from pacviz.networks.network import FieldsModule, Network
from pacviz.networks.weight_noise import PointNoise
from pacviz.problems.problem import Problem
from pacviz.problems.sampling import sample
from pacviz.records.graph import Graph
from pacviz.records.weights import Prior


class GraphNetwork(Network):
    """It takes the coordinates as they are, and its output is put into the problem's scaled units."""

    def __init__(self, prior: Prior, problem: Problem, device: torch.device) -> None:
        super().__init__(prior.network, problem, prior.scaling, device)
        assert prior.graph
        self.program = Program(prior.graph, len(problem.fields), device)
        self.offsets = self.tensor(np.array(prior.scaling.offsets))
        self.amplitudes = self.tensor(np.array(prior.scaling.amplitudes))

    @classmethod
    def load(cls, prior: Prior, problem: Problem, device: torch.device) -> Self:
        return cls(prior, problem, device)

    @staticmethod
    def as_module(prior: Prior, problem: Problem, coefficients: Mapping[str, float]) -> nn.Module:
        assert prior.graph
        return Replayed(prior.graph, prior.weights, problem)

    @staticmethod
    def as_circuit(prior: Prior, problem: Problem, coefficients: Mapping[str, float]) -> Circuit:
        assert prior.graph
        program = Program(prior.graph, len(problem.fields), torch.device("cpu"))
        weights = torch.tensor(prior.weights, dtype=torch.float64, device="cpu")
        return graph_circuit(program, weights, torch.from_numpy(sample(problem, 64, "circuit")))

    def forward(self, weights: Tensor, plan: JetPlan, jet: Tensor, noise: PointNoise | None = None) -> Tensor:
        sites, points = jet.shape[2:4]
        inputs = Jet.unstacked(jet[0].flatten(1, 2))
        outputs = []
        for draw in weights:
            value, *derivatives = self.program.run(draw, plan, inputs, sites, noise)
            outputs.append(torch.stack([value - self.offsets, *derivatives]))
        return torch.stack(outputs).unflatten(2, (sites, points)) / self.amplitudes


class Replayed(FieldsModule):
    """A user's own network again, run from its stored graph."""

    def __init__(self, graph: Graph, weights: Floats, problem: Problem) -> None:
        super().__init__(problem, {})
        self.graph = graph
        self.weights = nn.Parameter(torch.tensor(weights, dtype=torch.float64, device="cpu"))

    def _fields_at(self, rows: Tensor) -> Tensor:
        program = Program(self.graph, len(self.fields), rows.device)
        plan = values_only(len(self.coordinates))
        weights = self.weights.double()

        def in_chunks(size: int) -> Tensor:
            return torch.cat([program.run(weights, plan, Jet([chunk]))[0] for chunk in rows.double().split(size)])

        return with_smaller_chunks(in_chunks, max(len(rows), 1))
