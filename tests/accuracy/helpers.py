"""Random networks, and an independent evaluation of residuals in python-flint's ball arithmetic."""

import math
import operator

import flint
import numpy as np

from pacviz.accuracy.circuit import Circuit, Dense, Formula
from pacviz.problems.reader import read_problem

flint.ctx.prec = 200


def random_network(seed, inputs=1, activation="tanh", widths=(5, 4), gain=1.5):
    rng = np.random.default_rng(seed)
    steps = []
    for before, after in zip([inputs, *widths], [*widths, 1], strict=True):
        matrix = gain * rng.normal(size=(after, before)) / math.sqrt(before)
        steps += [Dense((len(steps),), matrix, rng.normal(size=after)), Formula((len(steps) + 1,), f"{activation}(a)")]
    return Circuit(steps[:-1])


def of_formula(text, inputs=1):
    """The network that is this formula of its coordinates a, b and c."""
    picks = [Dense((0,), np.eye(inputs)[[k]], np.zeros(1)) for k in range(inputs)]
    return Circuit([*picks, Formula(tuple(range(1, inputs + 1)), text)])


def equation_of(text, domain="x = [0, 1]", more=""):
    return read_problem(f'[domain]\n{domain}\n{more}\n[equations]\np = "{text}"\n').equations[0]


def _tanh(a):
    return 1 - 2 / ((2 * a).exp() + 1)


# Each works on flint's real balls and complex balls. sin and tanh also work on its series.
FLINT = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "^": lambda a, b: a ** int(b.real.unique_fmpz()) if b.real.is_integer() and b.imag == 0 else a**b,
    "neg": operator.neg,
    "tanh": _tanh,
    "abs": lambda a: a if a.real > 0 else -a,
    "sign": lambda a: flint.arb(1 if a.real > 0 else -1),
    "min": lambda a, b: a if a.real < b.real else b,
    "max": lambda a, b: a if a.real > b.real else b,
    "where": lambda a, b, c: b if a != 0 else c,
    "<": lambda a, b: flint.arb(int(a.real < b.real)),
    ">": lambda a, b: flint.arb(int(a.real > b.real)),
    "and": operator.mul,
}


def in_flint(node, leaves):
    def visit(each, operands):
        if not each.operator:
            return leaves[each.value] if each.constant is None else flint.arb(each.constant)
        name = each.operator.name
        return FLINT[name](*operands) if name in FLINT else getattr(operands[0], name)()

    return node.fold(visit)


def network_in_flint(circuit, coordinates):
    """A `random_network`'s output, for balls or series."""
    units = list(coordinates)
    for step in circuit.steps:
        if isinstance(step, Dense):
            rows = zip(step.matrix.tolist(), step.bias.tolist(), strict=True)
            units = [sum(unit * weight for weight, unit in zip(row, units, strict=True)) + bias for row, bias in rows]
        else:
            units = [_tanh(unit) if step.text == "tanh(a)" else unit.sin() for unit in units]
    return units[0]


def residual_in_flint(equation, circuit, point):
    """For terms that are free, and differentiated along one coordinate."""
    leaves = dict(zip(equation.domain.coordinates, map(flint.arb, point), strict=True))
    for term in equation.terms:
        count = sum(term.order)
        series = [flint.arb_series([at, int(k > 0)], prec=count + 1) for at, k in zip(point, term.order, strict=True)]
        leaves[term] = network_in_flint(circuit, series)[count] * math.factorial(count)
    return in_flint(equation.residual, leaves)
