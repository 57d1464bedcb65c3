"""The base of every setting and stored record: frozen, validated and serialisable."""

from typing import Annotated, Any, Self

import numpy as np
import numpy.typing as npt
from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator, ValidationError

from pacviz.common.errors import from_validation

Floats = npt.NDArray[Any]


def _put_aside(array: Floats, info: Any) -> str:
    name = str(len(info.context))
    info.context[name] = np.ascontiguousarray(array)
    return name


def _take_back(value: Any, info: Any) -> Floats:
    return np.asarray(info.context[value] if isinstance(value, str) else value)


# In JSON an array is its name in the dict passed as `context`, which the store writes as safetensors.
StoredArray = Annotated[Floats, PlainValidator(_take_back), PlainSerializer(_put_aside)]


class Model(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", ser_json_inf_nan="constants", defer_build=True)

    @classmethod
    def checked(cls, values: Any) -> Self:
        """Build from a user's values, raising `InputError` with plain sentences."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise from_validation(error) from None

    def replace(self, **changes: Any) -> Self:
        return self.checked({**{name: getattr(self, name) for name in type(self).model_fields}, **changes})
