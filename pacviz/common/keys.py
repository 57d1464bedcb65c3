"""Names for content."""

import hashlib
import json
from typing import Any

from pydantic import BaseModel


def _spelt_out(value: Any) -> Any:
    """An object with an `identity` is known by that alone."""
    return value.identity if hasattr(value, "identity") else BaseModel.model_dump(value, mode="json")


def make_key(kind: str, *inputs: Any) -> str:
    """Stored runs and the seeds of issued certificates rest on this spelling, so it never changes."""
    text = json.dumps(inputs, sort_keys=True, default=_spelt_out)
    return f"{kind}-{hashlib.sha256(text.encode()).hexdigest()[:24]}"


def named(model: BaseModel, fields: str) -> dict[str, Any]:
    """The listed fields alone, so that a field added later changes no key."""
    return model.model_dump(mode="json", include=set(fields.split()))
