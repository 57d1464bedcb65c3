"""What a cell holds: a number, a date, a blank or something else.

Stored runs are found by the bits of their rows, so numbers are rounded correctly, as Python's `float` does.
"""

import re
from contextlib import suppress

import numpy as np
import pandas as pd

from pacviz.common.errors import InputError, shorten
from pacviz.common.model import Floats

NUMBER = r"[-+−]?(?:[0-9]+(?:[.,'’\u00a0\u202f][0-9]+)*\.?|[.,][0-9]+)(?:[eEdD][-+−]?[0-9]+)?"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DATE = (
    r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d{4}-\d\d|\d\d?[-/.]\d\d?[-/.]\d\d(?:\d\d)?|\d\d/\d\d|\d\d?\.\d\d?\."
    rf"|\d\d?\.?[- ]{_MONTH}[- ]\d\d(?:\d\d)?|{_MONTH} (?:\d\d?,? )?\d{{4}})"
)
CLOCK = r"\d+:\d\d(?::\d\d)?(?:[.,]\d+)?(?: ?[AaPp][Mm])?"
MOMENT = rf"(?:(?:{DATE}[ T]|\d+ days? )?{CLOCK}(?: ?(?:Z|UTC|[-+]\d\d:?\d\d))?|{DATE})"
_NUMBER = re.compile(NUMBER)
_MOMENT = re.compile(MOMENT)
_SPACERS = "'’ \u00a0\u202f"  # between groups of three digits
_BLANKS = {"", "nan", "nat", "na", "<na>", "n/a", "#n/a", "null", "none", "-", "--", "–", "—"}

# What stands in for a cell that a file does not really give.
UNCALCULATED = "#UNCALCULATED"
MISALIGNED = "#MISALIGNED"
_CAUSES = {
    UNCALCULATED: "The sheet's formulas were never calculated. Open it in a spreadsheet program, and save it again.",
    MISALIGNED: "A line has too many or too few cells for the table.",
}


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def is_moment(cell: str) -> bool:
    """Whether it is a date, a time of day or a duration."""
    return bool(_MOMENT.fullmatch(cell))


def is_value(cell: str) -> bool:
    """Whether it belongs to a table's body, and not to a title or a heading."""
    return is_number(cell) or is_moment(cell) or cell == UNCALCULATED


def count_values(row: list[str]) -> int:
    return sum(map(is_value, row))


def is_blank(cell: str) -> bool:
    """Whether it says that nothing was measured."""
    return cell.lower() in _BLANKS


def explain(cell: str) -> str:
    """A sentence on why a cell is not a number."""
    if re.fullmatch(r"\(?[-+0-9.eE ]*[0-9.][ij]\)?", cell):
        return f"{shorten(cell)} is complex: save its real part, or its modulus, as a column of its own."
    if is_moment(cell):
        return f"{shorten(cell)} is a date or a time. Only t can be, and then in one spelling throughout."
    return _CAUSES.get(cell, f"One of them reads {shorten(cell)}.")


def _spelling(decimal: str, thousands: str) -> str:
    """A regular expression for numbers that are written with these two marks."""
    digit = "[0-9０-９]"
    exponent = "(?:[eEdD][-+−]?[0-9]+)?"
    plain = f"(?:{digit}+(?:[{decimal}]{digit}*)?|[{decimal}]{digit}+){exponent}"
    groups = f"[1-9][0-9]{{0,2}}(?:(?:[{thousands}][0-9]{{3}})+|(?:[{_SPACERS}][0-9]{{3}})+)"
    return f"[-+−]?(?:{plain}|{groups}(?:[{decimal}][0-9]*{exponent})?)"


def to_numbers(cells: Floats) -> Floats:
    """A flat array of text as floats, with NaN for a blank and infinity for any other cell that is not a number.

    1,234 may be a thousand or about one. The other cells settle which, so give all of a table's cells at once.
    """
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
    text = text.where(fits_point | fits_comma, "inf").mask(text.str.lower().isin(_BLANKS), "nan")
    thousands = "." if len(commas) else ","
    for old, new in ((f"[{_SPACERS}{thousands}]", ""), (",", "."), ("−", "-"), ("[dD]", "e")):
        text = text.str.replace(old, new, regex=True)
    return text.to_numpy(object).astype(float)
