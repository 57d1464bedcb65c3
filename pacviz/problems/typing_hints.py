"""What to tell someone whose expression holds a name or a symbol that the parser does not know."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from pacviz.common.errors import suggestion
from pacviz.problems.operations import CHOICES, FUNCTIONS

NO_INTEGRALS = "Integral terms are not supported. A running integral can be a field whose derivative is the integrand."
NO_TABLES = "Tabulated functions are not supported. Fit a formula to the table, in pieces with where(…) if need be."
_INTEGRALS = r"int|integral|integrate|quad|trapz|trapezoid|cumsum|conv|convolve"
_TABLES = r"interp\w*|table|tabulated|lookup|spline|loadtxt"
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
    "∫": NO_INTEGRALS,
}


@dataclass(frozen=True)
class Names:
    """What an expression may mention. Only an equation has coordinates and fields."""

    constants: Mapping[str, float]
    variables: tuple[str, ...] = ()
    coordinates: tuple[str, ...] = ()
    fields: tuple[str, ...] = ()

    def derivatives(self) -> str:
        field, coordinates = (self.fields or ("u",))[0], self.coordinates or ("x",)
        return f"{field}_{coordinates[-1]} or {field}_{coordinates[0] * 2}"

    def call(self, field: str) -> str:
        return f"{field}({', '.join(self.coordinates)})"

    def laplacian(self, field: str) -> str:
        field = field if field in self.fields else (self.fields or ("u",))[0]
        space = [name for name in self.coordinates if name != "t"] or ["x"]
        return f"Write the derivatives out: the Laplacian is {' + '.join(f'{field}_{name * 2}' for name in space)}."

    def no_coordinate(self, letter: str) -> str:
        return f"{letter!r} is not a coordinate: [domain] has {', '.join(self.coordinates)}."


def about_symbol(symbol: str, names: Names) -> str | None:
    if symbol in ("∇", "∆"):
        return names.laplacian("")
    if symbol in ("'", "′", "∂", "{"):
        return f"{'Use round brackets. ' if symbol == '{' else ''}Write derivatives as {names.derivatives()}."
    return _SYMBOLS.get(symbol)


def _about_field(name: str, called: bool, names: Names) -> str | None:
    """For a name that looks like a field or a derivative."""
    letters, fields = "".join(names.coordinates), "|".join(map(re.escape, names.fields))
    if match := re.fullmatch(rf"(?:Δ|nabla2?|lap|laplace|laplacian|div|grad)_?({fields})?", name, re.IGNORECASE):
        return f"{name!r} is not an operator here. {names.laplacian(match[1])}"
    if re.fullmatch(rf"({fields})[{letters}]+|d({fields}|[{letters}])", name):
        return f"write derivatives with an underscore, such as {names.derivatives()}."
    if re.fullmatch(r"_\w+", name) and not called:
        return f"a bracket's derivative follows it directly, and is along {', '.join(names.coordinates)}."
    if (match := re.fullmatch(rf"(\w+)_[{letters}]+", name)) or (called and name in ("u", *"vwpTcU")):
        listed = ", ".join(f'"{field}"' for field in (*names.fields, match[1] if match else name))
        advice = f"{name!r} looks like another field. List it at the top of the file: fields = [{listed}]."
        if tuple(names.fields) == ("u",):
            advice += f' If there is no u, write fields = ["{match[1] if match else name}"].'
        return advice
    if name in ("x", "y", "z", "t"):
        return f"{names.no_coordinate(name)} Add it there, or give its value under [parameters]."
    return None


def about_name(name: str, called: bool, names: Names) -> str:
    if called and re.fullmatch(_INTEGRALS, name, re.IGNORECASE):
        return f"{name!r} cannot be used. {NO_INTEGRALS}"
    if called and re.fullmatch(_TABLES, name, re.IGNORECASE):
        return f"{name!r} cannot be used. {NO_TABLES}"
    if names.fields and (advice := _about_field(name, called, names)):
        return advice
    if not names.fields and re.fullmatch(r"[xyzt]|u(_\w+)?", name):
        return f"{name!r} cannot appear here. Use only {', '.join((*names.variables, 'numbers'))} and parameters."
    if called:
        known = (*FUNCTIONS, *CHOICES)
        return f"unknown function {name!r}.{suggestion(name, known)} Allowed: {', '.join(known)}."
    hint = suggestion(name, [*names.constants, *names.variables, *names.fields])
    return f"unknown name {name!r}.{hint} If it is a parameter, give its value under [parameters]."
