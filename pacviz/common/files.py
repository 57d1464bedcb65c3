"""Reading the files that users give: within a limit on their size, and in the encoding that they were saved in."""

import io
import json
from pathlib import Path
from typing import Any

from pacviz.common.errors import InputError

# There are few candidates, since a heading above a table of numbers is little evidence.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "cp1251")


def read_bytes(path: Path, limit: int) -> bytes:
    """A file's content. Raises an `InputError` if it cannot be read, or has more than `limit` bytes."""
    try:
        if path.stat().st_size <= limit:
            with path.open("rb") as file:
                content = file.read(limit + 1)  # a pipe has no size beforehand
            if len(content) <= limit:
                return content
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', error)}.") from None
    raise InputError(f"{path.name} is larger than the limit of {limit / 1e6:g} MB.")


def decode(content: bytes) -> str:
    """The text in these bytes, with Unix line ends and no byte-order mark."""
    import chardet

    encoding = chardet.detect(content, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise InputError("The file is not text, or its encoding cannot be told. Save it as UTF-8.")
    return io.TextIOWrapper(io.BytesIO(content), encoding, errors="replace").read()


def read_text(path: Path, limit: int = 1_000_000) -> str:
    """The text in a file of at most `limit` bytes."""
    return decode(read_bytes(path, limit))


def read_json(path: Path) -> dict[str, Any]:
    """The one JSON object that a file holds."""
    text = read_text(path, limit=10_000_000)  # a report holds its problem's tables
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path.name} is not valid JSON: {error}.") from None
    if not isinstance(content, dict):
        raise InputError(f"{path.name} must hold one JSON object, in curly brackets.")
    return content
