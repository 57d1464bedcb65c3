"""A wide table: a row for each value of one coordinate, and a column for each value of the other."""

import re
from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd

from pacviz.common.errors import InputError, shorten
from pacviz.common.formatting import counted
from pacviz.problems.observations.body import read_body
from pacviz.problems.observations.cells import NUMBER, Sheet
from pacviz.problems.observations.choices import ChoiceError, Choices, Label, Raw, Roles, stem
from pacviz.problems.observations.columns import Starts, counts, is_counter, is_derivative, is_numbering, which_column
from pacviz.problems.observations.heading import axis_is

Labels = dict[int, re.Match[str]]  # by column
_SETTING = re.compile(r"([^\s,;@()=]+)\s*=\s*([^\s,;)]+)")  # COMSOL's "D=1", in a sweep over D


def _kinds(labels: Labels, roles: Roles) -> dict[int, str]:
    """What each column is of: its quantity without a unit, and any parameter's value that tells columns apart."""
    around = {index: f"{label['quantity'] or ''} {label['rest']}" for index, label in labels.items()}
    settings = {index: [f"{name}={at}" for name, at in _SETTING.findall(text)] for index, text in around.items()}
    shared = set.intersection(*map(set, settings.values()))
    names = {index: re.split(r"[(\[{@,;]|\s/", label["quantity"] or "")[0].strip() for index, label in labels.items()}
    kinds = {
        index: "@".join([name or roles.only_field, *(each for each in settings[index] if each not in shared)])
        for index, name in names.items()
    }
    # What looks like a unit may be all that tells two columns apart, as in "u (exact) t=0" and "u (fit) t=0".
    words = {index: "_".join(re.findall(r"\w+(?:\.\w+)*", text)) or kinds[index] for index, text in around.items()}
    places = {index: (kinds[index], label["at"] or label["bare"]) for index, label in labels.items()}
    if len({(places[index], words[index]) for index in labels}) > len(set(places.values())):
        return words
    return kinds | {index: words[index] for index, text in around.items() if roles.is_error(text.strip())}


def _one_quantity(labels: Labels, mapping: dict[str, str], roles: Roles) -> tuple[str, Labels]:
    """The field that a wide table gives, and its columns."""
    # A heading's number is taken as it stands, so nothing after it may change its meaning.
    for label in labels.values():
        if re.match(r"[\s(\[]*(?:[-+*/^:0-9]|pi|π)", label["rest"].lower()):
            raise InputError(f"The headings must be plain numbers, unlike {shorten(label[0])}.")
    quantities = _kinds(labels, roles)
    kinds = list(dict.fromkeys(quantities.values()))
    named = [*mapping, *kinds, *(stem(kind.partition("@")[0]) for kind in kinds)]
    field = roles.only_field or next((name for name in named if name in roles.fields), "")
    asked = mapping.get(field, roles.only_field)
    found = (
        kinds if len(kinds) == 1 else [asked] if asked in kinds else [k for k in kinds if stem(k) == mapping.get(field)]
    )
    unlike = [kind for kind in found if kind != field and (is_derivative(kind, roles) or roles.is_error(kind))]
    if not field or len(found) != 1 or (unlike and field not in mapping):
        cause = "holds several quantities" if len(kinds) > 1 else "names no field"
        cause = "seems to hold only an error or a derivative" if unlike and len(kinds) == 1 else cause
        listed = f": {', '.join(map(shorten, kinds))}" if any(kinds) else ""
        offered = kinds if any(kinds) else ["value"]  # bare numbers name nothing, but there must be something to choose
        advice = f"Choose one, as in --columns {field or roles.fields[0]}={offered[0] or 'value'}."
        raise ChoiceError(f"The table {cause}{listed}.", advice, "quantity", offered)
    labels = {index: label for index, label in labels.items() if quantities[index] == found[0]}
    units = {re.split(r"[,;)\]]", label["rest"])[0].strip(" ([").lower(): label[0] for label in labels.values()}
    units.pop("", None)
    if len(units) > 1:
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


def read_wide(
    sheet: Sheet, start: int, names: list[str], starts: Starts, labels: Labels, choices: Choices, roles: Roles
) -> Raw:
    mapping = choices.mapping(roles)
    side = _side_column(names[: min(labels)], mapping, roles)
    if is_counter(names[side], starts[side]) and not roles.of(names[side]) and names[side] not in mapping.values():
        cause = (
            f"Column {side + 1} only counts the rows. If it does hold a coordinate, head it "
            f"{' or '.join(roles.coordinates)}. Otherwise each coordinate needs a column of its own."
        )
        raise which_column(cause, names, starts, roles)
    side_name = "" if side in labels else names[side]  # the number in a grid's corner is no name
    # Numbers under a heading that cannot be read are faulty observations, not something to pass over.
    unread = (index for index in range(side + 1, len(names)) if index not in labels and starts[index])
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
    sheet.check_size(start, len(headings))
    # The headings are parsed as the body's first row, so that the two share one decimal mark.
    cells = sheet.cells(start, len(names), [side, *headings], as_text=True)
    raw = read_body(sheet, start - 1, np.vstack([np.array(["0", *headings.values()], object), cells]))
    top, sides, values = raw.rows[0, 1:], raw.rows[1:, 0], raw.rows[1:, 1:]
    if counts(top.tolist()) and not across and all(map(str.isdecimal, headings.values())):
        raw.warnings.append(f"The headings {top[0]:g}, {top[1]:g}, … were taken as values of {along}, not as a count.")
    axes = {down: np.repeat(sides, len(top)), along: np.tile(top, len(sides))}
    sources = {down: side_name or f"column {side + 1}", along: "the header"}
    sets = pd.Series(top).groupby(top, dropna=False).cumcount().to_numpy() + 1  # a heading's first time, its second, …
    return replace(
        raw,
        labels=[Label("set", np.tile(sets, len(sides)), "heading")] if (sets > 1).any() else [],
        rows=np.column_stack([*(axes[name] for name in roles.coordinates), values.ravel()]),
        places=np.repeat(raw.places[1:], len(top)),
        layout=f"a wide table of {len(sides):,} × {len(top):,} values",
        columns={name: sources[name] for name in roles.coordinates} | {field: counted(len(top), "column")},
    )


def may_be_wide(choices: Choices, roles: Roles) -> bool:
    return len(roles.coordinates) == 2 and not roles.complete(list(choices.mapping(roles)))


def wide_labels(names: list[str], choices: Choices, roles: Roles) -> Labels:
    """The headings that hold a coordinate's value, if these are a wide table's."""
    # "0.1", "0.1 s", "t=0.1", "u(t = 0.1)" and COMSOL's "u (1) @ t=0.1"
    labelled, bare = rf"(?P<quantity>.*?){axis_is(roles)}(?P<at>{NUMBER})", rf"(?P<bare>{NUMBER})(?=\s*[a-zµ]{{0,3}}$)"
    pattern = re.compile(f"(?:{labelled}|{bare})(?P<rest>.*)", re.IGNORECASE)
    labels = {index: label for index, name in enumerate(names) if (label := pattern.fullmatch(name[:200]))}
    all_named = roles.complete([roles.of(name) for index, name in enumerate(names) if index not in labels])
    looks_wide = len(labels) > 1 or any(label["axis"] and index for index, label in labels.items())
    if is_numbering(names) and not choices.orientation:
        return {}
    return labels if may_be_wide(choices, roles) and looks_wide and not all_named else {}
