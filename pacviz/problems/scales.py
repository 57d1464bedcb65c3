"""Units for a problem, read off its equations. No label is used, but for those that are given to the prior."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pacviz.common.errors import InputError
from pacviz.common.model import Floats, Model
from pacviz.problems.equation import Equation
from pacviz.problems.expressions import evaluate
from pacviz.problems.problem import DATA, Problem
from pacviz.problems.sampling import sample_region, stream

_POINTS = 512
MAX_FREQUENCY = 15.0
MAX_RESCALING = 1e50  # of a scale in the file over the natural one, either way: beyond it, caps and floors meet


class Scaling(Model):
    """The units in which a problem is trained and bounded."""

    offsets: tuple[float, ...]  # a field is offset + amplitude · network
    amplitudes: tuple[float, ...]
    lengths: tuple[float, ...]  # input gradients are taken along variable/length, for each of the problem's `columns`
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


def _spreads(equation: Equation) -> Floats:
    return np.ptp(equation.domain.box, axis=1) / np.sqrt(12)


def _trial_fields(equation: Equation, levels: Any, amplitudes: Any) -> dict[Any, Floats]:
    """Random values of the terms, as for fields that vary by `amplitudes` about `levels` across the box."""
    rng, evenly = stream("scales"), (np.arange(_POINTS) + 0.5) / _POINTS
    columns = [low + (high - low) * rng.permutation(evenly) for low, high in equation.domain.ranges]
    if equation.cut_by:
        columns = list(sample_region(equation, _POINTS, "scales").T)
    values: dict[Any, Floats] = dict(zip(equation.columns, columns, strict=True))
    for term in equation.terms:
        size = amplitudes[term.field] / np.prod(_spreads(equation) ** term.order)
        values[term] = size * rng.uniform(-1, 1, _POINTS) + (0 if any(term.order) else levels[term.field])
    return values


def constant_residual(equation: Equation, levels: Sequence[float] | Floats) -> float:
    """The root-mean-square residual of constant fields."""
    return _rms(evaluate(equation.residual, _trial_fields(equation, levels, np.zeros(len(levels)))))


def _sensitivities(equation: Equation, levels: Floats, amplitudes: Floats) -> Floats:
    """For each field, how far the residual moves when that field changes by 1 across the box."""
    values, found = _trial_fields(equation, levels, amplitudes), np.zeros(len(levels))
    for term, partial in equation.partials.items():
        found[term.field] += _rms(evaluate(partial, values)) / float(np.prod(_spreads(equation) ** term.order))
    return found


def _prescribed_level(equation: Equation, field: int) -> float:
    """The mean value that a condition on one field asks of it, by Newton's method; NaN if it asks none."""
    level, values = np.ones(_POINTS), _trial_fields(equation, {field: 0}, {field: 0})
    undifferentiated = [term for term in equation.terms if not any(term.order)]
    for _ in range(30):  # scipy's newton would return its start where a condition asks no level
        values |= dict.fromkeys(undifferentiated, level)
        slope = sum(evaluate(equation.partials[term], values) for term in undifferentiated)
        with np.errstate(all="ignore"):
            level = level - np.divide(evaluate(equation.residual, values), slope)
    return float(level.mean()) if np.isfinite(level).all() else np.nan


def _level(problem: Problem, field: int) -> float:
    conditions = (e for e in problem.by_role if not e.interior and e.fields == {field})
    return next((level for e in conditions if np.isfinite(level := _prescribed_level(e, field))), 0.0)


def _amplitudes(problem: Problem, levels: Floats, trial: Floats, measured: Floats) -> Floats:
    """How far each field was `measured` to vary, or else must vary to meet the equations that are on it alone.

    Where those ask nothing, it balances the other terms of the coupled equation that is most sensitive to it.
    """
    rows = [(e, constant_residual(e, levels), _sensitivities(e, levels, trial)) for e in problem.by_role]
    found, floors = np.zeros(len(levels)), 1e-12 * abs(levels)
    for field in range(len(levels)):
        needed = [left / moves[field] for e, left, moves in rows if e.fields == {field} and moves[field] > 0]
        found[field] = measured[field] or max(needed, default=0.0)
    for _ in levels:  # a chain of couplings takes one pass a link
        known = np.where(found > floors, found, 0)
        for field in np.flatnonzero(known == 0).tolist():
            coupled = [(left, moves) for e, left, moves in rows if len(e.fields) > 1 and moves[field] > 0]
            needed = [(left + moves @ known) / moves[field] for left, moves in coupled]
            found[field] = min((size for size in needed if size > floors[field]), default=0.0)
    return np.where(found > floors, found, np.where(levels, abs(levels), 1.0))


def _rounded(value: float) -> float:
    if not 1e-140 < value < 1e140:
        raise InputError(f"The equations involve sizes of about {value:.0e}, too extreme to square. Change the units.")
    return float(f"{value:.2g}")


@np.errstate(all="ignore")
def natural_scaling(problem: Problem, labels: Mapping[str, Floats] | None = None) -> Scaling:
    """Units in which each field varies by about 1, and each residual is about 1 for fields that ignore it.

    A field with `labels` takes their level and spread, since the conditions that would set those may be missing.
    """
    seen = {problem.fields.index(name): values for name, values in (labels or {}).items()}
    levels = np.array([seen[k].mean() if k in seen else _level(problem, k) for k in range(len(problem.fields))])
    spreads = np.array([2 * seen[k].std() if k in seen else 0.0 for k in range(len(levels))])
    amplitudes = np.zeros(len(levels))
    for _ in range(3):  # a nonlinear term's sensitivity depends on the amplitude itself
        amplitudes = _amplitudes(problem, levels, amplitudes, spreads)
    amplitudes = np.array([_rounded(amplitude) for amplitude in amplitudes.tolist()])
    pairs = zip(levels.tolist(), amplitudes.tolist(), strict=True)
    levels = np.array([round(level, 1 - math.floor(math.log10(size))) + 0.0 for level, size in pairs])  # never −0
    sizes: dict[str, Any] = {
        e.name: amplitudes @ _sensitivities(e, levels, amplitudes) or amplitudes[list(e.fields)].max()
        for e in problem.by_role
    }
    sizes[DATA] = amplitudes[0] if len(amplitudes) == 1 else 1.0  # a system's has each field's amplitude inside
    return Scaling(
        offsets=tuple(levels),
        amplitudes=tuple(amplitudes),
        lengths=tuple(np.ptp(problem.domain.ranges, axis=1)),
        losses={name: _rounded(size * size) for name, size in sizes.items()},
    )


def choose_scaling(problem: Problem, labels: Mapping[str, Floats] | None = None) -> Scaling:
    """The natural units, overridden by the file's `scales`."""
    natural, count = natural_scaling(problem, labels), len(problem.fields)
    if problem.dimensionless:
        losses, lengths = dict.fromkeys(natural.losses, 1.0), (1,) * len(natural.lengths)
        return Scaling(offsets=(0,) * count, amplitudes=(1,) * count, lengths=lengths, losses=losses)
    for name, scale in problem.scales.items():
        if not 1 / MAX_RESCALING < scale / natural.losses[name] < MAX_RESCALING:
            raise InputError(
                f"Scale {name} is {scale:g}, too far from that loss's natural size of {natural.losses[name]:g} to "
                "compute with. Correct it or remove it."
            )
    return natural.replace(losses={**natural.losses, **problem.scales})


def _frequency_in_time(equation: Equation, scaling: Scaling, in_space: list[float]) -> float:
    """That at which the highest time derivative balances the terms that have none."""
    values, spreads = _trial_fields(equation, scaling.offsets, scaling.amplitudes), _spreads(equation)
    by_order: dict[int, float] = {}
    for term, partial in equation.partials.items():
        rate = np.prod(np.array([*in_space, 1.0]) ** term.order) / np.prod(spreads**term.order)
        size = _rms(evaluate(partial, values)) * scaling.amplitudes[term.field] * rate
        by_order[term.order[-1]] = by_order.get(term.order[-1], 0) + size
    highest = max(by_order)
    return (by_order.get(0, 0) / by_order[highest]) ** (1 / highest) if highest and by_order[highest] else 0.0


def natural_frequencies(problem: Problem) -> tuple[float, ...]:
    """How fast the fields should vary along each coordinate, in radians per standard deviation of the coordinate.

    The given functions set a frequency along each axis. The interior equations then carry those in space over to t.
    """
    scaling, found = natural_scaling(problem), [1.0] * len(problem.coordinates)
    for equation in problem.equations:
        values = _trial_fields(equation, scaling.offsets, np.zeros(len(problem.fields)))
        size = _rms(evaluate(equation.residual, values))
        for axis, slope in equation.slopes.items():
            flat = dict.fromkeys(slope.leaves("term"), np.zeros(_POINTS)) | values
            if axis < len(found) and size > 1e-3 * scaling.losses[equation.name] ** 0.5:
                found[axis] = max(found[axis], _rms(evaluate(slope, flat)) / size * _spreads(equation)[axis])
    if problem.domain.time is not None:
        in_time = [_frequency_in_time(e, scaling, found[:-1]) for e in problem.equations if e.interior]
        found[-1] = max(found[-1], *in_time)
    return tuple(_rounded(min(frequency, MAX_FREQUENCY)) for frequency in found)
