"""When more steps no longer pay. It is read from the held-out risks and never the clock, so a seed gives one result."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from pacviz.experiments.recipes import GaussNewton

PLUNGE = 30  # a risk that falls by this factor in one round is on its way to an exact solution
ROUNDS_AHEAD = 6
FAR_BELOW = 1e-4  # of the tolerance: weight noise hides whatever is gained beyond this
STRICT_SHARE = 1 / 6  # for this share of the steps the tolerance holds, and then it rises with the step's fourth power
STALL_SHARE = 1 / 3  # no stall is judged before this share of the steps
STALL_ROUNDS = 10  # or before so many rounds
LEAST_GAIN = 1.5  # training has stalled if the later half of its steps gained less than this factor


def _last_gain(risks: Sequence[float]) -> float:
    """The factor by which the last round lowered the risk."""
    return min(risks[:-1]) / risks[-1] if len(risks) > 1 and risks[-1] else 1.0


@dataclass(frozen=True)
class Stopping:
    """The stopping rule of Gauss-Newton training. Adam has none, and takes all its steps."""

    settings: GaussNewton
    tolerance: float  # in the risks' own units

    def _is_enough(self, step: int, best: Sequence[float]) -> bool:
        """`best` is the lowest risk so far, by round."""
        share = step / self.settings.steps
        if share >= 1 or best[-1] <= self.tolerance * FAR_BELOW:
            return True
        if _last_gain(best) > PLUNGE:
            return False
        may_judge = share >= STALL_SHARE and len(best) > STALL_ROUNDS
        stalled = may_judge and best[len(best) // 2] < LEAST_GAIN * best[-1]
        return stalled or best[-1] <= self.tolerance * max(1, share / STRICT_SHARE) ** 4

    def on_course(self, risks: Sequence[float]) -> bool:
        """Whether a few more rounds like the last would reach the tolerance."""
        # Roots are compared, since the gain's power could overflow.
        return risks[-1] ** (1 / ROUNDS_AHEAD) <= _last_gain(risks) * self.tolerance ** (1 / ROUNDS_AHEAD)

    def usual_end(self, steps: Sequence[int], risks: Sequence[float]) -> int | None:
        """The step at which training stops with an effort of 1, or None if that has not come yet."""
        best = list(accumulate(risks, min))
        return next((step for k, step in enumerate(steps) if self._is_enough(step, best[: k + 1])), None)

    def last_step(self, usual_end: int, dropped_steps: int) -> int:
        """The winner's step at which the race has taken `effort` times as long, counting the eliminated starts' steps.

        A step costs about as much as its batch has grown.
        """
        settings = self.settings
        usual_cost = dropped_steps + sum(map(settings.growth, range(usual_end)))
        budget = ((settings.effort or 1) - 1) * usual_cost
        step = usual_end
        while budget > 0:
            budget -= settings.growth(step)
            step += 1
        return step
