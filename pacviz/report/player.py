"""The bar that plays a page's charts through their frames. It is plain HTML, which chart.js brings to life."""

import html
import json
from collections.abc import Mapping

from pacviz.report.figures.fields import Fields, place_text


def markup(fields: Fields, share: float, in_link: Mapping[str, float]) -> str:
    """It starts `share` of the way along the last coordinate. `in_link` gives the share that each link value means."""
    steps, name = fields.steps[-1], html.escape(fields.problem.coordinates[-1])
    last, labels = len(steps) - 1, [place_text(fields.problem, -1, step) for step in steps]
    links = [min(in_link, key=lambda label: abs(in_link[label] - k / last)) for k in range(len(steps))]
    stops, start = html.escape(json.dumps(list(zip(labels, links, strict=True)))), round(share * last)
    return (
        f'<div class="player" data-stops="{stops}"><button type="button">Play</button>'
        f'<input type="range" min="0" max="{last}" value="{start}" aria-label="{name}">'
        f"<output>{html.escape(labels[start])}</output></div>"
    )
