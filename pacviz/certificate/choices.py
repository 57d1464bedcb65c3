"""What some settings mean for one run: its defaults, the posterior that is shown, and the evidence on it."""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from pacviz.bounds.capped import CAPPED
from pacviz.bounds.evidence import Evidence
from pacviz.bounds.gradient import SOBOLEV, why_no_gradients
from pacviz.bounds.protocol import Bound, Distribution
from pacviz.bounds.rates import SCARCE
from pacviz.bounds.registry import BOUNDS, bound_named
from pacviz.certificate.records import Records
from pacviz.common.errors import InputError, unknown
from pacviz.common.keys import make_key, named
from pacviz.experiments.setup import Setup
from pacviz.records.statistics import Measurement
from pacviz.settings import DEFAULT_CAP, Settings

DEFAULT_POSTERIORS = (2, 300, 30_000)  # by m_d


def bounds_on_offer(setup: Setup) -> dict[str, Bound]:
    """The bounds that apply to this run, by name."""
    return {name: bound for name, bound in BOUNDS.items() if not bound.why_not(setup)}


def _default_objective(setup: Setup) -> Bound:
    """The bound that default posteriors train on. Any posterior is valid, whatever it was trained on."""
    return CAPPED if why_no_gradients(setup) and not setup.recipe.conventions.trains_despite_jumps else SOBOLEV


def check_bounds(settings: Settings) -> None:
    """Refuse a bound that does not exist, or that has no posterior to optimise."""
    bound_named(settings.bound)
    if settings.optimised and not bound_named(settings.optimised.bound).objective(equal_sizes=True):
        raise InputError(f"{settings.optimised.bound} has no posterior to optimise. Choose another bound.")


def check(setup: Setup, settings: Settings) -> None:
    """Refuse what this run cannot do, before anything trains."""
    check_bounds(settings)
    for each in filter(None, (settings, settings.optimised)):
        if each.m_d and not setup.most_labels:
            raise InputError("m_d counts observations, and this problem has none and no exact solution.")
        if each.m_d > setup.most_labels:
            raise InputError(f"m_d must be from 2 to {setup.most_labels:,} for this run, not {each.m_d:,}.")
        for name in each.thresholds.keys() - set(setup.losses):
            raise unknown("loss in thresholds:", name, setup.losses)
    needed = [settings.bound]
    # Any posterior is valid, so it may be trained on a bound that is not offered, if that can be computed.
    may_not_compute = why_no_gradients(setup) or not setup.most_labels
    if settings.optimised and may_not_compute and not setup.recipe.conventions.trains_despite_jumps:
        needed.append(settings.optimised.bound)
    for name in needed:
        if reason := BOUNDS[name].why_not(setup):
            raise InputError(f"{name} does not apply here. {reason}")


def resolve(records: Records, settings: Settings, noisy: bool = True) -> Settings:
    """The settings with the run's defaults filled in, and without the choice of bound, posterior and split."""
    setup = records.setup
    borrowed = setup.must_borrow or (settings.borrowed and setup.most_labels)
    filled = {
        "sigma": (settings.sigma or records.default_sigma) if noisy else 0.0,
        "m_d": settings.m_d or setup.default_m_d,
        "cap": settings.cap or setup.recipe.cap,
        "constants": "borrowed" if borrowed else "calibrated",
    }
    return settings.model_copy(update={**filled, "bound": "capped", "optimised": None, "fresh": False})


def trained_for(setup: Setup, bound: Bound, at: Settings, split_seed: str = "") -> Distribution:
    """The posterior that is trained to lower this bound at these settings."""
    return Distribution(bound.objective(at.m_d in (0, setup.experiment.sizes.posterior)), at, split_seed)


@lru_cache(maxsize=1024)
def default_posterior(records: Records, m_d: int) -> Distribution:
    """The default posterior that saw the most labels without passing m_d. Weights stay put if unknowns are learnt."""
    if records.setup.learns_unknowns:
        return Distribution(labels=m_d)
    if records.setup.network.bounded_as_it_is:
        return Distribution()
    most = records.setup.most_labels
    seen = max((m for m in (*DEFAULT_POSTERIORS, most) if m <= m_d), default=0)
    # With scarce data it borrows constants, so that no calibration label reaches it either.
    constants = "borrowed" if seen < min(SCARCE, most) else "calibrated"
    chosen = Settings.checked({"m_d": seen or None, "constants": constants})
    return trained_for(records.setup, _default_objective(records.setup), resolve(records, chosen))


def _split_seed(records: Records, at: Settings, headline: str, trained_on: str) -> str:
    """The name of a fresh split. Issued certificates are reproduced from this, so it never changes."""
    setup = records.setup
    in_file_order = setup.recipe.conventions.seeds_follow_file_order
    problem = setup.problem.identity if in_file_order else setup.problem.identity_in_any_order
    network = [records.prior, problem, setup.experiment.seed, setup.sizes]
    schedule = named(setup.recipe.schedule, "steps batch rate decay paired")
    return make_key("fresh", [network, setup.label_source, None], schedule, at, headline, trained_on)


def posterior_for(records: Records, chosen: Settings) -> Distribution:
    """The posterior that these settings mean: a fresh split's own, the optimised one, or else the default."""
    setup = records.setup
    at = resolve(records, chosen)
    optimised = chosen.optimised
    bound = BOUNDS[optimised.bound] if optimised else _default_objective(setup)
    labels = at.m_d if setup.learns_unknowns else 0
    if chosen.fresh:
        trained_on = optimised.bound if optimised else SOBOLEV.name  # the seed's word for the default posterior
        fresh = trained_for(setup, bound, at, _split_seed(records, at, chosen.bound, trained_on))
        trains_weights = optimised or default_posterior(records, at.m_d).objective
        return replace(fresh if trains_weights else fresh.untrained, labels=labels)
    if optimised and (trained_at := resolve(records, optimised)).m_d <= at.m_d:
        return replace(trained_for(setup, bound, trained_at), labels=labels)
    return default_posterior(records, at.m_d)


class Observed(NamedTuple):
    """Some weights, what a bound may see of them, and the measurement that it came from."""

    weights: Distribution
    evidence: Evidence
    measurement: Measurement  # which also holds the test split


@lru_cache(maxsize=4096)
def observe(records: Records, at: Settings, weights: Distribution) -> Observed:
    """What was measured of these weights, at settings that `resolve` has filled in."""
    fit = records.fit(weights)
    if weights.noisy and weights != weights.prior:
        measurement = records.measurement(weights, at.sigma, at.m_d)
        evidence = observe(records, at, weights.prior).evidence.learnt(fit)
        return Observed(weights, evidence.moved(measurement, records.kl(weights, at.sigma)), measurement)
    if weights.noisy:
        calibration = records.calibration(at.sigma, bool(weights.split_seed))
        probes = records.probes_around(at.sigma, bool(weights.split_seed))
        measurement = records.measurement(weights, at.sigma, at.m_d)
    else:
        # The paper's absolute cap was chosen for its noisy networks, and says nothing of this one's losses.
        at = at.model_copy(update={"cap": DEFAULT_CAP}) if at.cap == "paper" else at
        noiseless = records.noiseless(weights, at.m_d)
        calibration = noiseless.calibration
        probes = ()
        measurement = noiseless.measurement
    setup = records.setup
    evidence = Evidence.of_prior(at, setup.stand_in, calibration, probes, measurement, setup.problem.at_points)
    evidence = replace(
        evidence,
        family=setup.is_family,
        separate_caps=weights.separate_caps,
        kl=setup.log_priors,
        log_priors=setup.log_priors,
    )
    return Observed(weights, evidence.learnt(fit, weights.noisy), measurement)
