"""Training a network from scratch. The prior sees physics alone, unless it is given labels of its own."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch

from pacviz.common.errors import NotFiniteError
from pacviz.common.model import Floats
from pacviz.experiments.recipes import Adam, Architecture, GaussNewton
from pacviz.networks.device import to_numpy
from pacviz.networks.losses import Loss
from pacviz.networks.network import Network, frequency_start, uniform_start
from pacviz.problems.expressions import apply
from pacviz.problems.problem import DATA, Activation, Problem
from pacviz.problems.sampling import stream
from pacviz.problems.scales import choose_scaling, constant_residual, natural_frequencies, natural_scaling
from pacviz.records.weights import Checkpoint, Prior, Status
from pacviz.training.adam import KernelAdam
from pacviz.training.gauss_newton import LevenbergMarquardt
from pacviz.training.loop import Race, Training
from pacviz.training.unknowns import LossWithUnknowns

HEATS = ((0.15, 2), (0.3, 1))  # after this share of the steps, so many starts go on
CONVERGED = 1e-3  # held-out risk in natural units, relative to a constant network's
WATCHED_BY_ADAM = 1_000
UNKNOWN_FREQUENCY = 0.5  # of the first layer along an unknown, where a solution usually varies gently


@dataclass
class PriorTraining:
    problem: Problem
    architecture: Architecture
    optimiser: GaussNewton | Adam
    seed: int
    points: dict[str, Floats]  # by loss
    device: torch.device
    measured: tuple[str, ...] = ()  # the fields that the data loss's points have labels for
    observed: bool = False  # whether those are a prior's own labels, which may be noisy and must set the units

    def __post_init__(self) -> None:
        self.points = {name: self.points[name] for name in self.problem.training_order if name in self.points}
        count = len(self.problem.coordinates)
        self.varied = self.architecture.inputs - count  # the unknowns that are inputs; any others are fitted
        self.fitted = len(self.problem.unknowns) - self.varied
        for name in () if self.varied else self.problem.at_points:  # its rows are alike: one to train on, one to watch
            self.points[name] = self.points[name][:2]
        labels = dict(zip(self.measured, self.points[DATA].T[count:], strict=False)) if self.observed else None
        self.scaling, natural = choose_scaling(self.problem, labels), natural_scaling(self.problem, labels)
        self.natural_weights = {name: self.scaling.losses[name] / natural.losses[name] for name in self.points}
        given = {
            name: 1.0 if isinstance(weight, str) else weight for name, weight in self.problem.hints.weights.items()
        }
        self.importance = {name: given.get(name, self.natural_weights[name]) for name in self.points}

    def _constant_risk(self, weights: dict[str, float]) -> float:
        return sum(
            weights[e.name] * constant_residual(e, self.scaling.offsets) ** 2 / self.scaling.losses[e.name]
            for e in self.problem.by_role
        )

    def _starts(self) -> list[tuple[Activation, tuple[float, ...]]]:
        hints = self.problem.hints
        if isinstance(self.optimiser, Adam):
            return [("tanh", ())]
        if hints.frequencies:
            return [(hints.activation or "sine", frequency) for frequency in hints.frequencies]
        # Tanh stalls on fast waves and sine is slow on shocks, so an unknown problem races both.
        natural = natural_frequencies(self.problem)
        gentle = (1.0,) * len(natural)
        starts: list[tuple[Activation, tuple[float, ...]]] = [
            ("tanh", gentle),
            ("sine", gentle),
            ("sine", natural),
            ("sine", tuple(2 * frequency for frequency in natural)),
        ]
        return [start for start in starts if hints.activation in (None, start[0])]

    def _begin(self, index: int) -> Training:
        activation, frequency = self._starts()[index]
        architecture, settings = self.architecture.replace(activation=activation), self.optimiser
        network = Network(architecture, self.problem, self.scaling, self.device)
        equations = dict(self.problem.losses)
        if self.measured:
            equations[DATA] = self.problem.data_loss(self.measured, self.scaling.amplitudes)
        for name, weight in self.problem.emphasis.items() if not isinstance(settings, Adam) else ():
            equations[name] = replace(equations[name], residual=equations[name].residual * apply("sqrt", weight))
        losses = [(LossWithUnknowns if self.fitted else Loss)(equations[name], network) for name in self.points]
        points = [network.tensor(rows, torch.float64) for rows in self.points.values()]
        if isinstance(settings, Adam):
            start = network.tensor(np.pad(uniform_start(architecture, stream("start", self.seed)), (0, self.fitted)))
            watched = [(loss, rows[-WATCHED_BY_ADAM:]) for loss, rows in zip(losses, points, strict=True)]
            return Training(KernelAdam(losses, points, start, settings, self.seed), watched, self.importance, False)
        # The held-out risk is not monotone, so a fifth of the points picks the best iterate.
        used, held_out = zip(*(rows.tensor_split([len(rows) * 4 // 5]) for rows in points), strict=True)
        frequency += (UNKNOWN_FREQUENCY,) * self.varied
        weights = frequency_start(architecture, frequency, stream("start", self.seed, index))
        start, noisy = network.tensor(np.pad(weights, (0, self.fitted))), DATA if self.observed else None
        optimiser = LevenbergMarquardt(losses, list(used), start, settings, self.importance, self.seed, noisy)
        return Training(optimiser, list(zip(losses, held_out, strict=True)), self.importance, True)

    def planned_steps(self) -> int:
        """All the steps that the starts take together."""
        total, alive, steps = 0, len(self._starts()), self.optimiser.steps
        for share, survivors in HEATS:
            total += max(alive - survivors, 0) * int(share * steps)
            alive = min(alive, survivors)
        return total + steps

    def _line_up(self, checkpoint: Checkpoint | None) -> Race:
        if checkpoint:
            saved = [checkpoint, *checkpoint.rivals]
            runs = {each.start: self._begin(each.start) for each in saved}
            for each in saved:
                runs[each.start].resume(each)
            return Race(runs, checkpoint.dropped_steps)
        runs = {index: self._begin(index) for index in range(len(self._starts()))}
        if not any(run.curve.steps for run in runs.values()):
            raise NotFiniteError(runs[0].not_finite)
        return Race({index: run for index, run in runs.items() if run.curve.steps})

    def run(self, checkpoint: Checkpoint | None, watch: Callable[[Training, Race], None]) -> Prior:
        """`watch` is called after each round, with the start that took it."""
        settings, race = self.optimiser, self._line_up(checkpoint)
        good_enough = 0 if isinstance(settings, Adam) else settings.tolerance * self._constant_risk(self.importance)
        for share, survivors in (*HEATS, (1, 0)):
            if len(race.alive) > survivors:
                for training in race.alive.values():
                    if min(run.score for run in race.alive.values()) > good_enough:
                        training.run(int(share * settings.steps), good_enough, lambda current: watch(current, race))
                race.keep_best(survivors or 1)
        (winner,) = race.alive.values()
        loss = winner.watched[0][0]
        fitted = tuple(loss.coefficients(winner.kept).tolist()) if isinstance(loss, LossWithUnknowns) else ()
        return Prior(
            weights=to_numpy(winner.kept[0, : self.architecture.size]),
            coefficients=fitted or None,
            network=winner.network.architecture,
            scaling=self.scaling,
            status=self._status(winner),
            curve=winner.curve,
        )

    def _status(self, training: Training) -> Status:
        if training.not_finite:
            return "diverged"
        risks = {name: risk for name, risk in training.curve.risks.items() if not (self.observed and name == DATA)}
        index = training.kept_index
        risk = sum(self.natural_weights[name] * values[index] for name, values in risks.items())
        return "converged" if risk <= CONVERGED * (self._constant_risk(self.natural_weights) or 1) else "not converged"
