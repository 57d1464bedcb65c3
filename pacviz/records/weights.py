"""Trained weights. Unlike statistics, these cannot be made again exactly, so a run never gives them up."""

from typing import Literal, Self

from pydantic import model_validator

from pacviz.common.model import Model
from pacviz.common.record import Record, StoredArray, unwritten_if_none
from pacviz.experiments.recipes import Architecture
from pacviz.problems.scales import Scaling
from pacviz.records.graph import Graph

Status = Literal["converged", "not converged", "diverged"]


class Curve(Model):
    """Each loss's risk during training."""

    steps: list[int] = []
    risks: dict[str, list[float]] = {}

    def extended(self, step: int, risks: dict[str, float]) -> "Curve":
        return Curve(
            steps=[*self.steps, step], risks={name: [*self.risks.get(name, []), risk] for name, risk in risks.items()}
        )


class Prior(Record):
    weights: StoredArray
    network: Architecture
    scaling: Scaling
    status: Status
    curve: Curve
    graph: Graph | None = unwritten_if_none()  # a user's network; `weights` are then those of its layers
    coefficients: tuple[float, ...] | None = unwritten_if_none()  # unknowns that were fitted with the weights

    @model_validator(mode="after")
    def _has_its_stated_size(self) -> Self:
        if self.weights.shape != (self.network.size,):
            raise ValueError("the weights do not fit the network")
        return self


class Checkpoint(Record):
    """The whole state of the race between starts, from which it resumes exactly: its first start, and then the rest."""

    start: int  # which of the racing starts this is
    step: int
    state: dict[str, StoredArray]
    curve: Curve
    not_finite: list[str] = []  # the losses that stopped this start
    rivals: list["Checkpoint"] = []  # the other starts that are still in the race, in their order
    dropped_steps: int = 0  # taken by those that are out of it
    heat: int = 0  # how many times the slower starts have been dropped


class Posterior(Record):
    offset: StoredArray  # z = (θρ − θπ)/σ
    skipped_steps: int  # whose gradient was not finite
    issued_kl: float | None = unwritten_if_none()  # as a certificate stated it, if that was by another rule

    @property
    def unrounded_kl(self) -> float:
        """KL(ρ‖π) = |z|²/2 for Gaussians of equal variance."""
        return float((self.offset.astype(float) ** 2).sum() / 2)

    def kl(self, prior: Prior, sigma: float) -> float:
        """With z as it is once the centre is rounded to the network's precision."""
        if self.issued_kl is not None:
            return self.issued_kl
        if prior.network.dtype == "float64":
            return self.unrounded_kl
        centre = (prior.weights + sigma * self.offset.astype(float)).astype(prior.network.dtype)
        return float((((centre.astype(float) - prior.weights) / sigma) ** 2).sum() / 2)
