"""What a bound is. Nothing outside this folder asks a bound for its name in order to decide anything."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from pacviz.bounds.evidence import Evidence
from pacviz.bounds.gaps import Array
from pacviz.common.model import Floats
from pacviz.experiments.setup import Setup
from pacviz.settings import Settings

# From KL, each loss's batch of ℓ and each loss's batch of |∇ℓ|², to the bound's value.
Surrogate = Callable[[Array, Sequence[Array], Sequence[Array]], Array]


class Parts(NamedTuple):
    """A bound as the sum of three arrays, each with one entry for each loss. `Bound.part_names` names them."""

    risk: Floats  # the capped empirical risk
    spread: Floats  # what the losses' variance or gradients add
    limit: Floats  # what the cap or the threshold adds


class Formula(NamedTuple):
    """A bound's formula, as LaTeX."""

    symbols: str
    numbers: str  # the same, with the current values put in
    where: str  # what its letters stand for


class Caveat(NamedTuple):
    """One thing that a bound rests on."""

    tag: str  # a few words, to stand beside the bound
    text: str
    warning: bool = False
    urgent: bool = False  # a warning that stands beside the headline


class Objective(Protocol):
    """A bound that a posterior can be trained on."""

    name: str
    label: str
    uses_gradients: bool  # whether it needs input gradients under the posterior
    pays_chi_squared: bool  # whether it grows with exp(KL), so that the weights can hardly move

    def surrogate(self, at_prior: Evidence, as_tensor: Callable[[Floats], Array]) -> Surrogate:
        """The bound as a function of one batch: batch means stand in for the sample's, at the sample's full size.

        It must not branch on a value, since a training step may not wait for the device.

        Args:
            at_prior: The evidence before training, which fixes the cap, the constants and the sizes.
            as_tensor: Moves an array to the device that trains.
        """
        ...


@dataclass(frozen=True)
class Distribution:
    """Which weights are meant: the prior, its centre alone, or the posterior trained on `objective` at `trained_at`."""

    objective: Objective | None = None
    trained_at: Settings | None = None
    split_seed: str = ""  # names a fresh posterior split
    noisy: bool = True
    labels: int = 0  # how many observations the posterior over any unknowns has seen; without noise, its best node
    separate_caps: bool = False  # a certificate that was issued with a cap for each loss keeps those

    @cached_property
    def untrained(self) -> "Distribution":
        """The prior's weights, with whatever was learnt of the unknowns."""
        return replace(self, objective=None, trained_at=None)

    @cached_property
    def prior(self) -> "Distribution":
        """The prior over both the weights and the unknowns, on the same split."""
        return replace(self.untrained, labels=0)


class Bound(Protocol):
    """A bound on the sum of the losses' capped risks, Σ E min(ℓ_i, B), that holds with probability 1 − δ.

    Inherit from this for the defaults, and add the instance to `registry`.
    """

    name: str  # in JSON, links and settings files: never change it
    label: str
    about: str  # what sets it apart, in one line
    group: str  # the heading that it is listed under
    part_names: tuple[str, str, str]
    in_paper: str | None  # its name in the paper, if it is there
    constant: str | None = None  # the estimated constant that it rests on. With none, it can be certified
    baseline: bool = False  # whether it is the one that the PAC-Bayes bounds are compared with
    special: bool = False  # whether it is for one kind of problem, so that no other need explain its absence
    weighted_by: str = "The plain sum's bound, times the largest weight"  # how `weighted_value` comes about

    def __hash__(self) -> int:
        return id(self)

    def why_not(self, setup: Setup) -> str | None:
        """A sentence on why it does not apply to this run, or None if it does."""
        return None

    def distribution(self, posterior: Distribution) -> Distribution:
        """The weights that it is given for, when the run's posterior is this one."""
        return posterior

    def objective(self, equal_sizes: bool) -> Objective | None:
        """What a posterior is trained on to lower this bound, or None if no posterior can.

        Args:
            equal_sizes: Whether every loss has the same number of points.
        """
        return None

    def caps(self, evidence: Evidence) -> Floats:
        """The cap B of its claim, once for each loss."""
        return evidence.caps

    def chooses_cap(self, evidence: Evidence) -> bool:
        """Whether its cap is chosen with the very observations that it bounds."""
        return False

    def share_above_cap(self, evidence: Evidence) -> float | None:
        """With such a cap, a bound on the share of points whose data loss is above it. That has a δ of its own."""
        return None

    def value(self, evidence: Evidence) -> float:
        """The bound itself. It is infinite if it is too large for a float."""
        ...

    def values(self, curve: Sequence[Evidence]) -> Floats:
        """The bound at each of several settings, which a subclass may compute in one batch."""
        return np.array([self.value(evidence) for evidence in curve])

    def weighted_value(self, evidence: Evidence) -> float:
        """A bound at δ on the sample-weighted risk Σ (m_i/M) R_i. No risk is negative, so this default always holds."""
        return float(evidence.sample_weights.max()) * self.value(evidence)

    def parts(self, evidence: Evidence) -> Parts:
        """The bound taken apart by loss and by cause. The parts add up to `value`."""
        ...

    def standard_error(self, evidence: Evidence) -> float:
        """The Monte Carlo error of `value`, from drawing weights."""
        ...

    def formula(self, evidence: Evidence) -> Formula:
        """Its formula, in symbols and with these numbers."""
        ...

    def rests_on(self, evidence: Evidence) -> list[Caveat]:
        """The caveats that are particular to it. The certificate adds those that bounds have in common."""
        ...
