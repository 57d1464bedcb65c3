"""A certificate as JSON, and settings read back from it. The report holds the settings that reproduce it."""

from typing import Any

from pacviz.common.errors import InputError, unknown
from pacviz.common.formatting import json_safe
from pacviz.pipeline.attempts import attempts
from pacviz.pipeline.caveats import caveats, run_warnings, solution_conditions
from pacviz.pipeline.certificate import Certificate
from pacviz.settings import Experiment, Settings

REPORT_FORMAT = 1
_RESULTS = (
    "format", "title", "standing", "attempts", "prior_status", "warnings", "relative_l2_error", "error_over_variation",
    "constant_network_risk", "labels_spent", "posterior", "solution_error", "losses", "bounds",
)  # fmt: skip


def settings_json(certificate: Certificate) -> dict[str, Any]:
    point = certificate.point
    return {
        "format": REPORT_FORMAT,
        **certificate.run.experiment.model_dump(mode="json"),
        **certificate.settings.model_dump(mode="json"),
        "sigma": point.sigma,
        "m_d": point.m_d or None,
        "cap": point.cap,
    }


def read_settings(values: dict[str, Any]) -> tuple[Experiment, Settings]:
    """From a report, a settings file or keyword arguments. Results in a report are ignored."""
    if values.get("format", REPORT_FORMAT) != REPORT_FORMAT:
        raise InputError(
            f"These settings have format {values['format']!r}, and this pacviz reads format {REPORT_FORMAT}."
        )
    known = [*Experiment.model_fields, *Settings.model_fields]
    for name in values.keys() - {*known, *_RESULTS}:
        raise unknown("setting", name, known)
    return (
        Experiment.checked({name: values[name] for name in Experiment.model_fields if name in values}),
        Settings.checked({name: values[name] for name in Settings.model_fields if name in values}),
    )


def _bound_json(certificate: Certificate, name: str) -> dict[str, Any]:
    result = certificate.results[name]
    return {
        "value": result.value,
        "value_at_prior": result.value_at_prior,
        "standard_error": result.standard_error,
        "standard_error_at_prior": result.evaluation.at_prior.standard_error(name),
        "empirical_risk": result.empirical_risk,
        "test_risk": result.test_risk,
        "uncapped_test_risk": result.uncapped_test_risk,
        "kl": result.evaluation.kl,
        "standing": result.standing,
        "caps": dict(zip(certificate.run.losses, result.caps.tolist(), strict=True)),
        "share_of_risk_above_caps": result.risk_above_caps,
        "share_of_points_above_caps": result.points_above_caps,
        "caveats": [caveat.text for caveat in caveats(certificate, name)],
    }


def report(certificate: Certificate) -> dict[str, Any]:
    run, statistics, solution = certificate.run, certificate.evaluation.statistics, certificate.solution_bound
    losses, trained_at = certificate.risks_by_loss(), certificate.weights.trained_at
    assert trained_at
    for i, row in enumerate(losses.values()):
        row["m"] = int(statistics.m[i])
        for column in ("grad_posterior", "grad_prior", "c_sobolev", "c_poincare", "threshold"):
            row[column] = getattr(statistics, column)[i]
    results = {
        "title": run.problem.title,
        "standing": certificate.headline.standing,
        "attempts": len(attempts(run)) if certificate.settings.fresh else None,
        "prior_status": run.prior.status,
        "warnings": run_warnings(run),
        "relative_l2_error": certificate.relative_l2_error,
        "error_over_variation": certificate.evaluation.sample.measurement.error_over_variation,
        "constant_network_risk": run.reference.risk,
        "labels_spent": certificate.labels_spent,
        "posterior": {
            "objective": certificate.weights.objective,
            **{name: getattr(trained_at, name) for name in ("delta", "sigma", "m_d")},
        },
        "solution_error": solution
        and {
            "bound": solution.value,
            "measured": solution.measured,
            "conditions": solution_conditions(certificate, solution),
        },
        "losses": losses,
        "bounds": {name: _bound_json(certificate, name) for name in certificate.results},
    }
    return json_safe({**settings_json(certificate), **results})
