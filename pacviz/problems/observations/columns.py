"""Which column holds each coordinate and field. Where there are two readings, the user is asked."""

import re

from pacviz.common.errors import shorten
from pacviz.common.formatting import listed
from pacviz.problems.observations.choices import ChoiceError, Question, as_option, first_few
from pacviz.problems.observations.roles import REPEATS, Roles, stem
from pacviz.problems.observations.table import COUNTER_NAME, Column, is_numbering

_NEVER_A_FIELD = re.compile(rf"{COUNTER_NAME.pattern}|{REPEATS}|[yz]\b.*|grad\b.*|(?:.*[\s_.])?id\b.*", re.IGNORECASE)


def likeliest(columns: list[Column], roles: Roles) -> dict[str, int]:
    """Each role has the column that is named as it, or else the next. None has text or a row counter."""
    free = [index for index, column in enumerate(columns) if column.first_values and not column.is_counter]
    if len(free) < len(roles.needed):
        return {role: index for index, role in enumerate(roles.all)}
    named = {roles.of(columns[index].name): index for index in reversed(free) if columns[index].name != "T"}
    rest = (index for index in free if columns[index].name == "T" or not roles.of(columns[index].name))
    fields = [role for role in roles.fields if role in named] or roles.fields  # not all need have been measured
    picks = {role: named[role] if role in named else next(rest, None) for role in (*roles.coordinates, *fields)}
    return {role: index for role, index in picks.items() if index is not None}


def _described(column: Column) -> str:
    start = [re.sub(r"([.,][0-9]{8})[0-9]+", r"\1", cell) for cell in column.first_values[:3]]
    return f"{shorten(column.name, 24) if column.name else 'unnamed'} ({first_few(start, 2) or 'no list of numbers'})"


def which_column(
    cause: str, columns: list[Column], answers: dict[str, str], roles: Roles, example: dict[str, int] | None = None
) -> ChoiceError:
    """A question that lists the columns. `example` has each role's column in the answer that it suggests."""
    names = [column.name for column in columns]
    described = [f"{place} {_described(column)}" for place, column in enumerate(columns, start=1)]
    mark = "#" if any(map(str.isdecimal, names)) else ""
    places = {role: f"{mark}{index + 1}" for role, index in (example or likeliest(columns, roles)).items()}
    kept = {key: answer for key, answer in answers.items() if example or key not in roles.all}
    advice = f"Say which is which, by name or number, as in {as_option(kept | places)}."
    as_grid = []
    if len(roles.coordinates) == 2 and len(names) > len(roles.all) and len(set(names) - {""}) < 2:
        as_grid = roles.orientations
        advice = (
            "If its first row and column are the axes of a grid, give --orientation. "
            f"If it is a grid of values alone, add those axes first. {advice}"
        )
    question: Question = "own" if places.keys() & roles.own_coordinates else "columns"
    return ChoiceError(f"{cause} The file has: {first_few(described, 12)}.", advice, question, names, as_grid)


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


def _twins(axis: str, free: dict[int, Column], fields: dict[str, int], roles: Roles) -> list[int]:
    """The columns that may hold a coordinate, as "Time 2 (d)" and t_m1 may hold t, or "day" if none is so named."""
    free = {index: each for index, each in free.items() if each.first_values and not roles.is_derivative(each.name)}
    names = {index: name for index, each in free.items() if stem(name := roles.without_mark(each.name)) != "T"}
    twins = [index for index, name in names.items() if roles.of(name) == axis]
    twins = twins or [index for index, name in names.items() if roles.suggested_by(name) == axis]
    if twins and fields and axis == roles.coordinates[-1]:
        # Whatever its heading, a column that rises between two fields may hold the later one's times.
        between = [index for index in free if min(fields.values()) < index < max(fields.values())]
        twins += [index for index in between if free[index].rises and not roles.is_error(free[index].name)]
    return sorted(set(twins))


def _own_columns(
    axis: str, twins: list[int], fields: dict[str, int], columns: list[Column], answers: dict[str, str], roles: Roles
) -> dict[str, int]:
    """Each field's column among `twins` that are headed alike: the one with its name, or the nearest on its left."""
    own = {}
    for field, place in sorted(fields.items(), key=lambda item: item[1]):
        bearing = [index for index in twins if re.search(rf"(?<![^\W_]){field}(?![^\W_])", columns[index].name)]
        on_the_left = [index for index in twins if index < place]
        own[f"{axis}@{field}"] = (bearing or on_the_left or twins[:1])[-1]
    spellings = {roles.without_mark(columns[index].name).lower().replace(" ", "") for index in twins}
    if set(own.values()) != set(twins):
        own |= zip(list(own), twins, strict=False)
    elif len(spellings) == 1:
        return own
    cause = f"More than one column could be {axis}. Each field may have its own, or all may share one."
    raise which_column(cause, columns, answers, roles, own)


def _field_columns(field: str, free: dict[int, Column], roles: Roles) -> list[int]:
    """The columns that may hold a field. Several fields are known by name alone, and a sole one is what is left."""
    named = [index for index, column in free.items() if roles.of(column.name) == field]
    named = [index for index in named if free[index].first_filled] or named[:1]
    named = [index for index in named if free[index].name.lower() == field.lower()] or named
    has_own_name = any(stem(free[index].name).lower() in (stem(field).lower(), "uu", "usol") for index in named)
    if roles.only_field and not has_own_name:  # "temperature" is no surer to be u than "c" beside it
        return [index for index, column in free.items() if index in named or may_be_a_field(column, roles)]
    return named


def assign(columns: list[Column], answers: dict[str, str], roles: Roles) -> dict[str, int]:
    """The index of each coordinate's and each measured field's column, and of own columns such as "t@m1"."""
    chosen = as_told(columns, answers, roles)

    def free() -> dict[int, Column]:
        return {index: column for index, column in enumerate(columns) if index not in chosen.values()}

    def take(role: str, candidates: list[int]) -> None:
        if len(candidates) > 1:
            raise which_column(f"More than one column could be {role}.", columns, answers, roles)
        chosen.update((role, index) for index in candidates)

    def take_fields() -> dict[str, int]:
        for field in (field for field in roles.fields if field not in chosen):
            take(field, _field_columns(field, free(), roles))
        if fields := {field: chosen[field] for field in roles.fields if field in chosen}:
            return fields
        spare = [shorten(each.name) for each in free().values() if each.name and may_be_a_field(each, roles)]
        hint = f"Which field is {listed(spare[:4])}?" if spare else "An error or a derivative is never taken for one."
        shared = [axis for axis in roles.coordinates if len(_twins(axis, free(), {}, roles)) < 2]
        example = {role: index for role, index in likeliest(columns, roles).items() if role in (*shared, *roles.fields)}
        raise which_column(
            f"No column is named as {' or '.join(roles.fields)}. {hint}", columns, answers, roles, example
        )

    fields = {} if roles.only_field else take_fields()
    for axis in (axis for axis in roles.coordinates if axis not in chosen):
        lacking = {field: place for field, place in fields.items() if f"{axis}@{field}" not in chosen}
        twins = _twins(axis, free(), fields, roles)
        if len(lacking) > 1 and len(twins) > 1:
            chosen |= _own_columns(axis, twins, lacking, columns, answers, roles)
        elif lacking or roles.only_field:
            # A capital T counts only if nothing else does, and t2 only beside a plain name or another field's column.
            named = [index for index, column in free().items() if roles.suggested_by(column.name) == axis]
            take(axis, twins if set(twins) & set(named) or lacking != fields else named)
            if axis not in chosen:
                raise which_column(f"No column is named as {axis}.", columns, answers, roles)
    if roles.only_field:
        take_fields()
    if "t" in chosen and "t" not in answers and columns[chosen["t"]].name == "T":
        others = [each.name for each in columns if may_be_a_field(each, roles) and not roles.of(stem(each.name))]
        if not all(len(name) == 1 and name.isupper() for name in others):  # X, T, C is a meshgrid's
            raise which_column("T may be the time or a temperature.", columns, answers, roles)
    return chosen
