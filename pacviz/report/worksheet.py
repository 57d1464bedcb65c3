"""All lessons as one sheet to print: their questions with room to write, or else the key to them."""

import html
from collections.abc import Mapping, Sequence

from pacviz.report import lesson_text, lessons
from pacviz.report.exports import CHART_STYLE
from pacviz.report.lessons import Lesson, Scene
from pacviz.report.tables import html_text

_STYLE = """
body { font: 16px/1.45 system-ui, sans-serif; max-width: 46rem; margin: 2rem auto; padding: 0 1rem }
section { break-inside: avoid }
h2 { font-size: 1.1rem; margin: 1.6rem 0 0 }
.blank { height: 3.4rem; margin-top: 0.5rem; border-bottom: 1px solid #8a8f98; color: #555 }
.revealed { border-left: 3px solid #2b72d0; padding-left: 0.7rem }
"""


def _document(title: str, introduction: str, course: Mapping[int, Lesson], endings: Sequence[str]) -> str:
    sections = "".join(
        f"<section><h2>{number}. {html_text(lesson.title)}</h2>"
        f"{lesson_text.as_html(lesson.question, lesson_text.for_print)}{ending}</section>"
        for (number, lesson), ending in zip(course.items(), endings, strict=True)
    )
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        f"<title>{title}</title><style>{CHART_STYLE}{_STYLE}</style>"
        f"<h1>{title}</h1><p>{html.escape(introduction)}</p>{sections}</html>"
    )


def questions(course: Mapping[int, Lesson]) -> str:
    """The worksheet, as HTML. `course` holds the lessons by their numbers."""
    room = '<div class="blank">I predict:</div><div class="blank">What happened, and why:</div>'
    return _document("Worksheet", "Write each prediction before you press Reveal.", course, [room] * len(course))


def key(course: Mapping[int, Lesson], scenes: Sequence[Scene]) -> str:
    """The questions with their answers, as HTML. Each lesson is answered from its own scene."""
    answers = [
        f'<div class="revealed">{lesson_text.as_html(lessons.answer(lesson, scene), lesson_text.for_print)}'
        f"{lessons.bars(lesson, scene)}</div>"
        for lesson, scene in zip(course.values(), scenes, strict=True)
    ]
    return _document("Key to the worksheet", "The numbers are for each lesson's opening settings.", course, answers)
