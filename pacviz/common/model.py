"""The base of every setting and stored record: frozen and validated."""

from typing import Any, Self

import numpy.typing as npt
from pydantic import BaseModel, ConfigDict, ValidationError

from pacviz.common.errors import from_validation

Floats = npt.NDArray[Any]


class Model(BaseModel):
    """A frozen pydantic model that refuses unknown fields."""

    model_config = ConfigDict(frozen=True, extra="forbid", ser_json_inf_nan="constants", defer_build=True)

    @classmethod
    def checked(cls, values: Any) -> Self:
        """Build from a user's values, raising `InputError` with plain sentences."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise from_validation(error) from None

    def replace(self, **changes: Any) -> Self:
        """A checked copy with some fields changed."""
        return self.checked({**{name: getattr(self, name) for name in type(self).model_fields}, **changes})
