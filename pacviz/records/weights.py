"""Trained weights. Unlike statistics, these cannot be made again exactly, so a run never gives them up."""

from typing import Literal, Self

from pydantic import AliasChoices, Field, model_validator

from pacviz.common.model import Model
from pacviz.common.record import Record, StoredArray, unwritten_if_none
from pacviz.experiments.architectures import Architecture, Traced
from pacviz.problems.scales import Scaling
from pacviz.records.graph import Graph

Status = Literal["converged", "not converged", "diverged"]


class Curve(Model):
    """Each loss's risk during training, at each of the `steps`."""

    steps: list[int] = []
    risks: dict[str, list[float]] = {}
    distances: list[float] | None = unwritten_if_none()  # from any guide: mean squares, over the fields' variations

    def extended(self, step: int, risks: dict[str, float], distance: float | None = None) -> "Curve":
        """The same curve with one more point."""
        longer = {name: [*self.risks.get(name, []), risk] for name, risk in risks.items()}
        distances = None if distance is None else [*(self.distances or []), distance]
        return Curve(steps=[*self.steps, step], risks=longer, distances=distances)


class Prior(Record):
    """The network at the centre of the prior distribution, with the units that it works in."""

    weights: StoredArray  # one vector of those that get noise
    network: Architecture
    scaling: Scaling
    status: Status  # as training judged it
    curve: Curve
    graph: Graph | None = unwritten_if_none()  # the operations of a traced network
    coefficients: tuple[float, ...] | None = unwritten_if_none()  # unknowns that were fitted with the weights

    @model_validator(mode="after")
    def _fits_its_architecture(self) -> Self:
        if self.weights.shape != (self.network.size,) or isinstance(self.network, Traced) != bool(self.graph):
            raise ValueError("the weights or the graph do not fit the network")
        return self


class Checkpoint(Record):
    """The state of one start in the race for the prior. The first start's also holds the rest of the race."""

    start: int  # the index of this start
    step: int
    state: dict[str, StoredArray]
    curve: Curve
    not_finite: list[str] = []  # the losses that stopped this start
    # The aliases are the names in checkpoints that older releases left.
    others: list["Checkpoint"] = Field(default=[], validation_alias=AliasChoices("others", "rivals"))
    dropped_steps: int = 0  # taken by starts that were eliminated
    eliminations: int = Field(default=0, validation_alias=AliasChoices("eliminations", "heat"))
    is_over: bool = False  # whether the winner is final


class Posterior(Record):
    """The posterior N(θρ, σ²I), given by how far its centre lies from the prior's."""

    offset: StoredArray  # z = (θρ − θπ)/σ
    skipped_steps: int  # whose gradient was not finite
    issued_kl: float | None = unwritten_if_none()  # as a certificate stated it, if that was by another rule

    @model_validator(mode="after")
    def _is_a_vector(self) -> Self:
        if self.offset.ndim != 1:  # a column would broadcast against the weights to a huge matrix
            raise ValueError("the offset is not a vector")
        return self

    @property
    def unrounded_kl(self) -> float:
        """KL(ρ‖π) = |z|²/2 for Gaussians of equal variance."""
        return float((self.offset.astype(float) ** 2).sum() / 2)

    def kl(self, prior: Prior, sigma: float) -> float:
        """KL(ρ‖π) for the centre that is really evaluated, which is rounded to the network's precision."""
        if self.issued_kl is not None:
            return self.issued_kl
        if prior.network.dtype == "float64":
            return self.unrounded_kl
        centre = (prior.weights + sigma * self.offset.astype(float)).astype(prior.network.dtype)
        rounded_offset = (centre.astype(float) - prior.weights) / sigma
        return float((rounded_offset**2).sum() / 2)
