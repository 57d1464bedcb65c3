"""How observations differ from the network that was trained on the equations."""

from typing import Literal

from pacviz.common.model import Model
from pacviz.common.record import Record


class Misfit(Model):
    """How one field's observations differ from the network.

    With the pattern "offset", "factor" or "both", an observation is about offset + factor · prediction. "structure" is
    any other difference that noise does not explain.
    """

    pattern: Literal["none", "offset", "factor", "both", "structure"]
    offset: float = 0.0
    factor: float = 1.0
    size: float  # the root-mean-square difference, in the field's own units
    noise: float  # the part of that which neighbouring observations do not share
    furthest: float | None = None  # the largest outlier, if any lay so far from the rest that it was left out


class Misfits(Record):
    """The misfit of each field that has at least two observations."""

    fields: dict[str, Misfit]

    @property
    def disagree(self) -> bool:
        """Whether the observations differ from the network by more than noise."""
        return any(misfit.pattern != "none" for misfit in self.fields.values())
