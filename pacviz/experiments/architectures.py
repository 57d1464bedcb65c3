"""The shapes that a network can have, as a recipe and a prior store them.

Every shape tells its `inputs`, `outputs`, `dtype`, `size` (the number of weights that get noise) and `width`.
A stored shape may come from someone else, so each number in it has a limit.
"""

from itertools import pairwise
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, model_serializer, model_validator

from pacviz.common.model import Model
from pacviz.problems.problem import Activation

MIN_WIDTH = 4
MAX_WIDTH = 512
MAX_DEPTH = 6
MAX_WEIGHTS = 10_000_000  # a picture of a network's spread holds dozens of draws of them all

Width = Annotated[int, Field(ge=MIN_WIDTH, le=MAX_WIDTH)]
_Columns = Annotated[int, Field(ge=1, le=32)]


class Perceptron(Model):
    """A multilayer perceptron with `depth` hidden layers of `width` units."""

    width: Width
    depth: int = Field(ge=1, le=MAX_DEPTH)
    activation: Activation | None = None  # None in a recipe, where the problem's hint or a race chooses it
    dtype: Literal["float32", "float64"] = "float64"
    inputs: _Columns = 2
    outputs: _Columns = 1

    @property
    def shapes(self) -> list[tuple[int, int]]:
        """Each layer's numbers of inputs and outputs."""
        return list(pairwise([self.inputs, *[self.width] * self.depth, self.outputs]))

    @property
    def size(self) -> int:
        return sum((inputs + 1) * outputs for inputs, outputs in self.shapes)


class Traced(Model):
    """A network that was traced from a user's module. Its operations are in the prior's graph."""

    dtype: ClassVar[str] = "float64"
    width: Width  # about that of its widest layer, which decides how many points are evaluated at a time
    inputs: _Columns
    outputs: _Columns
    size: int = Field(ge=1, le=MAX_WEIGHTS)

    @model_serializer
    def _as_stored(self) -> dict[str, Any]:
        """A prior's checksum is taken over this spelling, and certificates are seeded from it. It never changes."""
        unused = {"depth": 1, "activation": None, "dtype": self.dtype}
        return {"width": self.width, **unused, "inputs": self.inputs, "outputs": self.outputs, "own_size": self.size}

    @model_validator(mode="before")
    @classmethod
    def _from_stored(cls, values: Any) -> Any:
        match values:
            case {"width": width, "inputs": inputs, "outputs": outputs, "own_size": size}:
                return {"width": width, "inputs": inputs, "outputs": outputs, "size": size}
        return values


Architecture = Perceptron | Traced
