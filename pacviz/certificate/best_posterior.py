"""The best of several default posteriors, so that more observations never raise a bound by bringing in a worse one."""

from dataclasses import replace
from functools import cache, lru_cache
from typing import NamedTuple

from pacviz.bounds.evidence import Evidence
from pacviz.bounds.protocol import Bound, Distribution
from pacviz.certificate import choices, rechecks
from pacviz.certificate.records import Records
from pacviz.records.statistics import Measurement
from pacviz.settings import Settings


class Shown(NamedTuple):
    """The weights that a bound is given for, and what was measured of them."""

    weights: Distribution
    evidence: Evidence
    measurement: Measurement


@lru_cache(maxsize=64)
def _defaults(records: Records) -> list[Distribution]:
    """The default posteriors to compare, from the fewest labels up.

    There are none where σ is chosen to fit the network, since posteriors then hardly leave the prior.
    """
    setup = records.setup
    steps = setup.m_d_steps if setup.recipe.sigma else ()
    return list(dict.fromkeys(choices.default_posterior(records, m_d) for m_d in steps))


def _is_compared(records: Records, weights: Distribution) -> bool:
    return bool(weights.objective) and weights in _defaults(records)


def _with_fewer_labels(records: Records, posterior: Distribution) -> list[Distribution]:
    defaults = _defaults(records)
    return defaults[: defaults.index(posterior)] if _is_compared(records, posterior) else []


@lru_cache(maxsize=4096)
def _candidate(records: Records, at: Settings, weights: Distribution) -> Shown:
    evidence, measurement = choices.observe(records, at, weights)
    # It pays for all the run's default posteriors, so that the price does not jump when m_d lets another in.
    return Shown(weights, replace(evidence, posteriors_compared=len(_defaults(records))), measurement)


def shown_for(records: Records, bound: Bound, at: Settings, posterior: Distribution) -> Shown:
    """The weights that this bound is given for: of a default posterior and those before it, the best."""
    weights = bound.distribution(posterior)
    if not _is_compared(records, weights):
        return Shown(weights, *choices.observe(records, at, weights))
    latest_first = [posterior, *reversed(_with_fewer_labels(records, posterior))]
    candidates = [_candidate(records, at, each) for each in latest_first]
    if len(candidates) == 1:
        return candidates[0]
    return candidates[bound.values([each.evidence for each in candidates]).argmin()]


@lru_cache(maxsize=1024)
def checks_for(records: Records, at: Settings, posterior: Distribution) -> rechecks.Checks:
    """The rechecks of the constants, near the prior and at every posterior that a bound may be given for."""
    places = [(rechecks.NEAR_THE_PRIOR, Distribution()), (rechecks.AT_THE_POSTERIOR, posterior)]
    places += [(rechecks.AT_AN_EARLIER_POSTERIOR, each) for each in _with_fewer_labels(records, posterior)]
    probes = [(place, records.recheck(weights, at.sigma)) for place, weights in places]
    evidence = choices.observe(records, at, posterior).evidence
    return cache(lambda: rechecks.rechecked(evidence, probes))
