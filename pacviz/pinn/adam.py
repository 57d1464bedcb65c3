"""Adam, and the paper's training of a network with neural-tangent-kernel loss weights."""

import torch
from torch import Tensor

from pacviz.pinn.losses import Loss
from pacviz.presets import Adam
from pacviz.problems.sampling import stream


def paper_decay(step: int) -> float:
    return float(0.95 ** (step // 1000))


def adam_state(position: Tensor) -> dict[str, Tensor]:
    zeros = torch.zeros_like(position)
    return {"position": position, "mean": zeros, "square": zeros.clone(), "count": position.new_zeros(1)}


def adam_update(state: dict[str, Tensor], gradient: Tensor, rate: Tensor) -> None:
    """One step, in place and wholly on the device. (Importing torch.optim alone takes over a second.)"""
    count = state["count"].add_(1)
    state["mean"].lerp_(gradient, 0.1)
    state["square"].mul_(0.999).addcmul_(gradient, gradient, value=0.001)
    correction = (1 - 0.999**count).sqrt()
    direction = state["square"].sqrt().add_(1e-8 * correction).reciprocal_().mul_(state["mean"])
    state["position"].addcmul_(direction, rate * correction / (1 - 0.9**count), value=-1)


class KernelAdam:
    """Each `advance` refreshes the loss weights w_i = Σ_j tr K_j / tr K_i, then takes a round of steps."""

    round_length = 100

    def __init__(self, losses: list[Loss], points: list[Tensor], start: Tensor, settings: Adam, seed: int) -> None:
        self.losses, self.points, self.settings, self.seed = losses, points, settings, seed
        self.state = adam_state(start[None].clone())
        self.gradient = torch.zeros_like(start[None])

    def advance(self, first: int, count: int) -> None:
        network, rng = self.losses[0].network, stream("batches", self.seed, first)
        batches = [
            points[network.tensor(rng.integers(len(points), size=(count, self.settings.batch)), torch.int64)]
            for points in self.points
        ]
        traces = torch.stack(
            [
                loss.kernel_trace(self.state["position"], batch[0])
                for loss, batch in zip(self.losses, batches, strict=True)
            ]
        )
        importance = traces.sum() / traces
        rate = traces.new_full((), self.settings.rate * paper_decay(first))
        for step in range(count):
            self.step([batch[step] for batch in batches], importance, rate)

    @torch.inference_mode()
    def step(self, batches: list[Tensor], importance: Tensor, rate: Tensor) -> None:
        """No branch on a value and no wait for the host, so a GPU can capture it as a graph."""
        weights, gradient = self.state["position"], self.gradient.zero_()
        for loss, batch, weight in zip(self.losses, batches, importance, strict=True):
            loss.add_risk_gradient(weights, batch, weight, gradient)
        adam_update(self.state, gradient, rate)
