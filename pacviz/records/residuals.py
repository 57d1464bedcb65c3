"""What is proved of one network's residuals, in the problem's own units."""

from pacviz.common.model import Model
from pacviz.common.record import Record

NOT_ASKED = "In three or more coordinates the proof takes longer, so it is done only when you ask for proofs."


class ProvedResidual(Model):
    """One equation's residual on its whole region. `why_not` says why a bound is None, or is loose."""

    worst: float | None  # no |residual| is larger
    risk: tuple[float, float] | None  # the mean square, with no cap, lies between
    why_not: str | None
    worst_seen: float  # the largest that was computed, `at` this place
    at: dict[str, float]
    is_spike: bool  # whether that is far beyond what a sample finds


class Residuals(Record):
    """By the name of each equation."""

    equations: dict[str, ProvedResidual]
