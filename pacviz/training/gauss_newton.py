"""Damped Gauss-Newton steps that follow the valley's curve, each on a fresh batch."""

import math

import numpy as np
import torch
from torch import Tensor

from pacviz.experiments.recipes import GaussNewton
from pacviz.networks.cores import Map
from pacviz.networks.losses import Loss
from pacviz.problems.sampling import stream

_FIRST_DAMPING = 1e-2
_EASED_BELOW = 0.01  # of the conditions' weighted risk
_PROBE_STEP = 0.1  # the share of a step over which its curvature is differenced
_POOL = 10  # points looked at for each that is drawn
# Part of a lightly damped step gains more than all of a heavily damped one. So these shares of it are tried, and the
# damping is multiplied according to which did best.
_DAMPING_BY_SHARE = {0.5: 0.3, 0.2: 2.0}
_DAMPING_IF_NONE = 4.0
_CORRECTIONS = 2
_OUTLYING = 3  # times the median residual


def lower_gram(rows: Tensor, shared: Map, blocks: int = 5) -> Tensor:
    """The lower triangle of rows·rowsᵀ, which is all that Cholesky reads: 60% of the work."""
    count = len(rows)
    gram, size = rows.new_zeros(count, count), math.ceil(count / blocks)
    starts = range(0, count, size)[::-1]  # the widest first, so that the threads end together
    strips = shared(lambda start: rows[start : start + size] @ rows[: start + size].T, starts)
    for start, strip in zip(starts, strips, strict=True):
        gram[start : start + size, : start + size] = strip
    return gram


class DampedSolver:
    """Gives −(JᵀJ + μI)⁻¹Jᵀr = −Jᵀ(JJᵀ + μI)⁻¹r for each row r, factoring whichever matrix is smaller."""

    def __init__(self, jacobian: Tensor, damping: Tensor, shared: Map = map) -> None:
        self.jacobian, self.by_points = jacobian, jacobian.shape[0] <= jacobian.shape[1]
        gram = lower_gram(jacobian if self.by_points else jacobian.T, shared)
        gram.diagonal().add_(damping)
        self.factor, self.failure = torch.linalg.cholesky_ex(gram)

    def _solve(self, rows: Tensor) -> Tensor:
        half = torch.linalg.solve_triangular(self.factor, rows.T, upper=False)
        return torch.linalg.solve_triangular(self.factor.T, half, upper=True).T

    def step(self, residuals: Tensor) -> Tensor:
        if self.by_points:
            return -(self._solve(residuals) @ self.jacobian)
        return -self._solve(residuals @ self.jacobian)


def _softening(residual: Tensor) -> Tensor:
    """Row weights under which a residual far above the usual counts by its size, not its square.

    Conditions that clash at a corner leave some that no network can remove, and those would take all its effort.
    """
    size = residual.abs()
    return (1 + (size / (_OUTLYING * size.median())).nan_to_num(0, 0)).rsqrt()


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
        shared: Map = map,
    ) -> None:
        """The `noisy` loss has a floor that no network can pass. It takes large batches, drawn evenly."""
        self.losses, self.points, self.settings, self.seed, self.noisy = losses, points, settings, seed, noisy
        self.network = network = losses[0].network
        self.shared = shared
        self.importance = network.tensor(np.array([importance[loss.name] for loss in losses]))
        self.is_pde = network.tensor(np.array([loss.equation.interior for loss in losses]), torch.bool)
        self.is_condition = ~self.is_pde & network.tensor(np.array([loss.name != noisy for loss in losses]), torch.bool)
        self.shares = network.tensor(np.array(list(_DAMPING_BY_SHARE)))[:, None]
        factors = [_DAMPING_IF_NONE, *list(_DAMPING_BY_SHARE.values()) * (1 + _CORRECTIONS)]
        self.damping_factors = network.tensor(np.array(factors))
        damping = start.new_full((1,), _FIRST_DAMPING)
        self.state = {"position": start[None].clone(), "damping": damping, "easing": start.new_ones(1)}

    def _loss_weights(self, risks: Tensor) -> Tensor:
        """Eases the PDE's weight while it is met far better than the conditions are.

        A stiff PDE term finds the right family of solutions, but then allows only tiny steps along it.
        """
        easing, weighted = self.state["easing"], self.importance * risks
        balance = easing * (weighted * self.is_pde).sum() / (weighted * self.is_condition).sum() / _EASED_BELOW
        easing.mul_(balance.nan_to_num(1.0).clamp(1e-2, 1e2) ** 0.25).clamp_(1e-3, 1)
        return self.importance * torch.where(self.is_pde, easing, 1)

    def advance(self, first: int, count: int) -> None:
        rng, settings, batches, risks = stream("batches", self.seed, first), self.settings, [], []
        for loss, points in zip(self.losses, self.points, strict=True):
            size = settings.interior if loss.equation.interior or loss.name == self.noisy else settings.edge
            size = min(len(points), round(size * settings.growth(first)))
            pool = rng.choice(len(points), min(len(points), _POOL * size), replace=False)
            points = points[self.network.tensor(pool, torch.int64)]
            # Points with large residuals are drawn more often, which thins the tail that loosens a bound.
            # The earliest of exponential arrival times are a weighted sample without replacement.
            error = loss.residual(self.state["position"], points)[0].abs()
            rates = 1 if loss.name == self.noisy else error + error.mean()
            arrival = self.network.tensor(rng.exponential(size=(count, len(points)))) / rates
            batches.append(points[arrival.topk(size, largest=False, sorted=False).indices])
            risks.append(error.square().mean())
        weighted = zip(self._loss_weights(torch.stack(risks)), (batch.shape[1] for batch in batches), strict=True)
        row_weights = torch.cat([(weight / size).sqrt().expand(size) for weight, size in weighted])
        for step in range(count):
            self.step([batch[step] for batch in batches], row_weights)

    @torch.inference_mode()
    def step(self, batches: list[Tensor], row_weights: Tensor) -> None:
        """Takes the best of its trials, or none, by indexing. So the device never waits for the host."""
        weights, damping = self.state["position"], self.state["damping"]
        pairs = list(zip(self.losses, batches, strict=True))

        def residuals_at(positions: Tensor) -> Tensor:
            return torch.cat([loss.residual(positions, batch) for loss, batch in pairs], dim=1) * row_weights

        jacobian = weights.new_empty(len(row_weights), weights.shape[1])
        blocks = zip(pairs, jacobian.split([len(batch) for batch in batches]), strict=True)
        parts = [loss.jacobian(weights, batch, out) for (loss, batch), out in blocks]
        row_weights = row_weights * torch.cat([_softening(part) for part in parts])
        residual = torch.cat(parts)[None] * row_weights
        solver = DampedSolver(jacobian.mul_(row_weights[:, None]), damping, self.shared)
        velocity = solver.step(residual)
        change = velocity @ jacobian.T
        slope = (residuals_at(weights + _PROBE_STEP * velocity) - residual) / _PROBE_STEP
        trials = [weights + self.shares * velocity + self.shares**2 * solver.step((slope - change) / _PROBE_STEP)]
        reached = [residuals_at(trials[0])]
        for _ in range(_CORRECTIONS):  # back towards the residual that the linear model promised
            trials.append(trials[-1] + solver.step(reached[-1] - residual - self.shares * change))
            reached.append(residuals_at(trials[-1]))
        risks = torch.cat([residual, *reached]).square().sum(1).nan_to_num(math.inf, math.inf)
        best = risks.argmin(0, keepdim=True) * (solver.failure == 0)
        weights.copy_(torch.cat([weights, *trials])[best])
        damping.mul_(self.damping_factors[best]).clamp_(1e-20, 1e12)
