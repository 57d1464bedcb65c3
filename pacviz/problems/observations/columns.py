"""Which column holds each coordinate and field. Where there are two readings, the user is asked."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from pacviz.common.errors import InputError, shorten
from pacviz.common.model import Floats
from pacviz.problems.observations.choices import ChoiceError, Roles, first_few, stem

_COUNTER_NAME = re.compile(r"|index|idx|id|row|no\.?|n|#|unnamed.*|column \d+", re.IGNORECASE)
_BOOKKEEPING = r"(?:.*[\s_.])?(?:err(?:or)?|resid(?:ual)?|std|uncertainty|id|sensor|probe)\b.*"
Starts = Sequence[Sequence[str]]  # each column's first numbers, as they are written. None for a column of text


def counts(values: Sequence[float]) -> bool:
    """Whether they run 0, 1, 2, … or 1, 2, 3, …"""
    return len(values) > 2 and values[0] in (0, 1) and all(after == before + 1 for before, after in pairwise(values))


def is_counter(name: str, start: Sequence[str]) -> bool:
    whole = _COUNTER_NAME.fullmatch(name) and all(map(str.isdecimal, start))
    return bool(whole) and counts([float(cell) for cell in start])


def _described(name: str, start: Sequence[str]) -> str:
    numbers = first_few([cell[:12] for cell in start[:3]], 2) or "no list of numbers"
    return f"{shorten(name, 24) if name else 'unnamed'} ({numbers})"


def which_column(cause: str, names: Sequence[str], starts: Starts, roles: Roles) -> ChoiceError:
    """With an example that chooses neither text nor a row counter."""
    pairs = list(enumerate(zip(names, starts, strict=True), start=1))
    shown = [f"{place} {_described(name, start)}" for place, (name, start) in pairs]
    mark = "#" * any(map(str.isdecimal, names))
    places = [f"{mark}{place}" for place, (name, start) in pairs if start and not is_counter(name, start)]
    example = roles.by_number(places) if len(places) >= len(roles.needed) else roles.example
    advice = f"Say which is which, by name or number, as in --columns {example}."
    return ChoiceError(f"{cause} The file has: {first_few(shown, 12)}.", advice, "columns", names)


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
    are_names = all(wanted in names for wanted in told.values() if wanted.isdecimal())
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


def _may_be_a_field(name: str, roles: Roles) -> bool:
    axis = f"(?:{'|'.join(roles.coordinates)})"
    derivative = rf"(?:{roles.only_field}_?|\w_){axis}+\b.*|[d∂][²2]?\w+?\s*[/_]?\s*[d∂]{axis}[²2]?\b.*|\w['′]+"
    never = rf"{_COUNTER_NAME.pattern}|[yz]\b.*|grad\b.*|{_BOOKKEEPING}|{derivative}"
    return not re.fullmatch(never, name, re.IGNORECASE) and stem(name) not in roles.parameters


def _candidates(role: str, names: Sequence[str], starts: Starts, free: list[int], roles: Roles) -> list[int]:
    found = [index for index in free if roles.of(names[index]) == role]
    if role == "t" and len(found) > 1:  # beside another time, a capital T is a temperature
        found = [index for index in found if stem(names[index]) != "T"]
    if len(found) > 1:
        found = [index for index in found if names[index].lower() == role.lower()] or found
    own_name = any(stem(names[index]).lower() in (stem(role).lower(), "uu", "usol") for index in found)
    if role == roles.only_field and not own_name:  # "temperature" is no surer to be u than "c" beside it
        found += [i for i in free if i not in found and starts[i] and _may_be_a_field(names[i], roles)]
    return found


def assign(names: Sequence[str], starts: Starts, mapping: dict[str, str], roles: Roles) -> dict[str, int]:
    """The index in `names` of each coordinate and each measured field. Only a sole field is found by elimination."""

    def ask(cause: str) -> ChoiceError:
        return which_column(cause, names, starts, roles)

    chosen = _as_told(names, starts, mapping, roles)
    for role in (role for role in roles.all if role not in chosen):
        found = _candidates(role, names, starts, [i for i in range(len(names)) if i not in chosen.values()], roles)
        if len(found) > 1:
            raise ask(f"More than one column could be {role}.")
        if found:
            chosen[role] = found[0]
        elif role in roles.coordinates:
            raise ask(f"No column is named as {role}.")
    if chosen.keys().isdisjoint(roles.fields):
        raise ask(f"No column is named as {' or '.join(roles.fields)}.")
    field, time = roles.only_field, names[chosen["t"]] if "t" in chosen else ""
    if time == "T" and field and not (roles.of(names[chosen[field]]) or mapping.keys() & {"t", field}):
        raise ask("T may be the time or a temperature.")
    return {role: chosen[role] for role in roles.all if role in chosen}


def require_one_setting(name: str, values: Floats) -> None:
    """For a column named as one of the problem's parameters."""
    if len(distinct := np.unique(values[np.isfinite(values)])) > 1:
        listed = first_few([f"{value:g}" for value in distinct[:5]], 4)
        raise InputError(
            f"The column {shorten(name)} holds several values ({listed}), but the problem has one. "
            f"Keep the rows of one value. If it is not the parameter {stem(name)}, rename the column."
        )
