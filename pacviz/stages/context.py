"""What a stage works with, beside its request."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from pacviz.common.model import Floats
from pacviz.experiments.splits import Split
from pacviz.networks import measure
from pacviz.networks.kinds import load_network
from pacviz.networks.losses import Loss
from pacviz.records.weights import Checkpoint, Posterior
from pacviz.stages.progress import Listener
from pacviz.stages.requests import OnPrior


@dataclass(frozen=True)
class Context:
    """Where a stage runs. None of this is in its key, so none of it may change what the record means."""

    device: torch.device
    report: Listener
    checkpoint: Checkpoint | None = None  # from which an interrupted training resumes
    keep: Callable[[Checkpoint], None] = lambda _: None  # stores a new checkpoint


class Loaded:
    """A request's network on the device, with the prior's `centre` as (1, weight), or the posterior's if given."""

    def __init__(
        self, request: OnPrior[Any], context: Context, posterior: Posterior | None = None, sigma: float = 0
    ) -> None:
        self.network = load_network(request.prior, request.problem, context.device)
        offset = posterior.offset.astype(float) if posterior else 0
        self.centre = self.network.tensor(request.prior.weights + sigma * offset)[None]

    def losses(self, split: Split) -> dict[str, Loss]:
        """The split's losses on this network, by name."""
        return {name: Loss(split.equation(name, self.network.scaling), self.network) for name in split.losses}

    def fields(self, points: Floats, names: Sequence[str] = ()) -> Floats:
        """The centre's fields as (field, point), on rows of the coordinates and any unknowns: all, or those named."""
        values = measure.fields(self.network, self.centre, points)[0]
        return values[[self.network.problem.fields.index(name) for name in names]] if names else values
