"""When more steps no longer pay. It is read off the held-out risks and never the clock, so a seed gives one result."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from pacviz.experiments.recipes import GaussNewton

PLUNGE = 30  # a risk that falls so many times in a round is on its way to an exact solution
ROUNDS_AHEAD = 6
FAR_BELOW = 1e-4  # of the tolerance: weight noise hides whatever is gained beyond this
PATIENT = 1 / 6  # for this share of the steps the tolerance holds; then it rises with the step's fourth power
STALLS_AFTER, FEWEST_ROUNDS = 1 / 3, 10  # no stall is judged before this share of the steps, or so many rounds
LEAST_GAIN = 1.5  # over the later half of the steps so far


def _last_gain(risks: Sequence[float]) -> float:
    """How many times lower the last round took the risk."""
    return min(risks[:-1]) / risks[-1] if len(risks) > 1 and risks[-1] else 1.0


@dataclass(frozen=True)
class Stopping:
    settings: GaussNewton
    tolerance: float  # in the risks' own units

    def _enough(self, step: int, best: Sequence[float]) -> bool:
        """`best` is the lowest risk by each round."""
        share = step / self.settings.steps
        if share >= 1 or best[-1] <= self.tolerance * FAR_BELOW:
            return True
        if _last_gain(best) > PLUNGE:
            return False
        judged = share >= STALLS_AFTER and len(best) > FEWEST_ROUNDS
        stalled = judged and best[len(best) // 2] < LEAST_GAIN * best[-1]
        return stalled or best[-1] <= self.tolerance * max(1, share / PATIENT) ** 4

    def on_course(self, risks: Sequence[float]) -> bool:
        """Whether a few more rounds like the last would reach the tolerance."""
        return risks[-1] ** (1 / ROUNDS_AHEAD) <= _last_gain(risks) * self.tolerance ** (1 / ROUNDS_AHEAD)

    def usual_end(self, steps: Sequence[int], risks: Sequence[float]) -> int | None:
        """The step at which the usual effort is spent, if that has come."""
        best = list(accumulate(risks, min))
        return next((step for k, step in enumerate(steps) if self._enough(step, best[: k + 1])), None)

    def last_step(self, usual_end: int, rivals_steps: int) -> int:
        """Where the race will have taken `effort` times as long. A step costs about as much as its batch has grown."""
        settings, step = self.settings, usual_end
        spent = rivals_steps + sum(map(settings.growth, range(usual_end)))
        left = ((settings.effort or 1) - 1) * spent
        while left > 0:
            left, step = left - settings.growth(step), step + 1
        return step
