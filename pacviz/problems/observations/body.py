"""A sheet as a table: the cells below its heading, and what the lines of text between its rows say of them."""

import re
from collections import defaultdict

import numpy as np

from pacviz.common.errors import InputError, shorten
from pacviz.common.model import Floats
from pacviz.problems.observations.cells import MISALIGNED, NUMBER, count_values, is_blank, is_value
from pacviz.problems.observations.choices import MAX_ROWS, check_limit, first_few
from pacviz.problems.observations.experiments import REPEATS
from pacviz.problems.observations.heading import filled_width, find_heading
from pacviz.problems.observations.roles import Roles, stem
from pacviz.problems.observations.sheets import Sheet
from pacviz.problems.observations.table import Column, Table

_MAX_CELLS = 10 * MAX_ROWS
_SETTING = re.compile(rf"\b([^\W\d]\w*)\s*(?:[(\[][^)\]=]*[)\]]\s*)?[=:]\s*({NUMBER}|[^\W\d]\w*\b(?!\s*=))")
_MOST_SETTINGS = 20


def _is_text(row: list[str], roles: Roles) -> bool:
    """Whether it has no values, or starts with a word and is too short for an observation, as "Mean, 5.2" is."""
    if is_value(row[0]):
        return False
    filled = [cell for cell in row if not is_blank(cell)]
    if not filled or is_value(filled[0]):
        return False
    return len(filled) < len(roles.needed) or not count_values(filled)


def _is_another_heading(row: list[str], names: list[str], roles: Roles) -> bool:
    row = row[: filled_width(row)]
    names = names[: filled_width(names)]
    if len(row) != len(names) or row == names:
        return False
    if all(sum(bool(re.search(roles.axis_pattern, cell)) for cell in each) > 1 for each in (row, names)):
        return True
    old = [roles.of(cell) or stem(cell).lower() for cell in names]
    new = [roles.of(cell) or stem(cell).lower() for cell in row]
    same_axes = all(axis in old and new[old.index(axis)] == axis for axis in roles.coordinates)
    return old != new and all(new) and (same_axes or sorted(old) == sorted(new))


def _labels(sheet: Sheet, start: int, dividers: list[int], lines: Floats) -> list[Column]:
    """A column for each name that the `dividers` set, as "# D=2" does, and one that numbers the blocks between them."""
    settings: dict[str, dict[int, str]] = defaultdict(dict)  # by name, and then by line
    for line in (*range(start), *dividers):
        for name, value in _SETTING.findall(sheet.text(line)[:300]):
            settings[name][line] = value
    changed = [name for name, values in settings.items() if max(values) >= start]
    labels = []
    for name in changed[:_MOST_SETTINGS]:
        values = np.array(["none", *settings[name].values()], object)
        labels.append(Column(name, values[np.searchsorted(list(settings[name]), lines)], "setting"))
    if not any(re.search(rf"\b{REPEATS}\b", sheet.text(line), re.IGNORECASE) for line in dividers):
        _, blocks = np.unique(np.searchsorted(dividers, lines), return_inverse=True)
        labels.append(Column("block", blocks + 1, "block"))
    return labels


def to_table(sheet: Sheet, roles: Roles, is_grid: bool) -> Table:
    """The sheet's columns, as text. `is_grid` says that a first row of numbers is a heading."""
    names, start, warnings = find_heading(sheet, roles, is_grid)
    width = len(names)
    named_width = filled_width(names) or width
    check_limit(sum(map(bool, sheet.lines[start:])) * width, "cells", _MAX_CELLS)

    cells: list[str] = []
    lines = []
    text_lines = []
    for line, row in sheet.rows(start):
        if _is_text(row, roles):
            text_lines.append(line)
            continue
        too_long = len(row) > width and any(row[named_width:])
        too_short = sheet.delimiter == " " and len(row) < width  # spaces cannot show which cell is blank
        if too_long or too_short:
            row = [MISALIGNED] * named_width
        cells += row[:width] + [""] * (width - len(row))
        lines.append(line)
    if not lines:
        raise InputError("There are no rows of numbers below the header.")

    dividers = sorted(line for line in (*text_lines, *sheet.comments) if start <= line < lines[-1])
    for line in dividers:
        if _is_another_heading(sheet.split(sheet.text(line)), names, roles):
            raise InputError(
                f"Line {line + 1} starts another table, with other headings: {shorten(sheet.text(line))}. "
                "Save each table as a file of its own."
            )
    if text_lines:
        were = "Lines of text were" if len(text_lines) > 1 else "A line of text was"
        warnings.append(f"{were} passed over: {first_few([line + 1 for line in text_lines])}.")
    by_column = np.array(cells, object).reshape(-1, width).T
    columns = [Column(name, column) for name, column in zip(names, by_column, strict=True)]
    while columns and not (columns[-1].name or columns[-1].first_filled):  # left by delimiters at the lines' ends
        columns.pop()
    labels = _labels(sheet, start, dividers, np.array(lines)) if dividers else []
    return Table(columns, "line", np.array(lines) + 1, labels, warnings)
