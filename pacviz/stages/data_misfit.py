"""The stage that asks whether observations and equations disagree, and how. No bound rests on it."""

from typing import Any

import numpy as np
import scipy  # which loads its parts when they are first used

from pacviz.common.model import Floats
from pacviz.experiments.coefficients import beside, centre
from pacviz.networks import measure
from pacviz.records.misfit import Misfit, Misfits
from pacviz.stages.context import Context, Loaded
from pacviz.stages.requests import Compare

CHANCE = 1e-4  # that noise alone passes one test
MATERIAL = 0.02  # of the field's variation; a trained network may be off by less on its own account
MOSTLY, WHOLLY = 0.9, 0.99  # shares of the disagreement that a simple pattern may account for
GROSS = 3  # a factor that no noise in proportion to the signal would give
STRAY = 20  # in units of the usual spread
FEWEST_WITH_STRAYS = 10  # observations; fewer show no usual spread


def _improves(before: float, after: float, added: int, spare: int) -> bool:
    """The F test, on mean squares before and after fitting `added` more numbers."""
    if spare < 1 or after >= before:
        return False
    return not after or bool(scipy.special.fdtrc(added, spare, (before - after) / added / (after / spare)) < CHANCE)


def _beyond_uneven_noise(line: dict[str, Any], predicted: Floats, errors: Floats) -> bool:
    """The Wald test with sandwich (HC3) errors, since noise may grow with the signal, which fools the F test.

    Where a few points decide the fit, as on a narrow pulse, only those count towards its degrees of freedom.
    """
    if not 1 / GROSS < line.get("factor", 1) < GROSS:
        return True
    ones = np.ones_like(predicted)
    columns = {"offset": [ones], "factor": [predicted], "both": [ones, predicted]}[line["pattern"]]
    basis, added = np.linalg.qr(np.column_stack(columns))[0], len(columns)
    leverage, fitted = (basis**2).sum(1), basis.T @ errors
    spare = added**2 / (leverage @ leverage) - added
    if spare <= 0 or leverage.max() >= 1:
        return False
    scores = basis.T * (errors - basis @ fitted) / (1 - leverage)
    rounding = 1e-15 * (errors @ errors + (scores**2).sum()) * np.eye(added)
    statistic = fitted @ np.linalg.solve(scores @ scores.T + rounding, fitted) / added
    return bool(scipy.special.fdtrc(added, spare, statistic) < CHANCE)


def _simplest_line(predicted: Floats, labels: Floats) -> tuple[dict[str, Any], int, Floats]:
    """The better of an offset and a factor, or both where that is far better: with its count, and what it leaves."""

    def remainder(line: dict[str, Any]) -> Floats:
        return labels - line.get("offset", 0) - line.get("factor", 1) * predicted

    def left(line: dict[str, Any]) -> float:
        return float(np.mean(remainder(line) ** 2))

    shift = {"pattern": "offset", "offset": (labels - predicted).mean()}
    scale = {"pattern": "factor", "factor": labels @ predicted / (predicted @ predicted or 1)}
    varying = predicted - predicted.mean()
    slope = varying @ labels / (varying @ varying or 1)
    one, both = min(shift, scale, key=left), {"pattern": "both", "factor": slope}
    both["offset"] = labels.mean() - slope * predicted.mean()
    if left(both) < left(one) / 2 and _improves(left(one), left(both), 1, len(labels) - 2):
        return both, 2, remainder(both)
    return one, 1, remainder(one)


def _strays(predicted: Floats, labels: Floats) -> Floats:
    """Those that lie far from the other labels, and whose errors lie far from the other errors.

    So does the top of a narrow pulse that is in other units, but a line through all the labels accounts for that.
    """
    distances = (abs(values - np.median(values)) for values in (labels, labels - predicted))
    far = [distance > STRAY * max(np.median(distance), predicted.std()) for distance in distances]
    unexplained = abs(_simplest_line(predicted, labels)[2]) > abs(labels - predicted) / 2
    return far[0] & far[1] & unexplained & (len(labels) >= FEWEST_WITH_STRAYS)


def _alike(errors: Floats, nearest: Floats) -> bool:
    """Whether neighbours err alike. With noise alone, each product has mean 0 and is counted at most twice."""
    products = errors * errors[nearest]
    return bool(scipy.special.ndtr(-products.sum() / (np.sqrt(2 * (products**2).sum()) or 1)) < CHANCE)


def misfit_of(places: Floats, predicted: Floats, labels: Floats) -> Misfit:
    """`places` are in a unit box. Noise is whatever differs between nearest neighbours."""
    stray = _strays(predicted, labels)
    found = {"pattern": "none", "furthest": max(labels[stray], key=abs, default=None)}
    places, predicted, labels = places[~stray], predicted[~stray], labels[~stray]
    errors, count = labels - predicted, len(labels)
    pairs = scipy.spatial.KDTree(places).query(places, 2)[1]
    nearest = np.where(pairs[:, 0] == np.arange(count), pairs[:, 1], pairs[:, 0])  # places may repeat
    line, numbers, remainder = _simplest_line(predicted, labels)
    total, left = float(np.mean(errors**2)), float(np.mean(remainder**2))
    noise = min(float(np.mean((errors - errors[nearest]) ** 2) / 2), left)
    if total - noise > (MATERIAL * max(predicted.std(), labels.std())) ** 2:
        needed = WHOLLY if _alike(remainder, nearest) else MOSTLY
        real = _improves(total, left, numbers, count - numbers) and _beyond_uneven_noise(line, predicted, errors)
        if real and total - left >= needed * (total - noise):
            found |= line
        elif _alike(errors, nearest):
            found["pattern"] = "structure"
    return Misfit.checked(found | {"size": total**0.5, "noise": noise**0.5})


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
        fields = measure.fields(loaded.network, loaded.centre, beside(places, unknowns))[0]
        in_unit_box = places / np.ptp(problem.box, axis=1)
        misfits[name] = misfit_of(in_unit_box, fields[problem.fields.index(name)], rows[:, -1])
    return Misfits(fields=misfits)
