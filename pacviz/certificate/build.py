"""Gathering a run's records into a `Certificate`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from pacviz.bounds.protocol import Bound, Distribution
from pacviz.bounds.registry import BOUNDS
from pacviz.certificate import best_posterior, choices
from pacviz.certificate.accuracy import accuracy_of, spike_warnings
from pacviz.certificate.certificate import Certificate
from pacviz.certificate.convergence import status_of
from pacviz.certificate.misfit import beyond_the_network, misfit_warnings
from pacviz.certificate.records import Records
from pacviz.certificate.result import Result, Standing
from pacviz.certificate.unknowns import coefficient_warnings, coefficients_of
from pacviz.common.errors import InputError, MissingError
from pacviz.experiments.setup import Setup
from pacviz.problems.checks import problem_warnings
from pacviz.problems.reader import INVERSE_BENCHMARKS
from pacviz.records.attempt import Attempt
from pacviz.records.misfit import Misfits
from pacviz.settings import Experiment, Settings, Sizes


def _misfits(records: Records, partial: bool) -> Misfits | None:
    try:
        return records.misfits
    except MissingError:  # a converted run has none until it is measured again
        if partial:
            return None
        raise


def _untouched(records: Records, chosen: Settings, at: Settings) -> bool:
    """Whether nothing was tuned on this sample: Growth and Drift were tuned on another, and a module gets its own."""
    experiment = records.setup.experiment
    defaults = records.setup.default_settings
    if records.setup.network.counts_as_attempt:
        fixed = not experiment.observations and experiment.sizes == Sizes()
    else:
        fixed = experiment.problem in INVERSE_BENCHMARKS and experiment == Experiment(problem=experiment.problem)
    if not fixed or chosen.bound != defaults.bound or chosen.optimised:
        return False
    return at == choices.resolve(records, defaults, noisy=bool(at.sigma))


def _choosing_labels(setup: Setup, m_d: int, split_seed: str) -> int:
    """The whole posterior split chooses a prior's node. A fresh split shares none of it, unless the file is small."""
    if not setup.prior_reads_rows:
        return 0
    is_apart = split_seed and (not setup.observations or setup.observations.has_reserve)
    return setup.most_labels - (0 if is_apart else m_d)


def result_of(records: Records, bound: Bound, at: Settings, posterior: Distribution, standing: Standing) -> Result:
    """One bound on this posterior, or on whichever weights that bound prefers to it."""
    weights, evidence, measurement = best_posterior.shown_for(records, bound, at, posterior)
    # Calibration labels are spent if they set this bound's cap or constants, or those of its posterior's training.
    trained_at = bound.distribution(posterior).trained_at
    calibrated = not (at.borrowed or bound.chooses_cap(evidence)) or (trained_at and not trained_at.borrowed)
    return Result(
        bound=bound,
        standing=standing,
        weights=weights,
        evidence=evidence,
        at_prior=choices.observe(records, at, weights.prior).evidence,
        measurement=measurement,
        constant_network=records.constant_network,
        rechecked=best_posterior.checks_for(records, at, posterior) if bound.constant else [],
        calibration_labels=records.setup.labels.get("calibration", 0) if calibrated else 0,
        prior_labels=records.setup.labels.get("prior", 0),
        choosing_labels=_choosing_labels(records.setup, at.m_d, posterior.split_seed),
    )


def _fetch_for(records: Records, bound: Bound, at: Settings, posterior: Distribution) -> None:
    """Asks for every record that `result_of` will need, so that a missing one is computed or reported now."""
    for candidate in best_posterior.candidates_for(records, at, bound.distribution(posterior)):
        choices.observe(records, at, candidate.weights.prior)
    if bound.constant:
        best_posterior.probes_to_recheck(records, at.sigma, posterior)


class _Results(Mapping[str, Result]):
    """Each bound's result, which is worked out when it is first read, since most pages show few of them."""

    def __init__(self, names: list[str], make: Callable[[str], Result]) -> None:
        self._made: dict[str, Result | None] = dict.fromkeys(names)
        self._make = make

    def __getitem__(self, name: str) -> Result:
        self._made[name] = result = self._made[name] or self._make(name)
        return result

    def __contains__(self, name: object) -> bool:
        return name in self._made

    def __iter__(self) -> Iterator[str]:
        return iter(self._made)

    def __len__(self) -> int:
        return len(self._made)


def certify(
    records: Records, chosen: Settings, attempts: Sequence[Attempt] = (), partial: bool = False, quick: bool = False
) -> Certificate:
    """Every bound on a run at these settings.

    Args:
        attempts: The ledger's attempts on the problem. A fresh split must be among them.
        partial: Leave out any bound but the headline whose records are missing, as an older run's may be.
        quick: Give only the headline, which must be a bound without weight noise.
    """
    setup = records.setup
    choices.check(setup, chosen)
    at = choices.resolve(records, chosen, noisy=not quick)
    posterior = Distribution(noisy=False) if quick else choices.posterior_for(records, chosen)
    offered = {chosen.bound: BOUNDS[chosen.bound]} if quick else choices.bounds_on_offer(setup)
    if chosen.fresh:
        attempt = next((each for each in attempts if each.split_seed == posterior.split_seed), None)
        if not attempt:
            raise InputError("This attempt is not in the ledger, so it is not a certificate.")
        posterior = replace(posterior, separate_caps=not attempt.one_cap)
    _, evidence, measurement = choices.observe(records, at, posterior)
    untouched = _untouched(records, chosen, at)

    def result_named(name: str) -> Result:
        standing: Standing = "fixed in advance" if untouched else "exploratory"
        if chosen.fresh:
            standing = "conditional" if offered[name].constant else "certified"
        return result_of(records, offered[name], at, posterior, standing)

    measured = []
    for name, bound in offered.items():
        try:
            _fetch_for(records, bound, at, posterior)
            measured.append(name)
        except MissingError:
            if not partial or name == chosen.bound:
                raise
    results = _Results(measured, result_named)
    trained = records.posterior(posterior)
    accuracy = accuracy_of(records, posterior)
    misfits = beyond_the_network(_misfits(records, partial), status_of(records), accuracy.estimate)
    # Large residuals at a corner or a pulse need not spoil the solution, so its estimated error has the last word.
    status = "converged" if accuracy.verdict == "accurate" else status_of(records)
    doubts = setup.network.warnings(setup.problem, status) + spike_warnings(accuracy)
    if setup.experiment.source is not None:  # checking imports sympy, and the benchmarks are known to pass
        doubts += problem_warnings(setup.problem, bool(setup.experiment.prior_labels))
    doubts += misfit_warnings(setup.problem, misfits, not setup.network.trainable)
    estimation = records.estimated(posterior.split_seed, at.m_d).estimation
    coefficients = coefficients_of(setup.problem, records.prior, evidence.fit, estimation, at.delta)
    doubts += coefficient_warnings(setup.problem, coefficients, estimation or evidence.fit)
    return Certificate(
        experiment=setup.experiment,
        problem=setup.problem,
        network=setup.network,
        recipe=setup.recipe,
        prior=records.prior,
        status=status_of(records),
        accuracy=accuracy,
        data_file=setup.observations.name if setup.observations else None,
        losses=setup.losses,
        most_labels=setup.most_labels,
        default_m_d=setup.default_m_d,
        chosen=chosen,
        settings=at,
        posterior=posterior,
        skipped_steps=trained.skipped_steps if trained else 0,
        results=results,
        unmeasured=[name for name in offered if name not in results],
        not_offered={name: why for name, each in BOUNDS.items() if not each.special and (why := each.why_not(setup))},
        untouched=untouched,
        attempts=list(attempts),
        constant_risk=records.constant_risk,
        misfits=misfits,
        estimation=estimation,
        doubts=doubts,
        data_warnings=setup.observations.warnings if setup.observations else [],
        evidence=evidence,
        measurement=measurement,
    )
