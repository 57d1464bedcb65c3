"""The networks that race to become the prior, and which of them go on after a heat."""

import math
from typing import NamedTuple

from pacviz.experiments.recipes import Adam, Architecture, GaussNewton
from pacviz.problems.problem import Activation, Problem
from pacviz.problems.scales import natural_frequencies

HOPELESS = 1_000  # times the risk of a deep start


class Start(NamedTuple):
    network: Architecture
    frequencies: tuple[float, ...]  # of the first layer, by coordinate
    shallow: bool = False


def starts_for(problem: Problem, network: Architecture, optimiser: GaussNewton | Adam) -> list[Start]:
    """The shallow ones come first. One layer of sines is a sum of plane waves, and is soon exact where those fit."""
    if isinstance(optimiser, Adam):
        return [Start(network.replace(activation="tanh"), ())]
    hints = problem.hints
    kinds: list[tuple[Activation, tuple[float, ...]]]
    if hints.frequencies:
        kinds = [(hints.activation or "sine", frequencies) for frequencies in hints.frequencies]
    else:  # tanh stalls on fast waves and sine is slow on shocks, so an unknown problem races both
        natural = natural_frequencies(problem)
        gentle, doubled = (1.0,) * len(natural), tuple(2 * frequency for frequency in natural)
        kinds = [("tanh", gentle), ("sine", gentle), ("sine", natural), ("sine", doubled)]
        kinds = [kind for kind in kinds if hints.activation in (None, kind[0])]
    deep = [Start(network.replace(activation=activation), frequencies) for activation, frequencies in kinds]
    if not (width := optimiser.shallow_width):
        return deep
    return [Start(each.network.replace(width=width, depth=1), each.frequencies, True) for each in deep[-2:]] + deep


def go_on(ranked: list[tuple[int, Start, list[float]]]) -> list[int]:
    """Of (index, start, risk by round), best first, the indices that still have a chance, the likeliest first.

    A shallow start leads early and may then stall. So only the best goes on, and it puts no deep one out. It may also
    wait on a plateau before it plunges, so the extra rounds of a deep one do not count against it. tanh is slow to
    begin and then wins on thin fronts, so the best of each activation comes before the second of any.
    """
    deep = [risks for _, start, risks in ranked if not start.shallow]
    best_of_kind: dict[tuple[bool, Activation | None], int] = {}
    others = []
    for index, start, risks in ranked:
        rounds = len(risks) if start.shallow else None
        if min(risks) > HOPELESS * min((min(rival[:rounds]) for rival in deep), default=math.inf):
            continue
        if best_of_kind.setdefault((start.shallow, start.network.activation), index) != index and not start.shallow:
            others.append(index)
    return [*best_of_kind.values(), *others]
