"""Recording what a user's module computes, so that it can be stored and differentiated without its code."""

import operator
import warnings
from collections.abc import Callable
from itertools import count
from typing import Any

import numpy as np
import torch
from torch import Tensor, fx
from torch.fx.experimental.proxy_tensor import make_fx

from pacviz.common.errors import InputError
from pacviz.common.model import Floats
from pacviz.networks.decompositions import decompositions
from pacviz.networks.device import to_numpy
from pacviz.networks.graph_program import PLACEMENT_OPTIONS
from pacviz.networks.graph_rules import is_allowed
from pacviz.records.graph import CONSTANT, INPUT, ITEM, LAYER, Graph, Layer, Step

aten = torch.ops.aten
Function = Callable[[Tensor, dict[str, Tensor]], Tensor]  # of the points, and of the weights and buffers by name
_SLICES = (aten.slice.Tensor, aten.slice_scatter.default)


def trace_size(state: dict[str, Tensor]) -> int:
    """A prime number of rows that no layer's size has as a factor, so that shapes show where the rows are."""
    sizes = {size for tensor in state.values() for size in tensor.shape if size}
    primes = (n for n in count(503) if all(n % k for k in range(2, n)))
    return next(n for n in primes if all(size % n for size in sizes))


def _recorded(function: Function, points: Tensor, state: dict[str, Tensor]) -> fx.GraphModule:
    """A branch on a value is followed the way that it goes here. The caller compares the result at other points."""
    with warnings.catch_warnings(action="ignore"):
        # Twice, since writes in place cannot be removed from around a custom autograd function.
        first = make_fx(lambda at, weights: function(at.clone(), weights), _error_on_data_dependent_ops=False)(
            points, state
        )
        first.graph.eliminate_dead_code()
        first.recompile()
        pure = torch.func.functionalize(lambda *inputs: first(*inputs))
        second: fx.GraphModule = make_fx(pure, decompositions(), _error_on_data_dependent_ops=False)(points, state)
    return second


def _needed(output: fx.Node) -> set[fx.Node]:
    needed, waiting = {output}, [output]
    while waiting:
        new = set(waiting.pop().all_input_nodes) - needed
        needed |= new
        waiting += new
    return needed


def _is_masked(node: fx.Node) -> bool:
    indexes = node.target in (aten.index.Tensor, aten.index_put.default)
    return indexes and any(each.meta["val"].dtype == torch.bool for each in node.all_input_nodes)


class _Writer:
    """Turns torch's graph into ours, and sets apart each linear layer whose weights serve nothing else."""

    def __init__(self, traced: fx.GraphModule, rows: int, state: dict[str, Tensor], learnt: set[str]) -> None:
        self.traced, self.rows, nodes = traced, rows, list(traced.graph.nodes)
        self.points, *given = (node for node in nodes if node.op == "placeholder")
        self.tensors = dict(zip(given, state.values(), strict=True))
        self.learnt = {node for node, name in zip(given, state, strict=True) if name in learnt}
        (self.output,) = nodes[-1].all_input_nodes
        self.needed = _needed(self.output)
        self.moving = {self.points}  # what depends on the points
        self.index: dict[fx.Node, int] = {}
        self.steps: list[Step] = []
        self.constants: list[Floats] = []
        self.layers: list[Layer] = []
        self.weights: list[Floats] = []

    def _users(self, node: fx.Node) -> list[fx.Node]:
        return [user for user in node.users if user in self.needed]

    def _own_weights(self, node: Any) -> Tensor | None:
        """The parameter that a node is, perhaps transposed, if it has one use."""
        if not isinstance(node, fx.Node) or len(self._users(node)) != 1:
            return None
        if node.target == aten.permute.default and (weights := self._own_weights(node.args[0])) is not None:
            return weights.permute(node.args[1])  # type: ignore[arg-type]
        return self.tensors[node] if node in self.learnt else None

    def _layer(self, node: fx.Node) -> fx.Node | None:
        """Writes x @ W, with any bias that is added to it, and returns the node that holds their sum."""
        if node.target != aten.mm.default or node not in self.moving or len(node.meta["val"]) != self.rows:
            return None
        if (matrix := self._own_weights(node.args[1])) is None:
            return None
        (after, *others), parts = self._users(node) or [node], [matrix]
        if not others and after.target == aten.add.Tensor and after.args[0] is node and not after.kwargs:
            bias = self._own_weights(after.args[1])
            parts += [bias] if bias is not None and bias.shape in (matrix.shape[1:], (1, matrix.shape[1])) else []
        self.steps.append(Step(op=LAYER, args=[self._argument(node.args[0]), len(self.layers)]))
        self.layers.append(Layer(matrix.shape[0], matrix.shape[1], len(parts) > 1))
        self.weights += [to_numpy(part).ravel() for part in parts]
        return after if len(parts) > 1 else node

    def _constant(self, node: fx.Node) -> Step:
        tensor = self.tensors[node] if node in self.tensors else getattr(self.traced, str(node.target))
        self.constants.append(to_numpy(tensor))
        return Step(op=CONSTANT, args=[len(self.constants) - 1, list(tensor.shape)])

    def _argument(self, value: Any, is_size: bool = False) -> Any:
        if isinstance(value, fx.Node):
            if value not in self.index:  # a weight, or what is made from weights alone, is written when first used
                self._write(value)
            return {"step": self.index[value]}
        if isinstance(value, list | tuple):
            return [self._argument(item, True) for item in value]
        if isinstance(value, torch.dtype):
            return {"dtype": "float64" if value.is_floating_point else str(value).removeprefix("torch.")}
        if isinstance(value, complex):
            raise InputError("The network computes with complex numbers. Give their two parts as real ones.")
        is_rows = is_size and type(value) is int and value > 0 and value % self.rows == 0
        return {"rows": value // self.rows} if is_rows else value

    def _write(self, node: fx.Node) -> None:
        if node is self.points:
            self.steps.append(Step(op=INPUT))
        elif node.op != "call_function":
            self.steps.append(self._constant(node))
        elif last := self._layer(node):
            node = last
        elif _is_masked(node):
            raise InputError("The network picks entries with a mask, so its shapes vary. Use torch.where instead.")
        elif node.target is operator.getitem or is_allowed(node.target):
            op = ITEM if node.target is operator.getitem else str(node.target).removeprefix("aten.")
            options = {
                name: self._argument(value) for name, value in node.kwargs.items() if name not in PLACEMENT_OPTIONS
            }
            arguments = [self._argument(value, node.target in _SLICES) for value in node.args]
            self.steps.append(Step(op=op, args=arguments, options=options))
        else:
            raise InputError(f"The network uses the operation {node.target}, which pacviz cannot differentiate.")
        self.index[node] = len(self.steps) - 1

    def graph(self) -> tuple[Graph, Floats]:
        for node in self.traced.graph.nodes:  # in the order of the trace, so that no chain of calls grows deep
            if node in self.needed and not self.moving.isdisjoint([node, *node.all_input_nodes]):
                self.moving.add(node)
                if node not in self.index:
                    self._write(node)
        self.steps.append(Step(op="alias.default", args=[self._argument(self.output)]))
        # With no such layer, one idle weight stands in, and noise changes nothing.
        weights = np.concatenate(self.weights) if self.weights else np.zeros(1)
        return Graph(steps=self.steps, constants=self.constants, layers=self.layers), weights


def trace(function: Function, points: Tensor, state: dict[str, Tensor], learnt: set[str]) -> tuple[Graph, Floats]:
    """The graph, and its layers' weights. `points` has `trace_size` rows, and `learnt` names the parameters."""
    return _Writer(_recorded(function, points, state), len(points), state, learnt).graph()
