"""What a proof adds to a sample: a network that jumps off the solution too quickly for random points to notice."""

from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from pacviz.accuracy.circuit import Circuit, Dense, Formula
from pacviz.accuracy.enclosing import Enclosure, enclose
from pacviz.common import formatting as fmt
from pacviz.common.model import Floats
from pacviz.problems.reader import read_problem
from pacviz.report.examples.protocol import Example
from pacviz.report.figures import style
from pacviz.report.figures.style import Chart, axis, dots, figure, line, rule

SAMPLE_SIZES = (10, 30, 100, 300, 1000, 3000, 10_000, 30_000, 100_000)
WIDTHS = (1e-6, 1e-5, 1e-4, 1e-3, 0.01, 0.1)
_DELTA = 0.05
_JUMP_AT = 0.6
_MOST_DOTS = 300
_PROBLEM = """
[domain]
t = [0, 1]

[equations]
p = "u_t = 6*cos(6*t)"
ic = "u(0) = 0"
"""


def _network(width: float) -> Circuit:
    """1.001 sin 6t, plus a step of height ½ from one steep tanh unit."""
    return Circuit([
        Dense((0,), np.array([[6.0]]), np.zeros(1)),
        Formula((1,), "sin(a)"),
        Dense((0,), np.array([[1 / width]]), np.array([-_JUMP_AT / width])),
        Formula((3,), "tanh(a)"),
        Dense((2, 4), np.array([[1.001, 0.25]]), np.array([0.25])),
    ])  # fmt: skip


def _residual_size(width: float, t: Floats) -> Floats:
    return abs(_network(width).jets([(1,)], t[:, None])[(1,)][0] - 6 * np.cos(6 * t))


@cache
def _sample(width: float) -> tuple[Floats, Floats]:
    """Random times, and the size of the residual at each. A smaller sample is the first few."""
    times = np.random.default_rng(0).random(SAMPLE_SIZES[-1])
    return times, _residual_size(width, times)


@cache
def _proof(width: float) -> Enclosure:
    return enclose(read_problem(_PROBLEM).losses["p"], _network(width))


@dataclass(frozen=True)
class Spike(Example):
    sampled: int = 1000
    jump_width: float = 1e-5

    title = "Sample and proof"
    formula = r"\text{equation:} \quad u' = 6 \cos 6t, \qquad u(0) = 0"
    explanation = (
        "A sample can show that large residuals are rare, but not how large they are. So a bound from a sample counts "
        "each loss only up to a cap, and may fail with a small chance δ. A proof covers the whole interval with "
        "patches, and bounds the network's formula on each. It needs neither cap nor δ, but its cost grows steeply "
        "with the number of coordinates."
    )
    quantities = {
        "worst_seen": partial(fmt.number, digits=2),
        "worst": fmt.bound,
        "share_above": partial(fmt.percent, up=True),
        "confidence": lambda share: fmt.confidence(round(1 - share, 14)),
    }
    confidence = 1 - _DELTA

    @property
    def worst_seen(self) -> float:
        return float(_sample(self.jump_width)[1][: self.sampled].max())

    @property
    def worst(self) -> float:
        """Proved: no residual is larger."""
        return _proof(self.jump_width).worst

    @property
    def share_above(self) -> float:
        """With probability 1 − δ, the residual passes `worst_seen` on no more of the interval than this.

        All n points miss a share s with the chance (1 − s)ⁿ.
        """
        return 1 - _DELTA ** (1 / self.sampled)

    def sentence(self) -> str:
        return (
            f"The largest residual at {self.sampled:,} random points is **{self.quoted('worst_seen')}**. "
            f"At every point, it is proved to be at most **{self.quoted('worst')}**."
        )

    def charts(self) -> list[Chart]:
        near_jump = np.clip(_JUMP_AT + self.jump_width * np.linspace(-12, 12, 49), 0, 1)
        t = np.union1d(np.linspace(0, 1, 151), near_jump)
        curves = [
            line("network", t, _network(self.jump_width).jets([(0,)], t[:, None])[(0,)][0], style.BLUE, width=3.5),
            line("exact", t, np.sin(6 * t), style.INK, dash="dash", width=1.5),
        ]
        times, sizes = (each[: self.sampled] for each in _sample(self.jump_width))
        drawn = np.append(np.arange(min(self.sampled, _MOST_DOTS)), sizes.argmax())
        residuals = [
            line("residual", t, _residual_size(self.jump_width, t), style.RED, width=1.5),
            dots("sampled", times[drawn], sizes[drawn], style.INK, size=4),
        ]
        proved = [rule("y", self.worst, "proved ceiling", colour=style.GREEN, dash="dash", side="start")]
        size = axis("size of the residual", log=True, range=[-4, 7], dtick=2)
        some = f" Of the dots, the first {_MOST_DOTS} and the largest are drawn." if self.sampled > _MOST_DOTS else ""
        return [
            Chart(
                figure("The network", curves, axis("time t"), axis("u"), height=270),
                "The gap between the curves is the error.",
            ),
            Chart(
                figure("Its residual", residuals, axis("time t"), size, height=270, shapes=proved),
                f"A sample sees only the dots.{some}",
            ),
        ]
