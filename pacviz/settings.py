"""What a user chooses: an `Experiment` needs training to change, and `Settings` are applied afterwards."""

from typing import Annotated, NamedTuple

from pydantic import BeforeValidator

from pacviz.common.checks import number, one_of, whole_number
from pacviz.common.model import Model
from pacviz.presets import PRESETS, Sizes


class BoundName(NamedTuple):
    label: str
    in_paper: str | None
    about: str


BOUNDS = {
    "capped": BoundName("Capped", None, "No estimated constant, and Monte Carlo error is inside δ."),
    "sharp_sobolev": BoundName("Sharp Sobolev", None, "Sobolev without the ln M term, for any sample sizes."),
    "sobolev": BoundName("Sobolev", "Ours-Sob.", "All losses at once. It pays KL and ln(1/δ)."),
    "poincare": BoundName("Poincaré", "Ours-Poi.", "All losses at once, from variances. It pays exp(KL) and 1/δ."),
    "poincare_weighted": BoundName("Weighted Poincaré", "Ours-Poi.S", "Poincaré, with losses weighted by size."),
    "union_sobolev": BoundName("Union Sobolev", "U-Sob.", "One Sobolev bound per loss, each at δ/N."),
    "union_poincare": BoundName("Union Poincaré", "U-Poi.", "One Poincaré bound per loss, each at δ/N."),
    "pooled_sobolev": BoundName("Pooled Sobolev", "App. B.6", "The physics jointly and the data alone, at δ/2 each."),
}
PAPER_CAP = 100.0
M_D_STEPS = (2, 3, 5, 10, 20, 30, 50, 100, 200, 300, 500, 1_000, 2_000, 3_000, 5_000, 10_000, 20_000, 30_000)
DELTA_STEPS = (1e-6, 1e-5, 1e-4, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5)
FACTOR_STEPS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0, 1000.0)
CAP_STEPS = (0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0)


_cap = number("cap", 'a multiple from 1e-6 to 1e6, or "paper"', lambda value: 1e-6 <= value <= 1e6)
Delta = Annotated[float, number("delta (δ)", "strictly between 0 and 1", lambda value: 1e-300 < value < 1)]
Sigma = Annotated[float, number("sigma (σ)", "above 0: from 1e-12 to 1", lambda value: 1e-12 <= value <= 1)]
Count = Annotated[int, number("m_d", "a whole number, at least 2", lambda value: value >= 2, whole=True)]
Cap = Annotated[float | str, BeforeValidator(lambda value: value if value == "paper" else _cap.func(value))]
Factor = Annotated[float, number("threshold_factor", "from 1e-6 to 1e6", lambda value: 1e-6 <= value <= 1e6)]
Threshold = Annotated[float, number("A threshold", "from 1e-100 to 1e100", lambda value: 1e-100 <= value <= 1e100)]
Parameter = Annotated[float, number("A parameter", "a finite number", lambda value: True)]
Bound = Annotated[str, one_of("bound", BOUNDS)]


class Tuning(Model):
    """The knobs of a bound. None stands for the run's default."""

    bound: Bound = "capped"
    delta: Delta = 0.05
    sigma: Sigma | None = None
    m_d: Count | None = None
    cap: Cap | None = None  # a multiple of each loss's largest calibration value, or "paper" for 100
    threshold_rule: Annotated[str, one_of("threshold rule", ("gap", "paper"))] = "gap"
    threshold_factor: Factor = 1.0
    thresholds: dict[str, Threshold] = {}  # by hand, in place of the rule
    constants: Annotated[str, one_of("source of constants", ("calibrated", "borrowed"))] = "calibrated"


class Settings(Tuning):
    optimised: Tuning | None = None  # use the posterior trained for these knobs, not the default one
    fresh: bool = False  # freeze the settings and draw a posterior split that nobody has seen

    @property
    def tuning(self) -> Tuning:
        return Tuning.model_construct(**{name: getattr(self, name) for name in Tuning.model_fields})


class Experiment(Model):
    problem: str = "wave"  # a benchmark's name, or a label for `source`
    source: str | None = None  # a problem file's text
    parameters: dict[str, Parameter] = {}
    observations: str | None = None  # the key of imported rows in the store
    preset: Annotated[str, one_of("preset", PRESETS)] = "fast"
    seed: Annotated[int, whole_number("seed", 0, 2**32 - 1)] = 0
    width: Annotated[int, whole_number("width", 4, 512)] | None = None
    depth: Annotated[int, whole_number("depth", 1, 6)] | None = None
    steps: Annotated[int, whole_number("steps", 1, 1_000_000)] | None = None
    schedule: Annotated[str, one_of("posterior schedule", ("short", "paper"))] = "short"
    sizes: Sizes = Sizes()
