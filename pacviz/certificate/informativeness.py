"""Whether a bound says anything: it must rule out something that its cap, or a network that learnt nothing, allow."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from pacviz.bounds.evidence import Evidence, capped_means
from pacviz.bounds.protocol import Bound
from pacviz.common.formatting import number
from pacviz.common.model import Floats
from pacviz.experiments.splits import Split
from pacviz.problems.scales import Scaling
from pacviz.records.histogram import Histogram, pack

_BINS_PER_OCTAVE = 16
_ALL_OCTAVES = 1_000  # a good network's cap lies far below these losses
_ABOVE_ANY_CAP = 1e100  # for a residual that a constant leaves undefined


@dataclass(frozen=True, eq=False)
class ConstantNetwork:
    """A network that learnt nothing: each field stays at its offset. It has no weights, so it needs no stage."""

    name: str  # as an equation, such as "u = 0"
    losses: list[Histogram]  # on the test split

    @classmethod
    def on(cls, test: Split, scaling: Scaling) -> Self:
        with np.errstate(all="ignore"):
            losses = [np.fmin(test.constant_losses(name, scaling), _ABOVE_ANY_CAP) for name in test.losses]
        packed = (pack(each, _BINS_PER_OCTAVE, octaves=_ALL_OCTAVES) for each in losses)
        levels = zip(test.problem.fields, scaling.offsets, strict=True)
        return cls(
            ", ".join(f"{field} = {level:g}" for field, level in levels),
            [Histogram.unpack(each, _BINS_PER_OCTAVE) for each in packed],
        )

    def risk(self, caps: Floats) -> float:
        return float(capped_means(self.losses, caps).sum())

    def why_no_better(self, value: float, caps: Floats) -> str | None:
        """A clause on why a bound with this value and cap says nothing, or None if it says something."""
        if not math.isfinite(value):
            return "it is too large to compute"
        if value >= caps.sum():
            return f"the capped losses cannot add up to more than {number(caps.sum(), 2)}, so any network meets it"
        if value >= (risk := self.risk(caps)):
            return f"the constant {self.name} meets it too, scoring {number(risk, 2)} under the same cap"
        return None


def why_nothing(bound: Bound, evidence: Evidence, value: float, constant: ConstantNetwork) -> str | None:
    """A clause that follows "It says nothing:", or None if the bound says something."""
    caps = bound.caps(evidence)
    data_cap = caps[-1]
    if bound.chooses_cap(evidence) and data_cap <= value < caps.sum():
        data_part = sum(part[-1] for part in bound.parts(evidence))
        if data_part >= data_cap:
            return (
                f"the data loss's part reaches the cap of {number(data_cap, 2)}, which was chosen with these same "
                f"{evidence.settings.m_d:,} observations"
            )
    return constant.why_no_better(value, caps)
