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
_ANSWER_KEYS = ("sheet", "rows", "decimal", "dates", "unit", "origin")  # besides the problem's own names
Question = Literal["columns", "own", "quantity", "orientation", "sheet", "decimal", "dates", "part", "rows"]


class ChoiceError(InputError):
    """A file that can be read once the user has answered a `question`, perhaps by choosing among `names`.

    `advice` is for the terminal, and the app shows `cause` with controls instead. If the table may be a grid,
    `as_grid` has the orientations that would read it so.
    """

    def __init__(
        self, cause: str, advice: str, question: Question, names: Sequence[str] = (), as_grid: Sequence[str] = ()
    ) -> None:
        super().__init__(f"{cause} {advice}".rstrip())
        self.cause = cause
        self.question = question
        self.names = list(names)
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

    def answers(self, roles: Roles) -> dict[str, str]:
        """`columns` as a mapping, such as {"x": "pos", "sheet": "B"}."""
        answers = {}
        allowed = [*roles.all, *_ANSWER_KEYS, *roles.own_coordinates]
        given = self.columns or {}
        pairs = given.items() if isinstance(given, dict) else (item.partition("=")[::2] for item in given.split(","))
        for key, answer in (map(str.strip, pair) for pair in pairs):
            if not answer:
                example = as_option({role: str(place) for place, role in enumerate(roles.all, start=1)})
                raise InputError(f"{shorten(key)} needs a name and a value, as in {example}.")
            if key not in allowed and key.lower() not in allowed:
                raise unknown("role in --columns:", key, [*roles.all, *_ANSWER_KEYS])
            answers[key if key in allowed else key.lower()] = answer
        return answers


def as_option(answers: dict[str, str]) -> str:
    """The answers as they are typed in a shell, such as `--columns t=1,unit=days`."""
    text = ",".join(f"{key}={answer}" for key, answer in answers.items())
    return f'--columns "{text}"' if re.search(r"[^\w.,:=@#+-]", text) else f"--columns {text}"


def with_keywords(message: str) -> str:
    """A message that names keywords, as in Python or a problem file, in place of the command line's options."""
    message = re.sub(r'--columns (?:"([^"]+)"|(\S+=\S*[^\s.,]))', r'columns="\1\2"', message)
    return re.sub("--(columns|orientation)", r"\1", message)


def check_limit(count: int, what: str = "observations", limit: int = MAX_ROWS) -> None:
    if count > limit:
        raise InputError(f"The file has {count:,} {what}, and the limit is {limit:,}. A random sample of rows will do.")


def quoted(names: Sequence[str]) -> str:
    """The first of some names from a file, in quotes."""
    return first_few([shorten(name, 30) for name in names], 12)


def first_few(items: Sequence[object], count: int = 8) -> str:
    """The items with commas between them, and an ellipsis for those after the first `count`."""
    return ", ".join(map(str, items if len(items) <= count else [*items[:count], "…"]))
