"""Work that may train: each function asks a `Run` for what it needs, and the run computes what is missing."""

import contextlib
import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from pacviz.common.errors import InputError, NotFiniteError
from pacviz.pipeline.attempts import record_attempt, why_not_fresh
from pacviz.pipeline.certificate import Certificate
from pacviz.pipeline.progress import Progress
from pacviz.pipeline.report import report
from pacviz.pipeline.run import DEFAULT_POSTERIORS, MissingError, Run, Weights
from pacviz.settings import Settings

Listener = Callable[[Progress], None]


def allow_computing(run: Run, device: str, listener: Listener) -> None:
    from pacviz.pipeline.stages import Stages  # imports torch, which a cached result does not wait for

    run.stages = Stages(run, device, listener)


def certify(run: Run, settings: Settings, device: str, listener: Listener) -> dict[str, Any]:
    """The report for these settings, training only what is missing."""

    def attempt() -> dict[str, Any]:
        if settings.fresh:
            if reason := why_not_fresh(run, settings):
                raise InputError(reason)
            record_attempt(run, settings)
        return report(Certificate(run, settings))

    for tuning in filter(None, (settings, settings.optimised)):
        run.check(tuning)
    if device in ("auto", "cpu"):  # any other device is checked even when nothing is missing
        with contextlib.suppress(MissingError):
            return attempt()
    allow_computing(run, device, listener)
    return attempt()


def exploration(run: Run, settings: Settings) -> Iterator[Callable[[], object]]:
    """Everything that the pages can ask for, with what the current settings need first."""
    point = run.point(settings)
    current = run.weights(settings, point)

    def measure(weights: Weights, sigma: float) -> None:
        run.measurement(weights, sigma, run.most_labels)
        run.recheck(weights, sigma)
        if weights.objective:
            run.spread(weights, sigma)

    yield lambda: run.reference
    yield partial(run.maps, current)
    yield partial(run.spread, current, point.sigma)
    yield from (partial(run.probes, sigma) for sigma in run.plotted_sigmas)
    defaults = [run.default_weights(m) for m in (*DEFAULT_POSTERIORS, run.most_labels) if m <= run.most_labels]
    everyone = list(dict.fromkeys([current, *defaults]))
    yield from (partial(run.maps, weights) for weights in everyone)
    for sigma in sorted(run.recipe.ladder, key=lambda sigma: abs(math.log(sigma / point.sigma))):
        yield partial(run.calibration, sigma)
        yield from (partial(measure, weights, sigma) for weights in (Weights(), *everyone))


def explore(run: Run, settings: Settings, device: str, listener: Listener) -> None:
    """Fill the cache, so that no slider move has to wait."""
    certify(run, settings, device, listener)
    if settings.fresh:
        return
    allow_computing(run, device, lambda _: None)
    steps = list(exploration(run, settings))
    for done, step in enumerate(steps):
        listener(
            Progress(stage="Measuring over the whole range of σ and m_d", done=done, total=len(steps), usable=done > 2)
        )
        with contextlib.suppress(NotFiniteError):
            step()
