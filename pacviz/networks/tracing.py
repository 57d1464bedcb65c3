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
from pacviz.records.graph import CONSTANT, INPUT, ITEM, LAYER, MAX_STEPS, Graph, Layer, Step

aten = torch.ops.aten
Function = Callable[[Tensor, dict[str, Tensor]], Tensor]  # of the points, and of the weights and buffers by name
_SLICES = (aten.slice.Tensor, aten.slice_scatter.default)


def trace_size(state: dict[str, Tensor]) -> int:
    """How many points to trace with: a prime that divides no layer's size, so that shapes show where the rows are."""
    sizes = {size for tensor in state.values() for size in tensor.shape if size}
    primes = (n for n in count(503) if all(n % k for k in range(2, n)))
    return next(n for n in primes if all(size % n for size in sizes))


def _record(function: Function, points: Tensor, state: dict[str, Tensor]) -> fx.GraphModule:
    """A branch on a value is followed the way that it goes here. The caller compares the result at other points."""
    with warnings.catch_warnings(action="ignore"):
        # It is traced twice, since writes in place cannot be removed from around a custom autograd function.
        tracer = make_fx(lambda at, weights: function(at.clone(), weights), _error_on_data_dependent_ops=False)
        first = tracer(points, state)
        first.graph.eliminate_dead_code()
        first.recompile()
        pure = torch.func.functionalize(lambda *inputs: first(*inputs))
        second: fx.GraphModule = make_fx(pure, decompositions(), _error_on_data_dependent_ops=False)(points, state)
    # Only what leads to the output is kept, and so no assertion or write to a buffer.
    second.graph.eliminate_dead_code(lambda node: node.op in ("placeholder", "output"))
    return second


def _is_masked(node: fx.Node) -> bool:
    indexes = node.target in (aten.index.Tensor, aten.index_put.default)
    return indexes and any(each.meta["val"].dtype == torch.bool for each in node.all_input_nodes)


class _Converter:
    """Turns torch's graph into ours, and sets apart each linear layer whose weights serve nothing else."""

    def __init__(self, traced: fx.GraphModule, rows: int, state: dict[str, Tensor], parameter_names: set[str]) -> None:
        nodes = list(traced.graph.nodes)
        self.traced = traced
        self.rows = rows
        self.points, *state_nodes = (node for node in nodes if node.op == "placeholder")
        self.tensors = dict(zip(state_nodes, state.values(), strict=True))
        self.parameters = {node for node, name in zip(state_nodes, state, strict=True) if name in parameter_names}
        (self.output,) = nodes[-1].all_input_nodes
        self.varying = {self.points}  # the nodes that depend on the points
        self.step_of: dict[fx.Node, int] = {}
        self.steps: list[Step] = []
        self.constants: list[Floats] = []
        self.layers: list[Layer] = []
        self.weights: list[Floats] = []

    def convert(self) -> tuple[Graph, Floats]:
        for node in self.traced.graph.nodes:  # in the order of the trace, so that no chain of calls grows deep
            if node.users and not self.varying.isdisjoint([node, *node.all_input_nodes]):
                self.varying.add(node)
                if node not in self.step_of:
                    self._write(node)
        self.steps.append(Step(op="alias.default", args=[self._argument(self.output)]))
        if len(self.steps) > MAX_STEPS:
            raise InputError(f"The network performs {len(self.steps):,} operations, and pacviz allows {MAX_STEPS:,}.")
        # With no such layer, one idle weight stands in, and noise changes nothing.
        weights = np.concatenate(self.weights) if self.weights else np.zeros(1)
        return Graph(steps=self.steps, constants=self.constants, layers=self.layers), weights

    def _write(self, node: fx.Node) -> None:
        if node is self.points:
            self.steps.append(Step(op=INPUT))
        elif node.op != "call_function":
            self._write_constant(node)
        elif (matrix := self._layer_matrix(node)) is not None:
            node = self._write_layer(node, matrix)
        else:
            self._write_operation(node)
        self.step_of[node] = len(self.steps) - 1

    def _write_constant(self, node: fx.Node) -> None:
        tensor = self.tensors[node] if node in self.tensors else getattr(self.traced, str(node.target))
        self.steps.append(Step(op=CONSTANT, args=[len(self.constants), list(tensor.shape)]))
        self.constants.append(to_numpy(tensor))

    def _write_operation(self, node: fx.Node) -> None:
        if _is_masked(node):
            raise InputError("The network picks entries with a mask, so its shapes vary. Use torch.where instead.")
        if node.target is operator.getitem:
            op = ITEM
        elif is_allowed(node.target):
            op = str(node.target).removeprefix("aten.")
        else:
            raise InputError(f"The network uses the operation {node.target}, which pacviz cannot differentiate.")
        options = {name: self._argument(value) for name, value in node.kwargs.items() if name not in PLACEMENT_OPTIONS}
        arguments = [self._argument(value, may_be_size=node.target in _SLICES) for value in node.args]
        self.steps.append(Step(op=op, args=arguments, options=options))

    def _write_layer(self, node: fx.Node, matrix: Tensor) -> fx.Node:
        """Writes x @ W with any bias that is added to it, and returns the node that holds the layer's output."""
        bias = self._layer_bias(node, outputs=matrix.shape[1])
        self.steps.append(Step(op=LAYER, args=[self._argument(node.args[0]), len(self.layers)]))
        self.layers.append(Layer(matrix.shape[0], matrix.shape[1], biased=bias is not None))
        self.weights.append(to_numpy(matrix).ravel())
        if bias is None:
            return node
        self.weights.append(to_numpy(bias).ravel())
        return next(iter(node.users))

    def _layer_matrix(self, node: fx.Node) -> Tensor | None:
        """W, if the node is x @ W with one row of x for each point."""
        is_product = node.target == aten.mm.default and node in self.varying and len(node.meta["val"]) == self.rows
        return self._parameter_used_once(node.args[1]) if is_product else None

    def _layer_bias(self, product: fx.Node, outputs: int) -> Tensor | None:
        """b, if the product's only use is product + b."""
        users = list(product.users)
        if len(users) != 1 or users[0].target != aten.add.Tensor or users[0].args[0] is not product or users[0].kwargs:
            return None
        bias = self._parameter_used_once(users[0].args[1])
        return bias if bias is not None and bias.shape in ((outputs,), (1, outputs)) else None

    def _parameter_used_once(self, node: Any) -> Tensor | None:
        """The parameter that the node is, perhaps transposed, if it has no other use."""
        if not isinstance(node, fx.Node) or len(node.users) != 1:
            return None
        if node.target == aten.permute.default:
            parameter = self._parameter_used_once(node.args[0])
            return None if parameter is None else parameter.permute(node.args[1])  # type: ignore[arg-type]
        return self.tensors[node] if node in self.parameters else None

    def _argument(self, value: Any, may_be_size: bool = False) -> Any:
        """As `Step` stores it. A size that is a multiple of the traced rows is taken to follow the number of points."""
        if isinstance(value, fx.Node):
            if value not in self.step_of:  # a weight, or what is made from weights alone, is written when first used
                self._write(value)
            return {"step": self.step_of[value]}
        if isinstance(value, list | tuple):
            return [self._argument(item, may_be_size=True) for item in value]
        if isinstance(value, complex) or (isinstance(value, torch.dtype) and value.is_complex):
            raise InputError("The network computes with complex numbers. Give their two parts as real ones.")
        if isinstance(value, torch.dtype):
            return {"dtype": "float64" if value.is_floating_point else str(value).removeprefix("torch.")}
        is_rows = may_be_size and type(value) is int and value > 0 and value % self.rows == 0
        return {"rows": value // self.rows} if is_rows else value


def trace(
    function: Function, points: Tensor, state: dict[str, Tensor], parameter_names: set[str]
) -> tuple[Graph, Floats]:
    """The function's graph, and its layers' weights as one vector. `points` must have `trace_size` rows."""
    return _Converter(_record(function, points, state), len(points), state, parameter_names).convert()
