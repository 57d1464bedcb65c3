"""Training a network from scratch. The prior sees physics alone, unless it is given labels of its own."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from pacviz.common.errors import NotFiniteError
from pacviz.common.model import Floats
from pacviz.experiments.observations import field_rows
from pacviz.experiments.recipes import Adam, Architecture, GaussNewton
from pacviz.networks.cores import Map, own_threads
from pacviz.networks.device import to_numpy
from pacviz.networks.losses import Loss
from pacviz.networks.network import Network, frequency_start, uniform_start
from pacviz.problems.expressions import apply
from pacviz.problems.problem import DATA, Problem
from pacviz.problems.sampling import stream
from pacviz.problems.scales import choose_scaling, constant_residual, natural_scaling
from pacviz.records.weights import Checkpoint, Prior, Status
from pacviz.training.adam import KernelAdam
from pacviz.training.gauss_newton import LevenbergMarquardt
from pacviz.training.loop import Race, Training
from pacviz.training.starts import go_on, starts_for
from pacviz.training.stopping import Stopping
from pacviz.training.unknowns import LossWithUnknowns

HEATS = ((1 / 30, 3), (1 / 12, 2), (1 / 5, 1))  # after this share of the steps, so many starts go on
CONVERGED = 1e-3  # held-out risk in natural units, relative to a constant network's
WATCHED, WATCHED_INSIDE = 1_000, 5_000  # points of a loss; more where Gauss-Newton must see thin features
UNKNOWN_FREQUENCY = 0.5  # of the first layer along an unknown, where a solution usually varies gently


def _parted(loss: Loss, rows: Tensor) -> tuple[Tensor, Tensor]:
    """The held-out risk is not monotone, so up to a fifth of the points are kept to pick the best iterate."""
    held = min(math.ceil(len(rows) / 5), WATCHED_INSIDE if loss.equation.interior or loss.name == DATA else WATCHED)
    return rows[:-held], rows[-held:]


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
        self.shared: Map = map
        count = len(self.problem.coordinates)
        self.varied = self.architecture.inputs - count  # the unknowns that are inputs; any others are fitted
        self.fitted = len(self.problem.unknowns) - self.varied
        for name in () if self.varied else self.problem.at_points:  # its rows are alike: one to train on, one to watch
            self.points[name] = self.points[name][:2]
        labels = None
        if self.observed:
            by_field = field_rows(self.points[DATA], count, self.measured)
            labels = {name: rows[:, -1] for name, rows in by_field.items()}
        self.scaling, natural = choose_scaling(self.problem, labels), natural_scaling(self.problem, labels)
        self.natural_weights = {name: self.scaling.losses[name] / natural.losses[name] for name in self.points}
        given = {
            name: 1.0 if isinstance(weight, str) else weight for name, weight in self.problem.hints.weights.items()
        }
        self.importance = {name: given.get(name, self.natural_weights[name]) for name in self.points}
        self.starts, self.stopping = starts_for(self.problem, self.architecture, self.optimiser), None
        if isinstance(self.optimiser, GaussNewton):
            self.stopping = Stopping(self.optimiser, self.optimiser.tolerance * self._constant_risk(self.importance))

    def _constant_risk(self, weights: dict[str, float]) -> float:
        return sum(
            weights[e.name] * constant_residual(e, self.scaling.offsets) ** 2 / self.scaling.losses[e.name]
            for e in self.problem.by_role
        )

    def _begin(self, index: int) -> Training:
        (architecture, frequency, _), settings = self.starts[index], self.optimiser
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
            watched = [(loss, rows[-WATCHED:]) for loss, rows in zip(losses, points, strict=True)]
            return Training(KernelAdam(losses, points, start, settings, self.seed), watched, self.importance, False)
        used, held_out = zip(*map(_parted, losses, points), strict=True)
        frequency += (UNKNOWN_FREQUENCY,) * self.varied
        weights = frequency_start(architecture, frequency, stream("start", self.seed, index))
        start, noisy = network.tensor(np.pad(weights, (0, self.fitted))), DATA if self.observed else None
        optimiser = LevenbergMarquardt(
            losses, list(used), start, settings, self.importance, self.seed, noisy, self.shared
        )
        return Training(optimiser, list(zip(losses, held_out, strict=True)), self.importance, True)

    def planned_steps(self, race: Race | None = None) -> int:
        """The most steps that the starts can take together, or once the winner's last step is known, how many."""
        steps = self.optimiser.steps
        if race and len(race.alive) == 1 and (last := self._last_step(race)):
            return race.dropped_steps + last
        counts = [len(self.starts), *(min(len(self.starts), survivors) for _, survivors in HEATS)]
        dropped = zip(HEATS, pairwise(counts), strict=True)
        return steps + sum((before - after) * int(share * steps) for (share, _), (before, after) in dropped)

    def _line_up(self, checkpoint: Checkpoint | None) -> Race:
        if checkpoint:
            saved = [checkpoint, *checkpoint.rivals]
            runs = {each.start: self._begin(each.start) for each in saved}
            for each in saved:
                runs[each.start].resume(each)
            return Race(runs, checkpoint.dropped_steps, checkpoint.heat)
        runs = {index: self._begin(index) for index in range(len(self.starts))}
        if not any(run.curve.steps for run in runs.values()):
            raise NotFiniteError(runs[0].not_finite)
        return Race({index: run for index, run in runs.items() if run.curve.steps})

    def _usual_end(self, training: Training) -> int | None:
        return self.stopping.usual_end(training.curve.steps, training.risks) if self.stopping else None

    def _last_step(self, race: Race) -> int | None:
        (winner,) = race.alive.values()
        end = self._usual_end(winner)
        return None if end is None or not self.stopping else self.stopping.last_step(end, race.dropped_steps)

    def _run_heat(self, race: Race, watch: Callable[[], None]) -> None:
        """Each start takes its turn, and goes on while it is on course. One that is finished wins at once."""
        share, survivors = HEATS[race.heat]
        until = max(int(share * self.optimiser.steps), 1)

        def goes_on(training: Training) -> bool:
            on_course = self.stopping and self.stopping.on_course(training.risks)
            return self._usual_end(training) is None and (training.step < until or bool(on_course))

        for training in race.alive.values():
            training.run(self.optimiser.steps, watch, goes_on)
            if self._usual_end(training) is not None and training is race.leader:
                survivors = 1
                break
        race.keep(go_on([(index, self.starts[index], race.alive[index].risks) for index in race.ranked])[:survivors])
        race.heat += 1

    def run(self, checkpoint: Checkpoint | None, watch: Callable[[Race], None]) -> Prior:
        """`watch` is called after each round."""
        with own_threads(self.device, self.architecture.width) as self.shared:
            return self._run(checkpoint, watch)

    def _run(self, checkpoint: Checkpoint | None, watch: Callable[[Race], None]) -> Prior:
        race = self._line_up(checkpoint)
        after_round = partial(watch, race)
        while len(race.alive) > 1:
            self._run_heat(race, after_round)
        (winner,) = race.alive.values()
        winner.run(self.optimiser.steps, after_round, lambda _: self._usual_end(winner) is None)
        winner.run(self._last_step(race) or 0, after_round, lambda _: True)
        loss = winner.watched[0][0]
        fitted = tuple(loss.coefficients(winner.kept).tolist()) if isinstance(loss, LossWithUnknowns) else ()
        return Prior(
            weights=to_numpy(winner.kept[0, : winner.network.architecture.size]),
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
