"""What a stage tells whoever is waiting for it."""

from pacviz.common.model import Model
from pacviz.records import Curve


class Progress(Model):
    stage: str
    done: int = 0
    total: int = 1
    curve: Curve | None = None  # while a network trains
    preview: list[list[float]] | None = None  # its u on a small (t, x) grid
    usable: bool = False  # the current settings can already be shown
