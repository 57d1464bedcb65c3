"""A user's network as data: the operations that it was seen to perform. Nothing in it is code."""

from typing import Any, NamedTuple

from pacviz.common.model import Model
from pacviz.common.record import Record, StoredArray

# Beside the names of torch's ATen operators.
INPUT, CONSTANT, LAYER, ITEM = "input", "constant", "layer", "item"


class Step(Model):
    """An argument is a plain value, a list, or one of {"step": index}, {"rows": multiple} and {"dtype": name}."""

    op: str
    args: list[Any] = []
    options: dict[str, Any] = {}


class Layer(NamedTuple):
    inputs: int
    outputs: int
    biased: bool

    @property
    def size(self) -> int:
        return (self.inputs + self.biased) * self.outputs


class Graph(Record):
    """The last step is the output. The layers' weights, which alone get noise, are kept apart in one flat vector."""

    steps: list[Step]
    constants: list[StoredArray]
    layers: list[Layer]
