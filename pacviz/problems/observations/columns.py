"""Which column holds each coordinate and field. Where there are two readings, the user is asked."""

import re

from pacviz.common.errors import shorten
from pacviz.common.formatting import listed
from pacviz.problems.observations.choices import ChoiceError, Question, as_option, first_few
from pacviz.problems.observations.roles import REPEATS, Roles, stem
from pacviz.problems.observations.table import COUNTER_NAME, Column, is_numbering

_NEVER_A_FIELD = re.compile(rf"{COUNTER_NAME.pattern}|{REPEATS}|[yz]\b.*|grad\b.*|(?:.*[\s_.])?id\b.*", re.IGNORECASE)


def _place(index: int, columns: list[Column]) -> str:
    """How `--columns` names a column by its place."""
    return f"#{index + 1}" if any(column.name.isdecimal() for column in columns) else str(index + 1)


def _example(columns: list[Column], roles: Roles) -> dict[str, str]:
    """Each role has the column that is named as it, or else the next. None has text or a row counter."""
    free = [index for index, column in enumerate(columns) if column.first_values and not column.is_counter]
    if len(free) < len(roles.needed):
        return {role: str(place) for place, role in enumerate(roles.all, start=1)}
    named = {roles.of(columns[index].name): index for index in reversed(free) if columns[index].name != "T"}
    rest = (index for index in free if index not in map(named.get, roles.all))
    fields = [role for role in roles.fields if role in named] or roles.fields  # not all need have been measured
    picks = {role: named[role] if role in named else next(rest, None) for role in (*roles.coordinates, *fields)}
    return {role: _place(index, columns) for role, index in picks.items() if index is not None}


def which_column(
    cause: str, columns: list[Column], answers: dict[str, str], roles: Roles, question: Question = "columns"
) -> ChoiceError:
    """A question that lists the columns, and whose example keeps the `answers` that are not about them."""
    names = [column.name for column in columns]
    starts = [[re.sub(r"([.,][0-9]{8})[0-9]+", r"\1", cell) for cell in each.first_values[:3]] for each in columns]
    described = [
        f"{place} {shorten(name, 24) if name else 'unnamed'} ({first_few(start, 2) or 'no list of numbers'})"
        for place, (name, start) in enumerate(zip(names, starts, strict=True), start=1)
    ]
    kept = {key: answer for key, answer in answers.items() if key not in roles.all}
    example = answers if question == "own" else _example(columns, roles) | kept
    advice = f"Say which is which, by name or number, as in {as_option(example)}."
    as_grid = []
    if len(roles.coordinates) == 2 and len(names) > len(roles.all) and len(set(names) - {""}) < 2:
        as_grid = roles.orientations
        advice = (
            "If its first row and column are the axes of a grid, give --orientation. "
            f"If it is a grid of values alone, add those axes first. {advice}"
        )
    return ChoiceError(cause, f"The file has: {first_few(described, 12)}. {advice}", question, names, starts, as_grid)


def _by_name(wanted: str, names: list[str]) -> int | None:
    def without_unit(name: str) -> str:  # "u (m/s) @ Re=100" is "u@Re=100"
        return re.sub(r"\([^)]*\)|\s", "", name)

    for spell in (str, str.lower, without_unit, lambda name: stem(name).lower()):
        matches = [index for index, name in enumerate(names) if spell(name) in (wanted, spell(wanted))]
        if len(matches) == 1:
            return matches[0]
    return None


def as_told(columns: list[Column], answers: dict[str, str], roles: Roles) -> dict[str, int]:
    """The columns that the user has chosen. Bare numbers are names if each is one, and else places, as #2 always is."""
    names = [column.name for column in columns]
    told = {role: wanted for role, wanted in answers.items() if role in (*roles.all, *roles.own_coordinates)}
    numbers = [wanted for wanted in told.values() if wanted.isdecimal()]
    numbers_are_names = all(number in names for number in numbers)
    if numbers and numbers_are_names and is_numbering(names) and names[0] == "0" and "0" not in numbers:
        cause = f"The headings count from 0, so {numbers[0]} may be a heading or a place."
        raise which_column(f"{cause} Write #1 for the first column.", columns, answers, roles)
    chosen = {}
    for role, wanted in told.items():
        place = re.fullmatch(r"#(\d{1,9})" if numbers_are_names else r"#?(\d{1,9})", wanted)
        index = int(place[1]) - 1 if place and 1 <= int(place[1]) <= len(names) else _by_name(wanted, names)
        if index is None:
            raise which_column(f"No single column is called {shorten(wanted)}.", columns, answers, roles)
        chosen[role] = index
    # Fields may share a column of t, but no column can have two meanings.
    if len({(role.partition("@")[0], index) for role, index in chosen.items()}) > len(set(chosen.values())):
        raise which_column("One column was chosen twice.", columns, answers, roles)
    return chosen


def may_be_a_field(column: Column, roles: Roles) -> bool:
    """Whether it can be taken for a field that it is not named as."""
    name = column.name
    ruled_out = roles.is_error(name) or roles.is_derivative(name) or roles.is_parameter(name)
    is_place = roles.suggested_by(name) in roles.coordinates and stem(name) != "T"
    return bool(column.first_values) and not (ruled_out or is_place or _NEVER_A_FIELD.fullmatch(name))


def _twins(axis: str, free: dict[int, Column], roles: Roles) -> list[int]:
    """The columns that are named as a coordinate, perhaps with a mark, as "Time 2 (d)" and t_m1 are."""
    names = {index: roles.without_mark(each.name) for index, each in free.items() if each.first_values}
    fit = [index for index, name in names.items() if stem(name) != "T" and not roles.is_derivative(free[index].name)]
    named = [index for index in fit if roles.of(names[index]) == axis]
    return named or [index for index in fit if roles.suggested_by(names[index]) == axis]


def _candidates(role: str, free: dict[int, Column], spare: list[int], roles: Roles) -> list[int]:
    found = [index for index, column in free.items() if roles.of(column.name) == role]
    if role == "t":  # "Year" counts if there is no "time", and a capital T if there is neither
        suggested = [index for index, column in free.items() if roles.suggested_by(column.name) == role]
        others = [index for index in suggested if stem(free[index].name) != "T"]
        found = [index for index in found if index in others] or others or found
    found = [index for index in found if free[index].first_filled] or found[:1]
    found = [index for index in found if free[index].name.lower() == role.lower()] or found
    if found and role in roles.coordinates:  # t2 may be the times of the one field that is read
        found += [index for index in _twins(role, free, roles) if not roles.suggested_by(free[index].name)]
    has_own_name = any(stem(free[index].name).lower() in (stem(role).lower(), "uu", "usol") for index in found)
    if role == roles.only_field and not has_own_name:  # "temperature" is no surer to be u than "c" beside it
        found += [index for index in spare if index in free and index not in found]
    return found


def _own_columns(
    axis: str, columns: list[Column], chosen: dict[str, int], answers: dict[str, str], roles: Roles
) -> dict[str, int]:
    """Each field's own column of `axis`, if there are several: the one with its name, or the nearest on its left."""
    fields = {field: chosen[field] for field in roles.fields if field in chosen}
    twins = _twins(axis, {index: each for index, each in enumerate(columns) if index not in chosen.values()}, roles)
    lacking = [field for field in fields if f"{axis}@{field}" not in chosen]
    if len(fields) < 2 or axis in chosen or not lacking:
        return {}
    if len(lacking) < len(fields):  # the user has begun to say, and the other fields share what is left
        return {axis: twins[0]} if len(twins) == 1 else {}
    if len(twins) < 2:
        return {}
    own = {}
    for field, place in fields.items():
        bearing = [index for index in twins if re.search(rf"(?<![^\W_]){field}(?![^\W_])", columns[index].name)]
        on_the_left = [index for index in twins if index < place]
        own[f"{axis}@{field}"] = (bearing or on_the_left or twins[:1])[-1]
    alike = len({roles.without_mark(columns[index].name).lower().replace(" ", "") for index in twins}) == 1
    if alike and set(own.values()) == set(twins):
        return own
    if len(twins) == len(fields):
        in_order = sorted(fields, key=fields.__getitem__)
        own = {f"{axis}@{field}": index for field, index in zip(in_order, twins, strict=True)}
    cause = f"More than one column could be {axis}. Each field may have its own, or all may share one."
    example = answers | {key: _place(index, columns) for key, index in own.items()}
    raise which_column(cause, columns, example, roles, "own")


def assign(columns: list[Column], answers: dict[str, str], roles: Roles) -> dict[str, int]:
    """The index of each coordinate's and each measured field's column, and of own columns such as "t@m1"."""
    chosen = as_told(columns, answers, roles)
    spare = [index for index, column in enumerate(columns) if may_be_a_field(column, roles)]

    def free() -> dict[int, Column]:
        return {index: column for index, column in enumerate(columns) if index not in chosen.values()}

    def find(role: str) -> None:
        found = [] if role in chosen else _candidates(role, free(), spare, roles)
        if len(found) > 1:
            raise which_column(f"More than one column could be {role}.", columns, answers, roles)
        if found:
            chosen[role] = found[0]

    # Several fields are known by name alone, and each may have coordinates of its own. A sole field is what is left.
    for field in () if roles.only_field else roles.fields:
        find(field)
    for axis in roles.coordinates:
        chosen |= _own_columns(axis, columns, chosen, answers, roles)
        measured = [field for field in roles.fields if field in chosen] or roles.fields
        if not all(f"{axis}@{field}" in chosen for field in measured):
            find(axis)
            if axis not in chosen:
                raise which_column(f"No column is named as {axis}.", columns, answers, roles)
    if roles.only_field:
        find(roles.only_field)
    if chosen.keys().isdisjoint(roles.fields):
        unknown = [shorten(columns[index].name) for index in spare if index in free()]
        hint = f"Which field is {listed(unknown[:4])}?" if unknown else "An error or a derivative is not taken for it."
        raise which_column(f"No column is named as {' or '.join(roles.fields)}. {hint}", columns, answers, roles)
    if "t" in chosen and "t" not in answers and columns[chosen["t"]].name == "T":
        others = [columns[index].name for index in spare if not roles.of(stem(columns[index].name))]
        if not all(len(name) == 1 and name.isupper() for name in others):  # X, T, C is a meshgrid's
            raise which_column("T may be the time or a temperature.", columns, answers, roles)
    return chosen
