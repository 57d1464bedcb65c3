"""Whether a prior has converged.

Training judged it by the weighted losses that it minimised, in natural units, and those can hide a large risk. So its
verdict stands only if the plain risk is well under the constant network's too.
"""

from functools import lru_cache

from pacviz.bounds.protocol import Distribution
from pacviz.certificate.records import Records
from pacviz.problems.constant import constant_error, constant_risks
from pacviz.problems.problem import DATA
from pacviz.problems.scales import guided_scaling
from pacviz.records.weights import Status

WELL_UNDER = 0.2


def _calibration_risks(records: Records) -> dict[str, float]:
    """Of the prior's centre, from a record that every run of its kind has."""
    setup = records.setup
    if setup.network.bounded_as_it_is:
        calibration = records.noiseless(Distribution(noisy=False), setup.most_labels).calibration
        return {name: summary.histogram.mean() for name, summary in calibration.losses.items()}
    curves = records.probes(0.0).curves  # whose last cap is their peak
    assert curves
    return dict(zip(setup.split("calibration").losses, curves.mean[..., -1].mean(1).tolist(), strict=True))


def _comparisons(records: Records) -> list[tuple[float, float]]:
    """Pairs of the prior's risk and the constant network's."""
    setup = records.setup
    scaling = records.prior.scaling
    risks = _calibration_risks(records)
    constant = constant_risks(setup.problem, scaling)
    pairs = [(sum(risks[name] for name in constant), sum(constant.values()))]
    if setup.problem.scales:  # which can make any one loss negligible, so natural units are tried too
        natural = guided_scaling(setup.problem).losses
        ours = sum(risks[name] * scaling.losses[name] / natural[name] for name in constant)
        pairs.append((ours, sum(constant[name] * scaling.losses[name] / natural[name] for name in constant)))
    # Noise in the labels is no fault of the prior, and nor is a wrong value of an unknown.
    if DATA in risks and not (setup.observations or setup.problem.noise or setup.is_family):
        pairs.append((risks[DATA], constant_error(setup.problem, scaling)))
    return pairs


@lru_cache(maxsize=64)
def status_of(records: Records) -> Status:
    """The trainer's verdict on the prior, made stricter."""
    if records.prior.status != "converged":
        return records.prior.status
    # Where the constant network is exact, nothing can beat it, and training's own verdict stands.
    beaten = all(risk <= WELL_UNDER * constant for risk, constant in _comparisons(records) if constant > 0)
    return "converged" if beaten else "not converged"
