"""The stage that asks whether observations and equations disagree, and how. No bound rests on it."""

from typing import Literal, NamedTuple

import numpy as np
import scipy  # which loads its parts when they are first used

from pacviz.common.model import Floats
from pacviz.experiments.coefficients import beside, centre
from pacviz.records.misfit import Misfit, Misfits
from pacviz.stages.context import Context, Loaded
from pacviz.stages.requests import Compare

_SIGNIFICANCE = 1e-4  # the chance that noise alone passes one test
_MATERIAL = 0.02  # of the field's variation; a trained network may be off by less on its own account
_MOSTLY = 0.9  # the share of the disagreement that a line must account for
_WHOLLY = 0.99  # the same, if what the line leaves has a pattern too
_GROSS_FACTOR = 3  # no noise in proportion to the signal would give this
_OUTLYING = 20  # in units of the usual spread
_FEWEST_FOR_OUTLIERS = 10  # fewer observations show no usual spread


class _Line(NamedTuple):
    """A fit of the labels as offset + factor · prediction. `pattern` says which of the two were fitted."""

    pattern: Literal["offset", "factor", "both"]
    offset: float = 0.0
    factor: float = 1.0

    def remainder(self, predicted: Floats, labels: Floats) -> Floats:
        return labels - self.offset - self.factor * predicted


def _mean_square(values: Floats) -> float:
    return float(np.mean(values**2))


def _passes_f_test(before: float, after: float, added: int, spare: int) -> bool:
    """Whether fitting `added` more numbers lowers a mean square beyond chance, with `spare` degrees of freedom left."""
    if spare < 1 or after >= before:
        return False
    if not after:
        return True
    statistic = (before - after) / added / (after / spare)
    return bool(scipy.special.fdtrc(added, spare, statistic) < _SIGNIFICANCE)


def _passes_wald_test(line: _Line, predicted: Floats, errors: Floats) -> bool:
    """Whether a line is real by sandwich (HC3) errors. Noise that grows with the signal would fool the F test.

    Where a few points decide the fit, as on a narrow pulse, only those count towards its degrees of freedom.
    """
    if not 1 / _GROSS_FACTOR < line.factor < _GROSS_FACTOR:
        return True
    ones = np.ones_like(predicted)
    columns = {"offset": [ones], "factor": [predicted], "both": [ones, predicted]}[line.pattern]
    added = len(columns)
    basis, _ = np.linalg.qr(np.column_stack(columns))
    leverage = (basis**2).sum(1)
    spare = added**2 / (leverage @ leverage) - added
    if spare <= 0 or leverage.max() >= 1:
        return False
    fitted = basis.T @ errors
    scores = basis.T * (errors - basis @ fitted) / (1 - leverage)
    rounding = 1e-15 * (errors @ errors + (scores**2).sum()) * np.eye(added)
    statistic = fitted @ np.linalg.solve(scores @ scores.T + rounding, fitted) / added
    return bool(scipy.special.fdtrc(added, spare, statistic) < _SIGNIFICANCE)


def _simplest_line(predicted: Floats, labels: Floats) -> _Line:
    """The better of an offset and a factor, or both where that is far better."""

    def unexplained(line: _Line) -> float:
        return _mean_square(line.remainder(predicted, labels))

    offset = _Line("offset", offset=(labels - predicted).mean())
    factor = _Line("factor", factor=labels @ predicted / (predicted @ predicted or 1))
    single = min(offset, factor, key=unexplained)
    varying = predicted - predicted.mean()
    slope = varying @ labels / (varying @ varying or 1)
    both = _Line("both", offset=labels.mean() - slope * predicted.mean(), factor=slope)
    before = unexplained(single)
    after = unexplained(both)
    return both if after < before / 2 and _passes_f_test(before, after, 1, len(labels) - 2) else single


def _is_outlier(predicted: Floats, labels: Floats) -> Floats:
    """Which labels lie far from the other labels, with errors that lie far from the other errors.

    So does the top of a narrow pulse that is in other units, but a line through all the labels accounts for that.
    """

    def is_far(values: Floats) -> Floats:
        distances = abs(values - np.median(values))
        return distances > _OUTLYING * max(np.median(distances), predicted.std())

    if len(labels) < _FEWEST_FOR_OUTLIERS:
        return np.zeros(len(labels), bool)
    errors = labels - predicted
    remainder = _simplest_line(predicted, labels).remainder(predicted, labels)
    return is_far(labels) & is_far(errors) & (abs(remainder) > abs(errors) / 2)


def _nearest_neighbours(places: Floats) -> Floats:
    """For each place, the index of the nearest other one. Where places repeat, its own need not be found first."""
    _, pairs = scipy.spatial.KDTree(places).query(places, 2)
    return np.where(pairs[:, 0] == np.arange(len(places)), pairs[:, 1], pairs[:, 0])


def _neighbours_agree(errors: Floats, nearest: Floats) -> bool:
    """Whether neighbours have like errors. With noise alone, each product has mean 0 and is counted at most twice."""
    products = errors * errors[nearest]
    spread = np.sqrt(2 * (products**2).sum()) or 1
    return bool(scipy.special.ndtr(-products.sum() / spread) < _SIGNIFICANCE)


def misfit_of(places: Floats, predicted: Floats, labels: Floats) -> Misfit:
    """How one field's labels differ from its predictions. Noise is whatever differs between nearest neighbours.

    Args:
        places: The labels' coordinates, scaled to a unit box.
    """
    is_outlier = _is_outlier(predicted, labels)
    furthest = max(labels[is_outlier], key=abs, default=None)
    nearest = _nearest_neighbours(places[~is_outlier])
    predicted = predicted[~is_outlier]
    labels = labels[~is_outlier]

    errors = labels - predicted
    line = _simplest_line(predicted, labels)
    remainder = line.remainder(predicted, labels)
    total = _mean_square(errors)
    unexplained = _mean_square(remainder)
    noise = min(_mean_square(errors - errors[nearest]) / 2, unexplained)
    misfit = Misfit(pattern="none", size=total**0.5, noise=noise**0.5, furthest=furthest)
    if total - noise <= (_MATERIAL * max(predicted.std(), labels.std())) ** 2:
        return misfit

    added = 2 if line.pattern == "both" else 1
    is_real = _passes_f_test(total, unexplained, added, len(labels) - added)
    needed = _WHOLLY if _neighbours_agree(remainder, nearest) else _MOSTLY
    if is_real and _passes_wald_test(line, predicted, errors) and total - unexplained >= needed * (total - noise):
        return misfit.replace(**line._asdict())
    return misfit.replace(pattern="structure") if _neighbours_agree(errors, nearest) else misfit


def compare(request: Compare, context: Context) -> Misfits:
    """How each field's observations differ from the network without noise."""
    problem = request.problem
    loaded = Loaded(request, context)
    unknowns = centre(problem, request.sample.coefficients)
    misfits = {}
    for name, rows in request.sample.rows_by_field().items():
        if len(rows) < 2:  # noise is told from a pattern by comparing neighbours
            continue
        places = rows[:, :-1]
        (predicted,) = loaded.fields(beside(places, unknowns), [name])
        misfits[name] = misfit_of(places / np.ptp(problem.box, axis=1), predicted, rows[:, -1])
    return Misfits(fields=misfits)
