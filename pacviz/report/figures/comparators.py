"""Figures and tables of the comparators: how one makes a bound, and which is tightest where."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pacviz.bounds import comparators
from pacviz.bounds.gaps import EPSILON, Array
from pacviz.certificate.comparator_families import Families
from pacviz.common import formatting as fmt
from pacviz.common.flags import Flags
from pacviz.report.figures import style
from pacviz.report.figures.style import Chart, Figure, Spec, axis, dots, figure, line, rule, strands
from pacviz.report.tables import Table

LABELS = {
    "mcallester": "McAllester",
    "catoni": "Catoni",
    "kl": "kl, 2√n",
    "kl_exact_upsilon": "kl, exact Υ",
    "gaussian": "Gaussian",
    "poisson": "Poisson",
    "gamma": "Gamma",
    "laplace": "Laplace",
}
_BINARY_KL = r"q \ln\frac{q}{p} + (1 - q) \ln\frac{1 - q}{1 - p}"
_COMPARATORS = {  # Δ(q, p). One that has a parameter ends with its symbol.
    "mcallester": "2(p - q)^2",
    "catoni": r"\gamma q - \ln(1 - p + p\,e^{\gamma}), \quad \gamma",
    "kl": _BINARY_KL,
    "kl_exact_upsilon": _BINARY_KL,
    "gaussian": r"\frac{(p - q)^2}{2s^2}, \quad s",
    "poisson": r"p - q + q \ln\frac{q}{p}",
    "gamma": r"k \left(\frac{q}{p} - 1 - \ln\frac{q}{p}\right), \quad k",
    "laplace": r"w - 1 - \ln\frac{1 + w}{2}, \quad w = \sqrt{1 + (p - q)^2/b^2}, \quad b",
}
_PALETTE = (style.AMBER, style.RED, style.BLUE, style.SKY, style.GREEN, style.VIOLET, style.OLIVE, style.PINK)
COLOURS = dict(zip(LABELS, _PALETTE, strict=True))
AXES = {"n": "sample size n", "kl": "KL", "q": "empirical risk q"}
# The map compares those that hold for every loss in [0, 1], as Poisson's does, and the Gaussian one with s = ½.
_CONTENDERS = ("mcallester", "catoni", "kl_exact_upsilon", "poisson", "gaussian")
_ALL_VACUOUS = "all vacuous"
_LARGEST_USEFUL = 0.999  # a larger bound would be shown as 1
_MAP_Q = (0, 0.001, 0.002, 0.005, 0.01, 0.02, 0.03, 0.05, 0.07, *(k / 20 for k in range(2, 21)))
_MAP_KL = (0, *(digit * 10**power / 10 for power in range(4) for digit in (1, 1.5, 2, 3, 5, 7)), 1000)


@dataclass(frozen=True)
class Scene:
    """The inputs of the Comparators page. An array of q, KL or n gives an array of bounds."""

    q: Array  # the empirical risk
    kl: Array
    n: Array
    delta: float
    form: str  # one of `comparators.FORMS`
    t: float  # both the fixed t and Catoni's γ
    deviation: float  # of the Gaussian family
    shape: float  # of the gamma family
    bounded: bool  # whether the loss lies in [0, 1]
    spread: bool  # whether the posterior is on more than one hypothesis

    def parameter(self, name: str) -> float | None:
        """The comparator's own parameter, if it has one. Laplace's scale gives it the Gaussian's variance."""
        return {
            "catoni": self.t,
            "gaussian": self.deviation,
            "laplace": self.deviation / 2**0.5,
            "gamma": self.shape,
        }.get(name)

    def objection(self, name: str) -> str | None:
        """Why this comparator gives no bound here, or None if it gives one."""
        if name in comparators.ON_UNIT_INTERVAL and not self.bounded:
            return "It needs a loss in [0, 1]."
        if name == "gamma" and self.spread:
            return "It holds for one hypothesis only, not for a spread posterior."
        if name == "gamma" and self.q == 0:
            return "A gamma loss is never exactly 0."
        return comparators.why_not(name, self.q, self.parameter(name), self.form, self.t)

    def bound(self, name: str) -> Array:
        return comparators.bound(name, self.q, self.kl, self.n, self.delta, self.parameter(name), self.form, self.t)

    def envelope(self, name: str) -> Array:
        """The least that any comparator could give, for the losses that this one assumes."""
        return comparators.envelope(name, self.q, self.kl, self.n, self.delta, self.parameter(name), self.form)

    def along(self, name: str) -> tuple[Array, "Scene"]:
        """The range over which a chart varies the input "n", "kl" or "q", and the scene over that range."""
        steps: Array = {
            "n": np.unique(np.geomspace(10, 1e7, 37).round()),
            "kl": np.geomspace(0.1, 1000, 37),
            "q": np.linspace(0.001, 1 if self.bounded else 3, 41),
        }[name]
        return steps, replace(self, **{name: steps})

    @cached_property
    def valid(self) -> list[str]:
        return [name for name in LABELS if not self.objection(name)]


def _family_label(name: str) -> str:
    """The label less the budget that it names, as in "kl" for "kl, 2√n"."""
    return LABELS[name].partition(",")[0]


def _assumption(scene: Scene, name: str) -> str:
    if name == "catoni":
        return f"a loss in [0, 1], γ = {scene.t:g} fixed first"
    if name in comparators.ON_UNIT_INTERVAL:
        return "a loss in [0, 1]"
    meaning = comparators.FAMILIES[name].parameter
    return f"a sub-{LABELS[name]} loss" + (f", {meaning} {scene.parameter(name):.2g}" if meaning else "")


def _bounds_table(headings: list[str], rows: list[list[str]]) -> Table:
    """Each row is a name, a bound and a remark. Those with a dash for a bound are muted."""
    return Table(headings, rows, words={2}, muted={index for index, row in enumerate(rows) if row[1] == "–"})


def table(scene: Scene) -> Table:
    """Each comparator's bound and what it assumes, or why it gives none."""
    rows = [
        [label, fmt.bound(float(scene.bound(name))), _assumption(scene, name)]
        if name in scene.valid
        else [label, "–", scene.objection(name) or ""]
        for name, label in LABELS.items()
    ]
    return _bounds_table(["Comparator", "Bound", "Assumes"], rows)


@np.errstate(all="ignore")
def _comparator_curve(scene: Scene, name: str, end: float) -> tuple[Array, Array]:
    """True risks p from q up to `end`, and Δ(q, p) at each. At a fixed t, Δ is tq − Ψ_p(t)."""
    if name == "mcallester":  # which is the Gaussian comparator with s = ½
        family = comparators.FAMILIES["gaussian"]
        family_parameter: float | None = 0.5
    else:
        family = comparators.family_of(name)
        family_parameter = scene.parameter(name)
    p = np.linspace(scene.q, min(end, family.top), 80)
    if scene.form == "fixed_t":
        return p, -scene.t * (p - scene.q) - family.cgf(-scene.t, p, family_parameter)
    return p, comparators.comparator_of(name, scene.parameter(name))(scene.q, p)


def meeting(scene: Scene, name: str) -> Figure:
    """The comparator's curve rising to its budget, which it meets at the bound."""
    bound = float(scene.bound(name))
    budget = float(comparators.budget_of(name, scene.form, scene.kl, scene.n, scene.delta))
    gap = min(bound, 1e12) - scene.q if bound > scene.q + 1e-12 else 1e-3  # the axis needs a finite, visible width
    end = scene.q + 1.35 * gap
    p, curve = _comparator_curve(scene, name, end)
    in_right_half = bound - scene.q >= (p[-1] - scene.q) / 2
    mark = dots("bound", [bound], [budget], COLOURS[name], size=15, mode="markers+text", cliponaxis=False)
    mark["text"] = [f" bound {fmt.bound(bound)} "]
    mark["textposition"] = "top left" if in_right_half else "bottom right"
    traces = [line(LABELS[name], p, curve, COLOURS[name], width=3.5), mark]
    shapes = [rule("y", budget, "budget", colour=style.INK, dash="dash", side="start"), style.current(min(bound, end))]
    x = axis("true risk p", nticks=4)
    y = axis("Δ(q, p)", autorangeoptions={"include": [1.15 * budget]})
    return figure("The curve meets its budget", traces, x, y, height=310, shapes=shapes, showlegend=False)


def _budget_as_latex(name: str, form: str, kl: str, n: str, delta: str, upsilon: str) -> str:
    """What `comparators.budget_of` computes, in symbols or with numbers in their place."""
    if form == "average":
        return rf"\frac{{{kl}}}{{{n}}}"
    moment = "1"
    size = n
    if form == "high_probability" and name != "catoni":
        if name == "kl_exact_upsilon":
            moment = upsilon
        elif name in ("mcallester", "kl"):
            moment = rf"2\sqrt{{{n}}}"
        else:
            moment = f"{1 / EPSILON:g}"
            size = rf"{1 - EPSILON:g} \cdot {n}"
    return rf"\frac{{{kl} + \ln\frac{{{moment}}}{{{delta}}}}}{{{size}}}"


def formula(scene: Scene, name: str) -> str:
    """As LaTeX: the comparator, its budget with the scene's numbers in it, and the bound at which the two meet."""
    comparator = _COMPARATORS[name]
    parameter = scene.parameter(name)
    if scene.form == "fixed_t" and name != "catoni":
        comparator = rf"t\,q - \Psi_p(t), \quad t = {scene.t:g}"
    elif parameter is not None:
        comparator += f" = {parameter:.3g}"
    symbols = _budget_as_latex(name, scene.form, r"\mathrm{KL}", "n", r"\delta", r"\Upsilon")
    upsilon = comparators.exact_upsilon(scene.n)
    given = (fmt.number(each, 4, style="latex") for each in (scene.kl, scene.n, scene.delta, upsilon))
    budget = fmt.number(float(comparators.budget_of(name, scene.form, scene.kl, scene.n, scene.delta)), style="latex")
    return (
        rf"\begin{{aligned}} \Delta(q, p) &= {comparator} \\[4pt] "
        rf"\text{{budget}} &= {symbols} = {_budget_as_latex(name, scene.form, *given)} = {budget} \\[4pt] "
        rf"\Delta({scene.q:g}, p) &\le {budget} \quad \text{{gives}} \quad "
        rf"p \le \mathbf{{{fmt.bound(float(scene.bound(name)), 'latex')}}} \end{{aligned}}"
    )


def symbols(scene: Scene, name: str) -> str:
    """What the letters of `formula` stand for."""
    sentences = ["q is the empirical risk and p the true risk."]
    if scene.form == "fixed_t" and name != "catoni":
        sentences.append("Ψ is the largest ln E exp(t·loss) that the assumption allows at the mean p.")
    elif scene.form == "high_probability" and name == "kl_exact_upsilon":
        sentences.append("Υ is the largest mean of exp(nΔ) over samples, which is at most 2√n.")
    elif scene.form == "high_probability" and name not in comparators.ON_UNIT_INTERVAL:
        sentences.append(
            f"The mean of exp(nΔ) is infinite for this family, so the bound gives up {EPSILON:.0%} of the sample."
        )
    return " ".join(sentences)


def swept_axis(scene: Scene, along: str) -> tuple[Spec, list[Spec]]:
    """The x axis for the input `along`, and the mark of its current value if the axis can show that."""
    now = getattr(scene, along)
    if along == "q":
        return axis(AXES[along]), [style.current(now)]
    return axis(AXES[along], log=True, dtick=1), [style.current(now)] if now > 0 else []


def against(scene: Scene, along: str) -> Chart:
    """Each valid comparator's gap, over the range of the input `along`: "n", "kl" or "q"."""
    steps, swept = scene.along(along)
    traces = [line(LABELS[name], steps, swept.bound(name) - swept.q, COLOURS[name]) for name in scene.valid]
    if scene.form != "average":
        family = "kl" if "kl" in scene.valid else "gaussian"
        label = f"lower envelope, {_family_label(family)}<br>(not a bound)"
        traces.append(line(label, steps, swept.envelope(family) - swept.q, style.INK, dash="dot", width=2))
    x, shapes = swept_axis(scene, along)
    y = axis("bound − q", log=True, nticks=6)
    title = "How far each bound lies above q"
    drawn = figure(title, traces, x, y, height=390, shapes=shapes, hovermode="x unified", legend={"x": 1.01})
    return Chart(drawn, "Lower is tighter, but each assumes something else. Those whose assumptions fail are left out.")


def _contenders_bounds(scene: Scene) -> Array:
    """The bounds of `_CONTENDERS` under the same assumptions, along a new first axis."""
    fair = replace(scene, deviation=0.5, form=comparators.FORMS[0])
    return np.array([fair.bound(name) for name in _CONTENDERS])


def tightest_here(scene: Scene) -> str:
    """A sentence on what `tightest` shows under its marker, with ** for emphasis."""
    if scene.q > 1:
        return f"The map is for a loss in [0, 1], so q = {scene.q:g} lies **off it**."
    bounds = dict(zip(_CONTENDERS, _contenders_bounds(scene).tolist(), strict=True))
    first, second, *_ = sorted(bounds, key=lambda name: bounds[name])
    place = f"At q = {scene.q:g} and KL = {scene.kl:g},"
    if bounds[first] > _LARGEST_USEFUL:
        return f"{place} the bounds are **{_ALL_VACUOUS}**: none is below {_LARGEST_USEFUL}."
    best = fmt.bound(bounds[first])
    next_best = fmt.bound(bounds[second])
    margin = f"at {next_best}" if next_best != best else "the same to three digits"
    return f"{place} the tightest is **{LABELS[first]}**: **{best}**. Next is {LABELS[second]}, {margin}."


def _categories(steps: Iterable[float]) -> list[str]:
    return [f"{step:g}" for step in steps]


def _category_axis(title: str, steps: Array, ticks: list[float]) -> Spec:
    """An axis with equal room for each step, since the steps start at 0 and span decades."""
    return axis(title, type="category", range=[-0.5, len(steps) - 0.5], tickvals=_categories(ticks))


def _winners_map(scene: Scene, q: Array, kl: Array) -> Spec:
    bounds = _contenders_bounds(replace(scene, q=q[None], kl=kl[:, None]))
    winner = np.where(bounds.min(0) > _LARGEST_USEFUL, len(_CONTENDERS), bounds.argmin(0))
    labels = [*(LABELS[name] for name in _CONTENDERS), _ALL_VACUOUS]
    colours = [*(COLOURS[name] for name in _CONTENDERS), style.GREY]
    # A colour at both edges of its band makes the scale discrete.
    bands = [[(index + edge) / len(colours), colour] for index, colour in enumerate(colours) for edge in (0, 1)]
    return {
        "type": "heatmap",
        "name": "; ".join(f"{index} = {label}" for index, label in enumerate(labels)),
        "x": _categories(q),
        "y": _categories(kl),
        "z": winner.tolist(),
        "zmin": -0.5,
        "zmax": len(labels) - 0.5,
        "colorscale": bands,
        "colorbar": {"tickvals": list(range(len(labels))), "ticktext": labels} | style.COLOUR_BAR,
        "hoverinfo": "x+y",
    }


def tightest(scene: Scene) -> Figure:
    """A map of the tightest comparator over q and KL. The marker has a cell of its own, so the map is exact there."""
    marker = dots("now", [], [], "white", symbol="x", size=12, cliponaxis=False)
    marker["marker"]["line"] = {"color": "black", "width": 1}
    q = np.array(_MAP_Q)
    kl = np.union1d(_MAP_KL, [scene.kl])
    if scene.q <= 1:
        q = np.union1d(q, [scene.q])
        marker |= {"x": _categories([scene.q]), "y": _categories([scene.kl])}
    traces = [_winners_map(scene, q, kl), marker]
    x = _category_axis(AXES["q"], q, [0, 0.05, 0.5, 1])
    y = _category_axis("KL", kl, [0, 1, 10, 100, 1000])
    return figure(f"The tightest comparator at n = {scene.n:,}", traces, x, y, height=380, showlegend=False)


def cumulants(found: Families, loss: str) -> Figure:
    """The largest cumulant generating functions that the probes measured for one loss, beside each family's."""
    largest = found.measured[np.argsort(found.measured[:, 0])[-20:]]
    traces = [strands(f"{loss}, probe", found.rates, largest, style.GREY)]
    for candidate in found.candidates:
        colour = COLOURS[candidate.name]
        dash = "dot" if candidate.objection else "solid"
        traces.append(line(_family_label(candidate.name), found.rates, candidate.cgf, colour, dash=dash))
        if not candidate.objection:
            height = np.exp(np.interp(np.log(candidate.used), np.log(found.rates), np.log(candidate.cgf)))
            name = f"t used by {LABELS[candidate.name]}"
            traces.append(dots(name, [candidate.used], [height], colour, showlegend=False))
    x = axis("−t", log=True, nticks=6)
    y = axis("ln E exp(t (ℓ − Eℓ))", log=True, nticks=7)
    return figure(f"Cumulant generating functions of loss {loss}", traces, x, y, height=350)


def families_table(found: Families, with_sobolev: bool) -> Table:
    """Each family's bound on one loss, or why it gives none, above the Sobolev bound and the test risk."""

    def bound_row(label: str, value: float, exceeded: bool = False) -> list[str]:
        caveats = Flags(says_nothing=value >= found.cap, constant_exceeded=exceeded).words
        return [label, fmt.bound(value), "; ".join(caveats) or "conditional"]

    rows = [
        [LABELS[each.name], "–", each.objection] if each.objection else bound_row(LABELS[each.name], each.value)
        for each in found.candidates
    ]
    if with_sobolev:
        rows.append(bound_row("Sobolev", found.sobolev, found.sobolev_exceeded))
    rows.append(["Test risk", fmt.number(found.test_risk), "measured"])
    return _bounds_table(["This loss alone", "Bound", ""], rows)
