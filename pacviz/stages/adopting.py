"""Taking a user's torch module as the prior, or saying why it cannot be. The module is never changed."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from pacviz.common.errors import InputError, shorten
from pacviz.common.keys import make_key
from pacviz.common.model import Floats
from pacviz.experiments.recipes import architecture_of
from pacviz.networks import measure
from pacviz.networks.device import choose_device, to_numpy
from pacviz.networks.graph_network import GraphNetwork
from pacviz.networks.smoothness import Inspector, steps_up_to
from pacviz.networks.tracing import trace, trace_size
from pacviz.problems.expressions import Order
from pacviz.problems.problem import Problem
from pacviz.problems.sampling import sample, sample_region, stream
from pacviz.problems.scales import choose_scaling
from pacviz.records.graph import Graph
from pacviz.records.weights import Curve, Prior
from pacviz.settings import OwnNetwork

_KEPT_ROWS = 8
_SAME = 1e-5  # of a field's largest size, between two calls of the module
_ROUNDING = 1e-3  # and between the module, perhaps in single precision, and its graph
_NOT_IN_TORCH = (
    "The network may compute outside torch, as in NumPy, or branch on its input with `if` in place of torch.where. "
    "Its torch operations alone do not give its output"
)


@contextlib.contextmanager
def _in_eval_mode(module: nn.Module) -> Iterator[None]:
    modes = {part: part.training for part in module.modules()}
    try:
        module.eval()
        yield
    finally:
        for part, training in modes.items():
            part.training = training


class _Caller:
    """Calls the module on copies of its weights and buffers, and checks what comes back."""

    def __init__(self, module: nn.Module, problem: Problem) -> None:
        self.module, self.problem = module, problem
        self.learnt = {name for name, _ in module.named_parameters()}
        self.state = {name: t.detach().clone() for name, t in (*module.named_parameters(), *module.named_buffers())}
        real = [tensor for tensor in self.state.values() if tensor.is_floating_point()]
        self.like = real[0] if real else torch.zeros(1, dtype=torch.float64)
        if self.like.dtype not in (torch.float32, torch.float64):
            raise InputError(f"The network's weights are {self.like.dtype}. Convert it with .float() or .double().")
        if not all(tensor.isfinite().all() for tensor in real):
            raise InputError("Some of the network's weights are NaN or infinite, so its training diverged.")

    def function(self, points: Tensor, state: dict[str, Tensor]) -> Tensor:
        output, count = torch.func.functional_call(self.module, state, (points,)), len(self.problem.fields)
        shapes = [(len(points), count), *([(len(points),)] if count == 1 else [])]
        if not isinstance(output, Tensor) or output.shape not in shapes or not output.is_floating_point():
            gave = (
                f"{output.dtype} of shape {tuple(output.shape)}"
                if isinstance(output, Tensor)
                else type(output).__name__
            )
            raise InputError(
                f"For {len(points)} points the network must give a real tensor of shape ({len(points)}, {count}), with "
                f"a column for {', '.join(self.problem.fields)}. It gave {gave}."
            )
        return output.reshape(len(points), count)

    def tensor(self, points: Floats) -> Tensor:
        return torch.tensor(points, dtype=self.like.dtype, device=self.like.device)

    @contextlib.contextmanager
    def blamed(self, doing: str) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except Exception as error:  # the module is the user's code, which may raise anything
            raise InputError(f"{doing}: {type(error).__name__}: {shorten(str(error), 300)}") from error

    def __call__(self, points: Floats) -> Floats:
        names = self.problem.coordinates
        with self.blamed(
            f"The network failed on points of shape (n, {len(names)}), with the columns {', '.join(names)}"
        ):
            values = to_numpy(self.function(self.tensor(points), {name: t.clone() for name, t in self.state.items()}))
        if not (finite := np.isfinite(values).all(1)).all():
            at = ", ".join(f"{name} = {value:.6g}" for name, value in zip(names, points[~finite][0], strict=True))
            raise InputError(f"The network's output is NaN or infinite at {at}.")
        return values.astype(float)


def _differ(one: Floats, other: Floats, tolerance: float, size: Floats) -> bool:
    return not (abs(one - other) <= tolerance * size).all()


def _check_rows(call: _Caller, points: Floats) -> None:
    values = call(points)
    if _differ(call(points), values, _SAME, size := abs(values).max(0)):
        raise InputError("The network gives other outputs each time, even in eval mode. Remove its noise or dropout.")
    # A few of the rows again, in other places. They lie close together, so any statistic of the batch changes.
    middle = np.quantile(points, 0.4, axis=0)
    kept = (abs(points - middle) / np.ptp(points, axis=0)).sum(1).argsort()[:_KEPT_ROWS]
    order = stream("rows").choice(kept, len(points))
    if _differ(call(points[order]), values[order], _SAME, size):
        raise InputError(
            "The network's output at a point depends on the other rows of the batch, so it is not a function of the "
            "coordinates. Scale the inputs by fixed numbers, and give any batch normalisation running statistics."
        )


def _check_graph(call: _Caller, network: GraphNetwork, weights: Tensor) -> None:
    """On every equation's own places, where a branch that was followed once might go the other way."""
    problem = call.problem
    places = [e.places(site, sample_region(e, 41, "traced")) for e in problem.equations for site in e.sites]
    batches = [to_numpy(call.tensor(batch)).astype(float) for batch in (sample(problem, 1_200, "traced"), *places)]
    expected = [call(batch) for batch in batches]
    for batch, values in zip(batches, expected, strict=True):
        with call.blamed(_NOT_IN_TORCH):
            found = measure.fields(network, weights, batch)[0].T
        if _differ(found, values, _ROUNDING, abs(np.concatenate(expected)).max(0)):
            raise InputError(f"{_NOT_IN_TORCH}.")


def _named(problem: Problem, field: int, order: Order) -> str:
    letters = "".join(name * count for name, count in zip(problem.coordinates, order, strict=True))
    return problem.fields[field] + (f"_{letters}" if letters else "")


def _roughness(problem: Problem, inspector: Inspector) -> str | None:
    """Refuses a jump that hides part of a residual, and names one that only leaves a residual with no gradient."""
    rough = None
    for field in range(len(problem.fields)):
        used = {term.order for equation in problem.equations for term in equation.terms if term.field == field}
        used.add((0,) * len(problem.coordinates))
        needed = steps_up_to(used)
        for order, axis in dict.fromkeys(
            [*needed, *((each, axis) for each in sorted(used) for axis in range(len(each)))]
        ):
            name, along = _named(problem, field, order), problem.coordinates[axis]
            if inspector.slope_is_wrong(field, order, axis):
                raise InputError(
                    f"torch's derivative of this network's {name} along {along} disagrees with its values."
                )
            if (rough and (order, axis) not in needed) or not inspector.jumps(field, order, axis):
                continue
            if (order, axis) in needed:
                raise InputError(
                    f"This network's {name} jumps along {along}, as behind a ReLU, and the equations differentiate it "
                    "there. Autograd misses the jumps, so a small residual would mean nothing. Use a smoother "
                    "activation, such as tanh, sin or SiLU."
                )
            rough = name
    return rough


def _prior(graph: Graph, weights: Floats, own: OwnNetwork, problem: Problem) -> Prior:
    network, scaling = architecture_of(own, problem), choose_scaling(problem)
    return Prior(weights=weights, graph=graph, network=network, scaling=scaling, status="converged", curve=Curve())


def adopt(module: Any, problem: Problem) -> tuple[OwnNetwork, Prior]:
    """What an experiment knows of the module, and the prior that stands for it. The certificate judges convergence."""
    if not isinstance(module, nn.Module):
        hint = " For a DeepXDE model, give model.net." if hasattr(module, "net") else ""
        raise InputError(f"network must be a torch.nn.Module, not {type(module).__name__}.{hint}")
    with _in_eval_mode(module), torch.random.fork_rng([]):
        call = _Caller(module, problem)
        points = sample(problem, trace_size(call.state), "tracing")
        _check_rows(call, points)
        with call.blamed("The network's operations could not be recorded"):
            graph, weights = trace(call.function, call.tensor(points), call.state, call.learnt)
        own = OwnNetwork(
            key=make_key(
                "network", Graph(steps=graph.steps, constants=[*graph.constants, weights], layers=graph.layers)
            ),
            name=type(module).__name__,
            weights=sum(call.state[name].numel() for name in call.learnt),
            noisy_weights=sum(layer.size for layer in graph.layers),
            widest=max((max(layer[:2]) for layer in graph.layers), default=0),
        )
        prior = _prior(graph, weights, own, problem)
        network = GraphNetwork(prior, problem, choose_device("cpu"))
        centre = network.tensor(weights)[None]
        _check_graph(call, network, centre)
    with call.blamed("The network could not be differentiated as often as the equations ask"):
        return own.replace(rough=_roughness(problem, Inspector(network, centre))), prior
