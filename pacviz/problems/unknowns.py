"""A problem file's [unknowns]. They may stand in equations alone: all else is fixed before any observation is seen."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from pacviz.common.errors import InputError
from pacviz.problems import entries
from pacviz.problems.domain import Domain, Interval
from pacviz.problems.equation import Equation
from pacviz.problems.expressions import Expression
from pacviz.problems.tokens import NAME

MAX_UNKNOWNS = 3


def ranges(table: dict[str, Any], known: Mapping[str, float]) -> dict[str, Interval]:
    """By name, so that their order in the file changes no result."""
    if len(table) > MAX_UNKNOWNS:
        raise InputError(f"[unknowns] has {len(table)} entries, and the limit is {MAX_UNKNOWNS}.")
    return {name: entries.interval(table[name], "unknowns", name, known) for name in sorted(table)}


def _names_in(entry: Any) -> Iterator[str]:
    if isinstance(entry, str):
        yield from (match[0] for match in re.finditer(rf"(?<![\w.]){NAME}", entry))
    elif isinstance(entry, dict | list):
        for item in entry.values() if isinstance(entry, dict) else entry:
            yield from _names_in(item)


def check_kept_out(document: dict[str, Any], sought: Collection[str]) -> None:
    """A benchmark's true value must not reach the prior by way of another entry."""
    for key in ("parameters", "domain", "along", "unknowns", "scales"):
        table = document.get(key)
        for name, entry in table.items() if isinstance(table, dict) else ():
            if used := next((word for word in _names_in(entry) if word in sought), None):
                raise InputError(
                    f"{name} under [{key}] depends on {used}, which is unknown. An unknown may stand only in equations"
                    + (f", so write {name} out in them." if key == "parameters" else ".")
                )
    for name in _names_in(document.get("solution")):
        if name in sought and name not in document.get("parameters", {}):
            raise InputError(
                f"The solution depends on the unknown {name}. Give the value that makes the labels under [parameters], "
                "or remove the solution."
            )


def check_use(domain: Domain, equations: Sequence[Equation]) -> None:
    """Every value of an unknown is judged on the same points, so none may move a point."""
    for name in domain.unknowns:
        for equation in equations:
            places = [at for site in equation.sites for at in site if isinstance(at, Expression)]
            if any(name in each.node.leaves("name") for each in [*places, *filter(None, [equation.where])]):
                raise InputError(
                    f"Where equation {equation.name} holds depends on {name}, which is unknown. An unknown may change "
                    "what an equation says, but not its place."
                )
        if not any(name in equation.residual.leaves("name") for equation in equations):
            raise InputError(f"No equation depends on the unknown {name}. Use it in one, or take it out of [unknowns].")
