"""The networks from which training starts, and their first weights."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pacviz.common.model import Floats
from pacviz.experiments.architectures import Perceptron
from pacviz.experiments.recipes import Adam, GaussNewton
from pacviz.problems.problem import Activation, Problem
from pacviz.problems.scales import MAX_FREQUENCY, natural_frequencies
from pacviz.records.portable import standardisation
from pacviz.training.corners import Corners
from pacviz.training.guide import Guide

Focus = Guide | Corners  # tells where the fields are sharp
_STEEPNESS = 0.5  # a unit's slope, over the sharpness where it sits


class Start(NamedTuple):
    """One entrant in the race. A shallow one has a single hidden layer, in place of the recipe's network."""

    network: Perceptron
    frequencies: tuple[float, ...]  # of the first layer, by coordinate
    shallow: bool = False
    focus: Focus | None = None  # where its first layer's units sit, and how steep they are


def _first_layers(problem: Problem, guide: Guide | None) -> list[tuple[Activation, tuple[float, ...]]]:
    hints = problem.hints
    if hints.frequencies:
        return [(hints.activation or "sine", frequencies) for frequencies in hints.frequencies]
    # tanh stalls on fast waves and sine is slow on shocks, so a problem with no hints races both.
    gentle = (1.0,) * len(problem.coordinates)
    layers: list[tuple[Activation, tuple[float, ...]]] = [("tanh", gentle)]
    if guide:
        layers.append(("sine", tuple(guide.frequencies.clip(1, MAX_FREQUENCY).tolist())))
    else:
        natural = natural_frequencies(problem)
        layers += [("sine", gentle), ("sine", natural), ("sine", tuple(2 * frequency for frequency in natural))]
    return [(activation, frequencies) for activation, frequencies in layers if hints.activation in (None, activation)]


def starts_for(
    problem: Problem, network: Perceptron, optimiser: GaussNewton | Adam, guide: Guide | None
) -> list[Start]:
    """The starts that race. Shallow ones come first: one layer of sines is soon exact wherever plane waves fit."""
    if isinstance(optimiser, Adam):
        return [Start(network.replace(activation=network.activation or "tanh"), ())]
    deep = [
        Start(network.replace(activation=name), frequencies, focus=guide if name == "tanh" else None)
        for name, frequencies in _first_layers(problem, guide)
    ]
    if not optimiser.shallow_width:
        return deep
    shallow = [
        Start(each.network.replace(width=optimiser.shallow_width, depth=1), each.frequencies, shallow=True)
        for each in deep[-1 if guide else -2 :]
    ]
    return shallow + deep


def uniform_start(network: Perceptron, rng: np.random.Generator) -> Floats:
    """The paper's first weights: every weight and bias is uniform in ±1/√(the layer's inputs)."""
    return np.concatenate(
        [rng.uniform(-1, 1, (inputs + 1) * outputs) / math.sqrt(inputs) for inputs, outputs in network.shapes]
    )


def frequency_start(
    network: Perceptron, frequencies: Sequence[float], rng: np.random.Generator, focus: Focus | None = None
) -> Floats:
    """First weights for Gauss-Newton.

    The first layer's units have slopes from N(0, frequency²) along each input, and are centred at uniform points of the
    box. With a `focus`, they are centred at its points, and are steeper where it is sharp. Later layers follow Glorot's
    rule, and the last is a tenth of that.
    """
    slopes = np.array(frequencies)[:, None] * rng.standard_normal(network.shapes[0])
    centres = rng.uniform(-math.sqrt(3), math.sqrt(3), slopes.shape)  # the box, in standardised inputs
    if focus:
        places, sharpness = focus.draw(network.width, rng)
        count = places.shape[1]
        centre, spread = standardisation(focus.problem)
        centres[:count] = ((places - centre[:count]) / spread[:count]).T
        slopes[:count] *= np.maximum(1, _STEEPNESS * sharpness.T)
    blocks = [slopes.ravel(), -(slopes * centres).sum(0)]
    for depth, (inputs, outputs) in enumerate(network.shapes[1:], start=1):
        limit = math.sqrt(6 / (inputs + outputs)) * (0.1 if depth == network.depth else 1)
        blocks += [rng.uniform(-limit, limit, inputs * outputs), np.zeros(outputs)]
    return np.concatenate(blocks)
