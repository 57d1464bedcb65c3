"""What one resolution finds. Both ways of finding the error give a series of these, and `verdict.py` compares them."""

from collections.abc import Callable
from typing import NamedTuple

from pacviz.common.model import Floats

MOST_DRIFT = 1.5  # the factor by which a known amplification may still rise from one trial to the next
_MOST_UNRESOLVED = 0.005  # times the amplification. For a front that is free to move, that product stays over 0.01


class Fit(NamedTuple):
    """How well splines met the equations. Residuals are relative to their terms, and fields to their amplitudes."""

    residual: float  # the network's, as a root mean square
    leftover: float  # the same, once the error is taken away
    unresolved: float  # the leftover when the splines are asked to find the network itself
    amplification: float  # the largest ratio of a change in the fields to the change in residual that it makes
    loosest: Floats  # the coordinates at which that change is largest
    is_singular: bool  # whether that change in residual is lost in the solver's rounding

    @property
    def follows_network(self) -> bool:
        """Whether the splines can follow the network. If not, they cannot tell what moving a front of it would cost."""
        beyond_noise = self.unresolved - 2 * self.leftover  # they follow the network's own error only in part
        return beyond_noise * max(self.amplification, 1) <= _MOST_UNRESOLVED


class Trial(NamedTuple):
    """The network's error at one resolution."""

    error: Callable[[Floats], Floats]  # from rows of coordinates to (field, point)
    risks: dict[str, float]  # each equation's mean squared residual for the network, in its own units
    fit: Fit | None = None  # an integrator leaves no residual, so it has none
