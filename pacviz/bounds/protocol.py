"""What a bound is. Nothing outside this folder asks a bound for its name in order to decide anything."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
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
    """A bound as the sum of three (loss,) arrays, which `Bound.part_names` names."""

    risk: Floats
    spread: Floats
    limit: Floats


class Formula(NamedTuple):
    """LaTeX."""

    symbols: str
    numbers: str
    where: str


class Caveat(NamedTuple):
    tag: str  # a few words, to stand beside the bound
    text: str
    warning: bool = False
    urgent: bool = False  # a warning that stands beside the headline


class Objective(Protocol):
    """A bound that a posterior can be trained on."""

    name: str
    label: str
    uses_gradients: bool  # under the posterior
    pays_chi_squared: bool

    def surrogate(self, at_prior: Evidence, as_tensor: Callable[[Floats], Array]) -> Surrogate:
        """The bound with batch means in place of the sample's, but the sample's full size. It must not branch."""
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

    @property
    def untrained(self) -> "Distribution":
        """The prior's weights, with whatever was learnt of the unknowns."""
        return replace(self, objective=None, trained_at=None)

    @property
    def prior(self) -> "Distribution":
        """The prior over both the weights and the unknowns, on the same split."""
        return replace(self.untrained, labels=0)


class Bound(Protocol):
    """Inherit from this for the defaults, and add the instance to `registry`."""

    name: str  # in JSON, links and settings files: never change it
    label: str
    about: str  # in a line
    group: str  # the heading that it is listed under
    part_names: tuple[str, str, str]
    in_paper: str | None  # its name there
    constant: str | None = None  # the estimated constant that it rests on. With none, it can be certified
    baseline: bool = False  # whether it is the one that the PAC-Bayes bounds are compared with
    special: bool = False  # whether it is for one kind of problem, so that its absence from others needs no word
    weighted_by: str = "The plain sum's bound, times the largest weight"  # how `weighted_value` comes about

    def why_not(self, setup: Setup) -> str | None:
        """A sentence on why it does not apply to this run, or None if it does."""
        return None

    def __hash__(self) -> int:
        return id(self)

    def distribution(self, posterior: Distribution) -> Distribution:
        """The weights that it is shown for."""
        return posterior

    def objective(self, equal_sizes: bool) -> Objective | None:
        """What a posterior is trained on to lower this bound. None if no posterior can."""
        return None

    def caps(self, evidence: Evidence) -> Floats:
        """It bounds Σ E min(ℓ_i, B_i) for these B."""
        return evidence.caps

    def chooses_cap(self, evidence: Evidence) -> bool:
        """Whether the data loss's cap is chosen from the very observations that it bounds."""
        return False

    def share_above_cap(self, evidence: Evidence) -> float | None:
        """If so, a bound on the share of that loss's points above it: a separate claim, with its own δ."""
        return None

    def value(self, evidence: Evidence) -> float: ...

    def values(self, curve: Sequence[Evidence]) -> Floats:
        return np.array([self.value(evidence) for evidence in curve])

    def weighted_value(self, evidence: Evidence) -> float:
        """A bound at δ on the sample-weighted risk Σ (m_i/M) R_i. No risk is negative, so this default always holds."""
        return float(evidence.sample_weights.max()) * self.value(evidence)

    def parts(self, evidence: Evidence) -> Parts: ...

    def standard_error(self, evidence: Evidence) -> float:
        """Of `value`, from drawing weights."""
        ...

    def formula(self, evidence: Evidence) -> Formula: ...

    def rests_on(self, evidence: Evidence) -> list[Caveat]:
        """What is particular to it. The certificate adds what bounds have in common."""
        ...
