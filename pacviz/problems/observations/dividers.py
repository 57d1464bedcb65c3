"""What the comments and lines of text between a table's rows say of the rows below them, as in "# D=2"."""

import re
from collections import defaultdict

import numpy as np

from pacviz.common.errors import InputError, shorten
from pacviz.problems.observations.cells import NUMBER, Sheet, is_number
from pacviz.problems.observations.choices import Label, Raw, Roles, stem
from pacviz.problems.observations.heading import axis_is
from pacviz.problems.observations.parts import REPEATS, is_harmless

_NAME = r"\b([^\W\d]\w*)\s*(?:[(\[][^)\]=]*[)\]]\s*)?"
_SETTING = re.compile(rf"{_NAME}([=:])\s*({NUMBER}|[^\W\d]\w*\b(?!\s*=))")
_BARE = re.compile(rf"\W*{_NAME}(\s)\s*({NUMBER})\W*")  # "Re 100", or two cells of a sheet
_COUNT = re.compile(r"(?i)[nij]|n?_?(?:rows?|points?|nodes?)|count|index|id|block|part|page|scan|step|iter\w*")
_LONGEST, _MOST_NAMES = 300, 20


def _dividers(sheet: Sheet, start: int, raw: Raw) -> dict[int, str]:
    """By line, counted from 0. A line that starts with a word is one even if it also holds a number."""
    is_finite = np.isfinite(raw.rows[:, -1])
    others = np.zeros(raw.places.max(initial=0), bool)  # nothing below the last row matters
    others[start:] = True
    others[(raw.places if is_finite.all() else raw.places[is_finite]) - 1] = False
    lines = sheet.text.split("\n") if others.any() else []
    texts = {line: sheet.comments.get(line, lines[line]) for line in np.flatnonzero(others).tolist()}
    return {
        line: text
        for line, text in texts.items()
        if line in sheet.comments or not is_number(next(filter(None, sheet.split(text)), "0"))
    }


def _is_another_heading(row: list[str], names: list[str], roles: Roles) -> bool:
    row = row[: len(names)] if not any(row[len(names) :]) else row
    if len(row) != len(names) or row == names:
        return False
    if all(sum(bool(re.search(axis_is(roles), cell)) for cell in each) > 1 for each in (row, names)):
        return True
    old, new = ([roles.of(cell) or stem(cell).lower() for cell in each] for each in (names, row))
    in_place = all(axis in old and new[old.index(axis)] == axis for axis in roles.coordinates)
    return old != new and all(new) and (in_place or sorted(old) == sorted(new))


def labels_between(sheet: Sheet, start: int, names: list[str], raw: Raw, roles: Roles) -> list[Label]:
    if not (between := _dividers(sheet, start, raw)):
        return []
    for text, line in {text: line for line, text in reversed(between.items())}.items():
        if _is_another_heading(sheet.split(text), names, roles):
            raise InputError(
                f"Line {line + 1} starts another table, with other headings: {shorten(text)}. "
                "Save each table as a file of its own."
            )
    said: dict[str, dict[int, tuple[str, str]]] = defaultdict(dict)
    for line, text in (dict(enumerate(sheet.top(start))) | between).items():
        words = text[:_LONGEST] if line in sheet.comments else " ".join(sheet.split(text[:_LONGEST]))
        for name, sign, value in [bare.groups()] if (bare := _BARE.fullmatch(words)) else _SETTING.findall(words):
            said[name][line] = sign, value
    labels = []
    changing = [name for name, lines in said.items() if max(lines) >= start and not is_harmless(name, roles)]
    for name in changing[:_MOST_NAMES]:
        signs, values = zip(*said[name].values(), strict=True)
        is_set = "=" in signs and all(map(is_number, values)) and not _COUNT.fullmatch(name)
        below = np.array(["", *values], object)[np.searchsorted(list(said[name]), raw.places - 1)]
        labels.append(Label(name, below, "setting" if is_set else "remark"))
    if not any(re.search(rf"\b(?:{REPEATS})\d*\b", text, re.IGNORECASE) for text in set(between.values())):
        blocks = np.searchsorted(list(between), raw.places - 1)
        labels.append(Label("block", np.cumsum(np.diff(blocks, prepend=-1) > 0), "block"))
    return labels
