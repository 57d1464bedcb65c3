"""The sheet of an .xlsx file that holds the observations, as text."""

import io
from itertools import islice

import pandas as pd

from pacviz.common.errors import InputError, shorten
from pacviz.problems.observations.cells import NEVER_CALCULATED, UNCALCULATED, Sheet, count_numbers
from pacviz.problems.observations.choices import ChoiceError


def _open(content: bytes, values: bool) -> pd.ExcelFile:
    try:
        return pd.ExcelFile(io.BytesIO(content), engine="openpyxl", engine_kwargs={"data_only": values})
    except ImportError:
        raise InputError("Reading .xlsx needs openpyxl: pip install openpyxl. Or save the sheet as CSV.") from None


def _text(book: pd.ExcelFile, name: str) -> pd.DataFrame:
    return pd.read_excel(book, name, header=None, dtype=str, keep_default_na=False).fillna("#N/A")


def _values(content: bytes, typed: pd.DataFrame, name: str) -> pd.DataFrame:
    """A script that writes formulas cannot calculate them, and stores nothing as the result, or 0."""
    formulas = typed.apply(lambda column: column.str.startswith(("=", "<openpyxl.worksheet.formula")))
    if not formulas.to_numpy().any():
        return typed
    values = _text(_open(content, values=True), name).reindex_like(typed).fillna("")
    never = (values.isin(["", "0"]) | ~formulas).to_numpy().all()
    return values.mask(formulas, UNCALCULATED) if never else values


def from_workbook(content: bytes, wanted: str | None) -> Sheet:
    book, sheets, remark = _open(content, values=False), {}, ""
    for name in (name for name in book.sheet_names if wanted in (None, name)):
        frame = _values(content, _text(book, name), name)
        text = frame.replace("[\r\n]+", " ", regex=True).to_csv(header=False, index=False, lineterminator="\n")
        sheet = Sheet.of_frame(text)
        if sum(count_numbers(row) > 1 for _, row in islice(sheet.rows(), 200)) > 1:
            sheets[name] = sheet
        elif UNCALCULATED in text:
            remark = NEVER_CALCULATED
    if remark and not sheets:
        raise InputError(remark)
    if len(sheets) == 1:
        return sheets.popitem()[1]
    called = "" if wanted is None else f" called {shorten(wanted)}"
    cause = "Several sheets hold numbers" if sheets else f"No sheet{called} holds numbers"
    names = list(sheets or book.sheet_names)
    advice = f"Choose one of {', '.join(map(shorten, names))} with --columns sheet=NAME."
    raise ChoiceError(f"{cause}.", advice, "sheet", names)
