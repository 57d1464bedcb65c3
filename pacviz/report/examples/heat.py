"""What physics buys, in a model that is linear in its weights, so that every distribution is Gaussian.

The temperature is a weighted sum of cosines of x and t. The prior on the weights is conditioned on the heat equation
at some points, which uses no observation. The posterior is conditioned on the observations too. Its bound is
Catoni's form, as in `bounds.catoni`, for the data loss alone.
"""

import math
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from pacviz.bounds.catoni import SHARE_MENU
from pacviz.common import formatting as fmt
from pacviz.common.flags import Flags
from pacviz.common.model import Floats
from pacviz.report.examples.protocol import Example
from pacviz.report.figures import style
from pacviz.report.figures.style import Chart, axis, dots, figure, line

PHYSICS_POINTS = (0, 10, 30, 50, 100, 200, 300, 1000)
OBSERVATIONS = (100, 300, 1000, 3000)
NOISE = 0.02
CAP = 0.01
DELTA = 0.05
_DIFFUSIVITY = 0.02
_TOLERANCE = 0.01  # the residual that a physics point allows, as a standard deviation
_TEST_POINTS = 2000

# The cosines span a larger square than the domain, since each is flat at that square's edges.
_MARGIN = 0.25
_ALONG_X, _ALONG_T = np.indices((24, 12)).reshape(2, -1) * np.pi / (1 + 2 * _MARGIN)  # wavenumbers
_AMPLITUDES = np.exp(-((0.15 * _ALONG_X) ** 2 + (0.25 * _ALONG_T) ** 2) / 4)  # Smooth functions are likelier.
_AMPLITUDES *= 2 / np.linalg.norm(_AMPLITUDES)
_WEIGHTS = len(_AMPLITUDES)

# The trapezoidal rule for a standard normal. Gauss-Hermite nodes would be too sparse for the cap's kink.
_NODES = np.linspace(-6, 6, 97)
_MASSES = np.exp(-(_NODES**2) / 2) / np.exp(-(_NODES**2) / 2).sum()


def features(points: Floats) -> Floats:
    """Each weight's function, at rows of (x, t)."""
    x, t = (points + _MARGIN).T[..., None]
    return _AMPLITUDES * np.cos(_ALONG_X * x) * np.cos(_ALONG_T * t)


def residuals(points: Floats) -> Floats:
    """Each of those functions' u_t − α·u_xx."""
    x, t = (points + _MARGIN).T[..., None]
    in_time = _DIFFUSIVITY * _ALONG_X**2 * np.cos(_ALONG_T * t) - _ALONG_T * np.sin(_ALONG_T * t)
    return _AMPLITUDES * np.cos(_ALONG_X * x) * in_time


def _physics_points(count: int) -> Floats:
    return np.random.default_rng(0).random((count, 2))


@cache
def measured(count: int, seed: int = 1) -> tuple[Floats, Floats]:
    """The features at random places, and noisy temperatures there. A smaller sample is the start of a larger."""
    points = np.random.default_rng(seed).random((count, 2))
    x, t = points.T
    modes = (np.exp(-_DIFFUSIVITY * k**2 * t) * np.sin(k * x) * size for k, size in ((np.pi, 1), (3 * np.pi, 0.5)))
    return features(points), sum(modes) + np.random.default_rng([seed, 1]).normal(0, NOISE, count)


@cache
def prior_precision(physics_points: int) -> Floats:
    """The inverse covariance of the weights. Their mean is 0."""
    rows = residuals(_physics_points(physics_points)) / _TOLERANCE
    return np.eye(_WEIGHTS) + rows.T @ rows


class Learnt(NamedTuple):
    kl: float
    bound: float
    test_risk: float


@cache
def learnt(physics_points: int, observations: int) -> Learnt:
    """What the posterior pays and achieves."""
    rows, labels = measured(observations)
    prior = prior_precision(physics_points)
    precision = prior + rows.T @ rows / NOISE**2
    covariance = np.linalg.inv(precision)
    mean = covariance @ rows.T @ labels / NOISE**2
    narrowing = np.linalg.slogdet(precision)[1] - np.linalg.slogdet(prior)[1]
    kl = ((prior * covariance).sum() - _WEIGHTS + mean @ prior @ mean + narrowing) / 2

    def capped_losses(rows: Floats, labels: Floats) -> Floats:
        """By point and quadrature node. Under the posterior, each point's prediction is Gaussian."""
        deviations = np.sqrt(((rows @ covariance) * rows).sum(1))
        return np.minimum(((rows @ mean - labels)[:, None] + deviations[:, None] * _NODES) ** 2, CAP)

    losses = capped_losses(rows, labels)
    price = kl + math.log(len(SHARE_MENU) / DELTA)
    bounds = [
        (price - (np.log1p(-share * losses / CAP) @ _MASSES).sum()) / (share * observations / CAP)
        for share in SHARE_MENU
    ]
    test_risk = (capped_losses(*measured(_TEST_POINTS, seed=2)) @ _MASSES).mean()
    return Learnt(float(kl), float(min(bounds)), float(test_risk))


def prior_draw(physics_points: int) -> Floats:
    """Weights drawn from the prior. It is always the same draw, corrected at more and more points."""
    random = np.random.default_rng(5)
    unconditioned = random.normal(size=_WEIGHTS)
    rows = residuals(_physics_points(physics_points)) / _TOLERANCE
    allowed = rows.T @ random.normal(size=physics_points)
    return np.linalg.solve(prior_precision(physics_points), unconditioned + allowed)


@cache
def _picture_of_draw(physics_points: int) -> Chart:
    weights = prior_draw(physics_points)
    steps = np.linspace(0, 1, 41)
    grid = np.stack(np.meshgrid(steps, steps, indexing="ij"), axis=-1).reshape(-1, 2)
    temperatures = (features(grid) @ weights).reshape(len(steps), -1)
    field = {"type": "heatmap", "name": "u", "x": steps.tolist(), "y": steps.tolist(), "z": style.packed(temperatures)}
    look = {"zmid": 0, "zsmooth": "best", "colorscale": style.DIVERGING, "colorbar": style.COLOUR_BAR}
    x, t = _physics_points(physics_points).round(3).T
    traces = [field | look, dots("physics points", t, x, "black", size=4 if physics_points <= 100 else 2)]
    axes = [axis(title, range=[0, 1]) for title in ("time t", "place x")]
    residual = fmt.number(np.sqrt(np.mean((residuals(grid) @ weights) ** 2)), 2)
    return Chart(
        figure("A draw from the prior", traces, *axes, height=270, showlegend=False),
        f"Its typical residual is {residual}, and a solution's is 0. Dots are physics points.",
    )


def _with_flag(bound: float) -> str:
    return Flags(says_nothing=bound >= CAP).worded(fmt.bound(bound))


@dataclass(frozen=True)
class Heat(Example):
    physics_points: int = 100
    observations: int = 300

    title = "What physics buys"
    formula = (
        rf"\begin{{aligned}} \text{{equation:}} &\quad u_t = {_DIFFUSIVITY}\,u_{{xx}} \\[4pt] \text{{bound:}} &\quad "
        r"\text{risk} \le \frac{1}{\lambda} \left( \mathbb{E}_\rho \sum_{\text{observations}} "
        r"-\ln\left(1 - \frac{\lambda\,\ell}{m_d}\right) + \mathrm{KL} + "
        rf"\ln\frac{{{len(SHARE_MENU)}}}{{\delta}} \right) \end{{aligned}}"
    )
    explanation = (
        f"The model is a sum of {_WEIGHTS} cosines with Gaussian weights. Its prior is told the heat equation at the "
        f"physics points, and nothing of the initial state. The posterior ρ also sees temperatures with noise of "
        f"{NOISE}. The loss ℓ is the squared error of a prediction, where anything above {CAP} counts as {CAP}. "
        f"The bound takes the best of {len(SHARE_MENU)} values of λ, and δ is {DELTA}."
    )
    quantities = {"kl": "{:.0f}".format, "value": _with_flag, "test_risk": partial(fmt.number, digits=2)}

    @property
    def kl(self) -> float:
        return learnt(self.physics_points, self.observations).kl

    @property
    def value(self) -> float:
        return learnt(self.physics_points, self.observations).bound

    @property
    def test_risk(self) -> float:
        return learnt(self.physics_points, self.observations).test_risk

    def sentence(self) -> str:
        nothing = " That **says nothing**, since no loss is above the cap." if self.value >= CAP else ""
        return (
            f"With {self.physics_points:,} physics points, learning costs **KL = {self.quoted('kl')}**, and the risk "
            f"is at most **{fmt.bound(self.value)}** with probability {fmt.confidence(DELTA)}.{nothing}"
        )

    def charts(self) -> list[Chart]:
        kl, bound, test_risk = zip(*(learnt(count, self.observations) for count in PHYSICS_POINTS), strict=True)
        counts = [f"{count:,}" for count in PHYSICS_POINTS]
        now = {"x": [f"{self.physics_points:,}"], "showlegend": False}
        costs = [line("KL", [], kl, style.PINK) | {"x": counts}, dots("now", [], [self.kl], style.PINK) | now]
        risks = [
            line("bound", [], bound, style.GREEN) | {"x": counts},
            line("test risk", [], test_risk, style.INK, dash="dot", width=2) | {"x": counts},
            dots("now", [], [self.value], style.GREEN) | now,
        ]
        x = axis("physics points", type="category")
        return [
            _picture_of_draw(self.physics_points),
            Chart(
                figure("The price of learning", costs, x, axis("KL", rangemode="tozero"), height=270),
                "How far the observations move the posterior from the prior.",
            ),
            Chart(
                figure("The bound", risks, x, axis("risk", rangemode="tozero"), height=270),
                "The observations are the same all along the curve.",
            ),
        ]
