"""The questions that a file can raise, the answers that a user gives, and the limits on a file's size."""

import re
from collections.abc import Sequence
from typing import Literal, Self

from pacviz.common.errors import InputError, shorten, unknown
from pacviz.common.model import Model
from pacviz.problems.observations.roles import Roles

SUFFIXES = ("csv", "tsv", "txt", "dat", "xlsx", "mat", "npz")
MAX_ROWS = 2_000_000
MAX_CELLS = 10 * MAX_ROWS
MAX_BYTES = 200_000_000
MAX_UNPACKED = 2 * MAX_BYTES  # of an archive
ALL = "all"  # as in --columns rows=all
NOT_DATES = "no"  # as in --columns dates=no
SECONDS_IN = {"seconds": 1, "minutes": 60, "hours": 3600, "days": 86_400, "weeks": 604_800, "years": 31_557_600}
DATE_READINGS = {
    "dmy": "day first",
    "mdy": "month first",
    "ymd": "year first",
    "hm": "hours and minutes",
    "ms": "minutes and seconds",
    NOT_DATES: "plain numbers",
}
_ANSWER_KEYS = ("sheet", "rows", "dates", "unit", "origin")  # what --columns takes besides the problem's own names
Question = Literal["columns", "own", "quantity", "orientation", "sheet", "dates", "part", "rows"]


class ChoiceError(InputError):
    """A file that can be read once the user has answered a `question`, perhaps by choosing among `names`.

    `advice` is for the terminal. The app shows `cause` with controls instead, and `starts`, the first numbers in each
    column. If the table may be a grid, `as_grid` has the orientations that would read it so.
    """

    def __init__(
        self,
        cause: str,
        advice: str,
        question: Question,
        names: Sequence[str] = (),
        starts: Sequence[list[str]] = (),
        as_grid: Sequence[str] = (),
    ) -> None:
        super().__init__(f"{cause} {advice}".rstrip())
        self.cause = cause
        self.question = question
        self.names = list(names)
        self.starts = starts
        self.as_grid = list(as_grid)

    @classmethod
    def orientation(cls, cause: str, options: Sequence[str]) -> Self:
        advice = ", or ".join(f"{option} if each row is one {option[0]}" for option in options)
        return cls(cause, f"Choose the orientation: {advice} (--orientation).", "orientation", options)


class Choices(Model):
    """What a user has said about a file, as `--columns`, `--orientation` and `--drop-bad-rows`."""

    columns: str | dict[str, str] | None = None  # such as "x=pos,t=time,u=3,sheet=B"
    orientation: str | None = None  # the coordinates in the order of a grid's axes, as in "tx"
    drop_bad_rows: bool = False

    def answers(self, roles: Roles, names: Sequence[str] = ()) -> dict[str, str]:
        """`columns` as a mapping, such as {"x": "pos", "sheet": "B"}, for a file whose headings are `names`."""
        answers = {}
        if isinstance(self.columns, str):
            items = [item.strip() for item in self.columns.split(",")]
            pairs = [item.split("=", 1) for item in items if "=" in item]
            if bare := [item for item in items if "=" not in item]:
                answers = _from_list(bare, roles, names)
        else:
            pairs = [list(pair) for pair in (self.columns or {}).items()]
        allowed = [*roles.all, *_ANSWER_KEYS, *roles.own_coordinates]
        for key, answer in (map(str.strip, pair) for pair in pairs):
            if key not in allowed and key.lower() not in allowed:
                raise unknown("role in --columns:", key, [*roles.all, *_ANSWER_KEYS])
            answers[key if key in allowed else key.lower()] = answer
        return answers


def _from_list(items: list[str], roles: Roles, names: Sequence[str]) -> dict[str, str]:
    """A bare list names each role's column in turn, or else (as in "t,x,u") says what each column holds."""
    listed = [item for item in items if item in roles.all]
    if roles.complete(listed) and len(set(listed)) == len(listed) and not set(items) <= set(names):
        return {role: str(items.index(role) + 1) for role in listed}
    if len(items) != len(roles.all):
        example = ",".join(f"{role}={place}" for place, role in enumerate(roles.all, start=1))
        raise InputError(f"--columns should look like {example}, not {shorten(','.join(items))}.")
    return dict(zip(roles.all, items, strict=True))


def as_option(answers: dict[str, str]) -> str:
    """The answers as they are typed in a shell, such as `--columns t=1,unit=days`."""
    text = ",".join(f"{key}={answer}" for key, answer in answers.items())
    return f'--columns "{text}"' if re.search(r"[^\w.,:=@#+-]", text) else f"--columns {text}"


def check_limit(count: int, what: str = "observations", limit: int = MAX_ROWS) -> None:
    if count > limit:
        raise InputError(f"The file has {count:,} {what}, and the limit is {limit:,}. A random sample of rows will do.")


def first_few(items: Sequence[object], count: int = 8) -> str:
    """The items with commas between them, and an ellipsis for those after the first `count`."""
    return ", ".join(map(str, items if len(items) <= count else [*items[:count], "…"]))
