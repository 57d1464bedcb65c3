"""Which `Network` evaluates each architecture. A new kind of network needs a line here."""

from collections.abc import Mapping

import torch
from torch import nn

from pacviz.experiments.architectures import Architecture, Perceptron, Traced
from pacviz.networks.graph_network import GraphNetwork
from pacviz.networks.network import Network
from pacviz.networks.perceptron import PerceptronNetwork
from pacviz.problems.problem import Problem
from pacviz.records.weights import Prior

NETWORKS: dict[type[Architecture], type[Network]] = {
    Perceptron: PerceptronNetwork,
    Traced: GraphNetwork,
}


def load_network(prior: Prior, problem: Problem, device: torch.device) -> Network:
    """The network whose weights the prior holds, ready to evaluate on the device."""
    return NETWORKS[type(prior.network)].load(prior, problem, device)


def module_of(prior: Prior, problem: Problem, coefficients: Mapping[str, float]) -> nn.Module:
    """The prior as a torch module in eval mode, with any unknowns fixed at `coefficients`."""
    return NETWORKS[type(prior.network)].as_module(prior, problem, coefficients).eval()
