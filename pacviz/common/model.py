"""The base of every setting and stored record: frozen and validated."""

from typing import Any, Self

import numpy.typing as npt
from pydantic import BaseModel, ConfigDict, ValidationError

from pacviz.common.errors import InputError, shorten

Floats = npt.NDArray[Any]


def _in_sentences(error: ValidationError) -> InputError:
    sentences = []
    for item in error.errors():
        place = ".".join(str(part) for part in item["loc"])
        if item["type"] == "value_error":
            sentences.append(str(item["ctx"]["error"]))
        elif item["type"] == "missing":
            sentences.append(f"{place} is missing.")
        elif item["type"] == "extra_forbidden":
            sentences.append(f"{shorten(place)} is not a known field.")
        else:
            sentences.append(f"{place or 'The content'} is {shorten(item['input'])}: {item['msg'].lower()}.")
    return InputError(" ".join(sentences[:5]))


class Model(BaseModel):
    """A frozen pydantic model that refuses unknown fields."""

    model_config = ConfigDict(frozen=True, extra="forbid", ser_json_inf_nan="constants", defer_build=True)

    @classmethod
    def checked(cls, values: Any) -> Self:
        """Build from a user's values, raising `InputError` with plain sentences."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise _in_sentences(error) from None

    def replace(self, **changes: Any) -> Self:
        """A checked copy with some fields changed."""
        return self.checked({**{name: getattr(self, name) for name in type(self).model_fields}, **changes})
