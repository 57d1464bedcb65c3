"""Putting observations in the store, where runs and the worker find them by key."""

import numpy as np

from pacviz.pipeline.splits import row_counts
from pacviz.presets import Sizes
from pacviz.problems.observations import Reading
from pacviz.records import Observations
from pacviz.store import Store, make_key


def import_observations(store: Store, reading: Reading) -> str:
    row_counts(len(reading.rows), Sizes())  # refuses too few rows
    # Sorted, so that the same measurements in another order get the same splits and the same reserve.
    record = Observations(name=reading.name, rows=reading.rows[np.lexsort(reading.rows.T)], warnings=reading.warnings)
    key = make_key("observations", record.digest)
    store.put(key, record)
    return key
