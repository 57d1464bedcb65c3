"""What the rest of pacviz may ask about an experiment's network, without torch and whatever its kind.

There are two kinds: a perceptron that pacviz trains, and a module that the user supplied. To add one, subclass
`NetworkKind` and return it from `network_kind`. If it is evaluated in a new way, see `networks/kinds.py` too.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from pacviz.common.errors import InputError
from pacviz.experiments.architectures import MAX_WIDTH, MIN_WIDTH, Architecture, Perceptron, Traced
from pacviz.experiments.recipes import PAPER_SCHEDULE, PRESETS, Recipe, training_recipe
from pacviz.problems.problem import Problem
from pacviz.problems.sampling import stream_seed
from pacviz.settings import Experiment, OwnNetwork


@dataclass(frozen=True)
class NetworkKind(ABC):
    """An experiment's network, as far as it is known before any of its weights are read."""

    trainable: ClassVar[bool] = True  # pacviz can make it from the experiment alone, and so for other equations too
    bounded_as_it_is: ClassVar[bool] = False  # the headline has no noise, and no posterior is trained unasked
    counts_as_attempt: ClassVar[bool] = False  # its points are seeded from its weights
    why_not_portable: ClassVar[str | None] = None  # why it cannot be saved as dense layers

    experiment: Experiment

    @abstractmethod
    def recipe(self, problem: Problem) -> Recipe:
        """How its prior and posteriors are made. Raises `InputError` if the experiment or problem does not suit it."""

    @abstractmethod
    def label(self, architecture: Architecture | None = None, steps: Sequence[int] = ()) -> str:
        """Plain text, which may hold a user's name for it. Give its prior's shape and curve's steps if known."""

    @abstractmethod
    def warnings(self, problem: Problem, status: str) -> list[str]:
        """What to tell the user about it, given whether it has converged."""

    @property
    def short_name(self) -> str:
        """A word for it in a run's name, if it needs one."""
        return ""

    @property
    def seed(self) -> int:
        """What the points of every split are drawn from."""
        return self.experiment.seed

    @property
    def why_no_gradient(self) -> str | None:
        """Why its residuals have no input gradient, which rules out the bounds that rest on one."""
        return None

    def caveats(self, noisy: bool) -> dict[str, str]:
        """What a bound on it also rests on, by topic. `noisy` says whether that bound puts noise on the weights."""
        return {}


def _with_schedule(recipe: Recipe, experiment: Experiment) -> Recipe:
    return recipe.replace(schedule=PAPER_SCHEDULE) if experiment.schedule == "paper" else recipe


class Trained(NetworkKind):
    """A perceptron that pacviz trains by one of its presets."""

    def recipe(self, problem: Problem) -> Recipe:
        return _with_schedule(training_recipe(self.experiment, problem), self.experiment)

    def label(self, architecture: Architecture | None = None, steps: Sequence[int] = ()) -> str:
        experiment = self.experiment
        if isinstance(architecture, Perceptron):
            details = [f"{architecture.depth} × {architecture.width}", f"{steps[-1]:,} steps"]
        else:
            asked = {"width": experiment.width, "depth": experiment.depth, "steps": experiment.steps}
            details = [f"{name} {value:,}" for name, value in asked.items() if value]
        if experiment.effort != 1:
            details.append(f"effort {experiment.effort:g}")
        return ", ".join([experiment.preset, *details])

    def warnings(self, problem: Problem, status: str) -> list[str]:
        if status == "diverged":
            return ["Training diverged. The prior is the last good state before it did."]
        if status == "not converged":
            return [
                "The prior has not converged: its residuals or its error are still large. The bounds hold for this "
                "network, but it does not solve the equation well. Try more effort, a wider network or another seed."
            ]
        return []


def traced_architecture(own: OwnNetwork, problem: Problem) -> Traced:
    """The shape that a recipe and a prior store for a user's module."""
    width = min(max(own.widest, MIN_WIDTH), MAX_WIDTH)
    size = own.noisy_weights or 1  # with no linear layer, one idle weight stands in
    columns = {"inputs": len(problem.coordinates), "outputs": len(problem.fields)}
    return Traced.checked({"width": width, "size": size, **columns})


@dataclass(frozen=True)
class Supplied(NetworkKind):
    """A torch module that the user trained. The run holds its traced graph as the prior."""

    trainable = False
    bounded_as_it_is = True  # training a posterior would take longer than all the rest, and gain little
    counts_as_attempt = True
    why_not_portable = (
        "This run's network is your own, and only those that pacviz trains are saved this way. "
        "`pacviz runs export` takes it to another machine, and in Python pacviz.network gives it back as a module."
    )

    own: OwnNetwork

    def recipe(self, problem: Problem) -> Recipe:
        for name in ("prior_labels", "preset", "width", "depth", "steps", "effort"):
            if getattr(self.experiment, name) != getattr(Experiment(), name):
                raise InputError(
                    f"{name} is for a network that pacviz trains, and yours is taken as it is. Leave it out."
                )
        if problem.unknowns:
            raise InputError(
                f"Your network takes the coordinates alone, so it cannot vary with {' and '.join(problem.unknowns)}. "
                "Move the value that it was trained with from [unknowns] to [parameters]."
            )
        like = PRESETS["paper"]  # it may be as large as the paper's network
        recipe = Recipe(
            network=traced_architecture(self.own, problem),
            optimiser=None,
            schedule=like.schedule,
            lowest_sigma_step=like.lowest_sigma_step,
        )
        return _with_schedule(recipe, self.experiment)

    def label(self, architecture: Architecture | None = None, steps: Sequence[int] = ()) -> str:
        return f"your {self.own.name} of {self.own.weights:,} weights ({self.own.key[-6:]})"

    def warnings(self, problem: Problem, status: str) -> list[str]:
        warnings = []
        if status != "converged":
            warnings.append(
                "This network's residuals or its error are large. The bounds hold for it, but it does not solve these "
                "equations well. Was it trained on them, in these units and with the inputs in the order "
                f"{', '.join(problem.coordinates)}?"
            )
        if self.own.saw:
            warnings.append(f"The network saw {self.own.saw}, so no bound uses those observations.")
        return warnings

    @property
    def short_name(self) -> str:
        return self.own.name[:20]

    @property
    def seed(self) -> int:
        """It may have been tuned against any points that were known before it was."""
        return stream_seed(self.experiment.seed, self.own.key)

    @property
    def why_no_gradient(self) -> str | None:
        return self.own.rough and f"This network's {self.own.rough} has jumps, where a residual has no input gradient."

    def caveats(self, noisy: bool) -> dict[str, str]:
        own = self.own
        text = "Your network was evaluated in eval mode and double precision. "
        text += "In single precision it differs by rounding."
        if noisy and own.noisy_weights < own.weights:
            text += f" Only {own.noisy_weights:,} of its {own.weights:,} weights get noise: those of its linear layers."
        caveats = {"your network": text}
        if self.experiment.observations:
            caveats["unseen observations"] = (
                "It rests on your word that these observations played no part in training or choosing the network."
            )
        return caveats


def network_kind(experiment: Experiment) -> NetworkKind:
    """The experiment's network. `Setup.network` and `Certificate.network` give the same."""
    return Supplied(experiment, experiment.network) if experiment.network else Trained(experiment)
