"""Calling a user's torch module without changing it."""

import contextlib
import inspect
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from pacviz.accuracy.region import place_in_words
from pacviz.common.errors import InputError, shorten
from pacviz.common.model import Floats
from pacviz.networks.device import to_numpy
from pacviz.problems.problem import Problem
from pacviz.problems.sampling import stream

_ROUNDING_MARGIN = 8


def _has_usual_switches(module: nn.Module) -> bool:
    """Many a PINN calls its training loop `train`, and `eval()` would run that loop."""
    try:
        inspect.signature(module.train).bind(mode=False)
        inspect.signature(module.eval).bind()
    except TypeError:
        return False
    return True


def _switch_mode(module: nn.Module, training: bool) -> None:
    """Calls the module's own `train()` or `eval()`, which may do more than torch's. Failing that, it sets the flag."""
    if all(map(_has_usual_switches, module.modules())):
        switch = module.train if training else module.eval
        with contextlib.suppress(NotImplementedError):  # a part from torch.export keeps the mode that it had then
            switch()
            return
    module.training = training
    for part in module.children():
        _switch_mode(part, training)


@contextlib.contextmanager
def in_eval_mode(module: nn.Module) -> Iterator[None]:
    """Puts the module in eval mode and uncompiled, and afterwards restores its modes and the user's random stream."""
    modes = {part: part.training for part in module.modules()}
    with (
        torch.random.fork_rng([]),
        torch.compiler.set_stance("force_eager"),
        torch._dynamo.config.patch(error_on_nested_fx_trace=False),
        torch.jit.optimized_execution(False),  # type: ignore[attr-defined]
    ):
        try:
            _switch_mode(module, training=False)
            yield
        finally:
            for part, training in modes.items():
                if part.training != training:
                    _switch_mode(part, training)


@contextlib.contextmanager
def explained_as(explanation: str) -> Iterator[None]:
    """Turns any error into an `InputError` that starts with the explanation."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # the module is the user's code, which may raise anything
        raise InputError(f"{explanation}: {type(error).__name__}: {shorten(str(error), 300)}") from error


class Caller:
    """Calls a module on copies of its weights and buffers, its `state`, and checks what comes back."""

    def __init__(self, module: nn.Module, problem: Problem) -> None:
        if any(map(nn.parameter.is_lazy, module.parameters())):
            raise InputError("The network has lazy layers that were never called, so it has no weights yet.")
        self.module = module
        self.problem = problem
        self.parameter_names = {name for name, _ in module.named_parameters()}
        tensors = [*module.named_parameters(), *module.named_buffers()]
        self.state = {name: tensor.detach().clone() for name, tensor in tensors}
        real = [tensor for tensor in self.state.values() if tensor.is_floating_point()]
        example = real[0] if real else torch.zeros(1)
        self.dtype = example.dtype
        self.device = example.device
        if self.dtype not in (torch.float32, torch.float64):
            raise InputError(f"The network's weights are {self.dtype}. Convert it with .float() or .double().")
        if not all(tensor.isfinite().all() for tensor in real):
            raise InputError("Some of the network's weights are NaN or infinite, so its training diverged.")

    def __call__(self, points: Floats, state: dict[str, Tensor] | None = None) -> Floats:
        """The module's output as (point, field), with its own weights or with `state` in their place."""
        names = self.problem.coordinates
        with explained_as(
            f"The network must take one tensor of shape (n, {len(names)}), with the columns {', '.join(names)}, "
            "for any n. Wrap one that takes them apart, and give torch.export dynamic_shapes. It failed"
        ):
            copies = {name: tensor.clone() for name, tensor in (state or self.state).items()}
            values = to_numpy(self.function(self.tensor(points), copies))
        finite = np.isfinite(values).all(1)
        if not finite.all():
            place = place_in_words(dict(zip(self.problem.coordinates, points[~finite][0], strict=True)))
            raise InputError(f"The network's output is NaN or infinite at {place}.")
        return values.astype(float)

    def function(self, points: Tensor, state: dict[str, Tensor]) -> Tensor:
        """The module as a function of the points and its state, which can be traced."""
        output = torch.func.functional_call(self.module, state, (points,))
        fields = self.problem.fields
        shape = (len(points), len(fields))
        if isinstance(output, Tensor):
            has_one_column = len(fields) == 1 and output.shape == (len(points),)
            if output.is_floating_point() and (output.shape == shape or has_one_column):
                return output.reshape(shape)
            gave = f"{output.dtype} of shape {tuple(output.shape)}"
        else:
            gave = type(output).__name__
        raise InputError(
            f"For {len(points)} points the network must give a real tensor of shape {shape}, with a column for "
            f"{', '.join(fields)}. It gave {gave}."
        )

    def tensor(self, points: Floats) -> Tensor:
        """The points in the module's precision and on its device."""
        return torch.tensor(points, dtype=self.dtype, device=self.device)

    def rounding(self, points: Floats, values: Floats) -> Floats:
        """How far rounding may move each field's `values`, judged by changing the last digit of every weight."""
        epsilon = torch.finfo(self.dtype).eps
        rng = stream("rounding")
        nudged = dict(self.state)
        for name, tensor in self.state.items():
            if tensor.is_floating_point():
                signs = self.tensor(rng.choice([-1, 1], tensor.shape))
                nudged[name] = tensor * (1 + epsilon * signs).to(tensor)
        change = abs(self(points, nudged) - values).max(0)
        return _ROUNDING_MARGIN * (change + epsilon * abs(values).max(0))
