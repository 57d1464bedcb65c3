"""Reading a problem file's [equations] table, and checking that each equation can be sampled."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pacviz.common.errors import InputError, shorten
from pacviz.problems import entries
from pacviz.problems.bare_names import read_bare_names, stray_variables
from pacviz.problems.domain import Domain
from pacviz.problems.equation import Equation
from pacviz.problems.expressions import Expression, Node, apply, bind, written_length
from pacviz.problems.jumps import has_jump
from pacviz.problems.normals import normal_derivative
from pacviz.problems.operators import BRACKET_DERIVATIVE, NORMAL_DERIVATIVE
from pacviz.problems.parser import CONSTANTS, parse_condition, parse_equation
from pacviz.problems.problem import DATA
from pacviz.problems.regions import check_region
from pacviz.problems.symbolic import total_derivative
from pacviz.problems.typing_hints import Names

MAX_EQUATIONS = 60
MAX_OPERATIONS = 20_000  # in a bracket's derivative, written out
_KEYS = ("equation", "where")


def parse_equations(table: dict[str, Any], domain: Domain, names: Names) -> list[Equation]:
    """The equations as they were typed, before their bare names are read."""
    if len(table) > MAX_EQUATIONS:
        raise InputError(f"There are {len(table)} equations; the limit is {MAX_EQUATIONS}.")
    return [_equation(name, entry, domain, names) for name, entry in table.items()]


def finish_equations(typed: Sequence[Equation], fields: tuple[str, ...]) -> tuple[Equation, ...]:
    """The typed equations with their bare names read and their jumps found. Refuses any that cannot be used."""
    equations = read_bare_names(typed, fields)
    for equation in sorted(equations, key=lambda each: not each.interior):  # so that no edge is blamed for `inside`
        _check_variables(equation)
        check_region(equation)
    if not any(equation.interior for equation in equations):
        example = f"{fields[0]}_{typed[0].domain.coordinates[-1]} = {fields[0]}"
        raise InputError(f'No equation holds inside the domain. Add one such as p = "{example}".')
    for index, field in enumerate(fields):
        if not any(index in equation.fields for equation in equations):
            raise InputError(f"No equation involves the field {field}. Add one, or take {field} out of `fields`.")
    for name in typed[0].domain.unknowns:
        if not any(name in equation.residual.names for equation in equations):
            raise InputError(f"No equation depends on the unknown {name}. Use it in one, or take it out of [unknowns].")
    return tuple(replace(equation, jumps=_jumps(equation)) for equation in equations)


def _equation(name: str, entry: Any, domain: Domain, names: Names) -> Equation:
    if name == DATA or not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,19}", name):
        raise InputError(
            f"{shorten(name)} cannot name an equation. Use up to 20 letters, digits or '_', starting with a "
            f"letter; '{DATA}' is kept for the observations."
        )
    subject = f"Equation {name}"
    if not isinstance(entry, dict):
        entry = {"equation": entry}
    entries.check_keys(entry, _KEYS, f"entry in equation {name}:")
    if "equation" not in entry:
        raise InputError(f'{subject} needs the form {{ equation = "…", where = "…" }}.')
    where = None
    if "where" in entry:
        where_subject = f"The `where` of equation {name}"
        where_text = entries.text(entry["where"], where_subject)
        where = parse_condition(where_text, where_subject, replace(names, coordinates=(), fields=()))
    text = entries.text(entry["equation"], subject)
    left, right = parse_equation(text, subject, names)
    residual = bind(left - right, {**CONSTANTS, **names.constants})
    residual = _with_derivatives_written_out(residual, name, domain, where)
    if not residual.terms:
        raise InputError(
            f"{subject} does not involve {' or '.join(names.fields)}. An unknown with another name must be listed at "
            'the top of the file, as in fields = ["T"].'
        )
    return Equation(name, residual, (left, right), domain, text, where)


def _with_derivatives_written_out(residual: Node, name: str, domain: Domain, where: Expression | None) -> Node:
    def differentiated(bracket: Node, coordinate: str) -> Node:
        if has_jump(bracket, domain, across=coordinate):
            raise InputError(
                f"Equation {name} differentiates a jump along {coordinate}, which would lose what happens at the jump. "
                "Smooth the step with tanh, make a table cubic, or make the bracket a field of its own."
            )
        derivative = total_derivative(bracket, coordinate)
        if written_length(derivative) > MAX_OPERATIONS:
            raise InputError(f"A bracket's derivative in equation {name} is too long to write out. Simplify it.")
        return derivative

    def visit(node: Node, args: list[Node]) -> Node:
        if node.operator is NORMAL_DERIVATIVE:
            return normal_derivative(args, domain, where, f"Equation {name}")
        if node.operator is not BRACKET_DERIVATIVE:
            return apply(node.operator, *args) if node.operator else node
        bracket, *coordinates = args
        for coordinate in coordinates:
            bracket = differentiated(bracket, coordinate.value)
        return bracket

    return residual.fold(visit)


def _check_variables(equation: Equation) -> None:
    if not equation.terms:
        raise InputError(f"Equation {equation.name} says nothing at its edge: every term is multiplied by zero there.")
    stray = stray_variables(equation, equation.typed_terms)
    if stray:
        raise InputError(f"Equation {equation.name} mentions {stray[0]}, but none of its terms runs along {stray[0]}.")
    placed_by = [*equation.curves, equation.where.node] if equation.where else equation.curves
    for name in equation.domain.unknowns:
        if any(name in node.names for node in placed_by):  # all its values are judged on the same points
            raise InputError(
                f"Where equation {equation.name} holds depends on {name}, which is unknown. An unknown may change "
                "what an equation says, but not its place."
            )


def _jumps(equation: Equation) -> bool:
    """Whether its residual jumps. A curve that leaps from one place to another makes it jump too."""
    if equation.at_point:
        return False
    return any(has_jump(part, equation.domain, equation.holds_at) for part in (equation.residual, *equation.curves))
