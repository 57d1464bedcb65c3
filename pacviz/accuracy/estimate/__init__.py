"""An estimate of a network's error, from the equations alone.

The error e is what must be taken from the network u for u − e to solve the equations. It is found at finer and finer
resolutions, each of which is a *trial*, until the trials settle or a fixed budget of work is spent. Initial-value ODEs
are integrated (`integrator.py`), and in all other problems e is a spline (`refinement.py`, `newton.py`).
"""

from collections.abc import Iterable, Sequence

import numpy as np

from pacviz.accuracy.estimate.collocation import NoEstimateError, rms, values_of
from pacviz.accuracy.estimate.integrator import integrator_trials, method_of_lines_trials
from pacviz.accuracy.estimate.levels import without_levels
from pacviz.accuracy.estimate.refinement import spline_trials
from pacviz.accuracy.estimate.verdict import Evidence, Trial
from pacviz.accuracy.residuals import Jets
from pacviz.problems.problem import Problem
from pacviz.problems.sampling import grid, sample
from pacviz.problems.scales import Scaling
from pacviz.records.error_estimate import ErrorEstimate, ErrorMap, FieldError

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

    survey = sample(problem, _SURVEY_POINTS, "error estimate")
    amplitudes = np.array(scaling.amplitudes)
    values = values_of(network, survey)
    gaps = values_of(subject, survey) - values if subject else 0.0

    def follow(trials: Iterable[Trial]) -> Evidence | None:
        """Takes trials until more would not help. There is no evidence if there are fewer than two."""
        seen = []
        errors = []
        evidence = None
        for trial in trials:
            own = trial.error(survey)
            if not np.isfinite(rms(values) + rms(own + gaps)).all():
                raise NoEstimateError("The network is not finite everywhere, so its error cannot be estimated.")
            seen.append(trial)
            errors.append(without_levels(problem, own + gaps, survey, len(survey)))
            if len(seen) > 1:
                evidence = Evidence(problem, scaling, survey, seen, values - own, errors[-1], errors[-1] - errors[-2])
                if evidence.is_final:
                    break
        return evidence

    try:
        evidence = follow(integrator_trials(problem, network))
        evidence = evidence or follow(spline_trials(problem, amplitudes, network, survey))
        if not evidence:
            raise NoEstimateError("The problem is too large, or one of its regions too thin, to estimate the error.")
    except NoEstimateError as reason:
        return ErrorEstimate(verdict="unknown", cause=str(reason))

    # Splines fail where a residual is large or is amplified vastly, and marching in time does not.
    if not evidence.is_settled:
        marched = follow(method_of_lines_trials(problem, network, evidence.trials[-1].risks))
        evidence = marched if marched and marched.is_settled else evidence

    last = evidence.trials[-1]
    risks = {equation.name: last.risks[equation.name] for equation in problem.equations}
    found = ErrorEstimate(verdict=evidence.verdict, cause=evidence.cause(not subject), risks=risks)
    if found.verdict == "unknown":
        return found

    # The worst error is sought on the map's grid too, since that holds the edges.
    on_grid = grid(problem, shape)
    inside = problem.domain.contains(on_grid)
    points = np.concatenate([survey, on_grid[inside]])
    errors = last.error(points) + (values_of(subject, points) - values_of(network, points) if subject else 0)
    errors = without_levels(problem, errors, points, len(survey))
    errors[np.isinf(errors)] = np.nan  # a network may have no value at one point, such as r = 0
    picture = np.full((len(errors), len(on_grid)), np.nan)
    picture[:, inside] = errors[:, len(survey) :]
    fields = {}
    for name, own in zip(problem.fields, errors, strict=True):
        worst = np.nanargmax(abs(own))
        at = dict(zip(problem.coordinates, points[worst], strict=True))
        fields[name] = FieldError(estimate=float(rms(own[: len(survey)])), worst=abs(own[worst]), at=at)
    relative = evidence.relative(evidence.error)
    return found.replace(relative=relative, fields=fields, map=ErrorMap.of(picture.reshape(-1, *shape)))
