"""Each comparator's bound against the lower envelope for the losses that it assumes."""

import numpy as np

from pacviz.bounds.comparators import ON_UNIT_INTERVAL
from pacviz.bounds.gaps import Array
from pacviz.common import formatting as fmt
from pacviz.report.figures import style
from pacviz.report.figures.comparators import COLOURS, LABELS, Scene, swept_axis
from pacviz.report.figures.style import Chart, axis, figure, line

_DIGITS = 6  # so that a bound that is its envelope, but for rounding, reads as 1×
_RANGE = [-0.02, 0.61]  # in decades: up to 4, since Catoni's ratio has no limit and would flatten the others


def excess(scene: Scene, name: str) -> Array:
    """The bound's gap over its envelope's. It is NaN where that has none, as at q = 1 for a loss in [0, 1]."""
    least = scene.envelope(name) - scene.q
    with np.errstate(all="ignore"):
        return np.where(least > 0, np.round((scene.bound(name) - scene.q) / least, _DIGITS), np.nan)


def _best(scene: Scene) -> str:
    return "the Cramér bound" if scene.form == "average" else "the lower envelope"


def verdict(scene: Scene) -> str:
    """A sentence on how near the valid comparators come to the best possible, with ** for emphasis."""
    all_ratios = {name: float(excess(scene, name)) for name in scene.valid}
    ratios = {name: ratio for name, ratio in all_ratios.items() if np.isfinite(ratio)}
    if not ratios:
        return f"Here {_best(scene)} has **no gap** to compare with."
    nearest = min(ratios, key=lambda name: ratios[name])
    furthest = max(ratios, key=lambda name: ratios[name])
    least = fmt.ratio(ratios[nearest])
    most = fmt.ratio(ratios[furthest])
    if least == most:
        return f"Every gap here is **{least}** that of {_best(scene)}."
    return (
        f"The gaps are **{least}** ({LABELS[nearest]}) to **{most}** ({LABELS[furthest]}) that of {_best(scene)}, "
        "which no comparator can beat."
    )


def distances(scene: Scene, along: str) -> Chart:
    """Each valid comparator's `excess`, over the range of the input `along`: "n", "kl" or "q"."""
    steps, swept = scene.along(along)
    traces = []
    for name in scene.valid:
        dash = "solid" if name in ON_UNIT_INTERVAL else "dash"
        traces.append(line(LABELS[name], steps, excess(swept, name), COLOURS[name], dash=dash))
    floor = "Cramér" if scene.form == "average" else "envelope"
    traces.append(line(floor, steps, np.ones(len(steps)), style.INK, dash="dot", width=2))
    x, shapes = swept_axis(scene, along)
    y = axis("gap ÷ the least possible", log=True, range=_RANGE, nticks=6)
    drawn = figure("Distance from the best possible", traces, x, y, height=370, shapes=shapes, hovermode="x unified")
    caveat = "" if scene.form == "average" else ", which is not a bound"
    reading = (
        f"A gap is bound − q, and 1 is {_best(scene)}{caveat}. "
        "Solid curves share that for a loss in [0, 1]; a dashed one has its own family's."
    )
    return Chart(drawn, reading)


def explanation(scene: Scene) -> str:
    """A paragraph on what the best possible means in this form of the bound."""
    if scene.form == "average":
        return (
            "In the average case a family's Cramér function pays nothing beyond KL. So it is itself a bound, and no "
            "convex comparator gives a lower one for that family."
        )
    price = (
        "A fixed t pays nothing extra, and so touches the envelope where that t happens to be best."
        if scene.form == "fixed_t"
        else "The Cramér comparators, which are kl and the dashed ones, exceed it only by the price of adapting "
        "to every q. Catoni's avoids that price, and touches it where its γ happens to be best."
    )
    return (
        "The envelope is not a bound, and guarantees nothing. It gives a family's Cramér function the budget "
        f"(KL + ln(1/δ))/n, and no convex comparator can go below it for that family. {price}"
    )
