"""The table of operators: for each, how to evaluate, differentiate, enclose and typeset it, and where it is not smooth.

To add a function of one argument, add one entry to `FUNCTIONS`. The parser, its hints and the checks then know it.
A table of measured values is an operator too, which `splines.py` makes for each problem.

Formulas in the table are in the syntax of a problem file. The operands are a, b and c, their derivatives are da, db
and dc, and f is the result. A derivative uses f where it can, which is cheaper and overflows later.

Stored keys hash each operator's name, and the derivative of a bracket as these formulas write it. So change neither.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from array_api_compat import array_namespace


class Break(NamedTuple):
    """Where an operator is not smooth: wherever the formula `at_zero_of` is 0."""

    kind: Literal["jump", "kink", "pole", "edge"]  # beyond an edge, where the formula is negative, there is no value
    at_zero_of: str


@dataclass(frozen=True, eq=False)
class Operator:
    """One entry of the table.

    Attributes:
        name: As it is typed.
        evaluate: From operands to the result. Each is a float, a NumPy array or a torch tensor.
        derivative: The formula of the result's derivative.
        typeset: From the module `notation` and the typeset operands to the typeset result. None gives name(a).
        not_smooth: None if it is smooth wherever its operands are.
        is_condition: Whether it gives 1 for true and 0 for false.
        shape: How intervals enclose it: it is "monotone" in each operand, or "even" and monotone in |a|. The few others
            have rules of their own in `accuracy/intervals.py`. With neither, nothing is proved where it occurs.
        same_as: How complex discs enclose it: by this formula, or else by its derivative, which must then not use f.
            The few others have rules of their own in `accuracy/discs.py`.
    """

    name: str
    evaluate: Callable[..., Any]
    derivative: str
    typeset: Callable[..., Any] | None = None
    not_smooth: Break | None = None
    is_condition: bool = False
    shape: Literal["monotone", "even"] | None = None
    same_as: str | None = None


def _arrays_among(operands: tuple[Any, ...]) -> list[Any]:
    return [operand for operand in operands if not isinstance(operand, float)]


def namespace(*operands: Any) -> Any:
    """NumPy or torch. The wrapper that `array_namespace` gives for NumPy is slow to import, and adds nothing."""
    arrays = _arrays_among(operands)
    if not arrays or isinstance(arrays[0], np.ndarray):
        return np
    return array_namespace(arrays[0])


def as_arrays(*operands: Any) -> list[Any]:
    """With floats widened to the arrays beside them, since torch would refuse one or round it to single precision."""
    arrays = _arrays_among(operands)
    if not arrays:
        return list(operands)
    xp = namespace(*operands)
    return [xp.full_like(arrays[0], each) if isinstance(each, float) else each for each in operands]


def _standard(name: str) -> Callable[..., Any]:
    """The function of that name in the array API."""
    return lambda *operands: getattr(namespace(*operands), name)(*as_arrays(*operands))


def _special(name: str) -> Callable[..., Any]:
    """A function that the array API lacks, but that a tensor and scipy both have."""

    def evaluate(a: Any) -> Any:
        if hasattr(a, name):
            return getattr(a, name)()
        from scipy import special

        return getattr(special, name)(a)

    return evaluate


def _sech(a: Any) -> Any:
    xp = namespace(a)
    decay = xp.exp(-xp.abs(a))  # 1/cosh would overflow
    return 2 * decay / (1 + decay * decay)


def _where(*operands: Any) -> Any:
    condition, if_true, if_false = as_arrays(*operands)
    return namespace(*operands).where(condition != 0, if_true, if_false)


def _comparison(name: str, compare: Callable[[Any, Any], Any], latex: str) -> Operator:
    def evaluate(a: Any, b: Any) -> Any:
        xp = namespace(a, b)
        return xp.asarray(compare(a, b), dtype=xp.float64)

    return Operator(
        name, evaluate, "0", lambda tex, a, b: tex.relation(a, latex, b), Break("jump", "a - b"), is_condition=True
    )


def _by_name(*operators: Operator) -> dict[str, Operator]:
    return {each.name: each for each in operators}


ADD = Operator("+", operator.add, "da + db", lambda tex, a, b: tex.add(a, b), shape="monotone")
SUBTRACT = Operator("-", operator.sub, "da - db", lambda tex, a, b: tex.add(a, tex.negate(b)), shape="monotone")
NEGATE = Operator("neg", operator.neg, "-da", lambda tex, a: tex.negate(a), shape="monotone")
MULTIPLY = Operator("*", operator.mul, "a*db + b*da", lambda tex, a, b: tex.multiply(a, b), shape="monotone")
DIVIDE = Operator("/", operator.truediv, "(da - db*f)/b", lambda tex, a, b: tex.divide(a, b), Break("pole", "b"))
POWER = Operator(
    "^",
    operator.pow,
    "a^(b - 1)*b*da + db*f*log(a)",  # b*f/a would be NaN at a = 0
    lambda tex, a, b: tex.power(a, b),
    Break("edge", "a"),  # but for a whole exponent: see `symbolic.break_of`
    same_as="exp(b*log(a))",
)
SQRT = Operator(
    "sqrt",
    _standard("sqrt"),
    "da/(2*f)",
    lambda tex, a: tex.root(a),
    Break("edge", "a"),
    shape="monotone",
    same_as="exp(log(a)/2)",
)
ABS = Operator(
    "abs",
    _standard("abs"),
    "da*sign(a)",
    lambda tex, a: tex.absolute(a),
    Break("kink", "a"),
    shape="even",
    same_as="sign(a)*a",
)
FUNCTIONS = _by_name(
    Operator("sin", _standard("sin"), "da*cos(a)"),
    Operator("cos", _standard("cos"), "-da*sin(a)"),
    Operator("tan", _standard("tan"), "da*(f^2 + 1)", not_smooth=Break("pole", "cos(a)"), same_as="sin(a)/cos(a)"),
    Operator("exp", _standard("exp"), "da*f", shape="monotone"),
    Operator("log", _standard("log"), "da/a", not_smooth=Break("edge", "a"), shape="monotone"),
    SQRT,
    Operator("sinh", _standard("sinh"), "da*cosh(a)", shape="monotone"),
    Operator("cosh", _standard("cosh"), "da*sinh(a)", shape="even"),
    Operator("tanh", _standard("tanh"), "da*(1 - f^2)", shape="monotone"),
    Operator("atan", _standard("atan"), "da/(a^2 + 1)", shape="monotone"),
    ABS,
    Operator("sign", _standard("sign"), "0", not_smooth=Break("jump", "a")),
    Operator("sech", _sech, "-da*f*tanh(a)", shape="even"),
    Operator("erf", _special("erf"), "2*da*exp(-a^2)/sqrt(pi)", shape="monotone"),
    Operator("erfc", _special("erfc"), "-2*da*exp(-a^2)/sqrt(pi)", shape="monotone"),
)

# Each choice gives one of its operands. `where` and the logic break only where a comparison inside them does.
WHERE = Operator("where", _where, "where(a, db, dc)", lambda tex, a, b, c: tex.cases(a, b, c))
_CROSSING = Break("kink", "a - b")
CHOICES = _by_name(
    Operator(
        "min",
        _standard("minimum"),
        "where(a < b, da, db)",
        lambda tex, a, b: tex.call("min", a, b),
        _CROSSING,
        shape="monotone",
        same_as="where(a < b, a, b)",
    ),
    Operator(
        "max",
        _standard("maximum"),
        "where(a > b, da, db)",
        lambda tex, a, b: tex.call("max", a, b),
        _CROSSING,
        shape="monotone",
        same_as="where(a > b, a, b)",
    ),
    WHERE,
)
COMPARISONS = _by_name(
    _comparison("<", operator.lt, "<"),
    _comparison("<=", operator.le, r"\le"),
    _comparison(">", operator.gt, ">"),
    _comparison(">=", operator.ge, r"\ge"),
)
AND = Operator("and", operator.mul, "0", lambda tex, a, b: tex.joined(a, "and", b), is_condition=True)
OR = Operator("or", lambda a, b: a + b - a * b, "0", lambda tex, a, b: tex.joined(a, "or", b), is_condition=True)
NOT = Operator("not", lambda a: 1 - a, "0", lambda tex, a: tex.denied(a), is_condition=True)
LOGIC = _by_name(AND, OR, NOT)

# (a)_xx, with a and then each coordinate as operands. It stands only in an equation as typed: the residual has it
# worked out, so it is never evaluated or differentiated.
BRACKET_DERIVATIVE = Operator("_", NotImplemented, "", lambda tex, a, *coordinates: tex.subscripted(a, coordinates))
# u_n, with the field's slopes in space as operands. It too stands only in an equation as typed.
NORMAL_DERIVATIVE = Operator("_n", NotImplemented, "")

ARITHMETIC = _by_name(ADD, SUBTRACT, MULTIPLY, DIVIDE, POWER)
ALIASES = {"ln": "log", "arctan": "atan"}
