"""The task that probes a run's gradients in as many directions as the paper does."""

from functools import partial

from pacviz.certificate import largest_gradients
from pacviz.runs.workspace import OpenRun
from pacviz.settings import Settings
from pacviz.stages.progress import Listener, Progress


def survey(opened: OpenRun, _: Settings, device: str, listener: Listener) -> None:
    """Probe at each distance in the directions that the run lacks.

    The records stay in the cache. Saving them would copy a bundled run, and guests would not find them in the copy.
    """
    records = opened.records
    records.prior  # noqa: B018  # read while nothing may be computed, so that a missing prior is not trained
    sigmas = largest_gradients.distances(records)
    directions = largest_gradients.lacking(records)

    def report(done_before: int, progress: Progress) -> None:
        listener(progress.replace(done=done_before + progress.done, total=directions * len(sigmas)))

    with opened.workspace.working_on(opened.run):
        for index, sigma in enumerate(sigmas):
            opened.executor.allow(device, partial(report, index * directions))
            records.further_probes(sigma, directions)
