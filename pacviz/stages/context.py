"""What a stage works with, beside its request."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import torch
from torch import Tensor

from pacviz.common.model import Floats
from pacviz.experiments.splits import Split
from pacviz.networks import measure
from pacviz.networks.kinds import load_network
from pacviz.networks.losses import Loss
from pacviz.records.weights import Checkpoint, Posterior
from pacviz.stages.interpolation import Curve, Curves
from pacviz.stages.progress import Listener
from pacviz.stages.requests import OnPrior

Draws = tuple[object, ...]  # the labels that seed the weight noise


@dataclass(frozen=True)
class Context:
    """Where a stage runs. None of this is in its key, so none of it may change what the record means."""

    device: torch.device
    report: Listener
    checkpoint: Checkpoint | None = None  # from which an interrupted training resumes
    keep: Callable[[Checkpoint], None] = lambda _: None  # stores a new checkpoint
    earlier: Curves = field(default_factory=Curves)  # what earlier stages measured at other σ

    def curves(self, request: Any) -> Mapping[Hashable, Curve]:
        """A curve for each name, which is shared by the requests that differ from this one only in a positive σ."""
        return self.earlier.of(type(request), replace(request, sigma=bool(request.sigma)).key)


class Loaded:
    """A request's network on the device, with the prior's `centre` as (1, weight), or the posterior's if given."""

    def __init__(
        self, request: OnPrior[Any], context: Context, posterior: Posterior | None = None, sigma: float = 0
    ) -> None:
        self.network = load_network(request.prior, request.problem, context.device)
        self._prior = request.prior.weights
        self._offset = posterior.offset.astype(float) if posterior else 0
        self.centre = self.centre_at(sigma)

    def centre_at(self, sigma: float) -> Tensor:
        """The centre at any σ. A posterior's lies further from the prior's as σ grows."""
        return self.network.tensor(self._prior + sigma * self._offset)[None]

    def under_noise(
        self, curve: Curve, sigma: float, loss: Loss, points: Callable[[], Floats], draws: Draws, with_gradient: bool
    ) -> Floats:
        """As `measure.under_noise`, along a `curve`. The `points` are drawn only if they have to be measured."""

        def measured(at: float) -> Floats:
            return measure.signed(loss, self.centre_at(at), points(), with_gradient, at, draws, curve.is_shared)[:, 0]

        return measure.squared(curve.at(sigma, measured))

    def losses(self, split: Split) -> dict[str, Loss]:
        """The split's losses on this network, by name."""
        return {name: Loss(split.equation(name, self.network.scaling), self.network) for name in split.losses}

    def fields(self, points: Floats, names: Sequence[str] = ()) -> Floats:
        """The centre's fields as (field, point), on rows of the coordinates and any unknowns: all, or those named."""
        values = measure.fields(self.network, self.centre, points)[0]
        return values[[self.network.problem.fields.index(name) for name in names]] if names else values
