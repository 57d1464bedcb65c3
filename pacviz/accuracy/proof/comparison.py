"""Reading off a problem's equations what must be verified for two barriers to hold its solution between them.

docs/proofs.md has the theorem. Samples choose which way round each equation is taken, and any choice is sound: it only
decides which `Hypothesis` is left to prove.
"""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from pacviz.accuracy.proof.algebra import (
    NoProofError,
    coefficients,
    exact_value,
    minus,
    on_region_of,
    rewritten,
    sampled,
    times,
    usual_sign,
)
from pacviz.accuracy.proof.shapes import Shape
from pacviz.problems import operators as ops
from pacviz.problems.equation import Equation
from pacviz.problems.expressions import ZERO, Node, Site, Term, leaf, number
from pacviz.problems.problem import Problem


class Face(NamedTuple):
    """One face of the box."""

    axis: int
    end: int  # 0 for the low one, and 1 for the high one

    @property
    def outward(self) -> int:
        return 2 * self.end - 1


class Hypothesis(NamedTuple):
    """A quantity that must be nowhere negative along either barrier."""

    quantity: Node
    equation: Equation  # which has it as its residual, on the region where it is needed
    otherwise: str  # why there is no proof, if it is


class Comparison:
    """What the theorem asks of this problem. Raises `NoProofError` if the equations' form rules it out."""

    def __init__(self, problem: Problem, pde: Equation) -> None:
        self.domain = problem.domain
        self.pde = pde
        self.conditions = [each for each in problem.by_role if each is not pde]
        self.inequalities: list[Equation] = []  # each is positive on an upper barrier, and negative on a lower one
        self.hypotheses: list[Hypothesis] = []
        self.seams: list[int] = []  # the axes across which a barrier's two ends are joined
        self.shape: Shape | None = None  # if the conditions are yet to be proved to cover its boundary

        axes = range(len(problem.coordinates))
        first_order = [axis for axis in axes if self._order(axis) == 1]
        self.start = self._start(first_order) if first_order else None
        self.sign = self._use_pde()
        space = [axis for axis in axes if not (self.start and axis == self.start.axis)]
        is_pieced = any(each.where or each.along for each in self.conditions)
        if self.domain.inside or (is_pieced and len(space) == 2):
            self._cover_shape(space)
        else:
            for axis in space:
                self._cover_ends(axis)
        if not self.start and any(coefficients(each.residual, each.terms) is None for each in self.inequalities):
            raise NoProofError("A steady problem must be linear for a proof: otherwise it may have several solutions.")

    @property
    def used(self) -> set[str]:
        """The names of the equations that have an inequality."""
        return {each.name for each in self.inequalities}

    def joined(self, equation: Equation) -> Equation:
        """The equation for the field less the linear function that makes its ends agree, across each of the `seams`."""
        residual = equation.residual
        for axis in self.seams:
            residual = rewritten(residual, lambda node, axis=axis: self._joined(node, axis))  # type: ignore[misc]
        return replace(equation, residual=residual)

    def _joined(self, node: Node, axis: int) -> Node:
        term = node.term
        if not term or term.order[axis] > 1:
            return node
        low, high = self.domain.box[axis]
        level = term._replace(order=(*term.order[:axis], 0, *term.order[axis + 1 :]))
        gap = minus(*(leaf(level.at(_moved(term.site, axis, end))) for end in (high, low)))
        slope = Node(ops.DIVIDE, (gap, minus(number(high), number(low))))
        place = term.site[axis]
        position = number(place) if isinstance(place, float) else leaf(self.domain.coordinates[axis])
        return minus(node, slope if term.order[axis] else times(minus(position, number(low)), slope))

    def _order(self, axis: int) -> int:
        """The highest order among the derivatives that involve this axis."""
        return max((sum(term.order) for term in self.pde.terms if term.order[axis]), default=0)

    def _site(self, face: Face) -> Site:
        return _moved(self.pde.sites[0], face.axis, self.domain.box[face.axis][face.end])

    def _name(self, face: Face) -> str:
        return f"{self.domain.coordinates[face.axis]} = {self.domain.box[face.axis][face.end]:.10g}"

    def _slope(self, axis: int) -> Term:
        return self.pde.terms[0]._replace(order=tuple(int(each == axis) for each in range(len(self.domain.box))))

    def _require(self, equation: Equation, quantity: Node, otherwise: str) -> None:
        """Notes a hypothesis, or refuses at once if it is plainly false."""
        value = exact_value(quantity)
        if value is None:
            self.hypotheses.append(Hypothesis(quantity, on_region_of(equation, quantity), otherwise))
        if (value or 0) < 0 or not (quantity.terms or sampled(equation, quantity).min() >= 0):
            raise NoProofError(otherwise)

    def _use(self, equation: Equation, factors: dict[Term, Node], signs: dict[Term, int]) -> None:
        """Takes a condition the way round in which these terms' factors have these signs."""
        first = next(iter(signs))
        sign = usual_sign(equation, factors[first]) * signs[first]
        self.inequalities.append(replace(equation, residual=times(sign, equation.residual)))
        otherwise = f"The factors in condition {equation.name} could not be shown to keep the signs that a proof needs."
        for term, wanted in signs.items():
            self._require(equation, times(sign * wanted, factors[term]), otherwise)

    def _use_on(self, faces: list[Face], order: int, candidates: list[Equation] | None = None) -> bool:
        """Takes a condition on all of these faces, if one is affine in the values or in the outward slopes there."""
        signs = {}
        for face in faces:
            term = self._slope(face.axis).at(self._site(face))
            if order:
                signs[term] = face.outward
            else:  # the first face takes its value from any second one
                signs[term._replace(order=(0,) * len(term.order))] = -1 if signs else 1
        for equation in candidates or [each for each in self.conditions if not each.where]:
            highest = {term for term in equation.terms if sum(term.order) >= order}
            factors = coefficients(equation.residual, highest)
            if factors and highest == signs.keys() and set(equation.sites) == {term.site for term in signs}:
                self._use(equation, factors, signs)
                return True
        return False

    def _start(self, axes: list[int]) -> Face:
        """The face from which the solution is marched. Time comes first, but any axis of first order serves."""
        for face in (Face(axis, end) for axis in reversed(axes) for end in (0, 1)):
            if self._use_on([face], 0):
                return face
        raise NoProofError(f"A proof needs the field's value on all of the face {self._name(Face(axes[-1], 0))}.")

    def _leading(self) -> dict[Term, Node]:
        """The factors of the highest derivatives along each axis."""
        along_first = [self._slope(axis) for axis in range(len(self.domain.box)) if self._order(axis) == 1]
        terms = [term for term in self.pde.terms if sum(term.order) == 2 or term in along_first]
        factors = coefficients(self.pde.residual, terms)
        if not factors:
            raise NoProofError(f"A proof needs equation {self.pde.name} to be linear in its highest derivatives.")
        return factors

    def _use_pde(self) -> int:
        """Takes the equation as a·u_t − A:∇²u + …, with a ≥ 0 and A ⪰ 0. Returns the sign that makes it so."""
        pde, factors = self.pde, self._leading()
        name = pde.name
        if self.start:
            rate = times(-self.start.outward, factors[self._slope(self.start.axis)])
            sign = usual_sign(pde, rate)
            self._require(pde, times(sign, rate), f"The factor of the rate in equation {name} may change its sign.")
        else:
            sign = -usual_sign(pde, next(iter(factors.values())))
        self.inequalities.append(replace(pde, residual=times(sign, pde.residual)))
        otherwise = (
            f"Equation {name} could not be shown to be elliptic, or to diffuse away from where its values are given."
        )
        diagonal = {term.order.index(2): factor for term, factor in factors.items() if 2 in term.order}
        for factor in diagonal.values():
            self._require(pde, times(-sign, factor), otherwise)
        # A is a sum of 2 × 2 blocks, one for each mixed derivative, if each diagonal entry is shared out among them.
        mixed = {term: [axis for axis, count in enumerate(term.order) if count == 1] for term in factors}
        mixed = {term: pair for term, pair in mixed.items() if len(pair) == 2}
        shares = Counter(axis for pair in mixed.values() for axis in pair)
        for term, (i, j) in mixed.items():
            product = times(4, times(diagonal.get(i, ZERO), diagonal.get(j, ZERO)))
            square = times(shares[i] * shares[j], times(factors[term], factors[term]))
            self._require(pde, minus(product, square), otherwise)
        return sign

    def _cover_ends(self, axis: int) -> None:
        """Rules out a first touch at either end of an axis. With no derivative along it, the equation itself does."""
        faces = [Face(axis, 0), Face(axis, 1)]
        if self._order(axis) == 1:
            speed = times(self.sign, self._leading()[self._slope(axis)])
            inlet, outlet = faces[:: usual_sign(self.pde, speed)]
            for face in faces:
                if not (self._use_on([face], 0) or (face == inlet and self._use_on([inlet, outlet], 0))):
                    self._require_outflow(face, speed)
        elif self._order(axis) == 2 and not self._join(faces):
            for face in faces:
                if not (self._use_on([face], 0) or self._use_on([face], 1)):
                    raise NoProofError(
                        f"A proof needs a condition on the value or on the outward slope, all along {self._name(face)}."
                    )

    def _require_outflow(self, face: Face, speed: Node) -> None:
        site = self._site(face)

        def on_face(node: Node) -> Node:
            if node.value == self.domain.coordinates[face.axis]:
                return number(self.domain.box[face.axis][face.end])
            return leaf(node.term.at(site)) if node.term else node

        region = replace(self.pde, residual=leaf(self.pde.terms[0].at(site)))
        otherwise = f"Characteristics may enter at {self._name(face)}, and no condition gives the value all along it."
        self._require(region, times(face.outward, rewritten(speed, on_face)), otherwise)

    def _join(self, faces: list[Face]) -> bool:
        """Takes periodic ends, if one condition says just that their values agree and another ties their slopes."""
        for equation in self.conditions:
            is_values = {term.site for term in equation.terms if not any(term.order)} == set(map(self._site, faces))
            factors = coefficients(equation.residual, equation.terms)
            if not (is_values and factors and len(factors) == 2) or equation.where:
                continue
            first, second = map(exact_value, factors.values())
            rest = exact_value(rewritten(equation.residual, lambda node: ZERO if node.term else node))
            if first and second == -first and rest == 0 and self._use_on(faces, 1):
                self.seams.append(faces[0].axis)
                self.conditions.remove(equation)
                return True
        return False

    def _cover_shape(self, plane: list[int]) -> None:
        """Takes each condition that runs along an edge of a plane shape."""
        self.shape = shape = Shape(self.domain, plane)
        faces = [Face(axis, end) for axis in plane for end in (0, 1)]
        for equation in filter(shape.is_edge, self.conditions):
            order = max(sum(term.order) for term in equation.terms)
            highest = [term for term in equation.terms if sum(term.order) == order]
            factors = coefficients(equation.residual, highest)
            if not factors or order > 1:
                continue
            otherwise = (
                f"Condition {equation.name} is on a slope, so a proof needs it to point out of the shape, along an "
                "edge that has no corner."
            )
            if order == 0:
                self._use(equation, factors, {highest[0]: 1})
            elif any(self._use_on([face], 1, [equation]) for face in faces):
                for clearance in shape.clearances(equation, None):
                    self._require(equation, clearance, otherwise)
            else:
                sign, quantities = shape.outward(equation, factors)
                self.inequalities.append(replace(equation, residual=times(sign, equation.residual)))
                for quantity in quantities:
                    self._require(equation, quantity, otherwise)
            shape.edges.append(equation)


def _moved(site: Site, axis: int, place: float) -> Site:
    return (*site[:axis], place, *site[axis + 1 :])
