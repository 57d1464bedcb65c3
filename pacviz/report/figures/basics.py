"""The toy problem's figures."""

import numpy as np

from pacviz.bounds import toy
from pacviz.common.model import Floats
from pacviz.report.figures import style
from pacviz.report.figures.style import Figure, axis, dots, figure, line, values


def posterior(risks: Floats, fitted: toy.Gibbs) -> Figure:
    index, weights = np.arange(1, len(risks) + 1), values(fitted.posterior)
    traces = [
        dots("empirical risk", index, risks, style.GREY, size=5, yaxis="y2"),
        line("true risk", index, toy.TRUE_RISKS, style.INK, width=1.5, yaxis="y2"),
        {"type": "bar", "name": "posterior", "x": values(index), "y": weights, "marker": {"color": style.BLUE}},
        line("prior", index, toy.PRIOR, style.AMBER, dash="dash", width=2),
    ]
    y = axis("weight", domain=[0, 0.5], tickformat=".0%", autorangeoptions={"include": [0, 0.04]})
    above = axis("risk", domain=[0.56, 1])
    return figure("The Gibbs posterior", traces, axis("classifier"), y, height=350, yaxis2=above)


def trade_off(risks: Floats, rate: float) -> Figure:
    rates = np.geomspace(1, 1000, 46)
    path, now = toy.gibbs(toy.PRIOR, risks, rates), toy.gibbs(toy.PRIOR, risks, rate)
    traces = [
        line("empirical risk", rates, path.empirical, style.GREY),
        line("KL/λ", rates, path.kl / rates, style.AMBER),
        line("their sum", rates, path.objective, style.BLUE),
        dots("−ln E exp(−λ·risk)/λ", rates[::3], path.free_energy[::3], style.INK, symbol="circle-open", size=9),
        dots("now", [rate] * 3, [now.empirical, now.kl / rate, now.objective], style.INK, size=7, showlegend=False),
    ]
    x = axis("λ", log=True, dtick=1)
    return figure("Fit against divergence", traces, x, axis("risk"), height=350, shapes=[style.current(rate)])


def coverage(redraws: toy.Redraws) -> Figure:
    failed, bounds, risks = redraws.failed, redraws.bounds.round(5), redraws.true_risks.round(5)
    ends = [min(risks.min(), bounds.min()), max(risks.max(), risks.min() + 1e-3)]
    traces = [
        dots(f"held: {(~failed).sum():,}", bounds[~failed], risks[~failed], style.GREEN, size=5, opacity=0.6),
        dots(f"failed: {failed.sum():,}", bounds[failed], risks[failed], style.RED, size=7, symbol="x"),
        line("true risk = bound", ends, ends, style.INK, dash="dash", width=1.5),
    ]
    x, y = axis("bound"), axis("true risk of the posterior")
    return figure("A thousand samples, and a bound from each", traces, x, y, height=350)


def close_call(call: toy.CloseCall) -> Figure:
    """Each bar ends at its bound, so that it lies wholly on one side of the true risk."""
    bounds, counts = np.unique(call.bounds, return_counts=True)
    width = 0.8 * np.diff(bounds).min(initial=0.05)
    traces = [
        {
            "type": "bar", "name": f"{name}: {counts[side].sum():,}", "x": values(bounds[side]),
            "y": values(counts[side]), "width": width, "offset": -width, "marker": {"color": colour},
        }
        for name, colour, side in (
            ("held", style.GREEN, bounds >= call.true_risk), ("failed", style.RED, bounds < call.true_risk),
        )
    ]  # fmt: skip
    shapes = [style.rule("x", call.true_risk, "true risk ", colour=style.INK, dash="dash")]
    low = min(bounds[0] - width, call.true_risk - 0.4 * (bounds[-1] - call.true_risk))  # room for that label
    x = axis("bound", nticks=6, autorangeoptions={"include": [low, call.true_risk + width]})
    y = axis("samples", autorangeoptions={"include": [1.15 * float(counts.max())]})
    return figure("A thousand samples of a hard case", traces, x, y, shapes=shapes, barmode="overlay")
