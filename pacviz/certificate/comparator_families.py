"""Which comparators suit one of the network's losses: measured cumulant generating functions against each family's."""

from dataclasses import dataclass

import numpy as np

from pacviz.bounds import comparators, constants, gaps
from pacviz.certificate.certificate import Certificate
from pacviz.common.model import Floats

COMPARATORS = ("kl", "poisson", "gaussian", "laplace", "gamma")
_BY_THEOREM = ("kl", "poisson")  # these lie above every loss in [0, 1]


@dataclass(frozen=True)
class Candidate:
    name: str
    parameter: float | None
    cgf: Floats  # at the largest probe mean
    used: float  # the −t at which the bound is attained
    value: float
    objection: str | None


@dataclass(frozen=True)
class Families:
    """For one loss alone, at the whole δ. Everything is in the loss's own units."""

    rates: Floats  # −t
    measured: Floats  # (probe, rate)
    candidates: list[Candidate]
    sobolev: float
    test_risk: float
    cap: float
    sobolev_exceeded: bool  # whether this loss's C_S failed its recheck


def families(certificate: Certificate, loss: str, width: float = 1.0) -> Families:
    """Each family's parameter is fitted on the calibration probes, and its spread multiplied by `width`."""
    evidence, source, index = certificate.evidence, certificate.constants, certificate.losses.index(loss)
    s, row, probes = evidence.statistics, source.rows[index], source.probes
    cap, delta = evidence.caps[index], certificate.settings.delta
    assert probes.curves
    # In units of the cap the loss lies in [0, 1].
    means = np.minimum(constants.at_caps(probes, probes.curves.mean, source.caps)[row] / cap, 1)
    shapes = constants.at_caps(probes, probes.curves.shape, source.caps)[row]
    variances, cumulants = source.ratios.variance[row] / cap**2, source.ratios.cumulant[row] / cap**2 + 1e-200
    deviation = width * float(np.sqrt(cumulants.max()))
    parameters = {
        "gaussian": deviation,
        "laplace": deviation / 2**0.5,
        "gamma": max((means**2 / cumulants).min(), 1e-9) / width**2,
    }

    q, trial, found = min(s.risk[index] / cap, 1), np.geomspace(1e-6, 1e12, 721), {}
    for name in COMPARATORS:
        family, parameter = comparators.family_of(name), parameters.get(name)
        p = float(comparators.bound(name, q, evidence.kl, s.m[index], delta, parameter))
        with np.errstate(all="ignore"):
            found[name] = (
                p,
                trial[np.nan_to_num(trial * (p - q) - family.cgf(trial, p, parameter), nan=-np.inf).argmax()],
            )
    used = [rate for name, (_, rate) in found.items() if name != "gamma"]
    rates = np.geomspace(min(used) / 10, max(*used, 1 / deviation) * 10, 40)
    stored = zip(probes.curves.span[row] / cap, shapes, strict=True)
    shape = np.array([np.interp(np.log10(rates * span), probes.grids.rates, each) for span, each in stored])
    measured = variances[:, None] * shape * rates**2 / 2

    candidates = []
    for name, (p, rate) in found.items():
        with np.errstate(all="ignore"):
            theirs = comparators.family_of(name).cgf(rates, means[:, None], parameters.get(name))
        objection = None
        if name == "gamma":
            objection = "It holds for one hypothesis only, and this posterior is spread."
        elif name not in _BY_THEOREM and (above := (measured > theirs * (1 + 1e-6)).any(1).sum()):
            objection = f"{above} of the {len(means)} probes {'rises' if above == 1 else 'rise'} above it."
        candidates.append(Candidate(name, parameters.get(name), theirs[means.argmax()], rate / cap, p * cap, objection))
    with np.errstate(divide="ignore"):  # a condition at one point has no gap
        alone = gaps.each_alone(gaps.sobolev_gap, s)
    sobolev = (s.risk + alone.gradient + alone.threshold)[index]
    test_risk = certificate.measurement.test[loss].histogram.mean(cap)
    exceeded = any(check.share > 1 for check in certificate.rechecked if (check.loss, check.constant) == (loss, "C_S"))
    return Families(rates / cap, measured, candidates, sobolev, test_risk, cap, exceeded)
