"""What observations teach of unknown coefficients: the posterior over them, and the solutions that it allows."""

import math
from functools import lru_cache

import numpy as np

from pacviz.bounds.gibbs import GIBBS
from pacviz.bounds.held_out import HELD_OUT
from pacviz.certificate.certificate import Certificate
from pacviz.certificate.records import Records
from pacviz.certificate.what_if import what_if
from pacviz.common.formatting import listed
from pacviz.common.model import Floats
from pacviz.problems.domain import Interval
from pacviz.problems.problem import Problem
from pacviz.problems.typeset import greek
from pacviz.records.fit import Fit
from pacviz.records.solution_samples import Fan
from pacviz.report.figures import bounds, style
from pacviz.report.figures.fields import limits_of, place_text
from pacviz.report.figures.style import GREY, INK, Chart, Figure, Spec, axis, dots, figure, line, strands

_HEIGHT = 220
_COLOUR = style.bound_colour(GIBBS)
_RGB = ",".join(map(str, bytes.fromhex(_COLOUR[1:])))
_FLOOR = 0.1  # of the axis that shows the posterior as a multiple of the prior
_CEILING = 1000  # of that axis, unless the posterior needs more
_CROWD = 100  # so many dots would hide the posterior's curves
_ZOOM = 4  # a close-up is enlarged by a power of this, so that it changes only a few times along the slider


def _cells(fit: Fit, index: int, ends: Interval) -> tuple[Floats, Floats, float]:
    """Along one unknown: the centres of evenly spaced cells that cover ρ, each node's cell, and their width."""
    values = fit.posterior.values[:, index]
    distinct = np.unique(values)
    width = float(np.diff(distinct).min()) if len(distinct) > 1 else (ends[1] - ends[0]) / fit.nodes[index]
    cells = np.rint((values - distinct[0]) / width).astype(int)
    return distinct[0] + width * np.arange(cells.max() + 1), cells, width


def _window(fit: Fit, index: int, ends: Interval) -> Interval:
    """A close-up's range around ρ and the estimate. Its size and place move in coarse steps, so that it holds still."""
    low, high = ends
    mean = fit.posterior.mean[index]
    to_end_of_bar = abs(fit.estimate[index] - mean) + (fit.standard_errors[index] or 0.0)
    reach = max(3 * fit.posterior.sd[index], to_end_of_bar, (high - low) / fit.nodes[index])
    zooms = max(math.floor(math.log((high - low) / (2.5 * reach), _ZOOM)), 0)
    width = (high - low) / _ZOOM**zooms
    start = low + round((mean - low) / (width / 8)) * width / 8 - width / 2
    start = min(max(start, low), high - width)
    return start, start + width


class Posterior:
    """Charts of the posterior ρ: over the unknowns' whole ranges, on axes that never move, and close up.

    A method that takes `k` draws the unknown of that index, and one that ends in `_plane` draws two together.
    """

    def __init__(self, certificate: Certificate) -> None:
        assert certificate.evidence.fit
        unknowns = certificate.problem.unknowns
        self.fit = certificate.evidence.fit
        self.names = [greek(name) for name in unknowns]
        self.ranges = list(unknowns.values())
        self.truth = [certificate.true_values.get(name) for name in unknowns]
        self.windows = [_window(self.fit, k, ends) for k, ends in enumerate(self.ranges)]

    def _interval(self, k: int) -> Floats:
        """The estimate ± its standard error, within the range."""
        error = self.fit.standard_errors[k] or 0.0
        return np.clip(self.fit.estimate[k] + np.array([-error, error]), *self.ranges[k])

    def _marginal(self, k: int) -> tuple[Floats, Floats]:
        """The outline of ρ's density, as a multiple of the prior's."""
        low, high = self.ranges[k]
        centres, cells, width = _cells(self.fit, k, self.ranges[k])
        heights = np.bincount(cells, self.fit.posterior.shares) * (high - low) / width
        edges = np.append(centres - width / 2, centres[-1] + width / 2)
        return np.repeat(edges, 2), np.concatenate([[0], np.repeat(heights, 2), [0]])

    def _densities(self, k: int, x: Floats, y: Floats, prior: float, top: float) -> list[Spec]:
        """The prior as a level line, ρ as the outline (x, y), and any true value as a line up to `top`."""
        traces = [
            line("prior", self.ranges[k], [prior, prior], GREY),
            line("posterior", x, y, _COLOUR, width=1.5, fill="tozeroy", fillcolor=f"rgba({_RGB},0.4)"),
        ]
        truth = self.truth[k]
        if truth is not None:
            traces.append(line("true", [truth, truth], [y.min(), top], INK, dash="dot", width=1.5))
        return traces

    def whole(self, k: int) -> Chart:
        x, y = self._marginal(k)
        name = self.names[k]
        top = _CEILING * 10 ** max(math.ceil(math.log10(y.max() / _CEILING)), 0)
        traces = self._densities(k, x, np.maximum(y, _FLOOR), 1, top)
        ticks = [10**power for power in range(round(math.log10(top)) + 1)]
        up = axis("× the prior", log=True, range=[math.log10(_FLOOR), math.log10(top) + 0.2], tickvals=ticks)
        up["ticktext"] = [f"{tick:,}" for tick in ticks]
        drawn = figure(f"What is believed of {name}", traces, axis(name, range=self.ranges[k]), up, height=_HEIGHT)
        return Chart(drawn, "The higher the posterior stands above the prior, the more KL it pays.")

    def close(self, k: int) -> Chart:
        x, y = self._marginal(k)
        name = self.names[k]
        traces = self._densities(k, x, y / y.max(), 1 / y.max(), 1.3)
        traces = [trace | {"showlegend": False} for trace in traces]
        traces += self._estimate(self._interval(k), [1.15, 1.15], self.fit.estimate[k], 1.15)
        across = axis(name, range=self.windows[k], nticks=6)
        up = axis("", range=[0, 1.3], visible=False)
        drawn = figure(f"The estimate of {name}, close up", traces, across, up, height=_HEIGHT, showlegend=True)
        return Chart(drawn, "The posterior's spread is not a confidence interval.")

    @staticmethod
    def _estimate(bars_x: Floats, bars_y: Floats | list[float], x: float, y: float) -> list[Spec]:
        """A dot at the estimate (x, y), and its error bars."""
        name = "least squares ± standard error"
        group = {"legendgroup": "estimate"}
        mark = dots(name, [x], [y], style.BLUE, size=9, showlegend=False, cliponaxis=False)
        return [line(name, bars_x, bars_y, style.BLUE) | group, mark | group]

    def _joint(self) -> list[Spec]:
        """ρ over two unknowns as shading, and any true values as a cross."""
        x, columns, dx = _cells(self.fit, 0, self.ranges[0])
        y, rows, dy = _cells(self.fit, 1, self.ranges[1])
        shares = np.zeros((len(y), len(x)))
        shares[rows, columns] = self.fit.posterior.shares
        shading = {
            "type": "heatmap", "name": "posterior", "z": style.packed(shares / shares.max()), "zmin": 0, "zmax": 1,
            "x0": float(x[0]), "dx": dx, "y0": float(y[0]), "dy": dy,
            "colorscale": [[0, f"rgba({_RGB},0)"], [1, f"rgb({_RGB})"]], "showscale": False,
            "hovertemplate": "%{x:.4g}, %{y:.4g}<br>%{z:.0%} of the peak<extra></extra>",
        }  # fmt: skip
        first, second = self.truth
        if first is None or second is None:
            return [shading]
        return [shading, dots("true", [first], [second], INK, symbol="x", size=9, zorder=1)]

    def _plane(self, title: str, traces: list[Spec], ranges: list[Interval]) -> Figure:
        x, y = (axis(name, range=ends, nticks=5) for name, ends in zip(self.names, ranges, strict=True))
        return figure(title, traces, x, y, height=_HEIGHT, showlegend=True)

    def whole_plane(self) -> Chart:
        (left, right), (bottom, top) = self.windows
        frame = line("close-up", [left, right, right, left, left], [bottom, bottom, top, top, bottom], GREY, width=1.5)
        drawn = self._plane(f"What is believed of {listed(self.names)}", [*self._joint(), frame], self.ranges)
        return Chart(drawn, "The prior is even over the whole box. The posterior lies within the close-up's frame.")

    def close_plane(self) -> Chart:
        x, y = self.fit.estimate
        bars_x = np.array([*self._interval(0), np.nan, x, x])
        bars_y = np.array([y, y, np.nan, *self._interval(1)])
        traces = [*self._joint(), *self._estimate(bars_x, bars_y, x, y)]
        drawn = self._plane(f"The estimate of {listed(self.names)}, close up", traces, self.windows)
        return Chart(drawn, "The posterior's spread is not a confidence region.")

    def pair(self, k: int | None) -> list[Chart]:
        """The whole range and the close-up of the unknown with index `k`, or of two together if that is None."""
        return [self.whole_plane(), self.close_plane()] if k is None else [self.whole(k), self.close(k)]


def _to_four_digits(values: Floats, span: float) -> Floats:
    """Four digits of an axis's span are finer than a pixel, and the values are sent with every move of a slider."""
    return np.round(values.astype(float), 3 - math.floor(math.log10(span or 1)))


@lru_cache(maxsize=64)
def fan(problem: Problem, found: Fan) -> Chart:
    """The solutions that the prior and the posterior over the unknowns allow, with the observations near them."""
    low, high = limits_of(found.prior)
    margin = 0.1 * (high - low)
    count = len(found.observations)
    along = _to_four_digits(np.linspace(*problem.box[-1], found.prior.shape[1]), np.ptp(problem.box[-1]))
    prior = _to_four_digits(found.prior, high - low)
    posterior = _to_four_digits(found.posterior, high - low)
    traces = [
        strands("prior", along, prior, GREY) | {"opacity": 0.4},
        strands("posterior", along, posterior, _COLOUR) | {"opacity": 0.9, "zorder": int(count > _CROWD)},
        dots("observations", found.observations[:, 0], found.observations[:, 1], style.GREEN, size=5.5, opacity=0.8),
        # Observations that lie beyond every curve must be seen, and those within this room do not move the axis.
        dots("", along[[0, -1]], [low - margin, high + margin], GREY, opacity=0, showlegend=False, hoverinfo="skip"),
    ]
    place = ", ".join(place_text(problem, k, at) for k, at in enumerate(found.through))
    title = f"The solutions still possible, at {place}" if place else "The solutions still possible"
    x = axis(greek(problem.coordinates[-1]), range=problem.box[-1])
    drawn = figure(title, traces, x, axis(greek(found.field), nticks=5), height=_HEIGHT)
    seen = f"Dots: {count} observations{', moved onto this line from nearby' if place else ''}."
    reading = f"Each curve is the noiseless network at one value of the unknowns. {seen if count else ''}"
    return Chart(drawn, reading.strip())


def falling(records: Records, certificate: Certificate) -> Chart:
    """The bounds as m_d grows, each beside the test risk of its own network.

    That is drawn uncapped, since a cap that few observations chose can hide nearly all of it.
    """
    shown = dict.fromkeys([HELD_OUT, GIBBS, certificate.headline.bound])  # The baseline's curve lies underneath.
    found = what_if(records, certificate.chosen, "m_d", list(shown))
    steps = found.curves[GIBBS].steps
    drawn = bounds.what_if(found)
    traces = [trace for trace in drawn["data"] if not trace["name"].startswith("test risk")]
    for bound, curve in found.curves.items():
        look: Spec = {"dash": "dot", "width": 2, "legendgroup": bound.name, "showlegend": False}
        name = f"{bound.label}, test risk"
        traces.append(line(name, curve.steps, curve.uncapped_test_risks, style.bound_colour(bound), **look))
    layout = drawn["layout"] | {"height": _HEIGHT, "meta": {"title": "The bound, as observations are added"}}
    layout["xaxis"] = layout["xaxis"] | {"range": [math.log10(steps[0]) - 0.1, math.log10(steps[-1]) + 0.1]}
    layout["yaxis"] = layout["yaxis"] | {"nticks": 4}
    reading = f"Dotted: the uncapped test risk of each bound's own network. {HELD_OUT.label} has no weight noise."
    if any((curve.values < curve.uncapped_test_risks).any() for curve in found.curves.values()):
        reading += " A bound covers only the capped part."
    return Chart({"data": traces, "layout": layout}, reading)
