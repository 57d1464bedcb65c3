"""The interface through which a network of any kind is evaluated.

A network is a function of a flat vector of weights, so that many draws of the weights can be evaluated together. It
carries derivatives forward as jets (see `jets.py`), in tensors with the axes (draw, derivative, site, point, unit).
A site is a place at which an equation reads the fields: a periodic condition has two, and most equations have one.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Self

import torch
from torch import Tensor, nn

from pacviz.accuracy.circuit import Circuit
from pacviz.common.errors import InputError
from pacviz.common.model import Floats
from pacviz.experiments.architectures import Architecture
from pacviz.networks.jets import JetPlan, shifted
from pacviz.networks.weight_noise import PointNoise
from pacviz.problems.expressions import Site, locate
from pacviz.problems.problem import Problem
from pacviz.problems.scales import Scaling
from pacviz.records.weights import Prior

_DTYPES = {"float32": torch.float32, "float64": torch.float64}


class Network(ABC):
    """A network for one problem, on one device. It holds no weights: each call is given them."""

    def __init__(self, architecture: Architecture, problem: Problem, scaling: Scaling, device: torch.device) -> None:
        self.architecture = architecture
        self.problem = problem
        self.scaling = scaling
        self.device = device
        self.dtype = _DTYPES[architecture.dtype]
        self.centre = [0.0] * architecture.inputs  # it is given each input as (value − centre) / spread
        self.spread = [1.0] * architecture.inputs

    @classmethod
    @abstractmethod
    def load(cls, prior: Prior, problem: Problem, device: torch.device) -> Self:
        """The network whose weights the prior holds."""

    @staticmethod
    @abstractmethod
    def as_module(prior: Prior, problem: Problem, coefficients: Mapping[str, float]) -> nn.Module:
        """The prior as a torch module that a user can take away, with any unknowns fixed at `coefficients`."""

    @staticmethod
    @abstractmethod
    def as_circuit(prior: Prior, problem: Problem, coefficients: Mapping[str, float]) -> Circuit:
        """The same function in a form that can be enclosed. Raises `NoCircuitError` if it has none."""

    @abstractmethod
    def forward(self, weights: Tensor, plan: JetPlan, jet: Tensor, noise: PointNoise | None = None) -> Tensor:
        """The jet of the fields in scaled units, as (draw, derivative, site, point, field).

        Args:
            weights: As (draw, weight). If they require a gradient, autograd follows them, and there is no `noise`.
            plan: The derivatives to carry.
            jet: The inputs, from `input_jet`.
            noise: Gives each point its own draw around the one row of `weights`.
        """

    def tensor(self, array: Floats, dtype: torch.dtype | None = None) -> Tensor:
        """A copy of the array on the network's device, by default in the network's precision."""
        return torch.tensor(array, dtype=dtype or self.dtype, device=self.device)

    def input_jet(self, plan: JetPlan, sites: Sequence[Site], points: Tensor) -> Tensor:
        """The jet of the inputs at each site, for rows that begin as the problem's `columns` and end in its unknowns.

        A network that takes the unknowns has them after the coordinates, and is never differentiated along them.
        """
        problem = self.problem
        columns = points.unbind(1)
        values = dict(zip(problem.columns, columns, strict=False))
        by_name = zip(problem.unknowns, columns[len(columns) - len(problem.unknowns) :], strict=True)
        unknowns = [column.log() if name in problem.domain.logarithmic else column for name, column in by_name]
        places = [[*locate(site, problem.coordinates, values), *unknowns] for site in sites]
        jet = points.new_zeros(1, len(plan.orders), len(sites), len(points), len(self.centre), dtype=self.dtype)
        for axis, (centre, spread) in enumerate(zip(self.centre, self.spread, strict=True)):
            for site, place in enumerate(places):
                jet[0, 0, site, :, axis] = (place[axis] - centre) / spread
        for axis in range(len(problem.coordinates)):
            first_derivative = shifted(plan.orders[0], axis, 1)
            if first_derivative in plan.index:
                jet[0, plan.index[first_derivative], :, :, axis] = 1 / self.spread[axis]
        return jet


class FieldsModule(nn.Module, ABC):
    """A module for a user to take away, from (…, coordinates) to (…, fields), in physical units."""

    def __init__(self, problem: Problem, coefficients: Mapping[str, float]) -> None:
        super().__init__()
        self.coordinates = problem.coordinates
        self.fields = problem.fields
        self.coefficients = dict(coefficients)

    def extra_repr(self) -> str:
        values = "".join(f", {name} = {value:.6g}" for name, value in self.coefficients.items())
        return f"({', '.join(self.coordinates)}) → ({', '.join(self.fields)}){values}"

    @abstractmethod
    def _fields_at(self, rows: Tensor) -> Tensor:
        """From (n, coordinates) to (n, fields), in the module's own precision."""

    def forward(self, points: Tensor) -> Tensor:
        shape = tuple(points.shape) if isinstance(points, Tensor) else ()
        if shape[-1:] != (len(self.coordinates),):
            raise InputError(
                f"The network takes a tensor of shape (n, {len(self.coordinates)}), with the columns "
                f"{', '.join(self.coordinates)}, not {shape or type(points).__name__}."
            )
        fields = self._fields_at(points.reshape(-1, shape[-1])).reshape(*shape[:-1], len(self.fields))
        return fields.to(points.dtype) if points.is_floating_point() else fields
