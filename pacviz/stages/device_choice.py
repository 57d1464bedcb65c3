"""Where stages run: on the device that was asked for, or, for `auto`, on a GPU for as long as it works."""

import logging
import re
import textwrap
import warnings
from collections.abc import Callable
from typing import TypeVar

import torch

from pacviz.common.errors import InputError
from pacviz.networks.device import NO_CUDA_BUILD, choose_device, nvidia_gpu_goes_unused

T = TypeVar("T")
Device = torch.device
log = logging.getLogger("pacviz")
# Only some failures of a GPU have a class of their own. Its libraries raise plain RuntimeErrors that name them.
# torch's builds for AMD also call their device "cuda", and name HIP, ROCm or MIOpen in their errors.
_GPU_FAILURE = re.compile(r"cuda|cudnn|cublas|cusolver|nvidia|miopen|\bhip|\broc(m|blas|solver)", re.IGNORECASE)


def _first_line(cause: object) -> str:
    return textwrap.shorten(str(cause).partition("\n")[0], 160, placeholder="…").rstrip(".") + "."


class Placement:
    """The device on which an executor runs its stages, given the name that the user asked for."""

    def __init__(self, asked: str) -> None:
        self.asked = asked
        self._why_cpu = ""
        # With a driver that is too old, torch reports no GPU and gives the cause only as a warning.
        with warnings.catch_warnings(record=True, action="always") as warned:
            self.device = choose_device(asked)
        if asked == "auto" and self.device.type == "cpu":
            if warned:
                self._fall_back(f"the GPU failed: {_first_line(warned[0].message)}")
            elif nvidia_gpu_goes_unused():
                self._fall_back(NO_CUDA_BUILD)

    def _fall_back(self, cause: str) -> None:
        self.device = torch.device("cpu")
        self._why_cpu = cause
        log.warning("Warning: working on the CPU, because %s", cause)

    @property
    def name(self) -> str:
        """The device as a run records it: "cpu", or "cuda" with the GPU's model."""
        return f"cuda ({torch.cuda.get_device_name(self.device)})" if self.device.type == "cuda" else "cpu"

    @property
    def in_words(self) -> str:
        """The device as progress reports name it, with the cause of any move to the CPU."""
        if self.device.type == "cuda":
            return f"the GPU ({self.device})"
        return f"the CPU, because {self._why_cpu}" if self._why_cpu else "the CPU"

    def run(self, work: Callable[[Device], T]) -> T:
        """Calls `work` with the device. If a GPU that `auto` chose fails, it calls `work` again with the CPU."""
        try:
            return work(self.device)
        except RuntimeError as error:
            if self.device.type != "cuda" or not _GPU_FAILURE.search(str(error)):
                raise
            if self.asked != "auto":
                raise InputError(f"Device {self.asked!r} failed: {_first_line(error)} Use 'cpu' or 'auto'.") from error
            self._fall_back(f"the GPU failed: {_first_line(error)}")
        return work(self.device)
