"""Which `Network` evaluates each architecture. A new kind of network needs a line here."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import nn

from pacviz.accuracy.circuit import Circuit
from pacviz.accuracy.residuals import Jets
from pacviz.common.model import Floats
from pacviz.experiments.architectures import Architecture, Perceptron, Traced
from pacviz.networks import measure
from pacviz.networks.graph_network import GraphNetwork
from pacviz.networks.jets import plan_for
from pacviz.networks.network import Network
from pacviz.networks.perceptron import PerceptronNetwork
from pacviz.problems.expressions import Order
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


def circuit_of(prior: Prior, problem: Problem, coefficients: Mapping[str, float]) -> Circuit:
    """The same function, for enclosing. Raises `NoCircuitError` if it has an operation that cannot be enclosed."""
    return NETWORKS[type(prior.network)].as_circuit(prior, problem, coefficients)


def jets_of(prior: Prior, problem: Problem, coefficients: Mapping[str, float]) -> Jets:
    """A function that gives its derivatives at points, in the problem's units, on the CPU in double precision."""
    network = load_network(prior, problem, torch.device("cpu"))
    network.dtype = torch.float64
    weights = network.tensor(prior.weights)[None]
    values = [coefficients[name] for name in problem.unknowns]
    amplitudes = np.array(prior.scaling.amplitudes)[:, None]

    def jets(orders: Sequence[Order], points: Floats) -> dict[Order, Floats]:
        plan = plan_for(frozenset(orders))
        rows = np.column_stack([points, np.tile(values, (len(points), 1))])
        (scaled,) = measure.jets(network, weights, plan, rows)
        derivatives = [prior.scaling.in_own_units(scaled[0]), *(amplitudes * scaled[1:])]
        return {order: derivatives[plan.index[order]] for order in orders}

    return jets
