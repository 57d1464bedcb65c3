"""The gradient bounds' formulas as LaTeX, in symbols and with the current numbers."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pacviz.bounds import gaps
from pacviz.bounds.gaps import Array, Statistics
from pacviz.bounds.protocol import Formula
from pacviz.common.formatting import number

_RISK = r"\sum_i \hat R_i"


def summed(values: Array) -> str:
    """The sum of some numbers, as LaTeX."""
    return number(float(np.sum(values)), style="latex")


def with_points(formula: Formula, risks: Array, meaning: str) -> Formula:
    """With the conditions at one point added. `meaning` is LaTeX for what each one adds."""
    if not len(risks):
        return formula
    where = (
        rf"{formula.where},\quad P = \sum_j {meaning} \text{{ over the conditions at one point, left out elsewhere}}"
    )
    return Formula(f"P + {formula.symbols}", f"{summed(risks)} + {formula.numbers}", where)


def _terms(s: Statistics, constant: Array, gradient: Array) -> tuple[str, str]:
    return summed(constant * gradient / s.m), summed(np.hypot.reduce(constant * s.threshold * np.sqrt(2 / s.m**3)))


def _sobolev_with(s: Statistics, k: Array, definition: str) -> Formula:
    symbols = r"\sqrt{2K \sum_i \frac{C_{S,i}\, g_i}{m_i} + K^{3/2} \sqrt{2 \sum_i \frac{C_{S,i}^2 L_i^2}{m_i^3}}}"
    gradient, threshold = _terms(s, s.c_sobolev, s.grad_posterior)
    numbers = rf"\sqrt{{2 \cdot {summed(k)} \cdot {gradient} + {summed(k)}^{{3/2}} \cdot {threshold}}}"
    where = rf"K = {definition},\quad \mathrm{{KL}} = {summed(s.kl)}"
    return Formula(f"{_RISK} + {symbols}", f"{summed(s.risk)} + {numbers}", where)


def _sobolev(s: Statistics) -> Formula:
    """With equal sizes, N times Eq. 7 has the same form as the sharp bound, with another K."""
    return _sobolev_with(s, gaps.complexity(s, s.kl), r"\frac{M}{M - 1}\left(\mathrm{KL} + \ln\frac{2M}{\delta}\right)")


def _poincare(s: Statistics) -> Formula:
    symbols = (
        r"\sqrt{\frac{D}{\delta} \left(2 \sum_i \frac{C_{P,i}\, g^0_i}{m_i} + \sqrt{K_0} \sqrt{2 "
        r"\sum_i \frac{C_{P,i}^2 L_i^2}{m_i^3}}\right)}"
    )
    gradient, threshold = _terms(s, s.c_poincare, s.grad_prior)
    inside = rf"2 \cdot {gradient} + \sqrt{{{summed(gaps.complexity(s, 0))}}} \cdot {threshold}"
    numbers = (
        rf"\sqrt{{\frac{{e^{{{summed(2 * (s.kl + s.chi_correction))}}}}}{{{summed(s.delta)}}} \left({inside}\right)}}"
    )
    where = r"D = \chi^2(\rho \| \pi) + 1,\quad K_0 = \frac{M}{M - 1} \ln\frac{2M}{\delta}"
    return Formula(f"{_RISK} + {symbols}", f"{summed(s.risk)} + {numbers}", where)


@dataclass(frozen=True)
class Inequality:
    """The Sobolev or the Poincaré inequality, from which several bounds are built."""

    constant: str  # the symbol of its estimated constant
    gap: gaps.GapFormula
    typeset: Callable[[Statistics], Formula]
    joint_letter: str  # for its gap on the sample-weighted risk
    one_loss_letter: str  # for its gap on one loss alone
    one_loss: str  # the definition of that gap


SOBOLEV = Inequality(
    "C_S", gaps.sobolev_gap, _sobolev, "S", "U",
    r"U_i(\delta') = \sqrt{2 C_{S,i}\, g_i K_i + \sqrt 2\, C_{S,i} L_i K_i^{3/2}},\quad "
    r"K_i = \frac{\mathrm{KL} + \ln(2m_i/\delta')}{m_i - 1}",
)  # fmt: skip
POINCARE = Inequality(
    "C_P", gaps.poincare_gap, _poincare, "W", "V",
    r"V_i(\delta') = \sqrt{\frac{\chi^2 + 1}{\delta'} \frac{C_{P,i}}{m_i} \left(2 g^0_i + L_i "
    r"\sqrt{\frac{2\ln(2m_i/\delta')}{m_i - 1}}\right)}",
)  # fmt: skip


def direct(inequality: Inequality, s: Statistics) -> Formula:
    return inequality.typeset(s)


def sharp(_: Inequality, s: Statistics) -> Formula:
    """The Sobolev formula with the sharp bound's K."""
    return _sobolev_with(s, gaps.sharp_complexity(s), r"\frac{\mathrm{KL} + \ln(20/\delta)}{0.9}")


def union(inequality: Inequality, s: Statistics) -> Formula:
    gap = gaps.union_gap(inequality.gap, s)
    numbers = " + ".join(map(summed, [s.risk, *(gap.gradient + gap.threshold)]))
    return Formula(rf"{_RISK} + \sum_i {inequality.one_loss_letter}_i(\delta/N)", numbers, inequality.one_loss)


def pooled(inequality: Inequality, s: Statistics) -> Formula:
    gap = gaps.pooled_gap(s)
    each = gap.gradient + gap.threshold
    symbols = rf"{_RISK} + (N - 1)\, S_{{\text{{physics}}}}(s\,\delta) + U_d((1 - s)\,\delta)"
    where = rf"s = {number(s.physics_share[0], 6, style='latex')},\quad {inequality.one_loss}"
    return Formula(symbols, " + ".join(map(summed, [s.risk, each[:-1], each[-1]])), where)


def joint(inequality: Inequality, s: Statistics) -> Formula:
    """The inequality's own formula where sizes are equal, and the linear programme elsewhere."""
    if gaps.equal_sizes(s).all():
        return inequality.typeset(s)
    each, budget = gaps.programme(inequality.gap, s)
    symbols = (
        rf"\max \{{\sum_i R_i : R_i \le \hat R_i + {inequality.one_loss_letter}_i(\tfrac{{\delta}}{{2N}}),\ "
        r"\sum_i \tfrac{m_i}{M} R_i \le \sum_i \tfrac{m_i}{M} \hat R_i + "
        rf"{inequality.joint_letter}(\tfrac{{\delta}}{{2}})\}}"
    )
    listed = ", ".join(number(limit, 2, style="latex") for limit in s.risk + each.gradient + each.threshold)
    numbers = rf"\max \{{\sum_i R_i : R \le {{\scriptstyle ({listed})}}, \\ & \qquad\qquad "
    return Formula(symbols, numbers + rf"\sum_i \tfrac{{m_i}}{{M}} R_i \le {summed(budget)}\}}", inequality.one_loss)
