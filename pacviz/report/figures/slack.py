"""The chart of where a bound loses tightness: the steps from its test risk to its value."""

import math
from itertools import pairwise

from pacviz.certificate.result import Result
from pacviz.certificate.slack import Step, climb
from pacviz.common import flags
from pacviz.common import formatting as fmt
from pacviz.report.figures import style
from pacviz.report.figures.style import Chart, Spec, axis, bound_colour, dots, figure, room_for

HOW_TO_READ = (
    "Each coloured row assumes less than the one above. Rings and ≈ mark estimates: only the last row is a bound. "
    "Earlier rows assume that every loss has the largest sample size."
)


def _reading(steps: list[Step]) -> str:
    if not math.isfinite(steps[-1].level):
        return "The bound is too large for a number, so some steps are not drawn."
    rise, step = max((fmt.divide(after.level, before.level), after) for before, after in pairwise(steps[1:]))
    return f"The costliest step is “{step.name}”, at {fmt.ratio(rise)} the row above. {step.about}"


def _marks(steps: list[Step], colours: list[str]) -> Spec:
    """A diamond for the test risk, then a dot for each step, which is hollow for an estimate."""
    marks = dots("level", [step.level for step in steps], range(len(steps)), style.GREY, size=13, showlegend=False)
    marks["marker"]["color"] = colours
    marks["marker"]["symbol"] = ["diamond", *("circle-open" if step.estimate else "circle" for step in steps[1:])]
    marks["marker"]["line"] = {"width": [2.5 if step.estimate else 0.0 for step in steps]}
    marks["meta"] = {"rows": [step.name for step in steps]}
    marks["hovertemplate"] = [f"{step.about}<extra></extra>" for step in steps]
    return marks | {"cliponaxis": False}


def ladder(result: Result) -> Chart:
    """A row for each step of a Sobolev or Poincaré bound, with a bar from the level of the row above."""
    steps = climb(result)
    levels = [step.level for step in steps]
    drawable = [level for level in levels if 0 < level < math.inf] or [1.0]
    # The first two rows are the test risk and the empirical risk, which are measured.
    colours = [style.GREY if row < 2 else bound_colour(result.bound) for row in range(len(steps))]
    shapes = [
        style.bar_between(start, end, row, colours[row], width=7, opacity=0.45)
        for row, (start, end) in enumerate(pairwise(levels), start=1)
        if start in drawable and end in drawable
    ]
    span = max(max(drawable) / min(drawable), 1.02)
    shapes.append(room_for("x", max(drawable) * span**0.05))

    numbers = [("≈ " if step.estimate else "") + fmt.number(step.level) for step in steps[:-1]]
    numbers.append(f"<b>{result.flags.signed(fmt.bound(result.value))}</b>")
    names = [step.name for step in steps]
    left, right = style.text_columns(names, numbers, range(len(steps)), bottom=len(steps) - 0.5, standoff=8)
    title = f"From the test risk to the {result.bound.label} bound"
    traces = [_marks(steps, colours), style.right_axis_trace()]
    x = axis("risk, on a log scale", log=True, nticks=4)
    drawn = figure(title, traces, x, left, height=250, shapes=shapes, yaxis2=right)
    return Chart(drawn, f"{_reading(steps)} {flags.key([result.flags])}".rstrip())
