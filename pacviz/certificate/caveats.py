"""What a bound rests on, worked out for the run at hand."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from pacviz.bounds.protocol import Caveat
from pacviz.certificate.certificate import Certificate
from pacviz.certificate.informativeness import observations_needed
from pacviz.certificate.rechecks import Recheck
from pacviz.certificate.result import Result
from pacviz.common.formatting import confidence, listed, number, percent, ratio
from pacviz.experiments.observations import rows_to_give
from pacviz.problems.problem import DATA
from pacviz.problems.regions import is_convex
from pacviz.records.attempt import Attempt

RISK_ABOVE_CAPS_WARNING = 0.01
HIDDEN_BY_CAPS = 0.1  # of the test risk: beyond this, the warning stands beside the headline


def attempts_sentence(made: Sequence[Attempt]) -> str:
    """What the number of attempts on a problem does to the confidence."""
    if len(made) <= 1:
        return "This is the only attempt on this problem so far, so it holds at its own δ."
    spent = round(sum(attempt.delta for attempt in made), 12)
    held = f"with probability {confidence(spent)}" if spent < 1 else "with no guarantee at all"
    return (
        f"{len(made)} attempts have been made on this problem. Each holds at its own δ, but the best of them "
        f"holds only {held}, because their δs add up to {number(spent)}."
    )


@lru_cache(maxsize=16)
def too_few(certificate: Certificate) -> str:
    """If the headline bound says nothing for want of uploaded rows, the sentences that take its place. Else empty."""
    result = certificate.headline
    if not (certificate.data_file and result.why_nothing):
        return ""
    needed = observations_needed(result.bound, result.evidence, result.constant_network)
    if not needed:
        return ""
    rows = rows_to_give(needed / (1 - certificate.experiment.prior_labels))
    how = f", which takes a file of {rows:,} rows" if needed > certificate.most_labels else ": raise m_d"
    doubt = "" if certificate.status == "converged" else " Fewer may, once the prior has converged."
    return (
        f"The {result.bound.label} bound on the risk has {certificate.settings.m_d:,} observations, **too few to say "
        f"anything**. About {needed:,} like them would do{how}.{doubt}"
    )


def choice_of_settings(certificate: Certificate) -> Caveat:
    """Whether the settings were fixed before the sample was seen, which every claim at δ needs."""
    if certificate.chosen.fresh:
        text = "The settings were frozen before this posterior split was drawn."
        others = "The same goes for the smallest of this certificate's bounds."
        if len(certificate.attempts) <= 1:
            others = "The smallest of this certificate's bounds, picked afterwards, does not."
        return Caveat("fresh split", f"{text} {attempts_sentence(certificate.attempts)} {others}")
    if certificate.untouched:
        fixed = "This benchmark and its settings were fixed before this sample was drawn."
        several = "bounds, seeds or networks"
        if certificate.network.counts_as_attempt:
            fixed = "These are the default settings, and the points were seeded from the network's weights."
            several = "bounds"
        return Caveat("default settings", f"{fixed} The smallest of several {several}, each at δ, is not a bound at δ.")
    return Caveat(
        "exploratory",
        "δ holds only if the problem, the network and the settings were all fixed before this sample was seen, and "
        "nothing records that they were. Certify them on a fresh split, or divide δ by the size of a menu fixed "
        "beforehand.",
    )


def _cap(result: Result) -> Caveat:
    return Caveat(
        f"{percent(result.risk_above_caps)} above the cap",
        f"The bound is on the capped risk: a loss above {result.cap_in_words()} counts as that much. Above the cap lie "
        f"{percent(result.points_above_caps)} of some separate test points, and {percent(result.risk_above_caps)} of "
        f"the risk on those, which is {number(result.uncapped_test_risk)} uncapped.",
        RISK_ABOVE_CAPS_WARNING < result.risk_above_caps <= HIDDEN_BY_CAPS,
    )


def _hidden(certificate: Certificate, result: Result) -> Iterator[Caveat]:
    if result.risk_above_caps <= HIDDEN_BY_CAPS:
        return
    hidden = np.array([summary.histogram.mean() for summary in result.test]) - result.test_risks
    loss = certificate.losses[hidden.argmax()]
    where = "misfit to the observations" if loss == DATA else f"residual of {certificate.problem.losses[loss].label}"
    text = (
        f"The cap hides {percent(result.risk_above_caps)} of the risk on separate test points, mostly in the {where}. "
        f"Uncapped it is {number(result.uncapped_test_risk, 2)}, and the bound does not cover that."
    )
    misfits = certificate.misfits.fields if certificate.misfits and loss == DATA else {}
    if outliers := [f"{name} = {each.furthest:g}" for name, each in misfits.items() if each.furthest is not None]:
        text += f" The observation {outliers[0]} lies far from the others: does it mark a missing value?"
    yield Caveat("the cap hides the risk", text, warning=True, urgent=True)


def _outside_the_ball(certificate: Certificate) -> str:
    """The limit of docs/proofs.md, which only a network of very few weights makes large."""
    distance = max(2 * math.sqrt(certificate.prior.network.size) - math.sqrt(2 * certificate.evidence.kl), 0)
    share = math.exp(-(distance**2) / 2)
    return "a negligible share" if share < 1e-9 else f"a share of at most {number(share, 2, up=True)}"


def _constants(certificate: Certificate, check: Recheck) -> Iterator[Caveat]:
    symbol = check.constant
    directions = certificate.experiment.sizes.directions
    radius = number(certificate.constants.probes.radius.max(), 2)
    values = ", at a few values of the unknowns" if certificate.evidence.family else ""
    yield Caveat(
        "estimated constants",
        f"It assumes that each {symbol} holds for all weights within {radius} of the prior's centre, a ball that "
        f"holds all but {_outside_the_ball(certificate)} of the prior and the posterior. That was checked along "
        f"{directions} random directions{values}, so {symbol} is a maximum over those and not a supremum.",
    )
    if check.share > 1:
        text = (
            f"Checked again {check.place}, the ratio for {certificate.problem.losses[check.loss].label} is "
            f"{ratio(check.share)} its {symbol}. The constant is too small, so this bound's premise fails here."
        )
        yield Caveat("a constant was exceeded", text, warning=True, urgent=True)
        return
    on_old_points = {each.loss for each in certificate.rechecked if not each.on_new_points}
    reused = [loss for loss in certificate.losses if loss in on_old_points and certificate.has_constants(loss)]
    points = (
        f"For {listed(reused)}, that used points which {symbol} was fitted to." if reused else "That used new points."
    )
    text = f"In new directions and at the posterior, the ratios reach at most {percent(check.share)} of their {symbol}."
    yield Caveat("rechecked", f"{text} {points}")


def _regions(certificate: Certificate, result: Result) -> Iterator[Caveat]:
    """What was sampled, wherever that is not a box."""
    equations = [certificate.problem.losses[name] for name in certificate.losses]
    drawn = [e for e in equations if not e.at_point and not (e.labels and certificate.data_file)]
    if cut := [equation.name for equation in drawn if equation.cut_by]:
        text = f"Points of {', '.join(cut)} are uniform in what `inside` and `where` leave of the box or of its face."
        yield Caveat("cut regions", text)
    if curves := [f"{e.name} in {' and '.join(e.along)}" for e in drawn if e.along]:
        text = f"Points along a curve are uniform in its variable ({'; '.join(curves)}), not in arc length or area."
        yield Caveat("uniform in the curve's variable", text)
    if result.bound.constant and (names := [equation.name for equation in equations if not is_convex(equation)]):
        text = (
            f"The region of {', '.join(names)} is not convex, which the paper's assumption on gradients needs. A loss "
            "can differ between its parts with no gradient to show it, so the constants are less to be trusted."
        )
        yield Caveat("region not convex", text, warning=True)


def _labels(certificate: Certificate, result: Result) -> Iterator[Caveat]:
    if not certificate.settings.m_d:
        yield Caveat(
            "physics only",
            "With no exact solution and no observations, the bound covers the physics losses alone, not the "
            "solution's error.",
        )
    elif result.calibration_labels:
        yield Caveat(
            "further labels",
            f"The cap and {'the constants' if result.bound.constant else 'λ'} came in part from "
            f"{result.calibration_labels:,} further labels, so {result.labels_spent:,} were spent in all.",
        )
    if result.choosing_labels:
        text = f"The values at which the prior was trained were chosen with {result.choosing_labels:,} further labels."
        yield Caveat("labels chose the prior", text)
    if result.prior_labels:
        text = f"The prior was trained on {result.prior_labels:,} labels of its own, which no bound or test uses."
        yield Caveat("the prior saw labels", text)
    if certificate.data_file:
        yield Caveat(
            "independent rows",
            "Uploaded rows are taken as independent draws: rows of a grid certify that grid, and a sensor's time "
            "series is not independent. Measurement noise sets a floor under the data risk.",
        )


def _network(certificate: Certificate, result: Result) -> Iterator[Caveat]:
    network = certificate.network
    yield from (Caveat(topic, text) for topic, text in network.caveats(result.noisy).items())
    if network.counts_as_attempt and certificate.attempts and not certificate.chosen.fresh:
        text = f"Each network, seed and fresh split is an attempt. {attempts_sentence(certificate.attempts)}"
        yield Caveat("attempts", text, len(certificate.attempts) > 1)


def _posterior(certificate: Certificate, result: Result) -> Iterator[Caveat]:
    if (count := result.evidence.posteriors_compared) > 1 and (trained_at := result.weights.trained_at):
        price = "which this bound allows for free" if result.bound.constant else f"for which δ is divided by {count}"
        yield Caveat(
            "best of several posteriors",
            f"It takes the best of the default posteriors that saw at most m_d observations, {price}. That is the one "
            f"trained at m_d = {trained_at.m_d:,}.",
        )
    optimised = certificate.chosen.optimised
    m_d = certificate.settings.m_d
    if optimised and not certificate.chosen.fresh and (optimised.m_d or certificate.default_m_d) > m_d:
        text = "The optimised posterior saw more observations than this m_d, so the default posterior is used."
        yield Caveat("default posterior", text, warning=True)
    if skipped := certificate.skipped_steps:
        steps = "step. It was" if skipped == 1 else "steps. They were"
        text = f"The posterior's training diverged on {skipped} {steps} skipped, and the last good state kept."
        yield Caveat("skipped steps", text, warning=True)


def caveats(certificate: Certificate, result: Result) -> list[Caveat]:
    """Everything that one bound rests on, with anything that is wrong marked as a warning."""
    items = [Caveat("says nothing", f"It says nothing: {result.why_nothing}.")] if result.why_nothing else []
    items += [choice_of_settings(certificate), _cap(result), *_hidden(certificate, result)]
    if result.worst_recheck:
        items += _constants(certificate, result.worst_recheck)
    items += [*result.bound.rests_on(result.evidence), *_regions(certificate, result), *_labels(certificate, result)]
    items += _network(certificate, result)
    if names := ", ".join(certificate.problem.with_jumps):
        text = f"Equation {names} has a jump. This bound needs no gradient and holds; those that do are not offered."
        items.append(Caveat("a jump", text))
    if result.value < result.test_risk:
        text = (
            "This bound lies below the risk on separate test points. Either its assumptions fail here, or this "
            "is one of the δ of samples."
        )
        items.append(Caveat("below the test risk", text, warning=True, urgent=True))
    return [*items, *_posterior(certificate, result)] if result.noisy else items


@lru_cache(maxsize=16)
def headline_caveats(certificate: Certificate) -> tuple[Caveat, ...]:
    """The same for the headline bound."""
    return tuple(caveats(certificate, certificate.headline))


def alerts(certificate: Certificate) -> list[str]:
    """The warnings that stand beside the headline. One that has too few observations is not shown, and needs none."""
    if too_few(certificate):
        return []
    return [caveat.text for caveat in headline_caveats(certificate) if caveat.urgent]
