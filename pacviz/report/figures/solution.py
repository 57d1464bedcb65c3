"""Maps of the solution over (x, t), and slices through them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pacviz.common.model import Floats
from pacviz.pipeline.run import Run, Weights
from pacviz.problems.problem import DATA, Problem
from pacviz.problems.sampling import exact_values, grid
from pacviz.report.figures.style import BLUE, DIVERGING, INK, Figure, Spec, axis, dots, figure, line, packed, rule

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
    """`field` is (t, x) on a regular grid. A signed field is centred on zero, and a rare spike saturates."""
    (left, right), (start, end) = problem.box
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
        "colorscale": DIVERGING if signed else "Viridis",
        "colorbar": colour_bar(),
        "hovertemplate": "x = %{x:.3g}, t = %{y:.3g}<br>%{z:.4g}<extra></extra>",
    }
    x, y = (
        axis(name, showgrid=False, autorangeoptions={"minallowed": ends[0], "maxallowed": ends[1]}, nticks=4)
        for name, ends in zip("xt", problem.box, strict=True)
    )
    return figure(title, [trace, *(overlay or [])], x, y, height=height, showlegend=False, **layout)


def colour_bar() -> Spec:
    return {
        "thickness": 10,
        "outlinewidth": 0,
        "exponentformat": "power",
        "nticks": 5,
        "xpad": 2,
        "ypad": 0,
    }


@dataclass(frozen=True)
class Fields:
    """The maps of one network, in the problem's units."""

    run: Run
    weights: Weights

    @cached_property
    def predicted(self) -> Floats:
        scaling = self.run.prior.scaling
        return scaling.offset + scaling.amplitude * self.run.maps(self.weights).predicted.astype(float)

    @cached_property
    def exact(self) -> Floats | None:
        problem, (rows, columns) = self.run.problem, self.predicted.shape
        return exact_values(problem, grid(problem, columns, rows)).reshape(rows, columns) if problem.solution else None

    @cached_property
    def limits(self) -> tuple[float, float]:
        """Shared by the exact and the predicted map."""
        both = [self.predicted] if self.exact is None else [self.predicted, self.exact]
        return float(np.nanmin(both)), float(np.nanmax(both))

    @cached_property
    def observations(self) -> Floats:
        return self.run.splits.points(DATA, "posterior")[:MOST_DOTS] if self.run.most_labels else np.empty((0, 3))

    @cached_property
    def times(self) -> Floats:
        return np.linspace(*self.run.problem.box[1], len(self.predicted))

    @cached_property
    def exact_map(self) -> Figure | None:
        return None if self.exact is None else heatmap("Exact", self.run.problem, self.exact, self.limits)

    def predicted_map(self, m_d: int, row: int) -> Figure:
        x, t, _ = self.observations[:m_d].T
        seen = dots("observations", x, t, "white", size=8 if m_d < 50 else 3.5, hoverinfo="skip")
        seen["marker"]["line"] = {"color": "black", "width": 0.5}
        slice_mark = rule("y", self.times[row], colour="white", dash="dash")
        return heatmap("Predicted", self.run.problem, self.predicted, self.limits, overlay=[seen], shapes=[slice_mark])

    @cached_property
    def error_map(self) -> Figure | None:
        error = self.run.maps(self.weights).error
        return None if error is None else heatmap("Error", self.run.problem, error, signed=True)

    @cached_property
    def residual_map(self) -> Figure:
        return heatmap("PDE residual", self.run.problem, self.run.maps(self.weights).residual, signed=True)

    def spread_map(self, sigma: float) -> Figure:
        spread = self.run.spread(self.weights, sigma)
        return heatmap(
            "Posterior spread", self.run.problem, spread.largest * spread.relative.astype(float), (0, spread.largest)
        )

    def time_slice(self, row: int) -> Figure:
        x = np.linspace(*self.run.problem.box[0], self.predicted.shape[1])
        traces = [line("predicted", x, self.predicted[row], BLUE, width=4)]
        if self.exact is not None:
            traces.append(line("exact", x, self.exact[row], INK, dash="dot", width=2))
        y = axis("u", autorangeoptions={"include": list(self.limits)})
        return figure(f"At t = {self.times[row]:.3g}", traces, axis("x"), y, height=215, showlegend=True)


def observations_map(problem: Problem, rows: Floats, most: int = 3_000) -> Figure:
    """Uploaded rows inside the problem's box. Beyond `most`, a seeded random sample."""
    shown = rows[np.random.default_rng(0).choice(len(rows), min(most, len(rows)), replace=False)]
    trace = dots(
        "observations",
        shown[:, 0],
        shown[:, 1],
        INK,
        size=6,
        hovertemplate="x = %{x}, t = %{y}<br>u = %{marker.color}<extra></extra>",
    )
    trace["marker"] |= {"color": shown[:, 2].tolist(), "colorscale": "Viridis", "colorbar": colour_bar()}
    (left, right), (start, end) = problem.box
    box = {"type": "rect", "x0": left, "x1": right, "y0": start, "y1": end, "line": {"color": INK, "width": 1}}
    return figure("Where they were measured", [trace], axis("x"), axis("t"), height=280, shapes=[box])
