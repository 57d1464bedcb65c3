"""What a column's heading says that it holds. A role is one of the problem's coordinates or fields."""

import re
from collections.abc import Iterable, Mapping
from itertools import permutations

_TIME = "tt|ts|times?|timestamp|seconds|elapsed(?:[ _]time)?"
_POSITION = "xx|xs|pos|position|distance|location|depth|space"
_VALUE = "uu|usol|value|temperature|temp|concentration|displacement|measurement|solution"
# What may follow a name: a unit, or COMSOL's "@ Re=100".
_UNIT = r"""["':\s]*(?:[(（\[{/\\,@].*|\sin \S+)?|[_ ](?:[kcmuµn]?[ms]|sec|min|h|k|°?c|degc|kelvin|pa)"""
_CALENDAR = re.compile(rf"(?:date(?:[ _]?time)?|(?:year|month|week|day|hour|minute)s?)(?:{_UNIT})", re.IGNORECASE)
_ANY_AXIS = re.compile(rf"(?:[xyzXYZt]|[Tt]ime)(?:{_UNIT})")
_TEMPERATURE = re.compile(r"T(?i:[\s(\[{/_,]+(?:in )?(?:k|kelvin|(?:°|deg)? ?[cf]))[)\]}]?")
_ERROR = (
    r"err(?:ors?)?(?:bars?)?|resid(?:uals?)?|st(?:d|d?dev|derr)|s\.?d|sem|unc(?:ert(?:aint(?:y|ies))?)?|deviations?|"
    r"variance|r?mse|mae|%\s*ci|confidence|tolerance|misfit|mismatch|discrepancy"
)
# These mean an error only beside a name: a stress is sigma, but sigma_u is not.
_ERROR_OF = r"(?:[0-9]\s*)?(?:sigma|σ|noise|res|diff(?:erence)?|delta|δ|±|\+/?-|s\.?e\.?|var|dev|rms|tol|bias|loss)"
QUANTITY = re.compile("name|variable|quantity|field|species|component", re.IGNORECASE)  # heads a column of names
REPEATS = r"(?:runs?|rep|repeat(?:s|ed)?|replicates?|repetition|again|trial|sample|seed|shot|sensor|probe|channel)\d*"
_LETTER = r"[^\W\d_]"


class Roles:
    """The problem's coordinates and fields, and the headings that stand for each."""

    def __init__(
        self,
        coordinates: tuple[str, ...] = ("x", "t"),
        fields: tuple[str, ...] = ("u",),
        parameters: Mapping[str, float] | None = None,
    ) -> None:
        self.coordinates = coordinates
        self.fields = fields
        self.parameters = parameters or {}
        self.all = (*coordinates, *fields)
        self.only_field = fields[0] if len(fields) == 1 else ""
        self.needed = (*coordinates, self.only_field or "a field")  # the least that a row holds
        self.orientations = ["".join(order) for order in permutations(coordinates)]
        # "t@m1" is the column of the times at which the field m1 was measured.
        self.own_coordinates = [f"{axis}@{field}" for axis in coordinates for field in fields]
        axes = [*coordinates, "time"] if "t" in coordinates else coordinates
        self.axis_pattern = rf"\b(?P<axis>{'|'.join(axes)})\s*=\s*"  # the "t=" in a wide table's headings

        space = [name for name in coordinates if name != "t"]
        only_position = space[0] if len(space) == 1 else ""
        synonyms = {"t": _TIME, only_position: _POSITION, self.only_field: _VALUE}
        # Every role's own name is tried first, so that a field called T is not taken for time.
        spellings = [(role, re.escape(role)) for role in self.all]
        spellings += [(role, f"(?i:{re.escape(role)}|{synonyms.get(role, role)})") for role in self.all]
        self._patterns = [(role, re.compile(rf"""["']*{name}(?i:{_UNIT})""")) for role, name in spellings]

    def of(self, heading: str) -> str | None:
        """The role that a heading names. Only a unit may follow: temp_K is a temperature, but temp_error is not."""
        if heading.endswith("'") and not heading.startswith("'"):  # a prime, not a quote
            return None
        role = next((role for role, pattern in self._patterns if pattern.fullmatch(heading)), None)
        if role and self.is_error(heading):  # "u (error)" only looks like a unit
            return None
        if role == "t" and _TEMPERATURE.fullmatch(heading):
            return self.only_field or None
        return role

    def suggested_by(self, heading: str) -> str | None:
        """As `of`, but "Year" or "date" is t too. Such a column is taken only if none is named as t."""
        is_time = "t" in self.coordinates and _CALENDAR.fullmatch(heading)
        return self.of(heading) or ("t" if is_time else None)

    def mentioned_by(self, heading: str) -> str | None:
        """As `of`, but a wide table's "u @ t=1" gives t."""
        match = re.search(self.axis_pattern, heading)
        return self.of(match["axis"] if match else heading)

    def without_mark(self, heading: str) -> str:
        """A heading less the number or field that tells it from its twins: "Time 2 (d)" gives "Time (d)"."""
        marks = "|".join([r"\d+", *(rf"(?<![^\W_]){re.escape(field)}(?![^\W_])" for field in self.fields)])
        return re.sub(rf"[\s_.#]*(?:{marks})", "", heading).strip(" _.").removesuffix("()").strip()

    def is_error(self, heading: str) -> bool:
        """Whether it names an error, a spread or a residual. The problem's own names never do."""
        heading = heading[:200]
        own = "|".join(map(re.escape, sorted(self.all, key=len, reverse=True)))
        name = f"(?:{own}|{_VALUE})"
        field = f"(?:{'|'.join(map(re.escape, self.fields))}|{_VALUE})"
        as_word = f"(?<!{_LETTER})(?:{name}|abs|rel|max|sq)?(?:{_ERROR}){name}?(?!{_LETTER})"  # "abs error", "uerr"
        as_prefix = rf"^(?:{_ERROR_OF}|d)[\s_(]*{field}(?![^\W_])"  # "sigma_u", "du"
        as_suffix = rf"{name}[\s_(\[,](?:[^,;]*[,;)\]])?[\s(\[]*{_ERROR_OF}\s*(?:[)\](\[]|$)"  # "u (K) (noise)"
        if heading not in self.all and re.match(as_suffix, heading, re.IGNORECASE):
            return True
        after_own_name = re.sub(f"^(?:{own})(?!{_LETTER})", "", heading)
        return bool(re.search(f"{as_word}|{as_prefix}", after_own_name, re.IGNORECASE))

    def is_derivative(self, heading: str) -> bool:
        """Whether it is written as u_x, ux, du/dx or u'."""
        axis = f"(?:{'|'.join(self.coordinates)})"
        subscript = rf"(?:(?:{'|'.join(self.fields)})_?|\w_){axis}+\b.*"
        quotient = rf"[d∂][²2]?\w+?\s*[/_]?\s*[d∂]{axis}[²2]?\b.*"
        return bool(re.fullmatch(rf"{subscript}|{quotient}|\w['′]+", heading, re.IGNORECASE))

    def is_further_axis(self, heading: str) -> bool:
        """Whether it names a coordinate that the problem does not have."""
        return bool(_ANY_AXIS.fullmatch(heading)) and not self.of(heading) and not self.is_error(heading)

    def is_parameter(self, heading: str) -> bool:
        return heading in self.parameters or stem(heading) in self.parameters

    def complete(self, found: Iterable[str | None]) -> bool:
        """Whether these roles include every coordinate and at least one field."""
        roles = set(found)
        return roles >= set(self.coordinates) and not roles.isdisjoint(self.fields)


def stem(name: str) -> str:
    """A name without its unit: "Time (s)", "time [s]", "time / s" and "time_s" are all "Time" or "time"."""
    return re.split(r"[\s(（\[{/\\,_]", name.strip().lstrip("\"'"), maxsplit=1)[0].rstrip("\"':")
