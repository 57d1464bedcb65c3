"""What a user says to settle an ambiguous file, and which names mean x, t and u."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Literal

from pacviz.common.checks import one_of
from pacviz.common.errors import InputError, shorten, unknown
from pacviz.common.model import Floats, Model

MAX_ROWS = 2_000_000
MAX_BYTES = 200_000_000
ROLES = {
    "x": ("x", "xx", "xs", "pos", "position", "distance", "location", "depth", "space"),
    "t": ("t", "tt", "ts", "time", "times", "timestamp", "seconds"),
    "u": (
        "u",
        "uu",
        "usol",
        "value",
        "temperature",
        "temp",
        "concentration",
        "displacement",
        "measurement",
        "solution",
    ),
}
_UNIT = re.compile(
    r"""["':\s]*([(\[{/\\,].*|in \S+)?|[_ ]([kcmuµn]?[ms]|sec|min|h|k|°?c|degc|kelvin|pa)""", re.IGNORECASE
)
_NEVER_U = re.compile(r"|index|idx|id|row|no\.?|n|#|unnamed.*|[yz]\b.*|u_?[xt]+\b.*", re.IGNORECASE)
Question = Literal["columns", "quantity", "orientation", "sheet", "rows"]


class ChoiceError(InputError):
    """A file that can be read once the user has answered `question`, perhaps by picking among `names`."""

    def __init__(self, message: str, question: Question, names: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.question, self.names = question, list(names)


def refuse_beyond_limit(count: int, what: str = "observations") -> None:
    if count > MAX_ROWS:
        raise InputError(
            f"The file has {count:,} {what}, and the limit is {MAX_ROWS:,}. A random sample of them will do."
        )


def orientation_needed(reason: str) -> ChoiceError:
    return ChoiceError(
        f"{reason} Choose the orientation: "
        "xt if each row is one position, or tx if each row is one time (--orientation).",
        "orientation",
    )


class Choices(Model):
    columns: str | dict[str, str] | None = None  # "x=pos,t=time,u=3", by name or number; also "sheet=NAME"
    orientation: Annotated[str, one_of("orientation", ("xt", "tx"))] | None = None
    drop_bad_rows: bool = False

    def mapping(self, names: Sequence[str] = ()) -> dict[str, str]:
        """A bare list names x, t and u in turn, or else (as in "t,x,u") says what each column holds."""
        if not isinstance(self.columns, str):
            return dict(self.columns or {})
        items = [item.strip() for item in self.columns.split(",")]
        if all("=" in item for item in items):
            mapping = {role.strip().lower(): name.strip() for role, _, name in (item.partition("=") for item in items)}
            for role in mapping.keys() - {*ROLES, "sheet"}:
                raise unknown("role in --columns:", role, [*ROLES, "sheet"])
            return mapping
        if sorted(item for item in items if item in ROLES) == sorted(ROLES) and not set(items) <= set(names):
            return {item: str(place) for place, item in enumerate(items, start=1) if item in ROLES}
        if len(items) != len(ROLES):
            raise InputError(f"--columns should look like x=pos,t=time,u=3, not {shorten(self.columns)}.")
        return dict(zip(ROLES, items, strict=True))


@dataclass
class Raw:
    """Rows (x, t, u) as found, with NaN for what was not a number."""

    rows: Floats
    layout: str
    columns: dict[str, str]
    places: Floats  # each row's line, or its index
    unit: str = "line"
    names: list[str] = field(default_factory=list)  # what else could have been chosen
    warnings: list[str] = field(default_factory=list)
    example: str = ""  # the first cell that was not a number


def stem(name: str) -> str:
    """A name without its unit: "Time (s)", "time [s]", "time / s" and "time_s" are all "Time" or "time"."""
    return re.split(r"[\s(\[{/\\,_]", name.strip().lstrip("\"'"), maxsplit=1)[0].rstrip("\"':")


def role_of(name: str) -> str | None:
    """Only a unit may follow a known name: temp_K is a temperature, while temp_error and u_x are not."""
    head = stem(name)
    if not _UNIT.fullmatch(name.partition(head)[2] if head else ""):
        return None
    return next((role for role, known in ROLES.items() if head.lower() in known), None)


def _find(names: Sequence[str], wanted: str) -> int:
    for spell in (str, str.lower, lambda name: stem(name).lower()):
        matches = [index for index, name in enumerate(names) if spell(name) in (wanted, spell(wanted))]
        if len(matches) == 1:
            return matches[0]
    if wanted.isdecimal() and 1 <= int(wanted[:9]) <= len(names):
        return int(wanted) - 1
    raise ChoiceError(f"No single column is called {shorten(wanted)}. {_listing(names)}", "columns", names)


def _listing(names: Sequence[str]) -> str:
    shown = ", ".join(
        f"{place} {shorten(name, 24) if name else '(unnamed)'}" for place, name in enumerate(names[:12], start=1)
    )
    return f"The file has: {shown}{', …' * (len(names) > 12)}."


def assign(names: Sequence[str], usable: Sequence[bool], mapping: dict[str, str]) -> dict[str, int]:
    """Which of `names` is x, t and u. Only u is ever found by elimination."""
    chosen = {role: _find(names, name) for role, name in mapping.items() if role in ROLES}
    if len(set(chosen.values())) < len(chosen):
        raise ChoiceError("One column was chosen for two of x, t and u.", "columns", names)
    for role in (role for role in ROLES if role not in chosen):
        free = [index for index in range(len(names)) if index not in chosen.values()]
        found = [index for index in free if role_of(names[index]) == role]
        if role == "t" and len(found) > 1:  # beside another time, a capital T is a temperature
            found = [index for index in found if stem(names[index]) != "T"]
        if len(found) > 1:
            found = [index for index in found if names[index].lower() == role] or found
        if role == "u" and not found:
            found = [i for i in free if usable[i] and not _NEVER_U.fullmatch(names[i])]
        if len(found) != 1:
            cause = f"More than one column could be {role}." if found else f"No column is named as {role}."
            advice = "Say which is which, by name or number, as in --columns x=1,t=2,u=3."
            raise ChoiceError(f"{cause} {_listing(names)} {advice}", "columns", names)
        chosen[role] = found[0]
    return chosen
