"""The requests about how wrong one network is. None of them holds a label or the exact solution."""

from pacviz.records.error_bound import ErrorBound
from pacviz.records.error_estimate import ErrorEstimate
from pacviz.records.residuals import Residuals
from pacviz.records.weights import Prior
from pacviz.stages.requests import OnPrior, R, TrainPrior


class TrainCompanion(TrainPrior):
    """Our own solution of the equations, beside a user's network. It shares its key with an ordinary run's prior."""

    stored_name = "trainprior"

    @property
    def slot(self) -> str:
        return self.key


class OnSolution(OnPrior[R]):
    """A request about the network without noise, with any unknowns at these values."""

    coefficients: dict[str, float]


class EncloseResiduals(OnSolution[Residuals]):
    """Each equation's largest residual and true risk. With no budget they are only looked for, and not proved."""

    budget: int  # for each equation, in evaluations of a small network at a point


class EstimateError(OnSolution[ErrorEstimate]):
    """The network's error, or else that of the `subject`, which is found through this better network."""

    residuals: Residuals  # of the prior; they show whether the estimate's points missed anything
    shape: tuple[int, ...]  # of the map
    subject: Prior | None = None


class ProveError(OnSolution[ErrorBound]):
    """A proved bound on the same error."""

    budget: int
    subject: Prior | None = None
