"""What a classical method finds."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pacviz.common.model import Floats


class Solution(NamedTuple):
    """A problem's fields, for one or more *cases*. A case is a value for each unknown."""

    at: Callable[[Floats], Floats]  # from rows of coordinates to (case, field, point)
    lines: list[Floats]  # for each coordinate, rising values that are close enough to follow the fields
    table: Floats  # the fields on the grid of those lines, as (case, field, *coordinates)
    error: float = np.inf  # an estimate of the worst field's root-mean-square error, over its variation
