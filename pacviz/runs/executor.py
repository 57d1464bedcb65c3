"""Answering requests: from wherever the record is stored, or else, if that is allowed, by computing it."""

import importlib
import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from pacviz.common.errors import InputError, MissingError, require_torch
from pacviz.common.keys import make_key
from pacviz.common.record import Record
from pacviz.records.weights import Checkpoint
from pacviz.runs.cache import Cache
from pacviz.stages.interpolation import Curves
from pacviz.stages.progress import Listener, Progress
from pacviz.stages.requests import R, Request

if TYPE_CHECKING:
    from pacviz.stages.device_choice import Device, Placement

Source = Callable[[Request[Any]], Any]  # gives the record, or None


def load_stages() -> None:
    """Imports the stages and torch, which takes seconds. Raises `InputError` if torch is not installed."""
    require_torch()
    importlib.import_module("pacviz.stages.compute")


class Executor:
    """Answers requests from its `sources` and then the cache. It computes nothing until `allow` is called."""

    def __init__(self, sources: Sequence[Source], cache: Cache) -> None:
        self.sources = sources
        self.cache = cache
        self.used: dict[str, Record] = {}  # every answer so far, by its request's slot
        self.devices: set[str] = set()  # the names of those on which it has computed
        self._listener: Listener | None = None
        self._device = "auto"
        self._placement: Placement | None = None
        self._curves: dict[Device, Curves] = defaultdict(Curves)  # by device, since each draws other noise

    def allow(self, device: str, listener: Listener) -> None:
        """Lets it compute what is missing on the named device, and report its progress to `listener`."""
        from_environment = os.environ.get("PACVIZ_DEVICE") if device == "auto" else None
        self._device = from_environment or device
        if self._device not in ("auto", "cpu"):  # any other device is checked even when nothing is missing
            try:
                self._placed()
            except InputError as error:
                raise InputError(f"PACVIZ_DEVICE: {error}" if from_environment else str(error)) from None
        self._listener = listener

    def _placed(self) -> "Placement":
        load_stages()
        from pacviz.stages.device_choice import Placement

        if not self._placement or self._placement.asked != self._device:
            self._placement = Placement(self._device)
        return self._placement

    def with_device(self, progress: Progress) -> Progress:
        """The same progress, naming the device once a stage has had to run."""
        return progress.model_copy(update={"device": self._placement.in_words}) if self._placement else progress

    def fetch(self, request: Request[R], compute: bool = True) -> R:
        """The request's record, which is computed if it is stored nowhere.

        It raises `MissingError` instead if `compute` is false, or if `allow` has not been called.
        """
        for asked in filter(None, (request, request.predecessor)):
            for source in self.sources:
                if record := source(asked):
                    self.used[asked.slot] = record
                    return record
        record = self.cache.get(request.key, request.makes)
        if not (record or compute):
            raise MissingError(type(request).__name__)
        record = record or self._compute(request)
        self.used[request.slot] = record
        return record

    def _compute(self, request: Request[R]) -> R:
        listener = self._listener
        if not listener:
            raise MissingError(type(request).__name__)
        placement = self._placed()
        from pacviz.stages.compute import compute
        from pacviz.stages.context import Context

        cache = self.cache
        checkpoint_key = make_key("checkpoint", request.key)

        def work(device: "Device") -> R:
            checkpoint = cache.get(checkpoint_key, Checkpoint)
            keep = partial(cache.put, checkpoint_key)
            return compute(request, Context(device, listener, checkpoint, keep, self._curves[device]))

        with cache.lock(request.key):
            if finished_meanwhile := cache.get(request.key, request.makes):
                return finished_meanwhile
            record = placement.run(work)
            self.devices.add(placement.name)
            cache.put(request.key, record)
            cache.discard(checkpoint_key)
            return record
