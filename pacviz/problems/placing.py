"""Reading a condition at its edge: in u_x(1, t) = -2*u + x, both u and x mean their values at x = 1.

Taken as written they would be free, and the condition would be imposed on the whole domain.
"""

from collections.abc import Sequence
from dataclasses import replace

from pacviz.common.errors import InputError
from pacviz.problems.equation import Equation
from pacviz.problems.expressions import Expression, Node, Site, Term, number, substitute, variables_in


def _is_bare(site: Site) -> bool:
    return all(at is None for at in site)


def _bare_order(equation: Equation) -> int:
    return max(sum(term.order) for term in equation.terms if _is_bare(term.site))


def _call(term: Term, site: Site) -> str:
    places = (
        name if at is None else at.text if isinstance(at, Expression) else f"{at:.10g}"
        for name, at in zip(term.coordinates, site, strict=True)
    )
    return f"{term.name}({', '.join(places)})"


def _with_terms_placed(equation: Equation) -> Equation:
    site, *others = (site for site in equation.sites if not _is_bare(site))
    if others:
        bare = next(term for term in equation.terms if _is_bare(term.site))
        raise InputError(
            f"Equation {equation.name} has a bare {bare.name} beside terms at several places. Say where it is taken, "
            f"as in {_call(bare, site)} or {_call(bare, others[0])}."
        )

    def placed(leaf: Node) -> Node:
        return Node("term", value=leaf.value._replace(site=site)) if leaf.op == "term" else leaf

    def as_typed(side: Node) -> Node:
        return side.fold(lambda node, args: Node(node.op, tuple(args)) if args else placed(node))

    left, right = map(as_typed, equation.sides)
    return replace(equation, residual=substitute(equation.residual, placed), sides=(left, right))


def _with_coordinates_placed(equation: Equation) -> Equation:
    coordinates = equation.domain.coordinates

    def placed(leaf: Node) -> Node:
        if leaf.op != "name" or leaf.value not in coordinates:
            return leaf
        places = [site[coordinates.index(leaf.value)] for site in equation.sites]
        if (at := places[0]) is None or None in places:
            return leaf
        if len(set(places)) > 1:
            raise InputError(
                f"Equation {equation.name} has a free {leaf.value}, but its terms fix {leaf.value} at several places. "
                "Write the value that is meant."
            )
        return at.node if isinstance(at, Expression) else number(at)

    where = equation.where
    where = where and Expression.of(substitute(where.node, placed), where.typed, where.text)
    return replace(equation, residual=substitute(equation.residual, placed), where=where)


def stray_variables(equation: Equation) -> list[str]:
    """Those that it mentions, though none of its terms runs along them."""
    moving = set().union(*(variables_in(Node("term", value=term)) for term in equation.terms))
    mentioned = variables_in(equation.residual) | (variables_in(equation.where.node) if equation.where else set())
    return sorted(mentioned - moving)


def keeps_coordinates_free(equation: Equation, fields: Sequence[str]) -> bool:
    """For u on a box in (x, t), the x of u(0, t) = x has always been free, and stored runs rest on that."""
    domain = equation.domain
    return (*fields, *domain.variables) == ("u", "x", "t") and not domain.inside and not equation.where


def place(equations: Sequence[Equation], fields: Sequence[str]) -> list[Equation]:
    """An equation with both bare and fixed terms is a condition, unless a field still lacks its own equation.

    Then those with the highest bare derivative are nonlocal equations, such as u_t = u_xx + u(0, t), and stay as typed.
    """
    with_bare = [equation for equation in equations if any(map(_is_bare, equation.sites))]
    conditions = [equation for equation in with_bare if len(equation.sites) > 1]
    if lacking := max(0, len(fields) - (len(with_bare) - len(conditions))):
        orders = sorted(map(_bare_order, conditions), reverse=True)[:lacking]
        conditions = [equation for equation in conditions if _bare_order(equation) < orders[-1]]

    def placed(equation: Equation) -> Equation:
        if equation in conditions:
            return _with_coordinates_placed(_with_terms_placed(equation))
        return equation if keeps_coordinates_free(equation, fields) else _with_coordinates_placed(equation)

    return list(map(placed, equations))
