"""How a comparator makes a bound, and which is tightest where."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pacviz.bounds import comparators
from pacviz.bounds.gaps import Array
from pacviz.certificate.comparator_families import Families
from pacviz.common import formatting as fmt
from pacviz.common.flags import Flags
from pacviz.report.figures import style
from pacviz.report.figures.style import Figure, axis, dots, figure, line, rule, strands
from pacviz.report.tables import Table

LOOKS = {
    "mcallester": ("McAllester", style.AMBER), "catoni": ("Catoni", style.RED), "kl": ("kl, 2√n", style.BLUE),
    "kl_exact_upsilon": ("kl, exact Υ", style.SKY), "gaussian": ("Gaussian", style.GREEN),
    "poisson": ("Poisson", style.VIOLET), "gamma": ("Gamma", style.OLIVE), "laplace": ("Laplace", style.PINK),
}  # fmt: skip
AXES = {"n": "sample size n", "kl": "KL", "q": "empirical risk q"}
# Those that hold for every loss in [0, 1], as Poisson's does, and the Gaussian one with s = ½.
_CONTENDERS = ("mcallester", "catoni", "kl_exact_upsilon", "poisson", "gaussian")
_NONE_HELPS, _USEFUL = "all vacuous", 0.999  # a larger bound is shown as 1
_MAP_Q = (0, 0.001, 0.002, 0.005, 0.01, 0.02, 0.03, 0.05, 0.07, *(k / 20 for k in range(2, 21)))
_MAP_KL = (0, *(digit * 10**power / 10 for power in range(4) for digit in (1, 1.5, 2, 3, 5, 7)), 1000)


@dataclass(frozen=True)
class Scene:
    """The page's inputs. `t` is both the fixed t and Catoni's γ."""

    q: Array
    kl: Array
    n: Array
    delta: float
    form: str
    t: float
    deviation: float
    shape: float
    bounded: bool
    spread: bool

    def parameter(self, name: str) -> float | None:
        """Laplace's scale gives it the Gaussian's variance."""
        return {
            "catoni": self.t,
            "gaussian": self.deviation,
            "laplace": self.deviation / 2**0.5,
            "gamma": self.shape,
        }.get(name)

    def objection(self, name: str) -> str | None:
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
        return comparators.envelope(name, self.q, self.kl, self.n, self.delta, self.parameter(name), self.form)

    def steps(self, along: str) -> Array:
        """The range over which a chart varies one input."""
        return {
            "n": np.unique(np.geomspace(10, 1e7, 37).round()),
            "kl": np.geomspace(0.1, 1000, 37),
            "q": np.linspace(0.001, 1 if self.bounded else 3, 41),
        }[along]

    @cached_property
    def valid(self) -> list[str]:
        return [name for name in LOOKS if not self.objection(name)]


def _assumption(scene: Scene, name: str) -> str:
    if name in comparators.ON_UNIT_INTERVAL:
        return f"a loss in [0, 1], γ = {scene.t:g} fixed first" if name == "catoni" else "a loss in [0, 1]"
    meaning = comparators.FAMILIES[name].parameter
    return f"a sub-{LOOKS[name][0]} loss" + (f", {meaning} {scene.parameter(name):.2g}" if meaning else "")


def table(scene: Scene) -> Table:
    rows = [
        [label, fmt.bound(float(scene.bound(name))), _assumption(scene, name)]
        if name in scene.valid
        else [label, "–", str(scene.objection(name))]
        for name, (label, _) in LOOKS.items()
    ]
    muted = {index for index, name in enumerate(LOOKS) if name not in scene.valid}
    return Table(["Comparator", "Bound", "Assumes"], rows, words={2}, muted=muted)


def meeting(scene: Scene, name: str) -> Figure:
    """The comparator's curve rising to its budget. At a fixed t, Δ is the line's worth tq − Ψ_p(t)."""
    (label, colour), value, parameter = LOOKS[name], float(scene.bound(name)), scene.parameter(name)
    budget = float(comparators.budget_of(name, scene.form, scene.kl, scene.n, scene.delta))
    end = scene.q + 1.35 * (min(value, 1e12) - scene.q if value > scene.q + 1e-12 else 1e-3)
    family = comparators.FAMILIES["gaussian"] if name == "mcallester" else comparators.family_of(name)
    p = np.linspace(scene.q, min(end, family.top), 80)
    with np.errstate(all="ignore"):
        if scene.form == "fixed_t":
            curve = -scene.t * (p - scene.q) - family.cgf(-scene.t, p, 0.5 if name == "mcallester" else parameter)
        else:
            curve = comparators.comparator_of(name, parameter)(scene.q, p)
    side = "top left" if value - scene.q >= (p[-1] - scene.q) / 2 else "bottom right"
    text = {"mode": "markers+text", "text": [f" bound {fmt.bound(value)} "], "textposition": side, "cliponaxis": False}
    traces = [line(label, p, curve, colour, width=3.5), dots("bound", [value], [budget], colour, size=15) | text]
    shapes = [rule("y", budget, "budget", colour=style.INK, dash="dash", side="start"), style.current(min(value, end))]
    x, y = axis("true risk p", nticks=4), axis("Δ(q, p)", autorangeoptions={"include": [1.15 * budget]})
    return figure("The curve meets its budget", traces, x, y, height=310, shapes=shapes, showlegend=False)


def swept_axis(scene: Scene, along: str) -> tuple[style.Spec, list[style.Spec]]:
    """The x axis, and the mark of the current value if the axis can show it."""
    shapes = [style.current(now)] if (now := getattr(scene, along)) or along == "q" else []
    return axis(AXES[along]) if along == "q" else axis(AXES[along], log=True, dtick=1), shapes


def against(scene: Scene, along: str) -> Figure:
    steps = scene.steps(along)
    swept = replace(scene, **{along: steps})
    traces = [line(LOOKS[name][0], steps, swept.bound(name) - swept.q, LOOKS[name][1]) for name in scene.valid]
    if scene.form != "average":
        family = "kl" if "kl" in scene.valid else "gaussian"
        label = f"lower envelope, {LOOKS[family][0].split(',')[0]}<br>(not a bound)"
        traces.append(line(label, steps, swept.envelope(family) - swept.q, style.INK, dash="dot", width=2))
    x, shapes = swept_axis(scene, along)
    y, layout = axis("bound − q", log=True, nticks=6), {"hovermode": "x unified", "legend": {"x": 1.01}}
    return figure("How far each bound lies above q", traces, x, y, height=390, shapes=shapes, **layout)


def _contest(scene: Scene) -> Array:
    """The contenders' bounds, along a new first axis. The map and its headline both read this."""
    fair = replace(scene, deviation=0.5, form=comparators.FORMS[0])
    return np.array([fair.bound(name) for name in _CONTENDERS])


def tightest_here(scene: Scene) -> str:
    """What the map shows under its marker, as a sentence."""
    if scene.q > 1:
        return f"The map is for a loss in [0, 1], so q = {scene.q:g} lies **off it**."
    bounds, place = _contest(scene), f"At q = {scene.q:g} and KL = {scene.kl:g},"
    if bounds.min() > _USEFUL:
        return f"{place} the bounds are **{_NONE_HELPS}**: none is below {_USEFUL}."
    (first, best), (second, next_best) = (
        (LOOKS[_CONTENDERS[index]][0], fmt.bound(float(bounds[index]))) for index in bounds.argsort(kind="stable")[:2]
    )
    margin = f"at {next_best}" if next_best != best else "the same to three digits"
    return f"{place} the tightest is **{first}**: **{best}**. Next is {second}, {margin}."


def _listed_axis(title: str, steps: Array, ticks: list[float]) -> style.Spec:
    """Equal room for each step, since they start at 0 and span decades."""
    return axis(title, type="category", range=[-0.5, len(steps) - 0.5], tickvals=[f"{at:g}" for at in ticks])


def tightest(scene: Scene) -> Figure:
    """The marker has a cell of its own, so that the map is exact there."""
    on_map = scene.q <= 1
    q, kl = np.union1d(_MAP_Q, [scene.q] if on_map else []), np.union1d(_MAP_KL, [scene.kl])
    bounds = _contest(replace(scene, q=q[None], kl=kl[:, None]))
    winner = np.where(bounds.min(0) > _USEFUL, len(_CONTENDERS), bounds.argmin(0))
    looks = [*(LOOKS[name] for name in _CONTENDERS), (_NONE_HELPS, style.GREY)]
    scale = [[(index + edge) / len(looks), colour] for index, (_, colour) in enumerate(looks) for edge in (0, 1)]
    key = {"tickvals": list(range(len(looks))), "ticktext": [label for label, _ in looks]}
    cells = {
        "type": "heatmap", "name": "; ".join(f"{index} = {label}" for index, (label, _) in enumerate(looks)),
        "x": [f"{value:g}" for value in q], "y": [f"{value:g}" for value in kl], "z": winner.tolist(),
        "zmin": -0.5, "zmax": len(looks) - 0.5, "colorscale": scale, "colorbar": key | style.COLOUR_BAR,
        "hoverinfo": "x+y",
    }  # fmt: skip
    here = dots("now", [], [], "white", symbol="x", size=12, cliponaxis=False)
    here["marker"]["line"] = {"color": "black", "width": 1}
    if on_map:
        here |= {"x": [f"{scene.q:g}"], "y": [f"{scene.kl:g}"]}
    x, y = _listed_axis(AXES["q"], q, [0, 0.05, 0.5, 1]), _listed_axis("KL", kl, [0, 1, 10, 100, 1000])
    return figure(f"The tightest comparator at n = {scene.n:,}", [cells, here], x, y, height=380, showlegend=False)


def cumulants(found: Families, loss: str) -> Figure:
    largest = found.measured[np.argsort(found.measured[:, 0])[-20:]]
    traces = [strands(f"{loss}, probe", found.rates, largest, style.GREY)]
    for candidate in found.candidates:
        label, colour = LOOKS[candidate.name]
        dash = "dot" if candidate.objection else "solid"
        traces.append(line(label.split(",")[0], found.rates, candidate.cgf, colour, dash=dash))
        if not candidate.objection:
            height = np.exp(np.interp(np.log(candidate.used), np.log(found.rates), np.log(candidate.cgf)))
            traces.append(dots(f"t used by {label}", [candidate.used], [height], colour, showlegend=False))
    x, y = axis("−t", log=True, nticks=6), axis("ln E exp(t (ℓ − Eℓ))", log=True, nticks=7)
    return figure(f"Cumulant generating functions of loss {loss}", traces, x, y, height=350)


def families_table(found: Families, with_sobolev: bool) -> Table:
    def row(label: str, value: float, exceeded: bool = False) -> list[str]:
        return [label, fmt.bound(value), "; ".join(Flags(value >= found.cap, exceeded).words) or "conditional"]

    rows = [
        [LOOKS[c.name][0], "–", c.objection] if c.objection else row(LOOKS[c.name][0], c.value)
        for c in found.candidates
    ]
    if with_sobolev:
        rows.append(row("Sobolev", found.sobolev, found.sobolev_exceeded))
    rows.append(["Test risk", fmt.number(found.test_risk), "measured"])
    muted = {index for index, candidate in enumerate(found.candidates) if candidate.objection}
    return Table(["This loss alone", "Bound", ""], rows, words={2}, muted=muted)
