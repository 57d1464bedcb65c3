"""The chosen columns as floats, with NaN for a blank and infinity for any other cell that is not a number.

Stored runs are found by the bits of their rows, so numbers are rounded correctly, as Python's `float` does.
"""

import re
from contextlib import suppress

import numpy as np
import pandas as pd

from pacviz.common.errors import InputError, shorten, unknown
from pacviz.common.model import Floats
from pacviz.problems.observations.cells import BLANKS
from pacviz.problems.observations.choices import ChoiceError, as_option
from pacviz.problems.observations.table import Column

COMPLEX_PART = re.compile(r"(real|imag|abs)\((.+)\)")  # as in --columns u=real(psi)
_SPACERS = "'’ \u00a0\u202f"  # between groups of three digits


def _spelling(decimal: str, thousands: str) -> str:
    """A regular expression for numbers that are written with these two marks."""
    digit = "[0-9０-９]"
    exponent = "(?:[eEdD][-+−]?[0-9]+)?"
    plain = f"(?:{digit}+(?:[{decimal}]{digit}*)?|[{decimal}]{digit}+){exponent}"
    groups = f"[1-9][0-9]{{0,2}}(?:(?:[{thousands}][0-9]{{3}})+|(?:[{_SPACERS}][0-9]{{3}})+)"
    return f"[-+−]?(?:{plain}|{groups}(?:[{decimal}][0-9]*{exponent})?)"


def _decimal_mark(points: pd.Series, commas: pd.Series, doubtful: pd.Series, answers: dict[str, str]) -> str:
    """The mark, given the cells that can only have decimal points, those that can only have commas, and the rest."""
    if len(points) and len(commas):
        raise InputError(
            f"The file mixes decimal points ({points.iloc[0]}) and decimal commas ({commas.iloc[0]}). Use one kind."
        )
    if len(doubtful) and points.empty and commas.empty:
        cause = f"The mark in {doubtful.iloc[0]} may stand for decimals or thousands, and no other cell settles it."
        advice = f"Give decimal=point or decimal=comma, as in {as_option(answers | {'decimal': 'comma'})}."
        raise ChoiceError(cause, advice, "decimal", ["point", "comma"])
    return "comma" if len(commas) else "point"


def _from_text(cells: Floats, answers: dict[str, str], doubtful_marks: str) -> Floats:
    with suppress(ValueError):
        if doubtful_marks == "," and "decimal" not in answers and "_" not in "".join(cells):  # Python reads 1_0 as ten
            return np.array(cells, dtype=float)
    text = pd.Series(cells, dtype=str)
    fits_point = text.str.fullmatch(_spelling(decimal=".", thousands=","))
    fits_comma = text.str.fullmatch(_spelling(decimal=",", thousands="."))
    doubtful = text[fits_point & text.str.contains(f"[{doubtful_marks}]")]
    points = text[fits_point & ~fits_comma]
    commas = text[fits_comma & ~fits_point]
    mark = answers.get("decimal") or _decimal_mark(points, commas, doubtful, answers)
    if mark not in ("point", "comma"):
        raise unknown("decimal mark", mark, ("point", "comma"))
    fits, thousands = (fits_comma, ".") if mark == "comma" else (fits_point, ",")
    text = text.where(fits, "inf").mask(text.str.lower().isin(BLANKS), "nan")
    for old, new in ((f"[{_SPACERS}{thousands}]", ""), (",", "."), ("−", "-"), ("[dD]", "e")):
        text = text.str.replace(old, new, regex=True)
    return text.to_numpy(object).astype(float)


def _real(role: str, column: Column, answers: dict[str, str]) -> Floats:
    cells = column.cells
    if part := COMPLEX_PART.fullmatch(answers.get(role, "")):
        return getattr(np, part[1])(cells).astype(float)
    if np.iscomplexobj(cells) and np.any(cells.imag):
        options = [f"{each}({column.name})" for each in ("real", "imag", "abs")]
        cause = f"{shorten(column.name)} has complex values, with imaginary parts up to {abs(cells.imag).max():.2g}."
        advice = f"Choose one of {', '.join(options)}, as in {as_option(answers | {role: options[0]})}."
        raise ChoiceError(cause, advice, "quantity", options)
    return cells.real.astype(float)


def split(numbers: Floats, columns: dict[str, Column]) -> dict[str, Floats]:
    """The numbers of columns that were joined end to end, each in its own shape again."""
    ends = np.cumsum([column.cells.size for column in columns.values()])
    parts = zip(columns.items(), np.split(numbers, ends[:-1]), strict=True)
    return {role: part.reshape(column.cells.shape) for (role, column), part in parts}


def to_numbers(columns: dict[str, Column], answers: dict[str, str], doubtful_marks: str) -> dict[str, Floats]:
    """Each role's column as floats. All text is read together, since other cells may settle what 1,234 means."""
    numbers = {role: _real(role, column, answers) for role, column in columns.items() if not column.is_text}
    if text := {role: column for role, column in columns.items() if column.is_text}:
        cells = np.concatenate([column.cells.ravel() for column in text.values()])
        numbers |= split(_from_text(cells, answers, doubtful_marks), text)
    return numbers
