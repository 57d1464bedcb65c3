"""Names for content."""

import hashlib
import json
from typing import Any

from pydantic import BaseModel


def _spelt_out(value: Any) -> Any:
    """An object with an `identity` is known by that alone."""
    return value.identity if hasattr(value, "identity") else BaseModel.model_dump(value, mode="json")


def make_key(kind: str, *inputs: Any) -> str:
    """A name such as "run-3fa9…" for some inputs. Stored runs and certificates rest on it, so it never changes."""
    text = json.dumps(inputs, sort_keys=True, default=_spelt_out)
    return f"{kind}-{hashlib.sha256(text.encode()).hexdigest()[:24]}"


def named(model: BaseModel, fields: str) -> dict[str, Any]:
    """Some of a model's fields, given as words in one string. A field that is added later then changes no key."""
    return model.model_dump(mode="json", include=set(fields.split()))
