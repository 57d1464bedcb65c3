"""Rewriting a stored problem's text, so that it means today what it meant when its run was trained.

Formats 1 and 2 read a bare field or coordinate beside a fixed term by other rules than `problems/bare_names.py`.
Those rules are frozen here. Where today's rule differs, equations are given an explicit spelling with the same
residual, so every stored key stays as it is.
"""

import contextlib
import itertools
import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from pacviz.common.errors import InputError
from pacviz.problems import operators as ops
from pacviz.problems.bare_names import as_condition, mixes_bare_and_fixed, read_bare_names, with_coordinates_placed
from pacviz.problems.entries import TOML_STRING_OR_COMMENT, parse_toml
from pacviz.problems.equation import Equation
from pacviz.problems.expressions import ZERO, Node, Term, canonical
from pacviz.problems.reader import LINEAR, read_as_typed

_FILE = "The problem file"


def upgrade_source(source: str, parameters: Mapping[str, float], stored_format: int = 2) -> str:
    """A problem's text that means today what `source` meant in an older format.

    Args:
        source: The text that was stored. It comes back unchanged if its meaning is the same, or if it cannot be read.
        parameters: The experiment's values, which override those in the text.
        stored_format: 1 or 2. Format 1 left every bare name free.
    """
    with contextlib.suppress(InputError):
        typed = read_as_typed(source, parameters)
        for name in sorted(typed.equations[0].domain.logarithmic):
            source = _with_linear_range(source, name)
        conditions = _conditions(typed.equations) if stored_format == 2 else []
        meant = [_meaning(equation, equation in conditions, typed.fields) for equation in typed.equations]
        # Equations on the whole domain go first, since today's rule then reads most conditions as they stand.
        for on_whole_domain in (True, False):
            if _reads_as(typed.equations, typed.fields, meant):
                break
            for index, equation in enumerate(meant):
                if equation.interior == on_whole_domain:
                    source = _spelt_out(source, parameters, index, equation)
            typed = read_as_typed(source, parameters)
    return source


def _conditions(equations: Sequence[Equation]) -> list[Equation]:
    """The equations whose bare terms format 2 took at their fixed place."""
    conditions = [equation for equation in equations if _was_condition(equation, equations)]
    leaves_one_inside = any(equation.free_terms for equation in equations if equation not in conditions)
    return conditions if leaves_one_inside else []


def _was_condition(equation: Equation, equations: Sequence[Equation]) -> bool:
    bare = equation.free_terms
    fixed = [term for term in equation.terms if not term.is_free]
    if not (bare and fixed and mixes_bare_and_fixed(equation)):
        return False
    time = equation.domain.time

    def in_time(term: Term) -> int:
        return 0 if time is None else term.order[time]

    def in_space(term: Term) -> int:
        return sum(term.order) - in_time(term)

    def is_highest(term: Term, order: Callable[[Term], int], least: int) -> bool:
        peers = [other for each in equations for other in each.free_terms if other.field == term.field]
        return order(term) >= max(least, *map(order, peers))

    if {term.name for term in bare} == {term.name for term in fixed}:
        return False
    if any(map(in_time, bare)) and max(map(in_space, bare)) > 1:
        return False
    least_in_space = 1 if time is None else 2
    return not any(is_highest(term, in_time, 1) or is_highest(term, in_space, least_in_space) for term in bare)


def _meaning(equation: Equation, is_condition: bool, fields: Sequence[str]) -> Equation:
    """The equation as it was trained. For u on a box in (x, t), only a condition with a bare u fixed a coordinate."""
    domain = equation.domain
    kept_coordinates_free = (*fields, *domain.variables) == ("u", "x", "t") and not (domain.inside or equation.where)
    equation = replace(equation, sides=(equation.residual, ZERO))  # a term that is multiplied by 0 did not count
    if is_condition:
        with contextlib.suppress(InputError):
            condition = with_coordinates_placed(as_condition(equation))
            if condition.terms:
                return condition
    return equation if kept_coordinates_free else with_coordinates_placed(equation)


def _reads_as(typed: Sequence[Equation], fields: Sequence[str], meant: Sequence[Equation]) -> bool:
    """Whether today's rule gives the typed equations that meaning."""

    def spelling(equation: Equation) -> object:
        return canonical(equation.residual), equation.where

    try:
        return list(map(spelling, read_bare_names(typed, fields))) == list(map(spelling, meant))
    except InputError:
        return False


def _spelt_out(source: str, parameters: Mapping[str, float], index: int, meant: Equation) -> str:
    """The text with one equation in the first spelling that has its meaning whatever the other equations are."""
    keep_free = f" + 0*{meant.terms[0].stem}({', '.join(meant.domain.coordinates)})"
    from_residual = f"{_text(meant.residual)} = 0"
    for spelling in (meant.text, meant.text + keep_free, from_residual, from_residual + keep_free):
        with contextlib.suppress(InputError):
            rewritten = source if spelling == meant.text else _with_equation(source, meant.name, spelling)
            typed = read_as_typed(rewritten, parameters).equations[index]
            if not mixes_bare_and_fixed(typed) and _reads_as([typed], (), [meant]):
                return rewritten
    return source


def _with_equation(source: str, name: str, text: str) -> str:
    """The TOML with another text for one equation, and with its comments and layout as they were."""
    wanted = parse_toml(source, _FILE)
    entry = wanted["equations"][name]
    wanted["equations"][name] = entry | {"equation": text} if isinstance(entry, dict) else text
    for string in re.finditer(TOML_STRING_OR_COMMENT, source):
        rewritten = source[: string.start()] + json.dumps(text, ensure_ascii=False) + source[string.end() :]
        with contextlib.suppress(InputError):
            if parse_toml(rewritten, _FILE) == wanted:
                return rewritten
    return source


def _with_linear_range(source: str, name: str) -> str:
    """The TOML with one unknown's range marked as linear, as every range was."""
    wanted = parse_toml(source, _FILE)
    wanted["unknowns"][name].append(LINEAR)
    for bracket, comma in itertools.product(re.finditer(r"\]", source), (", ", "")):
        rewritten = f'{source[: bracket.start()]}{comma}"{LINEAR}"{source[bracket.start() :]}'
        with contextlib.suppress(InputError):
            if parse_toml(rewritten, _FILE) == wanted:
                return rewritten
    return source


def _text(root: Node) -> str:
    """An expression in the parser's syntax, with every digit of its numbers."""

    def visit(node: Node, args: list[str]) -> str:
        if not node.operator:
            return node.term.call if node.term else str(node.value)
        if node.operator in (*ops.FUNCTIONS.values(), *ops.CHOICES.values()):
            return f"{node.operator.name}({', '.join(args)})"
        operands = []
        for child, text in zip(node.args, args, strict=True):
            if node.operator in ops.LOGIC.values() and child.constant is not None:
                text = f"{text} > 0"  # the parser wants a comparison here
            operands.append(text if child.term or re.fullmatch(r"[\w.]+", text) else f"({text})")
        if len(operands) == 1:
            return f"-{operands[0]}" if node.operator is ops.NEGATE else f"not {operands[0]}"
        if node.operator in (ops.ADD, ops.SUBTRACT) and not node.args[0].is_condition:
            operands[0] = args[0]  # so that a long sum does not nest
        return f" {node.operator.name} ".join(operands)

    return root.fold(visit)
