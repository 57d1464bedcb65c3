"""Solutions of the gallery's problems that have no formula, by methods that share nothing with the network.

Each gives rows of the coordinates and then the fields, spread evenly over the domain.
"""

import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.integrate import solve_ivp
from scipy.io import loadmat
from scipy.sparse.linalg import spsolve

from pacviz.common.model import Floats


def lotka_volterra() -> Floats:
    """By an eighth-order Runge-Kutta method."""

    def rate(_: float, state: Floats) -> list[float]:
        u, v = state
        return [1.5 * u - u * v, u * v - 3 * v]

    t = np.linspace(0, 6, 2_001)
    return np.c_[t, solve_ivp(rate, (0, 6), [2, 1], "DOP853", t, rtol=1e-12, atol=1e-12).y.T]


def l_shape(cells: int = 512) -> Floats:
    """By five-point differences, kept on a grid of 128 cells a side."""
    line = np.linspace(-1, 1, cells + 1)[1:-1]
    x, y = (axis.ravel() for axis in np.meshgrid(line, line))
    inside = np.flatnonzero((x < 0) | (y < 0))
    second_difference = sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (len(line), len(line))) * (cells / 2) ** 2
    laplacian = sparse.kronsum(second_difference, second_difference, "csr")[inside][:, inside]
    u = spsolve(laplacian.tocsc(), np.ones(len(inside)))
    rows = np.c_[x[inside], y[inside], u]
    on_coarse_grid = (rows[:, :2] * 64 % 1 == 0).all(1)
    return rows[on_coarse_grid]


def allen_cahn(size: int = 4_096, steps: int = 2_000) -> Floats:
    """By Strang splitting: a Fourier series diffuses exactly, and the reaction has a closed form."""
    x = np.linspace(-1, 1, size, endpoint=False)
    dt = 1 / steps
    half_step = np.exp(-1e-4 * (np.pi * np.arange(size // 2 + 1)) ** 2 * dt / 2)
    u = x**2 * np.cos(np.pi * x)
    rows = []
    for step in range(steps + 1):
        if step % (steps // 100) == 0:
            rows.append(np.c_[x, np.full(size, step * dt), u][:: size // 512])
        u = np.fft.irfft(half_step * np.fft.rfft(u))
        u = u / np.sqrt(u**2 + (1 - u**2) * np.exp(-10 * dt))
        u = np.fft.irfft(half_step * np.fft.rfft(u))
    return np.concatenate(rows)


def burgers() -> Floats:
    """From burgers_shock.mat of maziarraissi/PINNs, in the folder that PACVIZ_TEST_DATA names."""
    published = loadmat(Path(os.environ["PACVIZ_TEST_DATA"], "burgers_shock.mat"))
    x, t = np.meshgrid(published["x"], published["t"], indexing="ij")
    return np.c_[x.ravel(), t.ravel(), published["usol"].ravel()]


REFERENCES: dict[str, Callable[[], Floats]] = {
    "lotka-volterra": lotka_volterra,
    "poisson-l-shape": l_shape,
    "allen-cahn": allen_cahn,
    "burgers": burgers,
}
