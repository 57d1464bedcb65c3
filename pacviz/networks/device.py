"""Choosing the device, drawing noise on it, and fitting work into its memory."""

import re
import shutil
from collections.abc import Callable
from typing import TypeVar

import torch
from torch import Tensor as Tensor

from pacviz.common.errors import InputError, unknown
from pacviz.common.model import Floats
from pacviz.problems.sampling import stream_seed

T = TypeVar("T")
NO_CUDA_BUILD = "this PyTorch was built without CUDA. To use the NVIDIA GPU, install a CUDA build from pytorch.org."

# glibc hands each freed layer back to the kernel and faults it in again, which costs a fifth of a step.
# Freeing one large block raises its thresholds for good (see M_MMAP_THRESHOLD in mallopt(3)).
torch.empty(30 << 20, dtype=torch.uint8, device="cpu")


def nvidia_gpu_goes_unused() -> bool:
    """Whether torch has no CUDA, as with pip on Windows, though NVIDIA's driver has installed its `nvidia-smi`."""
    return not torch.backends.cuda.is_built() and shutil.which("nvidia-smi") is not None


def choose_device(name: str = "auto") -> torch.device:
    """The device called "auto", "cpu", "cuda" or "cuda:N". Raises `InputError` if there is no such device."""
    if not re.fullmatch(r"auto|cpu|cuda(:[1-9]?[0-9])?", name):
        raise unknown("device", name, ["auto", "cpu", "cuda", "cuda:N"])
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    device = torch.device(name)
    if device.type == "cpu":
        return device
    count = torch.cuda.device_count()
    if (device.index or 0) < count:
        return device
    cause = NO_CUDA_BUILD if nvidia_gpu_goes_unused() else f"PyTorch sees {count} CUDA GPUs. Use 'cpu' or 'auto'."
    raise InputError(f"Device {name!r} was asked for, but {cause}")


def to_numpy(tensor: Tensor) -> Floats:
    """A copy of the tensor in the host's memory."""
    return tensor.detach().to("cpu", copy=True).numpy()


class Noise:
    """A stream of standard normals that never leaves the device. Different `labels` give independent streams."""

    def __init__(self, device: torch.device, *labels: object) -> None:
        self.device = device
        self.generator = torch.Generator(device if device.type == "cuda" else "cpu")
        self.generator.manual_seed(stream_seed("noise", *labels))

    def normal(self, *shape: int, dtype: torch.dtype) -> Tensor:
        """The stream's next numbers. They are drawn in float32, which is five times faster on a CPU."""
        return torch.randn(shape, generator=self.generator, device=self.device, dtype=torch.float32).to(dtype)


def with_smaller_chunks(work: Callable[[int], T], chunk: int) -> T:
    """Calls `work(chunk)`, halving the chunk for as long as it runs out of memory."""
    while True:
        try:
            return work(chunk)
        except torch.OutOfMemoryError:
            if chunk == 1:
                raise
        chunk //= 2
        torch.cuda.empty_cache()
