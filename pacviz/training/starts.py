"""The networks from which training starts, and their first weights."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pacviz.common.model import Floats
from pacviz.experiments.architectures import Perceptron
from pacviz.experiments.recipes import Adam, GaussNewton
from pacviz.problems.problem import Activation, Problem
from pacviz.problems.scales import natural_frequencies


class Start(NamedTuple):
    """One entrant in the race. A shallow one has a single hidden layer, in place of the recipe's network."""

    network: Perceptron
    frequencies: tuple[float, ...]  # of the first layer, by coordinate
    shallow: bool = False


def _first_layers(problem: Problem) -> list[tuple[Activation, tuple[float, ...]]]:
    hints = problem.hints
    if hints.frequencies:
        return [(hints.activation or "sine", frequencies) for frequencies in hints.frequencies]
    # tanh stalls on fast waves and sine is slow on shocks, so a problem with no hints races both.
    natural = natural_frequencies(problem)
    gentle = (1.0,) * len(natural)
    doubled = tuple(2 * frequency for frequency in natural)
    layers: list[tuple[Activation, tuple[float, ...]]]
    layers = [("tanh", gentle), ("sine", gentle), ("sine", natural), ("sine", doubled)]
    return [(activation, frequencies) for activation, frequencies in layers if hints.activation in (None, activation)]


def starts_for(problem: Problem, network: Perceptron, optimiser: GaussNewton | Adam) -> list[Start]:
    """The starts that race. Shallow ones come first: one layer of sines is soon exact wherever plane waves fit."""
    if isinstance(optimiser, Adam):
        return [Start(network.replace(activation=network.activation or "tanh"), ())]
    deep = [Start(network.replace(activation=name), frequencies) for name, frequencies in _first_layers(problem)]
    if not optimiser.shallow_width:
        return deep
    shallow = [
        Start(each.network.replace(width=optimiser.shallow_width, depth=1), each.frequencies, shallow=True)
        for each in deep[-2:]
    ]
    return shallow + deep


def uniform_start(network: Perceptron, rng: np.random.Generator) -> Floats:
    """The paper's first weights: every weight and bias is uniform in ±1/√(the layer's inputs)."""
    return np.concatenate(
        [rng.uniform(-1, 1, (inputs + 1) * outputs) / math.sqrt(inputs) for inputs, outputs in network.shapes]
    )


def frequency_start(network: Perceptron, frequencies: Sequence[float], rng: np.random.Generator) -> Floats:
    """First weights for Gauss-Newton.

    The first layer's units have slopes from N(0, frequency²) along each input, and are centred at uniform points of the
    box. Later layers follow Glorot's rule, and the last is a tenth of that.
    """
    slopes = np.array(frequencies)[:, None] * rng.standard_normal(network.shapes[0])
    centres = rng.uniform(-math.sqrt(3), math.sqrt(3), slopes.shape)  # the box, in standardised inputs
    blocks = [slopes.ravel(), -(slopes * centres).sum(0)]
    for depth, (inputs, outputs) in enumerate(network.shapes[1:], start=1):
        limit = math.sqrt(6 / (inputs + outputs)) * (0.1 if depth == network.depth else 1)
        blocks += [rng.uniform(-limit, limit, inputs * outputs), np.zeros(outputs)]
    return np.concatenate(blocks)
