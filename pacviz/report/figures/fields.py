"""One field of one network on the picture grid: its values, its error, and where it is worst."""

import math
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from pacviz.bounds.protocol import Distribution
from pacviz.certificate.certificate import Certificate
from pacviz.certificate.records import Records
from pacviz.common.errors import MissingError
from pacviz.common.model import Floats
from pacviz.problems.problem import DATA, Problem
from pacviz.problems.sampling import exact_values, grid
from pacviz.records.error_estimate import ErrorEstimate, FieldError

_MOST_DOTS = 200


class Worst(NamedTuple):
    """The grid point at which an error or a residual is largest in size."""

    value: float
    cell: tuple[int, ...]  # its index into the grid, so with the coordinates reversed
    place: tuple[float, ...]  # in the order of the coordinates


def limits_of(*arrays: Floats) -> tuple[float, float]:
    """The least and the greatest finite value, or 0 and 1 if there is none, as on a slice that misses the domain."""
    finite = np.concatenate([array[np.isfinite(array)] for array in arrays])
    return (float(finite.min()), float(finite.max())) if finite.size else (0.0, 1.0)


def place_text(problem: Problem, axis: int, value: float) -> str:
    """A place such as "x = 0.25", to a thousandth of the coordinate's range however far that lies from zero."""
    low, high = problem.box[axis]
    decimals = 3 - math.floor(math.log10(high - low) + 0.5)
    return f"{problem.coordinates[axis]} = {round(value, decimals) + 0.0:.13g}"


class Fields:
    """What the Solution page draws, in the problem's units.

    Arrays have the coordinates in reverse order, and NaN outside the domain. Those whose names start with `all_` have
    a first axis for the problem's fields, and the others are of the chosen field or equation.

    Args:
        weights: The distribution whose centre is pictured.
        field: An index into the problem's fields.
        equation: An index into its interior equations.
        estimate: If it is given, its map is the `error`, in place of the difference from an exact solution.
        posterior: The distribution whose spread is pictured, if that is not `weights`.
    """

    def __init__(
        self,
        records: Records,
        weights: Distribution,
        field: int = 0,
        equation: int = 0,
        estimate: ErrorEstimate | None = None,
        posterior: Distribution | None = None,
    ) -> None:
        maps = records.maps(weights)
        self.records = records
        self.weights = weights
        self.posterior = posterior or weights
        self.setup = records.setup
        self.problem = records.setup.problem
        self.field = field
        self.name = self.problem.fields[field]
        self.equation = [each for each in self.problem.equations if each.interior][equation]
        self.residual = maps.residual[equation]
        self.all_predicted = records.prior.scaling.in_own_units(maps.predicted.astype(float))
        self.predicted = self.all_predicted[field]
        self.error = maps.error[field] if maps.error is not None and self.is_solved(field) else None
        self.estimate: FieldError | None = None
        if estimate and estimate.map:
            self.error = estimate.map.values()[field]
            self.estimate = estimate.fields[self.name]

    def is_solved(self, field: int) -> bool:
        return self.problem.fields[field] in (self.problem.solution or ())

    @cached_property
    def all_exact(self) -> Floats:
        """The exact solution, with NaN for a field that has none."""
        if not self.problem.solution:
            return np.full_like(self.all_predicted, np.nan)
        exact = exact_values(self.problem, grid(self.problem, self.predicted.shape)).reshape(self.all_predicted.shape)
        return np.where(np.isfinite(exact) & np.isfinite(self.all_predicted), exact, np.nan)

    @cached_property
    def limits(self) -> tuple[float, float]:
        """The range of values that the exact and the predicted picture share, on every slice."""
        return limits_of(self.predicted, self.all_exact[self.field])

    @cached_property
    def steps(self) -> list[Floats]:
        """The grid's values of each coordinate."""
        pairs = zip(self.problem.box, self.predicted.shape[::-1], strict=True)
        return [np.linspace(*ends, count) for ends, count in pairs]

    @cached_property
    def _labelled(self) -> tuple[Floats, Floats]:
        """The first few rows of the posterior split that measure this field: their indices, and the rows."""
        count = len(self.problem.coordinates)
        split = self.setup.split("posterior")
        if not (self.setup.most_labels and self.name in split.measured):
            return np.empty(0), np.empty((0, count + 1))
        rows = split.places(DATA)[:, [*range(count), count + split.measured.index(self.name)]]
        indices = np.flatnonzero(~np.isnan(rows[:, -1]))[:_MOST_DOTS]
        return indices, rows[indices]

    def observations(self, m_d: int) -> Floats:
        """Rows of the coordinates and this field: the first few that measure it, among the first `m_d`."""
        indices, rows = self._labelled
        return rows[indices < m_d]

    @cached_property
    def misfit(self) -> Floats:
        """The size of the error or, if that is not known, of the residual."""
        sizes = np.abs(self.residual if self.error is None else self.error)
        return np.where(np.isfinite(sizes), sizes, np.nan)

    @cached_property
    def worst(self) -> Worst | None:
        """Where `misfit` is largest. It is None if a thin domain slips between all the grid's points."""
        if np.isnan(self.misfit).all():
            return None
        signed = self.residual if self.error is None else self.error
        if self.estimate:  # Its map is too coarse to tell which of several cells is the worst.
            at = tuple(self.estimate.at[name] for name in self.problem.coordinates)
            cell = tuple(int(abs(steps - value).argmin()) for steps, value in zip(self.steps, at, strict=True))[::-1]
            return Worst(math.copysign(self.estimate.worst, signed[cell]), cell, at)
        index = tuple(map(int, np.unravel_index(np.nanargmax(self.misfit), self.misfit.shape)))
        place = tuple(float(steps[k]) for steps, k in zip(self.steps, index[::-1], strict=True))
        return Worst(float(signed[index]), index, place)

    def spread(self, sigma: float) -> Floats:
        """The standard deviation over weight draws, on a coarser grid."""
        spread = self.records.spread(self.posterior, sigma)
        return spread.largest * spread.relative[self.field].astype(float)

    @property
    def preview(self) -> Floats:
        """The values that `Progress.preview` shows during training: all fields on a line, or the first on a plane."""
        if self.predicted.ndim == 1:
            return self.all_predicted
        middle_slice = tuple(count // 2 for count in self.predicted.shape[:-2])
        return self.all_predicted[0][middle_slice]


_cached_fields = lru_cache(maxsize=32)(Fields)


def fields_of(records: Records, certificate: Certificate, field: int = 0, equation: int = 0) -> Fields:
    """The pictures of the network that the verdict is about. A field with no exact solution has the estimate's map."""
    problem = certificate.problem
    posterior = certificate.posterior
    estimate = None if problem.fields[field] in (problem.solution or ()) else certificate.accuracy.estimate
    try:
        return _cached_fields(records, posterior.untrained, field, equation, estimate, posterior)
    except MissingError:  # An earlier release stored only the pictures of the posterior's centre.
        return _cached_fields(records, posterior, field, equation, estimate)
