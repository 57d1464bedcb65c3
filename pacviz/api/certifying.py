"""`pacviz.certify`, which the command of the same name calls."""

from collections.abc import Callable, Mapping
from typing import Any

from pacviz.api.arguments import FileName, observed, problem_values, settings_values
from pacviz.api.progress import showing
from pacviz.certificate.as_json import read_settings
from pacviz.certificate.choices import check_bounds
from pacviz.common.checks import plain, require
from pacviz.common.errors import InputError
from pacviz.common.log import log
from pacviz.experiments.recipes import TRAINER
from pacviz.experiments.setup import problem_of
from pacviz.problems.observations import Choices
from pacviz.runs import own_network, tasks
from pacviz.runs.importer.results import upgrade_report
from pacviz.runs.startup import open_workspace
from pacviz.runs.workspace import OpenRun
from pacviz.settings import Experiment
from pacviz.stages.progress import Listener


def _announce(notice: str) -> bool:
    log.warning(notice)
    return True


def _check_unchanged(stored: Experiment, asked: Experiment, run: str) -> None:
    for name in Experiment.model_fields:
        if getattr(asked, name) != getattr(stored, name):
            # Naming the problem alone would train another network in place of the user's.
            advice = (
                "Give your network again, in Python: pacviz.certify(problem, network=module)"
                if stored.network
                else f"To train with others, name the problem, not {run}"
            )
            raise InputError(f"A stored run's {name} {'are' if name.endswith('s') else 'is'} fixed. {advice}.")


def _note_on_trainer(values: Mapping[str, Any], opened: OpenRun) -> list[str]:
    """For settings that pacviz wrote, which have a format. The first trainer's do not name it."""
    trainer = opened.setup.recipe.trainer
    if "format" not in values or trainer is None or values.get("trainer", 1) in (trainer, None):
        return []
    origin = "was trained anew" if trainer == TRAINER else "is an older one"
    return [
        "These settings come from another version of the trainer, and no run here holds their network. The one "
        f"that is bounded {origin}, so the figures differ. For the same ones, import the run that made them."
    ]


def certify(
    problem: FileName | Mapping[str, Any] | None = None,
    *,
    run: str | None = None,
    network: Any = None,
    unseen: bool | None = None,
    quick: bool = False,
    preset: str | None = None,
    seed: int | None = None,
    effort: float | None = None,
    delta: float | None = None,
    sigma: float | None = None,
    m_d: int | None = None,
    parameters: Mapping[str, float] | None = None,
    observations: Any = None,
    columns: str | Mapping[str, str] | None = None,
    orientation: str | None = None,
    drop_bad_rows: bool = False,
    prior_labels: float | None = None,
    optimise: str | None = None,
    fresh: bool | None = None,
    device: str = "auto",
    settings: FileName | Mapping[str, Any] | None = None,
    progress: Listener | bool | None = None,
    confirm: tasks.Confirm | None = None,
) -> dict[str, Any]:
    """Train what is missing, keep it as a run, and return what `pacviz certify --json` prints.

    `problem` is a benchmark's name, a .toml file, TOML text or a mapping, and `run` the name of a stored run in its
    place. `observations` is a file, a DataFrame, a mapping of arrays, one array whose columns are the coordinates and
    then the fields, or those as a pair of arrays. `settings` is a JSON file or a mapping, such as an earlier result,
    and the other arguments override it. `progress` is False for no bar, or a function to call in its place. Before
    `fresh` spends the observations' reserve, `confirm` is given a notice and may return False; without it, the notice
    is logged. `effort` trains for about so many times as long.

    `network` is a trained `torch.nn.Module` to bound, in place of one that pacviz trains. With observations, `unseen`
    must say whether they were kept from it. `quick` gives its `held_out` bound alone.

    Bad input raises `pacviz.InputError`.
    """
    require("run", run, str | None, "the name of a run")
    require("optimise", optimise, str | None, "the name of a bound")
    require("columns", columns, str | Mapping | None, 'text such as "x=pos,t=time", or a mapping')
    require("confirm", confirm, Callable | None, "a function of the notice")
    for name, switch in {"fresh": fresh, "drop_bad_rows": drop_bad_rows, "unseen": unseen, "quick": quick}.items():
        require(name, plain(switch), bool | None, "True or False")
    bars, values = showing(progress), upgrade_report(settings_values(settings, parameters))
    given = {"preset": preset, "seed": seed, "delta": delta, "sigma": sigma, "m_d": m_d, "fresh": fresh}
    given |= {"prior_labels": prior_labels, "effort": effort}
    values |= {name: plain(value) for name, value in given.items() if value is not None}
    workspace = open_workspace()
    stored = workspace.open(workspace.library.named(run).id) if run is not None else None
    if stored:
        if any(each is not None for each in (problem, observations, network)):
            raise InputError("A stored run has its own problem, network and observations. Give the run or those.")
        # A certification that was interrupted is finished, since its reserve is spent already.
        unfinished = workspace.unfinished(stored.run) if values.get("fresh") else []
        start = unfinished[0] if unfinished else stored.run.settings
        values = stored.run.experiment.model_dump() | start.model_dump() | values
    elif problem is not None:
        values |= problem_values(problem)
    elif not {"problem", "source"} & values.keys():
        raise InputError("Name a problem: a benchmark such as growth or wave, or a .toml file. Or name a stored run.")
    experiment, chosen = read_settings(values)
    if optimise is not None:
        check_bounds(chosen := chosen.optimised_for(optimise))
    reading = {"columns": plain(columns), "orientation": orientation, "drop_bad_rows": bool(drop_bad_rows)}
    choices, rows = Choices.checked(reading), None
    if observations is not None:
        rows = observed(observations, choices, problem_of(experiment))
    elif any(reading.values()):
        raise InputError("columns, orientation and drop_bad_rows describe an observations file, and none was given.")
    if stored:
        _check_unchanged(stored.run.experiment, experiment, stored.run.name)
    if network is not None or (experiment.network and rows):
        setup = own_network.setup_for(workspace, experiment, rows, network, plain(unseen))
    elif unseen is not None:
        raise InputError("unseen says whether a network of your own saw the observations. Give both, or leave it out.")
    else:
        setup = stored.setup if stored else workspace.setup(experiment, rows)
    if "bound" not in values:
        chosen = chosen.replace(bound=setup.default_settings.bound)
    if quick:
        own_network.check_quick(setup, chosen)
    opened = stored or workspace.find(setup, chosen, values.get("run"))
    retrained = _note_on_trainer(values, opened)
    for note in retrained:
        log.warning("Note: %s", note)

    def ask(notice: str) -> bool:
        bars.hide()
        return (confirm or _announce)(notice)

    with bars:
        report = tasks.certify(opened, chosen, str(device), bars, ask, bool(quick))
    return report | {"warnings": [*report["warnings"], *retrained]}
