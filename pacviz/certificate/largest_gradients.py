"""The largest squared input gradient against the distance from the prior: the paper's Fig. 4."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pacviz.certificate.records import Records
from pacviz.common.model import Floats

PAPERS_DIRECTIONS = 100


class Steepness(NamedTuple):
    """The largest |∇ℓ|² at each radius, over so many directions."""

    radii: Floats
    largest: Floats  # (loss, radius)
    directions: int


def distances(records: Records) -> list[float]:
    """The distances that are probed, as values of σ. A draw at σ lies about σ√n from the prior."""
    return records.plotted_sigmas[1:]


def lacking(records: Records) -> int:
    """How many directions the run's own probes fall short of the paper's."""
    return max(PAPERS_DIRECTIONS - records.setup.experiment.sizes.directions, 0)


@lru_cache(maxsize=16)
def probed(records: Records) -> Steepness:
    """The largest gradients in the directions that the constants rest on."""
    probes = [records.probes(sigma) for sigma in distances(records)]
    radii = [each.radius[0, 0] for each in probes]
    largest = [each.steepest.max(1) for each in probes]
    return Steepness(np.array(radii), np.column_stack(largest), records.setup.experiment.sizes.directions)


def widened(records: Records) -> Steepness:
    """The largest gradients in those directions, and in enough others to match the paper."""
    if not (count := lacking(records)):
        return probed(records)
    further = np.column_stack([records.further_probes(sigma, count).largest.max(1) for sigma in distances(records)])
    radii, largest, _ = probed(records)
    return Steepness(radii, np.maximum(largest, further), PAPERS_DIRECTIONS)
