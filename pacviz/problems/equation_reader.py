"""A problem file's [equations] table in, checked equations out."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pacviz.common.errors import InputError, shorten, unknown
from pacviz.problems import entries
from pacviz.problems.bare_names import read_bare_names, stray_variables
from pacviz.problems.domain import Domain
from pacviz.problems.equation import Equation
from pacviz.problems.expressions import Expression, Node, apply, bind, derivative_letters
from pacviz.problems.jumps import has_jump
from pacviz.problems.parser import CONSTANTS, parse_condition, parse_equation
from pacviz.problems.problem import DATA
from pacviz.problems.regions import check_region
from pacviz.problems.typing_hints import Names

MAX_EQUATIONS = 60
MAX_OPERATIONS = 20_000  # in a bracket's derivative, written out
_KEYS = ("equation", "where")


def _expanded(residual: Node, name: str, domain: Domain) -> Node:
    """With each bracket's derivative worked out."""

    def visit(node: Node, args: list[Node]) -> Node:
        if not (letters := derivative_letters(node.op)):
            return apply(node.op, *args) if args else node
        from pacviz.problems.symbolic import total_derivative

        (inner,) = args
        for letter in letters:
            if has_jump(inner, domain, across=letter):
                raise InputError(
                    f"Equation {name} differentiates a jump along {letter}, which would lose what happens at the jump. "
                    "Smooth the step with tanh, or make the bracket a field of its own."
                )
            inner = total_derivative(inner, letter)
            if inner.fold(lambda _, sizes: 1 + sum(sizes)) > MAX_OPERATIONS:
                raise InputError(f"A bracket's derivative in equation {name} is too long to write out. Simplify it.")
        return inner

    return residual.fold(visit)


def _equation(name: str, entry: Any, domain: Domain, names: Names) -> Equation:
    if name == DATA or not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,19}", name):
        raise InputError(
            f"{shorten(name)} cannot name an equation. Use up to 20 letters, digits or '_', starting with a "
            f"letter; '{DATA}' is kept for the observations."
        )
    at, where = f"Equation {name}", None
    entry = entry if isinstance(entry, dict) else {"equation": entry}
    for key in entry.keys() - set(_KEYS):
        raise unknown(f"entry in equation {name}:", key, _KEYS)
    if "equation" not in entry:
        raise InputError(f'{at} needs the form {{ equation = "…", where = "…" }}.')
    if "where" in entry:
        about = f"The `where` of equation {name}"
        where = parse_condition(entries.text(entry["where"], about), about, names.constants, domain.variables)
    text = entries.text(entry["equation"], at)
    left, right = parse_equation(text, at, names)
    residual = _expanded(bind(left - right, {**CONSTANTS, **names.constants}), name, domain)
    if not residual.leaves("term"):
        raise InputError(
            f"{at} does not involve {' or '.join(names.fields)}. An unknown with another name must be listed at the "
            'top of the file, as in fields = ["T"].'
        )
    return Equation(name, residual, (left, right), domain, text, where)


def _check_variables(equation: Equation) -> None:
    if not equation.terms:
        raise InputError(f"Equation {equation.name} says nothing at its edge: every term is multiplied by zero there.")
    for name in stray_variables(equation, equation.typed_terms):
        raise InputError(f"Equation {equation.name} mentions {name}, but none of its terms runs along {name}.")


def _jumps(equation: Equation) -> bool:
    """A curve that leaps from one place to another makes the residual jump too."""
    curves = [at.node for site in equation.sites for at in site if isinstance(at, Expression)]
    parts = [] if equation.at_point else [equation.residual, *curves]
    return any(has_jump(part, equation.domain, equation.holds_at) for part in parts)


def parse_equations(
    table: dict[str, Any], domain: Domain, fields: tuple[str, ...], parameters: Mapping[str, float]
) -> list[Equation]:
    """The equations as they were typed, before their bare names are read."""
    if len(table) > MAX_EQUATIONS:
        raise InputError(f"There are {len(table)} equations; the limit is {MAX_EQUATIONS}.")
    names = Names(parameters, domain.variables, domain.coordinates, fields)
    return [_equation(name, entry, domain, names) for name, entry in table.items()]


def read_equations(
    table: dict[str, Any], domain: Domain, fields: tuple[str, ...], parameters: Mapping[str, float]
) -> tuple[Equation, ...]:
    equations = read_bare_names(parse_equations(table, domain, fields, parameters), fields)
    for equation in equations:
        _check_variables(equation)
        check_region(equation)
    if not any(equation.interior for equation in equations):
        example = f"{fields[0]}_{domain.coordinates[-1]} = {fields[0]}"
        raise InputError(f'No equation holds inside the domain. Add one such as p = "{example}".')
    for index, field in enumerate(fields):
        if not any(index in equation.fields for equation in equations):
            raise InputError(f"No equation involves the field {field}. Add one, or take {field} out of `fields`.")
    return tuple(replace(e, jumps=_jumps(e)) for e in equations)
