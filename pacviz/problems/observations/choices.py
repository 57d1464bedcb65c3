"""What headings stand for, and what a user says to settle an ambiguous file."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Self

from pacviz.common.errors import InputError, shorten, unknown
from pacviz.common.model import Floats, Model

MAX_ROWS = 2_000_000
MAX_BYTES = 200_000_000
LARGEST = 1e150  # a loss is a square, and floats end near 1e308
ALL = "all"  # as in --columns rows=all
COUNTS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_TIME = "tt|ts|times?|timestamp|seconds|elapsed(?:[ _]time)?"
_POSITION = "xx|xs|pos|position|distance|location|depth|space"
_VALUE = "uu|usol|value|temperature|temp|concentration|displacement|measurement|solution"
_UNIT = r"""["':\s]*(?:[(（\[{/\\,].*|\sin \S+)?|[_ ](?:[kcmuµn]?[ms]|sec|min|h|k|°?c|degc|kelvin|pa)"""
_TEMPERATURE = re.compile(r"T(?i:[\s(\[{/_,]+(?:in )?(?:k|kelvin|(?:°|deg)? ?[cf]))[)\]}]?")
_ERROR = (
    r"err(?:ors?)?(?:bars?)?|resid(?:uals?)?|st(?:d|d?dev|derr)|s\.?d|sem|unc(?:ert(?:aint(?:y|ies))?)?|deviations?|"
    r"variance|r?mse|mae|%\s*ci|confidence|tolerance|misfit|mismatch|discrepancy"
)
# These mean an error only beside a name: a stress is sigma, but sigma_u is not.
_ERROR_OF = r"(?:[0-9]\s*)?(?:sigma|σ|noise|res|diff(?:erence)?|delta|δ|±|\+/?-|s\.?e\.?|var|dev|rms|tol|bias|loss)"
_LETTER = r"[^\W\d_]"
Question = Literal["columns", "quantity", "orientation", "sheet", "side", "part", "rows"]


class ChoiceError(InputError):
    """A file that can be read once the user has answered `question`, perhaps by picking among `names`.

    `advice` names the terminal's option. The app has controls instead, so it shows `cause` with advice of its own,
    and `starts`, the first numbers under each name, as a table. If the table may be a grid instead, `as_grid` has
    the orientations that would read it so.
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
        self.cause, self.question, self.names, self.starts = cause, question, list(names), starts
        self.as_grid = list(as_grid)

    @classmethod
    def orientation(cls, reason: str, options: Sequence[str]) -> Self:
        advice = ", or ".join(f"{option} if each row is one {option[0]}" for option in options)
        return cls(reason, f"Choose the orientation: {advice} (--orientation).", "orientation", options)


class Roles:
    """The problem's coordinates and fields, and the headings that stand for each."""

    def __init__(
        self,
        coordinates: tuple[str, ...] = ("x", "t"),
        fields: tuple[str, ...] = ("u",),
        parameters: Mapping[str, float] | None = None,
    ) -> None:
        self.parameters = parameters or {}
        self.coordinates, self.fields, self.all = coordinates, fields, (*coordinates, *fields)
        space = [name for name in coordinates if name != "t"]
        self.only_field = fields[0] if len(fields) == 1 else ""
        self.needed = (*coordinates, self.only_field or "a field")  # the least that a row holds
        self.example = ",".join(f"{role}={place}" for place, role in enumerate(self.all, start=1))
        only_position = space[0] if len(space) == 1 else ""
        synonyms = {"t": _TIME, only_position: _POSITION, self.only_field: _VALUE}
        # Every role's own name is tried first, so that a field called T is not taken for time.
        spellings = [(role, re.escape(role)) for role in self.all]
        spellings += [(role, f"(?i:{re.escape(role)}|{synonyms.get(role, role)})") for role in self.all]
        self._patterns = [(role, re.compile(rf"""["']*{name}(?i:{_UNIT})""")) for role, name in spellings]

    def of(self, heading: str) -> str | None:
        """Only a unit may follow a known name: temp_K is a temperature, while temp_error and u_x are not."""
        if heading.endswith("'") and not heading.startswith("'"):  # a prime, not a quote
            return None
        role = next((role for role, pattern in self._patterns if pattern.fullmatch(heading)), None)
        if role and self.is_error(heading):  # "u (error)" only looks like a unit
            return None
        return (self.only_field or None) if role == "t" and _TEMPERATURE.fullmatch(heading) else role

    def is_error(self, heading: str) -> bool:
        """Whether it names an error, a spread or a residual. The problem's own names never do."""
        heading, own = heading[:200], "|".join(map(re.escape, sorted(self.all, key=len, reverse=True)))
        rest = re.sub(f"^(?:{own})(?!{_LETTER})", "", heading)
        name, measured = f"(?:{own}|{_VALUE})", f"(?:{'|'.join(map(re.escape, self.fields))}|{_VALUE})"
        word = f"(?<!{_LETTER})(?:{name}|abs|rel|max|sq)?(?:{_ERROR}){name}?(?!{_LETTER})"
        before = rf"^(?:{_ERROR_OF}|d)[\s_(]*{measured}(?![^\W_])"
        after = rf"{name}[\s_(\[,](?:[^,;]*[,;)\]])?[\s(\[]*{_ERROR_OF}\s*(?:[)\](\[]|$)"
        suffixed = heading not in self.all and re.match(after, heading, re.IGNORECASE)
        return bool(suffixed or re.search(f"{word}|{before}", rest, re.IGNORECASE))

    def complete(self, found: Sequence[str | None]) -> bool:
        """Whether they include every coordinate and at least one field."""
        return set(found) >= set(self.coordinates) and not set(found).isdisjoint(self.fields)

    def is_further_axis(self, heading: str) -> bool:
        return stem(heading).lower() in ("y", "z") and not self.of(heading)


class Choices(Model):
    columns: str | dict[str, str] | None = None  # "x=pos,t=time,u=3", by name or number; also "sheet=NAME", "rows=D=1"
    orientation: str | None = None  # the coordinates in the order of a grid's axes, as in "tx"
    drop_bad_rows: bool = False

    def mapping(self, roles: Roles, names: Sequence[str] = ()) -> dict[str, str]:
        """A bare list names each role's column in turn, or else (as in "t,x,u") says what each column holds."""
        if not isinstance(self.columns, str):
            return dict(self.columns or {})
        items = [item.strip() for item in self.columns.split(",")]
        if all("=" in item for item in items):
            mapping, allowed = {}, [*roles.all, "sheet", "rows"]
            for key, name in (map(str.strip, item.split("=", 1)) for item in items):
                if (role := key if key in allowed else key.lower()) not in allowed:
                    raise unknown("role in --columns:", role, allowed)
                mapping[role] = name
            return mapping
        listed = [item for item in items if item in roles.all]
        if roles.complete(listed) and len(set(listed)) == len(listed) and not set(items) <= set(names):
            return {role: str(items.index(role) + 1) for role in listed}
        if len(items) != len(roles.all):
            raise InputError(f"--columns should look like {roles.example}, not {shorten(self.columns)}.")
        return dict(zip(roles.all, items, strict=True))


class Label(NamedTuple):
    """What else a file says of each row. A "setting" is a line such as "# D=2", and a "remark" is a looser one."""

    name: str
    values: Floats
    kind: Literal["column", "setting", "remark", "block", "heading"] = "column"


@dataclass
class Raw:
    """Rows as found, with NaN for what was not a number. `columns` names their columns, in order."""

    rows: Floats
    places: Floats  # each row's line, or its index
    layout: str = ""
    columns: dict[str, str] = field(default_factory=dict)
    unit: str = "line"
    names: list[str] = field(default_factory=list)  # what else could have been chosen
    warnings: list[str] = field(default_factory=list)
    example: str = ""  # the first cell that was not a number
    labels: list[Label] = field(default_factory=list)


def check_limit(count: int, what: str = "observations", limit: int = MAX_ROWS) -> None:
    if count > limit:
        raise InputError(f"The file has {count:,} {what}, and the limit is {limit:,}. A random sample of rows will do.")


def stem(name: str) -> str:
    """A name without its unit: "Time (s)", "time [s]", "time / s" and "time_s" are all "Time" or "time"."""
    return re.split(r"[\s(（\[{/\\,_]", name.strip().lstrip("\"'"), maxsplit=1)[0].rstrip("\"':")


def first_few(items: Sequence[object], count: int = 8) -> str:
    return ", ".join(map(str, items if len(items) <= count else [*items[:count], "…"]))
