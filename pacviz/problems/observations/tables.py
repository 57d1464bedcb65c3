"""Finding a table's heading and observations. It is long (a row each), or wide (a column per time or position)."""

import re
from collections import Counter
from dataclasses import replace
from itertools import islice, permutations, takewhile

import numpy as np

from pacviz.common.errors import InputError, shorten
from pacviz.common.model import Floats
from pacviz.problems.observations.cells import NUMBER, Sheet, count_numbers, is_number, to_numbers
from pacviz.problems.observations.choices import COUNTS, ChoiceError, Choices, Raw, Roles, assign, first_few, stem

Labels = dict[int, re.Match[str]]  # by column
_MISSING = {"", "nan", "na", "n/a", "#n/a", "null", "none", "-", "inf", "-inf"}


def _filled(row: list[str]) -> int:
    return max((place for place, cell in enumerate(row, start=1) if cell), default=0)


def _is_text(row: list[str]) -> bool:
    return not any(map(is_number, row)) and any(cell.lower() not in _MISSING for cell in row)


def _axis_is(roles: Roles) -> str:
    """A pattern for the "t=" in a wide table's headings."""
    names = [*roles.coordinates, "time"] if "t" in roles.coordinates else roles.coordinates
    return rf"\b(?P<axis>{'|'.join(names)})\s*=\s*"


def _is_wide_heading(row: list[str], below: list[str], roles: Roles) -> bool:
    """A name or a blank above the first column of numbers, and numbers above the rest."""
    first = next((index for index, cell in enumerate(row) if is_number(cell)), 0)
    return (
        0 < first < min(_filled(row) - 1, len(below))
        and is_number(below[first - 1])
        and (bool(roles.of(row[first - 1])) or all(map(is_number, row[first : _filled(row)])))
    )


def _heading(sheet: Sheet, roles: Roles, may_be_numbers: bool) -> tuple[list[str], int]:
    """A name for each column, and the line at which the body starts."""
    widths = Counter(_filled(row) for row in sheet.sample() if count_numbers(row) > 1)
    if not widths:
        raise InputError(f"No rows of numbers were found. Each row needs at least {', '.join(roles.needed)}.")
    width = max(widths, key=lambda each: (widths[each], each))
    # A line that names every role is the heading even if numbers, such as a count of rows, stand above it.
    after = next((line for line, row in islice(sheet.rows(), 100) if roles.complete(list(map(roles.of, row)))), 0)
    numeric = ((line, row) for line, row in sheet.rows(after) if count_numbers(row) > 1 and 2 * len(row) > width)
    start, first = next(numeric, next(sheet.rows()))
    _, second = next(sheet.rows(start + 1), (start, first))
    above = dict(takewhile(lambda item: item[0] < start, sheet.rows()))
    above |= {line: sheet.split(comment) for line, comment in sheet.comments.items() if line < start}

    def likeness(line: int) -> tuple[int, bool, int]:
        row = above[line]
        named = len(set(map(roles.of, row)) - {None}) + sum(bool(re.search(_axis_is(roles), cell)) for cell in row)
        return min(named, len(roles.needed)), _filled(row) == width, line

    named, fits, line = max((likeness(i) for i in above if _filled(above[i]) >= max(2, width - 1)), default=(0, 0, 0))
    if named < 2 and (may_be_numbers or _is_wide_heading(first, second, roles)):
        names, start = first, start + 1
    elif named > 1 or fits:
        names, start = above[line], line + 1
    else:
        names = []
    names = names[: max(_filled(names), width)]
    return [""] * (width - len(names)) + names, start  # R leaves its row names without a heading


def odd_cell(cells: Floats) -> str:
    """Says what is wrong with the first cell that is neither a number nor missing."""
    odd = next((text for text in (str(cell).strip() for cell in cells) if text.lower() not in _MISSING), "")
    if re.fullmatch(r"\(?[-+0-9.eE ]*[0-9.][ij]\)?", odd):
        return f" {shorten(odd)} is complex: save its real part, or its modulus, as a column of its own."
    if re.match(r"[0-9]{1,4}[-/.:][0-9]{1,2}[-/.:][0-9]", odd):
        return f" {shorten(odd)} is a date or a time of day: convert it to a number, such as seconds from the start."
    return f" One of them reads {shorten(odd)}." if odd else ""


def _body(sheet: Sheet, start: int, cells: Floats) -> Raw:
    """The numbers in `cells`, which has a row for each line from `start`, less the lines that are blank or text."""
    numbers = to_numbers(cells.ravel()).reshape(cells.shape) if cells.dtype == object else cells
    kept, skipped = np.ones(len(cells), bool), []
    empty = np.flatnonzero(~np.isfinite(numbers).any(axis=1))
    lines = sheet.text.split("\n") if len(empty) else []
    for index in empty:
        row = sheet.split(lines[start + index])
        kept[index] = any(row) and not _is_text(row)
        if _is_text(row):
            skipped.append(start + index + 1)
    body = Raw(
        numbers[kept], start + 1 + np.flatnonzero(kept), example=odd_cell(cells[np.isnan(numbers) & kept[:, None]])
    )
    if skipped:
        body.warnings.append(f"Lines that hold only text were passed over: {first_few(skipped)}.")
    return body


def further_axis(unused: list[str], roles: Roles) -> list[str]:
    others = [name for name in unused if roles.is_further_axis(name)]
    return [f"The column {shorten(name)} looks like a further coordinate, and is not used." for name in others[:1]]


def _long(sheet: Sheet, start: int, names: list[str], usable: list[bool], choices: Choices, roles: Roles) -> Raw:
    if len(names) < len(roles.needed):
        needs = f"{COUNTS[len(roles.needed)]}: {', '.join(roles.needed)}"
        raise InputError(f"The table has {len(names)} columns, and needs {needs}.")
    chosen = assign(names, usable, choices.mapping(roles, names), roles)
    raw = _body(sheet, start, sheet.cells(start, len(names), list(chosen.values())))
    raw.warnings += further_axis([name for index, name in enumerate(names) if index not in chosen.values()], roles)
    columns = {role: names[index] or f"column {index + 1}" for role, index in chosen.items()}
    return replace(raw, layout="a long table", columns=columns, names=names)


def _one_quantity(labels: Labels, mapping: dict[str, str], roles: Roles) -> tuple[str, Labels]:
    """The field that a wide table gives, and its columns."""
    quantities = {index: stem(label["quantity"] or roles.only_field) for index, label in labels.items()}
    kinds = list(dict.fromkeys(quantities.values()))
    field = roles.only_field or next((name for name in [*mapping, *kinds] if name in roles.fields), "")
    wanted = kinds[0] if len(kinds) == 1 else mapping.get(field)
    if not field or wanted not in kinds:
        cause = "holds several quantities" if len(kinds) > 1 else "names no field"
        advice = f"Choose one with --columns {field or roles.fields[0]}=NAME."
        raise ChoiceError(f"The table {cause}: {', '.join(map(shorten, kinds))}.", advice, "quantity", kinds)
    labels = {index: label for index, label in labels.items() if quantities[index] == wanted}
    # A heading's number is taken as it stands, so nothing after it may change its meaning.
    units = {re.split(r"[,;)\]]", label["rest"])[0].strip(" ([").lower(): label[0] for label in labels.values()}
    units.pop("", None)
    if len(units) > 1 or any(re.match(r"[-+*/^:0-9]|pi|π", unit) for unit in units):
        shown = " and ".join(map(shorten, list(units.values())[:2]))
        raise InputError(f"The headings must be plain numbers in one unit, unlike {shown}.")
    return field, labels


def _side_column(leading: list[str], mapping: dict[str, str], roles: Roles) -> int:
    """Which of the columns before the values holds each row's own coordinate."""
    if chosen := [index for index, name in enumerate(leading) if name in mapping.values()]:
        return chosen[0]
    if len(leading) > 1 and any(map(roles.is_further_axis, leading)):
        advice = f"Export along one line, or name the column to use with --columns {roles.coordinates[0]}=NAME."
        raise ChoiceError("The table has more space coordinates than the problem.", advice, "side", leading)
    return next((i for i, name in enumerate(leading) if roles.of(name) in roles.coordinates), max(len(leading) - 1, 0))


def _wide(
    sheet: Sheet, start: int, names: list[str], usable: list[bool], labels: Labels, choices: Choices, roles: Roles
) -> Raw:
    mapping = choices.mapping(roles)
    side = _side_column(names[: min(labels)], mapping, roles)
    # Numbers under a heading that cannot be read are faulty observations, not something to pass over.
    unread = (index for index in range(side + 1, len(names)) if index not in labels and usable[index])
    headings = {index: names[index] for index in unread if not roles.is_further_axis(names[index])}
    field, labels = _one_quantity(labels, mapping, roles)
    headings |= {index: label["at"] or label["bare"] for index, label in labels.items() if index != side}
    across = next((roles.of(label["axis"]) for label in labels.values() if label["axis"]), None)
    options = [a + b for a, b in permutations(roles.coordinates)]
    stated = [each for each in options if each[1] == across] or [
        each for each in options if each[0] == roles.of(names[side])
    ]
    if not (choices.orientation or stated):
        meanings = "times or positions" if "t" in roles.coordinates else " or ".join(roles.coordinates)
        raise ChoiceError.orientation(f"The table does not say whether its columns are {meanings}.", options)
    down, along = tuple(choices.orientation or stated[0])
    # The headings are parsed as the body's first row, so that the two share one decimal mark.
    cells = sheet.cells(start, len(names), [side, *headings], as_text=True)
    raw = _body(sheet, start - 1, np.vstack([np.array(["0", *headings.values()], object), cells]))
    top, sides, values = raw.rows[0, 1:], raw.rows[1:, 0], raw.rows[1:, 1:]
    axes = {down: np.repeat(sides, len(top)), along: np.tile(top, len(sides))}
    sources = {down: names[side] or f"column {side + 1}", along: "the header"}
    return replace(
        raw,
        rows=np.column_stack([*(axes[name] for name in roles.coordinates), values.ravel()]),
        places=np.repeat(raw.places[1:], len(top)),
        layout=f"a wide table of {len(sides):,} × {len(top):,} values",
        columns={name: sources[name] for name in roles.coordinates} | {field: f"{len(top)} columns"},
    )


def _may_be_wide(choices: Choices, roles: Roles) -> bool:
    return len(roles.coordinates) == 2 and not roles.complete(list(choices.mapping(roles)))


def wide_labels(names: list[str], choices: Choices, roles: Roles) -> Labels:
    """The headings that hold a coordinate's value, if these are a wide table's."""
    # "0.1", "0.1 s", "t=0.1", "u(t = 0.1)" and COMSOL's "u (1) @ t=0.1"
    labelled, bare = rf"(?P<quantity>.*?){_axis_is(roles)}(?P<at>{NUMBER})", rf"(?P<bare>{NUMBER})(?=\s*[a-zµ]{{0,3}}$)"
    pattern = re.compile(f"(?:{labelled}|{bare})(?P<rest>.*)", re.IGNORECASE)
    labels = {index: label for index, name in enumerate(names) if (label := pattern.fullmatch(name[:200]))}
    all_named = roles.complete([roles.of(name) for index, name in enumerate(names) if index not in labels])
    looks_wide = len(labels) > 1 or any(label["axis"] and index for index, label in labels.items())
    return labels if _may_be_wide(choices, roles) and looks_wide and not all_named else {}


def read_table(sheet: Sheet, choices: Choices, roles: Roles) -> Raw:
    names, start = _heading(sheet, roles, may_be_numbers=_may_be_wide(choices, roles) and bool(choices.orientation))
    if not (rows := list(islice((row for _, row in sheet.rows(start) if not _is_text(row)), 200))):
        raise InputError("There are no rows of numbers below the header.")
    usable = [any(is_number(row[index]) for row in rows if index < len(row)) for index in range(len(names))]
    if labels := wide_labels(names, choices, roles):
        return _wide(sheet, start, names, usable, labels, choices, roles)
    return _long(sheet, start, names, usable, choices, roles)
