"""What a stage tells whoever is waiting for it."""

from collections.abc import Callable

from pacviz.common.model import Model
from pacviz.records.weights import Curve


class Progress(Model):
    """One report: `done` out of `total` units of the work that `stage` names."""

    stage: str  # a title, such as "Training the prior"
    done: int = 0
    total: int = 1
    curve: Curve | None = None  # while a network trains
    # The network's first field on a plane, or with one coordinate a row for each field. It is NaN outside the domain.
    preview: list[list[float]] | None = None
    device: str = ""  # in words; empty until a stage has had to run
    usable: bool = False  # whether the current settings can already be shown


Listener = Callable[[Progress], None]
