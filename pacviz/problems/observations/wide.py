"""A wide table: a column for each value of one coordinate, and a row for each value of the others."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from pacviz.common.errors import InputError, shorten
from pacviz.common.formatting import counted
from pacviz.common.model import Floats
from pacviz.problems.observations.cells import MOMENT, NUMBER
from pacviz.problems.observations.choices import ChoiceError, Choices, as_option
from pacviz.problems.observations.columns import as_told, which_column
from pacviz.problems.observations.conversion import convert
from pacviz.problems.observations.roles import Roles, stem
from pacviz.problems.observations.table import Column, Rows, Table, counts, is_numbering

_SETTING = re.compile(r"([^\s,;@()=]+)\s*=\s*([^\s,;)]+)")  # COMSOL's "D=1", in a sweep over D


class _Heading(NamedTuple):
    """A heading such as "u (K) @ t=0.1 s", in its parts: "u (K) @ ", "t", "0.1" and " s"."""

    before: str
    axis: str
    value: str
    after: str


Headings = dict[int, _Heading]  # by column


def may_be_wide(choices: Choices, roles: Roles) -> bool:
    return len(roles.coordinates) > 1 and not roles.complete(choices.answers(roles))


def wide_headings(table: Table, choices: Choices, roles: Roles) -> Headings:
    """The headings that hold a coordinate's value, such as "0.1 s" or "u(t = 0.1)". None, unless the table is wide."""
    names = table.names
    is_table = len({column.cells.shape for column in table.columns}) == 1 and table.columns[0].cells.ndim == 1
    if not is_table or not may_be_wide(choices, roles) or (is_numbering(names) and not choices.orientation):
        return {}
    value = f"(?P<value>{MOMENT}|{NUMBER})"
    labelled = re.compile(rf"(?P<before>.*?){roles.axis_pattern}{value}(?P<after>.*)", re.IGNORECASE)
    bare = re.compile(rf"(?P<before>)(?P<axis>){value}(?P<after>\s*[a-zµ]{{0,3}})", re.IGNORECASE)
    headings = {}
    for index, name in enumerate(names):
        if match := labelled.fullmatch(name[:200]) or bare.fullmatch(name[:200]):
            headings[index] = _Heading(**match.groupdict())
    is_long = roles.complete(roles.of(name) for index, name in enumerate(names) if index not in headings)
    looks_wide = len(headings) > 1 or any(heading.axis and index for index, heading in headings.items())
    return headings if looks_wide and not is_long else {}


def _quantities(headings: Headings, roles: Roles) -> dict[int, str]:
    """What each column holds: its quantity without a unit, and any setting that tells it from others, as in u@D=1."""
    words = {index: f"{heading.before} {heading.after}" for index, heading in headings.items()}
    settings = {index: [f"{name}={value}" for name, value in _SETTING.findall(text)] for index, text in words.items()}
    shared = set.intersection(*map(set, settings.values()))
    short = {}
    full = {}
    for index, heading in headings.items():
        name = re.split(r"[(\[{@,;]|\s/", heading.before)[0].strip() or roles.only_field
        short[index] = "@".join([name, *(each for each in settings[index] if each not in shared)])
        full[index] = "_".join(re.findall(r"\w+(?:\.\w+)*", words[index])) or short[index]
    # What looks like a unit may be all that tells two columns apart, as in "u (exact) t=0" and "u (fit) t=0".
    by_short = {(short[index], heading.value) for index, heading in headings.items()}
    by_full = {(short[index], full[index], heading.value) for index, heading in headings.items()}
    if len(by_full) > len(by_short):
        return full
    return {index: full[index] if roles.is_error(words[index].strip()) else short[index] for index in headings}


def _quantity_of_each_field(offered: list[str], answers: dict[str, str], roles: Roles) -> dict[str, str]:
    """The fields that the user has chosen quantities for, or else those that the headings name."""

    def ask(cause: str, field: str) -> ChoiceError:
        names = offered if any(offered) else ["value"]  # bare numbers name nothing, but there must be a choice
        listed = f": {', '.join(map(shorten, offered))}" if any(offered) else ""
        advice = f"Choose one, as in {as_option(answers | {field: names[0]})}."
        return ChoiceError(f"The table {cause}{listed}.", advice, "quantity", names)

    told = [field for field in roles.fields if field in answers]
    named = [field for field in roles.fields if any(field == each.partition("@")[0] for each in offered)]
    chosen = {}
    for field in told or named or roles.fields[:1]:
        wanted = answers.get(field, field)
        if wanted in offered:
            found = [wanted]
        elif len(offered) == 1 and (told or roles.only_field):
            found = offered
        else:
            found = [each for each in offered if each.partition("@")[0] == wanted or (told and stem(each) == wanted)]
        if len(found) != 1:
            raise ask("holds several quantities" if len(offered) > 1 else "names no field", field)
        if not told and found[0] != field and (roles.is_derivative(found[0]) or roles.is_error(found[0])):
            raise ask("seems to hold only an error or a derivative", field)
        chosen[field] = found[0]
    return chosen


def _require_one_unit(headings: Headings, names: list[str]) -> None:
    units = {re.split(r"[,;)\]]", each.after)[0].strip(" ([").lower(): names[index] for index, each in headings.items()}
    units.pop("", None)
    if len(units) > 1:
        shown = " and ".join(map(shorten, list(units.values())[:2]))
        raise InputError(f"The headings must be plain numbers in one unit, unlike {shown}.")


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


def _side_by_side(columns: list[Column]) -> Floats:
    cells = np.column_stack([column.cells for column in columns])
    is_mixed = len({column.is_text for column in columns}) > 1  # as a DataFrame's can be
    return cells.astype(str).astype(object) if is_mixed else cells


def read_wide(table: Table, headings: Headings, choices: Choices, roles: Roles) -> Rows:
    """An observation for each cell under the `headings`."""
    sides, across = _axes(table, headings, choices, roles)
    sources = {axis: f"column {side + 1}" if side in headings else table.title(side) for axis, side in sides.items()}
    sources[across] = "the header"
    headings = {index: each for index, each in headings.items() if index not in sides.values()}  # a grid's corner
    for index, heading in headings.items():
        if re.match(r"[\s(\[]*(?:[-+*/^:0-9]|pi|π)", heading.after.lower()):  # as in t=1/2, which is not 1
            raise InputError(f"The headings must be plain numbers, unlike {shorten(table.names[index])}.")
    quantities = _quantities(headings, roles)
    fields = _quantity_of_each_field(list(dict.fromkeys(quantities.values())), choices.answers(roles), roles)
    field_of = {index: field for field, wanted in fields.items() for index in headings if quantities[index] == wanted}
    _require_one_unit({index: headings[index] for index in field_of}, table.names)

    top = [headings[index].value for index in field_of]
    columns = {axis: table.columns[side] for axis, side in sides.items()}
    columns[across] = Column("the header", np.array(top, object))
    columns["values"] = Column("", _side_by_side([table.columns[index] for index in field_of]))
    numbers, since, bad_cell = convert(columns, choices, roles)
    height, width = numbers["values"].shape
    row_of, column_of = np.divmod(np.arange(height * width), width)  # for each cell
    points = [numbers[axis][column_of if axis == across else row_of] for axis in roles.coordinates]
    owners = np.array(list(field_of.values()))
    values = [np.where(owners == field, numbers["values"], np.nan).ravel() for field in fields]

    # The columns of a quantity that was not chosen are reported under its one name.
    beside = table.others({*sides.values(), *headings})
    not_chosen = [quantity for quantity in dict.fromkeys(quantities.values()) if quantity not in fields.values()]
    labels = [replace(label, cells=label.cells[row_of]) for label in (*beside, *table.labels)]
    sets = pd.Series(top).groupby([owners, numbers[across]], dropna=False).cumcount().to_numpy() + 1
    if sets.max() > 1:
        labels.append(Column("set", sets[column_of], "set"))
    warnings = list(table.warnings)
    if counts(top) and not any(heading.axis for heading in headings.values()):
        warnings.append(f"The headings {top[0]}, {top[1]}, … were taken as values of {across}, not as a count.")
    if since:
        sources["t"] += since
    sources = {axis: sources[axis] for axis in roles.coordinates}
    return Rows(
        numbers=np.column_stack([*points, *values]),
        places=table.places(row_of),
        layout=f"a wide table of {height:,} × {width:,} values",
        sources=sources | {field: counted(int((owners == field).sum()), "column") for field in fields},
        unit=table.unit,
        names=table.names[: min(headings)] if beside else [],
        unused=[column.name for column in beside] + not_chosen,
        labels=labels,
        warnings=warnings,
        bad_cell=bad_cell,
    )
