"""A user's network as data: the operations that it was seen to perform. Nothing in it is code."""

from typing import Any, NamedTuple

from pydantic import Field, NonNegativeInt

from pacviz.common.model import Model
from pacviz.common.record import Record, StoredArray

# Any other step is named after one of torch's ATen operators.
INPUT = "input"  # the points
CONSTANT = "constant"  # its arguments are an index into `constants`, and a shape
LAYER = "layer"  # its arguments are the layer's input, and an index into `layers`
ITEM = "item"  # one of the several results of an earlier step
MAX_STEPS = 20_000


class Step(Model):
    """One operation, with its positional arguments and its options by name.

    An argument is a plain value, a list of arguments, or one of these:
    {"step": index} for an earlier step's result, {"rows": n} for n times the number of points, and {"dtype": name}.
    """

    op: str
    args: list[Any] = []
    options: dict[str, Any] = {}


class Layer(NamedTuple):
    """The shape of a linear layer whose weights get noise."""

    inputs: NonNegativeInt
    outputs: NonNegativeInt
    biased: bool

    @property
    def size(self) -> int:
        return (self.inputs + self.biased) * self.outputs


class Graph(Record):
    """Steps in order, of which the last gives the output. The layers' weights are kept apart, in one flat vector."""

    steps: list[Step] = Field(min_length=1, max_length=MAX_STEPS)
    constants: list[StoredArray]
    layers: list[Layer]
