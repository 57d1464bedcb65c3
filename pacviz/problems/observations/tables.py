"""Finding the header and the observations in rows of cells. A table is long (x, t, u) or wide (a column per time)."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from pacviz.common.errors import InputError, shorten
from pacviz.problems.observations.cells import NUMBER, Sheet, is_number, to_numbers
from pacviz.problems.observations.choices import (
    ChoiceError,
    Choices,
    Raw,
    assign,
    orientation_needed,
    refuse_beyond_limit,
    role_of,
    stem,
)  # fmt: skip

# "0.1", "0.1 s", "t=0.1", "u(t = 0.1)" and COMSOL's "u (1) @ t=0.1"
_AXIS_LABEL = re.compile(
    rf"(?:(?P<quantity>.*?)\b(?P<axis>t|time|x)\s*=\s*(?P<at>{NUMBER})|(?P<bare>{NUMBER})(?=\s*[a-zµ]{{0,3}}$))(?P<rest>.*)",
    re.IGNORECASE,
)
Labels = dict[int, re.Match[str]]  # by column
_MISSING = {"", "nan", "na", "n/a", "#n/a", "null", "none", "-", "inf", "-inf"}


@dataclass
class _Body:
    header: list[str]
    rows: list[list[str]]
    lines: list[int]
    warnings: list[str]

    def column(self, index: int) -> list[str]:
        """A row that is longer than the header has slipped, so none of it is trusted."""
        width = len(self.header)
        return [row[index] if index < len(row) and not any(row[width:]) else "" for row in self.rows]

    def holds_numbers(self, index: int) -> bool:
        return any(is_number(row[index]) for row in self.rows[:200] if index < len(row))


def _filled(row: list[str]) -> int:
    return max((place for place, cell in enumerate(row, start=1) if cell), default=0)


def _is_text(row: list[str]) -> bool:
    return not any(map(is_number, row)) and any(cell.lower() not in _MISSING for cell in row)


def _is_wide_header(row: list[str], below: list[str]) -> bool:
    """A name or a blank above the first column of numbers, and numbers above the rest."""
    first = next((index for index, cell in enumerate(row) if is_number(cell)), 0)
    return (
        0 < first < min(_filled(row) - 1, len(below))
        and is_number(below[first - 1])
        and (bool(role_of(row[first - 1])) or all(map(is_number, row[first : _filled(row)])))
    )


def _body(sheet: Sheet, numeric_header: bool) -> _Body:
    sample = [row for row in sheet.rows[:: max(1, len(sheet.rows) // 500)] if sum(map(is_number, row)) > 1]
    if not sample:
        raise InputError("No rows of numbers were found. Each row needs at least x, t and u.")
    widths = Counter(map(_filled, sample))
    width = max(widths, key=lambda each: (widths[each], each))
    # A line that names x, t and u is the header even if numbers, such as a count of rows, stand above it.
    after = next((index for index, row in enumerate(sheet.rows[:100]) if set(map(role_of, row)) >= set("xtu")), 0)
    numeric = (
        i for i, row in enumerate(sheet.rows) if i >= after and sum(map(is_number, row)) > 1 and 2 * len(row) > width
    )
    start = next(numeric, 0)
    above = {line: row for line, row in sheet.comments.items() if line < sheet.lines[start]}
    above |= dict(zip(sheet.lines[:start], sheet.rows[:start], strict=True))
    fitting = [line for line in above if _filled(above[line]) >= max(2, width - 1)]

    def likeness(line: int) -> tuple[int, bool, int]:
        row = above[line]
        named = len({role_of(cell) for cell in row} - {None}) + sum(
            bool(re.search(r"\b(t|x|time)\s*=", cell)) for cell in row
        )
        return min(named, 3), _filled(row) == width, line

    line = max(fitting, key=likeness, default=0)
    named = line and likeness(line)[0] > 1
    if not named and (
        numeric_header or _is_wide_header(sheet.rows[start], sheet.rows[min(start + 1, len(sheet.rows) - 1)])
    ):
        line, header = sheet.lines[start], sheet.rows[start]
    elif line and (named or likeness(line)[1]):
        header = above[line]
    else:
        line, header = sheet.lines[start] - 1, [""] * width
    header = header[: max(_filled(header), width)]
    header = [""] * (width - len(header)) + header  # R leaves its row names without a heading
    body, skipped = _Body(header, [], [], []), []
    for number, row in zip(sheet.lines, sheet.rows, strict=True):
        if number > line and _is_text(row):
            skipped.append(number)
        elif number > line:
            body.rows.append([] if sheet.by_spaces and len(row) < len(header) else row)
            body.lines.append(number)
    if skipped:
        body.warnings.append(
            "Lines that hold only text were passed over: "
            f"{', '.join(map(str, skipped[:8]))}{', …' * (len(skipped) > 8)}."
        )
    if not body.rows:
        raise InputError("There are no rows of numbers below the header.")
    return body


def _example(cells: list[str], numbers: np.ndarray) -> str:
    """Says what is wrong with the first cell that is neither a number nor missing."""
    odd = next(
        (cells[index] for index in np.flatnonzero(np.isnan(numbers)) if cells[index].lower() not in _MISSING), ""
    )
    if re.fullmatch(r"\(?[-+0-9.eE ]*[0-9.][ij]\)?", odd):
        return f" {shorten(odd)} is complex: save its real part, or its modulus, as a column of its own."
    if re.match(r"[0-9]{1,4}[-/.:][0-9]{1,2}[-/.:][0-9]", odd):
        return f" {shorten(odd)} is a date or a time of day: convert it to a number, such as seconds from the start."
    return f" One of them reads {shorten(odd)}." if odd else ""


def _long(body: _Body, choices: Choices) -> Raw:
    usable = [body.holds_numbers(index) for index in range(len(body.header))]
    if len(body.header) < 3:
        raise InputError(f"The table has {len(body.header)} columns, and needs three: x, t and u.")
    chosen = assign(body.header, usable, choices.mapping(body.header))
    cells = [cell for role in "xtu" for cell in body.column(chosen[role])]
    numbers = to_numbers(cells)
    columns = {role: body.header[chosen[role]] or f"column {chosen[role] + 1}" for role in "xtu"}
    if others := [
        name
        for index, name in enumerate(body.header)
        if index not in chosen.values() and stem(name).lower() in ("y", "z")
    ]:
        body.warnings.append(f"The column {shorten(others[0])} looks like a further coordinate, and is not used.")
    return Raw(
        numbers.reshape(3, -1).T,
        "a long table",
        columns,
        np.array(body.lines),
        "line",
        body.header,
        body.warnings,
        _example(cells, numbers),
    )


def _one_quantity(labels: Labels, wanted: str | None) -> Labels:
    quantities = {index: stem(label["quantity"] or "u") for index, label in labels.items()}
    kinds = list(dict.fromkeys(quantities.values()))
    if len(kinds) > 1 and wanted not in kinds:
        listed = ", ".join(map(shorten, kinds))
        raise ChoiceError(
            f"The table holds several quantities: {listed}. Choose one with --columns u=NAME.", "quantity", kinds
        )
    return {index: label for index, label in labels.items() if len(kinds) == 1 or quantities[index] == wanted}


def _refuse_mixed_units(labels: Labels) -> None:
    """A heading's number is taken as it stands, so nothing after it may change its meaning."""
    units = {re.split(r"[,;)\]]", label["rest"])[0].strip(" ([").lower(): label[0] for label in labels.values()}
    units.pop("", None)
    if len(units) > 1 or any(re.match(r"[-+*/^:0-9]|pi|π", unit) for unit in units):
        shown = " and ".join(map(shorten, list(units.values())[:2]))
        raise InputError(f"The headings must be plain numbers in one unit, unlike {shown}.")


def _side_column(header: list[str], labels: Labels, mapping: dict[str, str]) -> int:
    """The column that holds each row's own coordinate."""
    leading = range(min(labels))
    if chosen := [index for index in leading if header[index] in mapping.values()]:
        return chosen[0]
    if len(leading) > 1 and any(stem(header[index]).lower() in ("y", "z") for index in leading):
        raise InputError(
            "The table has two space coordinates, and a problem has only x. Export along one line, or name x with "
            "--columns x=NAME."
        )
    return next((index for index in leading if role_of(header[index]) in ("x", "t")), max(leading, default=0))


def _wide(body: _Body, labels: Labels, choices: Choices) -> Raw:
    header, mapping = body.header, choices.mapping()
    side = _side_column(header, labels, mapping)
    # Numbers under a heading that cannot be read are faulty observations, not something to pass over.
    headings = {
        index: header[index]
        for index in range(side + 1, len(header))
        if index not in labels and stem(header[index]).lower() not in ("y", "z") and body.holds_numbers(index)
    }
    labels = _one_quantity(labels, mapping.get("u"))
    _refuse_mixed_units(labels)
    headings |= {index: label["at"] or label["bare"] for index, label in labels.items() if index != side}
    across = next((label["axis"].lower()[0] for label in labels.values() if label["axis"]), "")
    stated = {"t": "xt", "x": "tx"}.get(across) or {"x": "xt", "t": "tx"}.get(role_of(header[side]) or "")
    if not (orientation := choices.orientation or stated):
        raise orientation_needed("The table does not say whether its columns are times or positions.")
    refuse_beyond_limit(len(headings) * len(body.rows))
    cells = [*headings.values(), *(cell for index in (side, *headings) for cell in body.column(index))]
    numbers = to_numbers(cells)
    top, (down, *values) = numbers[: len(headings)], numbers[len(headings) :].reshape(len(headings) + 1, -1)
    axes = dict(zip(orientation, (np.repeat(down, len(top)), np.tile(top, len(down))), strict=True))
    return Raw(
        rows=np.column_stack([axes["x"], axes["t"], np.transpose(values).ravel()]),
        layout=f"a wide table of {len(down):,} × {len(top):,} values",
        columns={
            orientation[0]: header[side] or f"column {side + 1}",
            orientation[1]: "the header",
            "u": f"{len(top)} columns",
        },
        places=np.repeat(body.lines, len(top)),
        warnings=body.warnings,
        example=_example(cells, numbers),
    )


def read_table(sheet: Sheet, choices: Choices) -> Raw:
    all_chosen = choices.mapping().keys() >= set("xtu")
    body = _body(sheet, numeric_header=bool(choices.orientation) and not all_chosen)
    labels = {index: label for index, name in enumerate(body.header) if (label := _AXIS_LABEL.fullmatch(name[:200]))}
    all_named = {role_of(name) for index, name in enumerate(body.header) if index not in labels} >= set("xtu")
    is_wide = len(labels) > 1 or any(label["axis"] and index for index, label in labels.items())
    return _wide(body, labels, choices) if is_wide and not (all_chosen or all_named) else _long(body, choices)
