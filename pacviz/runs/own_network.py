"""Making a run of a network that the user brought."""

from typing import Any

from pacviz.certificate.records import prior_request
from pacviz.common.errors import InputError, shorten
from pacviz.experiments.setup import Setup, problem_of
from pacviz.experiments.splits import Observations
from pacviz.runs.workspace import Workspace
from pacviz.settings import Experiment


def setup_for(
    workspace: Workspace, experiment: Experiment, rows: Observations | None, module: Any, unseen: Any
) -> Setup:
    """The module becomes the prior of whatever run is opened with this setup."""
    from pacviz.stages.adopting import adopt

    if not rows and experiment.observations:  # named by a settings file
        rows = workspace.setup(experiment.replace(network=None)).observations
    if rows and not isinstance(unseen, bool):
        raise InputError(
            "Say whether these observations were kept from the network, in training and in choosing it: unseen=True "
            f"or unseen=False{'' if unseen is None else f', not {shorten(unseen)}'}. Those that it saw cannot bound it."
        )
    own, prior = adopt(module, problem_of(experiment))
    if rows and not unseen:
        own, rows = own.replace(saw=rows.name), None
    setup = Setup.of(experiment.replace(network=own), rows)
    workspace.cache.put(prior_request(setup).key, prior)
    return setup
