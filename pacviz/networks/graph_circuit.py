"""A user's traced network as a `Circuit`, so that its residuals can be enclosed.

The graph is followed for one point. Each tensor that depends on the point becomes one of the circuit's results, with a
unit for each of its entries.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pacviz.accuracy.circuit import Circuit, Dense, Formula, NoCircuitError
from pacviz.networks.graph_program import Program, resolve
from pacviz.networks.graph_rules import LINEAR, Jet, found_in, map_nested
from pacviz.networks.jets import values_only
from pacviz.problems.operators import FUNCTIONS
from pacviz.records.graph import INPUT, ITEM, LAYER, Step

_MOST_UNITS = 2_048


def _gelu(a: str, approximate: str = "none") -> str:
    smooth_step = f"tanh(sqrt(2/pi)*({a} + 0.044715*{a}^3))" if approximate == "tanh" else f"erf({a}/sqrt(2))"
    return f"{a}*(1 + {smooth_step})/2"


def _clamp(a: str, low: str | None = None, high: str | None = None) -> str:
    raised = f"max({a}, {low})" if low else a
    return f"min({raised}, {high})" if high else raised


# From the arguments of a pointwise operator, as text, to its formula. True is 1 and false is 0.
_FORMULAS: dict[str, Callable[..., str]] = {
    **{name: f"{name}({{}})".format for name in FUNCTIONS},
    "lt": lambda a, b: f"where({a} < {b}, 1, 0)",
    "le": lambda a, b: f"where({a} <= {b}, 1, 0)",
    "gt": lambda a, b: f"where({a} > {b}, 1, 0)",
    "ge": lambda a, b: f"where({a} >= {b}, 1, 0)",
    "add": lambda a, b, alpha=1: f"{a} + {alpha}*{b}",
    "sub": lambda a, b, alpha=1: f"{a} - {alpha}*{b}",
    "mul": lambda a, b: f"{a}*{b}",
    "div": lambda a, b: f"{a}/{b}",
    "pow": lambda a, b: f"{a}^{b}",
    "neg": lambda a: f"-{a}",
    "reciprocal": lambda a: f"1/{a}",
    "rsqrt": lambda a: f"1/sqrt({a})",
    "log1p": lambda a: f"log(1 + {a})",
    "expm1": lambda a: f"exp({a}) - 1",
    "atan2": lambda y, x: f"2*atan({y}/(sqrt({x}^2 + {y}^2) + {x}))",
    "where": lambda a, b, c: f"where({a} > 0.5, {b}, {c})",
    "relu": lambda a: f"max({a}, 0)",
    "sigmoid": lambda a: f"(1 + tanh({a}/2))/2",
    "silu": lambda a: f"{a}*(1 + tanh({a}/2))/2",
    "mish": lambda a: f"{a}*tanh(log(1 + exp({a})))",
    "softplus": lambda a, beta=1, limit=20: f"where({beta}*{a} > {limit}, {a}, log(1 + exp({beta}*{a}))/{beta})",
    "elu": lambda a, alpha=1, scale=1, rate=1: f"{scale}*where({a} > 0, {a}, {alpha}*(exp({rate}*{a}) - 1))",
    "gelu": _gelu,
    "clamp": _clamp,
}


class _Varying:
    """A tensor that depends on the point: its value at one, and which of the circuit's results holds it."""

    def __init__(self, value: Tensor, result: int) -> None:
        self.value = value
        self.result = result


class _Builder:
    def __init__(self, coordinates: int) -> None:
        self.coordinates = coordinates
        self.steps: list[Dense | Formula] = [Dense((0,), np.eye(coordinates), np.zeros(coordinates))]

    def add(self, step: Dense | Formula) -> int:
        self.steps.append(step)
        return len(self.steps)

    def linear(self, function: Callable[..., Tensor], arguments: list[Any]) -> int:
        """The result of an operator that is affine in its varying arguments, from its value on each unit vector."""
        varying = list(dict.fromkeys(found_in(arguments, _Varying)))
        sizes = [each.value.numel() for each in varying]

        def of_units(flat: Tensor) -> Tensor:
            parts = {each: part.view(each.value.shape) for each, part in zip(varying, flat.split(sizes), strict=True)}
            given = map_nested(arguments, lambda item: parts[item] if isinstance(item, _Varying) else item)
            return function(*given).reshape(-1).double()

        units = torch.eye(sum(sizes), dtype=torch.float64, device="cpu")
        bias = of_units(0 * units[0]).numpy()
        matrix = np.column_stack([of_units(unit).numpy() - bias for unit in units])
        if len(varying) == 1 and not bias.any() and np.array_equal(matrix, units):
            return varying[0].result
        return self.add(Dense(tuple(each.result for each in varying), matrix, bias))

    def pointwise(self, name: str, arguments: list[Any], options: dict[str, Any], shape: torch.Size) -> int:
        inputs: list[int] = []

        def as_text(item: Any) -> Any:
            if isinstance(item, _Varying):
                is_whole = item.value.numel() == shape.numel()
                inputs.append(item.result if is_whole else self.linear(lambda tensor: tensor.expand(shape), [item]))
            elif isinstance(item, Tensor) and item.numel() > 1:
                values = item.expand(shape).reshape(-1).double().numpy()
                inputs.append(self.add(Dense((0,), np.zeros((len(values), self.coordinates)), values)))
            else:
                return item if item is None or isinstance(item, str) else f"({float(item)!r})"
            return "abc"[len(inputs) - 1]

        text = _FORMULAS[name](*map(as_text, arguments), **{key: as_text(item) for key, item in options.items()})
        return self.add(Formula(tuple(inputs), text))

    def result_of(self, step: Step, operator: Any, arguments: list[Any], options: dict[str, Any], value: Tensor) -> int:
        name = step.op.partition(".")[0]
        if name in _FORMULAS and "rounding_mode" not in options:
            return self.pointwise(name, arguments, options, value.shape)
        varying = found_in(arguments, _Varying)
        is_indexed = name in ("index", "gather", "index_select") and bool(found_in(arguments[1:], _Varying))
        is_rounded = value.dtype != torch.float64 and varying[0].value.dtype == torch.float64
        if (name in LINEAR or (name in ("mm", "bmm") and len(varying) == 1)) and not (is_indexed or is_rounded):
            function = torch.reshape if name == "view" else partial(operator, **options)
            return self.linear(function, arguments)
        raise NoCircuitError(f"The network uses the operation {name} in a way that pacviz cannot enclose.")


def graph_circuit(program: Program, weights: Tensor, points: Tensor) -> Circuit:
    """The graph's circuit. Raises `NoCircuitError` if it has an operation that a circuit cannot express.

    Args:
        weights: The vector of its layers' weights, on the CPU.
        points: Rows of coordinates, at which the circuit is checked against the graph.
    """
    graph = program.graph
    plan = values_only(points.shape[1])
    expected = program.run(weights, plan, Jet([points]))[0].numpy()
    point = points[:1]
    builder = _Builder(point.shape[1])
    results: dict[int, Any] = {}
    computed = program.results(weights, plan, Jet([point]))
    for index, (step, operator, found) in enumerate(zip(graph.steps, program.operators, computed, strict=True)):
        arguments = resolve(step.args, results, 1)
        options = {name: resolve(value, results, 1) for name, value in step.options.items()}
        value: Any = map_nested(found, lambda each: each[0] if isinstance(each, Jet) else each)
        if step.op == INPUT:
            results[index] = _Varying(value, 1)
        elif step.op == ITEM:
            results[index] = arguments[0][arguments[1]]
        elif not found_in(arguments, _Varying) or step.op.startswith("full_like."):
            results[index] = value
        elif isinstance(value, list):  # several results, as of a split

            def part(k: int, *given: Any, operator: Any = operator, **options: Any) -> Tensor:
                return operator(*given, **options)[k]

            parts = (builder.result_of(step, partial(part, k), arguments, options, v) for k, v in enumerate(value))
            results[index] = list(map(_Varying, value, parts))
        elif value.numel() > _MOST_UNITS:
            raise NoCircuitError(
                f"The network has a layer of over {_MOST_UNITS:,} units, which is too wide to enclose."
            )
        elif step.op == LAYER:
            matrix, bias = (each.numpy() for each in program.layer_weights(arguments[1], weights))
            results[index] = _Varying(value, builder.add(Dense((arguments[0].result,), matrix.T, bias)))
        else:
            results[index] = _Varying(value, builder.result_of(step, operator, arguments, options, value))
    output = results[len(graph.steps) - 1]
    if not isinstance(output, _Varying):
        raise NoCircuitError("The network's output does not depend on the point.")
    units = output.value.numel()
    builder.add(Dense((output.result,), np.eye(units), np.zeros(units)))
    circuit = Circuit(builder.steps)
    (values,) = circuit.jets(plan.orders, points.numpy()).values()
    if not np.allclose(values.T, expected, rtol=0, atol=1e-9 * abs(expected).max()):
        raise NoCircuitError("The network's operations could not be rewritten in a form that pacviz can enclose.")
    return circuit
