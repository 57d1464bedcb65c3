"""The Basics page: the Gibbs posterior, the PAC-Bayes theorem and what 1 − δ means, on a toy problem."""

import numpy as np

from pacviz import ui
from pacviz.bounds import toy
from pacviz.common import formatting as fmt
from pacviz.report.figures import basics

THE_TOY = (
    f"The toy has {toy.HYPOTHESES} classifiers with known error rates. "
    "Each errs on each example independently, and the prior weighs them equally."
)


def theorem(rate: int, n: int, delta: float, with_kl: bool = True) -> None:
    """Catoni's bound, in symbols and with the numbers of the first sample."""
    fitted = toy.gibbs(toy.PRIOR, toy.empirical_risks(n)[0], rate)
    bound = float(toy.catoni_bound(fitted, n, delta, with_kl))
    gamma = f"{toy.catoni_rate(n):.3f}"
    ui.text(
        "The PAC-Bayes theorem, in Catoni's form. Fix the prior π and a number γ > 0 before drawing n examples. "
        "With probability 1 − δ over the examples, every posterior ρ has a true risk R(ρ) of at most:"
        if with_kl
        else "This is the PAC-Bayes theorem with 0 in place of KL, which is no longer a theorem:"
    )

    def right_side(gamma: str, risk: str, kl: str, delta: str, n: str) -> str:
        exponent = rf"-{gamma} \cdot {risk} - ({kl} + \ln\frac{{1}}{{{delta}}})/{n}"
        return rf"\frac{{1 - \exp\left({exponent}\right)}}{{1 - \exp(-{gamma})}}"

    symbols = right_side(r"\gamma", r"\hat R(\rho)", r"\mathrm{KL}" if with_kl else "0", r"\delta", "n")
    numbers = right_side(
        gamma,
        f"{fitted.empirical:.3f}",
        f"{fitted.kl:.2f}" if with_kl else "0",
        fmt.number(delta, style="latex"),
        str(n),
    )
    value = rf"\approx \mathbf{{{fmt.bound(bound, 'latex')}}}" if bound < 1 else r"\ge 1, \text{ which says nothing}"
    ui.formula(rf"\begin{{aligned}} R(\rho) &\le {symbols} \\[4pt] &= {numbers} {value} \end{{aligned}}")
    ui.note(
        f"The numbers are one sample's, where the true risk is {fitted.posterior @ toy.TRUE_RISKS:.3f}. "
        "R̂ is the empirical risk, the error rate on the sample."
    )


def gibbs_posterior(rate: int, n: int, delta: float) -> None:
    risks = toy.empirical_risks(n)[0]
    fitted = toy.gibbs(toy.PRIOR, risks, rate)
    ui.answer(
        f"At λ = {rate} the posterior has an empirical risk of **{fitted.empirical:.3f}**, and pays **KL = "
        f"{fitted.kl:.2f}** for it."
    )
    ui.text(
        "The Gibbs posterior ρ takes the prior's weight π on each classifier h, multiplies it by exp(−λR̂), where R̂ "
        "is h's error rate on the sample, and rescales the weights to add up to 1. KL measures how far they have moved."
    )
    left, right = ui.columns([1, 1], gap="medium")
    reading = "As λ grows, weight moves from the prior to whichever classifier was luckiest on this sample."
    ui.chart(basics.posterior(risks, fitted), reading, "posterior", place=left)
    reading = "The circles are computed from the prior alone, and fall on the sum: the Donsker-Varadhan identity."
    ui.chart(basics.trade_off(risks, rate), reading, "trade-off", place=right)
    ui.formula(
        r"\begin{aligned} \rho(h) &\propto \pi(h)\, e^{-\lambda \hat R(h)} \\[4pt] "
        r"\mathrm{KL} &= \sum_h \rho(h) \ln\frac{\rho(h)}{\pi(h)} \end{aligned}"
    )
    ui.text(
        f"Risk + KL/λ = {fitted.objective:.12f}, and −ln E exp(−λ·risk)/λ = {fitted.free_energy:.12f}. "
        "No other posterior gives a smaller sum."
    )
    theorem(rate, n, delta)
    ui.note(THE_TOY)


def show_failures(failures: int, delta: float, with_kl: bool) -> None:
    subject = "The bound" if with_kl else "Without its KL term the formula"
    ui.answer(
        f"{subject} fails on **{failures:,} of {toy.REDRAWS:,}** samples. "
        f"δ = {fmt.number(delta)} allows up to **{fmt.number(delta * toy.REDRAWS)}** on average."
    )


def coverage(rate: int, n: int, delta: float, with_kl: bool) -> None:
    redraws = toy.redraws(n, rate, delta, with_kl)
    failures = int(redraws.failed.sum())
    margin = float(np.median(redraws.bounds - redraws.true_risks))
    with ui.container(key="spoiler"):  # A lesson hides this until its answer is revealed.
        show_failures(failures, delta, with_kl)
        if with_kl:
            ui.text(
                "δ is a ceiling, not a forecast. The bound must hold for every problem and every posterior at once, so "
                f"on one of them it has room to spare: here it is typically {fmt.number(margin, 2)} above the true "
                "risk. “A close call” shows a bound that uses nearly all of δ."
            )
        elif failures > delta * toy.REDRAWS:
            ui.text("KL is the price of letting the sample choose the posterior: drop it, and luck passes for skill.")
        else:
            ui.text(
                "Nothing is promised without KL, though here the formula gets away with it. "
                "The larger λ is against n, the more the posterior chases luck."
            )
    reading = (
        "Each dot is a new sample, with the posterior fitted again. "
        "Above the dashed line, the true risk has passed its bound."
    )
    ui.chart(basics.coverage(redraws), reading, "coverage")
    theorem(rate, n, delta, with_kl)
    ui.note(THE_TOY)


def close_call(n: int, delta: float, with_kl: bool) -> None:
    call = toy.close_call(n, delta, with_kl)
    show_failures(int(call.failed.sum()), delta, with_kl)
    if with_kl:
        ui.text(
            f"Its exact chance of failure is {int(100 * call.chance / delta)}% of δ, so δ can be all but reached. "
            "A count of failures scatters about its average, and so may pass the allowance."
        )
    else:
        ui.text(
            f"Its exact chance of failure is {fmt.number(call.chance)}, since each of {toy.HYPOTHESES} classifiers "
            "has its own chance to be lucky."
        )
    ui.chart(basics.close_call(call), "Left of the dashed line, the bound lies below the true risk.", "close-call")
    ui.note(
        f"Here all {toy.HYPOTHESES} classifiers err at the same rate, {call.true_risk:g}, chosen anew for each n and δ "
        f"to be awkward for the bound. "
        f"The posterior puts all its weight on the luckiest, so KL = ln {toy.HYPOTHESES}. The bound is that "
        f"classifier's exact binomial (Clopper-Pearson) limit, at {'δ·exp(−KL)' if with_kl else 'δ'}."
    )


topic = ui.page_control("topic", hide_label=True)
with ui.page_sidebar():
    rate = ui.page_control("lambda") if topic != "close" else 0
    n = ui.page_control("examples")
    delta = ui.page_control("chance")
    with_kl = topic == "gibbs" or not ui.page_control("drop_kl")

if topic == "gibbs":
    gibbs_posterior(rate, n, delta)
elif topic == "coverage":
    coverage(rate, n, delta, with_kl)
else:
    close_call(n, delta, with_kl)
