"""Solutions of the problems in problems/courses/, by code and methods that pacviz's guides do not share.

Each takes the problem's parameters, and gives evenly spread rows of the coordinates and then the fields.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from references import l_shape
from scipy import sparse
from scipy.integrate import solve_ivp
from scipy.interpolate import BarycentricInterpolator
from scipy.ndimage import gaussian_filter1d

from pacviz.common.model import Floats


def _midpoints(low: float, high: float, count: int) -> Floats:
    return low + (high - low) * (np.arange(count) + 0.5) / count


def _rows(first: Floats, second: Floats, *fields: Floats) -> Floats:
    return np.column_stack([each.ravel() for each in (*np.meshgrid(first, second, indexing="ij"), *fields)])


def _ode(rates: Callable[..., Any], start: list[float], end: float, method: str = "DOP853") -> Floats:
    t = _midpoints(0, end, 200_000)  # enough to see Robertson's first thousandth of a second
    return np.c_[t, solve_ivp(lambda _, y: rates(*y), (0, end), start, method, t, rtol=1e-12, atol=1e-18).y.T]


def _sir(end: float) -> Callable[..., Floats]:
    def solve(N: float, first: float, beta: float, gamma: float) -> Floats:
        return _ode(
            lambda s, i, _: [-beta * s * i / N, (beta * s / N - gamma) * i, gamma * i], [N - first, first, 0], end
        )

    return solve


def logistic(r: float, first: float) -> Floats:
    t = _midpoints(0, 30, 10_000)
    return np.c_[t, 1e9 / (1 + (1e9 / first - 1) * np.exp(-r * t))]


def robertson(k1: float, k2: float, k3: float) -> Floats:
    def rates(a: float, b: float, c: float) -> list[float]:
        return [k3 * b * c - k1 * a, k1 * a - k3 * b * c - k2 * b * b, k2 * b * b]

    return _ode(rates, [1, 0, 0], 100, "Radau")


def reactor(coolant: float) -> Floats:
    def rates(heat: float, amount: float) -> list[float]:
        reacting = 7.2e10 * np.exp(-8750 / heat) * amount
        return [350 - heat + 209 * reacting + 2.09 * (coolant - heat), 1 - amount - reacting]

    return _ode(rates, [324.5, 0.877], 10)


def competition(a: float, b: float) -> Floats:
    return _ode(lambda u, v: [u * (1 - u - a * v), 0.9 * v * (1 - v - b * u)], [0.5, 1e-4], 80)


def lorenz(rho: float, first: float) -> Floats:
    return _ode(lambda x, y, z: [10 * (y - x), x * (rho - z) - y, x * y - 8 / 3 * z], [first, 1, 1], 3)


def layer(eps: float) -> Floats:
    x = _midpoints(0, 1, 200_000)
    return np.c_[x, x - np.exp((x - 1) / eps)]


def fisher_front(D: float, r: float, size: int = 2_048, steps: int = 10_000) -> Floats:
    """By Strang splitting: a Gaussian kernel diffuses, and the reaction has a closed form.

    A cosine series would spread its rounding ahead of the front, where it grows by e^20.
    """
    x = _midpoints(0, 1, size)
    dt = 20 / steps
    u = np.exp(-100 * x**2)
    columns = []
    for step in range(1, steps + 1):
        u = gaussian_filter1d(u, np.sqrt(D * dt) * size, truncate=9)
        u = gaussian_filter1d(u / (u + (1 - u) * np.exp(-r * dt)), np.sqrt(D * dt) * size, truncate=9)
        if step % 100 == 50:
            columns.append(u[4::8])
    return _rows(x[4::8], np.linspace(0, 20, steps + 1)[50::100], np.array(columns).T)


def kuramoto(size: int = 256) -> Floats:
    """By a Fourier series in x, and an eighth-order Runge-Kutta method."""
    x = np.linspace(0, 2 * np.pi, size, endpoint=False)
    k = np.arange(size // 2 + 1)
    growth = 100 / 16**2 * k**2 - 100 / 16**4 * k**4

    def rates(_: float, u: Floats) -> Floats:
        return np.fft.irfft(growth * np.fft.rfft(u) - 100 / 32 * 1j * k * np.fft.rfft(u * u))

    t = _midpoints(0, 1, 200)
    return _rows(x, t, solve_ivp(rates, (0, 1), np.cos(x) * (1 + np.sin(x)), "DOP853", t, rtol=1e-11, atol=1e-13).y)


def burgers(nu: float) -> Floats:
    """By Cole and Hopf's formula, with the trapezoidal rule."""
    x = _midpoints(-1, 1, 2_000)
    times = _midpoints(0, 1, 25)
    z = np.linspace(-12, 12, 961)
    columns = []
    for t in times:
        y = x[:, None] - np.sqrt(4 * nu * t) * z
        exponent = -np.cos(np.pi * y) / (2 * np.pi * nu) - z**2
        kernel = np.exp(exponent - exponent.max(1, keepdims=True))
        columns.append(-(np.sin(np.pi * y) * kernel).sum(1) / kernel.sum(1))
    return _rows(x, times, np.array(columns).T)


def cavity(Re: float, a: float, size: int = 40) -> Floats:
    """The velocities, by Chebyshev collocation of the stream function and the vorticity, and Picard's iteration."""
    line = (1 - np.cos(np.pi * np.arange(size + 1) / size)) / 2
    basis = BarycentricInterpolator(line, np.eye(size + 1))
    slope = basis.derivative(line)
    # The stream function is x(1 − x)·y(1 − y)·q, where q is 0 at the walls but for the lid's −a.
    bubble = np.diag(line * (1 - line))
    powers = [np.linalg.matrix_power(slope, order) for order in range(5)]
    d = [
        bubble @ powers[n] + n * np.diag(1 - 2 * line) @ powers[max(n - 1, 0)] - n * (n - 1) * powers[max(n - 2, 0)]
        for n in range(5)
    ]

    def along(in_x: int, in_y: int) -> Floats:
        return np.kron(d[in_x], d[in_y])

    x, y = _rows(line, line).T
    is_wall = (x * (1 - x) * y * (1 - y)) == 0
    at_walls = np.where((y == 1) & (x * (1 - x) > 0), -a, 0.0)
    viscous = (along(4, 0) + 2 * along(2, 2) + along(0, 4)) / Re
    q = np.zeros(len(x))
    for _ in range(25):
        u, v = along(0, 1) @ q, -along(1, 0) @ q
        matrix = sparse.diags(u) @ (along(3, 0) + along(1, 2)) + sparse.diags(v) @ (along(2, 1) + along(0, 3)) - viscous
        matrix[is_wall] = np.eye(len(x))[is_wall]
        q = np.linalg.solve(matrix, at_walls)
    even = _midpoints(0, 1, 100)
    velocities = [
        basis(even) @ each.reshape(size + 1, -1) @ basis(even).T for each in (along(0, 1) @ q, -along(1, 0) @ q)
    ]
    return _rows(even, even, *velocities)


REFERENCES: dict[str, Callable[..., Floats]] = {
    "sir": _sir(150),
    "sir-fractions": _sir(60),
    "logistic": logistic,
    "robertson": robertson,
    "reactor": reactor,
    "competition": competition,
    "lorenz": lorenz,
    "layer": layer,
    "fisher-front": fisher_front,
    "kuramoto": kuramoto,
    "burgers": burgers,
    "cavity": cavity,
    "poisson-l-shape": l_shape,
}
