"""What a bound rests on, worked out for the run at hand."""

from collections.abc import Iterator
from typing import NamedTuple

from pacviz.common.formatting import confidence, number, percent, ratio
from pacviz.pipeline.attempts import attempts
from pacviz.pipeline.certificate import Certificate, Result, SolutionBound
from pacviz.pipeline.run import Run
from pacviz.problems.checks import problem_warnings

RISK_ABOVE_CAPS_WARNING = 0.01


class Caveat(NamedTuple):
    tag: str  # a few words, to stand beside the bound
    text: str
    warning: bool = False


def run_warnings(run: Run) -> list[str]:
    """About the network and the problem, whichever bound is shown."""
    status = {
        "converged": [],
        "not converged": [
            "The prior has not converged: its residuals are still large. The bounds hold for this network, "
            "but it does not solve the equation well. Try more steps, a wider network or another seed."
        ],
        "diverged": ["Training diverged. The prior is the last good state before it did."],
    }[run.prior.status]
    observations = run.splits.observations
    return [*status, *problem_warnings(run.problem), *(observations.record.warnings if observations else [])]


def attempts_sentence(run: Run) -> str:
    made = attempts(run)
    if len(made) <= 1:
        return "This is the only attempt on this problem so far, so it holds at its own δ."
    spent = round(sum(attempt.delta for attempt in made), 12)
    held = f"with probability {confidence(spent)}" if spent < 1 else "with no guarantee at all"
    return (
        f"{len(made)} attempts have been made on this problem. Each holds at its own δ, but the best of them "
        f"holds only {held}, because their δs add up to {number(spent)}."
    )


def _choice(certificate: Certificate) -> Caveat:
    if certificate.settings.fresh:
        text = "The settings were frozen before this posterior split was drawn."
        return Caveat("fresh split", f"{text} {attempts_sentence(certificate.run)}")
    if certificate.untouched:
        return Caveat(
            "default settings",
            "These settings were fixed in advance. The smallest of several bounds, seeds or networks, each at δ, "
            "is not a bound at δ.",
        )
    return Caveat(
        "exploratory",
        "Settings chosen after seeing results are exploration, not a guarantee. Freeze them and draw a fresh "
        "posterior split, or divide δ by the size of a menu fixed beforehand.",
    )


def _caps(certificate: Certificate, result: Result) -> Caveat:
    caps = ", ".join(f"{name} {number(cap, 2)}" for name, cap in zip(certificate.run.losses, result.caps, strict=True))
    return Caveat(
        f"{percent(result.risk_above_caps)} above the caps",
        f"The bound is on the capped risk (caps: {caps}). "
        f"Above the caps lie {percent(result.points_above_caps)} of the "
        f"test points and {percent(result.risk_above_caps)} of the test risk, which is "
        f"{number(result.uncapped_test_risk)} uncapped.",
        result.risk_above_caps > RISK_ABOVE_CAPS_WARNING,
    )


def _constants(certificate: Certificate, result: Result) -> Iterator[Caveat]:
    run, symbol = certificate.run, "C_S" if "sobolev" in result.name else "C_P"
    worst, loss, _, place = max(check for check in certificate.rechecked if check.constant == symbol)
    yield Caveat(
        "estimated constants",
        f"Each {symbol} is a maximum over {run.recipe.sizes.directions} random directions near the prior, not a "
        "supremum.",
    )
    if worst > 1:
        text = f"Checked again {place}, the ratio for {loss} is {ratio(worst)} its {symbol}: the constant is too small."
        yield Caveat("a constant was exceeded", text, True)
    else:
        text = f"On fresh probes and at the posterior, the ratios reach at most {percent(worst)} of their {symbol}."
        yield Caveat("rechecked", text)
    if certificate.point.thresholds:
        names = ", ".join(name for name, _ in certificate.point.thresholds)
        yield Caveat("typed threshold", f"The threshold of {names} was typed in, and its constants estimated there.")
    yield Caveat(
        "Monte Carlo error",
        f"Averages over weights have a standard error of {number(result.standard_error, 2)}, which is outside δ.",
    )


def _labels(certificate: Certificate, result: Result) -> Iterator[Caveat]:
    run, point = certificate.run, certificate.point
    if not point.m_d:
        text = (
            "With no exact solution and no observations, the bound covers the physics losses alone, not the error in u."
        )
        yield Caveat("physics only", text)
    elif not point.borrowed:
        what = "cap and λ" if result.name == "capped" else "constants"
        yield Caveat(
            "further labels",
            f"The data loss's {what} came from {certificate.calibration_labels:,} further labels, so "
            f"{certificate.labels_spent:,} were spent in all.",
        )
    elif result.name == "capped":
        text = "With no calibration labels, the data loss's cap is one of 81 fixed values, and its δ is divided by 81."
        yield Caveat("cap from a menu", text)
    else:
        text = f"The data loss borrows the constants and cap of {run.problem.lender}. That is an unchecked guess."
        yield Caveat("borrowed constants", text, True)
    if run.splits.observations:
        yield Caveat(
            "independent rows",
            "Uploaded rows are taken as independent draws: rows of a grid certify that grid, and a sensor's time "
            "series is not independent. Measurement noise sets a floor under the data risk.",
        )


def caveats(certificate: Certificate, bound: str) -> list[Caveat]:
    result = certificate.results[bound]
    items = [_choice(certificate), _caps(certificate, result)]
    if bound != "capped":
        items += _constants(certificate, result)
    items += _labels(certificate, result)
    if result.value < result.test_risk:
        text = (
            "This bound lies below its test risk. Either its assumptions fail here, or this is one of the δ of samples."
        )
        items.append(Caveat("below the test risk", text, True))
    optimised = certificate.settings.optimised
    if optimised and not certificate.settings.fresh and certificate.run.point(optimised).m_d > certificate.point.m_d:
        text = "The optimised posterior saw more observations than this m_d, so the default posterior is used."
        items.append(Caveat("default posterior", text, True))
    if skipped := certificate.run.posterior(certificate.weights).skipped_steps:
        text = f"The posterior's training diverged on {skipped} steps. They were skipped, and the last good state kept."
        items.append(Caveat("skipped steps", text, True))
    return items


def solution_conditions(certificate: Certificate, bound: SolutionBound) -> list[str]:
    passed = bound.points_above_caps
    seen = f"{percent(passed)} of one loss's test points do, so that fails here" if passed else "no test point does"
    conditions = [
        f"It uses the capped bound on each of the {len(bound.risks)} physics losses alone, at δ/{len(bound.risks)}.",
        f"It assumes that no residual passes its cap; {seen}.",
        "It is on the root-mean-square error over uniform points and weight draws, against the true solution.",
    ]
    if bound.benchmark == "reaction":
        conditions.append("It holds for the prediction clipped to [0, 1], which is never further from the solution.")
    return [*conditions, _choice(certificate).text]
