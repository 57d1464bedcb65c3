"""Records, which are the results of stages, and their form as bytes.

A record is stored as safetensors: its arrays are the tensors, and the header holds the rest as JSON, with a checksum.
Nothing is pickled.
"""

import hashlib
import json
from functools import cached_property
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
import safetensors.numpy
from pydantic import Field, PlainSerializer, PlainValidator

from pacviz.common.model import Floats, Model

FORMAT = 2  # of records; run files have a number of their own


def _array_to_name(array: Floats, info: Any) -> str:
    name = str(len(info.context))
    info.context[name] = np.ascontiguousarray(array)
    return name


def _name_to_array(value: Any, info: Any) -> Floats:
    return np.asarray(info.context[value] if isinstance(value, str) else value)


# The type of a record's array. The JSON holds only a name for it, in the dict that pydantic is given as `context`.
StoredArray = Annotated[Floats, PlainValidator(_name_to_array), PlainSerializer(_array_to_name)]


def unwritten_if_none() -> Any:
    """The default for a field that is added later: None, and not written, so stored records keep their checksums."""
    return Field(default=None, exclude_if=lambda value: value is None)


def _checksum(text: str, arrays: dict[str, Floats]) -> str:
    digest = hashlib.sha256(text.encode())
    for name in sorted(arrays):
        digest.update(f"{name}{arrays[name].dtype}{arrays[name].shape}".encode())
        digest.update(arrays[name].tobytes())
    return digest.hexdigest()[:24]


class Unpacked(NamedTuple):
    """A stored record before it is validated. In `values`, each array is a name in `arrays`."""

    values: dict[str, Any]
    arrays: dict[str, Floats]
    checksum: str


def unpack(content: bytes, expected_format: int = FORMAT) -> Unpacked:
    """The parts of a stored record. Raises `ValueError` for anything but a sound record of that format."""
    try:
        arrays = safetensors.numpy.load(content)
        header_size = int.from_bytes(content[:8], "little")  # safetensors reads metadata only from a path
        header = json.loads(content[8 : 8 + header_size])
        version, checksum, text = header["__metadata__"]["pacviz"].split(" ", 2)
    except (KeyError, TypeError, safetensors.SafetensorError) as error:
        raise ValueError("a record is cut short or garbled") from error
    if int(version) != expected_format or checksum != _checksum(text, arrays):
        raise ValueError("a record's checksum or format does not match")
    return Unpacked(json.loads(text), arrays, checksum)


class Record(Model):
    """The result of one stage. A record equals only itself, so that what is derived from one is cheap to cache."""

    inherited_digest: str | None = None  # its identity, if it had one before it was imported: seeds and keys rest on it

    def __hash__(self) -> int:
        return id(self)

    def __eq__(self, other: object) -> bool:
        return self is other

    def _text_and_arrays(self) -> tuple[str, dict[str, Floats]]:
        arrays: dict[str, Floats] = {}
        return self.model_dump_json(context=arrays), arrays

    @cached_property
    def identity(self) -> str:
        """A hash of its content, which stands for it in the keys of later requests."""
        return self.inherited_digest or _checksum(*self._text_and_arrays())

    def encode(self) -> bytes:
        """The record as safetensors. The same record always gives the same bytes."""
        text, arrays = self._text_and_arrays()
        # One header field, because safetensors writes several in no fixed order.
        return safetensors.numpy.save(arrays, {"pacviz": f"{FORMAT} {_checksum(text, arrays)} {text}"})

    @classmethod
    def decode(cls, content: bytes) -> Self:
        """The record that `encode` gave these bytes for. Raises `ValueError` if they are damaged."""
        values, arrays, checksum = unpack(content)
        record = cls.model_validate(values, context=arrays)
        vars(record)["identity"] = record.inherited_digest or checksum  # as written, whatever fields were added since
        return record
