"""A problem's solution as a function of its unknowns, which are given as positions from 0 to 1 in their ranges."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import scipy  # which loads its parts when they are first used
import torch

from pacviz.common.model import Floats
from pacviz.experiments.coefficients import at_each, beside
from pacviz.networks import measure
from pacviz.networks.device import to_numpy
from pacviz.problems.classical import classical_solution
from pacviz.problems.equation import Equation
from pacviz.problems.problem import Problem
from pacviz.problems.sampling import sample_region
from pacviz.stages.context import Context, Loaded
from pacviz.stages.requests import OnPrior
from pacviz.training.losses import TrainingLoss

Solutions = Callable[[Floats], Floats]  # from rows of coordinates to (case, field, point)
_STEP = 1e-6  # in position, for derivatives by differences
_SOLVER_MARGIN = 30  # on a solver's own estimate of its error, which is a mean and may be hopeful
_INSIDE_POINTS = 3_000
_EDGE_POINTS = 500
_MOST_WEIGHTS = 1_500  # of a larger network, only so many are corrected
_LABEL_WEIGHT = 3e-3  # beside the equations' 1, so that labels decide only what the equations leave open
_RIDGE = 1e-15  # of the normal equations' trace
_WEIGHT_STEP = 1e-5  # the length of a move of the weights, for derivatives by differences


class Model(ABC):
    @abstractmethod
    def solve(self, positions: Floats) -> Solutions:
        """The solutions at positions as (case, unknown), with NaN for a case that has none."""

    def error(self, position: Floats, points: Floats) -> Floats:
        """How wrong the solution at one position may be, as (field, point) or (field, 1). By default it is exact."""
        return np.zeros_like(self.solve(position[None])(points)[0])


def with_slopes(function: Callable[[Floats], Floats], position: Floats) -> tuple[Floats, Floats]:
    """A function of (case, unknown) at one position, and its derivative along each unknown. It stays in the ranges."""
    steps = _STEP * np.eye(len(position))
    ahead = np.minimum(position + steps, 1)
    behind = np.maximum(position - steps, 0)
    here, at_ahead, at_behind = np.split(function(np.vstack([position, ahead, behind])), [1, 1 + len(position)])
    return here[0], ((at_ahead - at_behind).T / (ahead - behind).diagonal()).T


class Solver(Model):
    """The classical solver of an ODE. That of a PDE is too slow for a search."""

    def __init__(self, problem: Problem, tolerance: float = 1e-8) -> None:
        self.problem = problem
        self.tolerance = tolerance

    def solve(self, positions: Floats) -> Solutions:
        if solution := classical_solution(self.problem, self.problem.domain.values(positions), self.tolerance):
            return solution.at
        if len(positions) == 1:
            return lambda points: np.full((1, len(self.problem.fields), len(points)), np.nan)
        halves = [self.solve(half) for half in np.array_split(positions, 2)]  # one case that blows up stops them all
        return lambda points: np.concatenate([half(points) for half in halves])

    def error(self, position: Floats, points: Floats) -> Floats:
        solution = classical_solution(self.problem, self.problem.domain.values(position[None]), self.tolerance)
        assert solution
        return _SOLVER_MARGIN * solution.error * solution.table[0].std(1, keepdims=True)


class Trained(Model):
    """A request's network, in double precision. Unless it is a family, it is the same at every position."""

    def __init__(self, request: OnPrior[Any], context: Context) -> None:
        self.problem = request.problem
        self.network = Loaded(request, context).network
        self.network.dtype = torch.float64
        self.weights = self.network.tensor(request.prior.weights)[None]

    def solve(self, positions: Floats, move: Floats | None = None) -> Solutions:
        weights = self.weights if move is None else self.weights + self.network.tensor(move)
        values = self.problem.domain.values(positions)

        def at(points: Floats) -> Floats:
            (fields,) = measure.fields(self.network, weights, at_each(points, values))
            return fields.reshape(len(fields), len(values), -1).swapaxes(0, 1)

        return at


def _finite(rows: Floats) -> Floats:
    """A point at which the network leaves an equation's domain, as in √u for u < 0, asks nothing."""
    return np.where(np.isfinite(rows), rows, 0)


def _step_along(move: Floats) -> float:
    return _WEIGHT_STEP / (float(np.linalg.norm(move)) or 1)


class Corrected(Model):
    """A network, plus the correction that makes it solve the equations to first order at and around one position.

    The correction is a combination of the network's derivatives along its weights. With A the residuals' derivatives
    along the weights, it solves A·move = −residual by least squares, and likewise for the residuals' slope along each
    unknown.

    Args:
        labels: Rows of the coordinates and a value, by field, which stand in for missing conditions.
        coarseness: It uses only one in so many of the weights and points.
    """

    def __init__(self, trained: Trained, position: Floats, labels: Mapping[str, Floats], coarseness: int = 1) -> None:
        self.trained = trained
        self.position = position
        self.labels = labels
        problem = trained.problem
        size = trained.weights.shape[1]
        self._moved = slice(None, None, coarseness * math.ceil(size / _MOST_WEIGHTS))
        parts = []  # each is an equation, its places, and the weight of each of its rows
        for equation in problem.by_role:
            count = 1 if equation.at_point else (_INSIDE_POINTS if equation.interior else _EDGE_POINTS) // coarseness
            places = sample_region(equation, count, "correction", coarseness)[:, : -len(position)]
            parts.append((equation, places, 1 / math.sqrt(count)))
        for name, rows in labels.items():
            rows = rows[:: math.ceil(len(rows) / _INSIDE_POINTS)]
            equation = problem.data_loss([name], trained.network.scaling.amplitudes)
            parts.append((equation, rows, _LABEL_WEIGHT / math.sqrt(len(rows))))
        blocks = [weight * self._block(equation, places) for equation, places, weight in parts]
        residuals, jacobian = np.hsplit(_finite(np.vstack(blocks)), [1 + len(position)])
        gram = jacobian.T @ jacobian
        factor = scipy.linalg.cho_factor(gram + _RIDGE * gram.trace() * np.eye(len(gram)))

        def moves_for(columns: Floats) -> Floats:
            moves = np.zeros((columns.shape[1], size))
            moves[:, self._moved] = -scipy.linalg.cho_solve(factor, jacobian.T @ columns).T
            return moves

        self.moves = moves_for(residuals)
        # What the first step leaves of a nonlinear equation gives a second, whose size tells how far off it still is.
        left = np.concatenate([weight * self._left_over(equation, places) for equation, places, weight in parts])
        (self._second_move,) = moves_for(_finite(left)[:, None])
        self.moves[0] += self._second_move

    def _points(self, places: Floats) -> torch.Tensor:
        return self.trained.network.tensor(beside(places, self.trained.problem.domain.values(self.position)))

    def _left_over(self, equation: Equation, places: Floats) -> Floats:
        """The residual of the network plus its first correction."""
        network = self.trained.network
        step = _step_along(self.moves[0])
        move = network.tensor(step * self.moves[0])
        return to_numpy(
            TrainingLoss(equation, network).extrapolated(self.trained.weights, move, 1 / step, self._points(places))
        )

    def _block(self, equation: Equation, places: Floats) -> Floats:
        """For each place: the residual, its slope along each unknown, and its slope along each weight that moves."""
        network = self.trained.network
        weights = self.trained.weights
        values = self.trained.problem.domain.values
        loss = TrainingLoss(equation, network)

        def residuals(positions: Floats) -> Floats:
            return measure.residuals(loss, weights, at_each(places, values(positions))).reshape(len(positions), -1)

        residual, slopes = with_slopes(residuals, self.position)
        along_weights = []
        for points in self._points(places).split(250):
            jacobian = weights.new_empty(len(points), weights.shape[1])
            loss.jacobian(weights, points, jacobian)
            along_weights.append(to_numpy(jacobian[:, self._moved].clone()))
        return np.column_stack([residual, slopes.T, np.vstack(along_weights)])

    def _change(self, move: Floats, points: Floats) -> Floats:
        """The fields' derivative along a move of the weights, as (field, point)."""
        step = _step_along(move)
        ahead, behind = (self.trained.solve(self.position[None], sign * step * move)(points)[0] for sign in (1, -1))
        return (ahead - behind) / (2 * step)

    def solve(self, positions: Floats) -> Solutions:
        uncorrected = self.trained.solve(positions)
        shares = np.column_stack([np.ones(len(positions)), positions - self.position])

        def at(points: Floats) -> Floats:
            return uncorrected(points) + np.tensordot(shares, [self._change(move, points) for move in self.moves], 1)

        return at

    def error(self, position: Floats, points: Floats) -> Floats:
        """By how much a coarser correction differs, plus the size of the second step."""
        coarser = Corrected(self.trained, position, self.labels, coarseness=2)
        (difference,) = self.solve(position[None])(points) - coarser.solve(position[None])(points)
        return abs(difference) + abs(self._change(self._second_move, points))
