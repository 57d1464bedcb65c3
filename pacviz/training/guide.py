"""A classical solution as a guide for training.

Residuals alone can lead a network astray: where a solution grows from almost nothing, zero nearly meets the equations.
So the network is fitted to the guide and the equations together. The guide also shows where the fields change fastest,
which is where points and first-layer units are needed.
"""

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from pacviz.common.model import Floats
from pacviz.networks.perceptron import PerceptronNetwork
from pacviz.problems.classical.solution import Solution
from pacviz.problems.problem import Problem
from pacviz.training.losses import TrainingLoss


@dataclass(frozen=True, eq=False)
class Guide:
    """A problem's classical solution, for each of the `cases`: rows of values of any unknowns."""

    problem: Problem
    solution: Solution
    cases: Floats
    variations: Floats  # by field: the unit of its error

    @cached_property
    def _sharpness(self) -> Floats:
        """The root of the fields' largest curvature along each axis, in standard units, as (axis, *grid).

        It is about the number of times that a feature there would fit into a standard deviation of the coordinate.
        """
        found = []
        for axis, (line, width) in enumerate(zip(self.solution.lines, self.problem.domain.widths, strict=True)):
            standard = line * np.sqrt(12) / width
            slope = np.gradient(self.solution.table, standard, axis=2 + axis)
            curvature = np.moveaxis(abs(np.gradient(slope, standard, axis=2 + axis)), 1, -1) / self.variations
            found.append(np.sqrt(curvature.max(-1)).mean(0))
        return np.array(found)

    @cached_property
    def _volumes(self) -> Floats:
        """The share of the domain that each node of the grid stands for."""
        volumes = reduce(np.multiply.outer, map(np.gradient, self.solution.lines))
        return volumes / volumes.sum()

    @property
    def frequencies(self) -> Floats:
        """The typical sharpness along each axis."""
        return (self._sharpness * self._volumes).reshape(len(self._sharpness), -1).sum(1)

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Places, which crowd where the fields are sharp, and the sharpness there. Both are (point, axis)."""
        chances = self._volumes * (self._sharpness.sum(0) + self.frequencies.sum() + 1e-9)
        nodes = np.unravel_index(rng.choice(chances.size, count, p=chances.ravel() / chances.sum()), chances.shape)
        places = [
            np.interp(node + rng.uniform(-0.5, 0.5, count), np.arange(len(line)), line)
            for node, line in zip(nodes, self.solution.lines, strict=True)
        ]
        return np.column_stack(places), np.moveaxis(self._sharpness, 0, -1)[nodes]

    def labelled(self, count: int, rng: np.random.Generator) -> list[Floats]:
        """For each field, about `count` rows of a data loss: the coordinates, the guide's value and any unknowns."""
        places = self.draw(count, rng)[0]
        chosen = rng.integers(len(self.cases), size=count)
        parts = np.array_split(np.arange(count), len(self.cases))  # since all cases are evaluated at every place
        values = np.concatenate([self.solution.at(places[part])[chosen[part], :, range(len(part))] for part in parts])
        return [np.column_stack([places, column, self.cases[chosen]]) for column in values.T]

    def losses(self, network: PerceptronNetwork) -> list[TrainingLoss]:
        """For each field, the squared distance from the guide over the field's variation."""
        found = []
        for name, variation in zip(self.problem.fields, self.variations.tolist(), strict=True):
            loss = TrainingLoss(self.problem.data_loss([name], [1.0] * len(self.variations)), network)
            loss.unit = 1 / variation
            found.append(loss)
        return found
