"""A user's network, run from its stored graph in double precision, behind the interface of our own."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pacviz.common.errors import InputError
from pacviz.networks.graph_rules import Jet, apply, is_allowed
from pacviz.networks.jets import JetPlan
from pacviz.networks.network import Network, PointNoise, Tape
from pacviz.problems.problem import Problem
from pacviz.records.graph import CONSTANT, INPUT, ITEM, LAYER, Graph
from pacviz.records.weights import Prior


def _operator(name: str) -> Any:
    packet, _, overload = name.partition(".")
    operator = getattr(getattr(torch.ops.aten, packet, None), overload, None)
    if not is_allowed(operator):
        raise InputError(
            f"This run's network uses the operation {name}, which this version of torch does not offer it."
        )
    return operator


def _steps_in(argument: Any) -> Iterator[int]:
    if isinstance(argument, list):
        for item in argument:
            yield from _steps_in(item)
    elif isinstance(argument, dict) and "step" in argument:
        yield argument["step"]


class Program:
    """A graph, ready to run on one device."""

    def __init__(self, graph: Graph, device: torch.device) -> None:
        self.graph, self.device = graph, device
        self.constants = [
            torch.tensor(a.astype(float) if a.dtype.kind == "f" else a, device=device) for a in graph.constants
        ]
        self.operators = [step.op in (INPUT, CONSTANT, LAYER, ITEM) or _operator(step.op) for step in graph.steps]
        self.starts = np.cumsum([0, *(layer.size for layer in graph.layers)]).tolist()
        self.used = [set(_steps_in([step.args, list(step.options.values())])) for step in graph.steps]
        self.last_use = {earlier: k for k, used in enumerate(self.used) for earlier in used}

    def _layer(self, index: int, jet: Jet | Tensor, weights: Tensor, sites: int, noise: PointNoise | None) -> Any:
        layer, own = self.graph.layers[index], weights[self.starts[index] : self.starts[index + 1]]
        matrix = own[: layer.inputs * layer.outputs].view(layer.inputs, layer.outputs)
        inputs = jet.stacked if isinstance(jet, Jet) else jet[None]
        outputs = inputs @ matrix
        if layer.biased:
            outputs[0] += own[-layer.outputs :]
        if noise:
            outputs += noise.through(inputs.unflatten(1, (sites, -1))[None], layer.outputs, layer.biased).flatten(1, 2)
        return Jet.unstacked(outputs) if isinstance(jet, Jet) else outputs[0]

    def run(self, weights: Tensor, plan: JetPlan, inputs: Jet, sites: int = 1, noise: PointNoise | None = None) -> Jet:
        """`inputs` has one row for each site of each point, site by site, and a point's rows share their noise."""
        found: dict[int, Any] = {}

        def resolved(argument: Any) -> Any:
            match argument:
                case list():
                    return [resolved(item) for item in argument]
                case {"step": index}:
                    return found[index]
                case {"rows": multiple}:
                    return multiple * len(inputs[0])
                case {"dtype": name}:
                    return getattr(torch, name)
            return argument

        for k, (step, operator) in enumerate(zip(self.graph.steps, self.operators, strict=True)):
            arguments = resolved(step.args)
            if step.op == INPUT:
                found[k] = inputs
            elif step.op == CONSTANT:
                found[k] = self.constants[arguments[0]].view(step.args[1])
            elif step.op == ITEM:
                found[k] = arguments[0][arguments[1]]
            elif step.op == LAYER:
                found[k] = self._layer(arguments[1], arguments[0], weights, sites, noise)
            else:
                options = {name: resolved(value) for name, value in step.options.items()}
                if not self.used[k]:  # it makes a tensor from nothing
                    options["device"] = self.device
                found[k] = apply(plan, operator, arguments, options)
                if isinstance(found[k], Tensor) and found[k].is_floating_point():
                    found[k] = found[k].double()
            for earlier in self.used[k]:
                if self.last_use[earlier] == k:
                    del found[earlier]
        output = found[k]
        return output if isinstance(output, Jet) else Jet([output, *[0 * output] * (len(plan.orders) - 1)])


class GraphNetwork(Network):
    """It takes the coordinates as they are, and its output is put in the problem's scaled units."""

    def __init__(self, prior: Prior, problem: Problem, device: torch.device) -> None:
        assert prior.graph
        super().__init__(prior.network, problem, prior.scaling, device)
        self.program, count = Program(prior.graph, device), len(problem.coordinates)
        self.centre, self.spread = [0.0] * count, [1.0] * count
        self.offsets, self.amplitudes = self.tensor(np.array([prior.scaling.offsets, prior.scaling.amplitudes]))

    def forward(
        self, weights: Tensor, plan: JetPlan, jet: Tensor, tape: Tape | None = None, noise: PointNoise | None = None
    ) -> Tensor:
        inputs, (sites, points) = Jet.unstacked(jet[0].flatten(1, 2)), jet.shape[2:4]
        jets = (self.program.run(draw, plan, inputs, sites, noise) for draw in weights)
        outputs = torch.stack([torch.stack([value - self.offsets, *rest]) for value, *rest in jets])
        return outputs.unflatten(2, (sites, points)) / self.amplitudes

    def differentiable(self, weights: Tensor, plan: JetPlan, jet: Tensor) -> Tensor:
        return self.forward(weights, plan, jet)


def network_of(prior: Prior, problem: Problem, device: torch.device) -> Network:
    return (
        GraphNetwork(prior, problem, device) if prior.graph else Network(prior.network, problem, prior.scaling, device)
    )
