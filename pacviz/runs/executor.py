"""Answering requests: from wherever the record is stored, or else, if that is allowed, by computing it."""

from collections.abc import Callable, Sequence
from typing import Any

from pacviz.common.errors import MissingError
from pacviz.common.keys import make_key
from pacviz.common.record import Record
from pacviz.records.weights import Checkpoint
from pacviz.runs.cache import Cache
from pacviz.stages.progress import Listener
from pacviz.stages.requests import R, Request

Source = Callable[[Request[Any]], Any]  # gives the record, or None


class Executor:
    """It only reads until `allow` is called, and imports torch only when a stage must run."""

    def __init__(self, sources: Sequence[Source], cache: Cache) -> None:
        self.sources, self.cache = sources, cache
        self.used: dict[str, tuple[str, Record]] = {}  # by key, with each record's slot
        self._allowed: tuple[str, Listener] | None = None

    def allow(self, device: str, listener: Listener) -> None:
        if device not in ("auto", "cpu"):  # any other device is checked even when nothing is missing
            from pacviz.stages.compute import choose_device

            choose_device(device)
        self._allowed = device, listener

    def fetch(self, request: Request[R]) -> R:
        found = (record for source in self.sources if (record := source(request)))
        record = next(found, None) or self.cache.get(request.key, request.makes) or self._compute(request)
        self.used[request.key] = request.slot, record
        return record

    def _compute(self, request: Request[R]) -> R:
        if not self._allowed:
            raise MissingError(type(request).__name__)
        from pacviz.stages.compute import Bench, choose_device, compute

        (device, listener), cache, paused = self._allowed, self.cache, make_key("checkpoint", request.key)
        with cache.lock(request.key):
            if finished_meanwhile := cache.get(request.key, request.makes):
                return finished_meanwhile
            checkpoint = cache.get(paused, Checkpoint)
            bench = Bench(choose_device(device), listener, checkpoint, lambda state: cache.put(paused, state))
            record = compute(request, bench)
            cache.put(request.key, record)
            if cache.path(request.key) not in cache.disk.unsaved:
                cache.discard(paused)
            return record
