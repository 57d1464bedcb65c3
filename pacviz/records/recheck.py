"""What a second test of the estimated constants found, and on which points."""

from pacviz.common.record import unwritten_if_none
from pacviz.records.statistics import Probes


class RecheckedProbes(Probes):
    """Probes in new directions. Those that older runs hold were all measured on the first probes' points."""

    on_new_points: tuple[str, ...] | None = unwritten_if_none()  # names of losses

    def saw_new_points(self, loss: str) -> bool:
        """Whether this loss was rechecked only on points that its constants were not fitted to."""
        return loss in (self.on_new_points or ())
