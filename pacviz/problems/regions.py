"""Facts about an equation's region that are found by sampling it."""

from functools import lru_cache

import numpy as np

from pacviz.common.errors import InputError
from pacviz.common.formatting import percent
from pacviz.problems.equation import Equation
from pacviz.problems.sampling import in_box, sample_region, stream

SMALLEST_SHARE = 1e-3  # of the box that points are drawn from; below it, rejecting the rest takes too long
_TRIALS = 100_000
_CHORDS = 20_000


def check_region(equation: Equation) -> None:
    """Refuses a region that leaves the box, is empty, or is too small to sample."""
    _check_sites(equation)
    if not equation.cut_by:
        return
    share = equation.holds_at(in_box(equation.domain.ranges, _TRIALS, stream("share"))).mean()
    if share >= SMALLEST_SHARE:
        return
    conditions = " and ".join(f"({condition.text})" for condition in equation.cut_by)
    if equation.at_point:
        raise InputError(f"Equation {equation.name} is at a point outside its region: {conditions} is false there.")
    advice = "For a curved or a very short edge, run along it with a variable under [along]."
    if equation.interior:
        advice = "Correct that, or draw the box closer around it."
    raise InputError(
        f"The region of equation {equation.name} is {'tiny' if share else 'empty'}: {conditions} holds on "
        f"{percent(share)} of what it samples, and {percent(SMALLEST_SHARE)} is needed. {advice}"
    )


def _check_sites(equation: Equation) -> None:
    domain = equation.domain
    points = in_box(domain.ranges, 1_000, stream("sites"))
    points = points[equation.holds_at(points)] if equation.along else points[:1]
    for term in equation.terms:
        for axis, places in enumerate(equation.places(term.site, points).T):
            stray = places[domain.outside(axis, places) | np.isnan(places)]
            if stray.size:
                low, high = domain.box[axis]
                raise InputError(
                    f"Equation {equation.name} takes {term.name} at {domain.coordinates[axis]} = {stray[0]:.10g}, "
                    f"outside the domain [{low:.10g}, {high:.10g}]. Its arguments are {', '.join(domain.coordinates)}."
                )


@lru_cache(maxsize=256)
def is_convex(equation: Equation) -> bool:
    """Whether an equation's region is convex in its sampled variables, judged by a point on each of many chords."""
    if not equation.cut_by:
        return True
    first, second = sample_region(equation, 2 * _CHORDS, "chords").reshape(2, _CHORDS, -1)
    shares = stream("chords").random((_CHORDS, 1))
    return bool(equation.holds_at(first + shares * (second - first)).all())
