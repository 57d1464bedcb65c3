"""Recipes: how a preset, a problem's hints and an experiment's sizes turn into a network and its training."""

import math
from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from pacviz.common.errors import InputError
from pacviz.common.model import Model
from pacviz.common.record import unwritten_if_none
from pacviz.experiments.conventions import Conventions
from pacviz.problems.problem import Activation, Problem
from pacviz.settings import DEFAULT_CAP, Experiment, OwnNetwork

TRAINER = 2  # raise it when Gauss-Newton training gives other weights
HIGHEST_SIGMA_STEP = -4
PLOTTED_RADIUS = 10
MAX_GAUSS_NEWTON_WEIGHTS = 20_000
MAX_WEIGHTS = 10_000_000  # of any network. A picture of its spread holds dozens of draws of them all
POINTS_ON_A_LINE = 200
STEPS_BEFORE_GROWTH, MOST_GROWTH = 100, 4
FAMILY_LOWEST_SIGMA_STEP = -14  # one network for a range of coefficients is never so exact that less would show
FAMILY_TOLERANCE = 1e-10
OWN_LOWEST_SIGMA_STEP = -12


# A stored recipe may come from someone else, so every size in it has a limit.
_Width = Annotated[int, Field(ge=4, le=512)]
_Batch = Annotated[int, Field(ge=1, le=1_000)]


class Architecture(Model):
    width: _Width
    depth: int = Field(ge=1, le=6)
    activation: Activation | None = None  # None: the problem's hint, or else the winner of a race
    dtype: Literal["float32", "float64"] = "float64"
    inputs: int = Field(default=2, ge=1, le=32)
    outputs: int = Field(default=1, ge=1, le=32)
    own_size: Annotated[int, Field(ge=1, le=MAX_WEIGHTS)] | None = unwritten_if_none()  # of a user's network

    @property
    def shapes(self) -> list[tuple[int, int]]:
        return list(pairwise([self.inputs, *[self.width] * self.depth, self.outputs]))

    @property
    def size(self) -> int:
        return self.own_size or sum((inputs + 1) * outputs for inputs, outputs in self.shapes)


class GaussNewton(Model):
    kind: Literal["gauss-newton"] = "gauss-newton"
    steps: int = Field(default=600, ge=1, le=1_000_000)
    interior: _Batch = 400  # points in a first batch
    edge: _Batch = 48
    tolerance: float = 3e-13  # on the held-out risk, relative to that of a constant network
    trainer: int | None = unwritten_if_none()  # None is the first
    shallow_width: _Width | None = unwritten_if_none()  # of the one-layer starts that race the recipe's network
    effort: Annotated[float, Field(ge=1, le=100)] | None = unwritten_if_none()

    def growth(self, step: int) -> float:
        """Batches grow as training goes on: a solution that takes long has thin features, which small ones miss."""
        return min(max(1, step / STEPS_BEFORE_GROWTH), MOST_GROWTH)


class Adam(Model):
    kind: Literal["adam"] = "adam"
    steps: int = Field(default=30_000, ge=1, le=100_000_000)
    batch: _Batch = 300
    rate: float = 1e-3


class Schedule(Model):
    """How the posterior's offset z is trained."""

    steps: int = Field(default=200, ge=1, le=1_000_000)
    batch: _Batch = 300
    rate: float = 1e-3
    decay: Literal["linear", "paper"] = "linear"
    paired: bool = True  # weight noise in ± pairs


def sigma_of(step: int) -> float:
    """10^(step/2), read from text so that every platform gets the same float and so the same keys."""
    return float(f"{'3.16227766' if step % 2 else '1'}e{step // 2}")


class Recipe(Model):
    """A run keeps its own, and so opens whatever has since become of the presets."""

    network: Architecture
    optimiser: GaussNewton | Adam = Field(discriminator="kind")
    schedule: Schedule = Schedule()
    lowest_sigma_step: int = Field(ge=-24, le=HIGHEST_SIGMA_STEP)
    sigma: Annotated[float, Field(gt=0, le=1)] | None = None  # None: chosen on calibration points
    cap: float | Literal["paper"] = DEFAULT_CAP
    conventions: Conventions = Conventions()

    @model_validator(mode="after")
    def _fits_in_memory(self) -> Self:
        if self.trainer and self.network.size > MAX_GAUSS_NEWTON_WEIGHTS:
            raise ValueError("the network has too many weights for Gauss-Newton")
        return self

    @property
    def trainer(self) -> int | None:
        """Which of pacviz's Gauss-Newton trainers makes the prior, if any does."""
        return None if isinstance(self.optimiser, Adam) or self.network.own_size else self.optimiser.trainer or 1

    @property
    def ladder(self) -> list[float]:
        return [sigma_of(step) for step in range(self.lowest_sigma_step, HIGHEST_SIGMA_STEP + 1)]

    def probe_sigmas(self, sigma: float) -> list[float]:
        """Probes lie at σ'√n for σ' = 0 and each step up to R, the first that is at least three times σ."""
        step, sigmas = self.lowest_sigma_step, [0.0]
        while sigmas[-1] < 3 * sigma:
            sigmas.append(sigma_of(step))
            step += 1
        return sigmas

    def plotted_sigmas(self, weights: int) -> list[float]:
        return self.probe_sigmas(max(self.ladder[-1], PLOTTED_RADIUS / 3 / math.sqrt(weights)))


# The paper's Adam rate of 1e-7 on θ is 1e-4 on z = (θ − θπ)/σ.
PAPER_SCHEDULE = Schedule(steps=10_000, rate=1e-4, decay="paper", paired=False)

PRESETS = {
    "fast": Recipe(
        network=Architecture(width=20, depth=3),
        optimiser=GaussNewton(trainer=TRAINER, shallow_width=48),
        schedule=Schedule(steps=30, rate=4e-3),
        lowest_sigma_step=-18,
    ),
    "paper": Recipe(
        network=Architecture(width=256, depth=3, activation="tanh", dtype="float32"),
        optimiser=Adam(),
        lowest_sigma_step=-12,
        sigma=1e-3,
        cap="paper",
    ),
}


# A user's network is stored under the key of a request to train it, so this never changes.
_NEVER_RUN = GaussNewton(steps=600, interior=500, edge=64, tolerance=1e-12)


def _fitted(optimiser: GaussNewton, problem: Problem, varied: int) -> GaussNewton:
    """The preset for a problem's shape. `varied` counts the unknowns that the network takes as inputs."""
    coordinates, fields = len(problem.coordinates), len(problem.fields)
    if coordinates + varied > 2:  # a condition holds on a face, not a line
        optimiser = optimiser.replace(edge=2 * optimiser.edge)
    if varied:
        optimiser = optimiser.replace(tolerance=FAMILY_TOLERANCE)
    if fields > 1:  # each field brings its own equations, and a step costs the square of all their rows
        optimiser = optimiser.replace(interior=optimiser.interior // min(fields, 3), edge=optimiser.edge // 2)
    if coordinates + varied == 1:
        return optimiser.replace(interior=min(optimiser.interior, POINTS_ON_A_LINE))
    # With more losses and derivatives, measuring takes the other half of the time.
    if coordinates > 2 or (coordinates == 2 and fields > 1):
        return optimiser.replace(steps=math.ceil(optimiser.steps / 2))
    return optimiser


def architecture_of(own: OwnNetwork, problem: Problem) -> Architecture:
    """Its width only decides how many points are evaluated at a time."""
    shape = {"inputs": len(problem.coordinates), "outputs": len(problem.fields)}
    return Architecture.checked(
        {"width": min(max(own.widest, 4), 512), "depth": 1, "own_size": own.noisy_weights or 1} | shape
    )


def _for_own_network(experiment: Experiment, own: OwnNetwork, problem: Problem) -> Recipe:
    for name in ("prior_labels", "preset", "width", "depth", "steps", "effort"):
        if getattr(experiment, name) != getattr(Experiment(), name):
            raise InputError(f"{name} is for a network that pacviz trains, and yours is taken as it is. Leave it out.")
    if names := " and ".join(problem.unknowns):
        raise InputError(
            f"Your network takes the coordinates alone, so it cannot vary with {names}. Move the value that it was "
            "trained with from [unknowns] to [parameters]."
        )
    return PRESETS["fast"].replace(
        network=architecture_of(own, problem),
        optimiser=_NEVER_RUN,
        schedule=PRESETS["paper"].schedule,  # it may be as large as the paper's
        lowest_sigma_step=OWN_LOWEST_SIGMA_STEP,
    )


def recipe_of(experiment: Experiment, problem: Problem) -> Recipe:
    recipe, hints = PRESETS[experiment.preset], problem.hints
    if experiment.network:
        recipe = _for_own_network(experiment, experiment.network, problem)
    if experiment.schedule == "paper":
        recipe = recipe.replace(schedule=PAPER_SCHEDULE)
    if experiment.network:
        return recipe
    varied = 0 if experiment.prior_labels else len(problem.unknowns)
    if varied:
        recipe = recipe.replace(lowest_sigma_step=max(recipe.lowest_sigma_step, FAMILY_LOWEST_SIGMA_STEP))
    if isinstance(recipe.optimiser, GaussNewton):
        recipe = recipe.replace(optimiser=_fitted(recipe.optimiser, problem, varied))
    by_gauss_newton = isinstance(recipe.optimiser, GaussNewton)
    if by_gauss_newton and (experiment.width or experiment.depth):
        recipe = recipe.replace(optimiser=recipe.optimiser.replace(shallow_width=None))
    network = recipe.network.replace(
        width=experiment.width or recipe.network.width,
        depth=experiment.depth or (by_gauss_newton and hints.depth) or recipe.network.depth,
        inputs=len(problem.coordinates) + varied,
        outputs=len(problem.fields),
    )
    if by_gauss_newton and network.size > MAX_GAUSS_NEWTON_WEIGHTS:
        raise InputError(
            f"A network of {network.depth} × {network.width} units has {network.size:,} weights, and the fast preset "
            f"allows {MAX_GAUSS_NEWTON_WEIGHTS:,}. Make it smaller, or use the paper preset."
        )
    steps = experiment.steps or hints.steps.get(experiment.preset) or recipe.optimiser.steps
    optimiser = recipe.optimiser.replace(steps=steps)
    if experiment.effort != 1:
        longer = {"effort": experiment.effort} if by_gauss_newton else {"steps": round(steps * experiment.effort)}
        optimiser = optimiser.replace(**longer)
    return recipe.replace(network=network, optimiser=optimiser)
