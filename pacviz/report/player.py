"""The bar that plays a page's charts through their frames. It is plain HTML, which chart.js drives."""

import html
import json
from collections.abc import Mapping

from pacviz.report.figures.fields import Fields, place_text


def markup(fields: Fields, share: float, in_link: Mapping[str, float]) -> str:
    """The player's HTML, with a stop at each step along the last coordinate. It starts `share` of the way along.

    `in_link` gives the share that each value in a link stands for.
    """
    steps = fields.steps[-1]
    last = len(steps) - 1
    labels = [place_text(fields.problem, -1, step) for step in steps]
    links = [min(in_link, key=lambda value: abs(in_link[value] - index / last)) for index in range(len(steps))]
    stops = html.escape(json.dumps(list(zip(labels, links, strict=True))))
    start = round(share * last)
    name = html.escape(fields.problem.coordinates[-1])
    return (
        f'<div class="player" data-stops="{stops}"><button type="button">Play</button>'
        f'<input type="range" min="0" max="{last}" value="{start}" aria-label="{name}">'
        f"<output>{html.escape(labels[start])}</output></div>"
    )
