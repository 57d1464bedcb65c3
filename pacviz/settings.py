"""What a user chooses: an `Experiment` needs training to change, and `Settings` are applied at once."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, PlainSerializer, SerializationInfo, field_serializer

from pacviz.common.checks import number, one_of, whole_number
from pacviz.common.model import Model

PRESET_NAMES = ("fast", "paper")
PAPER_CAP = 100.0  # absolute
DEFAULT_CAP = 3.0  # a multiple of the largest calibration value
EVEN_SHARE = 0.5  # of δ, for the physics in the pooled bound
# The sliders' positions.
M_D_STEPS = (2, 3, 5, 10, 20, 30, 50, 100, 200, 300, 500, 1_000, 2_000, 3_000, 5_000, 10_000, 20_000, 30_000)
DELTA_STEPS = (1e-6, 1e-5, 1e-4, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5)
FACTOR_STEPS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0, 1000.0)
CAP_STEPS = (0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0)
SHARE_STEPS = (0.01, 0.03, 0.1, 0.2, 0.3, 0.5, 0.7, 0.8, 0.9, 0.97, 0.99)


def _or_unset(check: BeforeValidator, *words: str) -> BeforeValidator:
    """A user's null is held as 0, which the user may not write."""

    def checked(value: Any) -> Any:
        if isinstance(value, str) and value in words:
            return value
        return 0 if value is None else check.func(value)  # type: ignore[call-arg]

    return BeforeValidator(checked)


_NULL_IF_UNSET = PlainSerializer(lambda value: value or None)
_sigma = number("sigma (σ)", "above 0: from 1e-12 to 1", lambda value: 1e-12 <= value <= 1)
_m_d = number("m_d", "a whole number, at least 2", lambda value: value >= 2, whole=True)
_cap = number("cap", 'a multiple from 1e-6 to 1e6, or "paper"', lambda value: 1e-6 <= value <= 1e6)
_prior_labels = number("prior_labels", "a share, at least 0 and below 1", lambda value: 0 <= value < 1)
Delta = Annotated[float, number("delta (δ)", "strictly between 0 and 1", lambda value: 1e-300 < value < 1)]
PhysicsShare = Annotated[
    float, number("physics_share", "from 1e-6 to 0.999999", lambda value: 1e-6 <= value <= 0.999999)
]
_Factor = Annotated[float, number("threshold_factor", "from 1e-6 to 1e6", lambda value: 1e-6 <= value <= 1e6)]
_Threshold = Annotated[float, number("A threshold", "from 1e-100 to 1e100", lambda value: 1e-100 <= value <= 1e100)]
_Points = Annotated[int, Field(ge=100, le=1_000_000)]


class Settings(Model):
    """What can be changed without training. `sigma`, `m_d` and `cap` are 0 until a user or the run fills them in."""

    bound: str = "capped"  # the headline
    delta: Delta = 0.05
    sigma: Annotated[float, _or_unset(_sigma), _NULL_IF_UNSET] = 0.0
    m_d: Annotated[int, _or_unset(_m_d), _NULL_IF_UNSET] = 0
    # A multiple of the largest calibration value of any loss, or "paper" for 100.
    cap: Annotated[float | str, _or_unset(_cap, "paper"), _NULL_IF_UNSET] = 0.0
    threshold_rule: Annotated[str, one_of("threshold rule", ("gap", "paper"))] = "gap"
    threshold_factor: _Factor = 1.0
    thresholds: dict[str, _Threshold] = {}  # by hand, in place of the rule
    constants: Annotated[str, one_of("source of constants", ("calibrated", "borrowed"))] = "calibrated"
    physics_share: PhysicsShare = EVEN_SHARE  # of δ, in the pooled bound. The data loss has the rest
    optimised: "Settings | None" = None  # use the posterior trained for these, not the default one
    fresh: bool = False  # freeze the settings and draw a posterior split that nobody has seen

    def __hash__(self) -> int:
        return hash((self.delta, self.sigma, self.m_d, self.cap, self.threshold_factor, self.constants))

    @field_serializer("optimised")
    def _without_nesting(self, optimised: "Settings | None", info: SerializationInfo) -> dict[str, Any] | None:
        if not optimised:
            return None
        return optimised.model_dump(exclude={"optimised", "fresh"}, exclude_defaults=info.exclude_defaults)

    def replace(self, **changes: Any) -> Self:
        return self.checked(self.model_dump() | changes)

    def optimised_for(self, bound: str) -> Self:
        """The same settings, with the posterior that is trained at them to lower this bound."""
        return self.replace(optimised=self.replace(bound=bound, optimised=None, fresh=False))

    @property
    def borrowed(self) -> bool:
        """Whether the data loss takes another loss's constants, so that no label goes on calibration."""
        return self.constants == "borrowed"

    @property
    def identity(self) -> dict[str, Any]:
        """What a posterior's training reads. Fresh splits are seeded from this, so it never changes."""
        names = ("delta", "sigma", "m_d", "cap", "threshold_rule", "threshold_factor", "borrowed")
        found = {name: getattr(self, name) for name in names} | {"thresholds": sorted(self.thresholds.items())}
        if self.physics_share != EVEN_SHARE:  # or one fresh split would serve every share
            found["physics_share"] = self.physics_share
        return found


class Sizes(Model):
    """Points per loss in each split."""

    prior: _Points = 10_000
    calibration: _Points = 20_000
    calibration_labels: _Points = 10_000
    posterior: _Points = 30_000
    test: _Points = 40_000
    probe: _Points = 5_000
    directions: int = Field(default=10, ge=1, le=1_000)


class OwnNetwork(Model):
    """A network that the user brought. The run holds the network itself."""

    key: str  # a hash of its operations and weights, from which its points are seeded
    name: str  # of its class
    weights: int
    noisy_weights: int  # those of its linear layers
    widest: int
    rough: str | None = None  # a term of the equations that jumps, and so has no gradient
    saw: str | None = None  # observations that it was trained on, and that are therefore left out


class Experiment(Model):
    """What takes training to change: the problem, the observations, the network and the sizes of the splits."""

    problem: str = "wave"  # a benchmark's name, or a label for `source`
    source: str | None = None  # a problem file's text
    parameters: dict[str, Annotated[float, number("A parameter", "a finite number", lambda value: True)]] = {}
    observations: str | None = None  # the key of imported rows
    prior_labels: Annotated[float, _prior_labels] = 0.0  # the share of the unreserved labels that the prior trains on
    network: OwnNetwork | None = None  # the prior, in place of one that pacviz trains
    preset: Annotated[str, one_of("preset", PRESET_NAMES)] = "fast"
    seed: Annotated[int, whole_number("seed", 0, 2**32 - 1)] = 0
    width: Annotated[int, whole_number("width", 4, 512)] | None = None
    depth: Annotated[int, whole_number("depth", 1, 6)] | None = None
    steps: Annotated[int, whole_number("steps", 1, 1_000_000)] | None = None
    effort: Annotated[float, number("effort", "from 1 to 100", lambda value: 1 <= value <= 100)] = 1.0
    schedule: Annotated[str, one_of("posterior schedule", ("short", "paper"))] = "short"
    sizes: Sizes = Sizes()
