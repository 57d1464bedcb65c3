"""The headline bound's formula as LaTeX, above the same formula with the current numbers in it."""

import numpy as np

from pacviz.bounds import formulas
from pacviz.common import formatting as fmt
from pacviz.pipeline.certificate import Certificate, Result

_RISK = r"\sum_i \hat R_i"


def _n(value: formulas.Array) -> str:
    return fmt.number(float(np.sum(value)), style="latex")


def _capped(result: Result) -> tuple[str, str, str]:
    evaluation = result.evaluation
    inflated, groups = evaluation.inflated_risks, evaluation.plan.groups
    symbols = r"\frac{\sum_{\text{points}} -\ln(1 + \ln(1 - y)) + \mathrm{KL} + \ln(1/\delta)}{\lambda}"
    numbers = " + ".join(
        rf"\frac{{{_n(inflated[list(g.members)] * g.rate)} + {_n(evaluation.kl)} + {_n(g.confidence)}}}{{{_n(g.rate)}}}"
        for g in groups
    )
    where = r"y = \lambda \min(\ell, B_i)/m_i"
    if len(groups) > 1:
        return (
            rf"\sum_{{\text{{physics, data}}}} {symbols}",
            numbers,
            where + r"\text{, and each group has its own } \lambda \text{ and share of } \delta",
        )
    return symbols, numbers, where


def _sobolev(s: formulas.Statistics, sharp: bool) -> tuple[str, str, str]:
    """With equal sizes, N times Eq. 7 has the same form as the sharp bound, with another K."""
    k = formulas.sharp_complexity(s) if sharp else formulas.complexity(s, s.kl)
    symbols = r"\sqrt{2K \sum_i \frac{C_{S,i}\, g_i}{m_i} + K^{3/2} \sqrt{2 \sum_i \frac{C_{S,i}^2 L_i^2}{m_i^3}}}"
    gradient, threshold = (
        s.c_sobolev * s.grad_posterior / s.m,
        np.hypot.reduce(s.c_sobolev * s.threshold * np.sqrt(2 / s.m**3)),
    )
    numbers = rf"\sqrt{{2 \cdot {_n(k)} \cdot {_n(gradient)} + {_n(k)}^{{3/2}} \cdot {_n(threshold)}}}"
    definition = (
        r"\frac{\mathrm{KL} + \ln(20/\delta)}{0.9}"
        if sharp
        else r"\frac{M}{M - 1}\left(\mathrm{KL} + \ln\frac{2M}{\delta}\right)"
    )
    return f"{_RISK} + {symbols}", f"{_n(s.risk)} + {numbers}", rf"K = {definition},\quad \mathrm{{KL}} = {_n(s.kl)}"


def _poincare(s: formulas.Statistics) -> tuple[str, str, str]:
    symbols = (
        r"\sqrt{\frac{e^{2\,\mathrm{KL}}}{\delta} \left(2 \sum_i \frac{C_{P,i}\, g^0_i}{m_i} + \sqrt{K_0} \sqrt{2 "
        r"\sum_i \frac{C_{P,i}^2 L_i^2}{m_i^3}}\right)}"
    )
    gradient, threshold = (
        s.c_poincare * s.grad_prior / s.m,
        np.hypot.reduce(s.c_poincare * s.threshold * np.sqrt(2 / s.m**3)),
    )
    inside = rf"2 \cdot {_n(gradient)} + \sqrt{{{_n(formulas.complexity(s, 0))}}} \cdot {_n(threshold)}"
    numbers = rf"\sqrt{{\frac{{e^{{2 \cdot {_n(s.kl)}}}}}{{{_n(s.delta)}}} \left({inside}\right)}}"
    return f"{_RISK} + {symbols}", f"{_n(s.risk)} + {numbers}", r"K_0 = \frac{M}{M - 1} \ln\frac{2M}{\delta}"


def _one_loss(name: str) -> tuple[str, str]:
    if "sobolev" in name:
        return (
            "U",
            r"U_i(\delta') = \sqrt{2 C_{S,i}\, g_i K_i + \sqrt 2\, C_{S,i} L_i K_i^{3/2}},\quad "
            r"K_i = \frac{\mathrm{KL} + \ln(2m_i/\delta')}{m_i - 1}",
        )
    return (
        "V",
        r"V_i(\delta') = \sqrt{\frac{e^{2\,\mathrm{KL}}}{\delta'} \frac{C_{P,i}}{m_i} \left(2 g^0_i + L_i "
        r"\sqrt{\frac{2\ln(2m_i/\delta')}{m_i - 1}}\right)}",
    )


def _summed(result: Result) -> tuple[str, str, str]:
    """The union bounds, and the pooled one."""
    s, (letter, definition) = result.evaluation.statistics, _one_loss(result.name)
    gaps = result.parts.gradient + result.parts.threshold
    if result.name == "pooled_sobolev":
        symbols, gaps = r"(N - 1)\, S_{\text{physics}}(\delta/2) + U_d(\delta/2)", np.array([gaps[:-1].sum(), gaps[-1]])
    else:
        symbols = rf"\sum_i {letter}_i(\delta/N)"
    return f"{_RISK} + {symbols}", " + ".join(map(_n, [s.risk, *gaps])), definition


def _programme(result: Result) -> tuple[str, str, str]:
    s, (letter, definition) = result.evaluation.statistics.sharing_delta(2), _one_loss(result.name)
    formula, joint = (formulas.sobolev_gap, "S") if letter == "U" else (formulas.poincare_gap, "W")
    each, weights = formulas.union_gap(formula, s), s.m / s.m.sum()
    limits, budget = s.risk + each.gradient + each.threshold, (weights * s.risk).sum() + formula(s, weights).size
    symbols = (
        rf"\max \Big\{{\sum_i R_i : R_i \le \hat R_i + {letter}_i(\tfrac{{\delta}}{{2N}}),\ \sum_i "
        rf"\tfrac{{m_i}}{{M}} R_i \le \sum_i \tfrac{{m_i}}{{M}} \hat R_i + {joint}(\tfrac{{\delta}}{{2}})\Big\}}"
    )
    listed = ", ".join(fmt.number(limit, 2, style="latex") for limit in limits)
    numbers = rf"\max \Big\{{\sum_i R_i : R \le {{\scriptstyle ({listed})}}, \\ & \qquad\qquad "
    numbers += rf"\sum_i \tfrac{{m_i}}{{M}} R_i \le {_n(budget)}\Big\}}"
    return symbols, numbers, definition


def formula(certificate: Certificate) -> str:
    result = certificate.headline
    s, name = result.evaluation.statistics, result.name
    with np.errstate(all="ignore"):
        if name == "capped":
            symbols, numbers, where = _capped(result)
        elif name.startswith(("union", "pooled")):
            symbols, numbers, where = _summed(result)
        elif name in formulas.AS_PRINTED and not formulas.equal_sizes(s).all():
            symbols, numbers, where = _programme(result)
        else:
            symbols, numbers, where = _sobolev(s, name == "sharp_sobolev") if "sobolev" in name else _poincare(s)
    value = fmt.bound(result.value, "latex")
    return (
        rf"\begin{{aligned}} \sum_i R_i &\le {symbols} \\[4pt] &= {numbers} \\[4pt] &\le \mathbf{{{value}}}, \qquad "
        rf"\text{{where }} {where} \end{{aligned}}"
    )
