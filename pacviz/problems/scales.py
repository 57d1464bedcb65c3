"""Units for a problem, read off its equations. The only labels that count are those that the prior is given.

Each field gets a level and an amplitude from a classical solution, or else from the conditions on it. A loss's scale
is then the squared residual that *trial fields* would leave: random values of the terms, of the size that those imply.
"""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from pacviz.common.errors import InputError
from pacviz.common.model import Floats, Model
from pacviz.problems.classical import ROUGH, ROUNDING, classical_solution, guided_cases
from pacviz.problems.classical.solution import Solution
from pacviz.problems.equation import Equation
from pacviz.problems.expressions import evaluate
from pacviz.problems.problem import DATA, Problem
from pacviz.problems.sampling import sample, sample_region, stream, with_prior_unknowns

_POINTS = 512
_SURVEY_POINTS = 4_096
MAX_FREQUENCY = 15.0
MAX_RESCALING = 1e50  # of a scale in the file over the natural one, either way: beyond it, caps and floors meet


class Scaling(Model):
    """The units in which a problem is trained and bounded."""

    offsets: tuple[float, ...]  # a field is offset + amplitude · network
    amplitudes: tuple[float, ...]
    lengths: tuple[float, ...]  # input gradients are taken along variable/length, for each of the problem's `columns`
    losses: dict[str, float]  # each squared residual is divided by its scale

    def in_own_units(self, raw: Floats) -> Floats:
        """The fields that a network's outputs mean. Both have the fields on their first axis."""
        return (np.array(self.offsets) + np.array(self.amplitudes) * raw.T).T

    def raw(self, fields: Floats) -> Floats:
        """The network's outputs that would mean these fields: the inverse of `in_own_units`."""
        return ((fields.T - np.array(self.offsets)) / np.array(self.amplitudes)).T


def choose_scaling(problem: Problem, labels: Mapping[str, Floats] | None = None) -> Scaling:
    """The units to use: those of `guided_scaling`, overridden by the file's `scales`."""
    natural = natural_scaling(problem) if problem.dimensionless else guided_scaling(problem, labels)
    if problem.dimensionless:
        return Scaling(
            offsets=(0,) * len(problem.fields),
            amplitudes=(1,) * len(problem.fields),
            lengths=(1,) * len(natural.lengths),
            losses=dict.fromkeys(natural.losses, 1.0),
        )
    for name, scale in problem.scales.items():
        if not 1 / MAX_RESCALING < scale / natural.losses[name] < MAX_RESCALING:
            raise InputError(
                f"Scale {name} is {scale:g}, too far from that loss's natural size of {natural.losses[name]:g} to "
                "compute with. Correct it or remove it."
            )
    return natural.replace(losses={**natural.losses, **problem.scales})


def varying_fields(problem: Problem, solution: Solution) -> dict[str, Floats]:
    """The values that a classical solution takes, for each field that it finds to vary."""
    values = solution.at(sample(problem, _SURVEY_POINTS, "scales")).swapaxes(0, 1)
    pairs = zip(problem.fields, values, strict=True)
    return {name: each.ravel() for name, each in pairs if each.std() > ROUNDING * abs(each).max()}


@lru_cache(maxsize=32)
def _rough_values(problem: Problem) -> dict[str, Floats]:
    cases = guided_cases(problem)
    solution = None if cases is None else classical_solution(problem, cases, tolerance=ROUGH)
    return varying_fields(problem, solution) if solution else {}


def guided_scaling(problem: Problem, labels: Mapping[str, Floats] | None = None) -> Scaling:
    """`natural_scaling`, where a field without labels has its size from a classical solution if there is one."""
    labels = labels or {}
    return natural_scaling(
        problem, labels if len(labels) == len(problem.fields) else {**_rough_values(problem), **labels}
    )


@np.errstate(all="ignore")
def natural_scaling(problem: Problem, labels: Mapping[str, Floats] | None = None) -> Scaling:
    """Units in which each field varies by about 1, and each residual is about 1 for fields that ignore it.

    Args:
        labels: Values by field, NaN where not measured. They set its units, since its conditions may be missing.
    """
    levels = np.zeros(len(problem.fields))
    measured_amplitudes = np.zeros(len(problem.fields))
    for field, name in enumerate(problem.fields):
        values = (labels or {}).get(name, np.empty(0))
        values = values[~np.isnan(values)]
        if values.size:
            levels[field] = values.mean()
            measured_amplitudes[field] = 2 * values.std()
        else:
            levels[field] = _level(problem, field)
    amplitudes = np.zeros(len(levels))
    for _ in range(3):  # a nonlinear term's sensitivity depends on the amplitude itself
        amplitudes = _amplitudes(problem, levels, amplitudes, measured_amplitudes)
    amplitudes = np.array([_rounded(amplitude) for amplitude in amplitudes.tolist()])
    levels = np.array(list(map(_rounded_level, levels.tolist(), amplitudes.tolist())))

    sizes: dict[str, Any] = {}
    for equation in problem.by_role:
        size = amplitudes @ _sensitivities(equation, levels, amplitudes)
        sizes[equation.name] = size or amplitudes[list(equation.fields)].max()
    sizes[DATA] = amplitudes[0] if len(amplitudes) == 1 else 1.0  # a system's data loss has the amplitudes inside
    return Scaling(
        offsets=tuple(levels),
        amplitudes=tuple(amplitudes),
        lengths=tuple(np.ptp(problem.domain.ranges, axis=1)),
        losses={name: _rounded(size * size) for name, size in sizes.items()},
    )


def constant_residual(equation: Equation, levels: Sequence[float] | Floats) -> float:
    """An equation's root-mean-square residual when each field is constant at its level."""
    return _rms(evaluate(equation.residual, _trial_values(equation, levels, np.zeros(len(levels)))))


def _rounded(value: float) -> float:
    """To two digits, so that the last digits of a platform's arithmetic change no unit."""
    if not 1e-140 < value < 1e140:
        raise InputError(f"The equations involve sizes of about {value:.0e}, too extreme to square. Change the units.")
    return float(f"{value:.2g}")


def _rounded_level(level: float, amplitude: float) -> float:
    """To the last digit of the amplitude."""
    return round(level, 1 - math.floor(math.log10(amplitude))) + 0.0  # adding 0.0 turns −0 into 0


def _rms(values: Floats | float) -> float:
    """The root mean square, without the points where a trial field leaves the equation's domain, as in √u for u < 0."""
    values = np.atleast_1d(values)
    finite = values[np.isfinite(values)]
    return float(np.hypot.reduce(np.abs(finite) / np.sqrt(finite.size))) if finite.size else 0.0


def _deviations(equation: Equation) -> Floats:
    """Each coordinate's standard deviation over the box."""
    return equation.domain.widths / np.sqrt(12)


def _trial_values(equation: Equation, levels: Any, amplitudes: Any) -> dict[Any, Floats]:
    """Values of the variables and terms, as for fields that vary by `amplitudes` about `levels` across the box."""
    rng = stream("scales")
    even_shares = (np.arange(_POINTS) + 0.5) / _POINTS
    columns = [low + (high - low) * rng.permutation(even_shares) for low, high in equation.domain.ranges]
    columns = list(with_prior_unknowns(equation.domain, np.column_stack(columns)).T)
    if equation.cut_by:
        columns = list(sample_region(equation, _POINTS, "scales").T)
    values: dict[Any, Floats] = dict(zip(equation.columns, columns, strict=True))
    for term in equation.terms:
        size = amplitudes[term.field] / np.prod(_deviations(equation) ** term.order)
        level = 0 if any(term.order) else levels[term.field]
        values[term] = size * rng.uniform(-1, 1, _POINTS) + level
    return values


def _sensitivities(equation: Equation, levels: Floats, amplitudes: Floats) -> Floats:
    """For each field, how far the residual moves when that field changes by 1 across the box."""
    values = _trial_values(equation, levels, amplitudes)
    found = np.zeros(len(levels))
    for term, partial in equation.partials.items():
        found[term.field] += _rms(evaluate(partial, values)) / float(np.prod(_deviations(equation) ** term.order))
    return found


def _level(problem: Problem, field: int) -> float:
    """The mean value that the first condition on this field alone asks of it, or else 0."""
    for equation in problem.by_role:
        if not equation.interior and equation.fields == {field}:
            level = _prescribed_level(equation, field)
            if np.isfinite(level):
                return level
    return 0.0


def _prescribed_level(equation: Equation, field: int) -> float:
    """The mean value that a condition on one field asks of it, by Newton's method. It is NaN if it asks none."""
    values = _trial_values(equation, {field: 0}, {field: 0})
    undifferentiated = [term for term in equation.terms if not any(term.order)]
    level = np.ones(_POINTS)
    for _ in range(30):  # scipy's newton would return its start where a condition asks no level
        values |= dict.fromkeys(undifferentiated, level)
        slope = sum(evaluate(equation.partials[term], values) for term in undifferentiated)
        level = level - np.divide(evaluate(equation.residual, values), slope)
    return float(level.mean()) if np.isfinite(level).all() else np.nan


class _Balance(NamedTuple):
    """What an equation asks of its fields' amplitudes."""

    fields: set[int]
    residual: float  # of constant fields
    sensitivities: Floats


def _amplitudes(problem: Problem, levels: Floats, trial: Floats, measured: Floats) -> Floats:
    """How far each field was `measured` to vary, or else must vary to meet the equations that are on it alone.

    Where those ask nothing, it balances the other terms of the coupled equation that is most sensitive to it.
    """
    balances = [
        _Balance(equation.fields, constant_residual(equation, levels), _sensitivities(equation, levels, trial))
        for equation in problem.by_role
    ]
    floors = 1e-12 * abs(levels)  # below these, an amplitude is the rounding of the level
    found = np.zeros(len(levels))
    for field in range(len(levels)):
        own = [each for each in balances if each.fields == {field} and each.sensitivities[field] > 0]
        needed = [each.residual / each.sensitivities[field] for each in own]
        found[field] = measured[field] or max(needed, default=0.0)
    for _ in levels:  # a chain of couplings takes one pass for each link
        known = np.where(found > floors, found, 0)
        for field in np.flatnonzero(known == 0).tolist():
            coupled = [each for each in balances if len(each.fields) > 1 and each.sensitivities[field] > 0]
            needed = [(each.residual + each.sensitivities @ known) / each.sensitivities[field] for each in coupled]
            found[field] = min((size for size in needed if size > floors[field]), default=0.0)
    fallback = np.where(levels, abs(levels), 1.0)
    return np.where(found > floors, found, fallback)


def natural_frequencies(problem: Problem) -> tuple[float, ...]:
    """How fast the fields should vary along each coordinate, in radians per standard deviation of the coordinate.

    The given functions set a frequency along each axis. The interior equations then carry those in space over to t.
    """
    scaling = natural_scaling(problem)
    found = [1.0] * len(problem.coordinates)
    for equation in problem.equations:
        values = _trial_values(equation, scaling.offsets, np.zeros(len(problem.fields)))
        size = _rms(evaluate(equation.residual, values))
        if size <= 1e-3 * scaling.losses[equation.name] ** 0.5:  # constant fields meet it, so it has no given function
            continue
        for axis, slope in equation.slopes.items():
            if axis < len(found):
                steepness = _rms(evaluate(slope, dict.fromkeys(slope.terms, np.zeros(_POINTS)) | values))
                found[axis] = max(found[axis], steepness / size * _deviations(equation)[axis])
    if problem.domain.time is not None:
        in_time = [_frequency_in_time(each, scaling, found[:-1]) for each in problem.equations if each.interior]
        found[-1] = max(found[-1], *in_time)
    return tuple(_rounded(min(frequency, MAX_FREQUENCY)) for frequency in found)


def _frequency_in_time(equation: Equation, scaling: Scaling, in_space: list[float]) -> float:
    """The frequency at which an equation's highest time derivative balances its terms that have none."""
    values = _trial_values(equation, scaling.offsets, scaling.amplitudes)
    sizes: dict[int, float] = {}  # by the order in time
    for term, partial in equation.partials.items():
        rate = np.prod(np.array([*in_space, 1.0]) ** term.order) / np.prod(_deviations(equation) ** term.order)
        size = _rms(evaluate(partial, values)) * scaling.amplitudes[term.field] * rate
        sizes[term.order[-1]] = sizes.get(term.order[-1], 0) + size
    highest = max(sizes)
    if not (highest and sizes[highest]):
        return 0.0
    return (sizes.get(0, 0) / sizes[highest]) ** (1 / highest)
