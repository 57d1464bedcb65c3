"""The sentences that answer each page's question. Text between ** is emphasised; none of it comes from users."""

import math
import re
from collections.abc import Mapping

import numpy as np

from pacviz.bounds.gradient import POOLED, SOBOLEV
from pacviz.bounds.registry import BOUNDS
from pacviz.certificate import baseline, weighted
from pacviz.certificate.caveats import too_few
from pacviz.certificate.certificate import Certificate
from pacviz.certificate.claims import residuals, risk
from pacviz.certificate.claims.coefficients import estimate_in_words
from pacviz.certificate.largest_gradients import Steepness
from pacviz.certificate.result import Result
from pacviz.certificate.what_if import WhatIf
from pacviz.common import flags
from pacviz.common import formatting as fmt
from pacviz.problems.problem import DATA, Problem
from pacviz.problems.typeset import greek
from pacviz.report.figures.bounds import divergence_name
from pacviz.settings import CAP_STEPS, DEFAULT_CAP, EVEN_SHARE

_LONGEST_EQUATION = 30  # characters, in a picture's title
STANDINGS = {
    "fixed in advance": "The settings were chosen before the sample.",
    "exploratory": "For a guarantee, certify these settings.",
    "certified": "The settings were frozen first, and the sample drawn afterwards.",
    "conditional": "The sample is fresh, but the bound still rests on estimated constants.",
}


def promise(certificate: Certificate) -> str:
    """The claim on the risk, for a reader who has not met that word. With too few rows, the estimates lead."""
    if shortage := too_few(certificate):
        return estimates(certificate) or shortage
    observations = " and observations" if certificate.settings.m_d else ""
    scaled = "" if set(certificate.prior.scaling.losses.values()) == {1} else "rescaled "
    sentence = risk.sentence(certificate, quantity=f"{scaled}mean squared misfit to its equations{observations}")
    if reason := risk.if_it_says_nothing(certificate.headline):  # The Bounds page gives that reason in full.
        return sentence.replace(reason, " That **says nothing**: a poor network could meet it too.")
    return sentence


def meaning_of_risk(certificate: Certificate) -> str:
    """What follows `promise`: the name of its quantity and the cap, or why it gave estimates and no bound."""
    if shortage := too_few(certificate):
        return shortage if certificate.coefficients else ""
    result = certificate.headline
    is_fixed = result.evidence.settings.cap == "paper"
    cap = " (the cap)" if is_fixed else ": a cap set by the largest seen"
    return f"This misfit is the **risk**. Squares above {result.cap_in_words()} count as that much{cap}."


def what_is_solved(problem: Problem) -> str:
    """A title for the solution's picture, with the equation if there is just one and it is short."""
    first, *others = (equation.text for equation in problem.equations if equation.interior)
    if others or len(first) > _LONGEST_EQUATION:
        return f"Learnt solution: {problem.title}"
    with_letters = re.sub(r"[^\W\d]\w*", lambda word: greek(word[0]), first)
    unknown = f", {fmt.listed(map(greek, problem.unknowns))} unknown" if problem.unknowns else ""
    return f"Learnt solution of {with_letters.replace('**', '^').replace('*', '·').replace('-', '−')}{unknown}"


def estimates(certificate: Certificate) -> str:
    """A sentence with the estimate of each unknown, if there are any."""
    found = [f"{greek(name)} = {estimate_in_words(each)}" for name, each in certificate.coefficients.items()]
    meaning = ""
    if any(each.interval for each in certificate.coefficients.values()):
        meaning = f" at {fmt.confidence(certificate.settings.delta)} confidence"
    elif any(each.standard_error is not None for each in certificate.coefficients.values()):
        meaning = " (standard error)"
    return f"Fitted {fmt.listed(found)}{meaning}." if found else ""


def standing(certificate: Certificate) -> str:
    """How firm the headline bound is, and how many labels it really spends."""
    spent = certificate.labels_spent
    labels = f" It spends {spent:,} labels in all." if spent > certificate.settings.m_d else ""
    result = certificate.headline
    if result.bound.constant and result.standing != "conditional":
        return f"Even when certified, it rests on estimated constants.{labels}"
    return f"{STANDINGS[result.standing]}{labels}"


def quoted(result: Result) -> str:
    """A bound's value with its flags, for a sentence."""
    return result.flags.worded(fmt.bound(result.value))


def key(certificate: Certificate, dagger: bool = False) -> str:
    """What the signs beside its bounds mean. With `dagger`, that includes the overview's †."""
    signs = flags.key(result.flags for result in certificate.results.values())
    return f"† rests on estimated constants. {signs}" if dagger and not no_gradient_bounds(certificate) else signs


def against_baseline(certificate: Certificate) -> str:
    """How the PAC-Bayes bounds compare with the held-out one."""
    return baseline.sentence(found) if (found := baseline.compare(certificate)) else ""


def proved_beside_baseline(certificate: Certificate) -> str:
    """What the row below Held-out shows, or nothing if its true risk is not proved."""
    if not (ends := residuals.held_out_true_risk(certificate)):
        return ""
    rest = ", and adds the risk on the observations" if certificate.settings.m_d else ""
    return (
        f"With no cap, the true physics risk of Held-out's network is provably between {fmt.lower_bound(ends[0])} "
        f"and {fmt.bound(ends[1])}. Held-out bounds the same risk under a cap{rest}."
    )


def why_it_rises(found: WhatIf) -> str:
    """Why a larger δ loosens one of these bounds, or nothing if it loosens none."""
    for bound, curve in found.curves.items():
        if found.knob == "delta" and (rises := np.flatnonzero(curve.values[1:] > curve.values[:-1])).size:
            return (
                f"{bound.label} rises after δ = {fmt.number(curve.steps[rises[0]])}, since each δ gets its own "
                f"{'thresholds' if bound.constant else 'λ'}, chosen without seeing the sample."
            )
    return ""


def no_gradient_bounds(certificate: Certificate) -> str:
    """Why the gradient bounds are not offered, or nothing if they are."""
    return certificate.not_offered.get(SOBOLEV.name, "").replace("`", "'")


def uneven_split(certificate: Certificate) -> str:
    """How the pooled bound splits δ, or nothing if it does so evenly or is not offered."""
    if (share := certificate.settings.physics_share) == EVEN_SHARE or POOLED.name not in certificate.results:
        return ""
    return f"{POOLED.label} gives {fmt.split_of_delta(share)}."


def at_points(certificate: Certificate) -> str:
    """Why some losses are missing from what concerns gradients and sampling, or nothing if none is."""
    names = [name for name in certificate.losses if name in certificate.problem.at_points]
    if not names:
        return ""
    return f"Left out: {', '.join(names)}. A condition at one point has no sampling error, so it needs no constants."


def _remedies(certificate: Certificate, part: str, loss: str) -> list[str]:
    """What would shrink one part of one loss. A control that is at its end is left out."""
    at = certificate.settings
    less_noise = ["lower σ"] if certificate.headline.noisy and at.sigma > min(certificate.recipe.ladder) else []
    lower_cap = ["lower the cap"] if isinstance(at.cap, str) or at.cap > CAP_STEPS[0] else []
    more = "train with more points"
    if loss == DATA:
        lower_cap = [] if certificate.headline.bound.chooses_cap(certificate.evidence) else lower_cap
        more = "raise m_d" if at.m_d < certificate.most_labels else "gather more observations"
    return {
        "KL": [*less_noise, "optimise the posterior for this bound"],
        "empirical risk": ["train a better network", *less_noise],
        "gradient term": [more, "train a smoother network"],
        "threshold term": [more, "try another threshold"],
        "variance term": [more, "train a network with fewer large residuals"],
        "cap term": [more, *lower_cap],
    }.get(part, [more])


def _advice(certificate: Certificate, part: str, loss: str) -> str:
    if part == "empirical risk" and loss == DATA and (certificate.data_file or certificate.problem.noise):
        if certificate.misfits and certificate.misfits.disagree:
            return "The observations and the equations disagree, by more than noise."
        return "Noise in the measurements sets a floor under it."
    remedies = ", or ".join(_remedies(certificate, part, loss))
    return f"{remedies[0].upper()}{remedies[1:]}."


def largest_part(certificate: Certificate) -> tuple[str, str]:
    """The name of the headline bound's largest part, and a sentence on what would shrink it."""
    result = certificate.headline
    if not math.isfinite(result.value):
        return "KL", _advice(certificate, "KL", "")
    amounts = np.array(result.parts)
    part, index = np.unravel_index(amounts.argmax(), amounts.shape)
    name = result.bound.part_names[part]
    loss = certificate.losses[index]
    share = fmt.percent(amounts.max() / result.value)
    advice = _advice(certificate, name, loss)
    return f"{name} of {certificate.problem.losses[loss].label}", f"{share} of the bound. {advice}"


def steepest(certificate: Certificate, found: Steepness) -> str:
    """How large the squared input gradient gets, near the prior and far from it."""
    probes = certificate.constants.probes  # which include the prior's centre
    within = np.nanmax(found.largest[:, found.radii <= probes.radius.max()], initial=probes.steepest.max())
    # Both are rounded upward, so that one number never reads as two.
    near = fmt.number(within, 2, up=True)
    far = fmt.number(np.nanmax(found.largest, initial=within), 2, up=True)
    sentence = f"On the probes within R of the prior, the squared gradient stays under **{near}**."
    if near == far:
        return sentence
    return f"{sentence} Out to distance {fmt.number(found.radii.max(), 2)} it climbs to **{far}**."


def split_of_bound(certificate: Certificate) -> str:
    """The headline bound as a measured risk plus a gap."""
    result = certificate.headline
    if not math.isfinite(result.value):
        return risk.sentence(certificate)
    remark = risk.if_it_says_nothing(result) or risk.reservation(certificate)
    if result.price_of_kl > result.value / 2:
        ending = ", and it **says nothing**." if result.why_nothing else f".{remark}"
        remark = f" Most of it is the price of learning, paid in {divergence_name(result)}{ending}"
    return (
        f"The {result.bound.label} bound of **{fmt.bound(result.value)}** is a measured risk of "
        f"**{fmt.number(result.empirical_risk)}** plus a gap of **{fmt.bound(result.value - result.empirical_risk)}**."
        f"{remark}"
    )


def weighted_key(certificate: Certificate) -> str:
    """What the sample-weighted risk is, and what the signs in its table mean."""
    signs = flags.key(row.flags for row in weighted.all_weighted(certificate))
    kept = "Each bound keeps the δ, weight noise, cap, assumptions and standing of its plain one."
    return f"{weighted.meaning(certificate)} {kept} {signs}".strip()


def formula(certificate: Certificate) -> str:
    """The headline's formula as LaTeX, above the same with the current numbers in it."""
    symbols, numbers, where = certificate.headline.formula
    value = fmt.bound(certificate.headline.value, "latex")
    where = where.replace(r",\quad ", r", \\[4pt] &\qquad ")  # a line each, so that a printed page cuts none
    return (
        rf"\begin{{aligned}} \sum_i R_i &\le {symbols} \\[4pt] &= {numbers} \\[4pt] &\le \mathbf{{{value}}}, \\[4pt] "
        rf"&\quad \text{{where }} {where} \end{{aligned}}"
    )


def symbols(certificate: Certificate) -> str:
    """What the letters of `formula` stand for."""
    if certificate.headline.bound.constant:
        return (
            "R is a true risk and R̂ an empirical one, m counts points, g is the mean squared gradient, L its "
            "threshold and C an estimated constant."
        )
    return "R is a true risk, ℓ is one point's loss, B the cap, and m counts points."


def provenance(certificate: Certificate) -> str:
    """Where the posterior was trained, and whether it is evaluated there."""
    weights = certificate.headline.weights if certificate.headline.weights.objective else certificate.posterior
    trained_at = weights.trained_at
    whose = "The posterior" if certificate.headline.noisy else "The other bounds' posterior"
    if not (weights.objective and trained_at):
        if certificate.evidence.fit:
            return f"{whose} is over the unknowns alone, and the weights keep their prior."
        return "No posterior was trained: the weights are your network's."
    where = fmt.setting(trained_at.delta, trained_at.sigma, trained_at.m_d)
    sentences = [f"{whose} was trained on the {weights.objective.label} objective at {where}."]
    if trained_at != certificate.settings:
        sentences.append("At the present settings it is valid, but no longer optimal.")
    if not (weights.objective.pays_chi_squared or no_gradient_bounds(certificate)):
        sentences.append("Poincaré bounds keep the prior's weights.")
    return " ".join(sentences)


def parameters(values: Mapping[str, float]) -> str:
    """Named numbers, as "k = 2, c = 0.5"."""
    return ", ".join(f"{name} = {value:.6g}" for name, value in values.items())


def settings_of(certificate: Certificate) -> dict[str, str]:
    """Every setting in words, by its label. It is plain text, which may hold the user's title."""
    problem = certificate.problem
    experiment = certificate.experiment
    at = certificate.settings
    optimised = certificate.chosen.optimised
    thresholds = parameters(at.thresholds) or {"gap": "automatic", "paper": "the paper's rule"}[at.threshold_rule]
    known = {name: value for name, value in problem.parameters.items() if name not in problem.unknowns}
    ranges = [f"{name} in [{low:g}, {high:g}]" for name, (low, high) in problem.unknowns.items()]
    made = f"exact, plus noise of {problem.noise:g}" if problem.noise else "exact"
    return {
        "problem": problem.title,
        "parameters": parameters(known) or "none",
        **({"unknowns": ", ".join(ranges)} if ranges else {}),
        "network": certificate.network.label(certificate.prior.network, certificate.prior.curve.steps),
        "equations": "; ".join(equation.text for equation in problem.equations),
        **{function.call: function.text for function in problem.functions.values()},
        "labels": certificate.data_file or (made if at.m_d else "none"),
        "seed": str(experiment.seed),
        "bound": certificate.headline.bound.label,
        "split": "fresh" if certificate.chosen.fresh else "usual",
        "δ": fmt.number(at.delta),
        "σ": fmt.number(at.sigma, 2),
        "m_d": f"{at.m_d:,}",
        "cap": f"100, or {DEFAULT_CAP:g} × the largest without noise"
        if at.cap == "paper"
        else f"{at.cap:g} × the largest",
        "thresholds": f"{at.threshold_factor:g} × {thresholds}",
        "constants": at.constants,
        **({"pooled bound": fmt.split_of_delta(at.physics_share)} if POOLED.name in certificate.results else {}),
        "posterior": f"optimised for {BOUNDS[optimised.bound].label}" if optimised else "default",
    }


def changes(pinned: Certificate, now: Certificate) -> str:
    """Which settings differ from the pinned ones, and what that did to the headline."""
    before = settings_of(pinned)
    after = settings_of(now)
    if before["problem"] != after["problem"]:  # which says enough about its equations
        before = {name: text for name, text in before.items() if name not in ("equations", "parameters", "unknowns")}
    changed = [
        "the equations" if name == "equations" else f"{name} {before[name]} → {after[name]}"
        for name in before
        if before[name] != after.get(name, before[name])
    ]
    if not changed:
        return "Pinned. Now move a control, and the pinned bounds stay on the chart."
    values = f"{quoted(pinned.headline)} to {quoted(now.headline)}"
    return f"Since the pin: {'; '.join(changed)}. The headline went from {values}."
