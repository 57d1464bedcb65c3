"""`pacviz.certify`, which the command of the same name calls."""

from collections.abc import Callable, Mapping
from typing import Any

from pacviz.api.arguments import FileName, observed, problem_values, reading_choices, settings_values
from pacviz.api.exporting import check_target, write_export
from pacviz.api.progress import showing
from pacviz.certificate.as_json import read_settings
from pacviz.certificate.choices import check_bounds
from pacviz.certificate.records import prior_request
from pacviz.common.checks import plain, require
from pacviz.common.errors import DeclinedError, InputError
from pacviz.common.log import log
from pacviz.experiments.network_kinds import network_kind
from pacviz.experiments.observations import Observations
from pacviz.experiments.recipes import TRAINER
from pacviz.experiments.setup import Setup, problem_of
from pacviz.runs import tasks
from pacviz.runs.importer.results import trainer_of, upgrade_report
from pacviz.runs.startup import open_workspace
from pacviz.runs.workspace import OpenRun, Workspace
from pacviz.settings import Experiment
from pacviz.stages.progress import Listener


def _starting_values(workspace: Workspace, stored: OpenRun, fresh: bool) -> dict[str, Any]:
    """A stored run's settings. An interrupted certification comes first, since its reserve is spent already."""
    unfinished = workspace.unfinished(stored.run) if fresh else []
    settings = unfinished[0] if unfinished else stored.run.settings
    return stored.run.experiment.model_dump() | settings.model_dump()


def _check_unchanged(stored: Experiment, asked: Experiment, run: str) -> None:
    for name in Experiment.model_fields:
        if getattr(asked, name) != getattr(stored, name):
            # Naming the problem alone would train another network in place of the user's.
            advice = (
                "Give your network again, in Python: pacviz.certify(problem, network=module)"
                if not network_kind(stored).trainable
                else f"To train with others, name the problem, not {run}"
            )
            raise InputError(f"A stored run's {name} {'are' if name.endswith('s') else 'is'} fixed. {advice}.")


def _own_network_setup(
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


def _note_on_trainer(reported: object, opened: OpenRun) -> list[str]:
    """A warning if a report's network is not here, so that today's trainer makes another."""
    if None in (reported, opened.setup.recipe.trainer) or reported == opened.setup.recipe.trainer:
        return []
    return [
        "These settings come from another version of the trainer, and no run here holds their network. The one "
        "that is bounded was trained anew, so the figures differ. For the same ones, import the run that made them."
    ]


def _point_to_earlier_runs(opened: OpenRun) -> None:
    for run in opened.workspace.library.own():
        if run.key == opened.run.key and run.recipe.trainer != opened.run.recipe.trainer == TRAINER:
            log.warning("Note: This is today's trainer. An earlier one's network opens with --run %s.", run.name)


def certify(
    problem: FileName | Mapping[str, Any] | None = None,
    *,
    run: str | None = None,
    network: Any = None,
    unseen: bool | None = None,
    quick: bool = False,
    prove: bool = False,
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
    export: FileName | None = None,
    overwrite: bool = False,
    progress: Listener | bool | None = None,
    confirm: tasks.Confirm | None = None,
) -> dict[str, Any]:
    """Train what is missing, keep it as a run, and return its bounds.

    Example:
        >>> report = pacviz.certify("reaction", delta=0.01)
        >>> report["bounds"]["capped"]["value"]

    Args:
        problem: A benchmark's name, a .toml file, that file's text, or a mapping with the same entries. In a
            mapping, a `table` under `functions` may also be a DataFrame or a mapping of arrays.
        run: The name of a stored run, in place of a problem. Its own settings are the defaults.
        network: A trained `torch.nn.Module` to bound, in place of one that pacviz trains.
        unseen: With `network` and `observations`: whether those played no part in training or choosing it.
        quick: With `network`: give only the `held_out` bound, which needs no weight noise, and no estimate of the
            solution's error.
        prove: Also do the proofs that take longer: a bound on the solution's error, and the residuals in three or more
            coordinates.
        preset: "fast", the default, for a small network; or "paper" for the paper's.
        seed: Seeds the points, the starting weights and the noise. The default is 0.
        effort: Train for about this many times as long, from 1 to 100.
        delta: The chance δ that a bound fails. The default is 0.05.
        sigma: The standard deviation σ of the weight noise. By default it is calibrated.
        m_d: How many observations the bound uses. By default all, but 100 on growth and drift.
        parameters: Values that override the problem's parameters, such as `{"k": 2}`.
        observations: A file, a DataFrame, a mapping of arrays, one array whose columns are the coordinates and then
            the fields, or the pair `(points, values)`.
        columns: Which columns of `observations` hold what, as "x=pos,t=time" or as a mapping.
        orientation: The axes of a grid of observations: "xt" if each row is a position, or "tx" if it is a time.
        drop_bad_rows: Leave out, and list, the rows that cannot be used. Without it they are an error.
        prior_labels: The share of the unreserved labels that the prior trains on. The default is none.
        optimise: The name of a bound to train the posterior on, at these settings.
        fresh: Freeze the settings and draw a posterior split that nobody has seen, which makes the result a
            certificate. With observations it can be done once, and with under 1,000 only before exploring them.
        device: "auto", "cpu", "cuda" or "cuda:N".
        settings: A JSON file or a mapping, such as an earlier report. The other arguments override it.
        export: A .tex or .html file to write as `pacviz.export` does. It is checked before anything is trained.
        overwrite: Let `export` replace a file that is not an unedited export of this run.
        progress: False for no progress bar, or a function that is called in its place.
        confirm: A function that is given a notice before rows are spent, by `fresh` or by first exploring a small
            file, and may return False to stop. Without it the notice is logged.

    Returns:
        The report that `pacviz certify --json` prints. It holds its own settings, so it can be given as `settings`.

    Raises:
        InputError: If an argument or a file cannot be used. The message names the cause.
    """
    require("run", run, str | None, "the name of a run")
    require("optimise", optimise, str | None, "the name of a bound")
    require("columns", columns, str | Mapping | None, 'text such as "x=pos,t=time", or a mapping')
    require("confirm", confirm, Callable | None, "a function of the notice")
    switches = {"fresh": fresh, "drop_bad_rows": drop_bad_rows, "unseen": unseen, "quick": quick, "prove": prove}
    for name, switch in switches.items():
        require(name, plain(switch), bool | None, "True or False")
    if quick and prove:
        raise InputError("quick leaves out the solution's error, and prove asks for a bound on it. Give one of them.")
    depth: tasks.Depth = "quick" if quick else "proofs" if prove else "estimate"
    bars = showing(progress)

    # Later sources of settings override earlier ones: the stored run, then `settings`, then the arguments.
    arguments = {"preset": preset, "seed": seed, "effort": effort, "prior_labels": prior_labels}
    arguments |= {"delta": delta, "sigma": sigma, "m_d": m_d, "fresh": fresh}
    values = upgrade_report(settings_values(settings, parameters))
    values |= {name: plain(value) for name, value in arguments.items() if value is not None}
    workspace = open_workspace()
    stored = workspace.open(workspace.library.named(run).id) if run is not None else None
    if stored:
        if any(each is not None for each in (problem, observations, network)):
            raise InputError("A stored run has its own problem, network and observations. Give the run or those.")
        values = _starting_values(workspace, stored, bool(values.get("fresh"))) | values
    elif problem is not None:
        values |= problem_values(problem)
    elif not {"problem", "source"} & values.keys():
        raise InputError("Name a problem: a benchmark such as growth or wave, or a .toml file. Or name a stored run.")
    experiment, chosen = read_settings(values)
    if optimise is not None:
        chosen = chosen.optimised_for(optimise)
        check_bounds(chosen)

    choices = reading_choices(observations, columns, orientation, drop_bad_rows)
    rows = None if observations is None else observed(observations, choices, problem_of(experiment))
    if stored:
        _check_unchanged(stored.run.experiment, experiment, stored.run.name)
    if network is not None or (rows and not network_kind(experiment).trainable):
        setup = _own_network_setup(workspace, experiment, rows, network, plain(unseen))
    elif unseen is not None:
        raise InputError("unseen says whether a network of your own saw the observations. Give both, or leave it out.")
    else:
        setup = stored.setup if stored else workspace.setup(experiment, rows)
    if "bound" not in values:
        chosen = chosen.replace(bound=setup.default_settings.bound)

    trainer = trainer_of(values)
    if trainer and not stored:
        setup = workspace.as_trained_by(trainer, setup)
    opened = stored or workspace.find(setup, chosen, values.get("run"))
    if not (stored or trainer):
        _point_to_earlier_runs(opened)
    target = None if export is None else check_target(export, opened.run, overwrite)
    retrained = _note_on_trainer(trainer, opened)
    for note in retrained:
        log.warning("Note: %s", note)

    def ask(notice: str) -> bool:
        bars.hide()
        if confirm:
            return confirm(notice)
        log.warning(notice)
        return True

    if not chosen.fresh and (notice := tasks.first_look_notice(opened)) and not ask(notice):
        raise DeclinedError("Nothing was trained, and the rows are unspent.")
    with bars:
        report = tasks.certify(opened, chosen, str(device), bars, ask, depth)
        if target:
            write_export(target, opened, chosen, quick, overwrite)
    return report | {"warnings": [*report["warnings"], *retrained]}
