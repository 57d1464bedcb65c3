"""What a field or coordinate means when it stands bare, with no arguments, beside a term at a fixed place.

In `u_x(1, t) = -2*u + x`, the bare u and x are taken at x = 1. In `u_t = u_xx + u(0, t)`, the bare terms run over the
whole domain. The difference is that a condition is of lower order than the equation that it bounds. That reading is
taken only if it leaves one equation for each field. Otherwise the file is refused, and both spellings are shown.
No name plays a part, not even that of time.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

from pacviz.common.errors import InputError
from pacviz.problems.equation import Equation
from pacviz.problems.expressions import Expression, Node, Site, Term, apply, number, substitute, variables_in
from pacviz.problems.parser import Written


def read_bare_names(equations: Sequence[Equation], fields: Sequence[str]) -> list[Equation]:
    """The equations with every bare field and coordinate at the place that it means.

    Raises:
        InputError: If a bare name has two sensible readings, or none.
    """
    mixed = [equation for equation in equations if _mixes_bare_and_fixed(equation)]
    conditions = [equation for equation in mixed if _is_of_lower_order(equation, equations)]
    nonlocal_equations = [equation for equation in mixed if equation not in conditions]
    inside = [equation for equation in equations if equation.free_terms and equation not in conditions]

    if nonlocal_equations and len(inside) != len(fields):
        raise _ambiguous(nonlocal_equations[-1])
    if conditions and len(inside) < len(fields):
        raise _ambiguous(conditions[0])
    placed = [as_condition(equation) if equation in conditions else equation for equation in equations]
    return [with_coordinates_placed(equation) for equation in placed]


def _fixed_terms(equation: Equation) -> list[Term]:
    return [term for term in equation.typed_terms if not term.is_free]


def _bare_terms(equation: Equation) -> list[Term]:
    return [term for term in equation.typed_terms if term.is_free]


def has_written_free_term(equation: Equation) -> bool:
    """Whether it has a term typed as u(x, t), which says outright that it holds on the whole domain."""
    return any(isinstance(node, Written) and node.value.is_free for side in equation.sides for node in side.postorder)


def _mixes_bare_and_fixed(equation: Equation) -> bool:
    return bool(_bare_terms(equation) and _fixed_terms(equation)) and not has_written_free_term(equation)


def _is_of_lower_order(equation: Equation, equations: Sequence[Equation]) -> bool:
    """Whether none of its bare terms is its field's highest derivative in the file."""

    def is_highest(term: Term) -> bool:
        orders = [sum(other.order) for each in equations for other in each.free_terms if other.field == term.field]
        return sum(term.order) == max(1, *orders)

    return not any(map(is_highest, equation.free_terms))


def _ambiguous(equation: Equation) -> InputError:
    bare = _bare_terms(equation)
    sites = dict.fromkeys(term.site for term in _fixed_terms(equation))
    names = " and ".join(term.name for term in bare)
    at_places = ", or ".join(" and ".join(term.at(site).call for term in bare) for site in sites)
    everywhere = " and ".join(term.call for term in bare)
    return InputError(
        f"Equation {equation.name} does not say where its bare {names} should be taken. For a condition at one place, "
        f"write {at_places}. To impose it on the whole domain, write {everywhere}."
    )


def as_condition(equation: Equation) -> Equation:
    """The equation with its bare terms at the place of its fixed ones."""
    fixed = _fixed_terms(equation)
    site = fixed[0].site
    has_several_places = any(term.site != site for term in fixed)
    compares_with_itself = {term.at(site) for term in equation.free_terms} == set(fixed)  # as u = u(x, 0) would
    if has_several_places or compares_with_itself:
        raise _ambiguous(equation)

    def placed(leaf: Node) -> Node:
        return Node("term", value=leaf.value.at(site)) if leaf.op == "term" else leaf

    def as_typed(side: Node) -> Node:
        return side.fold(lambda node, args: Node(node.op, tuple(args)) if args else placed(node))

    left, right = map(as_typed, equation.sides)
    return replace(equation, residual=substitute(equation.residual, placed), sides=(left, right))


def _defined(node: Node, args: list[Node | None]) -> Node | None:
    """`apply`, or None where there is no finite value. A factor of 0 would otherwise hide that, as in x*(y/x)."""
    if node.op == "where" and args[0] and args[0].op == "number":
        return args[1] if args[0].value else args[2]
    known = [arg for arg in args if arg]
    if len(known) < len(args) or (node.op == "/" and known[1].op == "number" and known[1].value == 0):
        return None
    result = apply(node.op, *known)
    return None if result.op == "number" and not math.isfinite(result.value) else result


def with_coordinates_placed(equation: Equation) -> Equation:
    """The equation with the value of each coordinate that all its terms fix, in its residual and its `where`."""
    coordinates = equation.domain.coordinates
    sites: list[Site] = [term.site for term in equation.typed_terms]
    used: dict[str, str] = {}

    def placed(leaf: Node) -> Node:
        if leaf.op != "name" or leaf.value not in coordinates:
            return leaf
        places = {site[coordinates.index(leaf.value)] for site in sites}
        if None in places:
            return leaf
        if len(places) > 1:
            raise InputError(
                f"Equation {equation.name} has a free {leaf.value}, but its terms fix {leaf.value} at several places. "
                "Write the value that is meant."
            )
        (place,) = places
        assert place is not None
        used[leaf.value] = place.text if isinstance(place, Expression) else f"{place:.10g}"
        return place.node if isinstance(place, Expression) else number(place)

    def at_edge(root: Node) -> Node:
        result: Node | None = root.fold(lambda node, args: _defined(node, args) if args else placed(node))
        if used and not result:
            edge = ", ".join(f"{name} = {place}" for name, place in used.items())
            raise InputError(
                f"Equation {equation.name} divides by zero or has no finite value at {edge}. "
                "Write its limit there instead."
            )
        return result or root

    where = equation.where
    if where:
        where = Expression.of(at_edge(where.node), where.typed, where.text)
    return replace(equation, residual=at_edge(equation.residual), where=where)


def stray_variables(equation: Equation, terms: Iterable[Term]) -> list[str]:
    """The variables that an equation mentions, though none of `terms` runs along them."""
    mentioned = variables_in(equation.residual)
    if equation.where:
        mentioned |= variables_in(equation.where.node)
    for term in terms:
        mentioned -= variables_in(Node("term", value=term))
    return sorted(mentioned - equation.domain.unknowns.keys())
