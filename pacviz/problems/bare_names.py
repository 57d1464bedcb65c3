"""What a field or coordinate means when it stands bare, with no arguments, beside a term at a fixed place.

In `u_x(1, t) = -2*u + x`, the bare u and x are taken at x = 1. In `u_t = u_xx + u(0, t)`, the bare terms run over the
whole domain. The difference is that a condition is of lower order than the equation that it bounds. That reading is
taken only if it leaves an equation for each field, and nothing in the equation speaks for the other. Otherwise the file
is refused, and both spellings are shown. No name plays a part, not even that of time.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from pacviz.common.errors import InputError
from pacviz.problems.equation import Equation
from pacviz.problems.expressions import Expression, Node, Term, leaf, number, place_text, substitute, with_places
from pacviz.problems.parser import TermWithArguments


def read_bare_names(equations: Sequence[Equation], fields: Sequence[str]) -> list[Equation]:
    """The equations with each bare name at the place that it means. Refuses one with two readings, or none."""
    mixed = [equation for equation in equations if mixes_bare_and_fixed(equation)]
    conditions = [equation for equation in mixed if _is_of_lower_order(equation, equations)]
    nonlocal_equations = [equation for equation in mixed if equation not in conditions]
    inside = [equation for equation in equations if equation.free_terms and equation not in conditions]

    for equation in nonlocal_equations:
        if len(inside) != len(fields) or _looks_like_robin(equation):
            raise _ambiguous(equation)
    for equation in conditions:
        if len(inside) < len(fields) or _compares_with_itself(equation):
            raise _ambiguous(equation)
    placed = [as_condition(equation) if equation in conditions else equation for equation in equations]
    return [with_coordinates_placed(equation) for equation in placed]


def mixes_bare_and_fixed(equation: Equation) -> bool:
    """Whether it has both kinds of term, and none typed as u(x, t) to say that it holds on the whole domain."""
    nodes = [node for side in equation.sides for node in side.postorder]
    if any(isinstance(node, TermWithArguments) and node.value.is_free for node in nodes):
        return False
    return bool(_bare_terms(equation) and _fixed_terms(equation))


def _fixed_terms(equation: Equation) -> list[Term]:
    return [term for term in equation.typed_terms if not term.is_free]


def _bare_terms(equation: Equation) -> list[Term]:
    return [term for term in equation.typed_terms if term.is_free]


def _is_of_lower_order(equation: Equation, equations: Sequence[Equation]) -> bool:
    """Whether none of its bare terms is its field's highest derivative in the file."""

    def is_highest_derivative(term: Term) -> bool:
        orders = [sum(other.order) for each in equations for other in each.free_terms if other.field == term.field]
        return any(term.order) and sum(term.order) == max(orders)

    return not any(map(is_highest_derivative, equation.free_terms))


def _looks_like_robin(equation: Equation) -> bool:
    """Whether each bare derivative is a slope across a place at which its field is fixed, as in v(1, t) = -2*v_x.

    Such a slope is also the highest derivative in a file from which the field's equation was left out.
    """

    def is_slope_across(term: Term) -> bool:
        sites = [fixed.site for fixed in _fixed_terms(equation) if fixed.field == term.field]
        return sum(term.order) == 1 and any(site[term.order.index(1)] is not None for site in sites)

    derivatives = [term for term in equation.free_terms if any(term.order)]
    return all(map(is_slope_across, derivatives)) and not _compares_with_itself(equation)


def _compares_with_itself(equation: Equation) -> bool:
    """Whether each fixed term also stands bare, as in u_t = u(0, t) - u. At one place the two would merge."""
    return all(any(term.at(fixed.site) == fixed for term in equation.free_terms) for fixed in _fixed_terms(equation))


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
    """The equation with its bare terms at the place of its fixed ones. Refuses one that has no single such place."""
    fixed = _fixed_terms(equation)
    site = fixed[0].site
    if any(term.site != site for term in fixed):
        raise _ambiguous(equation)

    def placed(node: Node) -> Node:
        return leaf(node.term.at(site)) if node.term else node

    def placed_without_simplifying(side: Node) -> Node:
        return side.fold(lambda node, args: Node(node.operator, tuple(args)) if args else placed(node))

    left, right = map(placed_without_simplifying, equation.sides)
    return replace(equation, residual=substitute(equation.residual, placed), sides=(left, right))


def with_coordinates_placed(equation: Equation) -> Equation:
    """The equation with the value of each coordinate that all its terms fix, in its residual and its `where`."""
    where = equation.where
    if where:
        where = Expression.of(_at_edge(where.node, equation), where.typed, where.text)
    return replace(equation, residual=_at_edge(equation.residual, equation), where=where)


def _at_edge(root: Node, equation: Equation) -> Node:
    edge: dict[str, float | Expression] = {}
    for axis, name in enumerate(equation.domain.coordinates):
        places = [term.site[axis] for term in equation.typed_terms]
        if name not in root.names or places[0] is None or None in places:
            continue
        if len(set(places)) > 1:
            raise InputError(
                f"Equation {equation.name} has a free {name}, but its terms fix {name} at several places. "
                "Write the value that is meant."
            )
        edge[name] = places[0]
    if not edge:
        return root
    values = {name: place.node if isinstance(place, Expression) else number(place) for name, place in edge.items()}
    placed = with_places(root, values)
    if placed is None:
        at = ", ".join(f"{name} = {place_text(place)}" for name, place in edge.items())
        raise InputError(
            f"Equation {equation.name} divides by zero or has no finite value at {at}. Write its limit there instead."
        )
    return placed


def stray_variables(equation: Equation, terms: Iterable[Term]) -> list[str]:
    """The variables that an equation mentions, though none of `terms` runs along them."""
    mentioned = {*equation.residual.names, *(equation.where.node.names if equation.where else ())}
    return sorted(mentioned.difference(equation.domain.unknowns, *(term.variables for term in terms)))
