"""The Comparators page: how a comparator makes a bound, and which ones suit the network's losses."""

from collections.abc import Callable

import streamlit as st

from pacviz import ui
from pacviz.certificate.comparator_families import families
from pacviz.common import formatting as fmt
from pacviz.report import wording
from pacviz.report.figures import comparators as figures
from pacviz.report.figures import optimality
from pacviz.report.figures.style import Chart


def on_the_network() -> None:
    view = ui.current_view()
    with ui.page_sidebar():
        loss = ui.page_control("loss", view.records)
        width = ui.page_control("width")
    found = families(view.certificate, loss, width)
    fitting = sum(not candidate.objection for candidate in found.candidates)
    ui.answer(f"**{fitting} of {len(found.candidates)}** families give a conditional bound on the loss {loss}.")
    if stand_in := view.certificate.borrows_from(loss):
        ui.warning(
            f"The data loss has no probes of its own here. These are {stand_in}'s, so the comparison is a guess."
        )
    left, right = ui.columns([1.4, 1], gap="medium")
    reading = (
        "A family applies if it lies above every probe, each compared at its own mean. "
        "Dots mark the t that its bound uses."
    )
    ui.chart(figures.cumulants(found, loss), reading, "bridge", loss, place=left)
    withheld = wording.no_gradient_bounds(view.certificate)
    ui.table(figures.families_table(found, with_sobolev=not withheld), place=right)
    ui.note(
        "Spreads are fitted on the calibration probes. "
        "The kl and Poisson families take the loss in units of its cap, and so need no probes. "
        "Monte Carlo error is outside δ, and the smallest of these is not itself a bound at δ."
    )
    for remark in filter(None, (withheld, wording.at_points(view.certificate))):
        ui.note(remark)


def read_scene() -> figures.Scene:
    with ui.page_sidebar():
        q = ui.page_control("q")
        kl = ui.page_control("kl")
        n = ui.page_control("n")
        delta = ui.page_control("chance")
        form = ui.page_control("form")
        with st.expander("Assumptions and parameters"):
            t = ui.page_control("t")
            deviation = ui.page_control("deviation")
            shape = ui.page_control("shape")
            can_pass_one = ui.page_control("unbounded")
            one_hypothesis = ui.page_control("one_hypothesis")
    bounded = q <= 1 and not can_pass_one
    return figures.Scene(q, kl, n, delta, form, t, deviation, shape, bounded=bounded, spread=not one_hypothesis)


def how_a_bound_arises(scene: figures.Scene) -> None:
    sentence = ui.container()
    left, right = ui.columns([1, 1.1], gap="medium")
    with ui.page_sidebar():
        name = ui.page_control("comparator")
    ui.table(figures.table(scene), place=right)
    with sentence:
        if objection := scene.objection(name):
            ui.answer(f"The {figures.LABELS[name]} comparator gives no bound here. {objection}")
            return
        claim = (
            "on average over samples" if scene.form == "average" else f"with probability {fmt.confidence(scene.delta)}"
        )
        ui.answer(
            f"An empirical risk of {scene.q:g} means a true risk of at most "
            f"**{fmt.bound(float(scene.bound(name)))}**, {claim}."
        )
    reading = "The bound is the largest p whose Δ(q, p) the budget can pay for."
    ui.chart(figures.meeting(scene, name), reading, "meeting", name, place=left)
    ui.formula(figures.formula(scene, name))
    ui.note(figures.symbols(scene, name))


def swept(scene: figures.Scene, draw: Callable[[figures.Scene, str], Chart]) -> None:
    chart = ui.container()
    along = ui.page_control("against", hide_label=True)
    ui.chart(*draw(scene, along), "swept", f"{draw.__name__} {along}", place=chart)


def best_possible(scene: figures.Scene) -> None:
    ui.answer(optimality.verdict(scene))
    swept(scene, optimality.distances)
    ui.note(optimality.explanation(scene))


def compare(scene: figures.Scene) -> None:
    ui.answer("A bound widens with KL and closes in on q as n grows, unless its t is fixed.")
    swept(scene, figures.against)


def tightest_where(scene: figures.Scene) -> None:
    ui.answer(figures.tightest_here(scene))
    reading = (
        "The cross marks your q and KL, on axes that are stretched near 0. "
        f"Catoni's bound can win only where its γ = {scene.t:g} happens to suit; kl adapts to every q."
    )
    ui.chart(figures.tightest(scene), reading, "tightest")
    ui.note(
        f"Whatever form and assumptions are chosen, the map is for a loss in [0, 1], with probability "
        f"{fmt.confidence(scene.delta)} and s = ½. Picking by it after seeing q would spend δ again."
    )


shown = ui.page_control("view", hide_label=True)
if shown == "bridge":
    on_the_network()
else:
    scene = read_scene()
    draw = {"meeting": how_a_bound_arises, "best": best_possible, "compare": compare, "map": tightest_where}[shown]
    draw(scene)
    if scene.form == "average" and shown != "map":
        ui.warning("The average case has no δ. It holds in expectation over samples, and certifies no single run.")
