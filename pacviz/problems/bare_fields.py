"""Reading a condition at its edge: in u_x(1, t) = -2*u + x, both u and x mean their values at x = 1.

Taken as written they would be free, and the condition would be imposed on the whole domain.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from pacviz.common.errors import InputError
from pacviz.problems.equation import Equation
from pacviz.problems.expressions import Expression, Node, Site, Term, apply, number, substitute, variables_in
from pacviz.problems.parser import Written


def _is_bare(site: Site) -> bool:
    return all(at is None for at in site)


def _free_terms(equation: Equation) -> list[Term]:
    return [term for term in equation.terms if _is_bare(term.site)]


def _typed_free(equation: Equation, written: bool) -> list[Term]:
    """The terms that are typed as u(x, t), or else those typed as a bare u."""
    leaves = (node for side in equation.sides for node in side.postorder if node.op == "term")
    return [leaf.value for leaf in leaves if _is_bare(leaf.value.site) and isinstance(leaf, Written) == written]


def _is_mixed(equation: Equation) -> bool:
    return len(equation.sites) > 1 and bool(_free_terms(equation))


def _reads_as_condition(equation: Equation, equations: Sequence[Equation]) -> bool:
    """Whether it mixes bare and fixed terms, and the bare ones hold no derivative that marks a PDE or an ODE."""
    if not _is_mixed(equation) or _typed_free(equation, written=True):
        return False
    bare, time = _free_terms(equation), equation.domain.time

    def in_time(term: Term) -> int:
        return 0 if time is None else term.order[time]

    def in_space(term: Term) -> int:
        return sum(term.order) - in_time(term)

    def is_highest(term: Term, order: Callable[[Term], int], least: int) -> bool:
        peers = (other for each in equations for other in _free_terms(each) if other.field == term.field)
        return order(term) >= max(least, *map(order, peers))

    if {term.name for term in bare} == {term.name for term in equation.terms if term not in bare}:
        return False  # u = u(x, 0) would compare a term with itself
    if any(map(in_time, bare)) and max(map(in_space, bare)) > 1:
        return False
    # In a problem with time, a slope alone is a Robin condition's, even beside first-order transport.
    least = 1 if time is None else 2
    return not any(is_highest(term, in_time, 1) or is_highest(term, in_space, least) for term in bare)


def _spelt(at: float | Expression) -> str:
    return at.text if isinstance(at, Expression) else f"{at:.10g}"


def _call(term: Term, site: Site) -> str:
    places = (name if at is None else _spelt(at) for name, at in zip(term.coordinates, site, strict=True))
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


def _defined(node: Node, args: list[Node | None]) -> Node | None:
    """`apply`, or None where there is no finite value. A factor of 0 would otherwise hide that, as in x*(y/x)."""
    if node.op == "where" and args[0] and args[0].op == "number":
        return args[1] if args[0].value else args[2]
    known = [arg for arg in args if arg]
    if len(known) < len(args) or (node.op == "/" and known[1].op == "number" and known[1].value == 0):
        return None
    result = apply(node.op, *known)
    return None if result.op == "number" and not math.isfinite(result.value) else result


def _with_coordinates_placed(equation: Equation) -> Equation:
    coordinates, edge = equation.domain.coordinates, dict[str, str]()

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
        edge[leaf.value] = f"{leaf.value} = {_spelt(at)}"
        return at.node if isinstance(at, Expression) else number(at)

    def at_edge(root: Node) -> Node:
        result: Node | None = root.fold(lambda node, args: _defined(node, args) if args else placed(node))
        if edge and not result:
            raise InputError(
                f"Equation {equation.name} divides by zero or has no finite value at {', '.join(edge.values())}. "
                "Write its limit there instead."
            )
        return result or root

    where = equation.where
    where = where and Expression.of(at_edge(where.node), where.typed, where.text)
    return replace(equation, residual=at_edge(equation.residual), where=where)


def stray_variables(equation: Equation) -> list[str]:
    """Those that it mentions, though none of its terms runs along them."""
    moving = set().union(*(variables_in(Node("term", value=term)) for term in equation.terms))
    mentioned = variables_in(equation.residual) | (variables_in(equation.where.node) if equation.where else set())
    return sorted(mentioned - moving - equation.domain.unknowns.keys())


def keeps_coordinates_free(equation: Equation, fields: Sequence[str]) -> bool:
    """For u on a box in (x, t), the x of u(0, t) = x has always been free, and stored runs rest on that."""
    domain = equation.domain
    return (*fields, *domain.variables) == ("u", "x", "t") and not domain.inside and not equation.where


def _reading(equation: Equation, moved: bool) -> str:
    """How an equation as typed was read, and how to say either meaning outright."""
    bare = list(dict.fromkeys(_typed_free(equation, written=False)))
    if not bare or not _is_mixed(equation):
        return ""
    site = next(site for site in equation.sites if not _is_bare(site))
    names = " and ".join(term.name for term in bare)
    fixed, free = (" and ".join(_call(term, at or term.site) for term in bare) for at in (site, None))
    if moved:
        return (
            f"Equation {equation.name} is read as a condition, with its bare {names} taken as {fixed}. Write that out "
            f"to confirm it. To impose it on the whole domain instead, write {free}."
        )
    return (
        f"Equation {equation.name} is imposed on the whole domain, with its bare {names} taken as {free}. Write that "
        f"out to confirm it. For a condition at one place instead, write {fixed}."
    )


def _as_condition(equation: Equation, lenient: bool) -> Equation | None:
    """If `lenient`, one that cannot be read at its edge gives None and no error."""
    try:
        moved = _with_coordinates_placed(_with_terms_placed(equation))
    except InputError:
        if lenient:
            return None
        raise
    return None if lenient and not moved.terms else moved


def place(equations: Sequence[Equation], fields: Sequence[str]) -> list[Equation]:
    """Conditions move to their edge. Nonlocal equations, such as u_t = u_xx + u(0, t), stay as typed."""
    conditions = [equation for equation in equations if _reads_as_condition(equation, equations)]
    if not any(_free_terms(equation) for equation in equations if equation not in conditions):
        conditions = []  # nothing would be left inside

    def placed(equation: Equation) -> Equation:
        lenient = keeps_coordinates_free(equation, fields)
        if equation in conditions and (moved := _as_condition(equation, lenient)):
            return replace(moved, reading=_reading(equation, moved=True))
        kept = equation if lenient else _with_coordinates_placed(equation)
        return replace(kept, reading=_reading(equation, moved=False))

    return list(map(placed, equations))
