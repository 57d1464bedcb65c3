"""Modules as people write them. Each takes (x, t) and gives u."""

import torch
from torch import nn


def plain(activation=nn.Tanh, width=6, inputs=2, outputs=1):
    torch.manual_seed(0)
    layers = [nn.Linear(inputs, width), activation(), nn.Linear(width, width), activation(), nn.Linear(width, outputs)]
    return nn.Sequential(*layers)


class Around(nn.Module):
    """`function(inner, points)`."""

    def __init__(self, function, inner=None):
        super().__init__()
        self.function, self.inner = function, plain() if inner is None else inner

    def forward(self, points):
        return self.function(self.inner, points)


class Applied(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, values):
        return self.function(values)


class Cube(torch.autograd.Function):
    @staticmethod
    def forward(ctx, values):
        ctx.save_for_backward(values)
        return values**3

    @staticmethod
    def backward(ctx, adjoint):
        return 3 * ctx.saved_tensors[0] ** 2 * adjoint


class Fourier(nn.Module):
    """Random features, gates, an adaptive slope, and weights that are no nn.Linear."""

    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.register_buffer("waves", torch.randn(2, 3))
        self.shift = torch.tensor([3.0, 0.5])
        self.gates, self.slope = (
            nn.ModuleList([nn.Linear(6, 4), nn.Linear(6, 4, bias=False)]),
            nn.Parameter(torch.tensor(1.3)),
        )
        self.matrix, self.bias = nn.Parameter(torch.randn(4, 1)), nn.Parameter(torch.randn(1, 1))

    def forward(self, points):
        phases = (points - self.shift) @ self.waves
        features = torch.cat([phases.sin(), phases.cos()], dim=-1)
        one, other = (torch.tanh(self.slope * gate(features)) for gate in self.gates)
        return ((1 - one) * other) @ self.matrix + self.bias


def _written_in_place(inner, points):
    scaled = torch.empty(len(points), 2, dtype=points.dtype)
    scaled[:, 0], scaled[:, 1:] = points[:, 0] / 6, points[:, 1:]
    scaled *= 2
    if (points > 100).any():
        raise ValueError("out of range")
    return inner(scaled).squeeze(-1)


def _polar(inner, points):
    x, t = (points + 1).unbind(-1)
    return inner(torch.stack([(points + 1).norm(dim=1), torch.atan2(t, x)], -1)) / (1 + x[:, None] ** 2)


def _stream_function(inner, points):
    points = points if points.requires_grad else points.requires_grad_()
    return torch.autograd.grad(inner(points).sum(), points, create_graph=True)[0][:, 1:]


def _filled(inner, points):
    features = torch.empty_like(points)
    features[:, 0], features[:, 1] = points[:, 0].sin(), points.prod(1)
    return inner(features)


def _mirrored(inner, points):
    both = inner(torch.cat([points, -points]))
    return both[: len(points)] - both[len(points) :]


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.lift, self.heads, self.out = nn.Linear(1, 4), nn.MultiheadAttention(4, 2), nn.Linear(4, 1)

    def forward(self, points):
        tokens = self.lift(points.T[..., None])
        return self.out(self.heads(tokens, tokens, tokens)[0].sum(0))


def _normalised():
    inner = nn.Sequential(nn.Linear(2, 5), nn.BatchNorm1d(5), nn.GELU(), nn.Dropout(), nn.Linear(5, 1))
    inner(torch.rand(50, 2))
    return inner


SMOOTH = {
    "tanh": plain,
    "double": lambda: plain().double(),
    "silu in place": lambda: plain(lambda: nn.SiLU(inplace=True)),
    "softplus": lambda: plain(nn.Softplus),
    "mish": lambda: plain(nn.Mish),
    "softmax": lambda: plain(lambda: nn.Softmax(-1)),
    "relu to the fourth": lambda: plain(lambda: Applied(lambda z: torch.relu(z) ** 4)),
    "own autograd function": lambda: plain(lambda: Applied(Cube.apply)),
    "layer norm": lambda: plain(lambda: Applied(lambda z: nn.functional.layer_norm(z.tanh(), [6]))),
    "batch norm and dropout": _normalised,
    "fourier": Fourier,
    "hard constraint": lambda: Around(lambda inner, p: torch.sin(p[:, :1]) + p[:, 1:] * inner(p)),
    "symmetric": lambda: Around(lambda inner, p: inner(p) - inner(p * torch.tensor([-1, 1]))),
    "written in place": lambda: Around(_written_in_place),
    "polar": lambda: Around(_polar),
    "distance to the edge": lambda: Around(lambda inner, p: inner(p) * (p * (1 - p)).prod(1, keepdim=True)),
    "stream function": lambda: Around(_stream_function),
    "weight norm": lambda: nn.Sequential(nn.utils.parametrizations.weight_norm(nn.Linear(2, 2)), plain()),
    "whole numbers": lambda: Around(lambda inner, p: inner(torch.cat([p.prod(1, True), (p[:, :1] > -1).long()], 1))),
    "cut off": lambda: Around(
        lambda inner, p: torch.where(p < 0.5, inner(p) * (p - 0.5) ** 5 + 1, torch.tensor(1))[:, 0]
    ),
    "filled in": lambda: Around(_filled),
    "mirrored in one batch": lambda: Around(_mirrored),
    "attention": Attention,
    "log softmax": lambda: plain(lambda: nn.LogSoftmax(1)),
    "log sigmoid": lambda: plain(nn.LogSigmoid),
    "steep front": lambda: Around(lambda inner, p: inner(p) + (1e4 * (p[:, :1] - 0.4)).tanh()),
    "no weights": lambda: Applied(lambda p: torch.sin(p[:, 0] - p[:, 1])),
}
