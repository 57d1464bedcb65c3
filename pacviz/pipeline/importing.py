"""Putting observations in the store, where runs and the worker find them by key."""

from pacviz.pipeline.splits import row_counts
from pacviz.presets import Sizes
from pacviz.problems.observations import Reading
from pacviz.records import Observations
from pacviz.store import Store, make_key


def import_observations(store: Store, reading: Reading) -> str:
    row_counts(len(reading.rows), Sizes())  # refuses too few rows
    record = Observations(name=reading.name, rows=reading.rows, warnings=reading.warnings)
    key = make_key("observations", record.digest)
    store.put(key, record)
    return key
