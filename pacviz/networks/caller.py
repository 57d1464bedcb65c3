"""Calling a user's torch module without changing it."""

import contextlib
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from pacviz.common.errors import InputError, shorten
from pacviz.common.model import Floats
from pacviz.networks.device import to_numpy
from pacviz.problems.problem import Problem
from pacviz.problems.sampling import stream


@contextlib.contextmanager
def borrowed(module: nn.Module) -> Iterator[None]:
    """In eval mode and uncompiled, with its modes and the user's random stream put back afterwards."""
    modes = {part: part.training for part in module.modules()}
    with (
        torch.random.fork_rng([]),
        torch.compiler.set_stance("force_eager"),
        torch._dynamo.config.patch(error_on_nested_fx_trace=False),
        torch.jit.optimized_execution(False),  # type: ignore[attr-defined]
    ):
        try:
            module.eval()
            yield
        finally:
            for part, training in modes.items():
                part.training = training


class Caller:
    """Calls the module on copies of its weights and buffers, and checks what comes back."""

    def __init__(self, module: nn.Module, problem: Problem) -> None:
        self.module, self.problem = module, problem
        if any(map(nn.parameter.is_lazy, module.parameters())):
            raise InputError("The network has lazy layers that were never called, so it has no weights yet.")
        self.learnt = {name for name, _ in module.named_parameters()}
        self.state = {name: t.detach().clone() for name, t in (*module.named_parameters(), *module.named_buffers())}
        real = [tensor for tensor in self.state.values() if tensor.is_floating_point()]
        self.like = real[0] if real else torch.zeros(1)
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

    def rounding(self, points: Floats, values: Floats) -> Floats:
        """What its precision may do to each field, going by a change in the last digits of the weights."""
        eps, rng = torch.finfo(self.like.dtype).eps, stream("rounding")
        state = {
            name: t * (1 + eps * self.tensor(rng.choice([-1, 1], t.shape))).to(t) if t.is_floating_point() else t
            for name, t in self.state.items()
        }
        moved = self(points, state)
        return 8 * (abs(moved - values).max(0) + eps * abs(values).max(0))

    def __call__(self, points: Floats, state: dict[str, Tensor] | None = None) -> Floats:
        names = self.problem.coordinates
        with self.blamed(
            f"The network failed on points of shape (n, {len(names)}), with the columns {', '.join(names)}"
        ):
            copies = {name: t.clone() for name, t in (state or self.state).items()}
            values = to_numpy(self.function(self.tensor(points), copies))
        if not (finite := np.isfinite(values).all(1)).all():
            at = ", ".join(f"{name} = {value:.6g}" for name, value in zip(names, points[~finite][0], strict=True))
            raise InputError(f"The network's output is NaN or infinite at {at}.")
        return values.astype(float)
