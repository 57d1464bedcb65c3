"""The sentences that answer each page's question. Text between ** is emphasised; none of it comes from users."""

import math

import numpy as np

from pacviz.common import formatting as fmt
from pacviz.pipeline.certificate import Certificate
from pacviz.pipeline.run import Point
from pacviz.problems.problem import DATA
from pacviz.report.figures.bounds import constant_name, part_names
from pacviz.report.figures.style import loss_label
from pacviz.settings import BOUNDS

STANDINGS = {
    "fixed in advance": "These are the default settings, not ones picked for this sample.",
    "exploratory": "The settings were changed after seeing results, so this is not a guarantee.",
    "certified": "The settings were frozen first, and the sample drawn afterwards.",
    "conditional": "The sample is fresh, but the bound still rests on estimated constants.",
}
_ADVICE = {
    "empirical risk": "Train a better network, or lower σ.",
    "gradient term": "More points or a smoother residual would shrink it.",
    "threshold term": "More points or another threshold would shrink it.",
    "variance term": "More points or fewer large residuals would shrink it.",
    "cap term": "More points or a lower cap would shrink it.",
}


def verdict(certificate: Certificate) -> str:
    result, delta = certificate.headline, certificate.point.delta
    label, what = BOUNDS[result.name].label, "capped risk" if certificate.point.m_d else "capped physics risk"
    if not math.isfinite(result.value):
        return f"The {label} bound is **vacuous** here: it is too large to compute."
    sentence = (
        f"With probability **{fmt.confidence(delta)}**, the network's {what} is at most **{fmt.bound(result.value)}**"
    )
    useless = f", which is no better than **{constant_name(certificate)}**" * (
        result.value >= certificate.run.reference.risk
    )
    return f"{sentence}{useless}."


def largest_part(certificate: Certificate) -> tuple[str, str]:
    """The largest of all the losses' parts, and what would shrink it."""
    result, run = certificate.headline, certificate.run
    if not math.isfinite(result.value):
        return "KL", "Lower σ, or optimise the posterior for this bound."
    amounts = np.array([result.parts.risk, result.parts.gradient, result.parts.threshold])
    part, loss = np.unravel_index(amounts.argmax(), amounts.shape)
    name, share = part_names(result.name)[part], fmt.percent(amounts.max() / result.value)
    measured = name == "empirical risk" and run.losses[loss] == DATA and run.splits.observations
    advice = "Noise in the measurements sets a floor under it." if measured else _ADVICE[name]
    return f"{name} of {loss_label(run.problem, run.losses[loss])}", f"{share} of the bound. {advice}"


def split_of_bound(certificate: Certificate) -> str:
    result = certificate.headline
    if not math.isfinite(result.value):
        return verdict(certificate)
    return (
        f"The {BOUNDS[result.name].label} bound of **{fmt.bound(result.value)}** is a measured risk of "
        f"**{fmt.number(result.empirical_risk)}** plus a gap of **{fmt.bound(result.value - result.empirical_risk)}**."
    )


def _where(point: Point) -> str:
    return f"σ = {fmt.number(point.sigma, 2)}, δ = {fmt.number(point.delta)}" + f", m_d = {point.m_d:,}" * bool(
        point.m_d
    )


def provenance(certificate: Certificate) -> str:
    """Where the posterior was trained and is evaluated, and the labels spent."""
    weights, point = certificate.weights, certificate.point
    assert weights.trained_at and weights.objective
    trained, here = _where(weights.trained_at), _where(point)
    text = f"Posterior trained on the {BOUNDS[weights.objective].label} objective at {trained}, and evaluated "
    elsewhere = f"at {here}" if trained != here else "with other caps, thresholds or constants"
    text += "there." if weights.trained_at == point else f"{elsewhere}: valid, but no longer optimal."
    if "poincare" not in weights.objective:
        text += " Poincaré bounds are shown at the prior."
    if certificate.calibration_labels:
        return (
            f"{text} Labels spent: {certificate.labels_spent:,}, of which {certificate.calibration_labels:,} on "
            "calibration."
        )
    return text + f" Labels spent: {certificate.labels_spent:,}." * bool(point.m_d)


def settings_of(certificate: Certificate) -> dict[str, str]:
    """Plain text, which may hold the user's title."""
    run, point = certificate.run, certificate.point
    network, by_hand = run.recipe.network, ", ".join(f"{name} {value:g}" for name, value in point.thresholds)
    return {
        "problem": run.problem.title,
        "parameters": ", ".join(f"{name} = {value:.6g}" for name, value in run.problem.parameters.items()) or "none",
        "network": f"{run.experiment.preset}, {network.depth} × {network.width}, {run.recipe.optimiser.steps:,} steps",
        "equations": "; ".join(equation.text for equation in run.problem.equations),
        "labels": run.splits.observations.record.name if run.splits.observations else "exact" if point.m_d else "none",
        "seed": str(run.experiment.seed),
        "bound": BOUNDS[certificate.settings.bound].label,
        "split": "fresh" if certificate.settings.fresh else "usual",
        "δ": fmt.number(point.delta),
        "σ": fmt.number(point.sigma, 2),
        "m_d": f"{point.m_d:,}",
        "cap": "100" if point.cap == "paper" else f"{point.cap:g} × the largest",
        "thresholds": f"{point.threshold_factor:g} × "
        + (by_hand or {"gap": "automatic", "paper": "the paper's rule"}[point.threshold_rule]),
        "constants": "borrowed" if point.borrowed else "calibrated",
        "posterior": f"optimised for {BOUNDS[chosen.bound].label}"
        if (chosen := certificate.settings.optimised)
        else "default",
    }


def changes(pinned: Certificate, now: Certificate) -> str:
    before, after = settings_of(pinned), settings_of(now)
    if before["problem"] != after["problem"]:  # which says enough about its equations
        del before["equations"], before["parameters"]
    changed = [
        "the equations" if name == "equations" else f"{name} {before[name]} → {after[name]}"
        for name in before
        if before[name] != after[name]
    ]
    if not changed:
        return "Pinned. Now move a control, and the pinned bounds stay on the chart."
    values = f"{fmt.bound(pinned.headline.value)} to {fmt.bound(now.headline.value)}"
    return f"Since the pin: {'; '.join(changed)}. The headline went from {values}."
