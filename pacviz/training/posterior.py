"""Training the posterior's offset z = (θρ − θπ)/σ with Adam, on a bound's own formula."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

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

ROUND_LENGTH = 20  # steps whose batches go to the device together


def _learning_rate(schedule: Schedule, step: int) -> float:
    return schedule.rate * (1 - step / schedule.steps if schedule.decay == "linear" else paper_decay(step))


@dataclass(eq=False)
class PosteriorTraining:
    """Moves the centre of the weight distribution so as to lower one bound."""

    losses: list[Loss]
    prior: Tensor  # its centre, as (1, weight)
    objective: Objective
    at_prior: Evidence  # which gives σ, the cap and the constants
    noise: Noise

    def __post_init__(self) -> None:
        self.network = self.losses[0].network
        self.state = adam_state(torch.zeros_like(self.prior))
        self._surrogate = self.objective.surrogate(self.at_prior, partial(self.network.tensor, dtype=torch.float64))
        # The objective's rough size is divided out, because Adam's ε is absolute.
        self._unit = sum(summary.histogram.mean() for summary in self.at_prior.calibration.losses.values()) or 1.0
        self._skipped = self.prior.new_zeros(())

    def _objective_at(self, weights: Tensor, kl: Tensor, batches: list[Tensor]) -> Tensor:
        pairs = zip(self.losses, batches, strict=True)
        if not self.objective.uses_gradients:
            return self._surrogate(kl, [loss.residual(weights, batch).square() for loss, batch in pairs], [])
        values, gradients = zip(*(loss.with_gradient(weights, batch) for loss, batch in pairs), strict=True)
        return self._surrogate(kl, values, gradients)

    def step(self, batches: list[Tensor], rate: float, paired: bool) -> None:
        """One step on a batch for each loss. It is skipped, and counted, if its gradient is not finite."""
        offset = self.state["position"].detach().requires_grad_()
        noise = self.noise.normal(*offset.shape, dtype=offset.dtype)
        if paired:
            noise = torch.cat([noise, -noise])
        weights = self.prior + self.at_prior.settings.sigma * (offset + noise)
        kl = self.at_prior.kl + offset.double().square().sum(1) / 2  # the first is that of any unknowns
        (gradient,) = torch.autograd.grad(self._objective_at(weights, kl, batches) / self._unit, offset)
        not_finite = (~gradient.isfinite().all()).float()
        self._skipped += not_finite
        adam_update(self.state, gradient, rate, skip=not_finite)

    def run(self, points: list[Floats], schedule: Schedule, seed: int, report: Callable[[int], None]) -> Posterior:
        """Trains on each loss's `points`, and tells `report` after each round how many steps are done."""
        network = self.network
        rng = stream("posterior batches", seed)
        by_name = {loss.name: rows for loss, rows in zip(self.losses, points, strict=True)}
        order = [name for name in network.problem.training_order if name in by_name]
        on_device = {name: network.tensor(by_name[name], torch.float64) for name in order}
        for first in range(0, schedule.steps, ROUND_LENGTH):
            count = min(ROUND_LENGTH, schedule.steps - first)
            batches = {
                name: rows[network.tensor(rng.integers(len(rows), size=(count, schedule.batch)), torch.int64)]
                for name, rows in on_device.items()
            }
            for k in range(count):
                rate = _learning_rate(schedule, first + k)
                self.step([batches[loss.name][k] for loss in self.losses], rate, schedule.paired)
            report(first + count)
        # Any offset is a valid posterior, so it is rounded to half precision before anything is measured.
        offset = to_numpy(self.state["position"][0]).astype(np.float16)
        return Posterior(offset=offset, skipped_steps=int(self._skipped))
