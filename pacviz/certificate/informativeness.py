"""Whether a bound says anything: it must rule out something that its cap, or a network that learnt nothing, allow."""

import bisect
import copy
import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pacviz.bounds.evidence import Evidence, capped_means
from pacviz.bounds.protocol import Bound
from pacviz.common.formatting import number
from pacviz.common.model import Floats
from pacviz.experiments.splits import Split
from pacviz.problems.scales import Scaling
from pacviz.records.histogram import Histogram, pack

# Round numbers from 5 to 30,000, about a fifth apart.
_COUNTS = [5, 6, 8, *(step * 10**power for power in range(4) for step in (10, 12, 15, 20, 25, 30, 40, 50, 60, 80))][:-4]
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


def observations_needed(bound: Bound, evidence: Evidence, constant: ConstantNetwork) -> int | None:
    """About how many observations would make a bound say something, if their losses and the KL were like these.

    It is None if no number would, as when the network or the noise is the cause.
    """

    def would_do(m_d: int) -> bool:
        sample = copy.copy(evidence.sample)
        sample.m = np.append(sample.m[:-1], m_d)
        with_more = replace(evidence, sample=sample, settings=evidence.settings.model_copy(update={"m_d": m_d}))
        return not why_nothing(bound, with_more, bound.value(with_more), constant)

    counts = [count for count in _COUNTS if count > evidence.settings.m_d]
    first = bisect.bisect_left(counts, True, key=would_do)
    return counts[first] if first < len(counts) else None
