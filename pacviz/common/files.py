"""Reading the files that users give."""

import io
import json
import math
from pathlib import Path
from typing import Any

from pacviz.common.errors import InputError

# Few candidates, since a short heading is little evidence. A tie goes to the first name in the alphabet, and cp1251
# would turn a lone é into й. So Cyrillic is tried as kz1048, which has the same bytes for Russian.
# ASCII is left to UTF-8, since the library would copy a large file three times to try it.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252", "kz1048"]


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        if path.stat().st_size <= limit:
            with path.open("rb") as file:
                if len(content := file.read(limit + 1)) <= limit:  # a pipe has no size beforehand
                    return content
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', error)}.") from None
    raise InputError(f"{path.name} is larger than the limit of {limit / 1e6:g} MB.")


def decode(content: bytes) -> str:
    """The text, with Unix line ends and no byte-order mark."""
    from charset_normalizer import from_bytes

    readings = from_bytes(
        content,
        cp_isolation=_ENCODINGS,
        steps=1,
        chunk_size=2048,  # headings and titles are at the top
        threshold=math.inf,  # a table of numbers looks untidy in every encoding
        language_threshold=1,  # English comments must not rule out a Russian title
        preemptive_behaviour=False,  # a mention of "encoding" is no declaration
    )
    # It ranks by tidiness, and a short "x,t,θ" looks tidier misread. NULs give away UTF-16 with no mark.
    match = min(readings, key=lambda each: "utf_8" not in each.could_be_from_charset or "\0" in str(each), default=None)
    if match is None:
        raise InputError("The file is not text, or its encoding cannot be told. Save it as UTF-8.")
    text = str(match).rstrip("\x1a")
    return io.IncrementalNewlineDecoder(None, translate=True).decode(text, final=True) if "\r" in text else text


def read_text(path: Path, limit: int = 1_000_000) -> str:
    return decode(read_bytes(path, limit))


def read_json(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path.name} is not valid JSON: {error}.") from None
    if not isinstance(content, dict):
        raise InputError(f"{path.name} must hold one JSON object, in curly brackets.")
    return content
