"""Figures of the losses near the prior: their gradients, their distributions, and the ratios behind the constants.

A probe is the prior's weights moved a distance r in a random direction. The constants are taken from those within R.
"""

import math
from functools import lru_cache

import numpy as np

from pacviz.bounds import constants
from pacviz.certificate.certificate import Certificate
from pacviz.certificate.largest_gradients import Steepness, distances
from pacviz.certificate.records import Records
from pacviz.common import formatting as fmt
from pacviz.common.model import Floats
from pacviz.problems.problem import Problem
from pacviz.records.histogram import Histogram
from pacviz.records.statistics import Probes
from pacviz.records.weights import Curve
from pacviz.report.figures import style
from pacviz.report.figures.style import Figure, Spec, axis, dots, figure, line, loss_colour, room_for, rule

_RADIUS = "distance r from the prior's weights"
_FEW_LOSSES = 6


def _loss_line(problem: Problem, name: str, x: Floats | list[int], y: Floats | list[float]) -> Spec:
    """A line in the loss's colour. Its label names the loss's role, unless that would swell a long legend."""
    names = list(problem.losses)
    label = problem.losses[name].label if len(names) <= _FEW_LOSSES else name
    return line(label, x, y, loss_colour(names, name), dash=style.loss_dash(names, name), legendgroup=name)


def _legend(problem: Problem) -> Spec:
    """Many losses are listed down the side, where they leave the plot its height."""
    if len(problem.losses) <= _FEW_LOSSES:
        return {}
    return {"legend": {"tracegroupgap": 0, "font": {"size": 12}}}


def draw_radius(certificate: Certificate) -> float:
    """σ√n, the typical distance of n noisy weights from their centre."""
    return certificate.settings.sigma * math.sqrt(certificate.prior.network.size)


def _outer_radius(certificate: Certificate) -> float:
    """R, within which the constants are taken."""
    return float(certificate.constants.probes.radius.max())


def _outer_rule(certificate: Certificate) -> Spec:
    outer = rule("x", _outer_radius(certificate), " R")
    outer["label"]["xanchor"] = "left"
    return outer


def _radius_span(certificate: Certificate, radii: Floats) -> float:
    """The ratio of the axis's ends. A label needs a share of the axis, and so a power of this."""
    return max(radii.max(), _outer_radius(certificate)) / min(radii[radii > 0].min(), draw_radius(certificate))


def gradients(certificate: Certificate, found: Steepness, own: Steepness) -> Figure:
    """Each loss's largest squared input gradient against r: the paper's Fig. 4.

    If the run's `own` directions are fewer than those of `found`, they are drawn thinly too.
    """
    traces = []
    for index, name in enumerate(certificate.losses[: len(found.largest)]):
        if not certificate.has_constants(name):
            continue
        traces.append(_loss_line(certificate.problem, name, found.radii, found.largest[index]))
        if own.directions < found.directions:
            thin = _loss_line(certificate.problem, name, found.radii, own.largest[index])
            thin["line"]["width"] = 1
            traces.append(thin | {"name": f"{thin['name']}, first {own.directions}", "showlegend": False})
    span = _radius_span(certificate, found.radii)
    shapes = [
        rule("x", draw_radius(certificate), "σ√n ", colour=style.INK, dash="dash"),
        _outer_rule(certificate),
        room_for("x", draw_radius(certificate) / span**0.2),
        room_for("x", _outer_radius(certificate) * span**0.1),
    ]
    x = axis(_RADIUS, log=True)
    y = axis("largest ‖∇ℓ‖²", log=True)
    title = f"Input gradients, in {fmt.counted(found.directions, 'direction')} from the prior"
    return figure(title, traces, x, y, height=420, shapes=shapes, showlegend=True, **_legend(certificate.problem))


def _by_octave(histogram: Histogram) -> tuple[Floats, Floats]:
    """Each octave's centre and share of the points. The first bin gathers all small losses, and is left out."""
    octaves = np.ceil(np.log2(histogram.upper) - 1e-6).astype(int)
    shares = np.bincount(octaves - octaves[0], histogram.shares)[1:]
    return 2.0 ** (octaves[0] + 0.5 + np.arange(len(shares))), shares


def loss_histograms(certificate: Certificate) -> Figure:
    """The distribution of each loss over its calibration points, with a mark at its cap: the paper's Fig. 5."""
    calibrated = certificate.evidence.calibration.losses
    traces = []
    # A small file has no calibration rows, and so no curve for the data loss, which is the last.
    for (name, summary), cap in zip(calibrated.items(), certificate.noisy_headline.caps, strict=False):
        traces.append(_loss_line(certificate.problem, name, *_by_octave(summary.histogram)))
        mark = dots(f"cap of {name}", [cap], [0], loss_colour(certificate.losses, name), symbol="triangle-up", size=15)
        traces.append(mark | {"legendgroup": name, "showlegend": False})
    x = axis("loss ℓ at one point", log=True)
    y = axis("share of points per octave", tickformat=".0%")
    return figure("Losses under the prior, and their caps", traces, x, y, height=420, **_legend(certificate.problem))


@lru_cache(maxsize=16)
def _at_every_radius(records: Records) -> Probes:
    return constants.join_probes([records.probes(sigma) for sigma in distances(records)])


class LossConstants:
    """The figures behind one loss's constants. A loss that borrows them shows the probes of the loss that lends."""

    def __init__(self, certificate: Certificate, loss: str) -> None:
        self.certificate = certificate
        self.chosen = certificate.constants
        self.loss = loss
        self.probed = certificate.borrows_from(loss) or loss
        self.index = certificate.losses.index(loss)
        self.row = self.chosen.rows[self.index]  # of the probed loss, in the probes' arrays
        self.threshold = self.chosen.threshold[self.index]
        self.colour = loss_colour(certificate.losses, loss)

    def _poincare_ratios(self, probes: Probes) -> Floats:
        return constants.poincare_ratios(probes, tuple(self.chosen.caps), self.row, self.threshold)

    def poincare(self, records: Records) -> Figure:
        """A dot for each probe's Poincaré ratio, even beyond R, under the constant C_P: the paper's Fig. 7."""
        probes = _at_every_radius(records)
        radii = probes.radius[self.row]
        ratios = self._poincare_ratios(probes)
        constant = self.chosen.c_poincare[self.index]
        outer = _outer_radius(self.certificate)
        inside = radii <= outer
        # Probes that lie further out or lower down would crowd those that matter into a corner.
        beyond = ~inside & (radii < 1100 * outer) & (ratios > constant / 1e4)
        drawn = inside | beyond
        traces = [
            dots(f"{self.probed}, within R", radii[inside], ratios[inside], self.colour, size=7),
            dots(f"{self.probed}, beyond R", radii[beyond], ratios[beyond], self.colour, size=7, symbol="circle-open"),
        ]
        lowest = ratios[drawn & (ratios > 0)].min(initial=constant)
        room_for_label = max(2.0, (constant / lowest) ** 0.17)
        shapes = [
            rule("y", constant, "C<sub>P</sub>", colour=style.INK, dash="solid", side="start"),
            _outer_rule(self.certificate),
            room_for("y", constant * room_for_label),
            room_for("x", outer * _radius_span(self.certificate, radii[drawn]) ** 0.1),
        ]
        x = axis(_RADIUS, log=True, nticks=6)
        y = axis("Var ℓ / clipped gradient", log=True, nticks=6)
        return figure(f"Poincaré ratios of loss {self.probed}", traces, x, y, height=290, shapes=shapes)

    def sobolev(self) -> Figure:
        """The Sobolev ratio against λ for the 30 highest probes, under the constant C_S: the paper's Fig. 6."""
        probes = self.chosen.probes
        assert probes.curves
        shape = constants.at_caps(probes, probes.curves.shape, self.chosen.caps)[self.row]
        ratios = self._poincare_ratios(probes)[:, None] * shape
        highest = np.argsort(ratios.max(1))[-30:]
        with np.errstate(over="ignore"):
            rates = np.power(10, probes.grids.rates) / probes.curves.span[self.row, highest, None]
        constant = self.chosen.c_sobolev[self.index]
        traces = [style.strands(f"{self.probed}, probe", rates, ratios[highest], self.colour)]
        shapes = [rule("y", constant, "C<sub>S</sub>", colour=style.INK, dash="solid")]
        x = axis("λ", log=True, nticks=6)
        y = axis("2Λ(λ) / (λ² · clipped gradient)", autorangeoptions={"include": [0, constant * 1.2]})
        return figure(f"Sobolev ratios of loss {self.probed}", traces, x, y, height=290, shapes=shapes)

    def gap(self) -> Figure:
        """The loss's own gap at each threshold τ, marked at the chosen threshold L."""
        thresholds = self.chosen.candidates[self.index]
        gaps = self.chosen.gaps[self.index]
        with np.errstate(divide="ignore"):
            now = np.exp(np.interp(np.log(self.threshold), np.log(thresholds), np.log(gaps), left=np.nan, right=np.nan))
        traces = [
            line(f"gap of {self.loss}", thresholds, gaps, self.colour),
            dots(f"gap of {self.loss}, now", [self.threshold], [now], self.colour),
        ]
        shapes = [rule("x", self.threshold, "L ", colour=style.INK, dash="dash"), room_for("x", self.threshold / 10)]
        x = axis("threshold τ", log=True, nticks=6)
        y = axis("this loss's own gap", log=True, nticks=6)
        return figure(f"The gap of loss {self.loss}", traces, x, y, height=290, shapes=shapes, showlegend=False)


def training_curves(problem: Problem, curve: Curve) -> Figure:
    """Each loss's risk against the training step."""
    names = [name for name in problem.losses if name in curve.risks]
    traces = [_loss_line(problem, name, curve.steps, curve.risks[name]) for name in names]
    y = axis("risk", log=True)
    height = 260 if len(names) <= 10 else 320
    return figure("The losses as it trains", traces, axis("step"), y, height=height, **_legend(problem))
