"""The chart of how the pooled bound depends on its split of δ between the physics and the data."""

from dataclasses import replace

import numpy as np

from pacviz.bounds.gradient import POOLED
from pacviz.certificate.certificate import Certificate
from pacviz.common import formatting as fmt
from pacviz.report.figures import style
from pacviz.report.figures.style import Chart, axis, dots, figure, line
from pacviz.settings import SHARE_STEPS


def split(certificate: Certificate) -> Chart:
    """The pooled bound's gap, and its two parts, against the physics' share of δ."""
    evidence = certificate.results[POOLED.name].evidence
    now = certificate.settings.physics_share
    shares = np.union1d(SHARE_STEPS, [now])
    statistics = evidence.statistics.of_losses(evidence.sampled)
    _, gap = POOLED.evaluate(replace(statistics, physics_share=shares[:, None]))
    by_loss = gap.gradient + gap.threshold  # the data loss is last
    whole = gap.size[:, 0]
    colour = style.bound_colour(POOLED)
    traces = [
        line("whole gap", shares, whole, colour, width=3.5),
        line("of the physics", shares, by_loss[:, :-1].sum(1), style.RED, dash="dash"),
        line("of the data", shares, by_loss[:, -1], style.GREEN, dash="dot"),
        dots("now", [now], whole[shares == now], colour, showlegend=False, hoverinfo="skip"),
    ]
    x = axis("the physics' share of δ", tickformat=".0%")
    y = axis("gap", rangemode="tozero")
    title = f"What if {POOLED.label} split δ differently?"
    reading = (
        f"It now gives {fmt.split_of_delta(now)}; More settings changes that. Each side pays only the logarithm of its "
        "share. Picking the lowest point is exploration, until you certify."
    )
    return Chart(figure(title, traces, x, y, height=280, shapes=[style.current(now)], hovermode="x unified"), reading)
