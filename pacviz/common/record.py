"""A record as bytes: safetensors, with JSON and a checksum in the header. Nothing is pickled."""

import hashlib
import json
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
import safetensors.numpy
from pydantic import Field, PlainSerializer, PlainValidator

from pacviz.common.model import Floats, Model

FORMAT = 2  # of records; run files have a number of their own


def _put_aside(array: Floats, info: Any) -> str:
    name = str(len(info.context))
    info.context[name] = np.ascontiguousarray(array)
    return name


def _take_back(value: Any, info: Any) -> Floats:
    return np.asarray(info.context[value] if isinstance(value, str) else value)


# In JSON an array is its name in the dict passed as `context`.
StoredArray = Annotated[Floats, PlainValidator(_take_back), PlainSerializer(_put_aside)]


def unwritten_if_none() -> Any:
    """The default of a field that was added later, so that stored records keep their bytes and checksums."""
    return Field(default=None, exclude_if=lambda value: value is None)


def _checksum(text: str, arrays: dict[str, Floats]) -> str:
    digest = hashlib.sha256(text.encode())
    for name in sorted(arrays):
        digest.update(f"{name}{arrays[name].dtype}{arrays[name].shape}".encode())
        digest.update(arrays[name].tobytes())
    return digest.hexdigest()[:24]


def unpack(content: bytes, expected_format: int = FORMAT) -> tuple[dict[str, Any], dict[str, Floats], str]:
    """The JSON, the arrays and the checksum. Raises ValueError for anything but a sound record of that format."""
    try:
        arrays = safetensors.numpy.load(content)
        header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
        version, checksum, text = header["__metadata__"]["pacviz"].split(" ", 2)
    except (KeyError, TypeError, safetensors.SafetensorError) as error:
        raise ValueError("it is cut short or garbled") from error
    if int(version) != expected_format or checksum != _checksum(text, arrays):
        raise ValueError("its checksum or its format does not match")
    return json.loads(text), arrays, checksum


class Record(Model):
    """The result of one stage. Records compare by identity, so that what is derived from one can be cached."""

    inherited_digest: str | None = None  # a converted record keeps its name, since seeds and keys were made from it

    def __hash__(self) -> int:
        return id(self)

    def __eq__(self, other: object) -> bool:
        return self is other

    def _parts(self) -> tuple[str, dict[str, Floats]]:
        arrays: dict[str, Floats] = {}
        return self.model_dump_json(context=arrays), arrays

    @cached_property
    def identity(self) -> str:
        return self.inherited_digest or _checksum(*self._parts())

    def encode(self) -> bytes:
        text, arrays = self._parts()
        # One header field, because safetensors writes several in no fixed order.
        return safetensors.numpy.save(arrays, {"pacviz": f"{FORMAT} {_checksum(text, arrays)} {text}"})

    @classmethod
    def decode(cls, content: bytes) -> Self:
        values, arrays, checksum = unpack(content)
        record = cls.model_validate(values, context=arrays)
        vars(record)["identity"] = record.inherited_digest or checksum  # as written, whatever fields were added since
        return record
