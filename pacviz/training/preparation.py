"""What a network is trained on: the units, the losses with their points, any guide, and each start's optimiser."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from pacviz.common.model import Floats
from pacviz.experiments.architectures import Perceptron
from pacviz.experiments.observations import field_rows
from pacviz.experiments.recipes import Adam, GaussNewton
from pacviz.networks.cores import Map
from pacviz.networks.device import to_numpy
from pacviz.networks.perceptron import PerceptronNetwork
from pacviz.problems.classical import classical_solution, guided_cases
from pacviz.problems.classical.solution import Solution
from pacviz.problems.problem import DATA, Problem
from pacviz.problems.sampling import stream
from pacviz.problems.scales import choose_scaling, constant_residual, guided_scaling, varying_fields
from pacviz.training.adam import KernelAdam
from pacviz.training.corners import Corners
from pacviz.training.gauss_newton import LevenbergMarquardt
from pacviz.training.guide import Guide
from pacviz.training.losses import LossWithUnknowns, TrainingLoss
from pacviz.training.race import Training
from pacviz.training.starts import Focus, Start, frequency_start, starts_for, uniform_start

WATCHED = 1_000  # the most points of a loss on which its risk is measured
WATCHED_INSIDE = 5_000  # the same inside the domain, where Gauss-Newton must see thin features
GUIDE_TOLERANCE = 1e-6  # on the guide's own error, at an effort of 1
GUIDE_DOUBT = 3  # times the error that the guide estimates for itself
CORNER_GROWTH = 2.5  # with fewer rows than weights, steps would hide ridges between the points
GUIDE_POINTS = 50_000
UNKNOWN_FREQUENCY = 0.5  # of the first layer along an unknown, where a solution usually varies gently


def _hold_out(loss: TrainingLoss, rows: Tensor) -> tuple[Tensor, Tensor]:
    """The rows to train on, and up to a fifth that pick the best iterate, since their risk is not monotone."""
    most = WATCHED_INSIDE if loss.equation.interior or loss.name == DATA else WATCHED
    held = min(math.ceil(len(rows) / 5), most)
    return rows[:-held], rows[-held:]


@dataclass
class Preparation:
    """All that is fixed before the first step."""

    problem: Problem
    architecture: Perceptron
    optimiser: GaussNewton | Adam
    seed: int
    points: dict[str, Floats]  # by loss
    device: torch.device
    measured: tuple[str, ...] = ()  # the fields that the data loss's points have labels for
    observed: bool = False  # whether those are a prior's own labels, which may be noisy and must set the units

    def __post_init__(self) -> None:
        problem = self.problem
        coordinates = len(problem.coordinates)
        self._unknown_inputs = self.architecture.inputs - coordinates
        self._fitted_unknowns = len(problem.unknowns) - self._unknown_inputs
        self.points = {name: self.points[name] for name in problem.training_order if name in self.points}
        if not self._unknown_inputs:
            for name in problem.at_points:  # its rows are all alike, so one is trained on and one is watched
                self.points[name] = self.points[name][:2]

        cases = guided_cases(problem)
        solution = self._solve_classically(cases)
        labels = varying_fields(problem, solution) if solution else None
        if self.observed:
            by_field = field_rows(self.points[DATA], coordinates, self.measured)
            labels = {name: rows[:, -1] for name, rows in by_field.items()}
        self.scaling = choose_scaling(problem, labels)
        natural = guided_scaling(problem, labels)
        self.guide = None
        if solution and cases is not None:
            self.guide = Guide(problem, solution, cases, np.array(natural.amplitudes) / 2)
        self._natural_weights = {name: self.scaling.losses[name] / natural.losses[name] for name in self.points}
        self.importance = {}
        for name in self.points:
            weight = problem.hints.weights.get(name, self._natural_weights[name])
            self.importance[name] = 1.0 if isinstance(weight, str) else weight  # an expression goes into the residual

        self.starts = starts_for(problem, self.architecture, self.optimiser, self.guide)
        self.corners = Corners.of(problem, self.points) if isinstance(self.optimiser, GaussNewton) else None
        # This start enters no race, since its risk is another. It takes over from a winner that fails at the corners.
        self.at_corners = Start(self.architecture.replace(activation="tanh"), (1.0, 1.0), focus=self.corners)

    def _solve_classically(self, cases: Floats | None) -> Solution | None:
        """Labels may stand in for a condition or set an unknown, so a prior that has some gets no guide."""
        if self.observed or cases is None or not isinstance(self.optimiser, GaussNewton):
            return None
        effort = (self.optimiser.effort or 1) * (self.optimiser.enlarged or 1)
        return classical_solution(self.problem, cases, GUIDE_TOLERANCE / effort**2, math.sqrt(effort))

    @cached_property
    def _guide_points(self) -> list[Floats]:
        return self.guide.labelled(GUIDE_POINTS, stream("guide", self.seed)) if self.guide else []

    def _with_sharp_places(self, focus: Focus | None, loss: TrainingLoss, rows: Tensor, purpose: str) -> Tensor:
        """Uniform points would miss a thin feature, so up to half of an equation's move to the focus's places."""
        if not focus or loss.equation.labels or loss.equation.at_point:
            return rows
        moved = to_numpy(rows[: len(rows) // 2]).copy()
        places = focus.draw(len(moved), stream(purpose, self.seed))[0]
        moved[:, : places.shape[1]] = places
        moved = moved[loss.equation.holds_at(moved)]
        return torch.cat([loss.network.tensor(moved, torch.float64), rows[len(moved) :]])

    def _constant_risk(self, weights: dict[str, float]) -> float:
        scaling = self.scaling
        return sum(
            weights[equation.name] * constant_residual(equation, scaling.offsets) ** 2 / scaling.losses[equation.name]
            for equation in self.problem.by_role
        )

    def _losses(self, network: PerceptronNetwork, corners: Corners | None) -> list[TrainingLoss]:
        equations = dict(self.problem.losses)
        if self.measured:
            equations[DATA] = self.problem.data_loss(self.measured, self.scaling.amplitudes)
        if isinstance(self.optimiser, GaussNewton):
            for name, weight in self.problem.emphasis.items():
                equations[name] = equations[name].weighted_by(weight)
        if corners:
            equations = {name: corners.weighted(equation) for name, equation in equations.items()}
        kind = LossWithUnknowns if self._fitted_unknowns else TrainingLoss
        return [kind(equations[name], network) for name in self.points]

    def _begin(self, index: int, parallel_map: Map) -> Training:
        start = [*self.starts, self.at_corners][index]
        corners = self.corners if start is self.at_corners else None
        network = PerceptronNetwork(start.network, self.problem, self.scaling, self.device)
        losses = self._losses(network, corners)
        points = [network.tensor(rows, torch.float64) for rows in self.points.values()]

        def with_unknowns(weights: Floats) -> Tensor:
            return network.tensor(np.pad(weights, (0, self._fitted_unknowns)))

        if isinstance(self.optimiser, Adam):
            weights = with_unknowns(uniform_start(start.network, stream("start", self.seed)))
            adam = KernelAdam(losses, points, weights, self.optimiser, self.seed)
            watched = [(loss, rows[-WATCHED:]) for loss, rows in zip(losses, points, strict=True)]
            return Training(adam, watched, self.importance, keep_best=False)

        own = len(losses)
        guide_risk = 0.0
        if self.guide:
            losses += self.guide.losses(network)
            points += [network.tensor(rows, torch.float64) for rows in self._guide_points]
            guide_risk = (GUIDE_DOUBT * self.guide.solution.error) ** 2
        used, held_out = zip(*map(_hold_out, losses, points), strict=True)
        frequencies = start.frequencies + (UNKNOWN_FREQUENCY,) * self._unknown_inputs
        rng = stream("start", self.seed, index)
        first = frequency_start(start.network, frequencies, rng, start.focus)
        # A shallow network has few weights to fix, and a guide's losses take half of the rows.
        halvings = start.shallow + bool(self.guide)
        settings = self.optimiser.replace(interior=math.ceil(self.optimiser.interior / 2**halvings))
        optimiser = LevenbergMarquardt(
            losses,
            [self._with_sharp_places(corners or self.guide, *pair, "sharp") for pair in zip(losses, used, strict=True)],
            with_unknowns(first),
            settings,
            self.importance,
            self.seed,
            noisy=DATA if self.observed else None,
            parallel_map=parallel_map,
            guides=losses[own:],
            guide_risk=guide_risk,
            least_growth=CORNER_GROWTH if corners else 1,
        )
        pairs = zip(losses, held_out, strict=True)
        watched = [(loss, self._with_sharp_places(corners, loss, rows, "watched")) for loss, rows in pairs]
        return Training(optimiser, watched[:own], self.importance, True, watched[own:], guide_risk)
