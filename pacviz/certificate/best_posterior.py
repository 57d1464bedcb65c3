"""The best of several default posteriors, so that more observations never raise a bound by bringing in a worse one."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import islice

from pacviz.bounds.protocol import Bound, Distribution
from pacviz.certificate import choices, rechecks
from pacviz.certificate.choices import Observed
from pacviz.certificate.records import Records
from pacviz.records.recheck import RecheckedProbes
from pacviz.settings import Settings


@lru_cache(maxsize=64)
def _defaults(records: Records) -> list[Distribution]:
    """The default posteriors to compare, from the fewest labels up.

    There are none where σ is chosen to fit the network, since posteriors then hardly leave the prior.
    """
    setup = records.setup
    steps = setup.m_d_steps if setup.recipe.sigma else ()
    return list(dict.fromkeys(choices.default_posterior(records, m_d) for m_d in steps))


@lru_cache(maxsize=1024)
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


def candidates_for(records: Records, at: Settings, weights: Distribution) -> list[Observed]:
    """The weights that a bound may be given for: a default posterior and those before it, or else these alone."""
    compared = [_candidate(records, at, each) for each in _compared(records, weights)]
    return compared or [choices.observe(records, at, weights)]


def best_of_each(bound: Bound, groups: Sequence[list[Observed]]) -> list[tuple[Observed, float]]:
    """Each group's candidate with the lowest bound, and that bound. One batch takes little longer than one value."""
    values = iter(bound.values([each.evidence for group in groups for each in group]).tolist())
    return [min(zip(group, islice(values, len(group)), strict=True), key=lambda pair: pair[1]) for group in groups]


def shown_for(records: Records, bound: Bound, at: Settings, posterior: Distribution) -> Observed:
    """The weights that this bound is given for: of a default posterior and those before it, the best."""
    candidates = candidates_for(records, at, bound.distribution(posterior))
    return best_of_each(bound, [candidates])[0][0] if len(candidates) > 1 else candidates[0]


@lru_cache(maxsize=1024)
def probes_to_recheck(records: Records, sigma: float, posterior: Distribution) -> list[tuple[str, RecheckedProbes]]:
    """The probes near the prior and at every posterior that a bound may be given for, each with its place."""
    places = [(rechecks.NEAR_THE_PRIOR, Distribution()), (rechecks.AT_THE_POSTERIOR, posterior)]
    places += [(rechecks.AT_AN_EARLIER_POSTERIOR, each) for each in _compared(records, posterior)[1:]]
    return [(place, records.recheck(weights, sigma)) for place, weights in places]


@lru_cache(maxsize=1024)
def checks_for(records: Records, at: Settings, posterior: Distribution) -> list[rechecks.Recheck]:
    """The rechecks of the constants on all those probes."""
    evidence = choices.observe(records, at, posterior).evidence
    return rechecks.rechecked(evidence, probes_to_recheck(records, at.sigma, posterior))
