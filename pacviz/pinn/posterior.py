"""Training the posterior's offset z = (θρ − θπ)/σ on a bound's own formula."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from pacviz.bounds import capped, formulas
from pacviz.common.model import Floats
from pacviz.pinn.adam import adam_state, adam_update, paper_decay
from pacviz.pinn.device import Noise, to_numpy
from pacviz.pinn.losses import Loss
from pacviz.presets import Schedule
from pacviz.problems.sampling import stream
from pacviz.records import Posterior

ROUND_LENGTH = 20


@dataclass(frozen=True)
class Objective:
    name: str  # from `formulas.objective_for`
    statistics: formulas.Statistics  # at the prior; each step replaces the risk, the gradient and KL
    caps: Floats
    plan: capped.Plan
    unit: float = 1.0  # the objective's rough size, which is divided out because Adam's ε is absolute


class PosteriorTraining:
    def __init__(self, losses: list[Loss], prior: Tensor, sigma: float, objective: Objective, noise: Noise) -> None:
        self.losses, self.prior, self.sigma, self.objective, self.noise = losses, prior, sigma, objective, noise
        self.network = losses[0].network
        self.statistics = objective.statistics.map(lambda array: self.network.tensor(array, torch.float64))
        self.state = adam_state(torch.zeros_like(prior))
        self.skipped = prior.new_zeros(())

    def surrogate(self, weights: Tensor, kl: Tensor, batches: list[Tensor]) -> Tensor:
        """The bound, with batch means in place of the sample's but the sample's full size."""
        name, plan, pairs = self.objective.name, self.objective.plan, list(zip(self.losses, batches, strict=True))
        statistics = replace(self.statistics, kl=kl)
        if "sobolev" in name:
            values, gradients = zip(*(loss.with_gradient(weights, batch) for loss, batch in pairs), strict=True)
            statistics = replace(statistics, grad_posterior=torch.stack([gradient.mean() for gradient in gradients]))
        else:
            values = tuple(loss.residual(weights, batch).square() for loss, batch in pairs)
        if name == "capped":
            rows = zip(values, plan.caps.tolist(), (plan.rates / plan.m).tolist(), strict=True)
            inflated = sum(capped.summand(scale * value.clamp(max=cap)).mean() / scale for value, cap, scale in rows)
            return inflated + plan.price(kl[0])
        risks = [value.clamp(max=cap).mean() for value, cap in zip(values, self.objective.caps.tolist(), strict=True)]
        return formulas.objective(name, replace(statistics, risk=torch.stack(risks)))

    def step(self, batches: list[Tensor], rate: Tensor, paired: bool) -> None:
        offset = self.state["position"].detach().requires_grad_()
        noise = self.noise.normal(*offset.shape, dtype=offset.dtype)
        weights = self.prior + self.sigma * (offset + (torch.cat([noise, -noise]) if paired else noise))
        value = self.surrogate(weights, offset.double().square().sum(1) / 2, batches)
        (gradient,) = torch.autograd.grad(value / self.objective.unit, offset)
        finite = gradient.isfinite().all()
        self.skipped += ~finite
        adam_update(self.state, torch.where(finite, gradient, 0), rate * finite)

    def run(self, points: list[Floats], schedule: Schedule, seed: int, report: Callable[[int], None]) -> Posterior:
        network, rng, steps = self.network, stream("posterior batches", seed), np.arange(schedule.steps)
        on_device = [network.tensor(array, torch.float64) for array in points]
        decay = 1 - steps / schedule.steps if schedule.decay == "linear" else np.vectorize(paper_decay)(steps)
        done = 0
        for rates in network.tensor(schedule.rate * decay).split(ROUND_LENGTH):
            batches = [
                rows[network.tensor(rng.integers(len(rows), size=(len(rates), schedule.batch)), torch.int64)]
                for rows in on_device
            ]
            for k, rate in enumerate(rates):
                self.step([batch[k] for batch in batches], rate, schedule.paired)
            report(done := done + len(rates))
        # Any offset is a valid posterior, so it is rounded to half precision before anything is measured.
        return Posterior(offset=to_numpy(self.state["position"][0]).astype(np.float16), skipped_steps=int(self.skipped))
