"""How observations differ from the network that was trained on the equations."""

from typing import Literal

from pacviz.common.model import Model
from pacviz.common.record import Record


class Misfit(Model):
    """One field's. For the three simple patterns, an observation is about offset + factor · prediction."""

    pattern: Literal["none", "offset", "factor", "both", "structure"]
    offset: float = 0.0
    factor: float = 1.0
    size: float  # the root-mean-square difference, in the field's own units
    noise: float  # what is left of it between neighbouring observations
    furthest: float | None = None  # of any observations that lay so far from the rest that they were left out


class Misfits(Record):
    fields: dict[str, Misfit]

    @property
    def disagree(self) -> bool:
        """Whether the observations differ from the network by more than noise."""
        return any(misfit.pattern != "none" for misfit in self.fields.values())
