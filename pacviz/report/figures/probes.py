"""What the probes around the prior show: gradients, loss distributions, and the ratios behind the constants."""

import math

import numpy as np

from pacviz.bounds import constants
from pacviz.pipeline.certificate import Certificate
from pacviz.pipeline.run import Run
from pacviz.records import Curve, Probes
from pacviz.report.figures.style import (
    INK,
    Figure,
    Spec,
    axis,
    dots,
    figure,
    line,
    loss_colour,
    loss_label,
    room_for,
    rule,
    strands,
)

_RADIUS = "distance r from the prior's weights"


def all_probes(run: Run) -> Probes:
    return run.remember(
        "plotted probes", lambda: constants.join_probes([run.probes(s) for s in run.plotted_sigmas[1:]])
    )


def draw_radius(certificate: Certificate) -> float:
    return certificate.point.sigma * math.sqrt(certificate.run.recipe.network.size)


def _radius_marks(certificate: Certificate) -> list[Spec]:
    outer = rule("x", certificate.evaluation.constants.source.near.probes.radius.max(), " R")
    outer["label"]["xanchor"] = "left"
    return [rule("x", draw_radius(certificate), "σ√n ", colour=INK, dash="dash"), outer]


def gradients(certificate: Certificate) -> Figure:
    run, probes = certificate.run, all_probes(certificate.run)
    shape = (len(run.calibrated), -1, run.recipe.sizes.directions)
    radii, steepest = probes.radius.reshape(shape)[0, :, 0], probes.steepest.reshape(shape).max(-1)
    traces = [
        line(loss_label(run.problem, name), radii, steepest[i], loss_colour(run.losses, name))
        for i, name in enumerate(run.calibrated)
    ]
    shapes = [*_radius_marks(certificate), room_for("x", draw_radius(certificate) / 10)]
    x, y = axis(_RADIUS, log=True), axis("largest ‖∇ℓ‖²", log=True)
    return figure("Input gradients grow away from the prior", traces, x, y, height=420, shapes=shapes)


def loss_histograms(certificate: Certificate) -> Figure:
    run, source = certificate.run, certificate.evaluation.constants.source
    traces = []
    for name, histogram, cap in zip(run.calibrated, source.near.histograms, source.caps, strict=True):
        # By octave, which is smooth enough to read. The first bin gathers all small losses, and is left out.
        octaves = np.ceil(np.log2(histogram.upper) - 1e-6).astype(int)
        shares = np.bincount(octaves - octaves[0], histogram.shares)[1:]
        colour, centres = loss_colour(run.losses, name), 2.0 ** (octaves[0] + 0.5 + np.arange(len(shares)))
        traces.append(line(loss_label(run.problem, name), centres, shares, colour, legendgroup=name))
        traces.append(
            dots(
                f"cap of {name}", [cap], [0], colour, symbol="triangle-up", size=15, legendgroup=name, showlegend=False
            )
        )
    x, y = axis("loss ℓ at one point", log=True), axis("share of points per octave", tickformat=".0%")
    return figure("Losses under the prior, and their caps", traces, x, y, height=420)


class LossConstants:
    """The figures for one loss. A borrowing loss shows its lender's probes."""

    def __init__(self, certificate: Certificate, loss: str) -> None:
        self.certificate, self.chosen = certificate, certificate.evaluation.constants
        self.index = certificate.run.losses.index(loss)
        self.row, self.colour = self.chosen.rows[self.index], loss_colour(certificate.run.losses, loss)
        self.threshold = self.chosen.threshold[self.index]

    def _poincare_ratios(self, probes: Probes) -> np.ndarray:
        clipped = constants.clipped_gradient(probes, np.full((len(probes.peak), 1), self.threshold))[self.row, :, 0]
        with np.errstate(all="ignore"):
            ratios: np.ndarray = constants.Ratios.of(probes, self.chosen.source.caps).variance[self.row] / clipped
        return ratios

    def poincare(self) -> Figure:
        probes = all_probes(self.certificate.run)
        radii, ratios, outer = (
            probes.radius[self.row],
            self._poincare_ratios(probes),
            self.chosen.source.near.probes.radius.max(),
        )
        constant, inside = self.chosen.c_poincare[self.index], radii <= outer
        beyond = ~inside & (radii < 1100 * outer) & (ratios > constant / 1e4)
        traces = [
            dots("within R", radii[inside], ratios[inside], self.colour, size=7),
            dots("beyond R", radii[beyond], ratios[beyond], self.colour, size=7, symbol="circle-open"),
        ]
        shapes = [
            rule("y", constant, "C<sub>P</sub>", colour=INK, dash="solid", side="start"),
            _radius_marks(self.certificate)[1],
            room_for("y", constant * 2),
        ]
        y = axis("Var ℓ / clipped gradient", log=True, nticks=6)
        return figure(
            "The Poincaré ratio of each probe", traces, axis(_RADIUS, log=True, nticks=6), y, height=290, shapes=shapes
        )

    def sobolev(self) -> Figure:
        source = self.chosen.source
        probes = source.near.probes
        assert probes.curves
        ratios = (
            self._poincare_ratios(probes)[:, None]
            * constants.at_caps(probes, probes.curves.shape, source.caps)[self.row]
        )
        largest = np.argsort(ratios.max(1))[-30:]
        with np.errstate(over="ignore"):
            trace = strands(
                "probes", constants.LAMBDAS / probes.curves.span[self.row, largest, None], ratios[largest], self.colour
            )
        constant = self.chosen.c_sobolev[self.index]
        shapes = [rule("y", constant, "C<sub>S</sub>", colour=INK, dash="solid")]
        y = axis("2Λ(λ) / (λ² · clipped gradient)", autorangeoptions={"include": [0, constant * 1.2]})
        return figure(
            "The Sobolev ratio against λ", [trace], axis("λ", log=True, nticks=6), y, height=290, shapes=shapes
        )

    def gap(self) -> Figure:
        thresholds, gaps = self.chosen.source.near.thresholds[self.row], self.chosen.gaps[self.index]
        with np.errstate(divide="ignore"):
            now = np.exp(np.interp(np.log(self.threshold), np.log(thresholds), np.log(gaps), np.nan, np.nan))
        traces = [line("gap", thresholds, gaps, self.colour), dots("now", [self.threshold], [now], self.colour)]
        x, y = axis("threshold τ", log=True, nticks=6), axis("this loss's own gap", log=True, nticks=6)
        shapes = [rule("x", self.threshold, "L ", colour=INK, dash="dash")]
        return figure("The gap against the threshold", traces, x, y, height=290, shapes=shapes, showlegend=False)


def training_curves(curve: Curve) -> Figure:
    names = list(curve.risks)
    traces = [line(name, curve.steps, risks, loss_colour(names, name)) for name, risks in curve.risks.items()]
    return figure("The losses as it trains", traces, axis("step"), axis("risk", log=True), height=260)
