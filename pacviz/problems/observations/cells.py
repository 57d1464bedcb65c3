"""What a cell of text holds: a number, a date, a blank or something else."""

import re

from pacviz.common.errors import shorten

NUMBER = r"[-+−]?(?:[0-9]+(?:[.,'’\u00a0\u202f][0-9]+)*\.?|[.,][0-9]+)(?:[eEdD][-+−]?[0-9]+)?"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DATE = (
    r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d{4}-\d\d|\d\d?[-/.]\d\d?[-/.]\d\d(?:\d\d)?|\d\d/\d\d|\d\d?\.\d\d?\."
    rf"|\d\d?\.?[- ]{_MONTH}[- ]\d\d(?:\d\d)?|{_MONTH} (?:\d\d?,? )?\d{{4}})"
)
CLOCK = r"\d+:\d\d(?::\d\d)?(?:[.,]\d+)?(?: ?[AaPp][Mm])?"
MOMENT = rf"(?:(?:{DATE}[ T]|\d+ days? )?{CLOCK}(?: ?(?:Z|UTC|[-+]\d\d:?\d\d))?|{DATE})"
is_number = re.compile(NUMBER).fullmatch
is_moment = re.compile(MOMENT).fullmatch  # a date, a time of day or a duration
BLANKS = {"", "nan", "nat", "na", "<na>", "n/a", "#n/a", "null", "none", "-", "--", "–", "—"}

# What stands in for a cell that a file does not really give.
UNCALCULATED = "#UNCALCULATED"
MISALIGNED = "#MISALIGNED"
_CAUSES = {
    UNCALCULATED: "The sheet's formulas were never calculated. Open it in a spreadsheet program, and save it again.",
    MISALIGNED: "A line has too many or too few cells for the table.",
}


def is_value(cell: str) -> bool:
    """Whether it belongs to a table's body, and not to a title or a heading."""
    return bool(is_number(cell) or is_moment(cell)) or cell == UNCALCULATED


def count_values(row: list[str]) -> int:
    return sum(map(is_value, row))


def is_blank(cell: str) -> bool:
    """Whether it says that nothing was measured."""
    return cell.lower() in BLANKS


def explain(cell: str) -> str:
    """A sentence on why a cell is not a number."""
    if re.fullmatch(r"\(?[-+0-9.eE ]*[0-9.][ij]\)?", cell):
        return f"{shorten(cell)} is complex: save its real part, or its modulus, as a column of its own."
    if is_moment(cell):
        return f"{shorten(cell)} is a date or a time. Only t can be, and then in one spelling throughout."
    return _CAUSES.get(cell, f"One of them reads {shorten(cell)}.")
