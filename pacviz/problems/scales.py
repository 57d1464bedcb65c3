"""Units for a problem, read off its equations. The solution and the observations are never used."""

from typing import Any

import numpy as np

from pacviz.model import Floats
from pacviz.problems.expressions import evaluate
from pacviz.problems.problem import DATA, Equation, Problem
from pacviz.problems.sampling import sample, stream
from pacviz.records import Scaling

_POINTS = 512


def _rms(values: Floats | float) -> float:
    """Ignores points where a trial field leaves the equation's domain, as in √u for u < 0."""
    finite = np.atleast_1d(values)[np.isfinite(np.atleast_1d(values))]
    return float(np.hypot.reduce(np.abs(finite)) / np.sqrt(finite.size)) if finite.size else 0.0


def _spreads(problem: Problem) -> Floats:
    return np.ptp(problem.box, axis=1) / np.sqrt(12)


def _trial_field(problem: Problem, equation: Equation, level: Floats | float, amplitude: float) -> dict[Any, Floats]:
    """Random values of u and its derivatives, as for a field that varies by `amplitude` across the box."""
    x, t = sample(problem, _POINTS, "scales").T
    rng, values = stream("scales"), dict[Any, Floats](x=x, t=t)
    for term in equation.terms:
        size = amplitude / np.prod(_spreads(problem) ** term.order)
        values[term] = size * rng.uniform(-1, 1, _POINTS) + (0 if any(term.order) else level)
    return values


def constant_residual(problem: Problem, equation: Equation, level: float) -> float:
    """The root-mean-square residual of the constant field u = level."""
    return _rms(evaluate(equation.residual, _trial_field(problem, equation, level, 0)))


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
    for _ in range(30):
        values = _trial_field(problem, equation, level, 0)
        slope = sum(evaluate(partial, values) for term, partial in equation.partials.items() if not any(term.order))
        with np.errstate(all="ignore"):
            level = level - np.divide(evaluate(equation.residual, values), slope)
    return float(level.mean()) if np.isfinite(level).all() else np.nan


def _rounded(value: float) -> float:
    return float(f"{value:.2g}")


def natural_scaling(problem: Problem) -> Scaling:
    """Units in which u varies by about 1, and each residual is about 1 for a field that ignores it."""
    conditions = sorted((e for e in problem.equations if e.role != "PDE"), key=lambda e: e.role != "initial value")
    levels = (_prescribed_level(problem, equation) for equation in conditions)
    level = next((level for level in levels if np.isfinite(level)), 0.0)
    amplitude = 0.0
    for _ in range(3):  # a nonlinear term's sensitivity depends on the amplitude itself
        needed = [
            constant_residual(problem, equation, level) / sensitivity
            for equation in problem.equations
            if (sensitivity := _sensitivity(problem, equation, level, amplitude)) > 0
        ]
        amplitude = max(needed, default=0.0)
        if amplitude <= 1e-12 * abs(level):
            amplitude = abs(level) or 1.0
    amplitude = _rounded(amplitude)
    level = round(level / amplitude, 1) * amplitude
    sizes = {e.name: amplitude * (_sensitivity(problem, e, level, amplitude) or 1) for e in problem.equations}
    width, duration = np.ptp(problem.box, axis=1)
    return Scaling(
        offset=float(f"{level:.14g}"),
        amplitude=amplitude,
        lengths=(width, duration),
        losses={name: _rounded(size * size) for name, size in {**sizes, DATA: amplitude}.items()},
    )


def choose_scaling(problem: Problem) -> Scaling:
    """The natural units, overridden by the file's `scales`."""
    natural = natural_scaling(problem)
    if problem.dimensionless:
        return Scaling(losses=dict.fromkeys(natural.losses, 1.0))
    return natural.replace(losses={**natural.losses, **problem.scales})
