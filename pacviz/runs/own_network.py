"""Making a run of a network that the user brought."""

from typing import Any

from pacviz.bounds.held_out import HELD_OUT
from pacviz.certificate.records import prior_request
from pacviz.common.errors import InputError
from pacviz.experiments.observations import Observations
from pacviz.experiments.setup import Setup, problem_of
from pacviz.runs.workspace import Workspace
from pacviz.settings import Experiment, Settings


def setup_for(
    workspace: Workspace, experiment: Experiment, rows: Observations | None, module: Any, unseen: bool | None
) -> Setup:
    """The setup for a user's network. A `module` is traced, and becomes the prior of any run with this setup.

    Args:
        module: The user's torch module, or None if the experiment already names one that a run holds.
        unseen: Whether the observations were kept from the network. If they were not, the setup leaves them out.
    """
    if not rows and experiment.observations:  # named by a settings file
        rows = workspace.observations(experiment.observations)
    if rows and unseen is None:
        raise InputError(
            "Say whether these observations were kept from the network, in training and in choosing it: unseen=True "
            "or unseen=False. Those that it saw cannot bound it."
        )
    own = experiment.network
    prior = None
    if module is not None:
        from pacviz.stages.user_network import adopt

        own, prior = adopt(module, problem_of(experiment))
    assert own
    own = own.replace(saw=rows.name if rows and not unseen else None)
    experiment = experiment.replace(network=own)
    setup = workspace.setup(experiment, rows) if rows and unseen else Setup.of(experiment, None)
    if prior:
        workspace.cache.put(prior_request(setup).key, prior)
    return setup


def check_quick(setup: Setup, settings: Settings) -> None:
    """Raises `InputError` unless the network and the settings allow `held_out` to be given alone."""
    if not setup.network.bounded_as_it_is:
        raise InputError("quick is for a network of your own. Give one with network=, or leave quick out.")
    if settings.bound != HELD_OUT.name or settings.fresh or settings.optimised:
        raise InputError(f"quick gives {HELD_OUT.name} alone, so it takes no other headline, optimise or fresh.")
