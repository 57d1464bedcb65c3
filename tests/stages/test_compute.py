"""What holds for every stage."""

import contextlib

import pytest
import torch
from torch.overrides import TorchFunctionMode

from pacviz.certificate import accuracy, build, choices
from pacviz.experiments.splits import Split
from pacviz.stages import compute, device_choice
from tests.conftest import TINY, computing
from tests.helpers import BASE, SIGMA, observed

pytestmark = pytest.mark.trains
FACTORIES = "tensor as_tensor asarray empty zeros ones full eye arange linspace rand randn randint randperm"
FOUR_UNKNOWNS = """
solution = "1 + t + t^2 + t^3"
domain = { t = [0, 1] }
unknowns = { a = [0, 2], b = [0, 2], c = [0, 2], k = [0, 2] }
equations = { p = "u_t = b + 2*c*t + 3*k*t^2", start = "u(0) = a" }
"""


def run_every_stage(monkeypatch, around, experiment=TINY):
    """Each within `around(name)`."""
    ran = set()
    for kind, stage in compute.STAGES.items():

        def watched(request, context, stage=stage):
            ran.add(type(request))
            with around(type(request).__name__):
                return stage(request, context)

        monkeypatch.setitem(compute.STAGES, kind, watched)
    records = computing(experiment).records
    build.certify(records, BASE)
    posterior = choices.default_posterior(records, 300)
    records.maps(posterior), records.spread(posterior, SIGMA), records.outcome(posterior), records.baseline(15)
    records.further_probes(SIGMA, 2)
    accuracy.accuracy_of(records, posterior, compute=True, prove=True)
    records.fetch(accuracy.companion_request(records.setup.of(experiment.replace(seed=1))))
    family = computing(experiment.replace(problem="growth"), observed(20)).records
    family.measurement(choices.default_posterior(family, 5), SIGMA, 5), family.misfits, family.fan(5)
    _ = computing(experiment.replace(source=FOUR_UNKNOWNS)).records.prior
    assert ran == compute.STAGES.keys() - ({compute.requests.ChooseSigma} if records.setup.recipe.sigma else set())


def test_each_stage_sees_only_its_own_splits(monkeypatch):
    seen, active, places = {}, ["no stage"], Split.places

    def spy(self, loss):
        seen.setdefault(active[-1], set()).add(self.name + (" labels" if loss == "d" else ""))
        return places(self, loss)

    @contextlib.contextmanager
    def within(name):
        active.append(name)
        yield
        active.pop()

    monkeypatch.setattr(Split, "places", spy)
    run_every_stage(monkeypatch, within)
    calibration, posterior, test = ({name, f"{name} labels"} for name in ("calibration", "posterior", "test"))
    assert seen == {
        "TrainPrior": {"prior"},
        "TrainCompanion": {"prior"},
        "TrainAtNode": {"prior", "posterior labels"},
        "TrainAtValues": {"prior"},
        "ChooseSigma": {"calibration"},
        "Calibrate": calibration,
        "Probe": calibration,
        "ProbeFurther": calibration,
        "Recheck": calibration,
        "Compare": {"posterior labels"},
        "DrawFan": {"posterior labels"},
        "FitCoefficients": {"posterior labels"},
        "EstimateUnknowns": {"posterior labels"},  # below the largest m_d
        "TrainPosterior": posterior,
        "Measure": posterior | test,
        "MeasureNoiseless": calibration | posterior | test,
        "MeasureConstant": test,
        "Tabulate": posterior | test,
        "TrainBaseline": {"prior"} | posterior | test,
    }


class OnlyOn(TorchFunctionMode):
    def __init__(self, device):
        super().__init__()
        self.device, self.factories = device, {getattr(torch, name) for name in FACTORIES.split()}

    def __torch_function__(self, function, types, arguments=(), options=None):
        if function in self.factories:
            assert (options or {}).get("device") == self.device, f"torch.{function.__name__} ignores the chosen device"
        return function(*arguments, **(options or {}))


@pytest.mark.parametrize("preset", ["fast", "paper"])
def test_every_tensor_is_made_on_the_chosen_device(preset, monkeypatch):
    """cpu:1 computes as the CPU does, but equals neither a missing device nor a "cpu" written into the code."""
    device = torch.device("cpu:1")
    monkeypatch.setattr(device_choice, "choose_device", lambda _: device)
    monkeypatch.setattr(torch, "from_numpy", None)  # it takes no device
    on_the_cpu = ("EncloseResiduals", "EstimateError", "ProveError")

    def around(name):
        return OnlyOn(torch.device("cpu") if name in on_the_cpu else device)

    run_every_stage(monkeypatch, around, TINY.replace(preset=preset))
