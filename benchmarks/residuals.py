"""How tight and how quick the proved residuals are: python benchmarks/residuals.py [--burgers WEIGHTS.pt]

With --burgers it also trains a 9 × 20 tanh network, which takes some minutes, and keeps its weights in that file.
"""

import argparse
import math
import resource
import time
from pathlib import Path

import torch
from common import ROOT, bundled, show
from own_network import tanh_network
from torch import Tensor, nn

from pacviz.accuracy.enclosing import BUDGET, enclose
from pacviz.accuracy.residuals import with_values
from pacviz.networks.kinds import circuit_of
from pacviz.problems.problem import Problem
from pacviz.problems.reader import BENCHMARKS, INVERSE_BENCHMARKS, read_problem
from pacviz.records.weights import Prior
from pacviz.settings import Experiment
from pacviz.stages.user_network import adopt


def burgers_loss(module: nn.Module, inside: Tensor, edges: Tensor) -> Tensor:
    def slopes(values: Tensor) -> Tensor:
        return torch.autograd.grad(values.sum(), inside, create_graph=True)[0]

    u = module(inside)[:, 0]
    u_x, u_t = slopes(u).T
    residual = u_t + u * u_x - 0.01 / math.pi * slopes(u_x)[:, 0]
    return residual.square().mean() + (module(edges)[:, 0] + torch.sin(math.pi * edges[:, 0])).square().mean()


def trained_burgers(path: Path) -> nn.Module:
    """By L-BFGS on 6,000 fixed points, of which a third lie near the shock."""
    module = tanh_network(20, 9, 0)
    if path.exists():
        module.load_state_dict(torch.load(path))
        return module
    for layer in module.modules():
        if isinstance(layer, nn.Linear):
            nn.init.xavier_normal_(layer.weight)
            nn.init.zeros_(layer.bias)
    inside = torch.rand(6_000, 2) * torch.tensor([2, 1]) - torch.tensor([1, 0])
    inside[:2_000, 0] /= 10
    edges = inside[-300:].clone()
    edges[:150, 1] = 0
    edges[150:, 0] = edges[150:, 0].sign()
    optimiser = torch.optim.LBFGS(module.parameters(), max_iter=3_000, history_size=50, line_search_fn="strong_wolfe")

    def closure() -> Tensor:
        optimiser.zero_grad()
        loss = burgers_loss(module, inside.requires_grad_(), edges)
        loss.backward()
        return loss

    optimiser.step(closure)
    torch.save(module.state_dict(), path)
    return module


def row(name: str, problem: Problem, prior: Prior) -> list[str]:
    """Any unknowns are in the middle of their ranges."""
    values = {unknown: sum(ends) / 2 for unknown, ends in problem.unknowns.items()}
    start = time.perf_counter()
    circuit = circuit_of(prior, problem, values)
    found = [enclose(equation, circuit, BUDGET) for equation in with_values(problem, values).equations]
    seconds = time.perf_counter() - start
    ratio = max(each.worst / each.worst_seen for each in found)
    gap = max(1 - each.risk[0] / each.risk[1] for each in found)  # of the upper end, since the lower may be 0
    return [name, f"{found[0].worst:.3g}", f"{ratio:.3f}", f"{gap:.1%}", f"{seconds:.1f} s"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--burgers", type=Path)
    options = parser.parse_args()
    runs = [(name, "fast") for name in (*BENCHMARKS, *INVERSE_BENCHMARKS)] + [(name, "paper") for name in BENCHMARKS]
    rows = []
    for name, preset in runs:
        records = bundled(Experiment(problem=name, preset=preset))
        rows.append(row(f"{name}, {preset}", records.setup.problem, records.prior))
    if options.burgers:
        problem = read_problem((ROOT / "examples" / "burgers.toml").read_text())
        rows.append(row("burgers, 9 × 20 tanh", problem, adopt(trained_burgers(options.burgers), problem)[1]))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    headings = ["Network", "The PDE's worst", "Proved ÷ seen", "Risk within", "Time"]
    show(f"The loosest of each network's equations, with a peak of {peak:.0f} MB", headings, rows)


if __name__ == "__main__":
    main()
