"""The best of several default posteriors, so that more observations never raise a bound by bringing in a worse one."""

from dataclasses import replace
from functools import lru_cache

from pacviz.bounds.protocol import Bound, Distribution
from pacviz.certificate import choices, rechecks
from pacviz.certificate.choices import Observed
from pacviz.certificate.records import Records
from pacviz.settings import Settings


@lru_cache(maxsize=64)
def _defaults(records: Records) -> list[Distribution]:
    """The default posteriors to compare, from the fewest labels up.

    There are none where σ is chosen to fit the network, since posteriors then hardly leave the prior.
    """
    setup = records.setup
    steps = setup.m_d_steps if setup.recipe.sigma else ()
    return list(dict.fromkeys(choices.default_posterior(records, m_d) for m_d in steps))


def _compared(records: Records, posterior: Distribution) -> list[Distribution]:
    """A default posterior, and then those that saw fewer labels. Any other weights are compared with nothing."""
    if not posterior.objective or posterior not in (defaults := _defaults(records)):
        return []
    return defaults[defaults.index(posterior) :: -1]


@lru_cache(maxsize=4096)
def _candidate(records: Records, at: Settings, weights: Distribution) -> Observed:
    found = choices.observe(records, at, weights)
    # It pays for all the run's default posteriors, so that the price does not jump when m_d lets another in.
    return found._replace(evidence=replace(found.evidence, posteriors_compared=len(_defaults(records))))


def shown_for(records: Records, bound: Bound, at: Settings, posterior: Distribution) -> Observed:
    """The weights that this bound is given for: of a default posterior and those before it, the best."""
    weights = bound.distribution(posterior)
    candidates = [_candidate(records, at, each) for each in _compared(records, weights)]
    if not candidates:
        return choices.observe(records, at, weights)
    return candidates[bound.values([each.evidence for each in candidates]).argmin()]


@lru_cache(maxsize=1024)
def checks_for(records: Records, at: Settings, posterior: Distribution) -> list[rechecks.Recheck]:
    """The rechecks of the constants, near the prior and at every posterior that a bound may be given for."""
    places = [(rechecks.NEAR_THE_PRIOR, Distribution()), (rechecks.AT_THE_POSTERIOR, posterior)]
    places += [(rechecks.AT_AN_EARLIER_POSTERIOR, each) for each in _compared(records, posterior)[1:]]
    evidence = choices.observe(records, at, posterior).evidence
    checks: list[rechecks.Recheck] = []
    for place, weights in places:
        checks += rechecks.rechecked(evidence, place, records.recheck(weights, at.sigma))
    return checks
