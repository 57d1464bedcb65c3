"""Figures of the toy classification problem on the Basics page."""

import numpy as np

from pacviz.bounds import toy
from pacviz.common.model import Floats
from pacviz.report.figures import style
from pacviz.report.figures.style import Figure, Spec, axis, dots, figure, line, values


def _bars(name: str, x: Floats, y: Floats, colour: str) -> Spec:
    return {"type": "bar", "name": name, "x": values(x), "y": values(y), "marker": {"color": colour}}


def posterior(risks: Floats, fitted: toy.Gibbs) -> Figure:
    """Each classifier's empirical and true risk, above its weight under the prior and the Gibbs posterior."""
    index = np.arange(1, len(risks) + 1)
    traces = [
        dots("empirical risk", index, risks, style.GREY, size=5, yaxis="y2"),
        line("true risk", index, toy.TRUE_RISKS, style.INK, width=1.5, yaxis="y2"),
        _bars("posterior", index, fitted.posterior, style.BLUE),
        line("prior", index, toy.PRIOR, style.AMBER, dash="dash", width=2),
    ]
    below = axis("weight", domain=[0, 0.5], tickformat=".0%", autorangeoptions={"include": [0, 0.04]})
    above = axis("risk", domain=[0.56, 1])
    return figure("The Gibbs posterior", traces, axis("classifier"), below, height=350, yaxis2=above)


def trade_off(risks: Floats, rate: float) -> Figure:
    """The Gibbs posterior's empirical risk and KL/λ over the range of λ, marked at λ = `rate`."""
    rates = np.geomspace(1, 1000, 46)
    path = toy.gibbs(toy.PRIOR, risks, rates)
    now = toy.gibbs(toy.PRIOR, risks, rate)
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
    """A dot for each sample, at its bound and its true risk. Those above the diagonal failed."""
    failed = redraws.failed
    bounds = redraws.bounds.round(5)
    risks = redraws.true_risks.round(5)
    ends = [min(risks.min(), bounds.min()), max(risks.max(), risks.min() + 1e-3)]
    traces = [
        dots(f"held: {(~failed).sum():,}", bounds[~failed], risks[~failed], style.GREEN, size=5, opacity=0.6),
        dots(f"failed: {failed.sum():,}", bounds[failed], risks[failed], style.RED, size=7, symbol="x"),
        line("true risk = bound", ends, ends, style.INK, dash="dash", width=1.5),
    ]
    y = axis("true risk of the posterior")
    return figure("A thousand samples, and a bound from each", traces, axis("bound"), y, height=350)


def close_call(call: toy.CloseCall) -> Figure:
    """A histogram of the samples' bounds, beside the one true risk that they bound."""
    bounds, counts = np.unique(call.bounds, return_counts=True)
    held = bounds >= call.true_risk
    width = 0.8 * np.diff(bounds).min(initial=0.05)
    placing = {"width": width, "offset": -width}  # a bar ends at its bound, and so never straddles the true risk
    traces = [
        _bars(f"held: {counts[held].sum():,}", bounds[held], counts[held], style.GREEN) | placing,
        _bars(f"failed: {counts[~held].sum():,}", bounds[~held], counts[~held], style.RED) | placing,
    ]
    shapes = [style.rule("x", call.true_risk, "true risk ", colour=style.INK, dash="dash")]
    room_for_label = 0.4 * (bounds[-1] - call.true_risk)
    low = min(bounds[0] - width, call.true_risk - room_for_label)
    x = axis("bound", nticks=6, autorangeoptions={"include": [low, call.true_risk + width]})
    y = axis("samples", autorangeoptions={"include": [1.15 * float(counts.max())]})
    return figure("A thousand samples of a hard case", traces, x, y, shapes=shapes, barmode="overlay")
