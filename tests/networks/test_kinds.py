"""Every kind of network and activation has its rules, and stored ones keep their names."""

import zipfile
from typing import get_args

import pytest

from pacviz.certificate.records import prior_request
from pacviz.experiments.architectures import Architecture, Traced
from pacviz.networks.jets import ACTIVATIONS
from pacviz.networks.kinds import NETWORKS
from pacviz.networks.perceptron import PerceptronNetwork
from pacviz.problems.problem import Activation
from pacviz.records.weights import Checkpoint, Curve
from pacviz.runs.startup import open_workspace
from tests.conftest import ROOT
from tests.networks.small import PROBLEM, SCALING, build


def test_each_architecture_and_activation_has_an_entry_and_no_other_passes_for_one():
    assert NETWORKS.keys() == set(get_args(Architecture))
    assert ACTIVATIONS.keys() == set(get_args(Activation))
    network = build()[0]
    third = network.architecture.model_copy(update={"activation": "gelu"})
    with pytest.raises(KeyError, match="gelu"):
        PerceptronNetwork(third, PROBLEM, SCALING, network.device)


def test_a_stored_run_of_a_users_module_has_no_optimiser_and_keeps_its_key_and_checksum(cache):
    with zipfile.ZipFile(ROOT / "tests" / "compatibility" / "format2" / "store.zip") as archive:
        archive.extractall(cache)
    workspace = open_workspace()
    run = next(run for run in workspace.library.own() if run.experiment.network)
    opened = workspace.open(run.id)
    assert isinstance(run.recipe.network, Traced) and run.recipe.optimiser is None
    assert opened.setup.network.recipe(opened.setup.problem) == run.recipe
    assert prior_request(opened.setup).key == run.prior_key
    prior = opened.records.prior
    assert prior.replace().identity == prior.identity  # computed anew, and as it was stored


def test_a_checkpoint_with_the_older_names_still_resumes():
    start = {"start": 0, "step": 10, "state": {}, "curve": Curve()}
    checkpoint = Checkpoint.checked(start | {"rivals": [start | {"start": 3}], "heat": 2})
    assert (checkpoint.others[0].start, checkpoint.eliminations) == (3, 2)
