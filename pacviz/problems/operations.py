"""What each operator and function computes, on floats, NumPy arrays or torch tensors. True is 1 and false is 0."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from array_api_compat import array_namespace

OPERATORS: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "^": operator.pow,
    "neg": operator.neg,
}
COMPARISONS: dict[str, Callable[..., Any]] = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
LOGIC: dict[str, Callable[..., Any]] = {"and": operator.mul, "or": lambda a, b: a + b - a * b, "not": lambda a: 1 - a}
CONDITIONS = (*COMPARISONS, *LOGIC)
ELEMENTARY = ("sin", "cos", "tan", "exp", "log", "sqrt", "sinh", "cosh", "tanh", "atan", "abs", "sign")
FUNCTIONS = (*ELEMENTARY, "sech", "erf", "erfc")  # of one argument
CHOICES = ("min", "max", "where")


def _error_function(op: str, value: Any) -> Any:
    """The array API has none."""
    if hasattr(value, op):
        return getattr(value, op)()
    from scipy import special

    return getattr(special, op)(value)


def compute(op: str, values: list[Any]) -> Any:
    if op in OPERATORS:
        return OPERATORS[op](*values)
    if op in LOGIC:
        return LOGIC[op](*values)
    if op in ("erf", "erfc"):
        return _error_function(op, values[0])
    arrays = [value for value in values if not isinstance(value, float)]
    # The namespace that it gives for NumPy takes 0.1 s to import, and adds nothing to NumPy 2.
    xp = array_namespace(arrays[0]) if arrays and not isinstance(arrays[0], np.ndarray) else np
    if op in ELEMENTARY:
        return getattr(xp, op)(values[0])
    if op in COMPARISONS:
        return xp.asarray(COMPARISONS[op](*values), dtype=xp.float64)
    if op == "sech":  # 1/cosh would overflow
        decay = xp.exp(-xp.abs(values[0]))
        return 2 * decay / (1 + decay * decay)
    if arrays:  # torch would refuse a float here, or round it to single precision
        values = [xp.full_like(arrays[0], value) if isinstance(value, float) else value for value in values]
    if op == "where":
        return xp.where(values[0] != 0, *values[1:])
    return (xp.minimum if op == "min" else xp.maximum)(*values)
