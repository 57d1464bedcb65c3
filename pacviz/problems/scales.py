"""Units for a problem, read off its equations. The solution and the observations are never used."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from pacviz.common.errors import InputError
from pacviz.common.model import Floats, Model
from pacviz.problems.expressions import evaluate
from pacviz.problems.problem import DATA, Equation, Problem
from pacviz.problems.sampling import stream

_POINTS = 512
MAX_FREQUENCY = 15.0


class Scaling(Model):
    """The units in which a problem is trained and bounded."""

    offsets: tuple[float, ...]  # a field is offset + amplitude · network
    amplitudes: tuple[float, ...]
    lengths: tuple[float, ...]  # input gradients are taken along coordinate/length
    losses: dict[str, float]  # each squared residual is divided by its scale

    def in_own_units(self, raw: Floats) -> Floats:
        """The network's output, with fields on the first axis."""
        return (np.array(self.offsets) + np.array(self.amplitudes) * raw.T).T

    def raw(self, fields: Floats) -> Floats:
        return ((fields.T - np.array(self.offsets)) / np.array(self.amplitudes)).T


def _rms(values: Floats | float) -> float:
    """Ignores points where a trial field leaves the equation's domain, as in √u for u < 0."""
    finite = np.atleast_1d(values)[np.isfinite(np.atleast_1d(values))]
    return float(np.hypot.reduce(np.abs(finite) / np.sqrt(finite.size))) if finite.size else 0.0


def _spreads(problem: Problem) -> Floats:
    return np.ptp(problem.box, axis=1) / np.sqrt(12)


def _trial_field(problem: Problem, equation: Equation, level: Floats | float, amplitude: float) -> dict[Any, Floats]:
    """Random values of u and its derivatives, as for a field that varies by `amplitude` across the box."""
    rng, evenly = stream("scales"), (np.arange(_POINTS) + 0.5) / _POINTS
    x, t = (low + (high - low) * rng.permutation(evenly) for low, high in problem.box)
    values: dict[Any, Floats] = {"x": x, "t": t}
    for term in equation.terms:
        size = amplitude / np.prod(_spreads(problem) ** term.order)
        values[term] = size * rng.uniform(-1, 1, _POINTS) + (0 if any(term.order) else level)
    return values


def constant_residual(problem: Problem, equation: Equation, levels: Sequence[float]) -> float:
    """The root-mean-square residual of constant fields."""
    return _rms(evaluate(equation.residual, _trial_field(problem, equation, levels[0], 0)))


def _sensitivity(problem: Problem, equation: Equation, level: float, amplitude: float) -> float:
    """How far the residual moves when u changes by 1 across the box."""
    values = _trial_field(problem, equation, level, amplitude)
    return sum(
        _rms(evaluate(partial, values)) / float(np.prod(_spreads(problem) ** term.order))
        for term, partial in equation.partials.items()
    )


def _prescribed_level(problem: Problem, equation: Equation) -> float:
    """The mean value that a condition asks of u, by Newton's method; NaN if it asks none."""
    level = np.ones(_POINTS)
    for _ in range(30):  # scipy's newton would return its start where a condition asks no level
        values = _trial_field(problem, equation, level, 0)
        slope = sum(evaluate(partial, values) for term, partial in equation.partials.items() if not any(term.order))
        with np.errstate(all="ignore"):
            level = level - np.divide(evaluate(equation.residual, values), slope)
    return float(level.mean()) if np.isfinite(level).all() else np.nan


def _rounded(value: float) -> float:
    if not 1e-140 < value < 1e140:
        raise InputError(f"The equations involve sizes of about {value:.0e}, too extreme to square. Change the units.")
    return float(f"{value:.2g}")


def natural_scaling(problem: Problem) -> Scaling:
    """Units in which u varies by about 1, and each residual is about 1 for a field that ignores it."""
    conditions = sorted((e for e in problem.equations if e.role != "PDE"), key=lambda e: e.role != "initial value")
    levels = (_prescribed_level(problem, equation) for equation in conditions)
    level = next((level for level in levels if np.isfinite(level)), 0.0)
    amplitude = 0.0
    for _ in range(3):  # a nonlinear term's sensitivity depends on the amplitude itself
        needed = [
            constant_residual(problem, equation, [level]) / sensitivity
            for equation in problem.equations
            if (sensitivity := _sensitivity(problem, equation, level, amplitude)) > 0
        ]
        amplitude = max(needed, default=0.0)
        if amplitude <= 1e-12 * abs(level):
            amplitude = abs(level) or 1.0
    amplitude = _rounded(amplitude)
    level = round(level, 1 - math.floor(math.log10(amplitude))) + 0.0  # never −0
    sizes = {e.name: amplitude * (_sensitivity(problem, e, level, amplitude) or 1) for e in problem.equations}
    width, duration = np.ptp(problem.box, axis=1)
    return Scaling(
        offsets=(level,),
        amplitudes=(amplitude,),
        lengths=(width, duration),
        losses={name: _rounded(size * size) for name, size in {**sizes, DATA: amplitude}.items()},
    )


def choose_scaling(problem: Problem) -> Scaling:
    """The natural units, overridden by the file's `scales`."""
    natural = natural_scaling(problem)
    if problem.dimensionless:
        return Scaling(offsets=(0,), amplitudes=(1,), lengths=(1, 1), losses=dict.fromkeys(natural.losses, 1.0))
    return natural.replace(losses={**natural.losses, **problem.scales})


def natural_frequencies(problem: Problem) -> tuple[float, float]:
    """How fast u should vary along x and t, in radians per standard deviation of the coordinate.

    The given functions set a frequency along each axis. The PDE then carries the one in x over to t, where its
    highest time derivative must balance its other terms.
    """
    scaling, spreads, found = natural_scaling(problem), _spreads(problem), [1.0, 1.0]
    for equation in problem.equations:
        values = _trial_field(problem, equation, scaling.offsets[0], 0)
        size = _rms(evaluate(equation.residual, values))
        for axis, slope in equation.slopes.items():
            flat = dict.fromkeys(slope.leaves("term"), np.zeros(_POINTS)) | values
            if size > 1e-3 * scaling.losses[equation.name] ** 0.5:
                found[axis] = max(found[axis], _rms(evaluate(slope, flat)) / size * spreads[axis])
    for equation in (equation for equation in problem.equations if equation.role == "PDE"):
        values = _trial_field(problem, equation, scaling.offsets[0], scaling.amplitudes[0])
        sizes = {
            term.order: _rms(evaluate(partial, values)) * found[0] ** term.order[0] / np.prod(spreads**term.order)
            for term, partial in equation.partials.items()
        }
        in_time = max(order[1] for order in sizes)
        if in_time and (leading := sum(size for order, size in sizes.items() if order[1] == in_time)):
            found[1] = max(found[1], (sum(s for order, s in sizes.items() if not order[1]) / leading) ** (1 / in_time))
    in_x, in_t = (_rounded(min(frequency, MAX_FREQUENCY)) for frequency in found)
    return in_x, in_t
