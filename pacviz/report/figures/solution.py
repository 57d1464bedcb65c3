"""Maps of the solution over two coordinates, and slices through them."""

from functools import cached_property

import numpy as np

from pacviz.bounds.protocol import Distribution
from pacviz.certificate.records import Records
from pacviz.common.model import Floats
from pacviz.problems.problem import DATA, Problem
from pacviz.problems.sampling import exact_values, grid
from pacviz.report.figures import style
from pacviz.report.figures.style import Figure, Spec, axis, dots, figure, line, packed, rule

MOST_DOTS = 200


def heatmap(
    title: str,
    problem: Problem,
    field: Floats,
    limits: tuple[float, float] | None = None,
    *,
    signed: bool = False,
    overlay: list[Spec] | None = None,
    height: int = 215,
    **layout: object,
) -> Figure:
    """`field` has a row per value of the second coordinate. Signed, it is centred on 0, and a rare spike saturates."""
    (left, right), (start, end) = problem.box
    across, up = problem.coordinates
    if signed:
        largest = float(min(np.nanmax(np.abs(field)), 3 * np.nanpercentile(np.abs(field), 99))) or 1.0
        limits = -largest, largest
    low, high = limits or (float(np.nanmin(field)), float(np.nanmax(field)))
    trace = {
        "type": "heatmap",
        "name": title,
        "z": packed(field),
        "zmin": low,
        "zmax": high,
        "zsmooth": "best",
        "x0": left,
        "dx": (right - left) / (field.shape[1] - 1),
        "y0": start,
        "dy": (end - start) / (field.shape[0] - 1),
        "colorscale": style.DIVERGING if signed else "Viridis",
        "colorbar": style.COLOUR_BAR,
        "hovertemplate": f"{across} = %{{x:.3g}}, {up} = %{{y:.3g}}<br>%{{z:.4g}}<extra></extra>",
    }
    x, y = (
        axis(name, showgrid=False, autorangeoptions={"minallowed": ends[0], "maxallowed": ends[1]}, nticks=4)
        for name, ends in zip(problem.coordinates, problem.box, strict=True)
    )
    return figure(title, [trace, *(overlay or [])], x, y, height=height, showlegend=False, **layout)


class Fields:
    """The maps of one field of one network, in the problem's units."""

    def __init__(self, records: Records, weights: Distribution, field: int = 0) -> None:
        self.records, self.weights, self.field, self.maps = records, weights, field, records.maps(weights)
        self.setup, self.problem = records.setup, records.setup.problem
        self.predicted = records.prior.scaling.in_own_units(self.maps.predicted.astype(float))[field]

    @cached_property
    def exact(self) -> Floats | None:
        problem, shape = self.problem, self.predicted.shape
        return exact_values(problem, grid(problem, shape))[self.field].reshape(shape) if problem.solution else None

    @cached_property
    def limits(self) -> tuple[float, float]:
        """Shared by the exact and the predicted map."""
        both = [self.predicted] if self.exact is None else [self.predicted, self.exact]
        return float(np.nanmin(both)), float(np.nanmax(both))

    @cached_property
    def observations(self) -> Floats:
        return self.setup.split("posterior").points(DATA)[:MOST_DOTS] if self.setup.most_labels else np.empty((0, 3))

    @cached_property
    def times(self) -> Floats:
        return np.linspace(*self.problem.box[1], len(self.predicted))

    @cached_property
    def exact_map(self) -> Figure | None:
        return None if self.exact is None else heatmap("Exact", self.problem, self.exact, self.limits)

    def predicted_map(self, m_d: int, row: int) -> Figure:
        x, t, _ = self.observations[:m_d].T
        seen = dots("observations", x, t, "white", size=8 if m_d < 50 else 3.5, hoverinfo="skip")
        seen["marker"]["line"] = {"color": "black", "width": 0.5}
        slice_mark = rule("y", self.times[row], colour="white", dash="dash")
        return heatmap("Predicted", self.problem, self.predicted, self.limits, overlay=[seen], shapes=[slice_mark])

    @cached_property
    def error_map(self) -> Figure | None:
        error = self.maps.error
        return None if error is None else heatmap("Error", self.problem, error[self.field], signed=True)

    @cached_property
    def residual_map(self) -> Figure:
        return heatmap("PDE residual", self.problem, self.maps.residual[0], signed=True)

    def spread_map(self, sigma: float) -> Figure:
        spread = self.records.spread(self.weights, sigma)
        return heatmap(
            "Posterior spread",
            self.problem,
            spread.largest * spread.relative[self.field].astype(float),
            (0, spread.largest),
        )

    def time_slice(self, row: int) -> Figure:
        x = np.linspace(*self.problem.box[0], self.predicted.shape[1])
        traces = [line("predicted", x, self.predicted[row], style.BLUE, width=4)]
        if self.exact is not None:
            traces.append(line("exact", x, self.exact[row], style.INK, dash="dot", width=2))
        across, time = self.problem.coordinates
        y = axis(self.problem.fields[self.field], autorangeoptions={"include": list(self.limits)})
        return figure(f"At {time} = {self.times[row]:.3g}", traces, axis(across), y, height=215, showlegend=True)


def observations_map(problem: Problem, rows: Floats, most: int = 3_000) -> Figure:
    """Uploaded rows inside the problem's box. Beyond `most`, a seeded random sample."""
    shown = rows[np.random.default_rng(0).choice(len(rows), min(most, len(rows)), replace=False)]
    across, up = problem.coordinates
    hover = f"{across} = %{{x}}, {up} = %{{y}}<br>%{{marker.color}}<extra></extra>"
    trace = dots("observations", shown[:, 0], shown[:, 1], style.INK, size=6, hovertemplate=hover)
    trace["marker"] |= {"color": shown[:, 2].tolist(), "colorscale": "Viridis", "colorbar": style.COLOUR_BAR}
    (left, right), (start, end) = problem.box
    box = {"type": "rect", "x0": left, "x1": right, "y0": start, "y1": end, "line": {"color": style.INK, "width": 1}}
    return figure("Where they were measured", [trace], axis(across), axis(up), height=280, shapes=[box])
