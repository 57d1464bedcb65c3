"""Confidence sets for a least-squares fit, by sign flips (Csáji, Campi and Weyer, Sign-Perturbed Sums, 2015).

For a candidate c, a group's *score* is the sum over its rows of error × ∂error/∂c, whitened. At the true c the scores
are independent and symmetric if the groups' noises are, so their sum is as likely under any signs. A candidate is kept
unless the length of that sum is among the largest δ of its lengths under all the patterns of signs.

Unknowns are positions from 0 to 1 in their ranges, and z is a step from the best fit in whitened units.
"""

from functools import lru_cache

import numpy as np

from pacviz.common.model import Floats
from pacviz.problems.sampling import stream
from pacviz.records.estimation import LEVELS, MOST_PATTERNS

_MOST_GROUPS = 200  # more are pooled, which keeps them independent and symmetric
_UNRESOLVED = 1e8  # a variance inflation at which only rounding is left
_TIED = 1e-7  # a relative difference that is taken for rounding


class Linearised:
    """A least-squares fit near one position, from its errors as (field, row) and slopes as (unknown, field, row).

    Both are 0 where a row does not measure a field, and `count` is the number of measurements.
    """

    def __init__(self, position: Floats, errors: Floats, slopes: Floats, count: int) -> None:
        self.position = position
        self.errors = errors
        curvature = np.einsum("afr,bfr->ab", slopes, slopes)
        sizes = np.sqrt(np.maximum(curvature.diagonal(), 1e-100))
        ridge = np.eye(len(sizes)) / (1e4 * _UNRESOLVED)  # keeps the inverse finite where the curvature is singular
        axes = np.linalg.inv(np.linalg.cholesky(curvature / np.outer(sizes, sizes) + ridge)).T
        self.inflation = (axes**2).sum(1)  # of each variance, through having to find the other unknowns too
        self.spare = count - len(sizes)
        self.is_resolved = (self.inflation < _UNRESOLVED) & (self.spare > 0)
        self.axes = axes / sizes[:, None]  # takes z to a step in position
        self.whitened = np.einsum("ab,afr->bfr", self.axes, slopes)

    def scores(self, errors: Floats) -> Floats:
        """Each row's score as (..., row, unknown), for errors as (..., field, row)."""
        return np.einsum("afr,...fr->...ra", self.whitened, errors)

    def standard_errors(self, per_position: Floats) -> list[float | None]:
        """The sandwich (HC1) errors, which let each row have a noise of its own, given each unknown's slope."""
        influence = self.scores(self.errors) @ self.axes.T
        variances = (influence**2).sum(0) * (self.spare + len(self.axes)) / max(self.spare, 1)
        pairs = zip(np.sqrt(variances) * per_position, self.is_resolved, strict=True)
        return [error if is_resolved else None for error, is_resolved in pairs]

    def shift(self, sizes: Floats) -> Floats:
        """The most that each unknown moves if the model is wrong by these sizes, given as (field, row)."""
        return (abs(np.einsum("ab,bfr->afr", self.axes, self.whitened)) * sizes).sum((1, 2))


@lru_cache(maxsize=2)
def _patterns(groups: int) -> Floats:
    """Signs as (pattern, group): all there are, or else a random sample. The first flips nothing."""
    if 2 ** (groups - 1) <= MOST_PATTERNS:  # a pattern and its opposite give the same length
        is_flipped = np.arange(2 ** (groups - 1))[:, None] >> np.arange(groups) & 1
    else:
        is_flipped = stream("sign flips").integers(2, size=(MOST_PATTERNS, groups))
        is_flipped[0] = 0
    return 1.0 - 2 * is_flipped


class SignFlips:
    """The test for rows in these groups, which are numbered from 0."""

    def __init__(self, groups: Floats) -> None:
        self.groups = groups % _MOST_GROUPS
        self.signs = _patterns(int(self.groups.max()) + 1)
        self._is_tied = abs(self.signs.sum(1)) == self.signs.shape[1]  # with the unflipped sum, at every candidate

    def sums(self, by_row: Floats) -> Floats:
        """The sum of an array of (row, ...) under each pattern."""
        by_group = np.zeros((self.signs.shape[1], *by_row.shape[1:]))
        np.add.at(by_group, self.groups, by_row)
        return np.tensordot(self.signs, by_group, 1)

    def _by_level(self, reaches: Floats) -> Floats:
        """From how far each pattern's sum stays the longer, to how far more than δ of them do, for each of `LEVELS`."""
        reaches[self._is_tied] = np.inf
        return -np.sort(-reaches, axis=0)[np.floor(LEVELS * len(reaches) + 1e-9).astype(int)]

    def box(self, fit: Linearised) -> Floats:
        """The ends, as (level, 2, unknown), of a box that holds the whole set if the model is linear.

        A pattern's sum is then a + Bz, and the unflipped one is z. The first is the longer on the ellipsoid
        zᵀ(I − B²)z − 2aᵀBz ≤ |a|², whose extent along any unknown is known in closed form.
        """
        gradient = fit.scores(fit.errors).sum(0)  # which is not 0 at the end of a range
        at_best = self.sums(fit.scores(fit.errors - np.tensordot(gradient, fit.whitened, 1)))
        slopes, turns = np.linalg.eigh(self.sums(np.einsum("afr,bfr->rab", fit.whitened, fit.whitened)))
        at_best = np.einsum("pab,pa->pb", turns, at_best)
        axes = fit.axes @ turns  # (pattern, unknown, eigenvector)
        is_open = 1 - slopes**2 < _TIED  # all the rows that fix this direction have one sign
        stretch = 1 / np.where(is_open, np.inf, 1 - slopes**2)
        centres = np.einsum("pab,pb->pa", axes, stretch * slopes * at_best)
        radii = np.sqrt(np.einsum("pab,pb->pa", axes**2, stretch) * (stretch * at_best**2).sum(1, keepdims=True))
        radii[np.einsum("pab,pb->pa", axes**2, is_open) > _TIED * (fit.axes**2).sum(1)] = np.inf
        radii[:, ~fit.is_resolved] = np.inf
        ends = np.stack([-self._by_level(radii - centres), self._by_level(radii + centres)], 1)
        return fit.position - fit.axes @ gradient + ends

    def reach(self, distances: Floats, scores: Floats) -> Floats:
        """How far the set reaches along one path, for each level.

        Args:
            distances: Rising from 0, at which the path was tried. The set is taken to end by the last.
            scores: As (distance, row, unknown).
        """
        lengths = np.linalg.norm(self.sums(scores.swapaxes(0, 1)), axis=2)
        leads = np.nan_to_num(lengths - (1 - _TIED) * lengths[0], nan=0.0)  # with no solution, nothing is ruled out
        patterns = np.arange(len(leads))
        passed = (leads < 0).argmax(1)  # the first distance at which the unflipped sum is the longer
        before = np.maximum(passed - 1, 0)
        fall = leads[patterns, before] - leads[patterns, passed]
        share = leads[patterns, before] / np.where(passed, fall, np.inf)
        reaches = distances[before] + share * (distances[passed] - distances[before])
        return np.minimum(self._by_level(np.where((leads < 0).any(1), reaches, np.inf)), distances[-1])
