import pytest
import torch

from pacviz.common.errors import InputError
from pacviz.networks.device import choose_device, with_smaller_chunks


def test_running_out_of_memory_halves_the_chunk():
    def work(chunk):
        if chunk > 100:
            raise torch.OutOfMemoryError
        return chunk

    assert with_smaller_chunks(work, 1000) == 62


def test_a_missing_gpu_is_named(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    with pytest.raises(InputError, match="sees 0 CUDA GPUs"):
        choose_device("cuda")
