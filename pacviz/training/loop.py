"""The one loop that drives every optimiser: watch, keep the last good state, checkpoint."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor

from pacviz.networks.device import to_numpy
from pacviz.networks.losses import Loss
from pacviz.records.weights import Checkpoint, Curve


class Optimiser(Protocol):
    round_length: int
    state: dict[str, Tensor]  # "position" holds the weights, (1, size)

    def advance(self, first: int, count: int) -> None: ...


class Training:
    """An optimiser under watch. The host waits for the device once a round, to read the risks."""

    def __init__(
        self,
        optimiser: Optimiser,
        watched: list[tuple[Loss, Tensor]],
        importance: dict[str, float],
        keep_best: bool,
    ) -> None:
        self.optimiser, self.watched, self.importance, self.keep_best = optimiser, watched, importance, keep_best
        self.network = watched[0][0].network
        self.step, self.curve = 0, Curve()
        self.not_finite: list[str] = []  # the losses that made training stop
        self.kept = optimiser.state["position"].clone()
        self._look()

    def _weighted(self, index: int) -> float:
        return sum(self.importance[name] * risks[index] for name, risks in self.curve.risks.items())

    @property
    def risks(self) -> list[float]:
        """The weighted risk after each round."""
        return [self._weighted(index) for index in range(len(self.curve.steps))]

    @property
    def kept_index(self) -> int:
        """Where on the curve the kept weights are."""
        rounds = range(len(self.curve.steps))
        return min(rounds, key=self._weighted) if self.keep_best else rounds[-1]

    @property
    def score(self) -> float:
        return self._weighted(self.kept_index) if self.curve.steps else math.inf

    def _look(self) -> None:
        weights = self.optimiser.state["position"]
        risks = torch.stack([loss.residual(weights, points).square().mean() for loss, points in self.watched]).tolist()
        self.not_finite = [name for name, risk in zip(self.importance, risks, strict=True) if not math.isfinite(risk)]
        if self.not_finite:
            return
        self.curve = self.curve.extended(self.step, dict(zip(self.importance, risks, strict=True)))
        if self.kept_index == len(self.curve.steps) - 1:
            self.kept = weights.clone()

    def run(self, until: int, after_round: Callable[[], None], goes_on: Callable[["Training"], bool]) -> None:
        while self.step < until and not self.not_finite and goes_on(self):
            count = min(self.optimiser.round_length, until - self.step)
            self.optimiser.advance(self.step, count)
            self.step += count
            self._look()
            after_round()

    def checkpoint(self, start: int) -> Checkpoint:
        state = {name: to_numpy(value) for name, value in {**self.optimiser.state, "kept": self.kept}.items()}
        return Checkpoint(start=start, step=self.step, state=state, curve=self.curve, not_finite=self.not_finite)

    def resume(self, checkpoint: Checkpoint) -> None:
        for name, value in {**self.optimiser.state, "kept": self.kept}.items():
            value.copy_(self.network.tensor(checkpoint.state[name], value.dtype))
        self.step, self.curve, self.not_finite = checkpoint.step, checkpoint.curve, checkpoint.not_finite


@dataclass
class Race:
    """The starts that are still in the race, by their index, in the order in which they take their turns."""

    alive: dict[int, Training]
    dropped_steps: int = 0
    heat: int = 0

    @property
    def steps(self) -> int:
        return self.dropped_steps + sum(training.step for training in self.alive.values())

    @property
    def ranked(self) -> list[int]:
        return sorted(self.alive, key=lambda index: self.alive[index].score)

    @property
    def leader(self) -> Training:
        return self.alive[self.ranked[0]]

    def keep(self, indices: list[int]) -> None:
        self.dropped_steps += sum(training.step for index, training in self.alive.items() if index not in indices)
        self.alive = {index: self.alive[index] for index in indices}

    def checkpoint(self) -> Checkpoint:
        first, *rivals = (training.checkpoint(index) for index, training in self.alive.items())
        return first.model_copy(update={"rivals": rivals, "dropped_steps": self.dropped_steps, "heat": self.heat})
