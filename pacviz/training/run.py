"""One optimiser's run from one start: its risks after each round, its best weights, and its checkpoints."""

import math
from collections.abc import Callable
from typing import Protocol

import torch
from torch import Tensor

from pacviz.networks.device import to_numpy
from pacviz.records.weights import Checkpoint, Curve
from pacviz.training.losses import TrainingLoss


class Optimiser(Protocol):
    """It takes steps in rounds, and the host waits for the device only between them."""

    round_length: int
    state: dict[str, Tensor]  # all that it needs to resume; "position" holds the weights, as (1, weight)

    def advance(self, first: int, count: int) -> None:
        """Takes `count` steps, of which the first has the number `first`."""


class Training:
    """Drives an optimiser, and measures its risks after each round.

    Args:
        watched: Each loss, with the points on which its risk is measured.
        importance: Each loss's weight in the total risk, in the same order.
        keep_best: Whether `kept` holds the weights with the lowest risk so far, or else the last finite ones.
    """

    def __init__(
        self,
        optimiser: Optimiser,
        watched: list[tuple[TrainingLoss, Tensor]],
        importance: dict[str, float],
        keep_best: bool,
    ) -> None:
        self.optimiser = optimiser
        self.watched = watched
        self.importance = importance
        self.keep_best = keep_best
        self.network = watched[0][0].network
        self.step = 0
        self.curve = Curve()
        self.not_finite: list[str] = []  # the losses that made training stop
        self.kept = optimiser.state["position"].clone()
        self._measure()

    @property
    def risks(self) -> list[float]:
        """The total risk after each round."""
        by_loss = [[self.importance[name] * risk for risk in risks] for name, risks in self.curve.risks.items()]
        return [sum(one_round) for one_round in zip(*by_loss, strict=True)]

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
        on_device = torch.stack([loss.residual(weights, points).square().mean() for loss, points in self.watched])
        risks = dict(zip(self.importance, on_device.tolist(), strict=True))
        self.not_finite = [name for name, risk in risks.items() if not math.isfinite(risk)]
        if self.not_finite:
            return
        self.curve = self.curve.extended(self.step, risks)
        if self.kept_index == len(self.curve.steps) - 1:
            self.kept = weights.clone()

    def run(self, until: int, after_round: Callable[[], None], goes_on: Callable[["Training"], bool]) -> None:
        """Takes rounds of steps until step `until`, or until a risk is not finite or `goes_on` says to stop."""
        while self.step < until and not self.not_finite and goes_on(self):
            count = min(self.optimiser.round_length, until - self.step)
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
        """Takes on the state that `checkpoint` saved."""
        for name, tensor in self._tensors().items():
            tensor.copy_(self.network.tensor(checkpoint.state[name], tensor.dtype))
        self.step = checkpoint.step
        self.curve = checkpoint.curve
        self.not_finite = checkpoint.not_finite
