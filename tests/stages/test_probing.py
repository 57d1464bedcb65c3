"""Which points and how much memory the probes take."""

import numpy as np
import pytest

from pacviz.bounds.protocol import Distribution
from pacviz.certificate.build import certify
from pacviz.networks import measure
from pacviz.runs.executor import Executor
from pacviz.stages import probing, requests
from tests.conftest import SMALL, TINY, computing, reading
from tests.helpers import BASE, SIGMA, computed, observed, workspace_in

pytestmark = pytest.mark.trains


def points_of(monkeypatch, ask):
    """The record that `ask` gives, and the rows that were measured for it, by loss."""
    seen, original = {}, measure.signed

    def spy(loss, weights, points, with_gradient):
        seen[loss.name] = set(map(tuple, points))
        return original(loss, weights, points, with_gradient)

    monkeypatch.setattr(measure, "signed", spy)
    return ask(), dict(seen)


@pytest.mark.parametrize(
    ("sizes", "rows", "labels_are_new"),
    [
        ({}, None, True),
        ({"calibration": 100, "calibration_labels": 150, "probe": 100}, None, False),
        ({}, 3_000, True),
        ({"probe": 5_000}, 3_000, False),
    ],
)
def test_a_recheck_takes_new_calibration_points_and_says_where_it_had_too_few(monkeypatch, sizes, rows, labels_are_new):
    records = computing(TINY.replace(sizes=SMALL.replace(**sizes)), rows and observed(rows)).records
    _, probed = points_of(monkeypatch, lambda: records.probes(SIGMA))
    record, rechecked = points_of(monkeypatch, lambda: records.recheck(Distribution(), SIGMA))
    assert list(probed) == records.setup.losses
    for loss in probed:
        is_new = loss != "d" or labels_are_new
        assert len(rechecked[loss]) == len(probed[loss])
        assert record.saw_new_points(loss) == probed[loss].isdisjoint(rechecked[loss]) == is_new
    assert rechecked["d"] <= set(map(tuple, records.setup.split("calibration").places("d")))


def test_a_run_keeps_a_recheck_of_the_earlier_kind_and_claims_no_new_points(monkeypatch):
    fetch = Executor.fetch

    def as_stored_before(self, request, compute=True):
        record = fetch(self, request, compute)
        if isinstance(request, requests.Recheck):
            del self.used[request.slot]
            record = self.used[request.predecessor.slot] = record.replace(on_new_points=None, peak=2 * record.peak)
        return record

    with monkeypatch.context() as patched:
        patched.setattr(Executor, "fetch", as_stored_before)
        opened = computing(TINY)
        certify(opened.records, BASE)
        stored = opened.save().records.recheck(Distribution(), SIGMA)
    for again in (reading(TINY), computing(TINY)):
        with computed() as stages:
            record = again.records.recheck(Distribution(), SIGMA)
        assert record.identity == stored.identity and not record.saw_new_points("p") and not stages


def test_probes_are_made_a_few_at_a_time_with_the_same_result(monkeypatch, tmp_path):
    experiment = TINY.replace(sizes=SMALL.replace(directions=7))
    whole = computing(experiment).records.probes(SIGMA)
    batches, offsets = [], probing._directions
    monkeypatch.setattr(probing, "_directions", lambda *given: batches.append(given[2]) or offsets(*given))
    monkeypatch.setattr(probing, "NUMBERS_AT_ONCE", 1_300)  # a probe has 25 weights and 400 points
    parted = computing(experiment, workspace=workspace_in(tmp_path)).records.probes(SIGMA)
    assert batches == [3, 3, 1] and parted.identity == whole.identity
    assert len(np.unique(parted.peak[0])) == 7
