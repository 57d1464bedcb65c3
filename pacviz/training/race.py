"""The race that picks the prior: several starts are trained in turn, and the slower ones are eliminated."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from pacviz.problems.problem import Activation
from pacviz.records.weights import Checkpoint
from pacviz.training.run import Training
from pacviz.training.starts import Start

HOPELESS = 1_000  # times the risk of the best deep start


class Elimination(NamedTuple):
    """Once each start has had this share of the steps, at most so many continue."""

    share: float
    survivors: int


ELIMINATIONS = (Elimination(1 / 30, 3), Elimination(1 / 12, 2), Elimination(1 / 5, 1))


def most_steps(starts: int, steps: int) -> int:
    """The steps of the whole race, if its winner takes `steps` and every other start stays as long as it may."""
    total = steps
    for share, survivors in ELIMINATIONS:
        total += max(starts - survivors, 0) * int(share * steps)
        starts = min(starts, survivors)
    return total


def still_promising(ranked: list[tuple[int, Start, list[float]]]) -> list[int]:
    """The indices of the starts that still have a chance, the likeliest first.

    A shallow start leads early and may then stall. So only the best shallow one continues, and it never eliminates a
    deep one. It may also wait on a plateau before it plunges, so it is compared with deep ones at the same round.
    tanh is slow to begin and then wins on thin fronts, so the best of each activation comes before the second of any.

    Args:
        ranked: Each start's index, the start, and its risk by round, with the best start first.
    """
    deep_risks = [risks for _, start, risks in ranked if not start.shallow]
    best_of_kind: dict[tuple[bool, Activation | None], int] = {}
    others = []
    for index, start, risks in ranked:
        rounds = len(risks) if start.shallow else None
        best_deep_risk = min((min(each[:rounds]) for each in deep_risks), default=math.inf)
        if min(risks) > HOPELESS * best_deep_risk:
            continue
        kind = (start.shallow, start.network.activation)
        if kind not in best_of_kind:
            best_of_kind[kind] = index
        elif not start.shallow:
            others.append(index)
    return [*best_of_kind.values(), *others]


@dataclass
class Race:
    """The state of the race."""

    alive: dict[int, Training]  # by the index of its start, in the order in which they take their turns
    dropped_steps: int = 0  # taken by starts that were eliminated
    eliminations: int = 0  # how many of `ELIMINATIONS` are over

    @property
    def steps(self) -> int:
        """The steps that all starts have taken together."""
        return self.dropped_steps + sum(training.step for training in self.alive.values())

    @property
    def ranked(self) -> list[int]:
        """The indices of the starts that are left, from the lowest risk to the highest."""
        return sorted(self.alive, key=lambda index: self.alive[index].score)

    @property
    def leader(self) -> Training:
        """The start with the lowest risk so far."""
        return self.alive[self.ranked[0]]

    def eliminate(self, starts: list[Start], survivors: int) -> None:
        """Keeps at most so many of the `starts` that are left."""
        kept = still_promising([(index, starts[index], self.alive[index].risks) for index in self.ranked])[:survivors]
        self.dropped_steps += sum(training.step for index, training in self.alive.items() if index not in kept)
        self.alive = {index: self.alive[index] for index in kept}
        self.eliminations += 1

    def checkpoint(self) -> Checkpoint:
        """Its whole state, from which `PriorTraining.run` resumes exactly."""
        first, *others = (training.checkpoint(index) for index, training in self.alive.items())
        return first.replace(others=others, dropped_steps=self.dropped_steps, eliminations=self.eliminations)
