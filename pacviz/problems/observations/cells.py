"""Text and spreadsheets to rows of cells, and cells to numbers."""

import csv
import io
import re
import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from pacviz.common.errors import InputError, shorten
from pacviz.common.files import decode
from pacviz.common.model import Floats
from pacviz.problems.observations.choices import MAX_BYTES, MAX_ROWS, ChoiceError, refuse_beyond_limit

NUMBER = r"[-+−]?(?:[0-9]+(?:[.,'’\u00a0\u202f][0-9]+)*\.?|[.,][0-9]+)(?:[eEdD][-+−]?[0-9]+)?"
_NUMBER, _COMMENT = re.compile(NUMBER), re.compile(r"\s*(?:#(?![,;\t]|N/A|[A-Z/0]+[!?])|%|//)+\s*")
_DELIMITERS = ("\t", ";", "|", ",", " ")
_PREAMBLE_ALLOWANCE = 1_000


@dataclass
class Sheet:
    """The rows that are not blank, with their line numbers. Comments are kept apart, since one may be the header."""

    rows: list[list[str]]
    lines: list[int]
    comments: dict[int, list[str]]
    by_spaces: bool = False  # then a missing cell leaves no gap, and shifts the rest


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def _split(line: str, delimiter: str) -> list[str]:
    if delimiter == " ":
        if not re.search('[(\\["@/]', line):
            return line.split()
        # A unit in brackets, and COMSOL's "@ t=…", belong to the name before them.
        return [
            cell.strip('"')
            for cell in re.findall(
                r'"[^"]*"|\S+(?:\s*[(\[][^)\]]*[)\]]|\s+/\s+\S+)?(?:\s+@\s*\S+(?:,\s\S+=\S+)*)?', line
            )
        ]
    try:
        cells = (
            next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            if '"' in line
            else line.split(delimiter)
        )
    except csv.Error:
        cells = [line]
    return [cell.strip() for cell in cells]


def _delimiter(lines: Sequence[str]) -> str:
    """The one that leaves the largest share of cells as numbers."""
    sample = [line for line in lines[:: max(1, len(lines) // 200)] if line.strip() and not _COMMENT.match(line)]

    def score(delimiter: str) -> float:
        rows = [[cell for cell in _split(line[:2000], delimiter) if cell] for line in sample]
        return sum(sum(map(is_number, row)) / len(row) for row in rows if len(row) > 1)

    return max(_DELIMITERS, key=score)


def from_text(content: bytes) -> Sheet:
    text = decode(content)
    if "\0" in text:
        raise InputError("This is not a text table. Use CSV, TSV, text, .xlsx, .mat or .npz.")
    if (count := text.count("\n")) > MAX_ROWS + _PREAMBLE_ALLOWANCE:
        refuse_beyond_limit(count, "lines")
    lines, sheet, values = text.split("\n"), Sheet([], [], {}), 0
    delimiter = _delimiter(lines)
    sheet.by_spaces = delimiter == " "
    for number, line in enumerate(lines, start=1):
        if comment := _COMMENT.match(line):
            sheet.comments[number] = _split(line[comment.end() :], delimiter)
        elif any(cells := _split(line, delimiter)):
            sheet.rows.append(cells)
            sheet.lines.append(number)
            if (values := values + len(cells)) > 10 * MAX_ROWS:
                raise InputError(
                    f"The file has more than {10 * MAX_ROWS:,} cells. Keep only x, t and u, or fewer rows."
                )
    return sheet


def refuse_swollen(content: bytes) -> None:
    """Both .xlsx and .npz are zip files, which state their unpacked size."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if (size := sum(item.file_size for item in archive.infolist())) > 2 * MAX_BYTES:
            raise InputError(
                f"The file unpacks to {size / 1e6:,.0f} MB, and the limit is {2 * MAX_BYTES / 1e6:,.0f} MB."
            )


def from_workbook(content: bytes, wanted: str | None) -> Sheet:
    try:
        import openpyxl
    except ImportError:
        raise InputError("Reading .xlsx needs openpyxl: pip install openpyxl. Or save the sheet as CSV.") from None
    refuse_swollen(content)
    sheets = {}
    for page in openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True).worksheets:
        page.reset_dimensions()  # some writers state them wrongly
        sheet = sheets[page.title] = Sheet([], [], {})
        for number, row in enumerate(page.iter_rows(values_only=True) if wanted in (None, page.title) else [], start=1):
            if any(cells := ["" if value is None else str(value).strip() for value in row]):
                sheet.rows.append(cells)
                sheet.lines.append(number)
    with_data = [
        name for name, sheet in sheets.items() if sum(sum(map(is_number, row)) > 1 for row in sheet.rows[:200]) > 1
    ]
    if len(with_data) != 1:
        cause = (
            "Several sheets hold numbers"
            if with_data
            else "No sheet holds numbers"
            if wanted is None
            else f"No sheet called {shorten(wanted)} holds numbers"
        )
        names = with_data or list(sheets)
        raise ChoiceError(
            f"{cause}. Choose one of {', '.join(map(shorten, names))} with --columns sheet=NAME.", "sheet", names
        )
    return sheets[with_data[0]]


def _decimal_mark(cells: Iterable[str]) -> str:
    """1,234 may be a thousand or about one, so the other cells must settle it."""
    evidence, doubtful = {}, ""
    for cell in filter(is_number, cells):
        marks = re.findall("[.,]", cell)
        if len(set(marks)) == 2:
            evidence[marks[-1]] = cell
        elif len(marks) > 1:
            evidence["," if marks[0] == "." else "."] = cell
        elif marks and not re.fullmatch(r"[-+−]?[1-9][0-9]{0,2}[.,][0-9]{3}", cell):
            evidence[marks[0]] = cell
        elif marks == [","]:
            doubtful = cell
    if len(evidence) == 2:
        raise InputError(
            f"The file mixes decimal points ({evidence['.']}) and decimal commas ({evidence[',']}). Use one kind."
        )
    if doubtful and not evidence:
        raise InputError(
            f"The comma in {doubtful} may mark decimals or thousands, and no other cell settles it. "
            "Save the file with decimal points and no thousands separators."
        )
    return next(iter(evidence), ".")


def to_numbers(cells: list[str]) -> Floats:
    """Float64, with NaN for a cell that is not a number."""
    try:
        if not any("_" in cell for cell in cells):  # Python would read 1_0 as ten
            return np.array(cells, dtype=float)
    except ValueError:
        pass
    cells = [re.sub(r"(?<=[0-9]) (?=[0-9]{3}\b)", "'", cell) if " " in cell else cell for cell in cells]
    mark = _decimal_mark(cells)
    plain = str.maketrans({**dict.fromkeys(".,'’\u00a0\u202f"), mark: ".", "−": "-", "d": "e", "D": "e"})
    grouped = re.compile(
        rf"[-+−]?(?:[0-9]{{1,3}}(?:[^0-9{mark}eEdD][0-9]{{3}})+|[0-9]*)(?:[{mark}][0-9]*)?(?:[eEdD].*)?"
    )
    return np.array(
        [float(cell.translate(plain)) if is_number(cell) and grouped.fullmatch(cell) else np.nan for cell in cells]
    )
