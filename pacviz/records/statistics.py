"""What is measured on a network. Each record carries the grids and bin widths that it was made with."""

from functools import cached_property

from pacviz.common.model import Model
from pacviz.common.record import Record, StoredArray, unwritten_if_none
from pacviz.records.histogram import Histogram


class DefaultSigma(Record):
    """The σ that calibration chose."""

    sigma: float


class ConstantRisk(Record):
    """The test risk of a constant network, with no caps."""

    risk: float


class Grids(Model):
    """Where a probe is stored, each on the probe's own scale. Exponents, so that all platforms spell them alike."""

    caps: tuple[float, ...]  # log₂ of a cap over the probe's largest loss
    clips: tuple[float, ...]  # log₂ of a threshold over its largest squared gradient
    rates: tuple[float, ...]  # log₁₀ of λ times (largest − smallest loss)


class ProbeCurves(Model):
    """The cumulant generating function of each probe, which pictures draw. Arrays are (loss, probe, …)."""

    span: StoredArray  # largest − smallest loss, the unit of 1/λ
    mean: StoredArray  # by cap
    shape: StoredArray  # 2Λ(λ)/(λ² Var ℓ), by cap and λ


class Probes(Record):
    """Networks near the prior, on calibration points. Arrays are (loss, probe, …)."""

    grids: Grids
    radius: StoredArray
    peak: StoredArray  # the largest loss
    variance: StoredArray  # by cap
    excess: StoredArray  # the largest 2Λ(λ)/(λ² Var ℓ), by cap
    steepest: StoredArray  # the largest |∇ℓ|²
    clipped: StoredArray  # E min(|∇ℓ|², τ) / steepest, by τ
    curves: ProbeCurves | None


class Steepest(Record):
    """The largest |∇ℓ|² of further networks at one distance from the prior. No constant rests on them."""

    largest: StoredArray  # (loss, direction)


class Summary(Model):
    """One loss on m points."""

    m: int
    bins_per_octave: int
    once: StoredArray  # a packed histogram, with one weight draw per point
    averaged: StoredArray | None = None  # the same over many draws, where the points are few
    peak: float
    gradient: float = 0.0  # the mean of |∇ℓ|²
    risk_error: float = 0.0  # Monte Carlo standard errors
    gradient_error: float = 0.0
    single_draw_error: float = 0.0  # of the risk in `once`

    @cached_property
    def histogram(self) -> Histogram:
        """The losses with one weight draw a point."""
        return Histogram.unpack(self.once, self.bins_per_octave)

    @cached_property
    def averaged_histogram(self) -> Histogram:
        """The losses averaged over many draws where there are such, and else with one."""
        return self.histogram if self.averaged is None else Histogram.unpack(self.averaged, self.bins_per_octave)


class Calibration(Record):
    """Each loss on the calibration split, under the prior at one σ."""

    losses: dict[str, Summary]
    broken: list[str]  # losses that were not finite somewhere


class Measurement(Record):
    """A randomised network on the posterior and test splits, at one σ."""

    physics: dict[str, Summary]
    data: dict[int, Summary]  # by m_d
    test: dict[str, Summary]
    broken: list[str]
    relative_l2_error: float | None  # of the centre network's worst field
    error_over_variation: float | None
    # The data loss at every node of a posterior over unknowns, weighted by it. Its peak is that at the best node.
    over_nodes: Summary | None = unwritten_if_none()


class Noiseless(Record):
    """The prior's centre, as it was trained."""

    calibration: Calibration
    measurement: Measurement


class Maps(Record):
    """The centre network on a grid. Arrays are (field or interior equation, …), with the coordinates in reverse order.

    They are NaN outside the domain, outside an equation's own region, and for a field with no exact solution.
    """

    predicted: StoredArray  # the raw output, before `Scaling`
    error: StoredArray | None
    residual: StoredArray


class Spread(Record):
    """The standard deviation of each field over weight draws, as `largest` times a grid like that of `Maps`."""

    largest: float
    relative: StoredArray


class Baseline(Record):
    """The test risks of a network that was trained on all the points, with no prior and no bound."""

    steps: int
    test_risks: dict[str, float]


class Outcome(Record):
    """All that a table needs of a posterior, so that its weights need not be kept."""

    at_posterior: dict[str, StoredArray]  # the fields of `gaps.Statistics`
    at_prior: dict[str, StoredArray]
    test_risks: dict[str, float]  # uncapped
    test_risk: float  # capped
