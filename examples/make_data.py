"""Writes the examples' reference data, by methods that share nothing with the network: python examples/make_data.py"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.integrate import solve_ivp
from scipy.special import roots_hermite, softmax

ROWS = 3_000


def heat(x: np.ndarray, t: np.ndarray) -> np.ndarray:
    """Two decaying sine modes."""
    modes = {np.pi / 0.04: 50, 3 * np.pi / 0.04: 15}
    return 1000 + np.sum([size * np.sin(k * x) * np.exp(-1.2e-5 * k**2 * t) for k, size in modes.items()], axis=0)


def burgers(x: np.ndarray, t: np.ndarray) -> np.ndarray:
    """The Cole-Hopf transform, by Gauss-Hermite quadrature."""
    nu, (nodes, weights) = 0.01 / np.pi, roots_hermite(200)
    feet = x[:, None] - np.sqrt(4 * nu * t[:, None]) * nodes
    return -(np.sin(np.pi * feet) * softmax(np.log(weights) - np.cos(np.pi * feet) / (2 * np.pi * nu), axis=1)).sum(1)


def kdv(x: np.ndarray, t: np.ndarray) -> np.ndarray:
    """A Fourier series in x, with the linear part integrated exactly."""
    size = 256
    k = np.pi * np.arange(size // 2 + 1)
    linear = 0.0025j * k**3

    def rate(time: float, slow: np.ndarray) -> np.ndarray:
        u = np.fft.irfft(slow * np.exp(linear * time))
        return -0.5j * k * np.fft.rfft(u**2) * np.exp(-linear * time) * (k < k[-1] * 2 / 3)

    start = np.fft.rfft(np.cos(2 * np.pi * np.arange(size) / size))
    slow = solve_ivp(rate, (0, t.max()), start, "DOP853", rtol=1e-10, atol=1e-10, dense_output=True).sol(t).T
    return (slow * np.exp(linear * t[:, None] + 1j * k * x[:, None]) * np.where(k > 0, 2, 1)).real.sum(1) / size


def write(
    name: str, header: str, box: list[list[float]], solution: Callable[..., np.ndarray], noise: float = 0
) -> None:
    rng = np.random.default_rng(0)
    x, t = rng.uniform(*np.transpose(box), (ROWS, 2)).T.round(7)
    u = solution(x, t) + noise * rng.standard_normal(ROWS)
    np.savetxt(Path(__file__).with_name(f"{name}.csv"), np.c_[x, t, u], "%.9g", ",", header=header, comments="")


if __name__ == "__main__":
    write("heat", "x (m),t (s),temperature (K)", [[0, 0.04], [0, 30]], heat, noise=0.1)
    write("burgers", "x,t,u", [[-1, 1], [0, 1]], burgers)
    write("kdv", "x,t,u", [[-1, 1], [0, 0.5]], kdv)
