"""Lessons: TOML files that set a page and its controls, ask for a prediction, and answer from the live numbers."""

import os
import re
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from pacviz import data
from pacviz.common import formatting as fmt
from pacviz.common.errors import InputError, unknown
from pacviz.common.files import read_text
from pacviz.common.model import Model
from pacviz.pipeline.certificate import Certificate, Result
from pacviz.pipeline.run import MissingError
from pacviz.problems.reader import parse_toml
from pacviz.settings import BOUNDS, Tuning

QUANTITIES: dict[str, Callable[[Result], str]] = {
    "value": lambda result: fmt.bound(result.value),
    "gap": lambda result: fmt.bound(result.value - result.empirical_risk),
    "ratio": lambda result: fmt.ratio(result.tightness),
    "test_risk": lambda result: fmt.number(result.test_risk),
    "empirical_risk": lambda result: fmt.number(result.empirical_risk),
    "kl": lambda result: fmt.number(result.evaluation.kl, 2),
    "confidence": lambda result: fmt.confidence(result.evaluation.point.delta),
    "constant_risk": lambda result: fmt.number(result.evaluation.run.reference.risk, 2),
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
    if bound not in BOUNDS:
        raise unknown("bound", bound, BOUNDS)
    if quantity not in QUANTITIES:
        raise unknown("quantity", quantity, QUANTITIES)
    changes = {name: value.strip() for name, value in re.findall(r"(\w+)\s*=([^,]+)", where or "")}
    Tuning.checked(changes)
    return bound, quantity, changes


def answer(lesson: Lesson, certificate: Certificate) -> str:
    def fill(match: re.Match[str]) -> str:
        bound, quantity, changes = _parse(match[1])
        settings = certificate.settings.replace(**changes)
        for rung in certificate.run.recipe.ladder:
            if settings.sigma and fmt.reads_as(settings.sigma, rung):
                settings = settings.replace(sigma=rung)
        try:
            return QUANTITIES[quantity](Certificate(certificate.run, settings).results[bound])
        except (MissingError, InputError, KeyError):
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
