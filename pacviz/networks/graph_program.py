"""Running the stored graph of a user's network, in double precision.

The graph may come from someone else's run. So it may only compute, on the device that we choose, in real numbers and
within a limit on memory.
"""

import threading
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor

from pacviz.common.errors import InputError, shorten
from pacviz.networks.graph_rules import Jet, Operator, apply, is_allowed
from pacviz.networks.jets import JetPlan, values_only
from pacviz.networks.weight_noise import PointNoise
from pacviz.records.graph import CONSTANT, INPUT, ITEM, LAYER, Graph, Step

DTYPES = {
    "float64": torch.float64,
    "bool": torch.bool,
    "uint8": torch.uint8,
    "int8": torch.int8,
    "int16": torch.int16,
    "int32": torch.int32,
    "int64": torch.int64,
}
PLACEMENT_OPTIONS = frozenset(["device", "layout", "pin_memory", "memory_format", "non_blocking"])
MAX_NUMBERS = 2**28  # that all the steps of one pass may make together: 2 GB
_META_LOCK = threading.Lock()  # torch imports its meta kernels on first use, which threads must not do at once


class BrokenGraphError(InputError):
    """A graph whose steps do not fit together, for the number of points that it was given."""


class TooLargeError(InputError, torch.OutOfMemoryError):
    """A pass that would exceed `MAX_NUMBERS`. As with a full GPU, the caller may try again with fewer points."""


def _operator(step: Step) -> Operator:
    """The ATen operator that a step calls, or None for one of our own kinds of step."""
    if step.op in (INPUT, CONSTANT, LAYER, ITEM):
        return None
    name, _, overload = step.op.partition(".")
    operator = getattr(getattr(torch.ops.aten, name, None), overload, None)
    if not is_allowed(operator) or not PLACEMENT_OPTIONS.isdisjoint(step.options):
        raise InputError(f"This run's network uses the operation {shorten(step.op)} in a way that pacviz cannot run.")
    return operator


def _steps_in(argument: Any) -> Iterator[int]:
    if isinstance(argument, list):
        for item in argument:
            yield from _steps_in(item)
    elif isinstance(argument, dict) and "step" in argument:
        yield argument["step"]


def resolve(argument: Any, results: dict[int, Any], rows: int) -> Any:
    """What a `Step`'s argument stands for, given the earlier steps' results by index and the number of points."""
    match argument:
        case list():
            return [resolve(item, results, rows) for item in argument]
        case {"step": index}:
            return results[index]
        case {"rows": multiple}:
            return multiple * rows
        case {"dtype": name}:
            return DTYPES[name]
    return argument


def _count_numbers(result: Any, jet_length: int) -> int:
    if isinstance(result, Jet):
        return jet_length * result[0].numel()
    if isinstance(result, Tensor):
        return result.numel()
    return sum(_count_numbers(each, jet_length) for each in result)


class Program:
    """A graph that gives so many `fields`, ready to run on one device in double precision."""

    def __init__(self, graph: Graph, fields: int, device: torch.device) -> None:
        self.graph = graph
        self.fields = fields
        self.device = device
        self._constants = [
            torch.tensor(array, dtype=torch.float64 if array.dtype.kind == "f" else None, device=device)
            for array in graph.constants
        ]
        self.operators = [_operator(step) for step in graph.steps]
        self._layer_starts = list(accumulate((layer.size for layer in graph.layers), initial=0))
        self._inputs_of = [set(_steps_in([step.args, list(step.options.values())])) for step in graph.steps]
        self._last_use = {earlier: index for index, inputs in enumerate(self._inputs_of) for earlier in inputs}
        self._fitting: set[tuple[int, int]] = set()  # the numbers of rows and jet lengths that are known to fit

    def run(self, weights: Tensor, plan: JetPlan, inputs: Jet, sites: int = 1, noise: PointNoise | None = None) -> Jet:
        """The output's jet. `inputs` has a row for each site of each point, site by site. Sites share their noise."""
        self._check_shapes(weights, plan, inputs[0])
        for result in self.results(weights, plan, inputs, sites, noise):
            output = result
        if isinstance(output, Jet):
            return output
        zero = 0 * output  # the output does not depend on the points
        return Jet([output, *[zero] * (len(plan.orders) - 1)])

    @cached_property
    def _without_data(self) -> "Program":
        return Program(self.graph, self.fields, torch.device("meta"))

    def _check_shapes(self, weights: Tensor, plan: JetPlan, points: Tensor) -> None:
        """Runs the steps on meta tensors first, which have shapes and take no memory."""
        rows, coordinates = points.shape
        jet_length = len(plan.orders)
        if (rows, jet_length) in self._fitting:
            return
        # New tensors, since a user's own would bring along any transform, such as vmap.
        weights, points = (torch.empty(each.shape, dtype=torch.float64, device="meta") for each in (weights, points))
        try:
            with _META_LOCK:
                results = list(self._without_data.results(weights, values_only(coordinates), Jet([points])))
            numbers = sum(_count_numbers(result, jet_length) for result in results)
            output = results[-1][0] if isinstance(results[-1], Jet) else results[-1]
            if (output.shape, output.dtype) != ((rows, self.fields), torch.float64):
                raise ValueError("it does not give one real number for each field at each point")
        except Exception as error:  # each operator refuses bad arguments in its own way
            raise BrokenGraphError(f"This run's network cannot be run: {shorten(error, 200)}.") from error
        if numbers > MAX_NUMBERS:
            raise TooLargeError(
                f"This run's network would take {8 * numbers / 1e9:,.1f} GB for a batch of {rows:,}, and pacviz allows "
                f"{8 * MAX_NUMBERS / 1e9:.1f} GB."
            )
        self._fitting.add((rows, jet_length))

    def results(
        self, weights: Tensor, plan: JetPlan, inputs: Jet, sites: int = 1, noise: PointNoise | None = None
    ) -> Iterator[Any]:
        """Each step's result in turn. A result is let go once no later step needs it."""
        results: dict[int, Any] = {}
        rows = len(inputs[0])
        for index, step in enumerate(self.graph.steps):
            arguments = resolve(step.args, results, rows)
            if step.op == INPUT:
                result: Any = inputs
            elif step.op == CONSTANT:
                result = self._constants[arguments[0]].view(arguments[1])
            elif step.op == ITEM:
                result = arguments[0][arguments[1]]
            elif step.op == LAYER:
                result = self._layer(arguments[1], arguments[0], weights, sites, noise)
            else:
                options = {name: resolve(value, results, rows) for name, value in step.options.items()}
                if not self._inputs_of[index]:  # it makes a tensor from nothing
                    options["device"] = self.device
                result = apply(plan, self.operators[index], arguments, options)
                if isinstance(result, Tensor) and result.is_floating_point():
                    result = result.double()
            results[index] = result
            for earlier in self._inputs_of[index]:
                if self._last_use[earlier] == index:
                    del results[earlier]
            yield result

    def layer_weights(self, index: int, weights: Tensor) -> tuple[Tensor, Tensor]:
        """A layer's matrix as (input, output) and its bias, from the flat weights. A missing bias is zero."""
        layer = self.graph.layers[index]
        own = weights[self._layer_starts[index] : self._layer_starts[index + 1]]
        matrix = own[: layer.inputs * layer.outputs].view(layer.inputs, layer.outputs)
        return matrix, own[-layer.outputs :] if layer.biased else own.new_zeros(layer.outputs)

    def _layer(self, index: int, jet: Jet | Tensor, weights: Tensor, sites: int, noise: PointNoise | None) -> Any:
        matrix, bias = self.layer_weights(index, weights)
        inputs = jet.stacked if isinstance(jet, Jet) else jet[None]
        outputs = inputs @ matrix
        outputs[0] += bias
        if noise:
            by_site = (sites, -1)
            noise.add(inputs.unflatten(1, by_site), outputs.unflatten(1, by_site), self.graph.layers[index].biased)
        return Jet.unstacked(outputs) if isinstance(jet, Jet) else outputs[0]
