"""What a stage tells whoever is waiting for it."""

from collections.abc import Callable

from pacviz.common.model import Model
from pacviz.records.weights import Curve


class Progress(Model):
    stage: str
    done: int = 0
    total: int = 1
    curve: Curve | None = None  # while a network trains
    # Rows along the first coordinate, NaN outside the domain: of its first field, or on a line one for each field.
    preview: list[list[float]] | None = None
    device: str = ""  # in words; empty until a stage has had to run
    usable: bool = False  # the current settings can already be shown


Listener = Callable[[Progress], None]
