"""A wide table: a column for each value of one coordinate, and a row for each value of the others."""

import re
from collections import Counter, defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pacviz.common.errors import InputError, shorten
from pacviz.common.model import Floats
from pacviz.problems.observations.cells import MOMENT, NUMBER
from pacviz.problems.observations.choices import ChoiceError, Choices, as_option, check_limit, first_few
from pacviz.problems.observations.columns import as_told, which_column
from pacviz.problems.observations.experiments import SETS
from pacviz.problems.observations.long import read_long
from pacviz.problems.observations.roles import Roles
from pacviz.problems.observations.table import Column, Rows, Table, counts, is_numbering

_UNIT = r"(?:\s*(?P<unit>[kcmuµn]?[ms]|sec|min|hr?|d|(?:day|week|year)s?)\b)?"
_TRAILING_ZEROS = re.compile(r"\.0*$|(\.\d*[1-9])0+$")


class _Heading(NamedTuple):
    """A heading such as "u (K) @ t=0.1 s", in its parts: "u (K) @ ", "t", "0.1", "s" and ""."""

    before: str
    axis: str
    value: str
    unit: str
    after: str


Headings = dict[int, _Heading]  # by column


def wide_headings(table: Table, choices: Choices, roles: Roles) -> Headings:
    """The headings that hold a coordinate's value, such as "0.1 s" or "u(t = 0.1)". Empty unless the table is wide."""
    names = table.names
    is_table = len({column.cells.shape for column in table.columns}) == 1 and table.columns[0].cells.ndim == 1
    all_chosen = roles.complete(choices.answers(roles))
    if not is_table or all_chosen or len(roles.coordinates) < 2 or (is_numbering(names) and not choices.orientation):
        return {}
    value = f"(?P<value>{MOMENT}|{NUMBER}){_UNIT}"
    labelled = re.compile(rf"(?P<before>.*?){roles.axis_pattern}{value}(?P<after>.*)", re.IGNORECASE)
    bare = re.compile(rf"(?P<before>)(?P<axis>){value}(?P<after>\s*[a-zµ]{{0,3}})", re.IGNORECASE)
    headings = {}
    for index, name in enumerate(names):
        if match := labelled.fullmatch(name[:200]) or bare.fullmatch(name[:200]):
            headings[index] = _Heading(**match.groupdict(""))
    is_long = roles.complete(roles.of(name) for index, name in enumerate(names) if index not in headings)
    looks_wide = len(headings) > 1 or any(heading.axis and index for index, heading in headings.items())
    return headings if looks_wide and not is_long else {}


def _quantity(heading: _Heading, roles: Roles) -> str:
    """What a column holds, which is its heading less the coordinate: "u (K) @ t=0, D=1" holds "u (K)@D=1"."""
    words = re.sub(r"[(\[{]\s*[)\]}]", " ", f"{heading.before} {heading.after}")
    parts = [" ".join(part.split()) for part in re.split("[@,;]", words)]
    return "@".join(filter(None, parts)) or roles.only_field or "value"


def _require_plain_numbers(headings: Headings, names: list[str]) -> None:
    """A heading's number is taken as it stands, so no arithmetic may follow it, as in t=1/2, and only one unit."""
    unit = next((heading.unit for heading in headings.values() if heading.unit), "")
    for index, heading in headings.items():
        if heading.unit not in ("", unit) or re.match(r"\s*(?:[-+*/^:0-9]|pi|π)", heading.after):
            raise InputError(f"The headings must be plain numbers in one unit, unlike {shorten(names[index])}.")


def _axes(table: Table, headings: Headings, choices: Choices, roles: Roles) -> tuple[dict[str, int], str]:
    """The column of each coordinate that changes from row to row, and the coordinate that the headings hold."""
    answers = choices.answers(roles)
    leading = table.names[: min(headings)]
    across = next((roles.of(heading.axis) for heading in headings.values() if heading.axis), None)
    named = {roles.suggested_by(name): index for index, name in reversed(list(enumerate(leading)))}
    sides = {axis: named[axis] for axis in roles.coordinates if axis in named and axis != across}
    told = as_told(table.columns, {axis: answers[axis] for axis in roles.coordinates if axis in answers}, roles)
    sides |= told
    missing = [axis for axis in roles.coordinates if axis not in sides]
    if len(roles.coordinates) > 2:
        if len(missing) != 1 or across not in (None, *missing):
            raise InputError(
                f"The headings can hold one of {', '.join(roles.coordinates)}, and each of the others needs a column "
                "that is named as it."
            )
        return sides, missing[0]

    # With two coordinates, the last column before the values needs no name, and the orientation says what it holds.
    side = min((told or sides).values(), default=max(len(leading) - 1, 0))
    if not sides and table.columns[side].is_counter:
        cause = (
            f"Column {side + 1} only counts the rows. If it does hold a coordinate, head it "
            f"{' or '.join(roles.coordinates)}. Otherwise each coordinate needs a column of its own."
        )
        raise which_column(cause, table.columns, answers, roles)
    stated = [order for order in roles.orientations if order[1] == across or sides.get(order[0]) == side]
    if not (choices.orientation or stated):
        meanings = "times or positions" if "t" in roles.coordinates else " or ".join(roles.coordinates)
        raise ChoiceError.orientation(f"The table does not say whether its columns are {meanings}.", roles.orientations)
    order = choices.orientation or stated[0]
    return {order[0]: side}, order[1]


def _melted(table: Table, headings: Headings, sides: dict[str, int], roles: Roles) -> Table:
    """The long table: a column for each coordinate and quantity, and a row for each row and heading of the wide one."""
    quantities = {index: _quantity(heading, roles) for index, heading in headings.items()}
    spellings: dict[str, str] = {}  # 1 and 1.0 are one value
    seen: Counter[tuple[str, str]] = Counter()
    # Columns that share a slot share their rows. A slot is a value, and how often a quantity has had it so far.
    slots: dict[tuple[str, int], dict[str, Floats]] = defaultdict(dict)
    for index, heading in headings.items():
        value = spellings.setdefault(_TRAILING_ZEROS.sub(r"\1", heading.value), heading.value)
        seen[quantities[index], value] += 1
        slots[value, seen[quantities[index], value]][quantities[index]] = table.columns[index].cells
    height = len(table.columns[0].cells)
    check_limit(height * len(slots))
    row_of, slot_of = np.divmod(np.arange(height * len(slots)), len(slots))
    values, sets = (np.array(each, object)[slot_of] for each in zip(*slots, strict=True))
    columns = [
        Column(axis, table.columns[sides[axis]].cells[row_of] if axis in sides else values)
        for axis in roles.coordinates
    ]
    for quantity in dict.fromkeys(quantities.values()):
        cells = np.column_stack([slot.get(quantity, np.full(height, np.nan)) for slot in slots.values()]).ravel()
        columns.append(Column(quantity, cells.astype(str).astype(object) if cells.dtype == object else cells))
    beside = table.others({*sides.values(), *headings})
    for column in table.columns[min(headings) :]:
        side = sides.get(roles.of(column.name) or "")
        if side is not None and not np.array_equal(column.cells, table.columns[side].cells):
            raise InputError(f"There are different columns of {shorten(column.name)}. Save one row for each point.")
    labels = [Column(each.name, each.cells[row_of]) for each in (*beside, *table.labels)]
    places = row_of if table.places is None else table.places[row_of]
    return replace(table, columns=columns, places=places, labels=[Column(SETS, sets), *labels])


def read_wide(table: Table, headings: Headings, choices: Choices, roles: Roles) -> Rows:
    """An observation for each cell under the `headings`."""
    sides, across = _axes(table, headings, choices, roles)
    sources = {axis: f"column {side + 1}" if side in headings else table.title(side) for axis, side in sides.items()}
    headings = {index: each for index, each in headings.items() if index not in sides.values()}  # a grid's corner
    _require_plain_numbers(headings, table.names)
    long = _melted(table, headings, sides, roles)
    top = [heading.value for heading in headings.values()]
    if counts(top) and not any(heading.axis for heading in headings.values()):
        long.warnings.append(f"The headings {top[0]}, {top[1]}, … were taken as values of {across}, not as a count.")
    answers = choices.answers(roles)
    others = {key: answer for key, answer in answers.items() if key not in roles.coordinates}
    try:
        rows = read_long(long, others, None, roles)
    except ChoiceError as error:
        if error.question != "columns":
            raise
        offered = long.names[len(roles.coordinates) :]
        example = as_option(answers | {roles.fields[0]: offered[0]})
        advice = f"Choose one of the table's quantities, {first_few(offered)}, as in {example}."
        cause = f"The headings do not settle which quantity is {' or '.join(roles.fields)}."
        raise ChoiceError(cause, advice, "quantity", offered) from None
    beside = [column.name for column in table.others({*sides.values(), *headings})]
    for axis in roles.coordinates:
        rows.sources[axis] = sources.get(axis, "the header") + rows.sources[axis].removeprefix(axis)
    layout = f"a wide table of {len(table.columns[0].cells):,} × {len(headings):,} values"
    names = table.names[: min(headings)] if beside else []
    return replace(rows, layout=layout, names=names, unused=beside + rows.unused)
