"""A user's network, run from its stored graph in double precision, behind the interface of our own."""

import numpy as np
import torch
from torch import Tensor

from pacviz.networks.graph_program import Program
from pacviz.networks.graph_rules import Jet
from pacviz.networks.jets import JetPlan
from pacviz.networks.network import Network, PointNoise, Tape
from pacviz.problems.problem import Problem
from pacviz.records.weights import Prior


class GraphNetwork(Network):
    """It takes the coordinates as they are, and its output is put in the problem's scaled units."""

    def __init__(self, prior: Prior, problem: Problem, device: torch.device) -> None:
        assert prior.graph
        super().__init__(prior.network, problem, prior.scaling, device)
        self.program, count = Program(prior.graph, device), len(problem.coordinates)
        self.centre, self.spread = [0.0] * count, [1.0] * count
        self.offsets, self.amplitudes = self.tensor(np.array([prior.scaling.offsets, prior.scaling.amplitudes]))

    def forward(
        self, weights: Tensor, plan: JetPlan, jet: Tensor, tape: Tape | None = None, noise: PointNoise | None = None
    ) -> Tensor:
        inputs, (sites, points) = Jet.unstacked(jet[0].flatten(1, 2)), jet.shape[2:4]
        jets = (self.program.run(draw, plan, inputs, sites, noise) for draw in weights)
        outputs = torch.stack([torch.stack([value - self.offsets, *rest]) for value, *rest in jets])
        return outputs.unflatten(2, (sites, points)) / self.amplitudes

    def differentiable(self, weights: Tensor, plan: JetPlan, jet: Tensor) -> Tensor:
        return self.forward(weights, plan, jet)


def network_of(prior: Prior, problem: Problem, device: torch.device) -> Network:
    return (
        GraphNetwork(prior, problem, device) if prior.graph else Network(prior.network, problem, prior.scaling, device)
    )
