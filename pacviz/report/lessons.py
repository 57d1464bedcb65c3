"""Lessons: TOML files that set a page and its controls, ask for a prediction, and answer from the live numbers.

An answer holds placeholders such as `{sobolev.gap at m_d=300}`. docs/teaching.md describes the format.
"""

import contextlib
import os
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pacviz import data
from pacviz.bounds.registry import BOUNDS, bound_named
from pacviz.certificate.build import certify
from pacviz.certificate.certificate import Certificate
from pacviz.certificate.records import Records
from pacviz.common import formatting as fmt
from pacviz.common.errors import InputError, MissingError, unknown
from pacviz.common.files import read_text
from pacviz.common.model import Model
from pacviz.problems.entries import parse_toml
from pacviz.settings import Settings


class Quantity(NamedTuple):
    """What a placeholder can quote: how to read it from a certificate's headline, and how to write it."""

    read: Callable[[Certificate], float]
    write: Callable[[float], str]


_two_digits = partial(fmt.number, digits=2)


def _chi_squared(shown: Certificate) -> float:
    evidence = shown.headline.evidence
    with np.errstate(over="ignore"):
        return float(np.expm1(2 * (evidence.kl + evidence.chi_correction)))


QUANTITIES = {
    "value": Quantity(lambda shown: shown.headline.value, fmt.bound),
    "gap": Quantity(lambda shown: shown.headline.value - shown.headline.empirical_risk, fmt.bound),
    "ratio": Quantity(lambda shown: shown.headline.tightness, fmt.ratio),
    "test_risk": Quantity(lambda shown: shown.headline.test_risk, fmt.number),
    "empirical_risk": Quantity(lambda shown: shown.headline.empirical_risk, fmt.number),
    "kl": Quantity(lambda shown: shown.headline.kl, _two_digits),
    "chi_squared": Quantity(_chi_squared, _two_digits),
    "price_of_kl": Quantity(lambda shown: shown.headline.price_of_kl, _two_digits),
    "value_at_prior": Quantity(lambda shown: shown.headline.value_at_prior, fmt.bound),
    "labels": Quantity(lambda shown: shown.headline.labels_spent, "{:,}".format),
    "confidence": Quantity(lambda shown: 1 - shown.settings.delta, lambda share: fmt.confidence(round(1 - share, 14))),
    "constant_risk": Quantity(lambda shown: shown.headline.constant_risk, _two_digits),
}
# Braces hold a placeholder only if their text starts like one: with "word.letter", or with a bound's name.
_PLACEHOLDER_START = rf"[A-Za-z_]\w+\.[A-Za-z]|(?:{'|'.join(BOUNDS)})\b"
_BRACED = rf"\{{(\s*(?:{_PLACEHOLDER_START})[^{{}}]*)\}}"
_PLACEHOLDER = re.compile(rf"(?<!\{{){_BRACED}")
_DOUBLED = re.compile(rf"\{{({_BRACED})\}}")  # shown as text, with single braces
_CHANGE = r"\w+\s*=[^,=]+"
_QUOTE = re.compile(rf"(?P<bound>\w+)\.(?P<quantity>\w+)(?:\s+at\s+(?P<changes>{_CHANGE}(?:,\s*{_CHANGE})*))?")
_COMPARISON = re.compile(r"(?P<left>[^<>]+)<(?:\s*(?P<factor>\d*\.?\d+)\s*\*)?(?P<right>[^<>]+)")
_NO_LESSON = "none"  # what a link says when no lesson is open, so no lesson may have this name


class Verdict(Model):
    """Words that open an answer, if a comparison of the live numbers holds."""

    say: str
    when: str = ""  # as "sobolev.gap < 0.5 * poincare.gap"; with none it always holds


class Lesson(Model):
    title: str
    page: str
    question: str
    answer: str  # may hold {bound.quantity} or {bound.quantity at control=value, control=value}
    verdicts: list[Verdict] = []  # the first that holds opens the answer
    controls: list[str] = []  # those that the class is to move
    set: dict[str, str | float | bool] = {}  # as in a link


class _Quote(NamedTuple):
    """One number that a lesson quotes or compares."""

    bound: str
    quantity: str
    changes: dict[str, str]

    @classmethod
    def parse(cls, text: str) -> "_Quote":
        match = _QUOTE.fullmatch(text.strip())
        if not match:
            raise InputError(f"'{text.strip()}' should look like sobolev.value or sobolev.gap at m_d=300.")
        bound, quantity, assignments = match.groups(default="")
        bound_named(bound)
        if quantity not in QUANTITIES:
            raise unknown("quantity", quantity, QUANTITIES)
        changes = {name: value.strip() for name, value in re.findall(r"(\w+)\s*=([^,]+)", assignments)}
        Settings.checked(changes)
        return cls(bound, quantity, changes)

    def _certificate(self, records: Records, chosen: Settings) -> Certificate:
        settings = chosen.replace(**self.changes | {"bound": self.bound})
        for step in records.setup.recipe.ladder:  # a lesson writes σ as the slider's label does, with two digits
            if fmt.reads_as(settings.sigma, step):
                settings = settings.replace(sigma=step)
        return certify(records, settings, partial=True)

    def value(self, records: Records, chosen: Settings) -> float:
        return QUANTITIES[self.quantity].read(self._certificate(records, chosen))

    def text(self, records: Records, chosen: Settings) -> str:
        """The number as an answer shows it. A figure of a bound comes with that bound's caveats."""
        quantity = QUANTITIES[self.quantity]
        shown = self._certificate(records, chosen)
        number = quantity.write(quantity.read(shown))
        if self.quantity == "value_at_prior":
            return shown.headline.untaught.flags.worded(number)
        if self.quantity in ("value", "gap", "ratio"):
            return shown.headline.flags.worded(number)
        return number


def _parse_comparison(text: str) -> tuple[_Quote, float, _Quote]:
    """The left side, the factor and the right side of `left < factor * right`."""
    match = _COMPARISON.fullmatch(text)
    if not match:
        raise InputError(f"'{text}' should look like sobolev.gap < poincare.gap or sobolev.gap < 0.5 * poincare.gap.")
    return _Quote.parse(match["left"]), float(match["factor"] or 1), _Quote.parse(match["right"])


def _verdict(lesson: Lesson, records: Records, chosen: Settings) -> str:
    """The words of the first verdict that holds. There are none if this run lacks the numbers to judge by."""
    with contextlib.suppress(MissingError, InputError):
        for verdict in lesson.verdicts:
            if not verdict.when:
                return verdict.say
            left, factor, right = _parse_comparison(verdict.when)
            if left.value(records, chosen) < factor * right.value(records, chosen):
                return verdict.say
    return ""


def answer(lesson: Lesson, records: Records, chosen: Settings) -> str:
    """The lesson's verdict and answer, with each placeholder filled from this run at the `chosen` settings."""

    def fill(match: re.Match[str]) -> str:
        quote = _Quote.parse(match[1])
        try:
            return quote.text(records, chosen)
        except (MissingError, InputError):
            return "[not available for this run]"

    text = " ".join(f"{_verdict(lesson, records, chosen)} {lesson.answer}".split())
    return _DOUBLED.sub(r"\1", _PLACEHOLDER.sub(fill, text))


def _read(path: Path) -> Lesson:
    """Parses every comparison and placeholder too, so that a mistake is named before the lecture."""
    lesson = Lesson.checked(parse_toml(read_text(path), "The file"))
    for verdict in lesson.verdicts:
        if verdict.when:
            _parse_comparison(verdict.when)
    text = " ".join([*(verdict.say for verdict in lesson.verdicts), *lesson.answer.split()])
    quoted = {_Quote.parse(placeholder).bound for placeholder in _PLACEHOLDER.findall(text)}
    if len(quoted) == 1:  # so that the page shows the bound that the answer is about
        return lesson.model_copy(update={"set": {"bound": quoted.pop()} | lesson.set})
    return lesson


def _counting_order(path: Path) -> list[str | int]:
    """A sort key that compares runs of digits as numbers, so that 2 comes before 10."""
    parts = re.split(r"(\d+)", path.stem.lower())
    return [int(part) if part.isdecimal() else part for part in parts]


def lesson_files() -> dict[str, Path]:
    """Each lesson's file by its name in a link, in teaching order.

    The folder in PACVIZ_LESSONS takes the place of the lessons that ship. A name is the file's, less a leading number.
    Of files that would share a name, all but the last go by their whole name.
    """
    folder = Path(os.environ.get("PACVIZ_LESSONS") or data.FOLDER / "lessons")
    paths = sorted(folder.glob("*.toml"))
    by_short_name = {re.sub(r"^\d+-(?=.)", "", path.stem): path for path in paths}
    short_names = {path: name for name, path in by_short_name.items() if name != _NO_LESSON}
    return {short_names.get(path, path.name): path for path in sorted(paths, key=_counting_order)}


def read_lesson(path: Path) -> Lesson:
    """The lesson in this file. It is read each time, so a lecturer sees a change on the next click."""
    try:
        return _read(path)
    except (InputError, OSError) as error:
        raise InputError(f"Lesson {path.name}: {error}") from None
