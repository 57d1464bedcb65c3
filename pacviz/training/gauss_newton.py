"""Damped Gauss-Newton (Levenberg-Marquardt) steps with geodesic acceleration, each on a fresh batch of points."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from pacviz.experiments.recipes import GaussNewton
from pacviz.networks.cores import Map
from pacviz.problems.sampling import stream
from pacviz.training.losses import TrainingLoss

_FIRST_DAMPING = 1e-2
_EASED_BELOW = 0.01  # of the conditions' weighted risk
_CURVATURE_STEP = 0.1  # the share of a step over which its curvature is differenced
_POOL = 10  # points looked at for each that is drawn
# Part of a lightly damped step gains more than all of a heavily damped one. So these shares of it are tried, and the
# damping is multiplied according to which did best.
_DAMPING_BY_SHARE = {0.5: 0.3, 0.2: 2.0}
_DAMPING_IF_NONE = 4.0
_CORRECTIONS = 2
_OUTLYING = 3  # times the median residual


def lower_gram(rows: Tensor, parallel_map: Map, strips: int = 5) -> Tensor:
    """The lower triangle of rows·rowsᵀ, which is all that Cholesky reads and takes 60% of the work."""
    count = len(rows)
    gram = rows.new_zeros(count, count)
    height = math.ceil(count / strips)
    starts = range(0, count, height)[::-1]  # the widest first, so that the threads end together
    products = parallel_map(lambda start: rows[start : start + height] @ rows[: start + height].T, starts)
    for start, strip in zip(starts, products, strict=True):
        gram[start : start + height, : start + height] = strip
    return gram


class DampedSolver:
    """Solves the damped normal equations, by factoring whichever of JᵀJ and JJᵀ is smaller."""

    def __init__(self, jacobian: Tensor, damping: Tensor, parallel_map: Map = map) -> None:
        self.jacobian = jacobian
        self._by_points = jacobian.shape[0] <= jacobian.shape[1]
        gram = lower_gram(jacobian if self._by_points else jacobian.T, parallel_map)
        gram.diagonal().add_(damping)
        self._factor, self.failure = torch.linalg.cholesky_ex(gram)

    def _solve(self, rows: Tensor) -> Tensor:
        half = torch.linalg.solve_triangular(self._factor, rows.T, upper=False)
        return torch.linalg.solve_triangular(self._factor.T, half, upper=True).T

    def step(self, residuals: Tensor) -> Tensor:
        """−(JᵀJ + μI)⁻¹Jᵀr = −Jᵀ(JJᵀ + μI)⁻¹r, for each row r."""
        if self._by_points:
            return -(self._solve(residuals) @ self.jacobian)
        return -self._solve(residuals @ self.jacobian)


def _robust_weights(residual: Tensor) -> Tensor:
    """Row weights under which a residual far above the usual counts by its size, not its square.

    Conditions that clash at a corner leave some that no network can remove, and those would take all its effort.
    """
    size = residual.abs()
    return (1 + (size / (_OUTLYING * size.median())).nan_to_num(0, 0)).rsqrt()


@dataclass(eq=False)
class LevenbergMarquardt:
    """The fast preset's optimiser."""

    losses: list[TrainingLoss]
    points: list[Tensor]  # for each loss, those from which its batches are drawn
    start: Tensor
    settings: GaussNewton
    importance: dict[str, float]  # each loss's weight
    seed: int
    noisy: str | None = None  # a loss with a floor that no network can pass. It takes large batches, drawn evenly
    parallel_map: Map = map
    guides: Sequence[TrainingLoss] = ()  # the last of the losses, if they are distances from a guide
    guide_risk: float = 0  # the distance that the guide's own error explains
    least_growth: float = 1  # of the batches
    round_length: int = 10

    def __post_init__(self) -> None:
        losses = self.losses
        self.network = losses[0].network
        tensor = self.network.tensor
        self._importance = tensor(
            np.array([1.0 if loss in self.guides else self.importance[loss.name] for loss in losses])
        )
        self._is_pde = tensor(np.array([loss.equation.interior for loss in losses]), torch.bool)
        self._is_condition = ~self._is_pde & tensor(np.array([loss.name != self.noisy for loss in losses]), torch.bool)
        self._shares = tensor(np.array(list(_DAMPING_BY_SHARE)))[:, None]
        factors_by_trial = list(_DAMPING_BY_SHARE.values()) * (1 + _CORRECTIONS)
        self._damping_factors = tensor(np.array([_DAMPING_IF_NONE, *factors_by_trial]))
        self.state = {
            "position": self.start[None].clone(),
            "damping": self.start.new_full((1,), _FIRST_DAMPING),
            "easing": self.start.new_ones(1),  # a factor on the PDE's weight
        }

    def _loss_weights(self, risks: Tensor) -> Tensor:
        """Eases the PDE's weight while it is met far better than the conditions are.

        A stiff PDE term finds the right family of solutions, but then allows only tiny steps along it.
        """
        if self.guides:
            return self._guided_weights(risks)
        easing = self.state["easing"]
        weighted = self._importance * risks
        balance = easing * (weighted * self._is_pde).sum() / (weighted * self._is_condition).sum() / _EASED_BELOW
        change = balance.nan_to_num(1.0).clamp(1e-2, 1e2) ** 0.25
        easing.mul_(change).clamp_(1e-3, 1)
        return self._importance * torch.where(self._is_pde, easing, 1)

    def _guided_weights(self, risks: Tensor) -> Tensor:
        """No equation outweighs the guide, whose own weight fades as the network comes within the guide's error."""
        count = len(self.guides)
        distance = risks[-count:].sum()
        doubted = distance + self.guide_risk
        weights = torch.fmin(self._importance, doubted / risks)
        weights[-count:] = (distance / doubted).nan_to_num(1.0)
        return weights

    def _draw_batches(
        self, loss: TrainingLoss, points: Tensor, growth: float, count: int, rng: np.random.Generator
    ) -> tuple[Tensor, Tensor]:
        """A batch for each of a round's `count` steps, and the loss's risk on the pool that they were drawn from."""
        is_noisy = loss.name == self.noisy
        fills_domain = loss.equation.interior or is_noisy or loss in self.guides
        first_size = self.settings.interior if fills_domain else self.settings.edge
        size = min(len(points), round(first_size * growth))
        chosen = rng.choice(len(points), min(len(points), _POOL * size), replace=False)
        pool = points[self.network.tensor(chosen, torch.int64)]
        # Points with large residuals are drawn more often, which thins the tail that loosens a bound.
        # The earliest of exponential arrival times are a weighted sample without replacement.
        error = loss.residual(self.state["position"], pool)[0].abs()
        rates = 1 if is_noisy else error + error.mean()
        arrivals = self.network.tensor(rng.exponential(size=(count, len(pool)))) / rates
        return pool[arrivals.topk(size, largest=False, sorted=False).indices], error.square().mean()

    def advance(self, first: int, count: int, is_far: bool = False) -> None:
        """Takes a round of `count` steps, of which the first has the number `first`.

        While the network `is_far` from its guide, the equations would only hold it back. So the guide gets their rows.
        """
        rng = stream("batches", self.seed, first)
        losses = list(self.guides) if is_far else self.losses
        growth = max(self.settings.growth(first), self.least_growth) * (2 if is_far else 1)
        pairs = zip(losses, self.points[-len(losses) :], strict=True)
        batches, risks = zip(*(self._draw_batches(*pair, growth, count, rng) for pair in pairs), strict=True)
        loss_weights = self.start.new_ones(len(losses)) if is_far else self._loss_weights(torch.stack(risks))
        sizes = [batch.shape[1] for batch in batches]
        row_weights = torch.cat(
            [(weight / size).sqrt().expand(size) for weight, size in zip(loss_weights, sizes, strict=True)]
        )
        for step in range(count):
            self.step([batch[step] for batch in batches], row_weights)

    @torch.inference_mode()
    def step(self, batches: list[Tensor], row_weights: Tensor) -> None:
        """Moves to the best of several trial points, or stays. It picks by indexing, so the device never waits."""
        weights = self.state["position"]
        damping = self.state["damping"]
        shares = self._shares
        pairs = list(zip(self.losses[-len(batches) :], batches, strict=True))

        jacobian = weights.new_empty(len(row_weights), weights.shape[1])
        blocks = jacobian.split([len(batch) for batch in batches])
        by_loss = [loss.jacobian(weights, batch, block) for (loss, batch), block in zip(pairs, blocks, strict=True)]
        row_weights = row_weights * torch.cat([_robust_weights(each) for each in by_loss])
        residual = torch.cat(by_loss)[None] * row_weights
        solver = DampedSolver(jacobian.mul_(row_weights[:, None]), damping, self.parallel_map)

        def residuals_at(positions: Tensor) -> Tensor:
            return torch.cat([loss.residual(positions, batch) for loss, batch in pairs], dim=1) * row_weights

        velocity = solver.step(residual)
        linear_change = velocity @ jacobian.T
        slope = (residuals_at(weights + _CURVATURE_STEP * velocity) - residual) / _CURVATURE_STEP
        acceleration = solver.step((slope - linear_change) / _CURVATURE_STEP)
        trials = [weights + shares * velocity + shares**2 * acceleration]
        reached = [residuals_at(trials[0])]
        for _ in range(_CORRECTIONS):  # each moves back towards the residual that the linear model promised
            trials.append(trials[-1] + solver.step(reached[-1] - residual - shares * linear_change))
            reached.append(residuals_at(trials[-1]))

        risks = torch.cat([residual, *reached]).square().sum(1).nan_to_num(math.inf, math.inf)
        best = risks.argmin(0, keepdim=True) * (solver.failure == 0)  # 0 means that it stays
        weights.copy_(torch.cat([weights, *trials])[best])
        damping.mul_(self._damping_factors[best]).clamp_(1e-20, 1e12)
