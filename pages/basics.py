import streamlit as st

from pacviz import ui
from pacviz.bounds import toy
from pacviz.common import formatting as fmt
from pacviz.report.figures import basics

ui.open_page()
topic = ui.page_control("topic", bare=True)
with ui.page_sidebar():
    rate, n = ui.page_control("lambda"), ui.page_control("examples")
    if topic == "coverage":
        delta, drop_kl = ui.page_control("chance"), ui.page_control("drop_kl")

if topic == "gibbs":
    risks = toy.empirical_risks(n)[0]
    fitted = toy.gibbs(toy.PRIOR, risks, rate)
    ui.answer(
        f"At λ = {rate} the posterior has an empirical risk of **{fitted.empirical:.3f}**, and pays **KL = "
        f"{fitted.kl:.2f}** for it."
    )
    left, right = st.columns(2, gap="medium")
    reading = "As λ grows, weight moves from the prior to whichever classifier was luckiest on this sample."
    ui.chart(basics.posterior(risks, fitted), reading, "posterior", place=left)
    reading = "The circles are computed from the prior alone, and fall on the sum: the Donsker-Varadhan identity."
    ui.chart(basics.trade_off(risks, rate), reading, "trade-off", place=right)
    ui.text(
        f"Risk + KL/λ = {fitted.objective:.12f}, and −ln E exp(−λ·risk)/λ = {fitted.free_energy:.12f}. "
        "No other posterior gives a smaller sum."
    )
else:
    redraws = toy.redraws(n, rate, delta, with_kl=not drop_kl)
    failures, name = int(redraws.failed.sum()), "Without its KL term the formula" if drop_kl else "The bound"
    ui.answer(
        f"{name} fails on **{failures:,} of {toy.REDRAWS:,}** samples. "
        f"δ = {fmt.number(delta)} allows about **{delta * toy.REDRAWS:.0f}**."
    )
    reading = (
        "Each dot is a new sample, with the posterior fitted again. "
        "Above the dashed line, the true risk has passed its bound."
    )
    ui.chart(basics.coverage(redraws), reading, "coverage")
    ui.text(
        "The bound is Catoni's. KL is the price of letting the sample choose the posterior: "
        "drop it, and luck passes for skill."
    )
ui.note(
    f"The toy has {toy.HYPOTHESES} classifiers with known error rates. "
    "Each errs on each example independently, and the prior weighs them equally."
)
