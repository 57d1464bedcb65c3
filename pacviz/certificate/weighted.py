"""The paper's other target, the sample-weighted risk Σ (m_i/M) R_i of its Eq. 4. All else is on the plain sum."""

from typing import NamedTuple

from pacviz.bounds.evidence import capped_means
from pacviz.bounds.protocol import Bound
from pacviz.certificate.certificate import Certificate
from pacviz.certificate.result import Result
from pacviz.common import formatting as fmt
from pacviz.common.flags import Flags
from pacviz.problems.problem import DATA


class Weighted(NamedTuple):
    """A bound on the sample-weighted risk. It has the posterior, the cap and the standing of its `Result`."""

    bound: Bound
    value: float
    empirical_risk: float
    test_risk: float
    flags: Flags


def weighted(result: Result) -> Weighted:
    weights = result.evidence.sample_weights
    value = result.bound.weighted_value(result.evidence)
    constant = weights @ capped_means(result.constant_network.losses, result.caps)  # never above the weighted caps
    flags = Flags(bool(value >= constant), bool(result.exceeded))
    return Weighted(result.bound, value, float(weights @ result.parts.risk), float(weights @ result.test_risks), flags)


def all_weighted(certificate: Certificate) -> list[Weighted]:
    """Every bound on the sample-weighted risk."""
    return [weighted(result) for result in certificate.results.values()]


def weights_of(certificate: Certificate) -> dict[str, float]:
    """Each loss's weight m/M."""
    return dict(zip(certificate.losses, certificate.evidence.sample_weights.tolist(), strict=True))


def meaning(certificate: Certificate) -> str:
    """What the sample-weighted risk is. This stands beside its figures wherever they appear."""
    weights = weights_of(certificate)
    sampled = {name: weight for name, weight in weights.items() if weight}
    sentences = ["The sample-weighted risk counts each capped risk by its loss's share of the points, m/M."]
    if len(set(sampled.values())) == 1:
        sentences.append(f"Here each counts for {fmt.percent(max(sampled.values()))}.")
    elif weights.get(DATA, 1) < max(sampled.values()):
        sentences.append(f"Here the data loss counts for {fmt.percent(weights[DATA])}, so a poor fit can hide in it.")
    if names := ", ".join(name for name in weights if name not in sampled):
        sentences.append(f"Conditions at one point ({names}) have no sample, and are left out.")
    sentences.append("Each bound on it is a separate claim with its own δ, and is no bound on the plain sum.")
    return " ".join(sentences)
