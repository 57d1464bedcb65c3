"""Each stage's inputs. A stage is given its request and nothing else, and the request's fields are its key.

So a new setting orphans no record, and a constant that shapes a record is a field here, where it cannot be forgotten.
The names of the fields are in stored keys, and so is each class's name unless it sets `stored_name`.
"""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, ClassVar, Generic, TypeVar, dataclass_transform, get_args

from pacviz.bounds.catoni import SHARE_MENU
from pacviz.bounds.protocol import Objective
from pacviz.bounds.rates import SCARCE
from pacviz.common.keys import make_key
from pacviz.common.record import Record
from pacviz.experiments.architectures import Architecture, Perceptron
from pacviz.experiments.coefficients import Coefficients
from pacviz.experiments.observations import Observations
from pacviz.experiments.recipes import Adam, GaussNewton, Schedule
from pacviz.experiments.splits import Split
from pacviz.problems.problem import Problem
from pacviz.records import statistics
from pacviz.records.estimation import Estimation
from pacviz.records.fit import Fit
from pacviz.records.misfit import Misfits
from pacviz.records.recheck import RecheckedProbes
from pacviz.records.solution_samples import Fan
from pacviz.records.statistics import Calibration, Grids, Measurement, Probes
from pacviz.records.weights import Posterior, Prior
from pacviz.settings import Settings

R = TypeVar("R", bound=Record)

BINS_PER_OCTAVE = 4
GRIDS = Grids(
    caps=(-18, -14, -11, -8, -6, -4, -3, -2, -1.5, -1, -0.5, 0),
    clips=tuple(step / 2 for step in range(-63, 1)),
    rates=tuple((2 * step - 5) / 5 for step in range(16)),
)


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
@dataclass(frozen=True)
class Request(Generic[R]):
    """All that one stage may read. Each subclass is a frozen dataclass, and names in brackets the record it `makes`."""

    makes: ClassVar[type[Any]]
    version: ClassVar[int] = 1  # raise it when the stage's code gives other results
    stored_name: ClassVar[str] = ""  # in keys, where that is not the class's name in lower case

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        dataclass(frozen=True)(cls)
        (cls.makes,) = get_args(cls.__orig_bases__[0])  # type: ignore[attr-defined]

    @cached_property
    def key(self) -> str:
        """A hash of the fields, under which the record is cached."""
        inputs = {}
        for each in fields(self):
            value = getattr(self, each.name)
            left_unset = each.default is None and value is None  # so that adding such a field orphans no record
            if each.compare and not left_unset:
                inputs[each.name] = value
        return make_key(self.stored_name or type(self).__name__.lower(), self.version, inputs)

    @property
    def identity(self) -> str:
        """What stands for this request in the key of another that holds it."""
        return self.key

    @property
    def slot(self) -> str:
        """The record's name inside a run's file."""
        return self.key

    @property
    def predecessor(self) -> "Request[R] | None":
        """What an earlier release asked for in its place. A run that holds that answer keeps it, and its numbers."""
        return None


class PriorRequest(Request[Prior]):
    """A request for a run's prior."""

    @property
    def slot(self) -> str:
        """A fixed name, so that a run keeps its prior whatever happens to the trainer."""
        return "prior"


class TrainPrior(PriorRequest):
    """A perceptron, trained on the prior split."""

    problem: Problem
    hints: dict[str, Any] | None  # the problem's, as far as the optimiser reads them
    network: Perceptron
    optimiser: GaussNewton | Adam
    points: Split


class TrainAtNode(TrainPrior):
    """For more unknowns than a family takes: a perceptron for one node of a grid, which the `sample` chooses.

    Given its node, it is trained on the equations alone. So the bounds pay the logarithm of the number of nodes.
    """

    sample: Split
    nodes: int  # along each range
    start: TrainPrior  # a network to fit the unknowns with, where no classical solver can


class TrainAtValues(TrainPrior):
    """A perceptron for the equations with these values of the unknowns. It is no run's prior, and is never bounded."""

    values: tuple[float, ...]

    @property
    def slot(self) -> str:
        return self.key


class SuppliedPrior(PriorRequest):
    """A prior that no stage can make. Whoever supplies it puts it in the cache under this key."""

    problem: Problem
    network: Architecture
    points: Split  # whose seed comes from the network's weights

    @cached_property
    def key(self) -> str:
        """Stored runs share their records by this key, so it keeps the spelling that they have."""
        unused = {"kind": "gauss-newton", "steps": 600, "interior": 500, "edge": 64, "tolerance": 1e-12}
        inputs = {"problem": self.problem, "network": self.network, "points": self.points}
        return make_key("trainprior", 1, inputs | {"hints": self.problem.hints_spelling, "optimiser": unused})


class TrainBaseline(Request[statistics.Baseline]):
    """A network trained on the prior and posterior splits, labels included, and tested under noise σ."""

    like: TrainPrior
    steps: int
    sample: Split
    test: Split
    sigma: float


class OnPrior(Request[R]):
    """A request about a network that is already trained."""

    problem: Problem
    prior: Prior

    @property
    def family(self) -> bool:
        """Whether the network takes the unknowns as inputs."""
        return self.prior.network.inputs > len(self.problem.coordinates)


class ChooseSigma(OnPrior[statistics.DefaultSigma]):
    """The default σ: the largest of the `ladder` at which noise raises the physics risk only a little."""

    points: Split
    ladder: list[float]
    most_risk: float = 2  # as a multiple of the noiseless risk


class MeasureConstant(OnPrior[statistics.ConstantRisk]):
    """The test risk of a network whose fields are constant, against which a bound is judged."""

    test: Split


class OnLadder(OnPrior[R]):
    """A request at one σ, whose answer may be interpolated from others if it is asked for `roughly`."""

    roughly: bool | None = field(default=None, kw_only=True)

    @property
    def predecessor(self) -> Request[R] | None:
        return replace(self, roughly=None) if self.roughly else None


class Calibrate(OnLadder[Calibration]):
    """Each loss and its gradient under the prior at one σ, on the calibration split."""

    points: Split
    sigma: float
    bins_per_octave: int = BINS_PER_OCTAVE
    octaves: int = 14  # losses this far below the mean share one bin


class Probe(OnLadder[Probes]):
    """Networks at the distance σ√n from the prior, in so many `directions`, on `count` calibration points."""

    points: Split
    sigma: float
    count: int
    directions: int
    grids: Grids = GRIDS


class ProbeFurther(OnPrior[statistics.Steepest]):
    """As `Probe`, in other directions, and for the picture of the gradients alone."""

    points: Split
    sigma: float
    count: int
    directions: int


class Recheck(OnPrior[RecheckedProbes]):
    """Probes in new directions and on new points: around the prior, or around the posterior and at its centre."""

    version = 2
    posterior: Posterior | None
    points: Split
    sigma: float
    count: int  # of the points that `Probe` took from the start of the split
    directions: int = 3
    grids: Grids = GRIDS

    @property
    def predecessor(self) -> Request[RecheckedProbes] | None:
        return _RecheckOnProbedPoints(**{each.name: getattr(self, each.name) for each in fields(self)})


class _RecheckOnProbedPoints(Recheck):
    """Only stored runs answer this. No stage does."""

    stored_name = "recheck"
    version = 1


class FitCoefficients(OnPrior[Fit]):
    """The posterior ρ over unknown coefficients, for a family.

    Any ρ is valid, so it is fitted without noise and at one δ, and neither slider changes it.
    """

    sample: Split
    delta: float = 0.05
    shares: tuple[float, ...] = SHARE_MENU
    # For one, two and three unknowns: the fewest nodes along each, and the factor on √m that may give more.
    grids: tuple[tuple[int, int], ...] = ((96, 16), (48, 12), (16, 6))
    evaluations: int = 1_000_000  # nodes times observations
    most_nodes: int = 8_192
    negligible: float = 1e-4  # of the best node's weight


class EstimateUnknowns(OnPrior[Estimation]):
    """The unknowns' estimate and intervals. It may read calibration and test rows, so no bound may depend on it."""

    rows: Observations | Split
    is_open: bool  # whether conditions may be missing, so that the labels must stand in for them
    pool: Split | None = None  # whose places the line that is drawn may pass through, so that m_d does not move it


class Compare(OnPrior[Misfits]):
    """How the observations differ from the prior's solution."""

    version = 2
    sample: Split


class TrainPosterior(OnPrior[Posterior]):
    """The posterior that lowers one bound.

    Any posterior is valid, and the statistics only guide it. So they are not in the key, and new ones retrain nothing.
    """

    objective_name: str
    settings: Settings
    schedule: Schedule
    sample: Split
    calibrated_on: tuple[Split, int, int]  # with the probes' points and directions
    objective: Objective = field(compare=False)
    calibration: Calibration = field(compare=False)
    probes: tuple[Probes, ...] = field(compare=False)
    at_prior: Measurement = field(compare=False)
    fit: Fit | None = None


class Measure(OnPrior[Measurement]):
    """The losses under the prior, or under a posterior, on the posterior split (`sample`) and the test split."""

    posterior: Posterior | None
    sample: Split
    test: Split
    sigma: float
    prefixes: tuple[int, ...]  # the values of m_d
    draws: str  # names the weight draws
    bins_per_octave: int = BINS_PER_OCTAVE
    octaves: int = 8
    repeated_points: int = 2_000  # these get a second draw, from which the Monte Carlo error is estimated
    scarce_draws: int = 1_000  # observation j gets this many draws over j, so that every short prefix is well averaged
    averaged_below: int = SCARCE


class MeasureNoiseless(Request[statistics.Noiseless]):
    """A calibration and a measurement, both at σ = 0."""

    calibration: Calibrate
    measurement: Measure


class DrawMaps(OnPrior[statistics.Maps]):
    """The centre network's fields, errors and residuals on a grid."""

    posterior: Posterior | None
    sigma: float  # at which the posterior was trained
    solution: str | None
    shape: tuple[int, ...]
    coefficients: Coefficients | None = None


class DrawSpread(OnPrior[statistics.Spread]):
    """How much the fields vary over draws of the weights, on a grid."""

    posterior: Posterior | None
    sigma: float
    seed: int
    shape: tuple[int, ...]
    coefficients: Coefficients | None = None
    draws: int = 48


class DrawFan(OnPrior[Fan]):
    """Solutions for values of the unknowns that are drawn from their prior and from their posterior.

    They are drawn along the line, through one of the `pool`'s places, on which the unknowns move a measured field most.
    """

    pool: Split
    sample: Split
    posterior: Coefficients
    curves: int = 24
    steps: int = 49
    nearest: float = 0.25  # observations are shown if they lie as near the line as this share of the pool does
    most_dots: int = 200


class Tabulate(Request[statistics.Outcome]):
    """A posterior that is trained and then measured `like` the prior, of which only the figures are kept."""

    training: TrainPosterior
    like: Measure
