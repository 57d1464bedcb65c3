"""A small residual with a large error.

u = sin 6t solves u′ = k(u − sin 6t) + 6 cos 6t from u(0) = 0. Adding ε(e^{kt} − 1)/k keeps the initial value, and
leaves the residual ε at every t. By Grönwall's inequality, no residual of at most ε can cause a larger error.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import exprel

from pacviz.common import formatting as fmt
from pacviz.common.model import Floats
from pacviz.report.examples.protocol import Example
from pacviz.report.figures import style
from pacviz.report.figures.style import Chart, axis, dots, figure, line

RATES = (-10, -5, -2, 0, 2, 4, 6, 7, 8, 9, 10, 11)
_RESIDUAL = 1e-3


def drift(growth: Floats | float, t: Floats | float) -> Floats:
    """The error at time t."""
    return _RESIDUAL * t * exprel(growth * t)


@dataclass(frozen=True)
class Unstable(Example):
    growth: int = 10

    title = "Small residual, large error"
    formula = (
        r"\begin{aligned} \text{equation:} &\quad u' = k\,(u - \sin 6t) + 6 \cos 6t, \qquad u(0) = 0 \\[4pt] "
        r"\text{error:} &\quad e' = k\,e + r, \qquad e(t) = r\,\frac{\exp(kt) - 1}{k} \end{aligned}"
    )
    explanation = (
        "The exact solution is sin 6t, whatever k is. The approximation stands for a trained network: it starts at the "
        "right value, and has the same residual r at every time. A loss sees only r. How much error r causes depends "
        "on the equation, so the error needs an estimate or a proof of its own."
    )
    quantities = dict.fromkeys(("residual", "loss", "error"), partial(fmt.number, digits=2))
    residual = _RESIDUAL
    loss = _RESIDUAL**2

    @property
    def error(self) -> float:
        """The largest error, which is the last."""
        return float(drift(self.growth, 1.0))

    def sentence(self) -> str:
        return (
            f"The residual is **{self.quoted('residual')}** everywhere. At k = {self.growth} the error reaches "
            f"**{self.quoted('error')}**, which is {fmt.number(self.error / self.residual, 2)} times that."
        )

    def charts(self) -> list[Chart]:
        t = np.linspace(0, 1, 121)
        curves = [
            line("approximation", t, np.sin(6 * t) + drift(self.growth, t), style.BLUE, width=3.5),
            line("exact", t, np.sin(6 * t), style.INK, dash="dash", width=1.5),
        ]
        rates = np.arange(RATES[0], RATES[-1] + 1.0)
        sizes = [
            line("largest error", rates, drift(rates, 1.0), style.BLUE),
            line("residual", rates, np.full(len(rates), self.residual), style.RED),
            dots("now", [self.growth], [self.error], style.BLUE, showlegend=False),
        ]
        size = axis("size", log=True, dtick=1)
        now = [style.current(self.growth)]
        return [
            Chart(
                figure("The approximation", curves, axis("time t"), axis("u"), height=270),
                "The gap between the curves is the error.",
            ),
            Chart(
                figure("Error and residual", sizes, axis("growth rate k"), size, height=270, shapes=now),
                "Training and the bounds on the risk see only the residual.",
            ),
        ]
