"""The task that probes a run in as many directions as the paper does."""

from functools import partial

from pacviz.certificate import largest_gradients
from pacviz.runs.workspace import OpenRun
from pacviz.settings import Settings
from pacviz.stages.progress import Listener, Progress


def survey(opened: OpenRun, _: Settings, device: str, listener: Listener) -> None:
    """Its records stay in the cache. Saving them would copy a bundled run, and guests would not find them there."""
    records = opened.records
    records.prior  # noqa: B018  # before anything may be computed, or one would be trained
    sigmas, count = largest_gradients.distances(records), largest_gradients.lacking(records)

    def report(before: int, progress: Progress) -> None:
        listener(progress.replace(done=before + progress.done, total=count * len(sigmas)))

    with opened.workspace.working_on(opened.run):
        for index, sigma in enumerate(sigmas):
            opened.executor.allow(device, partial(report, index * count))
            records.further_probes(sigma, count)
