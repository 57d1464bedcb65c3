"""Lessons: TOML files that set a page and its controls, ask for a prediction, and answer from the live numbers."""

import os
import re
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from pacviz import data
from pacviz.bounds.registry import bound_named
from pacviz.certificate.build import certify
from pacviz.certificate.certificate import Certificate
from pacviz.certificate.records import Records
from pacviz.common import formatting as fmt
from pacviz.common.errors import InputError, MissingError, unknown
from pacviz.common.files import read_text
from pacviz.common.model import Model
from pacviz.problems.reader import parse_toml
from pacviz.settings import Settings

QUANTITIES: dict[str, Callable[[Certificate], str]] = {
    "value": lambda shown: fmt.bound(shown.headline.value),
    "gap": lambda shown: fmt.bound(shown.headline.value - shown.headline.empirical_risk),
    "ratio": lambda shown: fmt.ratio(shown.headline.tightness),
    "test_risk": lambda shown: fmt.number(shown.headline.test_risk),
    "empirical_risk": lambda shown: fmt.number(shown.headline.empirical_risk),
    "kl": lambda shown: fmt.number(shown.headline.kl, 2),
    "confidence": lambda shown: fmt.confidence(shown.settings.delta),
    "constant_risk": lambda shown: fmt.number(shown.constant_risk, 2),
}
_PLACEHOLDER = re.compile(r"\{([^{}]*)\}")


class Lesson(Model):
    title: str
    page: str
    question: str
    answer: str  # may hold {bound.quantity} or {bound.quantity at control=value, control=value}
    controls: list[str] = []  # those that the class is to move
    set: dict[str, str | float | bool] = {}  # as in a link


def _parse(placeholder: str) -> tuple[str, str, dict[str, str]]:
    match = re.fullmatch(r"\s*(\w+)\.(\w+)(?:\s+at\s+(\w+\s*=[^,=]+(?:,\s*\w+\s*=[^,=]+)*))?\s*", placeholder)
    if not match:
        raise InputError(f"{{{placeholder}}} should look like {{sobolev.value}} or {{sobolev.gap at m_d=300}}.")
    bound, quantity, where = match.groups()
    bound_named(bound)
    if quantity not in QUANTITIES:
        raise unknown("quantity", quantity, QUANTITIES)
    changes = {name: value.strip() for name, value in re.findall(r"(\w+)\s*=([^,]+)", where or "")}
    Settings.checked(changes)
    return bound, quantity, changes


def answer(lesson: Lesson, records: Records, chosen: Settings) -> str:
    def fill(match: re.Match[str]) -> str:
        bound, quantity, changes = _parse(match[1])
        settings = chosen.replace(**changes | {"bound": bound})
        for step in records.setup.recipe.ladder:
            if fmt.reads_as(settings.sigma, step):
                settings = settings.replace(sigma=step)
        try:
            return QUANTITIES[quantity](certify(records, settings, partial=True))
        except (MissingError, InputError):
            return "[not available for this run]"

    return _PLACEHOLDER.sub(fill, " ".join(lesson.answer.split()))


@lru_cache(maxsize=64)
def _read(path: Path, _modified: int) -> Lesson:
    lesson = Lesson.checked(parse_toml(read_text(path), "The file"))
    for placeholder in _PLACEHOLDER.findall(" ".join(lesson.answer.split())):
        _parse(placeholder)
    return lesson


def lesson_files() -> dict[str, Path]:
    """By name, in order. The folder in PACVIZ_LESSONS takes the place of the lessons that ship."""
    folder = Path(os.environ.get("PACVIZ_LESSONS") or data.FOLDER / "lessons")
    return {re.sub(r"^\d+-", "", path.stem): path for path in sorted(folder.glob("*.toml"))}


def read_lesson(path: Path) -> Lesson:
    """An edited file is read again, so a lecturer sees a change on the next click."""
    try:
        return _read(path, path.stat().st_mtime_ns)
    except (InputError, OSError) as error:
        raise InputError(f"Lesson {path.name}: {error}") from None
