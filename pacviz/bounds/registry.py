"""Every bound, in the order in which they are listed. Their colours go by that order, so add a new one last."""

from pacviz.bounds.capped import CAPPED
from pacviz.bounds.gibbs import GIBBS
from pacviz.bounds.gradient import GRADIENT_BOUNDS
from pacviz.bounds.held_out import HELD_OUT
from pacviz.bounds.protocol import Bound
from pacviz.common.errors import unknown

_ALL: list[Bound] = [
    CAPPED,
    *GRADIENT_BOUNDS,
    HELD_OUT,
    GIBBS,
]
BOUNDS = {bound.name: bound for bound in _ALL}


def bound_named(name: str) -> Bound:
    """The bound with this name. An unknown name raises an `InputError` that lists the known ones."""
    if name not in BOUNDS:
        raise unknown("bound", name, BOUNDS)
    return BOUNDS[name]
