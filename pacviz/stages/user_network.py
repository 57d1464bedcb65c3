"""Taking a user's torch module as the prior, or saying why it cannot be. The module is never changed."""

from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from pacviz.accuracy.region import place_in_words
from pacviz.common.errors import InputError
from pacviz.common.keys import make_key
from pacviz.common.model import Floats
from pacviz.experiments.architectures import MAX_WEIGHTS
from pacviz.experiments.network_kinds import traced_architecture
from pacviz.networks import measure
from pacviz.networks.caller import Caller, explained_as, in_eval_mode
from pacviz.networks.device import to_numpy
from pacviz.networks.graph_network import GraphNetwork
from pacviz.networks.graph_program import BrokenGraphError
from pacviz.networks.precision import full_precision
from pacviz.networks.smoothness import Derivative, differentiations_for
from pacviz.networks.tracing import trace, trace_size
from pacviz.problems.equation import Equation
from pacviz.problems.expressions import Site
from pacviz.problems.problem import Problem
from pacviz.problems.sampling import sample, sample_region, stream
from pacviz.problems.scales import choose_scaling
from pacviz.records.graph import Graph
from pacviz.records.weights import Curve, Prior
from pacviz.settings import OwnNetwork

_KEPT_ROWS = 8
_SAME = 1e-5  # of a field's range, between two calls of the module
_ROUNDING = 1e-3  # of a field's range, between the module, perhaps in single precision, and its graph
_NOT_IN_TORCH = (
    "The network may compute outside torch, as in NumPy, or branch on its input with `if` in place of torch.where. "
    "Its torch operations alone do not give its output."
)


def _differ(one: Floats, other: Floats, tolerance: Floats) -> bool:
    return not (abs(one - other) <= tolerance).all()


def _check_resolution(call: Caller, coarsest: float) -> None:
    """Refuses a precision that rounds a coordinate to more than the share `coarsest` of its range."""
    if call.dtype != torch.float32:
        return
    for name, (low, high) in zip(call.problem.coordinates, call.problem.box, strict=True):
        spacing = np.spacing(np.float32(max(abs(low), abs(high))))
        if spacing > coarsest * (high - low):
            raise InputError(
                f"The network works in float32, which rounds {name} to multiples of {spacing:.3g} in a range of "
                f"{high - low:.6g}. Convert it with .double(), or count {name} from the start of its range, in the "
                "problem and in the network."
            )


def _check_repeats(call: Caller, points: Floats) -> None:
    values = call(points)
    if _differ(call(points), values, _SAME * abs(values).max(0)):
        raise InputError(
            "The network gives other outputs each time, even in eval mode. Remove its noise or dropout, or call eval() "
            "before you export it."
        )


def _check_rows(function: Callable[[Floats], Floats], points: Floats, rounding: Callable[[Floats], Floats]) -> None:
    values = function(points)
    # A few of the rows again, in other places. They lie close together, so any statistic of the batch changes.
    middle = np.quantile(points, 0.4, axis=0)
    distances = (abs(points - middle) / np.ptp(points, axis=0)).sum(1)
    order = stream("rows").choice(distances.argsort()[:_KEPT_ROWS], len(points))
    if _differ(function(points[order]), values[order], _SAME * np.ptp(values, axis=0) + rounding(values)):
        raise InputError(
            "The network's output at a point depends on the other rows of the batch, so it is not a function of the "
            "coordinates. Scale the inputs by fixed numbers, and give any batch normalisation running statistics."
        )


def _places(equation: Equation, site: Site) -> Floats:
    return equation.places(site, sample_region(equation, 41, "traced"))


def _check_graph(call: Caller, network: GraphNetwork, weights: Tensor) -> None:
    """Compares it with the module on every equation's places, where a branch in the code might go the other way."""
    problem = call.problem

    def by_graph(points: Floats) -> Floats:
        return measure.fields(network, weights, points)[0].T

    batches = [sample(problem, 1_200, "traced")]
    batches += [_places(equation, site) for equation in problem.equations for site in equation.sites]
    batches = [to_numpy(call.tensor(batch)).astype(float) for batch in batches]  # as the module's precision rounds them
    expected = [call(batch) for batch in batches]
    tolerance = _ROUNDING * np.ptp(np.concatenate(expected), axis=0) + call.rounding(batches[0], expected[0])
    for batch, values in zip(batches, expected, strict=True):
        try:
            found = by_graph(batch)
        except BrokenGraphError as error:  # what was computed outside torch is a constant, with the trace's rows
            raise InputError(_NOT_IN_TORCH) from error
        if _differ(found, values, tolerance):
            _check_resolution(call, _SAME)  # a steep network shows even slight rounding
            raise InputError(_NOT_IN_TORCH)
    # Again in double precision, where rounding hides less.
    _check_rows(by_graph, batches[0], lambda values: 1e-13 * abs(values).max(0))


def _jump_advice(derivative: Derivative, graph: Graph) -> str:
    if any(derivative.order):
        return "That comes of a kink, as in ReLU or abs. Use a smoother function, such as tanh, sin or SiLU."
    if any(step.op.startswith("atan2.") for step in graph.steps):
        return "It uses atan2(y, x), which jumps by 2π where y = 0 and x < 0. Use the angle's cosine and sine instead."
    return "That comes of a step, as in a comparison, sign, floor or remainder. Use a smooth one, such as tanh."


def _check_jumps(network: GraphNetwork, weights: Tensor) -> str | None:
    """Refuses a jump that hides part of a residual, and names one that only leaves a residual with no gradient."""
    problem = network.problem
    axes = range(len(problem.coordinates))
    rough = None
    for field in range(len(problem.fields)):
        orders = {term.order for equation in problem.equations for term in equation.terms if term.field == field}
        orders.add((0,) * len(axes))
        for_residuals = differentiations_for(orders)
        for_gradients = [each for each in product(sorted(orders), axes) if each not in for_residuals]
        for order, axis in for_residuals + for_gradients:
            derivative = Derivative(network, weights, field, order)
            coordinate = problem.coordinates[axis]
            if derivative.slope_is_wrong(axis):
                raise InputError(
                    f"torch's derivative of this network's {derivative.name} along {coordinate} disagrees with its "
                    "values."
                )
            if (order, axis) in for_gradients:
                if not rough and derivative.find_jump(axis) is not None:
                    rough = derivative.name
            elif (jump := derivative.find_jump(axis)) is not None:
                point = jump.round(6) + 0.0  # adding zero turns −0 into 0
                place = place_in_words(dict(zip(problem.coordinates, point, strict=True)))
                raise InputError(
                    f"This network's {derivative.name} jumps along {coordinate}, near {place}, and the equations "
                    "differentiate it there. Autograd misses jumps, so a small residual would mean nothing. "
                    f"{_jump_advice(derivative, network.program.graph)}"
                )
    return rough


def _check_edges(network: GraphNetwork, weights: Tensor) -> None:
    for equation in network.problem.equations:
        for term in equation.terms:
            derivative = Derivative(network, weights, term.field, term.order)
            if derivative.differs_from_limit(_places(equation, term.site)):
                raise InputError(
                    f"This network's {derivative.name} on the points of {equation.name} is not its limit from inside "
                    "the domain, as with torch.where(t == 0, …) or relu(t). Meeting a condition there alone would "
                    "mean nothing. Use a smooth factor, such as t or tanh(t)."
                )


def _describe(module: nn.Module, call: Caller, graph: Graph, weights: Floats) -> OwnNetwork:
    if len(weights) > MAX_WEIGHTS:
        raise InputError(f"The network's linear layers have {len(weights):,} weights. At most {MAX_WEIGHTS:,} fit.")
    with_weights = Graph(steps=graph.steps, constants=[*graph.constants, weights], layers=graph.layers)
    return OwnNetwork(
        key=make_key("network", with_weights),
        name=type(module).__name__,
        weights=sum(call.state[name].numel() for name in call.parameter_names),
        noisy_weights=sum(layer.size for layer in graph.layers),
        widest=max((max(layer.inputs, layer.outputs) for layer in graph.layers), default=0),
    )


@full_precision()
def adopt(module: Any, problem: Problem) -> tuple[OwnNetwork, Prior]:
    """What an experiment records of a user's module, and its prior. Raises `InputError` if a bound would mislead."""
    if not isinstance(module, nn.Module):
        raise InputError(
            f"network must be a torch.nn.Module that holds its weights, not {type(module).__name__}. From DeepXDE give "
            "model.net, and from torch.export give program.module()."
        )
    with in_eval_mode(module):
        call = Caller(nn.Sequential(module), problem)  # torch lends other weights to TorchScript only as a submodule
        _check_resolution(call, _ROUNDING)
        points = sample(problem, trace_size(call.state), "tracing")
        _check_repeats(call, points)
        _check_rows(call, points, partial(call.rounding, points))
        with explained_as("The network's operations could not be recorded"):
            graph, weights = trace(call.function, call.tensor(points), call.state, call.parameter_names)
        own = _describe(module, call, graph, weights)
        prior = Prior(
            weights=weights,
            graph=graph,
            network=traced_architecture(own, problem),
            scaling=choose_scaling(problem),
            status="converged",  # until the certificate judges it by its risks
            curve=Curve(),
        )
        network = GraphNetwork(prior, problem, torch.device("cpu"))
        centre = network.tensor(weights)[None]
        with explained_as("The network's recorded operations could not be run"):
            _check_graph(call, network, centre)
    with explained_as("The network could not be differentiated as often as the equations ask"):
        rough = _check_jumps(network, centre)
        _check_edges(network, centre)
    return own.replace(rough=rough), prior
