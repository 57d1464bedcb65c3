"""Finding a barrier: the smallest correction to a network that gives every inequality its sign, with a margin.

This works on samples, and proves nothing. It is a quadratic programme with a thousand unknowns and fifty thousand
constraints. scipy has no solver that can use their structure, so this is Mehrotra's interior-point method.
"""

import math
from collections.abc import Sequence
from functools import reduce

import numpy as np
from scipy import linalg

from pacviz.accuracy.circuit import Circuit
from pacviz.accuracy.proof.features import Gaussians
from pacviz.accuracy.proof.samples import Samples
from pacviz.common.model import Floats
from pacviz.problems.equation import Equation
from pacviz.problems.scales import Scaling

_STEPS = 60
_FIRST_SLACK = 1e3  # in margins. The method stalls if it starts below the slacks at a shock.
_SHORTFALL = 0.2  # a barrier may fall short of a margin by this share of it
_RIDGE = 1e-4


class Search:
    """The search for both barriers in one basis."""

    def __init__(
        self, inequalities: Sequence[Equation], scaling: Scaling, network: Circuit, basis: Sequence[Gaussians]
    ) -> None:
        self.network, self.basis = network, basis
        self.samples = [Samples(each, network, basis) for each in inequalities]
        # A condition that is met exactly still needs a margin, above rounding and in proportion to the others'.
        scales = [math.sqrt(scaling.losses[each.name]) for each in inequalities]
        typical = max(each.size.mean() / scale for each, scale in zip(self.samples, scales, strict=True))
        for each, scale in zip(self.samples, scales, strict=True):
            each.margin += scale * max(1e-3 * typical, 1e-10)
        # What is minimised is the correction's mean square, and a little of each term's, so that they do not cancel.
        tables = [each.values(each.places(8 * len(each.knots)), 0) for each in basis]
        self._objective = reduce(np.kron, [table.T @ table / len(table) for table in tables])
        self._objective += _RIDGE * np.diag(self._objective.diagonal())

    def insist(self, equation: Equation, points: Floats) -> None:
        """Adds points at which a barrier failed this inequality."""
        first = next(each for each in self.samples if each.equation is equation)
        self.samples.append(Samples(equation, self.network, self.basis, points))
        self.samples[-1].margin += 2 * first.margin.min()

    def _parts(self, values: Floats) -> list[tuple[Samples, Floats]]:
        ends = np.cumsum([len(each.points) for each in self.samples])
        return list(zip(self.samples, np.split(values, ends[:-1]), strict=True))

    def _excess(self, weights: Floats, side: int) -> Floats:
        """By how many margins each inequality passes its margin. Each is linearised there."""
        return np.concatenate([each.linearise(weights, side) for each in self.samples]) - 1

    def _factorised(self, objective: Floats, emphasis: Floats) -> tuple[Floats, bool]:
        matrix = objective + sum(each.gram(part) for each, part in self._parts(emphasis))
        matrix[np.diag_indices_from(matrix)] *= 1 + 1e-12
        return linalg.cho_factor(matrix, overwrite_a=True)

    def _transposed(self, values: Floats) -> Floats:
        return np.sum([each.transposed(part) for each, part in self._parts(values)], axis=0)

    @np.errstate(all="ignore")
    def correction(self, side: int) -> Floats | None:
        """The weights of an upper barrier's correction for a `side` of 1, or of a lower one's for −1, or None."""
        try:
            weights = self._minimised(side)
        except (ValueError, linalg.LinAlgError):  # it overflowed, or left the equation's domain
            return None
        return weights if self._excess(weights, side).min() > -_SHORTFALL else None

    def _minimised(self, side: int) -> Floats:
        weights = np.zeros(len(self._objective))
        excess = self._excess(weights, side)
        slacks, prices = np.full(len(excess), _FIRST_SLACK), np.ones(len(excess))
        # The objective's scale comes from the correction that would raise every inequality by those slacks.
        rough = linalg.cho_solve(self._factorised(0 * self._objective, prices), self._transposed(slacks))
        objective = self._objective * slacks.sum() / (rough @ self._objective @ rough)
        for _ in range(_STEPS):
            gap, size = slacks @ prices, weights @ objective @ weights
            if gap < 0.8 * size:  # the first corrections are far too large to linearise at
                excess = self._excess(weights, side)
            if gap < 0.2 * size and excess.min() > -_SHORTFALL:
                break
            factor = self._factorised(objective, prices / slacks)
            target = np.zeros(len(slacks))
            for _phase in ("predictor", "corrector"):
                pull = (target + prices * (slacks - excess)) / slacks
                move = linalg.cho_solve(factor, self._transposed(pull) - objective @ weights)
                slack_move = np.concatenate([each.times(move) for each in self.samples]) + excess - slacks
                price_move = (target - prices * slack_move) / slacks - prices
                length = 1 / max(1, -(slack_move / slacks).min() / 0.95, -(price_move / prices).min() / 0.95)
                shrinkage = (slacks + length * slack_move) @ (prices + length * price_move) / gap
                target = max(shrinkage**2, 0.05) * gap / len(slacks) - length * slack_move * price_move
            excess += length * (slack_move + slacks - excess)
            weights += length * move
            slacks += length * slack_move
            prices += length * price_move
        return weights
