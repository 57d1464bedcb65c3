"""The race that picks the prior: several starts are trained in turn, and the slower ones are eliminated."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from pacviz.networks.device import to_numpy
from pacviz.problems.problem import Activation
from pacviz.records.weights import Checkpoint, Curve
from pacviz.training.adam import KernelAdam
from pacviz.training.gauss_newton import LevenbergMarquardt
from pacviz.training.losses import TrainingLoss
from pacviz.training.starts import Start

MOST_PENALTY = 30  # the factor by which large residuals can raise a guided start's risk
NEAR = 1e-5  # a distance from a guide, at which the error is 0.3%
HOPELESS = 1_000  # times the risk of the best deep start
ELIMINATIONS = ((1 / 30, 3), (1 / 12, 2), (1 / 5, 1))  # after this share of the steps, at most so many starts continue
GUIDED_ELIMINATIONS = ((1 / 30, 2), (1 / 4, 1))


@dataclass(eq=False)
class Training:
    """Drives an optimiser from one start. The host waits for the device only to measure the risks after each round."""

    optimiser: LevenbergMarquardt | KernelAdam  # its `state` is all that it needs to resume
    watched: list[tuple[TrainingLoss, Tensor]]  # each loss, with the points on which its risk is measured
    importance: dict[str, float]  # each loss's weight in the total risk, in the same order
    keep_best: bool  # whether `kept` holds the weights with the lowest risk so far, or else the last finite ones
    guided: Sequence[tuple[TrainingLoss, Tensor]] = ()  # the same for any guide's losses
    guide_risk: float = 0  # the distance that the guide's own error explains

    def __post_init__(self) -> None:
        self.network = self.watched[0][0].network
        self.step = 0
        self.curve = Curve()
        self.not_finite: list[str] = []  # the losses that made training stop
        self.kept = self.optimiser.state["position"].clone()
        self._measure()

    @property
    def risks(self) -> list[float]:
        """The total risk after each round, by which starts are compared and training is stopped.

        With a guide it is the geometric mean of that and the distance from the guide, but never far from the distance,
        which estimates the error. A distance that the guide's own error explains is not held against the network.
        """
        by_loss = [[self.importance[name] * risk for risk in risks] for name, risks in self.curve.risks.items()]
        totals = np.sum(by_loss, axis=0)
        if not self.curve.distances:
            return totals.tolist()
        distances = np.array(self.curve.distances)
        is_far = distances > max(NEAR, self.guide_risk)  # then its residuals are not trained yet, and say nothing
        distances = np.where(distances < self.guide_risk, np.minimum(distances, totals), distances)
        penalised = np.sqrt(distances * totals).clip(distances, MOST_PENALTY * distances)
        return np.where(is_far, MOST_PENALTY * distances, penalised).tolist()

    @property
    def is_far(self) -> bool:
        """Whether it has a guide, and has not yet come near it."""
        return min(self.curve.distances or [0]) > max(NEAR, self.guide_risk)

    @property
    def kept_index(self) -> int:
        """Where on the curve the kept weights are."""
        risks = self.risks
        return risks.index(min(risks)) if self.keep_best else len(risks) - 1

    @property
    def score(self) -> float:
        """The total risk of the kept weights."""
        return self.risks[self.kept_index] if self.curve.steps else math.inf

    def _measure(self) -> None:
        weights = self.optimiser.state["position"]
        pairs = [*self.watched, *self.guided]
        measured = torch.stack([loss.residual(weights, points).square().mean() for loss, points in pairs]).tolist()
        risks = dict(zip(self.importance, measured, strict=False))
        self.not_finite = [name for name, risk in risks.items() if not math.isfinite(risk)]
        if self.not_finite:
            return
        self.curve = self.curve.extended(self.step, risks, sum(measured[len(risks) :]) if self.guided else None)
        if self.kept_index == len(self.curve.steps) - 1:
            self.kept = weights.clone()

    def run(self, until: int, after_round: Callable[[], None], goes_on: Callable[["Training"], bool]) -> None:
        """Takes rounds of steps until step `until`, or until a risk is not finite or `goes_on` says to stop."""
        while self.step < until and not self.not_finite and goes_on(self):
            count = min(self.optimiser.round_length, until - self.step)
            if isinstance(self.optimiser, LevenbergMarquardt):
                self.optimiser.advance(self.step, count, self.is_far)
            else:
                self.optimiser.advance(self.step, count)
            self.step += count
            self._measure()
            after_round()

    def _tensors(self) -> dict[str, Tensor]:
        return {**self.optimiser.state, "kept": self.kept}

    def checkpoint(self, start: int) -> Checkpoint:
        """Its whole state, labelled with the index of its start."""
        state = {name: to_numpy(tensor) for name, tensor in self._tensors().items()}
        return Checkpoint(start=start, step=self.step, state=state, curve=self.curve, not_finite=self.not_finite)

    def resume(self, checkpoint: Checkpoint) -> None:
        for name, tensor in self._tensors().items():
            tensor.copy_(self.network.tensor(checkpoint.state[name], tensor.dtype))
        self.step = checkpoint.step
        self.curve = checkpoint.curve
        self.not_finite = checkpoint.not_finite


def most_steps(starts: int, steps: int, eliminations: Sequence[tuple[float, int]]) -> int:
    """The steps of the whole race, if its winner takes `steps` and every other start stays as long as it may."""
    total = steps
    for share, survivors in eliminations:
        total += max(starts - survivors, 0) * int(share * steps)
        starts = min(starts, survivors)
    return total


def still_promising(ranked: list[tuple[int, Start, list[float]]]) -> list[int]:
    """Of (index, start, risk by round), best first, the indices that still have a chance, the likeliest first.

    A shallow start leads early and may then stall. So only the best shallow one continues, and it never eliminates a
    deep one. It may also wait on a plateau before it plunges, so it is compared with deep ones at the same round.
    tanh is slow to begin and then wins on thin fronts, so the best of each activation comes before the second of any.
    """
    deep_risks = [risks for _, start, risks in ranked if not start.shallow]
    best_of_kind: dict[tuple[bool, Activation | None], int] = {}
    others = []
    for index, start, risks in ranked:
        rounds = len(risks) if start.shallow else None
        best_deep_risk = min((min(each[:rounds]) for each in deep_risks), default=math.inf)
        if min(risks) > HOPELESS * best_deep_risk:
            continue
        kind = (start.shallow, start.network.activation)
        if kind not in best_of_kind:
            best_of_kind[kind] = index
        elif not start.shallow:
            others.append(index)
    return [*best_of_kind.values(), *others]


@dataclass
class Race:
    """The starts that are still being trained, and what the eliminated ones cost."""

    alive: dict[int, Training]  # by the index of its start, in the order in which they take their turns
    dropped_steps: int = 0  # taken by starts that were eliminated
    eliminations: int = 0  # how many are over
    is_over: bool = False  # whether the winner is final

    @property
    def steps(self) -> int:
        return self.dropped_steps + sum(training.step for training in self.alive.values())

    @property
    def ranked(self) -> list[int]:
        """The indices of the starts that are left, from the lowest risk to the highest."""
        return sorted(self.alive, key=lambda index: self.alive[index].score)

    @property
    def leader(self) -> Training:
        return self.alive[self.ranked[0]]

    def eliminate(self, starts: list[Start], survivors: int) -> None:
        """Keeps at most so many of the `starts` that are left."""
        kept = still_promising([(index, starts[index], self.alive[index].risks) for index in self.ranked])[:survivors]
        self.dropped_steps += sum(training.step for index, training in self.alive.items() if index not in kept)
        self.alive = {index: self.alive[index] for index in kept}
        self.eliminations += 1

    def hand_over(self, index: int, training: Training) -> None:
        """Drops every start that is left, for a new one."""
        self.dropped_steps = self.steps
        self.alive = {index: training}

    def checkpoint(self) -> Checkpoint:
        """Its whole state, from which `PriorTraining.run` resumes exactly."""
        first, *others = (training.checkpoint(index) for index, training in self.alive.items())
        progress = {"dropped_steps": self.dropped_steps, "eliminations": self.eliminations, "is_over": self.is_over}
        return first.replace(others=others, **progress)
