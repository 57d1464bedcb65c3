"""A certificate as JSON, and settings read back from it. The report holds the settings that reproduce it."""

from collections.abc import Sequence
from typing import Any

from pacviz.accuracy.proof import why_no_proof
from pacviz.certificate import baseline, weighted
from pacviz.certificate.caveats import alerts, caveats
from pacviz.certificate.certificate import Certificate
from pacviz.certificate.choices import check_bounds
from pacviz.certificate.claims import all_claims
from pacviz.certificate.result import Result
from pacviz.common.errors import InputError, unknown
from pacviz.common.formatting import json_safe
from pacviz.settings import Experiment, Settings

Report = dict[str, Any]
REPORT_FORMAT = 2  # a report of format 1 has the same fields, but its problem's text may need upgrading
NOT_ASKED = "No proof has been asked for. Use --prove, or prove=True in Python."
_RESULTS = (
    "format", "run", "trainer", "title", "standing", "attempts", "prior_status", "warnings", "relative_l2_error",
    "error_over_variation", "constant_network_risk", "labels_spent", "posterior", "solution_error", "losses", "bounds",
    "not_offered", "coefficients", "error_network", "baseline", "sample_weighted", "claims", "devices", "residuals",
    "noise",
)  # fmt: skip


def read_settings(values: dict[str, Any]) -> tuple[Experiment, Settings]:
    """The settings in a report, a settings file or keyword arguments, checked. A report's results are ignored."""
    found = values.get("format", REPORT_FORMAT)
    if not isinstance(found, int | float) or found not in range(1, REPORT_FORMAT + 1):
        raise InputError(
            f"These settings have format {values['format']!r}, and this pacviz reads up to format {REPORT_FORMAT}."
        )
    known = [*Experiment.model_fields, *Settings.model_fields]
    for name in values.keys() - {*known, *_RESULTS}:
        raise unknown("setting", name, known)
    experiment = Experiment.checked({name: values[name] for name in Experiment.model_fields if name in values})
    settings = Settings.checked({name: values[name] for name in Settings.model_fields if name in values})
    check_bounds(settings)
    return experiment, settings


def _bound_json(certificate: Certificate, result: Result) -> dict[str, Any]:
    return {
        "value": result.value,
        **result.flags._asdict(),
        "why_it_says_nothing": result.why_nothing,
        "constant_network_risk": result.constant_risk,
        "value_at_prior": result.value_at_prior,
        "standard_error": result.standard_error,
        "standard_error_at_prior": result.bound.standard_error(result.at_prior),
        "empirical_risk": result.empirical_risk,
        "test_risk": result.test_risk,
        "uncapped_test_risk": result.uncapped_test_risk,
        "kl": result.kl,
        "labels_spent": result.labels_spent,
        "weight_noise": result.noisy,
        "standing": result.standing,
        "caps": dict(zip(certificate.losses, result.caps.tolist(), strict=True)),
        "share_of_risk_above_caps": result.risk_above_caps,
        "share_of_points_above_caps": result.points_above_caps,
        "bound_on_share_above_data_cap": result.bound.share_above_cap(result.evidence),
        "caveats": [caveat.text for caveat in caveats(certificate, result)],
    }


def _weighted_json(certificate: Certificate) -> dict[str, Any]:
    bounds = {
        row.bound.name: {
            "value": row.value,
            **row.flags._asdict(),
            "empirical_risk": row.empirical_risk,
            "test_risk": row.test_risk,
            "from": row.bound.weighted_by,
        }
        for row in weighted.all_weighted(certificate)
    }
    return {"meaning": weighted.meaning(certificate), "weights": weighted.weights_of(certificate), "bounds": bounds}


def _solution_error_json(certificate: Certificate) -> dict[str, Any]:
    _, _, estimate, bound = certificate.accuracy
    worst_bound = bound and bound.worst
    unknown_error = {"estimate": None, "worst": None, "at": None}
    estimated = estimate.fields if estimate else {}
    return {
        "verdict": certificate.accuracy.verdict,
        "cause": estimate.cause if estimate else "The error has not been estimated.",
        "relative": estimate and estimate.relative,
        "bound": bound and bound.rms,
        "why_not": bound.why_not if bound else why_no_proof(certificate.problem) or NOT_ASKED,
        "fields": {
            name: (estimated[name].model_dump() if name in estimated else unknown_error) | {"worst_bound": worst_bound}
            for name in certificate.problem.fields
        },
    }


def _residuals_json(certificate: Certificate) -> dict[str, Any] | None:
    if not (residuals := certificate.accuracy.residuals):
        return None
    return {name: found.model_dump(mode="json", exclude={"is_spike"}) for name, found in residuals.equations.items()}


def report(certificate: Certificate, run: str, devices: Sequence[str] = ()) -> Report:
    """The JSON that docs/commands.md describes, for the run with this name, which these devices computed."""
    evidence = certificate.evidence
    at = certificate.settings
    objective = certificate.posterior.objective
    trained_at = certificate.posterior.trained_at or at
    losses: dict[str, dict[str, Any]] = certificate.risks_by_loss()
    for i, (name, row) in enumerate(losses.items()):
        row["region"] = certificate.region(name)
        row["m"] = int(evidence.sample.m[i])
        for column in ("grad_posterior", "grad_prior", "c_sobolev", "c_poincare", "threshold"):
            row[column] = getattr(evidence.statistics, column)[i] if certificate.has_constants(name) else None
    comparison = baseline.compare(certificate)
    content = {
        "format": REPORT_FORMAT,
        **certificate.experiment.model_dump(mode="json"),
        **certificate.chosen.model_dump(mode="json"),
        **at.model_dump(include={"sigma", "m_d", "cap"}),
        "run": run,
        "trainer": certificate.recipe.trainer,
        "devices": list(devices),
        "title": certificate.problem.title,
        "standing": certificate.headline.standing,
        "attempts": len(certificate.attempts) or None,
        "prior_status": certificate.status,
        "claims": [claim.as_json() for claim in all_claims(certificate, "plain")],
        "warnings": alerts(certificate) + certificate.warnings,
        "relative_l2_error": certificate.errors[0],
        "error_over_variation": certificate.errors[1],
        "error_network": certificate.error_network,
        "constant_network_risk": certificate.constant_risk,
        "labels_spent": certificate.labels_spent,
        "posterior": {"objective": objective and objective.name}
        | trained_at.model_dump(include={"delta", "sigma", "m_d"}),
        "coefficients": {name: found._asdict() for name, found in certificate.coefficients.items()},
        "noise": certificate.noise,
        "solution_error": _solution_error_json(certificate),
        "residuals": _residuals_json(certificate),
        "losses": losses,
        "bounds": {name: _bound_json(certificate, result) for name, result in certificate.results.items()},
        "baseline": comparison
        and {
            "bound": comparison.baseline.bound.name,
            "beaten_by": [result.bound.name for result in comparison.lower],
            "sentence": baseline.sentence(comparison, "plain"),
        },
        "not_offered": certificate.not_offered,
        "sample_weighted": _weighted_json(certificate),
    }
    return json_safe(content)
