"""Recipes: everything about a run that takes training to change."""

from itertools import pairwise
from typing import Annotated, Literal

from pydantic import Field

from pacviz.common.model import Model

Activation = Literal["sine", "tanh"]
_Points = Annotated[int, Field(ge=100, le=1_000_000)]


class Architecture(Model):
    width: int = Field(ge=4, le=512)
    depth: int = Field(ge=1, le=6)
    activation: Activation | None = None  # None: the problem's hint, or else the winner of a race
    dtype: Literal["float32", "float64"] = "float64"

    @property
    def shapes(self) -> list[tuple[int, int]]:
        sizes = [2, *[self.width] * self.depth, 1]
        return list(pairwise(sizes))

    @property
    def size(self) -> int:
        return sum((inputs + 1) * outputs for inputs, outputs in self.shapes)


class GaussNewton(Model):
    kind: Literal["gauss-newton"] = "gauss-newton"
    steps: int = Field(default=600, ge=1)
    interior: int = 500
    edge: int = 64
    tolerance: float = 1e-12  # on the held-out risk, relative to that of a constant network


class Adam(Model):
    kind: Literal["adam"] = "adam"
    steps: int = Field(default=30_000, ge=1)
    batch: int = 300
    rate: float = 1e-3


class Schedule(Model):
    """How the posterior's offset z is trained."""

    steps: int = 200
    batch: int = 300
    rate: float = 1e-3
    decay: Literal["linear", "paper"] = "linear"
    paired: bool = True  # weight noise in ± pairs


class Sizes(Model):
    """Points per loss in each split."""

    prior: _Points = 10_000
    calibration: _Points = 20_000
    calibration_labels: _Points = 10_000
    posterior: _Points = 30_000
    test: _Points = 40_000
    probe: _Points = 5_000
    directions: int = Field(default=10, ge=1, le=1_000)


class Recipe(Model):
    preset: str
    network: Architecture
    optimiser: GaussNewton | Adam = Field(discriminator="kind")
    schedule: Schedule = Schedule()
    sizes: Sizes = Sizes()
    lowest_rung: int  # σ = 10^(rung/2)
    sigma: float | None = None  # None: chosen on calibration points
    cap: float | Literal["paper"] = 3.0

    @property
    def baseline_steps(self) -> int:
        """As many as the prior and the posterior take together, with the paper's posterior schedule under Adam."""
        return self.optimiser.steps + (PAPER_SCHEDULE.steps if self.optimiser.kind == "adam" else 0)

    @property
    def ladder(self) -> list[float]:
        return [sigma_of(rung) for rung in range(self.lowest_rung, HIGHEST_RUNG + 1)]


HIGHEST_RUNG = -4


def sigma_of(rung: int) -> float:
    """10^(rung/2), read from text so that every platform gets the same float and so the same cache key."""
    return float(f"{'3.16227766' if rung % 2 else '1'}e{rung // 2}")


# The paper's Adam rate of 1e-7 on θ is 1e-4 on z = (θ − θπ)/σ.
PAPER_SCHEDULE = Schedule(steps=10_000, rate=1e-4, decay="paper", paired=False)

PRESETS = {
    "fast": Recipe(preset="fast", network=Architecture(width=24, depth=3), optimiser=GaussNewton(), lowest_rung=-18),
    "paper": Recipe(
        preset="paper",
        network=Architecture(width=256, depth=3, activation="tanh", dtype="float32"),
        optimiser=Adam(),
        lowest_rung=-12,
        sigma=1e-3,
        cap="paper",
    ),
}
