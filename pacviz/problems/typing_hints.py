"""What to tell someone whose expression holds a name or a symbol that the parser does not know."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from pacviz.common.errors import suggestion
from pacviz.problems.expressions import Function
from pacviz.problems.operators import CHOICES, FUNCTIONS

USE_FUNCTIONS = 'A formula in the coordinates goes under [functions], and so does a table, as k = { table = "k.csv" }.'
_SYMBOLS = {
    "[": "Use round brackets.",
    "²": "Write ^2.",
    "³": "Write ^3.",
    ",": "Write decimals with a point.",
    ".": "Write functions by their bare name, such as sin(x).",
    "=": "An equation has exactly one '=', and an expression has none. Compare with <, <=, > or >=.",
    ")": "It closes no '('.",
    "&": "Join comparisons with 'and'.",
    "|": "Join comparisons with 'or', and write an absolute value as abs(x).",
    "∫": "Integral terms are not supported. A running integral can be a field whose derivative is the integrand.",
}


@dataclass(frozen=True)
class Names:
    """What an expression may mention. Only an equation has coordinates and fields."""

    constants: Mapping[str, float]  # the parameters
    variables: tuple[str, ...] = ()
    coordinates: tuple[str, ...] = ()
    fields: tuple[str, ...] = ()
    functions: Mapping[str, Function] = field(default_factory=dict)

    def derivatives(self) -> str:
        """Two examples of derivatives, such as "u_t or u_xx"."""
        field = self.fields[0] if self.fields else "u"
        coordinates = self.coordinates or ("x",)
        return f"{field}_{coordinates[-1]} or {field}_{coordinates[0] * 2}"

    def call(self, field: str) -> str:
        return f"{field}({', '.join(self.coordinates)})"


def about_symbol(symbol: str, names: Names) -> str | None:
    """Advice on a symbol that cannot stand where it does, if there is any."""
    if symbol in ("'", "′", "∂", "∇", "∆", "{"):
        return f"Write each derivative out, as in {names.derivatives()}, and use round brackets."
    return _SYMBOLS.get(symbol)


def about_name(name: str, names: Names, called: bool) -> str:
    """What is wrong with an unknown name, and what to write. `called` says whether a bracket follows it."""
    if called:
        functions = (*names.functions, *FUNCTIONS, *CHOICES)
        message = f"unknown function {name!r}.{suggestion(name, functions)} Allowed: {', '.join(functions)}."
        message += " Define your own formulas and tables under [functions]. Integral terms are not supported."
    else:
        known = (*names.variables, *names.fields, *names.constants, *names.functions)
        message = f"unknown name {name!r}.{suggestion(name, known)} Known here: {', '.join(known) or 'none'}."
        message += " Give a parameter's value under [parameters], and a formula or a table under [functions]."
    if names.fields:
        message += f' Write derivatives as {names.derivatives()}, and list all fields at the top: fields = ["u", "v"].'
    elif not called:
        message += " A field may stand only in equations, and an unknown only in equations and formulas."
    return message
