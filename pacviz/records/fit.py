"""What some observations say of a problem's unknown coefficients."""

import math
from functools import cached_property

import numpy as np

from pacviz.common.record import Record
from pacviz.experiments.coefficients import Coefficients


class Fit(Record):
    """The posterior over the unknowns, and their least-squares estimate. Each tuple has an entry for each unknown."""

    nodes: tuple[int, ...]  # the prior is uniform on the midpoints of so many cells along each range
    posterior: Coefficients  # ρ, on the nodes where it is above zero
    estimate: tuple[float, ...]  # by least squares, and not tied to a node
    standard_errors: tuple[float | None, ...]  # None where the observations are too few, or do not fix it
    inflation: tuple[float, ...]  # of the estimate's variance, through having to find the other unknowns too

    @property
    def count(self) -> int:
        """K, the number of nodes on which the prior lies."""
        return math.prod(self.nodes)

    @cached_property
    def kl(self) -> float:
        """KL(ρ‖π) = Σ ρ ln(Kρ)."""
        shares = self.posterior.shares
        return max(float(shares @ np.log(self.count * shares)), 0.0)

    @cached_property
    def chi_squared_plus_one(self) -> float:
        """χ²(ρ‖π) + 1 = K Σ ρ²."""
        return float(self.count * (self.posterior.shares**2).sum())
