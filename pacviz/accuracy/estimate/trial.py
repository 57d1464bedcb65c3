"""What one resolution finds. Both ways of finding the error give a series of these, and `verdict.py` compares them."""

from collections.abc import Callable
from typing import NamedTuple

from pacviz.common.model import Floats


class Fit(NamedTuple):
    """How well splines met the equations. Residuals are relative to their terms, and fields to their amplitudes."""

    residual: float  # the network's, as a root mean square
    leftover: float  # the same, once the error is taken away
    amplification: float  # the largest ratio of a change in the fields to the change in residual that it makes
    loosest: Floats  # the coordinates at which that change is largest
    is_singular: bool  # whether that change in residual is lost in the solver's rounding


class Trial(NamedTuple):
    """The network's error at one resolution."""

    error: Callable[[Floats], Floats]  # from rows of coordinates to (field, point)
    risks: dict[str, float]  # each equation's mean squared residual for the network, in its own units
    fit: Fit | None = None  # an integrator leaves no residual, so it has none
