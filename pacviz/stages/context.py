"""Where a stage works: its device, whom it reports to, and where it may leave a checkpoint. None changes a result."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from pacviz.experiments.splits import Split
from pacviz.networks.graph_network import network_of
from pacviz.networks.losses import Loss
from pacviz.records.weights import Checkpoint, Posterior
from pacviz.stages.progress import Listener
from pacviz.stages.requests import OnPrior


@dataclass(frozen=True)
class Context:
    device: torch.device
    report: Listener
    checkpoint: Checkpoint | None = None
    keep: Callable[[Checkpoint], None] = lambda _: None


class Loaded:
    """A request's prior on the device, moved to a posterior's centre if one is given."""

    def __init__(
        self, request: OnPrior[Any], context: Context, posterior: Posterior | None = None, sigma: float = 0
    ) -> None:
        prior = request.prior
        self.network = network_of(prior, request.problem, context.device)
        offset = posterior.offset.astype(float) if posterior else 0
        self.centre = self.network.tensor(prior.weights + sigma * offset)[None]

    def loss(self, split: Split, name: str) -> Loss:
        return Loss(split.equation(name, self.network.scaling), self.network)
