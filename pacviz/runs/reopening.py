"""From a report back to its run, and to the network that it hands out."""

import json
import math

import safetensors.numpy

from pacviz.bounds.held_out import HELD_OUT
from pacviz.bounds.protocol import Distribution
from pacviz.certificate import choices
from pacviz.certificate.as_json import Report, read_settings
from pacviz.common.errors import InputError, MissingError
from pacviz.common.model import Floats
from pacviz.records.attempt import Attempt
from pacviz.records.portable import portable
from pacviz.records.weights import Prior
from pacviz.runs.importer.results import trainer_of, upgrade_report
from pacviz.runs.workspace import OpenRun, Workspace
from pacviz.settings import Settings
from pacviz.stages.progress import Listener

_SAME_RISK = 1e-3  # measuring one network again on another machine moves only the last digits


def attempts_for(opened: OpenRun, settings: Settings) -> list[Attempt]:
    """The ledger's attempts that a result at these settings must count.

    It raises `InputError` for a fresh split that the ledger does not know. Call it before measuring, or that split
    would show the reserve.
    """
    choices.check(opened.setup, settings)
    if opened.keeps_rows_unseen and not settings.fresh:
        raise MissingError("This run keeps its rows unseen for a certificate.")
    split_seed = choices.posterior_for(opened.records, settings).split_seed if settings.fresh else ""
    return opened.workspace.ledger.behind(opened.setup, split_seed)


def _certified_weights(opened: OpenRun, settings: Settings) -> Distribution:
    attempts_for(opened, settings)  # refuses a fresh split that is not in the ledger
    if not (settings.fresh or opened.setup.learns_unknowns):  # so that no default σ need be measured
        return Distribution(noisy=False)
    return HELD_OUT.distribution(choices.posterior_for(opened.records, settings))


def allow_measuring(opened: OpenRun, listener: Listener) -> None:
    """Lets the run compute whatever is missing, except its prior. Raises `InputError` if that is missing."""
    if opened.keeps_rows_unseen or not opened.has_prior():
        raise InputError(f"{opened.run.name} has not finished training. Finish it with certify --run.")
    opened.executor.allow("auto", listener)


def _made_report(opened: OpenRun, settings: Settings, report: Report) -> bool:
    """The same settings can train another network, as on another machine. Its test risk tells them apart."""
    match report:
        case {"network": dict()}:  # known by the hash of its weights
            return True
        case {"bounds": {HELD_OUT.name: {"uncapped_test_risk": float(reported)}}}:
            m_d = choices.resolve(opened.records, settings).m_d
            test = opened.records.noiseless(_certified_weights(opened, settings), m_d).measurement.test
            return math.isclose(sum(each.histogram.mean() for each in test.values()), reported, rel_tol=_SAME_RISK)
    return True


def reopen(workspace: Workspace, report: Report, listener: Listener) -> tuple[OpenRun, Settings]:
    """The run that made a report, ready to measure what it lacks, and the report's settings.

    The run is found by its contents, since it may have been renamed and its name given to another.
    """
    experiment, settings = read_settings(upgrade_report(report))
    setup = workspace.setup(experiment)
    keys = {workspace.draft(setup, each).run.key for each in (settings, settings.replace(optimised=None))}
    runs = [run for run in workspace.library.everything() if run.key in keys or run.experiment == experiment]
    by_its_trainer = [run for run in runs if trainer_of(report) in (run.recipe.trainer, None)]
    for run in sorted(by_its_trainer, key=lambda run: run.name != report.get("run")):
        opened = workspace.open(run.id)
        allow_measuring(opened, listener)
        if _made_report(opened, settings, report):
            return opened, settings
    cause = "No run here has these settings"
    if runs:
        cause = "The run that is here has the same settings and another network"
    raise InputError(
        f"{cause}. Bring this report's run with `pacviz runs import`, or make a new report with "
        "pacviz.certify(settings=report)."
    )


def solution_for(opened: OpenRun, settings: Settings) -> tuple[Prior, dict[str, float]]:
    """The network that is handed out, and its values of any unknowns."""
    return opened.records.solution(_certified_weights(opened, settings))


def network_file(opened: OpenRun, settings: Settings) -> bytes:
    """The network as a safetensors file. Its tensors are named as in `state_dict`, and its header holds JSON."""
    if opened.setup.network.why_not_portable:
        raise InputError(opened.setup.network.why_not_portable)
    problem = opened.setup.problem
    solution, coefficients = solution_for(opened, settings)
    network = portable(solution, problem, coefficients)
    tensors: dict[str, Floats] = {}
    for index, (weight, bias) in enumerate(network.layers):
        tensors |= {f"layers.{index}.weight": weight, f"layers.{index}.bias": bias}
    sizes = [len(problem.coordinates), *(len(bias) for _, bias in network.layers)]
    header = {
        "architecture": {"sizes": sizes, "activation": network.activation},
        "scaling": network.scaling,
        "problem": {
            "title": problem.title,
            "coordinates": problem.coordinates,
            "fields": problem.fields,
            "parameters": {name: value for name, value in problem.parameters.items() if name not in coefficients},
            "coefficients": coefficients,
            "source": problem.source,
        },
    }
    return safetensors.numpy.save(tensors, {name: json.dumps(entry) for name, entry in header.items()})
