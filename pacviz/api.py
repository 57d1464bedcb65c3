"""`pacviz.certify`, which the command of the same name calls."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pacviz.common.errors import InputError
from pacviz.common.files import read_json
from pacviz.pipeline import tasks
from pacviz.pipeline.experiment import problem_of, problem_settings
from pacviz.pipeline.report import read_settings
from pacviz.pipeline.run import Run
from pacviz.store import Store


def certify(
    problem: str | Path | None = None,
    *,
    preset: str | None = None,
    seed: int | None = None,
    delta: float | None = None,
    sigma: float | None = None,
    m_d: int | None = None,
    observations: str | Path | None = None,
    columns: str | None = None,
    orientation: str | None = None,
    drop_bad_rows: bool = False,
    optimise: str | None = None,
    fresh: bool | None = None,
    device: str = "auto",
    settings: str | Path | Mapping[str, Any] | None = None,
    progress: tasks.Listener | None = None,
) -> dict[str, Any]:
    """Train what is missing, and return what `pacviz certify --json` prints.

    `problem` is a benchmark's name or a .toml file. `settings` is a JSON file or a mapping, such as an earlier
    result, and the other arguments override it. Bad input raises `pacviz.InputError`.
    """
    values = read_json(Path(settings)) if isinstance(settings, str | Path) else dict(settings or {})
    if problem is not None:
        values |= problem_settings(problem)
    elif not {"problem", "source"} & values.keys():
        raise InputError("Name a problem: wave, reaction, convection or a .toml file.")
    given = {"preset": preset, "seed": seed, "delta": delta, "sigma": sigma, "m_d": m_d, "fresh": fresh}
    experiment, chosen = read_settings(values | {name: value for name, value in given.items() if value is not None})
    if optimise is not None:
        chosen = chosen.replace(optimised=chosen.tuning.replace(bound=optimise))
    store = Store()
    if observations is not None:
        from pacviz.pipeline.importing import import_observations
        from pacviz.problems.observations import Choices, read_file

        choices = Choices.checked({"columns": columns, "orientation": orientation, "drop_bad_rows": drop_bad_rows})
        reading = read_file(Path(observations), choices, problem_of(experiment))
        experiment = experiment.replace(observations=import_observations(store, reading))
    elif columns or orientation or drop_bad_rows:
        raise InputError("columns, orientation and drop_bad_rows describe an observations file, and none was given.")
    return tasks.certify(Run(experiment, store), chosen, device, progress or (lambda _: None))
