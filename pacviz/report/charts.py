"""The charts of a run by name, as `pacviz.figure` offers them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from pacviz.certificate import largest_gradients
from pacviz.certificate.certificate import Certificate
from pacviz.certificate.claims import residuals, solution_error
from pacviz.certificate.comparator_families import families
from pacviz.certificate.records import Records
from pacviz.certificate.what_if import Knob, steps_of, what_if
from pacviz.common.errors import InputError, unknown
from pacviz.report import wording
from pacviz.report.figures import bounds, coefficients, comparators, probes, slack, solution, true_risk
from pacviz.report.figures.fields import Fields
from pacviz.report.figures.style import Figure

_KNOBS: tuple[Knob, ...] = ("delta", "sigma", "m_d", "threshold_factor")
_PICTURES = ("predicted", "exact", "error", "residual", "spread", "slice", "phase")


def _index(kind: str, name: str | None, allowed: Sequence[str]) -> int:
    """Where `name` is in `allowed`, or 0 if it is None. `kind` is what an error calls it."""
    if name is not None and name not in allowed:
        raise unknown(kind, name, allowed)
    return 0 if name is None else allowed.index(name)


@dataclass(frozen=True)
class Subject:
    """What a chart is drawn of. A field, loss or coefficient that is not named is the first."""

    records: Records
    certificate: Certificate
    field: str | None = None
    loss: str | None = None
    coefficient: str | None = None
    further_directions: bool = False  # whether the gradients are probed in the paper's 100 directions

    def __post_init__(self) -> None:
        _index("field", self.field, self.certificate.problem.fields)
        _index("loss", self.loss, self.certificate.losses)
        _index("coefficient", self.coefficient, list(self.certificate.problem.unknowns) or ["(none)"])

    @property
    def sampled_loss(self) -> str:
        """The chosen loss, which must not be a condition at one point."""
        sampled = [name for name in self.certificate.losses if name not in self.certificate.problem.at_points]
        return sampled[_index("loss for this chart:", self.loss, sampled)]

    @property
    def constants(self) -> probes.LossConstants:
        self.require_gradients()
        return probes.LossConstants(self.certificate, self.sampled_loss)

    def require_unknowns(self) -> None:
        if not self.records.setup.is_family:
            raise InputError("This chart is of the posterior over unknown coefficients, and this run has none.")

    def require_gradients(self) -> None:
        if reason := wording.no_gradient_bounds(self.certificate):
            raise InputError(f"This chart is of the gradient bounds. {reason}")


def _overview(subject: Subject) -> Figure:
    """The overview with a key to its signs, which in the app the page would write below it."""
    drawn = bounds.overview(subject.certificate)
    drawn["layout"]["meta"]["key"] = wording.key(subject.certificate, dagger=True)
    return drawn


def _posterior(subject: Subject) -> Figure:
    headline = subject.certificate.headline
    if not headline.noisy:
        raise InputError(f"The headline, {headline.bound.name}, has no posterior. Certify with bound='capped' for one.")
    return bounds.prior_and_posterior(subject.certificate)


def _slack(bound: str, subject: Subject) -> Figure:
    subject.require_gradients()
    return slack.ladder(subject.certificate.results[bound]).figure


def _what_if(knob: Knob, subject: Subject) -> Figure:
    certificate = subject.certificate
    if not steps_of(subject.records.setup, knob):
        raise InputError(f"{knob} cannot vary in this run, which has no observations and no exact solution.")
    found = what_if(subject.records, certificate.chosen, knob, [each.bound for each in certificate.results.values()])
    return bounds.what_if(found)


def _picture(name: str, subject: Subject) -> Figure:
    certificate = subject.certificate
    problem = certificate.problem
    interior = [equation.name for equation in problem.equations if equation.interior]
    field = _index("field", subject.field, problem.fields)
    equation = _index("interior loss", subject.loss, interior)
    charts = solution.charts(Fields(subject.records, certificate.posterior, field, equation), certificate.settings)
    if name not in charts:
        raise InputError(f"This problem has no {name} chart. Those of its solution are: {', '.join(charts)}.")
    return charts[name].figure


def _estimated_error(subject: Subject) -> Figure:
    certificate = subject.certificate
    estimate = certificate.accuracy.estimate
    if not (estimate and estimate.map):
        raise InputError(f"There is no map of the error. {solution_error.estimate_claim(certificate).plain_sentence}")
    field = _index("field", subject.field, certificate.problem.fields)
    fields = Fields(subject.records, certificate.posterior.untrained, field, estimate=estimate)
    return solution.error_and_residual(fields, 0.5)["estimated_error"].figure


def _true_risk(subject: Subject) -> Figure:
    if subject.certificate.has_own_solution:
        raise InputError("That chart takes a true risk of held_out's network, and with unknowns this run has none.")
    if not (drawn := true_risk.chart(subject.certificate)):
        reasons = [each for claim in residuals.claims(subject.certificate, "plain") for each in claim.conditions]
        raise InputError(" ".join(["The true risk is not proved, so there is no chart of it.", *reasons]))
    return drawn.figure


def _coefficients(subject: Subject, close: bool) -> Figure:
    """The posterior over the unknowns' whole range, or `close` around their estimate."""
    subject.require_unknowns()
    names = list(subject.certificate.problem.unknowns)
    together = len(names) == 2 and subject.coefficient is None
    index = None if together else _index("coefficient", subject.coefficient, names)
    whole, close_up = coefficients.Posterior(subject.certificate).pair(index)
    return (close_up if close else whole).figure


def _fan(subject: Subject) -> Figure:
    subject.require_unknowns()
    return coefficients.fan(subject.certificate.problem, subject.records.fan(subject.certificate.settings.m_d)).figure


def _learning(subject: Subject) -> Figure:
    subject.require_unknowns()
    return coefficients.falling(subject.records, subject.certificate).figure


def _gradients(subject: Subject) -> Figure:
    subject.require_gradients()
    own = largest_gradients.probed(subject.records)
    found = largest_gradients.widened(subject.records) if subject.further_directions else own
    return probes.gradients(subject.certificate, found, own)


def _cumulants(subject: Subject) -> Figure:
    return comparators.cumulants(families(subject.certificate, subject.sampled_loss), subject.sampled_loss)


CHARTS: dict[str, Callable[[Subject], Figure]] = {
    "overview": _overview,
    "parts": lambda subject: bounds.decomposition(subject.certificate),
    "gap": lambda subject: bounds.gap_shares(subject.certificate),
    "posterior": _posterior,
    "sobolev_slack": partial(_slack, "sobolev"),
    "poincare_slack": partial(_slack, "poincare"),
    **{knob: partial(_what_if, knob) for knob in _KNOBS},
    **{name: partial(_picture, name) for name in _PICTURES},
    "estimated_error": _estimated_error,
    "true_risk": _true_risk,
    "coefficients": partial(_coefficients, close=False),
    "estimate": partial(_coefficients, close=True),
    "fan": _fan,
    "learning": _learning,
    "training": lambda subject: probes.training_curves(subject.certificate.problem, subject.certificate.prior.curve),
    "histograms": lambda subject: probes.loss_histograms(subject.certificate),
    "gradients": _gradients,
    "poincare": lambda subject: subject.constants.poincare(subject.records),
    "sobolev": lambda subject: subject.constants.sobolev(),
    "threshold": lambda subject: subject.constants.gap(),
    "cumulants": _cumulants,
}


def chart_named(name: str) -> Callable[[Subject], Figure]:
    """The function that draws this chart. An unknown name raises an error that lists the known ones."""
    if name not in CHARTS:
        raise unknown("chart", name, CHARTS)
    return CHARTS[name]
