"""What the probes around the prior show: gradients, loss distributions, and the ratios behind the constants."""

import math

import numpy as np

from pacviz.bounds import constants
from pacviz.certificate.certificate import Certificate
from pacviz.certificate.largest_gradients import Steepness
from pacviz.common.model import Floats
from pacviz.problems.problem import Problem
from pacviz.records.statistics import Probes
from pacviz.records.weights import Curve
from pacviz.report.figures import style
from pacviz.report.figures.style import Figure, Spec, axis, dots, figure, line, loss_colour, room_for, rule

_RADIUS = "distance r from the prior's weights"
_FEW_LOSSES = 6


def _loss_line(problem: Problem, name: str, x: Floats | list[int], y: Floats | list[float]) -> Spec:
    """With many losses, their roles would swell the legend."""
    names = list(problem.losses)
    label = problem.losses[name].label if len(names) <= _FEW_LOSSES else name
    return line(label, x, y, loss_colour(names, name), dash=style.loss_dash(names, name), legendgroup=name)


def _legend(problem: Problem) -> Spec:
    """Many losses are listed down the side, where they leave the plot its height."""
    if len(problem.losses) <= _FEW_LOSSES:
        return {}
    return {"legend": {"tracegroupgap": 0, "font": {"size": 12}}}


def draw_radius(certificate: Certificate) -> float:
    return certificate.settings.sigma * math.sqrt(certificate.prior.network.size)


def _radius_marks(certificate: Certificate) -> list[Spec]:
    outer = rule("x", certificate.constants.probes.radius.max(), " R")
    outer["label"]["xanchor"] = "left"
    return [rule("x", draw_radius(certificate), "σ√n ", colour=style.INK, dash="dash"), outer]


def _room_for_marks(certificate: Certificate, radii: Floats) -> list[Spec]:
    """Each label needs a share of the axis, however many decades that spans."""
    inner, outer = draw_radius(certificate), certificate.constants.probes.radius.max()
    span = max(radii.max(), outer) / min(radii[radii > 0].min(), inner)
    return [room_for("x", inner / span**0.2), room_for("x", outer * span**0.1)]


def gradients(certificate: Certificate, found: Steepness, fewer: Steepness | None = None) -> Figure:
    """`fewer` directions are drawn thinly."""
    radii, traces = found.radii, []
    for i, name in enumerate(certificate.losses[: len(found.largest)]):
        if certificate.has_constants(name):
            traces.append(drawn := _loss_line(certificate.problem, name, radii, found.largest[i]))
            if fewer:
                thin = {"line": drawn["line"] | {"width": 1}, "y": style.values(fewer.largest[i]), "showlegend": False}
                traces.append(drawn | thin | {"name": f"{drawn['name']}, first {fewer.directions}"})
    shapes = [*_radius_marks(certificate), *_room_for_marks(certificate, radii)]
    x, y = axis(_RADIUS, log=True), axis("largest ‖∇ℓ‖²", log=True)
    title = f"Input gradients, in {found.directions} direction{'s' if found.directions > 1 else ''} from the prior"
    return figure(title, traces, x, y, height=420, shapes=shapes, showlegend=True, **_legend(certificate.problem))


def loss_histograms(certificate: Certificate) -> Figure:
    traces, calibrated = [], certificate.evidence.calibration.losses
    for (name, summary), cap in zip(calibrated.items(), certificate.noisy_headline.caps, strict=True):
        # By octave, which is smooth enough to read. The first bin gathers all small losses, and is left out.
        octaves = np.ceil(np.log2(summary.histogram.upper) - 1e-6).astype(int)
        shares = np.bincount(octaves - octaves[0], summary.histogram.shares)[1:]
        colour, centres = loss_colour(certificate.losses, name), 2.0 ** (octaves[0] + 0.5 + np.arange(len(shares)))
        traces.append(_loss_line(certificate.problem, name, centres, shares))
        mark = dots(f"cap of {name}", [cap], [0], colour, symbol="triangle-up", size=15)
        traces.append(mark | {"legendgroup": name, "showlegend": False})
    x, y = axis("loss ℓ at one point", log=True), axis("share of points per octave", tickformat=".0%")
    return figure("Losses under the prior, and their caps", traces, x, y, height=420, **_legend(certificate.problem))


class LossConstants:
    """The figures for one loss. A loss that borrows shows its stand-in's probes."""

    def __init__(self, certificate: Certificate, loss: str) -> None:
        self.certificate, self.chosen, self.loss = certificate, certificate.constants, loss
        self.probed = certificate.borrows_from(loss) or loss
        self.index = certificate.losses.index(loss)
        self.row, self.colour = self.chosen.rows[self.index], loss_colour(certificate.losses, loss)
        self.threshold = self.chosen.threshold[self.index]

    def _poincare_ratios(self, probes: Probes) -> np.ndarray:
        clipped = constants.clipped_gradient(probes, np.full((len(probes.peak), 1), self.threshold))[self.row, :, 0]
        with np.errstate(all="ignore"):
            ratios: np.ndarray = constants.Ratios.of(probes, self.chosen.caps).variance[self.row] / clipped
        return ratios

    def poincare(self, probes: Probes) -> Figure:
        radii, ratios, outer = probes.radius[self.row], self._poincare_ratios(probes), self.chosen.probes.radius.max()
        constant, inside = self.chosen.c_poincare[self.index], radii <= outer
        beyond = ~inside & (radii < 1100 * outer) & (ratios > constant / 1e4)
        traces = [
            dots(f"{self.probed}, within R", radii[inside], ratios[inside], self.colour, size=7),
            dots(f"{self.probed}, beyond R", radii[beyond], ratios[beyond], self.colour, size=7, symbol="circle-open"),
        ]
        headroom = max(2.0, (constant / ratios[(inside | beyond) & (ratios > 0)].min(initial=constant)) ** 0.17)
        level = rule("y", constant, "C<sub>P</sub>", colour=style.INK, dash="solid", side="start")
        shapes = [level, _radius_marks(self.certificate)[1], room_for("y", constant * headroom)]
        shapes.append(_room_for_marks(self.certificate, radii[inside | beyond])[1])
        x, y = axis(_RADIUS, log=True, nticks=6), axis("Var ℓ / clipped gradient", log=True, nticks=6)
        return figure(f"Poincaré ratios of loss {self.probed}", traces, x, y, height=290, shapes=shapes)

    def sobolev(self) -> Figure:
        probes = self.chosen.probes
        assert probes.curves
        shape = constants.at_caps(probes, probes.curves.shape, self.chosen.caps)[self.row]
        ratios = self._poincare_ratios(probes)[:, None] * shape
        largest, constant = np.argsort(ratios.max(1))[-30:], self.chosen.c_sobolev[self.index]
        with np.errstate(over="ignore"):
            rates = np.power(10, probes.grids.rates) / probes.curves.span[self.row, largest, None]
        traces = [style.strands(f"{self.probed}, probe", rates, ratios[largest], self.colour)]
        shapes = [rule("y", constant, "C<sub>S</sub>", colour=style.INK, dash="solid")]
        y = axis("2Λ(λ) / (λ² · clipped gradient)", autorangeoptions={"include": [0, constant * 1.2]})
        return figure(
            f"Sobolev ratios of loss {self.probed}", traces, axis("λ", log=True, nticks=6), y, height=290, shapes=shapes
        )

    def gap(self) -> Figure:
        thresholds, gaps = self.chosen.candidates[self.index], self.chosen.gaps[self.index]
        with np.errstate(divide="ignore"):
            now = np.exp(np.interp(np.log(self.threshold), np.log(thresholds), np.log(gaps), np.nan, np.nan))
        traces = [line(f"gap of {self.loss}", thresholds, gaps, self.colour)]
        traces.append(dots(f"gap of {self.loss}, now", [self.threshold], [now], self.colour))
        x, y = axis("threshold τ", log=True, nticks=6), axis("this loss's own gap", log=True, nticks=6)
        shapes = [rule("x", self.threshold, "L ", colour=style.INK, dash="dash")]
        shapes.append(room_for("x", self.threshold / 10))
        return figure(f"The gap of loss {self.loss}", traces, x, y, height=290, shapes=shapes, showlegend=False)


def training_curves(problem: Problem, curve: Curve) -> Figure:
    names = [name for name in problem.losses if name in curve.risks]
    traces = [_loss_line(problem, name, curve.steps, curve.risks[name]) for name in names]
    x, y, height = axis("step"), axis("risk", log=True), 260 if len(names) <= 10 else 320
    return figure("The losses as it trains", traces, x, y, height=height, **_legend(problem))
