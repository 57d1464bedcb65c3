"""What each stage of the pipeline stores."""

import hashlib
from functools import cached_property
from typing import Literal

from pacviz.common.model import Model, StoredArray
from pacviz.presets import Architecture


class Scaling(Model):
    """The units in which a problem is trained and bounded."""

    offset: float = 0.0  # u = offset + amplitude · network
    amplitude: float = 1.0
    lengths: tuple[float, float] = (1.0, 1.0)  # input gradients are taken along x/length and t/length
    losses: dict[str, float]  # each squared residual is divided by its scale


class Curve(Model):
    """Each loss's risk during training."""

    steps: list[int] = []
    risks: dict[str, list[float]] = {}

    def extended(self, step: int, risks: dict[str, float]) -> "Curve":
        return Curve(
            steps=[*self.steps, step], risks={name: [*self.risks.get(name, []), risk] for name, risk in risks.items()}
        )


Status = Literal["converged", "not converged", "diverged"]


class Prior(Model):
    weights: StoredArray
    network: Architecture
    scaling: Scaling
    status: Status
    curve: Curve


class Checkpoint(Model):
    """An optimiser's whole state, from which it resumes exactly."""

    start: int  # which of the racing starts this is
    step: int
    state: dict[str, StoredArray]
    curve: Curve


class DefaultSigma(Model):
    sigma: float


class Posterior(Model):
    offset: StoredArray  # z = (θρ − θπ)/σ
    skipped_steps: int  # whose gradient was not finite

    @cached_property
    def kl(self) -> float:
        """KL(ρ‖π) = |z|²/2 for Gaussians of equal variance."""
        return float((self.offset.astype(float) ** 2).sum() / 2)


class ProbeCurves(Model):
    span: StoredArray  # largest − smallest loss, the unit of 1/λ
    mean: StoredArray  # by cap
    shape: StoredArray  # 2Λ(λ)/(λ² Var ℓ), by cap and λ


class Probes(Model):
    """Networks near the prior, on calibration points. Arrays are (loss, probe, …) on the grids of `constants`."""

    radius: StoredArray
    peak: StoredArray  # the largest loss
    variance: StoredArray  # by cap
    excess: StoredArray  # the largest 2Λ(λ)/(λ² Var ℓ), by cap
    steepest: StoredArray  # the largest |∇ℓ|²
    clipped: StoredArray  # E min(|∇ℓ|², τ) / steepest, by τ
    curves: ProbeCurves | None


class Summary(Model):
    """One loss on m points, under weight noise."""

    m: int
    once: StoredArray  # a packed histogram, with one weight draw per point
    averaged: StoredArray | None = None  # the same over many draws, where the points are few
    peak: float
    gradient: float = 0.0  # the mean of |∇ℓ|²
    risk_error: float = 0.0  # Monte Carlo standard errors
    gradient_error: float = 0.0
    single_draw_error: float = 0.0  # of the risk in `once`


class Calibration(Model):
    losses: dict[str, Summary]
    broken: list[str]  # losses that were not finite somewhere


class Measurement(Model):
    """A randomised network on the posterior and test splits, at one σ."""

    physics: dict[str, Summary]
    data: dict[int, Summary]  # by m_d
    test: dict[str, Summary]
    broken: list[str]
    relative_l2_error: float | None  # of the centre network
    error_over_variation: float | None


class Maps(Model):
    """The centre network on a grid, as (t, x)."""

    predicted: StoredArray  # the raw output, before `Scaling`
    error: StoredArray | None
    residual: StoredArray


class Spread(Model):
    """The standard deviation of u over weight draws, as `largest` times a (t, x) grid."""

    largest: float
    relative: StoredArray


class Observations(Model):
    name: str
    rows: StoredArray  # (x, t, u)
    warnings: list[str] = []

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.rows.tobytes()).hexdigest()[:24]


class Attempt(Model):
    """One use of a fresh posterior split."""

    problem: str  # a key of the equations and labels
    rows: str | None  # the observations whose reserve it spent
    salt: str
    delta: float


class Reference(Model):
    """The test risk of a constant network: a bound above it says nothing."""

    risk: float


class Baseline(Model):
    steps: int
    test_risks: dict[str, float]


class Outcome(Model):
    """All that a table needs of a posterior, so that its weights need not be kept."""

    at_posterior: dict[str, StoredArray]  # the fields of `formulas.Statistics`
    at_prior: dict[str, StoredArray]
    test_risks: dict[str, float]  # uncapped
    test_risk: float  # capped
