"""Turning a problem file's parameter into an unknown, with the rest of its text left as it was written."""

import contextlib
import re
from functools import lru_cache
from typing import NamedTuple

from pacviz.common.errors import InputError
from pacviz.problems.problem import Problem
from pacviz.problems.reader import read_problem
from pacviz.problems.tables import Source

_INDENT = r"[^\S\n]*"


class Rewritten(NamedTuple):
    """A problem file with one more unknown."""

    entry: str  # its line under [unknowns]
    source: str  # the whole text


@lru_cache(maxsize=32)
def could_be_unknown(problem: Problem) -> dict[str, Rewritten]:
    """For each parameter that may be an unknown, the file rewritten so that it ranges from half to twice its value."""
    found = {}
    for name, value in problem.parameters.items():
        rewritten = _with_unknown(problem, name, value)
        with contextlib.suppress(InputError):  # the reader refuses one that sets the domain, or is unknown already
            read_problem(rewritten.source)
            found[name] = rewritten
    return found


def _with_unknown(problem: Problem, name: str, value: float) -> Rewritten:
    low, high = sorted((value / 2, value * 2)) if value else (-1, 1)
    key = name if name.isascii() else f'"{name}"'
    entry = f"{key} = [{low:.3g}, {high:.3g}]"
    # With an exact solution it also stays under [parameters], as the true value from which labels are made.
    stated = Source.of(problem.source)
    text = stated.text if problem.solution else _without_parameter(stated.text, name)
    heading = re.search(rf"^{_INDENT}\[unknowns\].*\n", text, re.MULTILINE)
    if heading:
        text = f"{text[: heading.end()]}{entry}\n{text[heading.end() :]}"
    else:
        text = f"{text.rstrip()}\n\n[unknowns]\n{entry}\n"
    return Rewritten(entry, stated.replace(text=text).joined)


def _without_parameter(source: str, name: str) -> str:
    heading = rf"^{_INDENT}\[parameters\].*\n"
    other_line = rf"(?!{_INDENT}\[).*\n"
    own_line = rf"""{_INDENT}["']?{re.escape(name)}["']?{_INDENT}=.*\n?"""
    return re.sub(rf"({heading}(?:{other_line})*?){own_line}", r"\1", source, flags=re.MULTILINE)
