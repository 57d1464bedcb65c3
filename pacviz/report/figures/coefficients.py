"""What observations teach of unknown coefficients: the fit, the posterior, and the solutions that each allows."""

import math
from functools import lru_cache

import numpy as np

from pacviz.bounds.gibbs import GIBBS
from pacviz.bounds.held_out import HELD_OUT
from pacviz.certificate.certificate import Certificate
from pacviz.certificate.records import Records
from pacviz.certificate.what_if import what_if
from pacviz.common.formatting import confidence, listed, number
from pacviz.common.model import Floats
from pacviz.problems.domain import Interval
from pacviz.problems.problem import Problem
from pacviz.problems.typeset import greek
from pacviz.records.estimation import Estimation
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
_ROOM = 0.015  # of an axis, so that a dot at its end is not cut
_ZOOM = 4  # a close-up is enlarged by a power of this, so that it changes only a few times along the slider


class _Unknown:
    """One unknown's part of the posterior ρ. Positions along its axis are in log₁₀ if its prior is logarithmic."""

    def __init__(self, certificate: Certificate, index: int) -> None:
        fit = certificate.evidence.fit
        assert fit
        name, found = list(certificate.coefficients.items())[index]
        self.name = greek(name)
        self.is_log = name in certificate.problem.domain.logarithmic
        self.truth = certificate.true_values.get(name)
        self.estimate = found.estimate
        self.range = certificate.problem.unknowns[name]
        error = found.standard_error or 0.0  # An earlier release's run has no interval.
        self.bar = np.clip(found.interval or [found.estimate - error, found.estimate + error], *self.range)
        self.ends = self.positions(self.range)
        nodes = self.positions(fit.posterior.values[:, index])
        self.width = np.diff(np.unique(nodes)).min() if np.ptp(nodes) else np.ptp(self.ends) / fit.nodes[index]
        # Each node's cell, among evenly spaced ones that cover ρ, and the values at their edges.
        self.cells = np.rint((nodes - nodes.min()) / self.width).astype(int)
        self.edges = self.values(nodes.min() + self.width * (np.arange(self.cells.max() + 2) - 0.5))
        self.window = self._window(nodes, fit.posterior.shares)

    def positions(self, values: Floats | Interval) -> Floats:
        return np.log10(values) if self.is_log else np.array(values)

    def values(self, positions: Floats) -> Floats:
        return 10**positions if self.is_log else positions

    def _window(self, nodes: Floats, shares: Floats) -> Floats:
        """A close-up's ends around ρ and the bar. Its size and place move in coarse steps, so that it holds still."""
        low, high = self.ends
        mean = shares @ nodes
        spread = np.sqrt(shares @ (nodes - mean) ** 2)
        reach = max(3 * spread, *abs(self.positions(self.bar) - mean), self.width)
        zooms = max(math.floor(math.log((high - low) / (2.5 * reach), _ZOOM)), 0)
        width = (high - low) / _ZOOM**zooms
        start = low + round((mean - low) / (width / 8)) * width / 8 - width / 2
        return np.clip(start, low, high - width) + np.array([0, width])

    def axis(self, close: bool) -> Spec:
        return axis(self.name, log=self.is_log, range=(self.window if close else self.ends).tolist(), nticks=6)


class Posterior:
    """Charts of the posterior ρ: over the unknowns' whole ranges, on axes that never move, and close up.

    A method that takes `k` draws the unknown of that index, and one that ends in `_plane` draws two together.
    """

    def __init__(self, certificate: Certificate) -> None:
        assert certificate.evidence.fit
        self.shares = certificate.evidence.fit.posterior.shares
        self.unknowns = [_Unknown(certificate, k) for k in range(len(certificate.problem.unknowns))]
        self.names = listed(each.name for each in self.unknowns)
        self.bar_name = "least squares ± standard error"
        if certificate.estimation:
            self.bar_name = f"estimate and {confidence(certificate.settings.delta)} interval"

    def _marginal(self, unknown: _Unknown) -> tuple[Floats, Floats]:
        """The outline of ρ's density, as a multiple of the prior's."""
        heights = np.bincount(unknown.cells, self.shares) * np.ptp(unknown.ends) / unknown.width
        return np.repeat(unknown.edges, 2), np.concatenate([[0], np.repeat(heights, 2), [0]])

    @staticmethod
    def _densities(unknown: _Unknown, x: Floats, y: Floats, prior: float, top: float) -> list[Spec]:
        """The prior as a level line, ρ as the outline (x, y), and any true value as a line up to `top`."""
        traces = [
            line("prior", unknown.range, [prior, prior], GREY),
            line("posterior", x, y, _COLOUR, width=1.5, fill="tozeroy", fillcolor=f"rgba({_RGB},0.4)"),
        ]
        if unknown.truth is not None:
            traces.append(line("true", [unknown.truth] * 2, [y.min(), top], INK, dash="dot", width=1.5))
        return traces

    def whole(self, k: int) -> Chart:
        unknown = self.unknowns[k]
        x, y = self._marginal(unknown)
        top = _CEILING * 10 ** max(math.ceil(math.log10(y.max() / _CEILING)), 0)
        traces = self._densities(unknown, x, np.maximum(y, _FLOOR), 1, top)
        ticks = [10**power for power in range(round(math.log10(top)) + 1)]
        up = axis("× the prior", log=True, range=[math.log10(_FLOOR), math.log10(top) + 0.2], tickvals=ticks)
        up["ticktext"] = [f"{tick:,}" for tick in ticks]
        drawn = figure(f"What is believed of {unknown.name}", traces, unknown.axis(close=False), up, height=_HEIGHT)
        return Chart(drawn, "The higher the posterior stands above the prior, the more KL it pays. Only m_d moves it.")

    def close(self, k: int) -> Chart:
        unknown = self.unknowns[k]
        x, y = self._marginal(unknown)
        traces = self._densities(unknown, x, y / y.max(), 1 / y.max(), 1.3)
        traces = [trace | {"showlegend": False} for trace in traces]
        traces += self._estimate(unknown.bar, [1.15, 1.15], unknown.estimate, 1.15)
        axes = unknown.axis(close=True), axis("", range=[0, 1.3], visible=False)
        drawn = figure(f"The estimate of {unknown.name}, close up", traces, *axes, height=_HEIGHT, showlegend=True)
        return Chart(drawn, "The posterior's spread is not a confidence interval.")

    def _estimate(self, bars_x: Floats, bars_y: Floats | list[float], x: float, y: float) -> list[Spec]:
        """A dot at the estimate (x, y), and its bars."""
        group = {"legendgroup": "estimate"}
        mark = dots(self.bar_name, [x], [y], style.BLUE, size=9, showlegend=False, cliponaxis=False)
        return [line(self.bar_name, bars_x, bars_y, style.BLUE) | group, mark | group]

    def _plane(self, title: str, traces: list[Spec], close: bool) -> Figure:
        """ρ over two unknowns as shading, with any true values as a cross, under the `traces`."""
        across, up = self.unknowns
        shares = np.zeros((len(up.edges) - 1, len(across.edges) - 1))
        shares[up.cells, across.cells] = self.shares
        shading = {
            "type": "heatmap", "name": "posterior", "z": style.packed(shares / shares.max()), "zmin": 0, "zmax": 1,
            "x": style.values(across.edges), "y": style.values(up.edges),
            "colorscale": [[0, f"rgba({_RGB},0)"], [1, f"rgb({_RGB})"]], "showscale": False,
            "hovertemplate": "%{x:.4g}, %{y:.4g}<br>%{z:.0%} of the peak<extra></extra>",
        }  # fmt: skip
        if across.truth is not None and up.truth is not None:
            traces = [dots("true", [across.truth], [up.truth], INK, symbol="x", size=9, zorder=1), *traces]
        return figure(title, [shading, *traces], across.axis(close), up.axis(close), height=_HEIGHT, showlegend=True)

    def whole_plane(self) -> Chart:
        (left, right), (bottom, top) = (each.values(each.window) for each in self.unknowns)
        frame = line("close-up", [left, right, right, left, left], [bottom, bottom, top, top, bottom], GREY, width=1.5)
        drawn = self._plane(f"What is believed of {self.names}", [frame], close=False)
        return Chart(drawn, "The prior is even over the whole box. The posterior lies within the close-up's frame.")

    def close_plane(self) -> Chart:
        across, up = self.unknowns
        bars_x = np.array([*across.bar, np.nan, across.estimate, across.estimate])
        bars_y = np.array([up.estimate, up.estimate, np.nan, *up.bar])
        bars = self._estimate(bars_x, bars_y, across.estimate, up.estimate)
        drawn = self._plane(f"The estimate of {self.names}, close up", bars, close=True)
        return Chart(drawn, "The posterior's spread is not a confidence region.")

    def pair(self, k: int | None) -> list[Chart]:
        """The whole range and the close-up of the unknown with index `k`, or of two together if that is None."""
        return [self.whole_plane(), self.close_plane()] if k is None else [self.whole(k), self.close(k)]


def _to_four_digits(values: Floats, span: float) -> Floats:
    """Four digits of an axis's span are finer than a pixel, and the values are sent with every move of a slider."""
    return np.round(values.astype(float), 3 - math.floor(math.log10(span or 1)))


def _at_place(title: str, problem: Problem, through: tuple[float, ...]) -> str:
    """The title of a chart along the last coordinate, with the values of any others."""
    return ", at ".join(filter(None, [title, ", ".join(place_text(problem, k, at) for k, at in enumerate(through))]))


@lru_cache(maxsize=256)
def _fit_of(problem: Problem, found: Estimation, field: str, delta: float) -> list[Chart]:
    """One field's fit within the band that the intervals allow. If it was measured, its residuals follow."""
    index = problem.fields.index(field)
    curve = found.curves[index]
    row = found.measured.index(field) if field in found.measured else None
    observed = np.empty(0) if row is None else found.moved[row, found.near]
    low, high = limits_of(np.concatenate([curve, observed]))
    span = high - low or 1.0
    along = _to_four_digits(found.along, np.ptp(found.along))
    bottom, top = _to_four_digits(found.band(delta)[:, index], span)
    band = f"{confidence(delta)} band"
    edge: Spec = {"width": 0, "legendgroup": band, "hoverinfo": "skip"}
    traces = [
        line(band, along, bottom, style.BLUE, showlegend=False, **edge),
        line(band, along, top, style.BLUE, fill="tonexty", fillcolor=f"{style.BLUE}55", **edge),
        line("fit", along, _to_four_digits(curve, span), style.BLUE, width=2, zorder=int(len(observed) > _CROWD)),
    ]
    x = axis(
        greek(problem.coordinates[-1]), range=[along[0] - _ROOM * np.ptp(along), along[-1] + _ROOM * np.ptp(along)]
    )
    # The band may leave the chart, since at a small δ it would flatten the fit. Coarse ends hold the axis still.
    step = 2.0 ** math.floor(math.log2(span / 8))
    y = axis(greek(field), nticks=5, range=[step * math.floor(low / step - 0.5), step * math.ceil(high / step + 0.5)])
    reading = "The band holds the solutions that the intervals allow."
    title = _at_place(f"The fit of {greek(field)}", problem, found.through)
    if row is None:
        return [Chart(figure(title, traces, x, y, height=_HEIGHT), f"{greek(field)} was not measured. {reading}")]
    size = 6.5 if len(observed) < _CROWD / 2 else 4
    places = _to_four_digits(found.places[:, -1], np.ptp(along))
    traces.append(dots("observations", places[found.near], _to_four_digits(observed, span), style.GREEN, size=size))
    reading += " Dots are moved onto this line from nearby." if found.through else ""
    fit = Chart(figure(title, traces, x, y, height=_HEIGHT), reading)

    residuals = found.observed[row] - found.fitted[row]
    noise = found.noise.get(field, 0.0)
    rules = [style.rule("y", 0, colour=style.BLUE, dash="solid"), style.rule("y", noise), style.rule("y", -noise)]
    marks = dots("residual", places, _to_four_digits(residuals, noise or span), style.GREEN, size=size)
    y = axis("observed − fitted", nticks=5)
    drawn = figure(f"The residuals of {greek(field)}", [marks], x, y, height=_HEIGHT, shapes=rules)
    reading = f"Dotted: the noise, about {number(noise, 2)}. " if noise else "The rows are too few to tell the noise. "
    reading += f"It shows {len(places):,} of {found.rows:,} rows. " if len(places) < found.rows else ""
    return [fit, Chart(drawn, f"{reading}A pattern hints at a fault in the equations.")]


def fits(certificate: Certificate) -> list[Chart]:
    """Each measured field's fit and residuals, and then the other fields' fits. An earlier release's run has none."""
    if not (found := certificate.estimation):
        return []
    fields = sorted(certificate.problem.fields, key=lambda field: field not in found.measured)
    return [each for field in fields for each in _fit_of(certificate.problem, found, field, certificate.settings.delta)]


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
    title = _at_place("The posterior's solutions", problem, found.through)
    x = axis(greek(problem.coordinates[-1]), range=problem.box[-1])
    drawn = figure(title, traces, x, axis(greek(found.field), nticks=5), height=_HEIGHT)
    seen = f"Dots: {count} observations{', moved onto this line from nearby' if found.through else ''}."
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
