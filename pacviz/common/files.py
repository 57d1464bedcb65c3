"""Reading users' files, however they were saved, and writing files whole or not at all."""

import codecs
import json
import os
import uuid
from pathlib import Path
from typing import Any

from pacviz.common.errors import InputError


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        if path.stat().st_size <= limit:
            with path.open("rb") as file:
                if len(content := file.read(limit + 1)) <= limit:  # a pipe has no size beforehand
                    return content
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    raise InputError(f"{path.name} is larger than the limit of {limit / 1e6:g} MB.")


def decode(content: bytes) -> str:
    """UTF-8, UTF-16 or Windows-1252, with or without a byte-order mark, and with Unix line ends."""
    head = content[:200]
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = content.decode("utf-16", errors="replace")
    elif head.count(0) > len(head) / 4:
        text = content.decode("utf-16-le" if head[1::2].count(0) > head[::2].count(0) else "utf-16-be", "replace")
    else:
        try:
            text = content.decode("utf-8-sig")
        except UnicodeDecodeError:
            text = content.decode("cp1252", errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")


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


def write_whole(path: Path, content: bytes, durable: bool = False) -> None:
    """Write to a temporary name and rename, so that a reader never sees half a file. `durable` outlasts a power cut."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with temporary.open("wb") as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
