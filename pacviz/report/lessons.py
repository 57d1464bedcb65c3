"""Lessons: TOML files that set a page and its controls, ask for a prediction, and answer from the live numbers.

An answer holds placeholders such as `{sobolev.gap at m_d=300}`. docs/teaching.md describes the format.
"""

import contextlib
import math
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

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
from pacviz.report import examples, lesson_text
from pacviz.report.figures.style import BLUE
from pacviz.report.tables import html_text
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
_NOT_COMPARED = "Neither bound is informative, so they are not compared."
_SWITCH = {"true": True, "false": False}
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
    bars: dict[str, str] = {}  # numbers to draw under the answer, by label, as {"Joint": "sobolev.gap"}
    controls: list[str] = []  # those that the class is to move
    set: dict[str, str | float | bool] = {}  # as in a link


class Scene(NamedTuple):
    """What a lesson is answered from."""

    records: Records
    settings: Settings
    inputs: Mapping[str, Any] = {}  # the toy problems' controls, where they are not at their defaults


class _Number(NamedTuple):
    """A number that a lesson quotes or compares."""

    value: float
    text: str  # A figure of a bound comes with that bound's caveats.
    is_uninformative_bound: bool = False


_Quote = Callable[[Scene], _Number]


def _quote_of_bound(bound: str, quantity: str, changes: dict[str, str]) -> _Quote:
    bound_named(bound)
    if quantity not in QUANTITIES:
        raise unknown("quantity", quantity, QUANTITIES)
    Settings.checked(changes)

    def quote(scene: Scene) -> _Number:
        settings = scene.settings.replace(**changes | {"bound": bound})
        for step in scene.records.setup.recipe.ladder:  # a lesson writes σ as the slider's label does, with two digits
            if fmt.reads_as(settings.sigma, step):
                settings = settings.replace(sigma=step)
        shown = certify(scene.records, settings, partial=True)
        value = QUANTITIES[quantity].read(shown)
        text = QUANTITIES[quantity].write(value)
        if quantity not in ("value", "value_at_prior", "gap", "ratio"):
            return _Number(value, text)
        flags = (shown.headline.untaught if quantity == "value_at_prior" else shown.headline).flags
        return _Number(value, flags.worded(text), flags.says_nothing and quantity.startswith("value"))

    return quote


def _step_of(key: str, text: str) -> float:
    """The value of a toy problem's control that `text` means."""
    steps = {f"{step:g}": step for step in examples.SLIDERS[key].steps} if key in examples.SLIDERS else _SWITCH
    with contextlib.suppress(ValueError):
        text = f"{float(text):g}"
    if text not in steps:
        raise unknown(f"value of {key}", text, steps)
    return steps[text]


def _quote_of_example(name: str, quantity: str, changes: dict[str, str]) -> _Quote:
    kind = examples.ON_PINNS_PAGE[name]
    keys = [field.name for field in fields(kind)]
    if quantity not in kind.quantities:
        raise unknown("quantity", quantity, kind.quantities)
    for key in changes:
        if key not in keys:
            raise unknown("control", key, keys)
    changed = {key: _step_of(key, text) for key, text in changes.items()}

    def quote(scene: Scene) -> _Number:
        example = kind(**{key: scene.inputs[key] for key in keys if key in scene.inputs} | changed)
        return _Number(getattr(example, quantity), example.quoted(quantity))

    return quote


def _parse_quote(text: str) -> _Quote:
    match = _QUOTE.fullmatch(text.strip())
    if not match:
        raise InputError(f"'{text.strip()}' should look like sobolev.value or sobolev.gap at m_d=300.")
    subject, quantity, assignments = match.groups(default="")
    changes = {name: value.strip() for name, value in re.findall(r"(\w+)\s*=([^,]+)", assignments)}
    return (_quote_of_example if subject in examples.ON_PINNS_PAGE else _quote_of_bound)(subject, quantity, changes)


def _parse_comparison(text: str) -> tuple[_Quote, float, _Quote]:
    """The left side, the factor and the right side of `left < factor * right`."""
    match = _COMPARISON.fullmatch(text)
    if not match:
        raise InputError(f"'{text}' should look like sobolev.gap < poincare.gap or sobolev.gap < 0.5 * poincare.gap.")
    return _parse_quote(match["left"]), float(match["factor"] or 1), _parse_quote(match["right"])


def _verdict(lesson: Lesson, scene: Scene) -> str:
    """The words of the first verdict that holds. There are none if this run lacks the numbers to judge by."""
    with contextlib.suppress(MissingError, InputError):
        for verdict in lesson.verdicts:
            if not verdict.when:
                return verdict.say
            quote_left, factor, quote_right = _parse_comparison(verdict.when)
            left = quote_left(scene)
            right = quote_right(scene)
            if left.is_uninformative_bound and right.is_uninformative_bound:
                return _NOT_COMPARED
            if left.value < factor * right.value:
                return verdict.say
    return ""


def _number(placeholder: str, scene: Scene) -> _Number:
    quote = _parse_quote(placeholder)
    try:
        return quote(scene)
    except (MissingError, InputError):
        return _Number(math.nan, "[not available for this run]")


def answer(lesson: Lesson, scene: Scene) -> str:
    """The lesson's verdict and answer, with each placeholder filled. Blank lines part its paragraphs."""
    text = "\n\n".join(lesson_text.paragraphs(f"{_verdict(lesson, scene)} {lesson.answer}"))
    return _DOUBLED.sub(r"\1", _PLACEHOLDER.sub(lambda match: _number(match[1], scene).text, text))


def bars(lesson: Lesson, scene: Scene) -> str:
    """The lesson's bars as HTML, on a linear scale from zero."""
    numbers = {label: _number(placeholder, scene) for label, placeholder in lesson.bars.items()}
    lengths = {label: each.value for label, each in numbers.items() if 0 < each.value < math.inf}
    rows = ""
    for label, number in numbers.items():
        share = lengths[label] / max(lengths.values()) if label in lengths else 0
        bar = f'<div style="width: {share:.1%}; border-top: 0.8rem solid {BLUE}"></div>'
        rows += f'<tr><td>{html_text(label)}</td><td style="width: 55%">{bar}</td><td>{number.text}</td></tr>'
    return f'<div class="figures"><table>{rows}</table></div>' if rows else ""


def _read(path: Path) -> Lesson:
    """Parses every comparison and placeholder too, so that a mistake is named before the lecture."""
    lesson = Lesson.checked(parse_toml(read_text(path), "The file"))
    for verdict in lesson.verdicts:
        if verdict.when:
            _parse_comparison(verdict.when)
    text = " ".join([*(verdict.say for verdict in lesson.verdicts), *lesson.answer.split()])
    placeholders = [*_PLACEHOLDER.findall(text), *lesson.bars.values()]
    for placeholder in placeholders:
        _parse_quote(placeholder)
    quoted = {each.partition(".")[0].strip() for each in placeholders} - examples.ON_PINNS_PAGE.keys()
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
