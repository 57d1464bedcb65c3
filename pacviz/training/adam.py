"""Adam, and the paper's way of training a network with it."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.optim.adam import adam

from pacviz.experiments.recipes import Adam
from pacviz.problems.sampling import stream
from pacviz.training.losses import TrainingLoss

_USUAL: Any = {"amsgrad": False, "beta1": 0.9, "beta2": 0.999, "weight_decay": 0, "eps": 1e-8, "maximize": False}


def paper_decay(step: int) -> float:
    return float(0.95 ** (step // 1000))


def adam_state(position: Tensor) -> dict[str, Tensor]:
    """Adam's state before its first step. It holds `position` itself, which each update changes."""
    return {
        "position": position,
        "mean": torch.zeros_like(position),
        "square": torch.zeros_like(position),
        "count": position.new_zeros(1, dtype=torch.float32),
    }


def adam_update(state: dict[str, Tensor], gradient: Tensor, rate: float, skip: Tensor | None = None) -> None:
    """Takes one step in place, unless `skip` is 1."""
    # torch's function, because its class takes over a second to load the compiler.
    position, mean, square, count = ([state[name]] for name in ("position", "mean", "square", "count"))
    adam(position, [gradient], mean, square, [], count, fused=True, found_inf=skip, lr=rate, **_USUAL)


@dataclass(eq=False)
class KernelAdam:
    """Adam on losses that are weighted by their neural tangent kernels: w_i = Σ_j tr K_j / tr K_i, anew each round."""

    losses: list[TrainingLoss]
    points: list[Tensor]
    start: Tensor
    settings: Adam
    seed: int
    round_length: int = 100

    def __post_init__(self) -> None:
        self.state = adam_state(self.start[None].clone())

    def advance(self, first: int, count: int) -> None:
        """Takes a round of `count` steps, of which the first has the number `first`."""
        rng = stream("batches", self.seed, first)
        batches = []
        traces = []
        for loss, points in zip(self.losses, self.points, strict=True):
            drawn = rng.integers(len(points), size=(count, self.settings.batch))
            batches.append(points[loss.network.tensor(drawn, torch.int64)])
            traces.append(loss.kernel_trace(self.state["position"], batches[-1][0]))
        stacked = torch.stack(traces)
        importance = stacked.sum() / stacked
        rate = self.settings.rate * paper_decay(first)
        for step in range(count):
            self.step([batch[step] for batch in batches], importance, rate)

    @torch.inference_mode()
    def step(self, batches: list[Tensor], importance: Tensor, rate: float) -> None:
        """One step. It never branches on a value, so the device never waits for the host."""
        gradient = torch.zeros_like(self.state["position"])
        for loss, batch, weight in zip(self.losses, batches, importance, strict=True):
            loss.add_risk_gradient(self.state["position"], batch, weight, gradient)
        adam_update(self.state, gradient, rate)
