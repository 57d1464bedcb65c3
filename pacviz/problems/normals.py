"""The outward normal derivative u_n, written out as n·∇u. The site gives n's direction, and the domain its sign."""

import numpy as np

from pacviz.common.errors import InputError
from pacviz.problems import operators as ops
from pacviz.problems.domain import FEW_DIGITS, Domain
from pacviz.problems.expressions import ONE, ZERO, Expression, Node, apply, evaluate_at, number, places_of
from pacviz.problems.sampling import in_box, stream
from pacviz.problems.symbolic import total_derivative

_POINTS = 20_000
_STEP = 3 * FEW_DIGITS  # to each side of the edge, as a share of the box
_AT_CORNERS = 0.01  # the share of points at which both steps may land on one side


def _determinant(rows: list[list[Node]]) -> Node:
    if not rows:
        return ONE
    return sum((entry * cofactor for entry, cofactor in zip(rows[0], _cross(rows[1:]), strict=True)), ZERO)


def _cross(vectors: list[list[Node]]) -> list[Node]:
    """A vector at right angles to n − 1 others in n dimensions."""
    minors = [_determinant([row[:axis] + row[axis + 1 :] for row in vectors]) for axis in range(len(vectors) + 1)]
    return [apply(ops.NEGATE, minor) if axis % 2 else minor for axis, minor in enumerate(minors)]


def normal_derivative(gradient: list[Node], domain: Domain, where: Expression | None, subject: str) -> Node:
    """n·∇u, given a field's slopes along each coordinate of space, and the condition that limits their site."""
    term = gradient[0].value
    subject = f"{subject} takes {term.stem}_n{term.call.removeprefix(term.name)}"
    places = places_of(term.site, domain.coordinates)
    in_space, in_time = places[: len(gradient)], places[len(gradient) :]
    running = {name for place in in_space for name in place.names} - set(domain.unknowns)
    running = running.difference(*(place.names for place in in_time))  # an edge that moves is taken at each moment
    if len(running) != len(gradient) - 1:
        edge = ("a point", "a curve", "a surface", "a volume")[len(gradient) - 1]
        raise InputError(f"{subject}, where there is no normal. In this domain, an edge is {edge} in space.")
    normal = _cross([[total_derivative(place, name) for place in in_space] for name in sorted(running)])
    sign = number(_outward_sign(normal, places, domain, where, subject))
    length = apply(ops.SQRT, sum((part * part for part in normal), ZERO))
    return sum((sign * part * slope for part, slope in zip(normal, gradient, strict=True)), ZERO) / length


@np.errstate(all="ignore")
def _outward_sign(
    normal: list[Node], places: list[Node], domain: Domain, where: Expression | None, subject: str
) -> int:
    """Steps to each side of the edge at many points, and sees which side is in the domain."""
    count = len(places)
    rows = in_box(domain.ranges, _POINTS, stream("normals"))
    rows[:, :count] = np.column_stack([evaluate_at(place, domain.variables, rows) for place in places])
    if where:
        rows = rows[evaluate_at(where.node, domain.variables, rows) != 0]
    parts = [*normal, ZERO][:count]  # it has no part in time
    directions = np.column_stack([evaluate_at(part, domain.variables, rows) for part in parts]) * domain.widths
    steps = _STEP * domain.widths * directions / np.linalg.norm(directions, axis=1, keepdims=True)
    low, high = np.transpose(domain.box)
    behind, ahead = (
        ((low <= moved) & (moved <= high)).all(1) & domain.contains(moved, axes=())
        for moved in (rows[:, :count] - steps, rows[:, :count] + steps)
    )
    is_curve = any(name in domain.along for place in places for name in place.names)
    sides = (behind.astype(int) - ahead)[behind | ahead | is_curve]  # `inside` cuts a face, but no curve
    if not len(sides) or np.mean(sides == 0) > _AT_CORNERS:
        raise InputError(
            f"{subject}, which is not everywhere on the domain's edge, so it has no outward normal. Correct the place, "
            "or keep only the edge with `where`."
        )
    if sides.min() < 0 < sides.max():
        raise InputError(f"{subject}, but the domain is on each side of it in turn. Split it by `where`.")
    return int(np.sign(sides.sum()))
