"""Damped Gauss-Newton steps with a geodesic correction, each on a fresh batch."""

import math

import numpy as np
import torch
from torch import Tensor

from pacviz.experiments.recipes import GaussNewton
from pacviz.networks.losses import Loss
from pacviz.problems.sampling import stream

_EASED_BELOW = 0.01  # of the conditions' weighted risk
_PROBE_STEP = 0.1  # the share of a step over which its curvature is differenced


def lower_gram(rows: Tensor, blocks: int = 5) -> Tensor:
    """The lower triangle of rows·rowsᵀ, which is all that Cholesky reads: 60% of the work."""
    count = len(rows)
    gram = rows.new_zeros(count, count)
    size = math.ceil(count / blocks)
    for start in range(0, count, size):
        gram[start : start + size, : start + size] = rows[start : start + size] @ rows[: start + size].T
    return gram


class DampedSolver:
    """Gives −(JᵀJ + μI)⁻¹Jᵀr = −Jᵀ(JJᵀ + μI)⁻¹r, factoring whichever matrix is smaller."""

    def __init__(self, jacobian: Tensor, damping: Tensor) -> None:
        self.jacobian, self.by_points = jacobian, jacobian.shape[0] <= jacobian.shape[1]
        gram = lower_gram(jacobian if self.by_points else jacobian.T)
        gram.diagonal().add_(damping)
        self.factor, self.failure = torch.linalg.cholesky_ex(gram)

    def _solve(self, vector: Tensor) -> Tensor:
        half = torch.linalg.solve_triangular(self.factor, vector[:, None], upper=False)
        return torch.linalg.solve_triangular(self.factor.T, half, upper=True)[:, 0]

    def step(self, residual: Tensor) -> Tensor:
        if self.by_points:
            return -(self._solve(residual) @ self.jacobian)
        return -self._solve(residual @ self.jacobian)


class LevenbergMarquardt:
    round_length = 10

    def __init__(
        self,
        losses: list[Loss],
        points: list[Tensor],
        start: Tensor,
        settings: GaussNewton,
        importance: dict[str, float],
        seed: int,
        noisy: str | None = None,
    ) -> None:
        """The `noisy` loss has a floor that no network can pass. It takes large batches, drawn evenly."""
        self.losses, self.points, self.seed, self.noisy = losses, points, seed, noisy
        self.network = network = losses[0].network
        self.sizes = [
            min(len(rows), settings.interior if loss.equation.interior or loss.name == noisy else settings.edge)
            for loss, rows in zip(losses, points, strict=True)
        ]
        self.importance = network.tensor(np.array([importance[loss.name] for loss in losses]))
        self.is_pde = network.tensor(np.array([loss.equation.interior for loss in losses]), torch.bool)
        self.is_condition = ~self.is_pde & network.tensor(np.array([loss.name != noisy for loss in losses]), torch.bool)
        self.loss_of_row = network.tensor(np.repeat(np.arange(len(losses)), self.sizes), torch.int64)
        self.per_row = network.tensor(1 / np.array(self.sizes))
        self.jacobian = start.new_empty(sum(self.sizes), len(start))
        self.state = {"position": start[None].clone(), "damping": start.new_ones(1), "easing": start.new_ones(1)}

    def _row_weights(self, risks: Tensor) -> Tensor:
        """Eases the PDE's weight while it is met far better than the conditions are.

        A stiff PDE term finds the right family of solutions, but then allows only tiny steps along it.
        """
        easing, weighted = self.state["easing"], self.importance * risks
        balance = easing * (weighted * self.is_pde).sum() / (weighted * self.is_condition).sum() / _EASED_BELOW
        easing.mul_(balance.nan_to_num(1.0).clamp(1e-2, 1e2) ** 0.25).clamp_(1e-3, 1)
        return (self.importance * torch.where(self.is_pde, easing, 1) * self.per_row).sqrt()[self.loss_of_row]

    def advance(self, first: int, count: int) -> None:
        rng, batches, risks = stream("batches", self.seed, first), [], []
        for loss, points, size in zip(self.losses, self.points, self.sizes, strict=True):
            # Points with large residuals are drawn more often, which thins the tail that loosens a bound.
            # The earliest of exponential arrival times are a weighted sample without replacement.
            points = points[first // self.round_length % 2 :: 2] if len(points) > 4 * size else points
            error = loss.residual(self.state["position"], points)[0].abs()
            rates = 1 if loss.name == self.noisy else error + error.mean()
            arrival = self.network.tensor(rng.exponential(size=(count, len(points)))) / rates
            batches.append(points[arrival.topk(size, largest=False).indices])
            risks.append(error.square().mean())
        row_weights = self._row_weights(torch.stack(risks))
        for step in range(count):
            self.step([batch[step] for batch in batches], row_weights)

    @torch.inference_mode()
    def step(self, batches: list[Tensor], row_weights: Tensor) -> None:
        """Accepts or rejects with `where`, so the device never waits for the host."""
        weights, damping, pairs = (
            self.state["position"],
            self.state["damping"],
            list(zip(self.losses, batches, strict=True)),
        )

        def residual_at(position: Tensor) -> Tensor:
            return torch.cat([loss.residual(position, batch)[0] for loss, batch in pairs]) * row_weights

        blocks = zip(pairs, self.jacobian.split(self.sizes), strict=True)
        residual = torch.cat([loss.jacobian(weights, batch, out) for (loss, batch), out in blocks]) * row_weights
        solver = DampedSolver(self.jacobian.mul_(row_weights[:, None]), damping)
        velocity = solver.step(residual)
        slope = (residual_at(weights + _PROBE_STEP * velocity) - residual) / _PROBE_STEP
        trial = weights + velocity + solver.step((slope - self.jacobian @ velocity) / _PROBE_STEP)
        improved = (residual_at(trial).square().sum() < residual.square().sum()) & (solver.failure == 0)
        weights.copy_(torch.where(improved, trial, weights))
        damping.copy_(torch.where(improved, damping / 2, damping * 4).clamp(1e-20, 1e12))
