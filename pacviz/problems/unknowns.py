"""A problem file's [unknowns]. They may stand only in equations: all else is fixed before any observation is seen."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from pacviz.common.errors import InputError
from pacviz.problems import entries
from pacviz.problems.domain import Domain, Interval
from pacviz.problems.equation import Equation
from pacviz.problems.tokens import NAME

MAX_UNKNOWNS = 3


def ranges(table: dict[str, Any], known: Mapping[str, float]) -> dict[str, Interval]:
    """Each unknown's range. They are sorted by name, so that their order in the file changes no result."""
    if len(table) > MAX_UNKNOWNS:
        raise InputError(f"[unknowns] has {len(table)} entries, and the limit is {MAX_UNKNOWNS}.")
    return {name: entries.interval(table[name], "unknowns", name, known) for name in sorted(table)}


def _names_in(entry: Any) -> Iterator[str]:
    if isinstance(entry, str):
        yield from re.findall(rf"(?<![\w.]){NAME}", entry)
    elif isinstance(entry, dict):
        yield from _names_in(list(entry.values()))
    elif isinstance(entry, list):
        for item in entry:
            yield from _names_in(item)


def check_kept_out(document: dict[str, Any], sought: Collection[str]) -> None:
    """Refuses an unknown in any other table, by which a benchmark's true value could reach the prior."""
    for key in ("parameters", "domain", "along", "unknowns", "scales"):
        table = document.get(key)
        if not isinstance(table, dict):
            continue
        for name, entry in table.items():
            used = [word for word in _names_in(entry) if word in sought]
            if used:
                advice = f", so write {name} out in them" if key == "parameters" else ""
                raise InputError(
                    f"{name} under [{key}] depends on {used[0]}, which is unknown. An unknown may stand only in "
                    f"equations{advice}."
                )
    for name in _names_in(document.get("solution")):
        if name in sought and name not in document.get("parameters", {}):
            raise InputError(
                f"The solution depends on the unknown {name}. Give the value that makes the labels under [parameters], "
                "or remove the solution."
            )


def check_use(domain: Domain, equations: Sequence[Equation]) -> None:
    """Refuses an unknown that no equation uses, or that moves a point: all its values are judged on the same points."""
    for name in domain.unknowns:
        for equation in equations:
            where = [equation.where.node] if equation.where else []
            if any(name in node.names for node in [*equation.curves, *where]):
                raise InputError(
                    f"Where equation {equation.name} holds depends on {name}, which is unknown. An unknown may change "
                    "what an equation says, but not its place."
                )
        if not any(name in equation.residual.names for equation in equations):
            raise InputError(f"No equation depends on the unknown {name}. Use it in one, or take it out of [unknowns].")
