"""Reports and sweep results that an earlier release wrote."""

from typing import Any

from pacviz.common.errors import InputError
from pacviz.common.keys import make_key
from pacviz.experiments.observations import Observations
from pacviz.runs.importer import format1
from pacviz.runs.importer.format2_problems import upgrade_source
from pacviz.settings import Experiment, Settings


def upgrade_report(values: dict[str, Any]) -> dict[str, Any]:
    """A report or settings file whose problem means today what it meant when it was written.

    Settings that state today's format, or none, come back as they are.
    """
    stated = values.get("format")
    if not (isinstance(stated, int) and stated == 1):  # the reports of both earlier releases say 1
        return values
    try:
        experiment = Experiment.checked({name: values[name] for name in ("source", "parameters") if name in values})
    except InputError:  # whoever reads the settings says what is wrong with them
        return values
    if experiment.source is None:
        return values
    from_first_release = "bounds" in values and "trainer" not in values
    stored_format = 1 if from_first_release else 2
    return values | {"source": upgrade_source(experiment.source, experiment.parameters, stored_format)}


def trainer_of(values: dict[str, Any]) -> object:
    """The trainer that made a report's network. It is None for plain settings, the paper's networks and a user's."""
    is_from_first_release = "bounds" in values and values.get("preset") == "fast"  # which did not say
    return values.get("trainer", 1 if is_from_first_release else None)


def earlier_sweep_keys(experiment: Experiment, settings: Settings, rows: Observations | None) -> list[str]:
    """The names that formats 1 and 2 gave to the result of this run of a sweep."""
    if rows:
        experiment = experiment.replace(observations=rows.shuffled.key)
    chosen = [each.model_dump(exclude_defaults=True) for each in (experiment, settings)]
    return [format1.sweep_key(experiment, settings), make_key("cell", {"Compare": 2}, *chosen)]
