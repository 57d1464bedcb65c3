"""The chosen columns as floats, with NaN for a blank and infinity for any other cell that is not a number.

Stored runs are found by the bits of their rows, so numbers are rounded correctly, as Python's `float` does.
"""

import re
from contextlib import suppress

import numpy as np
import pandas as pd

from pacviz.common.errors import InputError, shorten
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


def _from_text(cells: Floats) -> Floats:
    with suppress(ValueError):
        if "_" not in "".join(cells):  # Python would read 1_0 as ten
            return np.array(cells, dtype=float)
    text = pd.Series(cells, dtype=str)
    fits_point = text.str.fullmatch(_spelling(decimal=".", thousands=","))
    fits_comma = text.str.fullmatch(_spelling(decimal=",", thousands="."))
    points = text[fits_point & ~fits_comma]
    commas = text[fits_comma & ~fits_point]
    doubtful = text[fits_point & text.str.contains(",")]
    if len(points) and len(commas):
        raise InputError(
            f"The file mixes decimal points ({points.iloc[0]}) and decimal commas ({commas.iloc[0]}). Use one kind."
        )
    if len(doubtful) and points.empty and commas.empty:
        raise InputError(
            f"The comma in {doubtful.iloc[0]} may mark decimals or thousands, and no other cell settles it. "
            "Save the file with decimal points and no thousands separators."
        )
    text = text.where(fits_point | fits_comma, "inf").mask(text.str.lower().isin(BLANKS), "nan")
    thousands = "." if len(commas) else ","
    for old, new in ((f"[{_SPACERS}{thousands}]", ""), (",", "."), ("−", "-"), ("[dD]", "e")):
        text = text.str.replace(old, new, regex=True)
    return text.to_numpy(object).astype(float)


def _real(role: str, column: Column, answers: dict[str, str]) -> Floats:
    cells = column.cells
    if column.is_temporal:
        return np.full(cells.shape, np.inf)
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


def to_numbers(columns: dict[str, Column], answers: dict[str, str]) -> dict[str, Floats]:
    """Each role's column as floats. All text is read together, since other cells may settle what 1,234 means."""
    numbers = {role: _real(role, column, answers) for role, column in columns.items() if not column.is_text}
    if text := {role: column for role, column in columns.items() if column.is_text}:
        numbers |= split(_from_text(np.concatenate([column.cells.ravel() for column in text.values()])), text)
    return numbers
