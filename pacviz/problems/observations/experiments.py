"""A file may hold several experiments, such as a sweep over a parameter. They are merged only if the user says so.

There is one rule: the user is asked about any unused column that sorts the rows into groups. Lines of text between
the rows count as such columns, so "# D=1" and "# D=2" raise the same question as a column D does.
"""

import re
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from pacviz.common.errors import shorten
from pacviz.common.model import Floats
from pacviz.problems.observations.cells import is_blank, is_number
from pacviz.problems.observations.choices import ALL, ChoiceError, Choices, as_option, first_few
from pacviz.problems.observations.roles import QUANTITY, Roles, stem
from pacviz.problems.observations.table import Column, Rows

REPEATS = r"(?:runs?|rep|repeat(?:s|ed)?|replicates?|repetition|again|trial|sample|seed|shot|sensor|probe|channel)\d*"
_FEW_GROUPS = 20
_MOST_OFFERED = 200


def _typable(text: str) -> str:
    """As it can be typed in --columns, in double quotes. Other marks stay, since they tell u' and |u| from u."""
    return re.sub(r'[\s,=@"$`!\\]+', "_", text).strip("_")


def _key(name: str) -> str:
    return _typable(re.split(r"[(\[]", name)[0]) or "column"


def _spelt(cell: object) -> str:
    text = str(cell)
    if is_number(text):
        with suppress(ValueError):
            return f"{float(text.replace(',', '.')):.12g}"  # 1 and 1.0 are one value
    return "none" if is_blank(text) and text != "Na" else _typable(text)  # Na is sodium


def _values(label: Column) -> pd.Series:
    """Each row's value, as `rows=` spells it. One that is written once for each block holds for the whole block."""
    codes, cells = pd.factorize(label.cells, use_na_sentinel=False)
    values = pd.Series(np.array(list(map(_spelt, cells)), object)[codes])
    blank = values == "none"
    if label.kind == "column" and not blank[0] and blank.mean() > 0.5:
        return values.mask(blank).ffill()
    return values


def _are_stretches(points: pd.DataFrame, values: pd.Series) -> bool:
    """Whether each group has its own stretch of one coordinate, as the snapshots or layers of one experiment do."""
    for axis in points:
        low, high = points[axis].groupby(values).agg(["min", "max"]).sort_values(["min", "max"]).to_numpy().T
        if (low[1:] >= high[:-1]).all() and (high[1:] > low[:-1]).all():
            return True
    return False


def _could_change_meaning(label: Column, points: pd.DataFrame, line_count: int, roles: Roles) -> bool:
    """Whether the rows at `points` may be of several experiments or quantities, which `label` tells apart."""
    always = label.kind == "set" or roles.is_parameter(label.name) or roles.is_further_axis(label.name)
    if not always:
        is_repeats = re.fullmatch(REPEATS, stem(label.name), re.IGNORECASE)
        is_measurement = len(pd.unique(label.cells)) > line_count / 2 + 1
        if is_repeats or is_measurement or roles.is_error(label.name):
            return False
    values = _values(label)[points.index]
    groups = set(values) - {"none"} if label.kind == "column" else set(values)
    if len(groups) < 2:
        return False
    if always or QUANTITY.fullmatch(label.name) or not groups.isdisjoint(roles.fields):
        return True
    if len(groups) > line_count / 2 or _are_stretches(points, values):
        return False
    # A rounded measurement also repeats its values, but it has many, and only one at each point.
    return len(groups) <= _FEW_GROUPS or points.duplicated().sum() > points.assign(value=values).duplicated().sum()


def _cause(label: Column, values: pd.Series, places: Floats) -> str:
    firsts = values.drop_duplicates()[:5]
    if label.kind == "set":
        return "Several columns have the same heading. Set 1 takes the first of each, set 2 the second, and so on."
    if label.kind == "column":
        return f"The column {shorten(label.name)} is not used, but holds several values ({first_few(list(firsts), 4)})."
    starts = [f"{label.name[:60]} = {value} from line {places[row]}" for row, value in firsts.items()]
    return f"Lines of text divide the rows: {first_few(starts, 4)}."


def _question(labels: list[Column], index: pd.Index, rows: Rows, settled: list[str]) -> tuple[str, list[str]]:
    """Why the rows at `index` may be several experiments, and the answers that `rows=` can then have."""
    causes: list[str] = []
    options = pd.Series("".join(f"@{each}" for each in settled), index)
    merged_further: list[str] = []
    for label in labels:
        values = _values(label)[index]
        finer = options + f"@{_key(label.name)}=" + values
        if finer.nunique() > options.nunique():  # a label that divides the rows as an earlier one does adds nothing
            if causes and not merged_further:
                merged_further = list(options.unique() + f"@{ALL}")
            causes.append(_cause(label, values, rows.places))
            options = finer
    everything = "".join(f"@{each}" for each in (*settled, ALL))
    offered = [*options.unique()[:_MOST_OFFERED], *merged_further[:_MOST_OFFERED], everything]
    return " ".join(causes), [option.removeprefix("@") for option in offered]


def one_experiment(rows: Rows, choices: Choices, roles: Roles) -> Rows:
    """The rows that `rows=` selects. Raises a `ChoiceError` if they may still be of several experiments."""
    wanted = choices.answer("rows", roles) or ""
    conditions = [each for each in wanted.split("@") if each not in ("", ALL)]
    if not (rows.labels or conditions):
        return rows
    places, values = np.hsplit(rows.numbers, [len(roles.coordinates)])
    usable = np.isfinite(places).all(axis=1) & np.isfinite(values).any(axis=1)
    selected = usable.copy()
    for condition in conditions:
        key, _, value = condition.partition("=")
        label = next((label for label in rows.labels if _key(label.name) == key), None)
        selected &= (_values(label) == _spelt(value)).to_numpy() if label else False

    found = selected.any() or not conditions
    points = pd.DataFrame(places)[selected if found else usable]
    line_count = len(np.unique(rows.places[points.index]))
    merge = found and ALL in wanted.split("@")
    doubtful = [label for label in rows.labels if not merge and _could_change_meaning(label, points, line_count, roles)]
    if doubtful or not found:
        cause, options = _question(doubtful, points.index, rows, conditions if found else [])
        if not found:
            cause = f"No rows have {shorten(wanted)}. {cause}".strip()
        own_values = {f"{name}={value:.12g}" for name, value in roles.parameters.items()}
        example = max(options, key=lambda option: len(own_values.intersection(option.split("@"))))
        choose = as_option(choices.answers(roles, rows.names) | {"rows": example})
        advice = f"If they are all one experiment, give rows={options[-1]}. Otherwise choose one, as in {choose}."
        raise ChoiceError(cause, advice if doubtful else f"Leave out rows={wanted}.", "part", options)
    if not conditions:
        return rows

    kept = selected | ~usable  # faulty rows stay, to be reported
    keys = [condition.partition("=")[0] for condition in conditions]
    return replace(
        rows,
        numbers=rows.numbers[kept],
        places=rows.places[kept],
        unused=[name for name in rows.unused if _key(name) not in keys],
        warnings=[*rows.warnings, f"Only the rows with {wanted} are used: {selected.sum():,} of {usable.sum():,}."],
    )
