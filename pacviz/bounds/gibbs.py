"""The bound under the Gibbs posterior over a problem's unknown coefficients. The weights keep their prior."""

import numpy as np

from pacviz.bounds.catoni import CatoniBound
from pacviz.bounds.evidence import Evidence
from pacviz.bounds.protocol import Distribution
from pacviz.experiments.setup import Setup


class Gibbs(CatoniBound):
    """Catoni's form, averaged over the posterior on the unknowns' grid."""

    name = "gibbs"
    label = "Gibbs"
    group = "With unknown coefficients"
    about = "The observations choose among the coefficients, and pay KL for it. No estimated constant."
    special = True

    def why_not(self, setup: Setup) -> str | None:
        if setup.is_family:
            return None
        if setup.prior_reads_rows:
            return "It needs one network for all values of the unknowns, and there are too many unknowns for that."
        if setup.problem.unknowns:
            return "The prior saw labels and fitted the unknowns itself, so there is no posterior over them."
        return "It learns unknown coefficients, and this problem has no [unknowns]."

    def numerator(self, evidence: Evidence) -> str:
        return r"\mathbb{E}_\rho \sum_{\text{points}} -\ln(1 - y) + \mathrm{KL} + \ln(1/\delta)"

    def distribution(self, posterior: Distribution) -> Distribution:
        return posterior.untrained

    def standard_error(self, evidence: Evidence) -> float:
        errors = evidence.sample.column("single_draw_error")
        if over_nodes := evidence.sample.over_nodes:
            errors[-1] = over_nodes.single_draw_error
        return float(np.hypot.reduce(errors))


GIBBS = Gibbs()
