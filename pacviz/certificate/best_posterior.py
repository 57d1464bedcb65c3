"""The best of several default posteriors, so that more observations never raise a bound by bringing in a worse one."""

from dataclasses import replace
from functools import cache, lru_cache
from typing import NamedTuple

from pacviz.bounds.evidence import Evidence
from pacviz.bounds.protocol import Bound, Distribution
from pacviz.certificate import choices
from pacviz.certificate.rechecks import EARLIER, Checks, rechecked
from pacviz.certificate.records import Records
from pacviz.records.statistics import Measurement
from pacviz.settings import Settings


class Shown(NamedTuple):
    weights: Distribution
    evidence: Evidence
    measurement: Measurement


@lru_cache(maxsize=64)
def _defaults(records: Records) -> list[Distribution]:
    """Only where the recipe fixes σ. Where σ is chosen to fit the network, posteriors hardly leave the prior."""
    setup = records.setup
    steps = setup.m_d_steps if setup.recipe.sigma else ()
    return list(dict.fromkeys(choices.default_posterior(records, m_d) for m_d in steps))


def rivals_of(records: Records, posterior: Distribution) -> list[Distribution]:
    """It and the default posteriors that saw fewer labels. Any other posterior has no rival."""
    defaults = _defaults(records)
    return defaults[: defaults.index(posterior) + 1] if posterior.objective and posterior in defaults else [posterior]


@lru_cache(maxsize=4096)
def _entered(records: Records, at: Settings, weights: Distribution) -> Shown:
    """It pays for all the run's default posteriors, so that the price does not jump when another joins."""
    evidence, measurement = choices.observe(records, at, weights)
    return Shown(weights, replace(evidence, posteriors_compared=len(_defaults(records))), measurement)


def shown_for(records: Records, bound: Bound, at: Settings, posterior: Distribution) -> Shown:
    weights = bound.distribution(posterior)
    if not (weights.objective and weights in _defaults(records)):
        return Shown(weights, *choices.observe(records, at, weights))
    entered = [_entered(records, at, each) for each in reversed(rivals_of(records, posterior))]
    return entered[bound.values([each.evidence for each in entered]).argmin()] if entered[1:] else entered[0]


@lru_cache(maxsize=1024)
def checks_for(records: Records, at: Settings, posterior: Distribution) -> Checks:
    """Its records are fetched now, and the ratios worked out once, if a bound that has constants asks."""
    places = [("on fresh probes", Distribution()), ("at the posterior", posterior)]
    places += [(EARLIER, each) for each in rivals_of(records, posterior)[:-1]]
    probes = [(place, records.recheck(weights, at.sigma)) for place, weights in places]
    evidence = choices.observe(records, at, posterior).evidence
    return cache(lambda: rechecked(evidence, probes))
