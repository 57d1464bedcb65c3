"""Answering requests: from wherever the record is stored, or else, if that is allowed, by computing it."""

import functools
import gc
import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from pacviz.common.errors import InputError, MissingError, require_torch
from pacviz.common.keys import make_key
from pacviz.common.record import Record
from pacviz.records.weights import Checkpoint
from pacviz.runs.cache import Cache
from pacviz.stages.progress import Listener, Progress
from pacviz.stages.requests import R, Request

if TYPE_CHECKING:
    from pacviz.stages.device_choice import Device, Placement

Source = Callable[[Request[Any]], Any]  # gives the record, or None


@functools.cache
def _import_stages() -> None:
    was_collecting = gc.isenabled()
    gc.disable()  # torch and sympy make a million objects that all stay, and searching them takes a fifth of the time
    try:
        import pacviz.stages.compute  # noqa: F401
    finally:
        gc.freeze()
        gc.unfreeze()  # which leaves them in the oldest generation, where they are seldom searched
        if was_collecting:
            gc.enable()


def load_stages() -> None:
    require_torch()
    _import_stages()


class Executor:
    """It only reads until `allow` is called, and imports torch only when a stage must run."""

    def __init__(self, sources: Sequence[Source], cache: Cache) -> None:
        self.sources, self.cache = sources, cache
        self.used: dict[str, tuple[str, Record]] = {}  # by key, with each record's slot
        self._listener: Listener | None = None
        self._device = "auto"
        self._placement: Placement | None = None

    def allow(self, device: str, listener: Listener) -> None:
        self._device = (os.environ.get("PACVIZ_DEVICE") or device) if device == "auto" else device
        if self._device not in ("auto", "cpu"):  # any other device is checked even when nothing is missing
            try:
                self._placed()
            except InputError as error:
                raise InputError(f"PACVIZ_DEVICE: {error}" if device == "auto" else str(error)) from None
        self._listener = listener

    def _placed(self) -> "Placement":
        load_stages()
        from pacviz.stages.device_choice import Placement

        if not self._placement or self._placement.asked != self._device:
            self._placement = Placement(self._device)
        return self._placement

    def with_device(self, progress: Progress) -> Progress:
        return progress.model_copy(update={"device": self._placement.in_words}) if self._placement else progress

    def fetch(self, request: Request[R]) -> R:
        found = (record for source in self.sources if (record := source(request)))
        record = next(found, None) or self.cache.get(request.key, request.makes) or self._compute(request)
        self.used[request.key] = request.slot, record
        return record

    def _compute(self, request: Request[R]) -> R:
        if not (listener := self._listener):
            raise MissingError(type(request).__name__)
        placement = self._placed()
        from pacviz.stages.compute import compute
        from pacviz.stages.context import Context

        cache, paused = self.cache, make_key("checkpoint", request.key)

        def work(device: "Device") -> R:
            checkpoint = cache.get(paused, Checkpoint)
            return compute(request, Context(device, listener, checkpoint, lambda state: cache.put(paused, state)))

        with cache.lock(request.key):
            if finished_meanwhile := cache.get(request.key, request.makes):
                return finished_meanwhile
            record = placement.run(work)
            cache.put(request.key, record)
            cache.discard(paused)
            return record
