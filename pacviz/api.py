"""`pacviz.certify`, which the command of the same name calls."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pacviz.certificate.as_json import read_settings
from pacviz.certificate.choices import check_bounds
from pacviz.common.errors import InputError
from pacviz.common.files import read_json
from pacviz.experiments.setup import problem_of, problem_settings
from pacviz.experiments.splits import Observations
from pacviz.problems.observations import Choices, read_file
from pacviz.runs import tasks
from pacviz.runs.disk import log
from pacviz.runs.migration import open_workspace
from pacviz.settings import Experiment
from pacviz.stages.progress import Listener


def _announce(notice: str) -> bool:
    log.warning(notice)
    return True


def certify(
    problem: str | Path | None = None,
    *,
    run: str | None = None,
    preset: str | None = None,
    seed: int | None = None,
    delta: float | None = None,
    sigma: float | None = None,
    m_d: int | None = None,
    observations: str | Path | None = None,
    columns: str | None = None,
    orientation: str | None = None,
    drop_bad_rows: bool = False,
    prior_labels: float | None = None,
    optimise: str | None = None,
    fresh: bool | None = None,
    device: str = "auto",
    settings: str | Path | Mapping[str, Any] | None = None,
    progress: Listener | None = None,
    confirm: tasks.Confirm | None = None,
) -> dict[str, Any]:
    """Train what is missing, keep it as a run, and return what `pacviz certify --json` prints.

    `problem` is a benchmark's name or a .toml file, and `run` the name of a stored run in its place. `settings` is a
    JSON file or a mapping, such as an earlier result, and the other arguments override it. Before `fresh` spends the
    observations' reserve, `confirm` is given a notice and may return False; without it, the notice is logged.
    Bad input raises `pacviz.InputError`.
    """
    values = read_json(Path(settings)) if isinstance(settings, str | Path) else dict(settings or {})
    given = {"preset": preset, "seed": seed, "delta": delta, "sigma": sigma, "m_d": m_d, "fresh": fresh}
    given["prior_labels"] = prior_labels
    values |= {name: value for name, value in given.items() if value is not None}
    workspace = open_workspace()
    stored = workspace.open(workspace.library.named(run).id) if run is not None else None
    if stored:
        if problem is not None or observations is not None:
            raise InputError("A stored run has its own problem and observations. Give the run or those, not both.")
        # A certification that was interrupted is finished, since its reserve is spent already.
        start = stored.run.unfinished[0] if values.get("fresh") and stored.run.unfinished else stored.run.settings
        values = stored.run.experiment.model_dump() | start.model_dump() | values
    elif problem is not None:
        values |= problem_settings(problem)
    elif not {"problem", "source"} & values.keys():
        raise InputError("Name a problem: a benchmark such as growth or wave, or a .toml file. Or name a stored run.")
    experiment, chosen = read_settings(values)
    if optimise is not None:
        check_bounds(chosen := chosen.optimised_for(optimise))
    rows = None
    if observations is not None:
        choices = Choices.checked({"columns": columns, "orientation": orientation, "drop_bad_rows": drop_bad_rows})
        stated = problem_of(experiment)
        reading = read_file(Path(observations), choices, stated)
        measured = [name for name in stated.fields if name in reading.columns]
        rows = Observations.of(reading.name, reading.rows, reading.warnings, measured)
    elif columns or orientation or drop_bad_rows:
        raise InputError("columns, orientation and drop_bad_rows describe an observations file, and none was given.")
    if stored:
        for name in Experiment.model_fields:
            if getattr(experiment, name) != getattr(stored.run.experiment, name):
                raise InputError(f"A stored run's {name} is fixed. To train with another, name the problem, not {run}.")
    setup = stored.setup if stored else workspace.setup(experiment, rows)
    if "bound" not in values:
        chosen = chosen.replace(bound=setup.default_settings.bound)
    opened = stored or workspace.find(setup, chosen, values.get("run"))
    return tasks.certify(opened, chosen, device, progress or (lambda _: None), confirm or _announce)
