"""Training the posterior's offset z = (θρ − θπ)/σ on a bound's own formula."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from pacviz.bounds.evidence import Evidence
from pacviz.bounds.protocol import Objective
from pacviz.common.model import Floats
from pacviz.experiments.recipes import Schedule
from pacviz.networks.device import Noise, to_numpy
from pacviz.networks.losses import Loss
from pacviz.problems.sampling import stream
from pacviz.records.weights import Posterior
from pacviz.training.adam import adam_state, adam_update, paper_decay

ROUND_LENGTH = 20


class PosteriorTraining:
    def __init__(
        self, losses: list[Loss], prior: Tensor, objective: Objective, at_prior: Evidence, noise: Noise
    ) -> None:
        self.losses, self.prior, self.objective, self.noise = losses, prior, objective, noise
        self.network, self.sigma, self.kl_of_unknowns = losses[0].network, at_prior.settings.sigma, at_prior.kl
        self.surrogate = objective.surrogate(at_prior, lambda array: self.network.tensor(array, torch.float64))
        # The objective's rough size, which is divided out because Adam's ε is absolute.
        self.unit = sum(summary.histogram.mean() for summary in at_prior.calibration.losses.values()) or 1.0
        self.state = adam_state(torch.zeros_like(prior))
        self.skipped = prior.new_zeros(())

    def _value(self, weights: Tensor, kl: Tensor, batches: list[Tensor]) -> Tensor:
        pairs = zip(self.losses, batches, strict=True)
        if not self.objective.uses_gradients:
            return self.surrogate(kl, [loss.residual(weights, batch).square() for loss, batch in pairs], [])
        values, gradients = zip(*(loss.with_gradient(weights, batch) for loss, batch in pairs), strict=True)
        return self.surrogate(kl, values, gradients)

    def step(self, batches: list[Tensor], rate: float, paired: bool) -> None:
        offset = self.state["position"].detach().requires_grad_()
        noise = self.noise.normal(*offset.shape, dtype=offset.dtype)
        weights = self.prior + self.sigma * (offset + (torch.cat([noise, -noise]) if paired else noise))
        value = self._value(weights, self.kl_of_unknowns + offset.double().square().sum(1) / 2, batches)
        (gradient,) = torch.autograd.grad(value / self.unit, offset)
        broken = (~gradient.isfinite().all()).float()
        self.skipped += broken
        adam_update(self.state, gradient, rate, skip=broken)

    def run(self, points: list[Floats], schedule: Schedule, seed: int, report: Callable[[int], None]) -> Posterior:
        network, rng, steps = self.network, stream("posterior batches", seed), np.arange(schedule.steps)
        by_name = {loss.name: rows for loss, rows in zip(self.losses, points, strict=True)}
        order = [name for name in network.problem.training_order if name in by_name]
        on_device = {name: network.tensor(by_name[name], torch.float64) for name in order}
        decay = 1 - steps / schedule.steps if schedule.decay == "linear" else np.vectorize(paper_decay)(steps)
        for first in range(0, schedule.steps, ROUND_LENGTH):
            rates = (schedule.rate * decay[first : first + ROUND_LENGTH]).tolist()
            batches = {
                name: rows[network.tensor(rng.integers(len(rows), size=(len(rates), schedule.batch)), torch.int64)]
                for name, rows in on_device.items()
            }
            for k, rate in enumerate(rates):
                self.step([batches[loss.name][k] for loss in self.losses], rate, schedule.paired)
            report(first + len(rates))
        # Any offset is a valid posterior, so it is rounded to half precision before anything is measured.
        return Posterior(offset=to_numpy(self.state["position"][0]).astype(np.float16), skipped_steps=int(self.skipped))
