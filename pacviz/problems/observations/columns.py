"""Which column holds each coordinate and field. Where there are two readings, the user is asked."""

import re
from collections.abc import Collection, Sequence
from itertools import pairwise, permutations

import numpy as np

from pacviz.common.errors import InputError, shorten
from pacviz.common.model import Floats
from pacviz.problems.observations.choices import ChoiceError, Roles, first_few, stem

_COUNTER_NAME = re.compile(r"|index|idx|id|row|no\.?|n|#|unnamed.*|column \d+", re.IGNORECASE)
_BOOKKEEPING = r"(?:.*[\s_.])?id\b.*|sensor|probe"
# These may be the field where they stand alone, but not beside a temperature or a value.
_ASIDE = re.compile("sigma|noise|weights?|run|rep|replicate|trial|sample|seed|step|sensor|probe", re.IGNORECASE)
Starts = Sequence[Sequence[str]]  # each column's first numbers, as they are written. A column of text has none


def counts(values: Sequence[float]) -> bool:
    """Whether they run 0, 1, 2, … or 1, 2, 3, …"""
    return len(values) > 2 and values[0] in (0, 1) and all(after == before + 1 for before, after in pairwise(values))


def is_numbering(names: Sequence[str]) -> bool:
    """Whether the headings only number the columns, as pandas does where they have no names."""
    return any(list(names) == [str(first + index) for index in range(len(names))] for first in (0, 1))


def is_counter(name: str, start: Sequence[str]) -> bool:
    whole = _COUNTER_NAME.fullmatch(name) and all(map(str.isdecimal, start))
    return bool(whole) and counts([float(cell) for cell in start])


def _described(name: str, start: Sequence[str]) -> str:
    numbers = first_few(start, 2) or "no list of numbers"
    return f"{shorten(name, 24) if name else 'unnamed'} ({numbers})"


def _example(names: Sequence[str], starts: Starts, roles: Roles) -> str:
    """Each role has the column that is named as it, or else the next. None has text or a row counter."""
    free = [index for index, name in enumerate(names) if starts[index] and not is_counter(name, starts[index])]
    if len(free) < len(roles.needed):
        return roles.example
    named = {roles.of(names[index]): index for index in reversed(free) if names[index] != "T"}
    rest = (index for index in free if index not in map(named.get, roles.all))
    fields = [role for role in roles.fields if role in named] or roles.fields  # not all need have been measured
    picks = {role: named[role] if role in named else next(rest, None) for role in (*roles.coordinates, *fields)}
    mark = "#" * any(map(str.isdecimal, names))
    return ",".join(f"{role}={mark}{index + 1}" for role, index in picks.items() if index is not None)


def which_column(cause: str, names: Sequence[str], starts: Starts, roles: Roles) -> ChoiceError:
    cut = [[re.sub(r"([.,][0-9]{8})[0-9]+", r"\1", cell) for cell in start[:3]] for start in starts]  # exponents stay
    shown = [f"{index + 1} {_described(name, cut[index])}" for index, name in enumerate(names)]
    advice = f"Say which is which, by name or number, as in --columns {_example(names, starts, roles)}."
    as_grid = []
    if len(roles.coordinates) == 2 and len(names) > len(roles.all) and len(set(names) - {""}) < 2:
        as_grid = ["".join(order) for order in permutations(roles.coordinates)]
        advice = (
            "If its first row and column are the axes of a grid, give --orientation. "
            f"If it is a grid of values alone, add those axes first. {advice}"
        )
    return ChoiceError(cause, f"The file has: {first_few(shown, 12)}. {advice}", "columns", names, cut, as_grid)


def _named(wanted: str, names: Sequence[str]) -> int | None:
    for spell in (str, str.lower, lambda name: stem(name).lower()):
        matches = [index for index, name in enumerate(names) if spell(name) in (wanted, spell(wanted))]
        if len(matches) == 1:
            return matches[0]
    return None


def _numbered(wanted: str, names: Sequence[str]) -> int | None:
    digits = wanted.removeprefix("#")
    return int(digits) - 1 if digits.isdecimal() and 1 <= int(digits[:9]) <= len(names) else None


def _as_told(names: Sequence[str], starts: Starts, mapping: dict[str, str], roles: Roles) -> dict[str, int]:
    """Bare numbers are names if each is one, and else places, as #2 always is."""
    told = {role: wanted for role, wanted in mapping.items() if role in roles.all}
    numbers = [wanted for wanted in told.values() if wanted.isdecimal()]
    are_names = all(number in names for number in numbers)
    if numbers and are_names and is_numbering(names) and names[0] == "0" and "0" not in numbers:
        cause = (
            f"The headings count from 0, so {numbers[0]} may be a heading or a place. Write #1 for the first column."
        )
        raise which_column(cause, names, starts, roles)
    chosen = {}
    for role, wanted in told.items():
        is_place = wanted.startswith("#") or (wanted.isdecimal() and not are_names)
        ways = (_numbered, _named) if is_place else (_named,)
        if not (found := [index for way in ways if (index := way(wanted, names)) is not None]):
            raise which_column(f"No single column is called {shorten(wanted)}.", names, starts, roles)
        chosen[role] = found[0]
    if len(set(chosen.values())) < len(chosen):
        raise which_column("One column was chosen twice.", names, starts, roles)
    return chosen


def is_derivative(name: str, roles: Roles) -> bool:
    axis = f"(?:{'|'.join(roles.coordinates)})"
    pattern = rf"(?:{roles.only_field}_?|\w_){axis}+\b.*|[d∂][²2]?\w+?\s*[/_]?\s*[d∂]{axis}[²2]?\b.*|\w['′]+"
    return bool(re.fullmatch(pattern, name, re.IGNORECASE))


def _may_be_a_field(name: str, roles: Roles) -> bool:
    never = re.fullmatch(rf"{_COUNTER_NAME.pattern}|[yz]\b.*|grad\b.*|{_BOOKKEEPING}", name, re.IGNORECASE)
    return not (never or roles.is_error(name) or is_derivative(name, roles) or stem(name) in roles.parameters)


def _candidates(role: str, free: dict[int, str], spare: list[int], roles: Roles) -> list[int]:
    found = [index for index, name in free.items() if roles.of(name) == role]
    if role == "t" and len(found) > 1:  # beside another time, a capital T is a temperature
        found = [index for index in found if stem(free[index]) != "T"]
    if len(found) > 1:
        found = [index for index in found if free[index].lower() == role.lower()] or found
    own_name = any(stem(free[index]).lower() in (stem(role).lower(), "uu", "usol") for index in found)
    if role == roles.only_field and not own_name:  # "temperature" is no surer to be u than "c" beside it
        others = [index for index in spare if index in free and index not in found]
        found += [index for index in others if not (found and _ASIDE.fullmatch(stem(free[index])))]
    return found


def assign(
    names: Sequence[str], starts: Starts, mapping: dict[str, str], roles: Roles, unfit: Collection[str] = ()
) -> dict[str, int]:
    """The index in `names` of each coordinate and each measured field.

    Only a sole field is found by elimination, and never among `unfit`.
    """

    def ask(cause: str) -> ChoiceError:
        return which_column(cause, names, starts, roles)

    chosen = _as_told(names, starts, mapping, roles)
    spare = [i for i, name in enumerate(names) if starts[i] and name not in unfit and _may_be_a_field(name, roles)]
    spare = [index for index in spare if index not in chosen.values()]
    for role in (role for role in roles.all if role not in chosen):
        found = _candidates(role, {i: name for i, name in enumerate(names) if i not in chosen.values()}, spare, roles)
        if len(found) > 1:
            raise ask(f"More than one column could be {role}.")
        if found:
            chosen[role] = found[0]
        elif role in roles.coordinates:
            raise ask(f"No column is named as {role}.")
    if chosen.keys().isdisjoint(roles.fields):
        cause = f"No column is named as {' or '.join(roles.fields)}."
        if derivatives := [name for name in names if is_derivative(name, roles)]:
            cause += f" {shorten(derivatives[0])} seems to be a derivative."
        elif errors := list(filter(roles.is_error, names)):
            cause += f" {shorten(errors[0])} seems to hold errors or uncertainties, not measurements."
        raise ask(cause)
    if "t" in chosen and "t" not in mapping and names[chosen["t"]] == "T":
        other_times = [names[i] for i in spare if not roles.of(stem(names[i]))]
        if not all(len(name) == 1 and name.isupper() for name in other_times):  # X, T, C is a meshgrid's
            raise ask("T may be the time or a temperature.")
    return {role: chosen[role] for role in roles.all if role in chosen}


def require_one_setting(name: str, values: Floats) -> None:
    """For an array that is named as one of the problem's parameters, but has no value for each row."""
    if len(distinct := np.unique(values[np.isfinite(values)])) > 1:
        listed = first_few([f"{value:g}" for value in distinct[:5]], 4)
        raise InputError(
            f"{shorten(name)} holds several values ({listed}), but the problem has one. "
            f"Save the data of one value. If it is not the parameter {stem(name)}, rename it."
        )
