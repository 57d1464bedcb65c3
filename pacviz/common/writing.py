"""Writing files whole or not at all, and saying why when that fails."""

import contextlib
import os
import time
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path

from pacviz.common.errors import InputError

TEMPORARY_FILES = f".{'[0-9a-f]' * 32}.tmp"  # matches what a process leaves if it is killed while writing
_RETRY_DELAYS = (0.01, 0.03, 0.1, 0.3, 1.0)  # in seconds


def _rename(source: Path, target: Path) -> None:
    """Windows refuses to replace a file while a reader, an indexer or a virus scanner has it open."""
    for delay in _RETRY_DELAYS:
        with contextlib.suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(delay)
    source.replace(target)


def write_whole(path: Path, content: bytes, durable: bool = False) -> None:
    """Write to a temporary name and rename it, so a reader never sees half a file. `durable` outlasts a power cut."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with temporary.open("wb") as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        _rename(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)
    if durable:
        with contextlib.suppress(OSError):  # Windows and some network drives cannot sync a folder
            folder = os.open(path.parent, os.O_RDONLY)
            try:
                os.fsync(folder)  # the new name is an entry of the folder
            finally:
                os.close(folder)


@contextlib.contextmanager
def writing_to(place: Path, advice: str = "") -> Iterator[None]:
    """Turn the system's refusal to write into an `InputError` that names the place and the cause."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write to {place}: {error.strerror}. {advice}".rstrip()) from None


def check_output(file: Path, may_replace: Callable[[], bool], what: str, option: str = "--overwrite") -> None:
    """Refuse a file that the user named, if it is no plain file or holds something other than `what`."""
    with writing_to(file):
        if file.exists() and not file.is_file():
            raise InputError(f"Cannot write to {file}, which is a folder, a pipe or a device. Name a file.")
        if file.is_file() and file.stat().st_size and not may_replace():
            raise InputError(f"{file} exists, and is not {what}. Choose another name, or replace it with {option}.")
