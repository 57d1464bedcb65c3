"""Recipes: how a preset, a problem's hints and an experiment turn into a network and its training.

A stored recipe may come from someone else, so each size in it has a limit.
"""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from pacviz.common.errors import InputError
from pacviz.common.model import Model
from pacviz.common.record import unwritten_if_none
from pacviz.experiments.architectures import MAX_DEPTH, Architecture, Perceptron, Width
from pacviz.experiments.conventions import Conventions
from pacviz.problems.problem import Problem
from pacviz.settings import DEFAULT_CAP, Experiment

TRAINER = 3  # raise it when Gauss-Newton training gives other weights
HIGHEST_SIGMA_STEP = -4  # a step of σ is half a decade, so this is σ = 0.01
PLOTTED_RADIUS = 10  # the distance from the prior's weights that plots must reach
MAX_GAUSS_NEWTON_WEIGHTS = 20_000
POINTS_ON_A_LINE = 200  # the most in a first batch, for a network of one input
STEPS_BEFORE_GROWTH = 100
MOST_GROWTH = 4
MOST_ENLARGING = 15  # of the effort. Beyond it, more steps pay better than a larger network
# A family is one network that takes the unknowns as inputs. It is too inexact to gain from a lower σ or tolerance.
MOST_IN_A_FAMILY = 3  # unknowns. With more, a network is trained at one value of them
FAMILY_LOWEST_SIGMA_STEP = -14
FAMILY_TOLERANCE = 1e-10

_Batch = Annotated[int, Field(ge=1, le=1_000)]


class GaussNewton(Model):
    """The settings of the fast preset's optimiser."""

    kind: Literal["gauss-newton"] = "gauss-newton"
    steps: int = Field(default=600, ge=1, le=1_000_000)
    interior: _Batch = 400  # points in the first batch of an equation that holds inside the domain
    edge: _Batch = 48  # points in the first batch of a condition
    tolerance: float = 3e-13  # on the held-out risk, relative to that of a constant network
    trainer: int | None = unwritten_if_none()  # the version of the training; None means 1
    shallow_width: Width | None = unwritten_if_none()  # of one-layer networks that compete with the recipe's own
    effort: Annotated[float, Field(ge=1, le=100)] | None = unwritten_if_none()  # multiplies the training time
    enlarged: Annotated[float, Field(ge=1, le=100)] | None = unwritten_if_none()  # the effort that went into sizes

    def growth(self, step: int) -> float:
        """The factor by which batches have grown. Slow training suggests thin features, which small batches miss."""
        return min(max(1, step / STEPS_BEFORE_GROWTH), MOST_GROWTH)


class Adam(Model):
    """The settings of the paper's optimiser."""

    kind: Literal["adam"] = "adam"
    steps: int = Field(default=30_000, ge=1, le=100_000_000)
    batch: _Batch = 300
    rate: float = 1e-3


class Schedule(Model):
    """How the posterior's offset z = (θρ − θπ)/σ from the prior's weights is trained."""

    steps: int = Field(default=200, ge=1, le=1_000_000)
    batch: _Batch = 300
    rate: float = 1e-3
    decay: Literal["linear", "paper"] = "linear"
    paired: bool = True  # whether weight noise is drawn in ± pairs


def sigma_of(step: int) -> float:
    """10^(step/2), read from text so that every platform gets the same float and so the same keys."""
    return float(f"{'3.16227766' if step % 2 else '1'}e{step // 2}")


class Recipe(Model):
    """How a run's prior and posteriors are made. A run stores its own, so a change of the presets leaves it alone."""

    network: Architecture
    optimiser: Annotated[GaussNewton | Adam, Field(discriminator="kind")] | None  # None if the prior is not trained
    schedule: Schedule = Schedule()
    lowest_sigma_step: int = Field(ge=-24, le=HIGHEST_SIGMA_STEP)
    sigma: Annotated[float, Field(gt=0, le=1)] | None = None  # None if it is chosen on calibration points
    cap: float | Literal["paper"] = DEFAULT_CAP
    conventions: Conventions = Conventions()

    @model_validator(mode="before")
    @classmethod
    def _from_stored(cls, values: Any) -> Any:
        """Older runs store an optimiser beside a user's own (traced) network, although none ran."""
        match values:
            case {"network": {"own_size": _}}:
                return values | {"optimiser": None}
        return values

    @model_validator(mode="after")
    def _can_be_trained(self) -> Self:
        if self.optimiser and not isinstance(self.network, Perceptron):
            raise ValueError("only a perceptron can be trained")
        if isinstance(self.optimiser, GaussNewton) and self.network.size > MAX_GAUSS_NEWTON_WEIGHTS:
            raise ValueError("the network has too many weights for Gauss-Newton")
        return self

    @property
    def trainer(self) -> int | None:
        """Which of pacviz's Gauss-Newton trainers makes the prior, if any does."""
        return (self.optimiser.trainer or 1) if isinstance(self.optimiser, GaussNewton) else None

    @property
    def ladder(self) -> list[float]:
        """The values of σ that are measured, from the lowest, two to a decade."""
        return [sigma_of(step) for step in range(self.lowest_sigma_step, HIGHEST_SIGMA_STEP + 1)]

    def probe_sigmas(self, sigma: float) -> list[float]:
        """The σ′ whose probes give the constants at σ: 0, and each step until one reaches 3σ.

        A probe is the network with its n weights moved by a distance of σ′√n.
        """
        sigmas = [0.0]
        step = self.lowest_sigma_step
        while sigmas[-1] < 3 * sigma:
            sigmas.append(sigma_of(step))
            step += 1
        return sigmas

    def plotted_sigmas(self, weights: int) -> list[float]:
        """The σ′ whose probes are plotted, for a network of so many weights: far enough to reach `PLOTTED_RADIUS`."""
        return self.probe_sigmas(max(self.ladder[-1], PLOTTED_RADIUS / 3 / math.sqrt(weights)))


# The paper's Adam rate of 1e-7 on θ is 1e-4 on z = (θ − θπ)/σ.
PAPER_SCHEDULE = Schedule(steps=10_000, rate=1e-4, decay="paper", paired=False)

PRESETS = {
    "fast": Recipe(
        network=Perceptron(width=20, depth=3),
        optimiser=GaussNewton(trainer=TRAINER, shallow_width=48),
        schedule=Schedule(steps=30, rate=4e-3),
        lowest_sigma_step=-18,
    ),
    "paper": Recipe(
        network=Perceptron(width=256, depth=3, activation="tanh", dtype="float32"),
        optimiser=Adam(),
        lowest_sigma_step=-12,
        sigma=1e-3,
        cap="paper",
    ),
}


def _fitted_to_shape(optimiser: GaussNewton, problem: Problem, inputs: int) -> GaussNewton:
    """The preset's batches and steps, for a problem with so many coordinates, fields and network inputs."""
    coordinates = len(problem.coordinates)
    fields = len(problem.fields)
    if inputs > 2:  # a condition holds on a face, not a line
        optimiser = optimiser.replace(edge=2 * optimiser.edge)
    if inputs > coordinates:
        optimiser = optimiser.replace(tolerance=FAMILY_TOLERANCE)
    if fields > 1:  # each field brings its own equations, and a step costs the square of all their rows
        optimiser = optimiser.replace(interior=optimiser.interior // min(fields, 3), edge=optimiser.edge // 2)
    if inputs == 1:
        return optimiser.replace(interior=min(optimiser.interior, POINTS_ON_A_LINE))
    # These have more losses and derivatives to measure afterwards, so training gets half the steps.
    if coordinates > 2 or (coordinates == 2 and fields > 1):
        return optimiser.replace(steps=math.ceil(optimiser.steps / 2))
    return optimiser


def _with_effort(
    network: Perceptron, optimiser: GaussNewton, effort: float, is_sized: bool
) -> tuple[Perceptron, GaussNewton]:
    """Effort first buys a larger network, larger batches and a lower tolerance, and then more steps.

    The powers make a step cost about `enlarged` times as much. If a size or a number of steps was asked for, all effort
    goes into steps.
    """
    enlarged = 1.0 if is_sized else min(effort, MOST_ENLARGING)
    if effort > enlarged:
        optimiser = optimiser.replace(effort=effort / enlarged)
    if enlarged == 1:
        return network, optimiser
    optimiser = optimiser.replace(
        enlarged=enlarged,
        interior=round(optimiser.interior * enlarged ** (1 / 3)),
        edge=round(optimiser.edge * enlarged ** (1 / 6)),
        tolerance=optimiser.tolerance / enlarged**3,
    )
    depth = min(round(network.depth * enlarged ** (1 / 5)), MAX_DEPTH)
    return network.replace(width=round(network.width * enlarged ** (1 / 8)), depth=depth), optimiser


def training_recipe(experiment: Experiment, problem: Problem) -> Recipe:
    """The experiment's preset, fitted to the problem. What the experiment asks for overrides the problem's hints."""
    preset = PRESETS[experiment.preset]
    assert isinstance(preset.network, Perceptron) and preset.optimiser
    is_family = 0 < len(problem.unknowns) <= MOST_IN_A_FAMILY and not experiment.prior_labels
    network = preset.network.replace(
        width=experiment.width or preset.network.width,
        depth=experiment.depth or preset.network.depth,
        inputs=len(problem.coordinates) + (len(problem.unknowns) if is_family else 0),
        outputs=len(problem.fields),
    )
    optimiser = preset.optimiser
    steps = experiment.steps or problem.hints.steps.get(experiment.preset)
    if isinstance(optimiser, Adam):
        optimiser = optimiser.replace(steps=round((steps or optimiser.steps) * experiment.effort))
    else:
        network = network.replace(depth=experiment.depth or problem.hints.depth or network.depth)
        if network.size > MAX_GAUSS_NEWTON_WEIGHTS:
            raise InputError(
                f"A network of {network.depth} × {network.width} units has {network.size:,} weights, and the fast "
                f"preset allows {MAX_GAUSS_NEWTON_WEIGHTS:,}. Make it smaller, or use the paper preset."
            )
        optimiser = _fitted_to_shape(optimiser, problem, network.inputs)
        optimiser = optimiser.replace(
            steps=steps or optimiser.steps,
            shallow_width=None if experiment.width or experiment.depth else optimiser.shallow_width,
        )
        is_sized = bool(experiment.width or experiment.depth or steps)
        network, optimiser = _with_effort(network, optimiser, experiment.effort, is_sized)
    recipe = preset.replace(network=network, optimiser=optimiser)
    if is_family:
        return recipe.replace(lowest_sigma_step=max(recipe.lowest_sigma_step, FAMILY_LOWEST_SIGMA_STEP))
    return recipe
