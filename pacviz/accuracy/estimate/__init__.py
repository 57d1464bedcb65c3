"""An estimate of a network's error, from the equations alone.

The error e is what must be taken from the network u for u − e to solve the equations. It is found at finer and finer
resolutions, each of which is a *trial*, until the trials settle or a fixed budget of work is spent. Initial-value ODEs
are integrated (`integrator.py`), and in all other problems e is a spline (`refinement.py`, `newton.py`).
"""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from pacviz.accuracy.estimate.integrator import integrator_trials
from pacviz.accuracy.estimate.levels import without_levels
from pacviz.accuracy.estimate.refinement import spline_trials
from pacviz.accuracy.estimate.residuals import Jets, NoEstimateError, rms, values_of
from pacviz.accuracy.estimate.trial import Trial
from pacviz.accuracy.estimate.verdict import Evidence
from pacviz.common.model import Floats
from pacviz.problems.problem import Problem
from pacviz.problems.sampling import grid, sample
from pacviz.problems.scales import Scaling
from pacviz.records.error_estimate import ErrorEstimate, ErrorMap, FieldError

__all__ = ["Jets", "estimate_error"]

_SURVEY_POINTS = 16_384


@np.errstate(all="ignore")
def estimate_error(
    problem: Problem, scaling: Scaling, network: Jets, shape: Sequence[int], subject: Jets | None = None
) -> ErrorEstimate:
    """The network's estimated error, with a verdict. It reads neither labels nor an exact solution.

    Args:
        problem: It must have no unknowns.
        shape: The grid of the map, as `sampling.grid` takes it.
        subject: A rougher network, of which only values are asked. If it is given, all but the risks are about it.
    """

    def gap(points: Floats) -> Floats | float:
        return values_of(subject, points) - values_of(network, points) if subject else 0.0

    survey = sample(problem, _SURVEY_POINTS, "error estimate")
    amplitudes = np.array(scaling.amplitudes)
    try:
        evidence = _follow(integrator_trials(problem, amplitudes, network), problem, scaling, survey, network, gap)
        if not evidence:
            trials = spline_trials(problem, amplitudes, network, survey)
            evidence = _follow(trials, problem, scaling, survey, network, gap)
        if not evidence:
            raise NoEstimateError("The problem is too large, or one of its regions too thin, to estimate the error.")
    except NoEstimateError as reason:
        return ErrorEstimate(verdict="unknown", cause=str(reason))

    last = evidence.trials[-1]
    risks = {equation.name: last.risks[equation.name] for equation in problem.equations}
    found = ErrorEstimate(verdict=evidence.verdict, cause=evidence.cause(not subject), risks=risks)
    if found.verdict == "unknown":
        return found
    fields, error_map = _figures(problem, survey, shape, lambda points: last.error(points) + gap(points))
    return found.replace(relative=evidence.relative(evidence.error), fields=fields, map=error_map)


def _follow(
    trials: Iterable[Trial],
    problem: Problem,
    scaling: Scaling,
    survey: Floats,
    network: Jets,
    gap: Callable[[Floats], Floats | float],
) -> Evidence | None:
    """Takes trials until more would not help. There is no evidence if there are fewer than two."""
    seen: list[Trial] = []
    errors = []
    evidence = None
    for trial in trials:
        if not seen:
            values = values_of(network, survey)
            gaps = gap(survey)
        seen.append(trial)
        own = trial.error(survey)
        errors.append(without_levels(problem, own + gaps, survey, len(survey)))
        if not np.isfinite(rms(errors[-1]) + rms(values)).all():
            raise NoEstimateError("The network is not a finite number everywhere, so its error cannot be estimated.")
        if len(seen) > 1:
            evidence = Evidence(problem, scaling, survey, [*seen], values - own, errors[-1], errors[-1] - errors[-2])
            if evidence.is_final:
                break
    return evidence


def _figures(
    problem: Problem, survey: Floats, shape: Sequence[int], error: Callable[[Floats], Floats]
) -> tuple[dict[str, FieldError], ErrorMap]:
    """Each field's figures, and the map. The worst error is sought on the map's grid too, which holds the edges."""
    on_grid = grid(problem, shape)
    inside = problem.domain.contains(on_grid)
    points = np.concatenate([survey, on_grid[inside]])
    errors = without_levels(problem, error(points), points, len(survey))
    errors[~np.isfinite(errors)] = np.nan  # a network may have no value at one point, such as r = 0
    picture = np.full((len(errors), len(on_grid)), np.nan)
    picture[:, inside] = errors[:, len(survey) :]
    fields = {}
    for name, own in zip(problem.fields, errors, strict=True):
        worst = np.nanargmax(abs(own))
        at = dict(zip(problem.coordinates, points[worst], strict=True))
        fields[name] = FieldError(estimate=float(rms(own[: len(survey)])), worst=abs(own[worst]), at=at)
    return fields, ErrorMap.of(picture.reshape(-1, *shape))
