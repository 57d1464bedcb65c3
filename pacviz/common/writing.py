"""Writing files whole or not at all."""

import os
import uuid
from pathlib import Path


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
