"""Two solvers for sparse least squares. Each finds the x for which A·x is nearest to a target.

Both add a ridge to AᵀA, about as large as their rounding, so whatever A leaves free stays near zero.
"""

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import splu

from pacviz.common.model import Floats

_MOST_ENTRIES = 4e7  # in a band


class TooWideError(Exception):
    """The band of AᵀA would not fit in memory, because a row joins columns that are far apart."""


def _ridge(matrix: sparse.csr_array, share: float) -> Floats:
    """A share of the diagonal of AᵀA, and a little more, so that an empty column has some too."""
    diagonal = np.bincount(matrix.indices, matrix.data**2, matrix.shape[1])
    return share * (diagonal + 1e-20 * (diagonal.max() or 1))


def _normal_band(matrix: sparse.csr_array, tiles: Floats) -> Floats:
    """AᵀA as (column, diagonal). The rows of one tile share most of their columns, so their product is a dense one."""
    size = matrix.shape[1]
    starts = matrix.indptr[:-1][np.diff(matrix.indptr) > 0]
    spans = np.maximum.reduceat(matrix.indices, starts) - np.minimum.reduceat(matrix.indices, starts)
    below = int(spans.max(initial=0))
    if size * below > _MOST_ENTRIES:
        raise TooWideError
    band = np.zeros(size * (below + 1))
    order = np.argsort(tiles, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(tiles[order])) + 1):
        part = matrix[rows]
        is_used = np.bincount(part.indices, minlength=size) > 0
        used = np.flatnonzero(is_used)
        renumbered = (is_used.cumsum() - 1)[part.indices]
        dense = sparse.csr_array((part.data, renumbered, part.indptr), (len(rows), len(used))).toarray()
        product = dense.T @ dense
        is_stored = (product != 0) & (used[:, None] <= used)
        band[(below * used[:, None] + used)[is_stored]] += product[is_stored]
    return band.reshape(size, below + 1)


class Cholesky:
    """Factorises AᵀA as a band. That is fast, but it squares the condition number, which must stay under about 1e7."""

    def __init__(self, matrix: sparse.csr_array, tiles: Floats) -> None:
        """`tiles` labels the rows, so that those with one label are near each other."""
        self.matrix = matrix
        for share in (3e-15, 1e-12, 1e-6):  # rounding may outweigh the smaller ones
            self.ridge = _ridge(matrix, share)
            band = _normal_band(matrix, tiles)
            band[:, 0] += self.ridge
            self._factor, failed_at = linalg.lapack.dpbtrf(band.T, lower=True, overwrite_ab=True)
            if not failed_at:
                break

    def inverse(self, vector: Floats) -> Floats:
        """(AᵀA)⁻¹·vector."""
        return linalg.cho_solve_banded((self._factor, True), vector, check_finite=False)

    def solve(self, target: Floats) -> Floats:
        """The best x. Solving again for what is left wins back digits that forming AᵀA loses."""
        found = self.inverse(self.matrix.T @ target)
        return found + self.inverse(self.matrix.T @ (target - self.matrix @ found))


class Augmented:
    """Factorises [[αI, A], [Aᵀ, 0]], which keeps twice as many digits, but is only affordable in one coordinate."""

    _ALPHA = 1e-8

    def __init__(self, matrix: sparse.csr_array) -> None:
        self.matrix = matrix
        self.ridge = _ridge(matrix, 1e-28)
        self._norms = np.sqrt(_ridge(matrix, 1))
        scaled = matrix @ sparse.diags_array(1 / self._norms)
        rows, columns = map(sparse.eye_array, matrix.shape)
        blocks = [[self._ALPHA * rows, scaled], [scaled.T, -1e-28 / self._ALPHA * columns]]
        self._factor = splu(sparse.block_array(blocks, format="csc"))

    def _solve(self, top: Floats, bottom: Floats) -> Floats:
        return self._factor.solve(np.concatenate([top, bottom]))[len(top) :] / self._norms

    def inverse(self, vector: Floats) -> Floats:
        """(AᵀA)⁻¹·vector."""
        return self._solve(np.zeros(self.matrix.shape[0]), -vector / self._norms / self._ALPHA)

    def solve(self, target: Floats) -> Floats:
        """The best x."""
        return self._solve(target, np.zeros(self.matrix.shape[1]))
