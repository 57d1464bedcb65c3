"""Turning a problem file's parameter into an unknown, with the rest of its text left as it was written."""

import contextlib
import re
from functools import lru_cache
from typing import NamedTuple

from pacviz.common.errors import InputError
from pacviz.problems.problem import Problem
from pacviz.problems.reader import read_problem


class Freed(NamedTuple):
    entry: str  # the line under [unknowns]
    source: str


def _freed(problem: Problem, name: str, value: float) -> Freed:
    low, high = sorted((value / 2, value * 2)) if value else (-1, 1)
    key = name if name.isascii() else f'"{name}"'
    entry, source = f"{key} = [{low:.3g}, {high:.3g}]", problem.source
    if not problem.solution:  # else its value still makes the labels
        before = r"(^[^\S\n]*\[parameters\].*\n(?:(?![^\S\n]*\[).*\n)*?)"
        source = re.sub(rf"""{before}[^\S\n]*["']?{re.escape(name)}["']?[^\S\n]*=.*\n?""", r"\1", source, flags=re.M)
    if heading := re.search(r"^[^\S\n]*\[unknowns\].*\n", source, re.M):
        return Freed(entry, f"{source[: heading.end()]}{entry}\n{source[heading.end() :]}")
    return Freed(entry, f"{source.rstrip()}\n\n[unknowns]\n{entry}\n")


@lru_cache(maxsize=32)
def could_be_unknown(problem: Problem) -> dict[str, Freed]:
    """Each parameter that may be one, with a range from half to twice its value."""
    found = {}
    for name, value in problem.parameters.items():
        with contextlib.suppress(InputError):  # as for one that sets the domain, or is unknown already
            freed = _freed(problem, name, value)
            read_problem(freed.source)
            found[name] = freed
    return found
