"""Where stages run: on the device that was asked for, or for `auto` on a GPU for as long as it works."""

import logging
import re
import textwrap
import warnings
from collections.abc import Callable
from typing import TypeVar

import torch

from pacviz.common.errors import InputError
from pacviz.networks.device import choose_device

T = TypeVar("T")
Device = torch.device
log = logging.getLogger("pacviz")
# Only some of CUDA's failures have a class of their own. Those of its libraries are plain RuntimeErrors.
_FROM_CUDA = re.compile("cuda|cublas|cusolver|nvidia", re.IGNORECASE)


def _first_line(cause: object) -> str:
    return textwrap.shorten(str(cause).partition("\n")[0], 160, placeholder="…").rstrip(".") + "."


class Placement:
    def __init__(self, asked: str) -> None:
        self.asked, self.why_cpu = asked, ""
        # With a driver that is too old, torch reports no GPU and gives the cause only as a warning.
        with warnings.catch_warnings(record=True, action="always") as said:
            self.device = choose_device(asked)
        if said and asked == "auto" and self.device.type == "cpu":
            self._fall_back(said[0].message)

    def _fall_back(self, cause: object) -> None:
        self.device, self.why_cpu = torch.device("cpu"), f"the GPU failed: {_first_line(cause)}"
        log.warning("Warning: working on the CPU, because %s", self.why_cpu)

    @property
    def in_words(self) -> str:
        if self.device.type == "cuda":
            return f"the GPU ({self.device})"
        return f"the CPU, because {self.why_cpu}" if self.why_cpu else "the CPU"

    def run(self, work: Callable[[Device], T]) -> T:
        """`work` may be called a second time, on the CPU."""
        try:
            return work(self.device)
        except RuntimeError as error:
            if self.device.type != "cuda" or not _FROM_CUDA.search(str(error)):
                raise
            if self.asked != "auto":
                raise InputError(f"Device {self.asked!r} failed: {_first_line(error)} Use 'cpu' or 'auto'.") from error
            self._fall_back(error)
        return work(self.device)
