"""Work that may train. Each task asks a run's records for what it needs, and saves what that made."""

import contextlib
import importlib.util
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import partial
from typing import Any, Literal

from pacviz.bounds.calibrated import neighbourhood
from pacviz.bounds.held_out import HELD_OUT
from pacviz.bounds.protocol import Distribution
from pacviz.bounds.registry import BOUNDS
from pacviz.certificate import build, choices, largest_gradients
from pacviz.certificate.accuracy import accuracy_of
from pacviz.certificate.as_json import Report, report
from pacviz.certificate.certificate import Certificate
from pacviz.certificate.convergence import status_of
from pacviz.certificate.records import Records
from pacviz.common import formatting as fmt
from pacviz.common.errors import DeclinedError, InputError, NotFiniteError
from pacviz.common.log import log
from pacviz.experiments.recipes import TRAINER
from pacviz.problems.checks import problem_warnings
from pacviz.problems.definedness import check_defined
from pacviz.records.attempt import Attempt
from pacviz.runs.runfile import Issued, Run
from pacviz.runs.workspace import OpenRun
from pacviz.settings import Settings
from pacviz.stages.progress import Listener, Progress

Confirm = Callable[[str], bool]
Depth = Literal[
    "quick",  # the held-out bound alone
    "bounds",  # every bound on the risk
    "estimate",  # and the proved residuals and the estimate of the solution's error
    "proofs",  # and the proofs that take longer
]
_FIRST_SCREEN = 3  # the steps of `exploration` after which the pages can show the current settings


def _in_words(records: Records, settings: Settings) -> str:
    at = choices.resolve(records, settings)
    others = settings.model_dump(exclude_defaults=True, exclude={"bound", "delta", "sigma", "m_d", "fresh"})
    if settings.optimised:
        others["optimised"] = f"for {settings.optimised.bound}"
    details = (f"{name} {value}" for name, value in others.items() if value)
    return ", ".join([fmt.setting(at.delta, at.sigma, at.m_d, "plain"), *details])


def reserve_notice(opened: OpenRun, settings: Settings) -> str | None:
    """What to tell the user before certifying, if that would spend a reserve."""
    setup = opened.setup
    status = status_of(opened.records)
    if not setup.observations or opened.workspace.ledger.on_rows(setup):
        return None
    doubt = "" if status == "converged" else f" Note that the network's training has {status}."
    return (
        f"Certifying spends the {setup.observations.certifying_name} on the {BOUNDS[settings.bound].label} "
        f"bound at {_in_words(opened.records, settings)}. That can be done once: another headline, setting, network "
        f"or equation will need new measurements.{doubt}"
    )


def first_look_notice(opened: OpenRun) -> str | None:
    """What to tell the user before exploring, if that would lose a small file its certificate."""
    rows = opened.setup.observations
    if not (rows and (count := opened.workspace.ledger.at_stake(rows))):
        return None
    return (
        f"{count:,} unseen rows of {rows.name} could certify a bound: for that, add --fresh (fresh=True in Python). "
        "The file is too small to keep a reserve, so exploring spends them."
    )


def _showing_rows(run: Run) -> dict[str, Any]:
    """The change after which a run no longer keeps a small file's rows unseen, and the ledger counts them as seen."""
    return {"settings": run.settings.replace(fresh=False)}


def _enter_attempt(opened: OpenRun, settings: Settings, confirm: Confirm) -> list[Attempt]:
    """Enter a certification in the ledger, before its split is drawn. Returns all the attempts on the problem."""
    records = opened.records
    setup = opened.setup
    ledger = opened.workspace.ledger
    split_seed = choices.posterior_for(records, settings).split_seed
    if reason := ledger.why_not(setup, split_seed, settings.m_d or setup.default_m_d):
        raise InputError(reason)
    if split_seed not in (issued.split_seed for issued in opened.run.certificates):
        check_defined(setup.problem, labels_from_solution=not setup.observations)
    # A network that has no bound at this σ fails here, with nothing spent.
    at = choices.resolve(records, settings)
    if opened.keeps_rows_unseen:  # its usual split holds the rows that are to certify
        neighbourhood(records.calibration(at.sigma), records.probes_around(at.sigma))
    else:
        choices.observe(records, at, Distribution())
    if (notice := reserve_notice(opened, settings)) and not confirm(notice):
        is_lent = opened.keeps_rows_unseen and setup.prior_reads_rows
        state = "can still certify this network, but no other" if is_lent else "are unspent"
        raise DeclinedError(f"Nothing was certified, and the rows {state}.")
    spent_on = f"the {BOUNDS[settings.bound].label} bound of run {opened.run.name} at {_in_words(records, settings)}"
    opened.workspace.library.make_own(opened.run)  # so that the attempt is listed even if the next save fails
    attempt = ledger.claim(setup, split_seed, settings, f"{spent_on}, on {datetime.now().astimezone():%Y-%m-%d}")
    opened.save(lambda run: {"attempts": list(dict.fromkeys([*run.attempts, attempt]))} | _showing_rows(run))
    return ledger.vouch(setup, split_seed)


def note(opened: OpenRun, certificate: Certificate) -> Report:
    """Save the run, with this as its result if it has none yet, and among its certificates if it is one."""
    content = report(certificate, opened.run.name, sorted({*opened.run.devices, *opened.executor.devices}))
    chosen = certificate.chosen.replace(fresh=False)

    def changes(run: Run) -> dict[str, Any]:
        changed: dict[str, Any] = {}
        if not run.result:
            changed = {"settings": chosen, "result": content, "progress": "bounded", "error": ""}
        elif certificate.chosen == run.settings and not opened.workspace.library.is_bundled(run):
            changed = {"result": content}  # so that the list of runs agrees with what opening this one shows
        seed = certificate.posterior.split_seed
        if seed and seed not in (issued.split_seed for issued in run.certificates):
            issued = Issued(date=datetime.now(UTC), split_seed=seed, report=content)
            changed["certificates"] = [*run.certificates, issued]
        return changed

    return content | {"run": opened.save(changes).run.name}


@contextlib.contextmanager
def _working(opened: OpenRun, device: str, listener: Listener) -> Iterator[None]:
    """However it ends, what was finished is saved. A run that fails before its first result is marked."""
    if opened.setup.recipe.trainer not in (TRAINER, None) and not opened.has_prior():
        raise InputError(
            f"{opened.run.name} was begun by an earlier trainer, and has no network. Give its problem again to train "
            "it with today's, and then delete it."
        )
    opened.executor.allow(device, listener)
    if opened.keeps_rows_unseen:
        opened.workspace.ledger.lend(opened.setup)
    with opened.workspace.working_on(opened.run):
        opened.save(lambda run: {} if run.result else {"progress": "started", "error": ""})
        failure = {}
        try:
            opened.records.prior  # noqa: B018  # the one record that cannot be made again, so it is saved at once
            opened.save()
            yield
        except DeclinedError:
            raise
        except Exception as error:
            failure = {"progress": "failed", "error": str(error) or type(error).__name__}
            raise
        finally:
            opened.save(lambda run: {} if run.result else failure)


def _check(opened: OpenRun, settings: Settings, quick: bool) -> None:
    """Refuse, before any wait, whatever is already known to fail."""
    setup = opened.setup
    if quick and not setup.network.bounded_as_it_is:
        raise InputError("quick is for a network of your own. Give one with network=, or leave quick out.")
    if quick and (settings.bound != HELD_OUT.name or settings.fresh or settings.optimised):
        raise InputError(f"quick gives {HELD_OUT.name} alone, so it takes no other headline, optimise or fresh.")
    choices.check(setup, settings)
    if not (setup.network.trainable or opened.has_prior()):
        raise InputError(
            "These settings are for a network of your own, which no run here holds with this problem. Import its run, "
            "or give it again in Python: pacviz.certify(problem, network=module)."
        )
    if settings.fresh and (reason := opened.workspace.ledger.why_not(setup, m_d=settings.m_d or setup.default_m_d)):
        raise InputError(reason)
    if not opened.run.result:  # a stored result still opens
        check_defined(setup.problem, labels_from_solution=not setup.observations)


def certify(
    opened: OpenRun, settings: Settings, device: str, listener: Listener, confirm: Confirm, depth: Depth = "estimate"
) -> Report:
    """The report for these settings, training only what is missing.

    Args:
        listener: Is told of progress.
        confirm: Is asked before a reserve is spent.
        depth: How much to compute. Whatever is stored is reported in any case.
    """
    setup = opened.setup
    ledger = opened.workspace.ledger
    quick = depth == "quick"
    _check(opened, settings, quick)
    if setup.experiment.source is not None and not opened.run.result:  # before the wait, as well as with the result
        for warning in problem_warnings(setup.problem, bool(setup.experiment.prior_labels)):
            log.warning("Warning: %s", warning)
    if opened.keeps_rows_unseen and not settings.fresh:
        opened.save(_showing_rows)
    with _working(opened, device, listener):
        if setup.network.counts_as_attempt:
            ledger.count_network(setup, settings)
        attempts = _enter_attempt(opened, settings, confirm) if settings.fresh else ledger.behind(setup, "")
        certificate = build.certify(opened.records, settings, attempts, quick=quick)
        # A stored result still opens where there is no torch.
        if depth == "proofs" or (depth == "estimate" and importlib.util.find_spec("torch")):
            accuracy_of(opened.records, certificate.posterior, compute=True, prove=depth == "proofs")
            certificate = build.certify(opened.records, settings, attempts)
        return note(opened, certificate)


def exploration(records: Records, settings: Settings) -> Iterator[Callable[[], object]]:
    """Everything that the pages can ask for, with what the current settings need first."""
    setup = records.setup
    sigma = choices.resolve(records, settings).sigma
    current = choices.posterior_for(records, settings)
    defaults = [choices.default_posterior(records, m) for m in setup.m_d_steps or [0]]
    # A family's weights that were optimised stay so while m_d moves on.
    moved = [choices.posterior_for(records, settings.replace(m_d=m)) for m in setup.m_d_steps if setup.learns_unknowns]
    posteriors = list(dict.fromkeys([current, *moved, *defaults]))
    # Some bounds keep the prior's weights.
    measured = list(dict.fromkeys([Distribution(), *posteriors, *(each.untrained for each in posteriors)]))
    # The current and the default σ come first, and so are measured. Going down the ladder lets most be interpolated.
    pairs = [(step, weights) for weights in measured for step in reversed(setup.recipe.ladder)]
    pairs.sort(key=lambda pair: pair[0] not in (sigma, records.default_sigma))
    yield lambda: records.constant_risk
    yield partial(records.maps, current.untrained)
    yield partial(records.spread, current, sigma)
    yield from (partial(records.probes, each) for each in reversed(records.plotted_sigmas))
    for weights in dict.fromkeys(HELD_OUT.distribution(each) for each in measured):
        yield partial(records.noiseless, weights, weights.labels or setup.most_labels)
    yield from (partial(records.estimated, "", m_d) for m_d in setup.m_d_steps)
    yield from (partial(records.fan, weights.labels) for weights in posteriors if weights.labels and setup.is_family)
    yield from (partial(records.maps, posterior.untrained) for posterior in posteriors)
    for step, weights in pairs:
        yield partial(records.calibration, step)
        yield partial(records.measurement, weights, step, weights.labels or setup.most_labels)
        yield partial(records.recheck, weights, step)
        if weights in posteriors:
            yield partial(records.spread, weights, step)
    yield from (partial(accuracy_of, records, posterior, compute=True) for posterior in posteriors)


def explore(opened: OpenRun, settings: Settings, device: str, listener: Listener) -> None:
    """Measure everything, so that no slider move has to wait. Whoever asks for a fresh split has agreed already."""
    if settings.fresh:
        is_first_look = opened.keeps_rows_unseen
        certify(opened, settings, device, listener, lambda _: True)
        if not is_first_look:
            return
        settings = settings.replace(fresh=False)
    certify(opened, settings, device, listener, lambda _: True, "bounds")

    def estimate_error() -> None:
        posterior = choices.posterior_for(opened.records, settings)
        accuracy_of(opened.records, posterior, compute=True)
        note(opened, build.certify(opened.records, settings, opened.workspace.ledger.behind(opened.setup, "")))

    with _working(opened, device, lambda _: None):
        steps = list(exploration(opened.records, settings))
        steps.insert(_FIRST_SCREEN, estimate_error)
        for done, step in enumerate(steps):
            title = "Measuring over the whole range of σ and m_d"
            if step is estimate_error:
                title = "Finding how wrong the solution is"
            listener(Progress(stage=title, done=done, total=len(steps), usable=done >= _FIRST_SCREEN))
            with contextlib.suppress(NotFiniteError):
                step()
        opened.save(lambda _: {"progress": "explored"})


def train(opened: OpenRun, settings: Settings, device: str, listener: Listener) -> None:
    """Do all that comes before the question whether to certify. It shows no row that could."""
    with _working(opened, device, listener):
        status_of(opened.records)
        choices.resolve(opened.records, settings)


def prove(opened: OpenRun, settings: Settings, device: str, listener: Listener) -> None:
    """Do the proofs that take longer, for settings whose bounds are stored."""
    certify(opened, settings, device, listener, lambda _: False, "proofs")


def survey(opened: OpenRun, _: Settings, device: str, listener: Listener) -> None:
    """Probe the gradients, at each distance, in as many more directions as it takes to match the paper.

    The records stay in the cache. Saving them would copy a bundled run, and guests would not find them in the copy.
    """
    records = opened.records
    records.prior  # noqa: B018  # read while nothing may be computed, so that a missing prior is not trained
    sigmas = largest_gradients.distances(records)
    directions = largest_gradients.lacking(records)

    def report(done_before: int, progress: Progress) -> None:
        listener(progress.replace(done=done_before + progress.done, total=directions * len(sigmas)))

    with opened.workspace.working_on(opened.run):
        for index, sigma in enumerate(sigmas):
            opened.executor.allow(device, partial(report, index * directions))
            records.further_probes(sigma, directions)
