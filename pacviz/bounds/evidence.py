"""All that a bound may look at: one distribution of weights, measured, at one choice of settings."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from pacviz.bounds.calibrated import Caps, Constants, calibrated_caps, choose_constants, neighbourhood
from pacviz.bounds.gaps import Statistics
from pacviz.common.errors import NotFiniteError
from pacviz.common.model import Floats
from pacviz.problems.problem import DATA
from pacviz.records.fit import Fit
from pacviz.records.histogram import Histogram
from pacviz.records.statistics import Calibration, Measurement, Probes
from pacviz.settings import Settings


class Sample:
    """The losses on the posterior split, with the first m_d observations. Lists have one item for each loss."""

    def __init__(self, measurement: Measurement, m_d: int) -> None:
        if measurement.broken:
            raise NotFiniteError(measurement.broken)
        self.summaries = measurement.physics | ({DATA: measurement.data[m_d]} if m_d else {})
        self.once = [summary.histogram for summary in self.summaries.values()]  # with one weight draw a point
        self.averaged = [summary.averaged_histogram for summary in self.summaries.values()]
        self.over_nodes = measurement.over_nodes
        self.m = self.column("m")
        self.gradients = self.column("gradient")

    def column(self, name: str) -> Floats:
        """One field of each loss's `Summary`."""
        return np.array([getattr(summary, name) for summary in self.summaries.values()], dtype=float)


sample_of = lru_cache(maxsize=8192)(Sample)
_capped_mean = lru_cache(maxsize=8192)(Histogram.mean)
_capped_mean_square = lru_cache(maxsize=8192)(Histogram.mean_square)


def capped_means(histograms: Iterable[Histogram], caps: Floats) -> Floats:
    """Each loss's mean under its cap."""
    return np.array([_capped_mean(*pair) for pair in zip(histograms, caps.tolist(), strict=True)])


@dataclass(frozen=True, eq=False)
class Evidence:
    """All that a bound may look at. The test split is not here, so no bound can see it.

    Arrays have one entry for each loss, with the data loss last.
    """

    settings: Settings  # with the run's defaults filled in
    stand_in: str  # the loss whose calibration serves for the data loss's, if that is borrowed
    calibration: Calibration
    probes: tuple[Probes, ...]  # out to R; none for a network without noise
    sample: Sample
    prior_sample: Sample
    kl: float = 0.0
    at_points: frozenset[str] = frozenset()  # conditions at one point, whose sample is of weight draws alone
    family: bool = False  # whether a hypothesis includes the values of some unknowns
    fit: Fit | None = None  # what was learnt of them
    log_priors: float = 0.0  # the part of `kl` that pays for choosing the prior among those of a grid of unknowns
    chi_correction: float = 0.0  # as in `Statistics`
    posteriors_compared: int = 1  # picking the best costs δ where the weight draws are inside δ
    separate_caps: bool = False  # as in `Distribution`

    @classmethod
    def of_prior(
        cls,
        settings: Settings,
        stand_in: str,
        calibration: Calibration,
        probes: tuple[Probes, ...],
        found: Measurement,
        at_points: frozenset[str] = frozenset(),
    ) -> "Evidence":
        """The evidence on the prior, which `found` measured. Raises `NotFiniteError` if it can have no bound."""
        if calibration.broken:
            raise NotFiniteError(calibration.broken)
        if probes:
            neighbourhood(calibration, probes)
        sample = sample_of(found, settings.m_d)
        return cls(settings, stand_in, calibration, probes, sample, sample, at_points=at_points)

    def moved(self, found: Measurement, kl: float) -> "Evidence":
        """The evidence on a posterior over the weights, which `found` measured and which adds this KL."""
        return replace(self, sample=sample_of(found, self.settings.m_d), kl=self.kl + kl)

    def learnt(self, fit: Fit | None, noisy: bool = True) -> "Evidence":
        """The same with the KL of a posterior over the unknowns, or without noise that of its best node."""
        if not fit:
            return self
        kl = fit.kl if noisy else math.log(fit.count)
        chi_squared_plus_one = fit.chi_squared_plus_one if noisy else fit.count
        return replace(self, fit=fit, kl=self.kl + kl, chi_correction=math.log(chi_squared_plus_one) / 2 - kl)

    @cached_property
    def rows(self) -> dict[str, int]:
        """For each loss, the index of the calibrated loss whose constants it takes."""
        calibrated = list(self.calibration.losses)
        for_data = self.stand_in if self.settings.borrowed else DATA
        return {name: calibrated.index(for_data if name == DATA else name) for name in self.sample.summaries}

    @cached_property
    def sampled(self) -> list[int]:
        """The indices of the losses that have a sampling error."""
        return [i for i, name in enumerate(self.rows) if name not in self.at_points]

    @cached_property
    def unsampled(self) -> list[int]:
        """The indices of the conditions at one point."""
        return [i for i, name in enumerate(self.rows) if name in self.at_points]

    @cached_property
    def sample_weights(self) -> Floats:
        """m/M, as in the paper's Eq. 4. A condition at one point has no sample, and so no weight."""
        m = np.where([name in self.at_points for name in self.rows], 0, self.sample.m)
        return m / m.sum()

    def _calibrated_caps(self, use_labels: bool) -> Caps:
        return calibrated_caps(self.calibration, self.settings.cap, use_labels, self.separate_caps)

    @cached_property
    def caps(self) -> Floats:
        """The cap B that calibration gives, once for each loss."""
        return np.array(self._calibrated_caps(use_labels=not self.settings.borrowed))[list(self.rows.values())]

    def caps_given(self, data_cap: float) -> Floats:
        """The cap where the observations ask for `data_cap`: the larger of that and the physics' own."""
        physics_caps = self._calibrated_caps(use_labels=False)[: len(self.rows) - 1]
        if self.separate_caps:
            return np.array([*physics_caps, data_cap])
        return np.full(len(self.rows), max(*physics_caps, data_cap))

    def mean_squares(self, caps: Floats) -> Floats:
        """E min(ℓ, B)² for each loss, on calibration points."""
        summaries = list(self.calibration.losses.values())
        pairs = zip(self.rows.values(), caps.tolist(), strict=True)
        return np.array([_capped_mean_square(summaries[row].histogram, cap) for row, cap in pairs])

    @cached_property
    def constants(self) -> Constants:
        near = neighbourhood(self.calibration, self.probes)
        caps = self._calibrated_caps(use_labels=not self.settings.borrowed)
        return choose_constants(near, caps, self.rows, self.sample.m, self.settings, len(self.sampled))

    @cached_property
    def statistics(self) -> Statistics:
        return Statistics(
            delta=np.array([self.settings.delta]),
            kl=np.array([self.kl]),
            m=self.sample.m,
            risk=capped_means(self.sample.averaged, self.caps),
            grad_posterior=self.sample.gradients,
            grad_prior=self.prior_sample.gradients,
            c_sobolev=self.constants.c_sobolev,
            c_poincare=self.constants.c_poincare,
            threshold=self.constants.threshold,
            is_data=np.array([name == DATA for name in self.rows], dtype=float),
            chi_correction=np.array([self.chi_correction]),
            physics_share=np.array([self.settings.physics_share]),
        )
