"""A user's network, run from its stored graph in double precision."""

from collections.abc import Mapping
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from pacviz.networks.graph_program import Program
from pacviz.networks.graph_rules import Jet
from pacviz.networks.jets import JetPlan
from pacviz.networks.module import Replayed
from pacviz.networks.network import Network
from pacviz.networks.weight_noise import PointNoise
from pacviz.problems.problem import Problem
from pacviz.records.weights import Prior


class GraphNetwork(Network):
    """It takes the coordinates as they are, and its output is put into the problem's scaled units."""

    def __init__(self, prior: Prior, problem: Problem, device: torch.device) -> None:
        super().__init__(prior.network, problem, prior.scaling, device)
        assert prior.graph
        self.program = Program(prior.graph, device)
        self.offsets = self.tensor(np.array(prior.scaling.offsets))
        self.amplitudes = self.tensor(np.array(prior.scaling.amplitudes))

    @classmethod
    def load(cls, prior: Prior, problem: Problem, device: torch.device) -> Self:
        return cls(prior, problem, device)

    @staticmethod
    def as_module(prior: Prior, problem: Problem, coefficients: Mapping[str, float]) -> nn.Module:
        assert prior.graph
        return Replayed(prior.graph, prior.weights, problem)

    def forward(self, weights: Tensor, plan: JetPlan, jet: Tensor, noise: PointNoise | None = None) -> Tensor:
        sites, points = jet.shape[2:4]
        inputs = Jet.unstacked(jet[0].flatten(1, 2))
        outputs = []
        for draw in weights:
            value, *derivatives = self.program.run(draw, plan, inputs, sites, noise)
            outputs.append(torch.stack([value - self.offsets, *derivatives]))
        return torch.stack(outputs).unflatten(2, (sites, points)) / self.amplitudes
