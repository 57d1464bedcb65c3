"""A physics-informed network, small enough to train while the page is drawn.

It is u(t) = Σ a·tanh(w·t + b), and it learns a damped spring's motion from the equation alone.
"""

from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from pacviz.common import formatting as fmt
from pacviz.common.model import Floats
from pacviz.report.examples.protocol import Example
from pacviz.report.figures import style
from pacviz.report.figures.style import Chart, axis, dots, figure, line

STEPS = (0, 1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 30)
_UNITS = 12
_POINTS = np.sort(np.random.default_rng(0).uniform(0, 8, 60))  # where training checks the equation
_TIMES = np.linspace(0, 8, 161)
_FREQUENCY = np.sqrt(2 - 0.25**2)
_SOLUTION = np.exp(-0.25 * _TIMES) * (np.cos(_FREQUENCY * _TIMES) + 0.25 / _FREQUENCY * np.sin(_FREQUENCY * _TIMES))
_IMAGINARY_STEP = 1e-30


def _network(weights: Floats, t: Floats) -> list[Floats]:
    """u, u′ and u″ at the times t. The weights lie along the last axis."""
    a, w, b = np.split(weights[..., None, :], 3, axis=-1)
    unit = np.tanh(w * t[:, None] + b)
    slope = 1 - unit**2
    return [(a * derivative).sum(-1) for derivative in (unit, w * slope, -2 * w**2 * unit * slope)]


def _residual(weights: Floats, t: Floats) -> Floats:
    u, speed, acceleration = _network(weights, t)
    return acceleration + 0.5 * speed + 2 * u


def _misfits(weights: Floats) -> Floats:
    """Numbers whose squares add up to the loss: one for each point, and then the two initial conditions'."""
    u, speed, _ = _network(weights, np.zeros(1))
    return np.concatenate([_residual(weights, _POINTS) / np.sqrt(len(_POINTS)), u - 1, speed], axis=-1)


@cache
def _training(drop_start: bool) -> Floats:
    """The weights before each damped Gauss-Newton step, and after the last."""
    used = slice(len(_POINTS) if drop_start else None)
    random = np.random.default_rng(1)
    slopes = random.uniform(0.5, 1, _UNITS)
    weights = np.concatenate([random.normal(0, 0.3, _UNITS), slopes, -slopes * np.linspace(0, 8, _UNITS)])
    identity = np.eye(len(weights))
    damping = 10.0
    history = [weights]
    for _ in range(STEPS[-1]):
        misfits = _misfits(weights)[used]
        # An imaginary step differentiates without the cancellation of a finite difference.
        jacobian = _misfits(weights + 1j * _IMAGINARY_STEP * identity)[:, used].imag / _IMAGINARY_STEP
        tried = weights - np.linalg.solve(jacobian @ jacobian.T + damping * identity, jacobian @ misfits)
        if np.linalg.norm(_misfits(tried)[used]) < np.linalg.norm(misfits):
            weights = tried
            damping = max(damping / 2, 1e-6)
        else:
            damping *= 4
        history.append(weights)
    return np.array(history)


@dataclass(frozen=True)
class Learning(Example):
    steps: int = 20
    drop_start: bool = False

    title = "A network that learns"
    formula = (
        r"\begin{aligned} \text{equation:} &\quad u'' + 0.5\,u' + 2u = 0, \qquad u(0) = 1, \qquad u'(0) = 0 \\[4pt] "
        r"\text{residual:} &\quad r(t) = u_\theta'' + 0.5\,u_\theta' + 2u_\theta \\[4pt] "
        r"\text{loss:} &\quad \frac{1}{n} \sum_j r(t_j)^2 + (u_\theta(0) - 1)^2 + u_\theta'(0)^2 \end{aligned}"
    )
    explanation = (
        f"A physics-informed neural network (PINN) is a function with adjustable weights θ, here {3 * _UNITS} of them. "
        "Put it into the equation, and what is left over is the residual. Each equation or condition gives one loss, "
        "its mean squared residual, and training lowers their sum. The exact solution is drawn only for comparison."
    )
    quantities = dict.fromkeys(("loss", "error"), partial(fmt.number, digits=2))

    @property
    def _weights(self) -> Floats:
        return _training(self.drop_start)[self.steps]

    def _losses(self) -> dict[str, Floats]:
        """Each loss that is trained on, at every step."""
        squares = _misfits(_training(self.drop_start)) ** 2
        equation = {"equation": squares[:, :-2].sum(1)}
        return equation if self.drop_start else equation | {"initial conditions": squares[:, -2:].sum(1)}

    @property
    def loss(self) -> float:
        return float(sum(curve[self.steps] for curve in self._losses().values()))

    @property
    def error(self) -> float:
        """The largest distance from the exact solution."""
        return float(abs(_network(self._weights, _TIMES)[0] - _SOLUTION).max())

    def sentence(self) -> str:
        without = " on the equation alone" if self.drop_start else ""
        return (
            f"After {fmt.counted(self.steps, 'training step')}{without}, the loss is **{self.quoted('loss')}** and "
            f"the largest error is **{self.quoted('error')}**."
        )

    def charts(self) -> list[Chart]:
        curves = [
            line("network", _TIMES, _network(self._weights, _TIMES)[0], style.BLUE, width=3.5),
            line("exact", _TIMES, _SOLUTION, style.INK, dash="dash", width=1.5),
        ]
        residuals = [
            line("residual", _TIMES, _residual(self._weights, _TIMES), style.RED),
            dots("training points", _POINTS, _residual(self._weights, _POINTS), style.INK, size=5),
        ]
        losses = [
            line(name, range(len(curve)), curve, colour)
            for (name, curve), colour in zip(self._losses().items(), (style.RED, style.AMBER), strict=False)
        ]
        time = axis("time t")
        same_scale = axis("residual r", autorangeoptions={"include": [-1, 1]})
        falling = axis("loss", log=True, nticks=6)
        now = [style.current(self.steps)]
        return [
            Chart(figure("The network", curves, time, axis("position u"), height=270), "A mass on a damped spring."),
            Chart(
                figure("Its residual", residuals, time, same_scale, height=270),
                "It is 0 wherever the network obeys the equation.",
            ),
            Chart(
                figure("Its losses", losses, axis("training step"), falling, height=270, shapes=now, showlegend=True),
                "Each is a mean squared residual.",
            ),
        ]
