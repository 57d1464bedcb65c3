"""Fitting a model's unknowns to observations, as positions from 0 to 1 in their ranges."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np
import scipy  # which loads its parts when they are first used

from pacviz.bounds.sign_flips import Linearised
from pacviz.common.errors import NotFiniteError
from pacviz.common.model import Floats
from pacviz.problems.problem import DATA, Problem
from pacviz.problems.sampling import stream
from pacviz.stages.forward_models import Model, Solutions, with_slopes

TOLERANCE = 1e-10
_ROWS_FOR_STARTS = 200
_NUMBERS_AT_ONCE = 2**22  # cases times rows; all at once could take gigabytes
_MOST_EVALUATIONS = 60  # in one descent


@dataclass(frozen=True, eq=False)
class Misfit:
    """A model's errors on some observations."""

    model: Model
    places: Floats  # (row, coordinate)
    labels: Floats  # (measured field, row), with NaN where a field was not measured
    fields: list[int]  # the measured ones, among the problem's
    units: Floats  # that each measured field's errors are divided by

    @classmethod
    def of(cls, model: Model, problem: Problem, rows: Floats, measured: Sequence[str]) -> Self:
        """On rows of the coordinates and the `measured` fields, in units of each field's variation."""
        places, labels = np.hsplit(rows, [len(problem.coordinates)])
        variations = np.ma.masked_invalid(labels).std(0).filled(0)
        fields = [problem.fields.index(name) for name in measured]
        return cls(model, places, labels.T, fields, np.where(variations, variations, 1))

    def some(self, count: int) -> Self:
        """On at most so many rows, which are spread over them all."""
        stride = math.ceil(len(self.places) / count)
        return replace(self, places=self.places[::stride], labels=self.labels[:, ::stride])

    def errors_of(self, solutions: Solutions) -> Floats:
        """The errors as (case, measured field, row), which are 0 where a field was not measured."""
        errors = (solutions(self.places)[:, self.fields] - self.labels) / self.units[:, None]
        return np.where(np.isnan(self.labels), 0.0, errors)

    def batches(self, items: Floats, cases_each: int = 1) -> list[Floats]:
        """The items in parts whose errors fit in memory."""
        count = math.ceil(len(items) * cases_each * len(self.places) / _NUMBERS_AT_ONCE)
        return np.array_split(items, min(count, len(items)))

    def losses(self, positions: Floats) -> Floats:
        """Each row's sum of squared errors, as (case, row)."""
        errors = (self.errors_of(self.model.solve(part)) for part in self.batches(positions))
        return np.concatenate([(part**2).sum(1) for part in errors])

    def _with_slopes(self, position: Floats) -> tuple[Floats, Floats]:
        return with_slopes(lambda positions: self.errors_of(self.model.solve(positions)), position)

    def descend(self, start: Floats, tolerance: float = TOLERANCE) -> Linearised:
        """The fit at the minimum that is reached from `start`, once a step gains less than `tolerance` of the sum."""
        at = lru_cache(maxsize=4)(lambda position: self._with_slopes(np.array(position)))
        size = np.linalg.norm(at(tuple(start))[0]) or 1.0  # the solver's tolerance on the gradient is absolute
        if not np.isfinite(size):
            raise NotFiniteError([DATA])
        best = scipy.optimize.least_squares(
            lambda position: at(tuple(position))[0].ravel() / size,
            start,
            lambda position: np.nan_to_num(at(tuple(position))[1]).reshape(len(start), -1).T / size,
            bounds=(0, 1),
            method="dogbox",  # which can end exactly on a range's end
            ftol=tolerance,
            xtol=1e-10,
            gtol=1e-14,
            max_nfev=_MOST_EVALUATIONS,
        ).x
        errors, slopes = at(tuple(best))
        return Linearised(best, errors, np.nan_to_num(slopes), int(np.isfinite(self.labels).sum()))

    def starts(self, unknowns: int) -> Floats:
        """Where to descend from, the best first: the points of an even scatter that beat their neighbours."""
        scatter = scipy.stats.qmc.Sobol(unknowns, seed=stream("starts")).random_base2(min(5 + unknowns, 9))
        risks = np.nan_to_num(self.some(_ROWS_FOR_STARTS).losses(scatter).sum(1), nan=np.inf, posinf=np.inf)
        _, neighbours = scipy.spatial.KDTree(scatter).query(scatter, 2 * unknowns + 1)
        is_best_around = (risks <= risks[neighbours].min(1)) & np.isfinite(risks)
        if not is_best_around.any():
            raise NotFiniteError([DATA])
        return scatter[is_best_around][risks[is_best_around].argsort()]
