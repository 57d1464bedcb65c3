"""Which comparators suit one of the network's losses: measured cumulant generating functions against each family's."""

from dataclasses import dataclass

import numpy as np

from pacviz.bounds import comparators, constants, gaps
from pacviz.certificate.certificate import Certificate
from pacviz.common.model import Floats

_TRIAL_RATES = np.geomspace(1e-6, 1e12, 721)
_BY_THEOREM = ("kl", "poisson")  # these lie above every loss in [0, 1]


@dataclass(frozen=True)
class Candidate:
    """One family's bound, and the objection to it if its assumption fails."""

    name: str
    parameter: float | None
    cgf: Floats  # at the largest probe mean
    used: float  # the −t at which the bound is attained
    value: float
    objection: str | None


@dataclass(frozen=True)
class Families:
    """The families' bounds on one loss alone, at the whole δ. Everything is in the loss's own units."""

    rates: Floats  # −t
    measured: Floats  # (probe, rate)
    candidates: list[Candidate]
    sobolev: float
    test_risk: float
    cap: float
    sobolev_exceeded: bool  # whether this loss's C_S failed its recheck


def _best_rate(name: str, q: float, p: float, parameter: float | None) -> float:
    """The −t at which a family's Cramér function is attained."""
    with np.errstate(all="ignore"):
        gains = _TRIAL_RATES * (p - q) - comparators.family_of(name).cgf(_TRIAL_RATES, p, parameter)
    return _TRIAL_RATES[np.nan_to_num(gains, nan=-np.inf).argmax()]


def _objection(name: str, measured: Floats, assumed: Floats) -> str | None:
    """Why a family's bound does not apply, given the measured and the assumed cumulants by probe and rate."""
    if name == "gamma":
        return "It holds for one hypothesis only, and this posterior is spread."
    above = (measured > assumed * (1 + 1e-6)).any(1).sum()
    if name in _BY_THEOREM or not above:
        return None
    return f"{above} of the {len(measured)} probes {'rises' if above == 1 else 'rise'} above it."


def _sobolev_alone(certificate: Certificate, index: int) -> float:
    s = certificate.evidence.statistics
    with np.errstate(divide="ignore"):  # a condition at one point has no gap
        alone = gaps.each_alone(gaps.sobolev_gap, s)
    return (s.risk + alone.gradient + alone.threshold)[index]


def families(certificate: Certificate, loss: str, width: float = 1.0) -> Families:
    """Each family's bound on one loss. Its parameter is fitted on the probes, and its spread multiplied by `width`."""
    evidence = certificate.evidence
    chosen = certificate.constants
    index = certificate.losses.index(loss)
    row = chosen.rows[index]
    probes = chosen.probes
    assert probes.curves

    # In units of the cap the loss lies in [0, 1].
    cap = evidence.caps[index]
    means = np.minimum(constants.at_caps(probes, probes.curves.mean, chosen.caps)[row] / cap, 1)
    ratios = constants.Ratios.of(probes, chosen.caps)
    variances = ratios.variance[row] / cap**2
    cumulants = ratios.cumulant[row] / cap**2 + 1e-200
    deviation = width * float(np.sqrt(cumulants.max()))
    parameters: dict[str, float | None] = {
        "kl": None,
        "poisson": None,
        "gaussian": deviation,
        "laplace": deviation / 2**0.5,
        "gamma": max((means**2 / cumulants).min(), 1e-9) / width**2,
    }

    q = min(evidence.statistics.risk[index] / cap, 1)
    sample = q, evidence.kl, evidence.sample.m[index], certificate.settings.delta
    values = {name: float(comparators.bound(name, *sample, parameter)) for name, parameter in parameters.items()}
    used = {name: _best_rate(name, q, values[name], parameter) for name, parameter in parameters.items()}

    # The rates that are drawn reach a decade beyond those that the valid bounds use.
    in_view = [rate for name, rate in used.items() if name != "gamma"]
    rates = np.geomspace(min(in_view) / 10, max(*in_view, 1 / deviation) * 10, 40)
    shapes = constants.at_caps(probes, probes.curves.shape, chosen.caps)[row]
    stored = zip(probes.curves.span[row] / cap, shapes, strict=True)
    shape = np.array([np.interp(np.log10(rates * span), probes.grids.rates, each) for span, each in stored])
    measured = variances[:, None] * shape * rates**2 / 2

    candidates = []
    for name, parameter in parameters.items():
        with np.errstate(all="ignore"):
            assumed = comparators.family_of(name).cgf(rates, means[:, None], parameter)
        objection = _objection(name, measured, assumed)
        candidates.append(
            Candidate(name, parameter, assumed[means.argmax()], used[name] / cap, values[name] * cap, objection)
        )
    checks = [check for check in certificate.rechecked if check.loss == loss and check.constant == "C_S"]
    return Families(
        rates=rates / cap,
        measured=measured,
        candidates=candidates,
        sobolev=_sobolev_alone(certificate, index),
        test_risk=certificate.measurement.test[loss].histogram.mean(cap),
        cap=cap,
        sobolev_exceeded=any(check.share > 1 for check in checks),
    )
