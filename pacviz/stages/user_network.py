"""Taking a user's torch module as the prior, or saying why it cannot be. The module is never changed."""

import inspect
import os
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from pacviz.common.errors import InputError
from pacviz.common.keys import make_key
from pacviz.common.model import Floats
from pacviz.experiments.recipes import architecture_of
from pacviz.networks import measure
from pacviz.networks.caller import Caller, borrowed
from pacviz.networks.device import choose_device, to_numpy
from pacviz.networks.graph_network import GraphNetwork
from pacviz.networks.smoothness import Inspector, steps_up_to
from pacviz.networks.tracing import trace, trace_size
from pacviz.problems.equation import Equation
from pacviz.problems.expressions import Order, Site
from pacviz.problems.problem import Problem
from pacviz.problems.sampling import sample, sample_region, stream
from pacviz.problems.scales import choose_scaling
from pacviz.records.graph import Graph
from pacviz.records.weights import Curve, Prior
from pacviz.settings import OwnNetwork

_KEPT_ROWS = 8
_SAME = 1e-5  # of a field's range, between two calls of the module
_ROUNDING = 1e-3  # and between the module, perhaps in single precision, and its graph
_NOT_IN_TORCH = (
    "The network may compute outside torch, as in NumPy, or branch on its input with `if` in place of torch.where. "
    "Its torch operations alone do not give its output"
)


def _differ(one: Floats, other: Floats, tolerance: Floats) -> bool:
    return not (abs(one - other) <= tolerance).all()


def _hint(given: Any) -> str:
    if isinstance(given, Mapping | str | os.PathLike):
        return " Build the module, and load its weights with load_state_dict."
    if hasattr(given, "net"):
        return " For a DeepXDE model, give model.net."
    return " Call it in the forward of a module that holds its layers." if inspect.isroutine(given) else ""


def _check_kind(module: Any, problem: Problem) -> None:
    if not isinstance(module, nn.Module):
        raise InputError(f"network must be a torch.nn.Module, not {type(module).__name__}.{_hint(module)}")
    if module._forward_pre_hooks or not inspect.ismethod(module.forward):  # a hook may supply the other arguments
        return
    arguments = inspect.signature(module.forward, follow_wrapped=False).parameters.values()
    needed = [each.name for each in arguments if each.default is each.empty and each.kind is each.POSITIONAL_OR_KEYWORD]
    if len(needed) > 1:
        raise InputError(
            f"The network's forward takes {', '.join(needed)}, and pacviz gives one tensor with the columns "
            f"{', '.join(problem.coordinates)}. Wrap it in a module whose forward takes them apart with "
            "points.split(1, dim=1)."
        )


def _check_repeats(call: Caller, points: Floats) -> None:
    values = call(points)
    if _differ(call(points), values, _SAME * abs(values).max(0)):
        raise InputError("The network gives other outputs each time, even in eval mode. Remove its noise or dropout.")


def _check_rows(function: Callable[[Floats], Floats], points: Floats, rounding: Callable[[Floats], Floats]) -> None:
    values = function(points)
    # A few of the rows again, in other places. They lie close together, so any statistic of the batch changes.
    middle = np.quantile(points, 0.4, axis=0)
    kept = (abs(points - middle) / np.ptp(points, axis=0)).sum(1).argsort()[:_KEPT_ROWS]
    order = stream("rows").choice(kept, len(points))
    if _differ(function(points[order]), values[order], _SAME * np.ptp(values, axis=0) + rounding(values)):
        raise InputError(
            "The network's output at a point depends on the other rows of the batch, so it is not a function of the "
            "coordinates. Scale the inputs by fixed numbers, and give any batch normalisation running statistics."
        )


def _places(equation: Equation, site: Site) -> Floats:
    return equation.places(site, sample_region(equation, 41, "traced"))


def _check_graph(call: Caller, network: GraphNetwork, weights: Tensor) -> None:
    """On every equation's own places, where a branch that was followed once might go the other way."""
    problem = call.problem
    places = [_places(equation, site) for equation in problem.equations for site in equation.sites]
    batches = [to_numpy(call.tensor(batch)).astype(float) for batch in (sample(problem, 1_200, "traced"), *places)]
    expected = [call(batch) for batch in batches]
    tolerance = _ROUNDING * np.ptp(np.concatenate(expected), axis=0) + call.rounding(batches[0], expected[0])
    for batch, values in zip(batches, expected, strict=True):
        with call.blamed(_NOT_IN_TORCH):
            found = measure.fields(network, weights, batch)[0].T
        if _differ(found, values, tolerance):
            raise InputError(f"{_NOT_IN_TORCH}.")
    # Again in double precision, where rounding hides less.
    _check_rows(lambda rows: measure.fields(network, weights, rows)[0].T, batches[0], lambda at: 1e-13 * abs(at).max(0))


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


def _check_edges(problem: Problem, inspector: Inspector) -> None:
    for equation in problem.equations:
        for term in equation.terms:
            if inspector.stands_apart(term.field, term.order, _places(equation, term.site)):
                raise InputError(
                    f"This network's {_named(problem, term.field, term.order)} on the points of {equation.name} is not "
                    "its limit from inside the domain, as with torch.where(t == 0, …) or relu(t). Meeting a condition "
                    "there alone would mean nothing. Use a smooth factor, such as t or tanh(t)."
                )


def _prior(graph: Graph, weights: Floats, own: OwnNetwork, problem: Problem) -> Prior:
    network, scaling = architecture_of(own, problem), choose_scaling(problem)
    return Prior(weights=weights, graph=graph, network=network, scaling=scaling, status="converged", curve=Curve())


@torch.inference_mode(False)
def adopt(module: Any, problem: Problem) -> tuple[OwnNetwork, Prior]:
    """What an experiment knows of the module, and the prior that stands for it. The certificate judges convergence."""
    _check_kind(module, problem)
    with borrowed(module):
        call = Caller(nn.Sequential(module), problem)  # torch lends other weights to TorchScript only as a part
        points = sample(problem, trace_size(call.state), "tracing")
        _check_repeats(call, points)
        _check_rows(call, points, partial(call.rounding, points))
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
        rough = _roughness(problem, inspector := Inspector(network, centre))
        _check_edges(problem, inspector)
    return own.replace(rough=rough), prior
