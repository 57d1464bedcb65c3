"""Files that survive a full or read-only disk for as long as the process does."""

import contextlib
import io
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import filelock

from pacviz.common.writing import write_whole

log = logging.getLogger("pacviz")


def listed(folder: Path) -> list[Path]:
    """Unlike a glob, this raises if the folder is there but cannot be read."""
    try:
        return sorted(folder.iterdir())
    except FileNotFoundError:
        return []


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keeps two processes from doing one thing twice. Without a writable disk there is nothing to share."""
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):
            stack.enter_context(filelock.FileLock(path))
        yield


class Disk:
    def __init__(self) -> None:
        self.unsaved: dict[Path, bytes] = {}  # what the disk refused

    def open(self, path: Path) -> BinaryIO:
        return io.BytesIO(self.unsaved[path]) if path in self.unsaved else path.open("rb")

    def read(self, path: Path) -> bytes | None:
        try:
            with self.open(path) as file:
                return file.read()
        except OSError:
            return None

    def write(self, path: Path, content: bytes, durable: bool = False) -> None:
        try:
            write_whole(path, content, durable)
            self.unsaved.pop(path, None)
        except OSError as error:
            if path.parent not in {other.parent for other in list(self.unsaved)}:
                log.warning(
                    "Cannot write to %s (%s). Results are kept in memory, and are lost when pacviz exits. "
                    "Set PACVIZ_DATA and PACVIZ_CACHE to use other folders.",
                    path.parent,
                    error.strerror,
                )
            self.unsaved[path] = content

    def remove(self, path: Path) -> None:
        self.unsaved.pop(path, None)
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            path.unlink()

    def stamp(self, path: Path) -> tuple[int, ...] | None:
        """Changes whenever the file does. None if there is none."""
        if content := self.unsaved.get(path):
            return (hash(content),)
        try:
            status = path.stat()
        except OSError:
            return None
        return status.st_mtime_ns, status.st_size, status.st_ino

    def files(self, folder: Path, pattern: str) -> list[Path]:
        kept = (path for path in list(self.unsaved) if path.parent == folder and path.match(pattern))
        return sorted({*folder.glob(pattern), *kept})
