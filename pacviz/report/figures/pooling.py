"""What the pooled bound's split of δ is worth."""

from dataclasses import replace

import numpy as np

from pacviz.bounds.gradient import POOLED
from pacviz.certificate.certificate import Certificate
from pacviz.common import formatting as fmt
from pacviz.report.figures import style
from pacviz.report.figures.style import Chart, axis, dots, figure, line
from pacviz.settings import SHARE_STEPS


def split(certificate: Certificate) -> Chart:
    evidence, now = certificate.results[POOLED.name].evidence, certificate.settings.physics_share
    shares, s = np.union1d(SHARE_STEPS, [now]), evidence.statistics.of_losses(evidence.sampled)
    gap = POOLED.evaluate(replace(s, physics_share=shares[:, None]))[1]
    by_loss, whole, colour = gap.gradient + gap.threshold, gap.size[:, 0], style.bound_colour(POOLED)
    traces = [
        line("whole gap", shares, whole, colour, width=3.5),
        line("of the physics", shares, by_loss[:, :-1].sum(1), style.RED, dash="dash"),
        line("of the data", shares, by_loss[:, -1], style.GREEN, dash="dot"),
        dots("now", [now], whole[shares == now], colour, showlegend=False, hoverinfo="skip"),
    ]
    x, y = axis("the physics' share of δ", tickformat=".0%"), axis("gap", rangemode="tozero")
    drawn = figure(
        f"What if {POOLED.label} split δ differently?", traces, x, y,
        height=280, shapes=[style.current(now)], hovermode="x unified",
    )  # fmt: skip
    reading = (
        f"It now gives {fmt.split_of_delta(now)}; More settings changes that. Each side pays only the logarithm of its "
        "share. Picking the lowest point is exploration, until you certify."
    )
    return Chart(drawn, reading)
