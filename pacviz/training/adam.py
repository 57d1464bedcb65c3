"""Adam, and the paper's training of a network with neural-tangent-kernel loss weights."""

import torch
from torch import Tensor
from torch.optim.adam import adam

from pacviz.experiments.recipes import Adam
from pacviz.networks.losses import Loss
from pacviz.problems.sampling import stream


def paper_decay(step: int) -> float:
    return float(0.95 ** (step // 1000))


def adam_state(position: Tensor) -> dict[str, Tensor]:
    zeros = torch.zeros_like(position)
    count = position.new_zeros(1, dtype=torch.float32)
    return {"position": position, "mean": zeros, "square": zeros.clone(), "count": count}


def adam_update(state: dict[str, Tensor], gradient: Tensor, rate: float, skip: Tensor | None = None) -> None:
    """One step in place, unless `skip` is 1. The function, since the class takes over a second to load its compiler."""
    position, mean, square, count = ([state[name]] for name in ("position", "mean", "square", "count"))
    adam(
        position, [gradient], mean, square, [], count, fused=True, found_inf=skip,
        amsgrad=False, beta1=0.9, beta2=0.999, lr=rate, weight_decay=0, eps=1e-8, maximize=False,
    )  # fmt: skip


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
        rate = self.settings.rate * paper_decay(first)
        for step in range(count):
            self.step([batch[step] for batch in batches], importance, rate)

    @torch.inference_mode()
    def step(self, batches: list[Tensor], importance: Tensor, rate: float) -> None:
        """No branch on a value, so the device never waits for the host."""
        weights, gradient = self.state["position"], self.gradient.zero_()
        for loss, batch, weight in zip(self.losses, batches, importance, strict=True):
            loss.add_risk_gradient(weights, batch, weight, gradient)
        adam_update(self.state, gradient, rate)
