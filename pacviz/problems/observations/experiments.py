"""A file may hold several experiments, such as a sweep over a parameter. They are merged only if the user says so.

There is one rule: the user is asked about any unused column that sorts the rows into groups. Lines of text between
the rows count as such columns, so "# D=1" and "# D=2" raise the same question as a column D does.
"""

import re
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from pacviz.common.errors import InputError, shorten
from pacviz.problems.observations.cells import is_blank, is_number
from pacviz.problems.observations.choices import ALL, ChoiceError, as_option, first_few
from pacviz.problems.observations.roles import QUANTITY, REPEATS, Roles, stem
from pacviz.problems.observations.table import Column, Rows

SETS = "set (of repeated headings)"  # the label that tells apart a wide table's columns with one heading
_FEW_GROUPS = 20
_MOST_OFFERED = 200


def _spelt(cell: object) -> str:
    """A cell as it can be typed after `rows=`. A blank is "none", and 1 and 1.0 are one value."""
    text = str(cell).strip()
    if is_number(text):
        with suppress(ValueError):
            return f"{float(text.replace(',', '.')):.12g}"
    if is_blank(text) and text != "Na":  # Na is sodium
        return "none"
    return re.sub(r'[\s,=@"$`!\\]+', "_", text).strip("_")


def _key(name: str) -> str:
    return _spelt(re.split(r"[(\[]", name)[0])


def _values(label: Column) -> pd.Series:
    """Each row's value. One that is written once for each block holds for the whole block."""
    codes, cells = pd.factorize(label.cells, use_na_sentinel=False)
    values = pd.Series(np.array(list(map(_spelt, cells)), object)[codes])
    filled = values[values != "none"]
    is_once_a_block = values[0] != "none" and filled.nunique() > 1 and len(filled) <= len(values) / 2
    return filled.reindex(values.index).ffill() if is_once_a_block else values


def _are_stretches(points: pd.DataFrame, values: pd.Series) -> bool:
    """Whether each group has its own stretch of one coordinate, as the snapshots or layers of one experiment do."""
    for axis in points:
        low, high = points[axis].groupby(values).agg(["min", "max"]).sort_values(["min", "max"]).to_numpy().T
        if (low[1:] >= high[:-1]).all() and (high[1:] > low[:-1]).all():
            return True
    return False


def _could_change_meaning(label: Column, points: pd.DataFrame, line_count: int, roles: Roles) -> bool:
    """Whether the rows at `points` may be of several experiments or quantities, which `label` tells apart."""
    always = label.name == SETS or roles.is_parameter(label.name) or roles.is_further_axis(label.name)
    numbers_repeats = label.first_values and re.fullmatch(REPEATS, stem(label.name), re.IGNORECASE)
    is_measurement = len(pd.unique(label.cells)) > line_count / 2 + 1
    if not always and (numbers_repeats or is_measurement or roles.is_error(label.name)):
        return False
    values = _values(label)[points.index]
    filled = values[values != "none"]
    # Blanks are a group only beside one value that marks several lines, as a control is beside a treatment.
    if filled.nunique() > 1 or len(filled) * line_count <= len(values):
        values = filled
    groups = values.nunique()
    if groups < 2:
        return False
    if always or QUANTITY.fullmatch(label.name) or values.isin(roles.fields).any():
        return True
    if groups > line_count / 2 or _are_stretches(points, values):
        return False
    # A rounded measurement also repeats its values, but it has many, in no blocks, and only one at each point.
    are_blocks = (values != values.shift()).sum() == groups
    share_points = points.duplicated().sum() > points.assign(value=values).duplicated().sum()
    return bool(groups <= _FEW_GROUPS or not label.first_values or are_blocks or share_points)


def one_experiment(rows: Rows, answers: dict[str, str], roles: Roles) -> Rows:
    """The rows that `rows=` selects. Raises a `ChoiceError` if they may still be of several experiments."""
    wanted = answers.get("rows", "").split("@")
    conditions = [each for each in wanted if each not in ("", ALL)]
    if not (rows.labels or conditions):
        return rows
    places, fields = np.hsplit(rows.numbers, [len(roles.coordinates)])
    usable = np.isfinite(places).all(axis=1) & np.isfinite(fields).any(axis=1)
    selected = usable.copy()
    for condition in conditions:
        key, _, value = condition.partition("=")
        label = next((label for label in rows.labels if _key(label.name) == key), None)
        selected &= (_values(label) == _spelt(value)).to_numpy() if label else False
        if not selected.any():
            raise InputError(f"No rows have {shorten(condition)}. Leave out rows= to see what can be chosen.")

    points = pd.DataFrame(places)[selected]
    line_count = len(np.unique(rows.places[selected]))
    for label in () if ALL in wanted else rows.labels:
        if _could_change_meaning(label, points, line_count, roles):
            firsts = _values(label)[selected].drop_duplicates()[:_MOST_OFFERED]
            starts = [f"{value} from {rows.unit} {rows.places[row]}" for row, value in firsts.items()]
            cause = f"{shorten(label.name)} is not used, but sorts the rows into groups: {first_few(starts, 4)}."
            key = _key(label.name)
            options = ["@".join([*conditions, each]) for each in (*(f"{key}={value}" for value in firsts), ALL)]
            own_value = f"{key}={_spelt(roles.parameters.get(key, ''))}"
            example = next((option for option in options if option.endswith(own_value)), options[0])
            choose = as_option(answers | {"rows": example})
            advice = f"If they are all one experiment, give rows={options[-1]}. Otherwise choose one, as in {choose}."
            raise ChoiceError(cause, advice, "part", options)
    if not conditions:
        return rows

    kept = selected | ~usable  # faulty rows stay, to be reported
    unused = [name for name in rows.unused if not any(each.startswith(f"{_key(name)}=") for each in conditions)]
    note = f"Only the rows with {'@'.join(conditions)} are used: {selected.sum():,} of {usable.sum():,}."
    warnings = [*rows.warnings, note]
    return replace(rows, numbers=rows.numbers[kept], places=rows.places[kept], unused=unused, warnings=warnings)
