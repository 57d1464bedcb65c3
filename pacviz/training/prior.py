"""Training a network from scratch. The prior sees physics alone, unless it is given labels of its own."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import torch
from torch import Tensor

from pacviz.common.errors import NotFiniteError
from pacviz.common.model import Floats
from pacviz.experiments.architectures import Perceptron
from pacviz.experiments.observations import field_rows
from pacviz.experiments.recipes import Adam, GaussNewton
from pacviz.networks.cores import Map, own_threads
from pacviz.networks.device import to_numpy
from pacviz.networks.perceptron import PerceptronNetwork
from pacviz.problems.classical import classical_solution, guided_cases
from pacviz.problems.classical.solution import Solution
from pacviz.problems.problem import DATA, Problem
from pacviz.problems.sampling import stream
from pacviz.problems.scales import choose_scaling, constant_residual, guided_scaling, varying_fields
from pacviz.records.weights import Checkpoint, Prior, Status
from pacviz.training.adam import KernelAdam
from pacviz.training.gauss_newton import LevenbergMarquardt
from pacviz.training.guide import Guide
from pacviz.training.losses import LossWithUnknowns, TrainingLoss
from pacviz.training.race import ELIMINATIONS, GUIDED_ELIMINATIONS, Race, Training, most_steps
from pacviz.training.starts import frequency_start, starts_for, uniform_start
from pacviz.training.stopping import Stopping

CONVERGED = 1e-3  # the held-out risk in natural units, relative to a constant network's
WATCHED = 1_000  # the most points of a loss on which its risk is measured
WATCHED_INSIDE = 5_000  # the same inside the domain, where Gauss-Newton must see thin features
SHALLOW_TURN = 1 / 15  # of the steps
GUIDE_TOLERANCE = 1e-6  # on the guide's own error, at an effort of 1
GUIDE_DOUBT = 3  # times the error that the guide estimates for itself
GUIDED_UNIT = 5  # multiplies the tolerance. With a guide, a small risk no longer hides a larger error
GUIDE_POINTS = 50_000
UNKNOWN_FREQUENCY = 0.5  # of the first layer along an unknown, where a solution usually varies gently


def _hold_out(loss: TrainingLoss, rows: Tensor) -> tuple[Tensor, Tensor]:
    """The rows to train on, and up to a fifth that pick the best iterate, since their risk is not monotone."""
    most = WATCHED_INSIDE if loss.equation.interior or loss.name == DATA else WATCHED
    held = min(math.ceil(len(rows) / 5), most)
    return rows[:-held], rows[-held:]


@dataclass
class PriorTraining:
    """Trains a perceptron on a problem, by racing several starts. The same arguments give the same weights."""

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
        self._eliminations = GUIDED_ELIMINATIONS if self.guide else ELIMINATIONS
        self.stopping = None
        if isinstance(self.optimiser, GaussNewton):
            unit = GUIDED_UNIT if self.guide else self._constant_risk(self.importance)
            self.stopping = Stopping(self.optimiser, self.optimiser.tolerance * unit)

    def run(self, checkpoint: Checkpoint | None, watch: Callable[[Race], None]) -> Prior:
        """Trains the prior, from any `checkpoint` on. `watch` is called after each round of steps."""
        with own_threads(self.device, self.architecture.width) as parallel_map:
            race = self._resume(checkpoint, parallel_map) if checkpoint else self._line_up(parallel_map)
            after_round = partial(watch, race)
            while len(race.alive) > 1:
                self._run_to_elimination(race, after_round)
            winner = race.leader
            winner.run(self.optimiser.steps, after_round, lambda _: self._usual_end(winner) is None)
            winner.run(self._last_step(race) or 0, after_round, lambda _: True)  # any extra effort
        loss = winner.watched[0][0]
        return Prior(
            weights=to_numpy(winner.kept[0, : winner.network.architecture.size]),
            coefficients=tuple(loss.coefficients(winner.kept).tolist()) if isinstance(loss, LossWithUnknowns) else None,
            network=winner.network.architecture,
            scaling=self.scaling,
            status=self._status(winner),
            curve=winner.curve,
        )

    def planned_steps(self, race: Race | None = None) -> int:
        """The most steps that all starts can take together, or the exact number once the winner's last is known."""
        if race and len(race.alive) == 1 and (last_step := self._last_step(race)):
            return race.dropped_steps + last_step
        return most_steps(len(self.starts), self.optimiser.steps, self._eliminations)

    def _solve_classically(self, cases: Floats | None) -> Solution | None:
        """Labels may stand in for a condition or set an unknown, so a prior that has some gets no guide."""
        if self.observed or cases is None or not isinstance(self.optimiser, GaussNewton):
            return None
        effort = (self.optimiser.effort or 1) * (self.optimiser.enlarged or 1)
        return classical_solution(self.problem, cases, GUIDE_TOLERANCE / effort**2, math.sqrt(effort))

    @cached_property
    def _guide_points(self) -> list[Floats]:
        return self.guide.labelled(GUIDE_POINTS, stream("guide", self.seed)) if self.guide else []

    def _with_sharp_places(self, loss: TrainingLoss, rows: Tensor) -> Tensor:
        """Uniform points would miss a thin layer, so some of a PDE's move to the guide's places."""
        if not (self.guide and loss.equation.interior):
            return rows
        places = self.guide.draw(len(rows) // 2, stream("sharp places", self.seed))[0]
        rows = rows.clone()
        rows[: len(places), : places.shape[1]] = loss.network.tensor(places, torch.float64)
        return rows

    def _constant_risk(self, weights: dict[str, float]) -> float:
        scaling = self.scaling
        return sum(
            weights[equation.name] * constant_residual(equation, scaling.offsets) ** 2 / scaling.losses[equation.name]
            for equation in self.problem.by_role
        )

    def _losses(self, network: PerceptronNetwork) -> list[TrainingLoss]:
        equations = dict(self.problem.losses)
        if self.measured:
            equations[DATA] = self.problem.data_loss(self.measured, self.scaling.amplitudes)
        if isinstance(self.optimiser, GaussNewton):
            for name, weight in self.problem.emphasis.items():
                equations[name] = equations[name].weighted_by(weight)
        kind = LossWithUnknowns if self._fitted_unknowns else TrainingLoss
        return [kind(equations[name], network) for name in self.points]

    def _begin(self, index: int, parallel_map: Map) -> Training:
        start = self.starts[index]
        network = PerceptronNetwork(start.network, self.problem, self.scaling, self.device)
        losses = self._losses(network)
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
            list(map(self._with_sharp_places, losses, used)),
            with_unknowns(first),
            settings,
            self.importance,
            self.seed,
            noisy=DATA if self.observed else None,
            parallel_map=parallel_map,
            guides=losses[own:],
            guide_risk=guide_risk,
        )
        watched = list(zip(losses, held_out, strict=True))
        return Training(optimiser, watched[:own], self.importance, True, watched[own:], guide_risk)

    def _line_up(self, parallel_map: Map) -> Race:
        """A race between the starts whose first risks are finite."""
        trainings = [self._begin(index, parallel_map) for index in range(len(self.starts))]
        finite = {index: training for index, training in enumerate(trainings) if not training.not_finite}
        if not finite:
            raise NotFiniteError(trainings[0].not_finite)
        return Race(finite)

    def _resume(self, checkpoint: Checkpoint, parallel_map: Map) -> Race:
        alive = {}
        for saved in [checkpoint, *checkpoint.others]:
            alive[saved.start] = self._begin(saved.start, parallel_map)
            alive[saved.start].resume(saved)
        return Race(alive, checkpoint.dropped_steps, checkpoint.eliminations)

    def _usual_end(self, training: Training) -> int | None:
        return self.stopping.usual_end(training.curve.steps, training.risks) if self.stopping else None

    def _last_step(self, race: Race) -> int | None:
        usual_end = self._usual_end(race.leader)
        if usual_end is None or not self.stopping:
            return None
        return self.stopping.last_step(usual_end, race.dropped_steps)

    def _run_to_elimination(self, race: Race, after_round: Callable[[], None]) -> None:
        """Each start takes its turn, and goes on while it is on course. A leader that has finished wins at once.

        After the first elimination, so does a deep one that is near its guide.
        """
        share, survivors = self._eliminations[race.eliminations]

        def has_arrived(index: int, training: Training) -> bool:
            may_win_early = self.guide and race.eliminations and not self.starts[index].shallow
            return self._usual_end(training) is not None or bool(may_win_early and not training.is_far)

        def goes_on(index: int, training: Training) -> bool:
            # A shallow start's steps are cheap, and it often waits on a plateau before it plunges.
            turn = max(share, SHALLOW_TURN) if self.starts[index].shallow else share
            has_time = training.step < max(int(turn * self.optimiser.steps), 1)
            on_course = self.stopping is not None and self.stopping.on_course(training.risks)
            return not has_arrived(index, training) and (has_time or on_course)

        for index, training in race.alive.items():
            training.run(self.optimiser.steps, after_round, partial(goes_on, index))
            if has_arrived(index, training) and training is race.leader:
                survivors = 1
                break
        race.eliminate(self.starts, survivors)

    def _status(self, training: Training) -> Status:
        if training.not_finite:
            return "diverged"
        # Noise in the prior's own labels is no fault of the network.
        names = [name for name in training.curve.risks if not (self.observed and name == DATA)]
        kept = training.kept_index
        risk = sum(self._natural_weights[name] * training.curve.risks[name][kept] for name in names)
        return "converged" if risk <= CONVERGED * (self._constant_risk(self._natural_weights) or 1) else "not converged"
