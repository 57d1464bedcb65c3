"""The cache: records as they are finished, and checkpoints. It is disposable, since runs keep their own records."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import filelock

from pacviz.common.log import log
from pacviz.common.record import Record
from pacviz.common.writing import write_whole, writing_to
from pacviz.stages.requests import R

_ADVICE = "Set PACVIZ_CACHE to keep the cache in another folder."


class Cache:
    """Records by their keys, a file each."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, key: str) -> Path:
        return self.folder / "records" / f"{key}.safetensors"

    def get(self, key: str, kind: type[R]) -> R | None:
        """The record, or None if it is missing or damaged."""
        try:
            return kind.decode(self.path(key).read_bytes())
        except OSError:
            return None
        except ValueError:
            log.warning("The cached entry %s is damaged, and will be computed again.", self.path(key))
            self.discard(key)
            return None

    def put(self, key: str, record: Record | bytes) -> None:
        """Store a record, which may be encoded already, or raise `InputError` with the reason why not."""
        with writing_to(self.folder, _ADVICE):
            write_whole(self.path(key), record if isinstance(record, bytes) else record.encode())

    def discard(self, key: str) -> None:
        """Remove an entry if it is there and can be removed."""
        with contextlib.suppress(OSError):
            self.path(key).unlink()

    @contextlib.contextmanager
    def lock(self, key: str) -> Iterator[None]:
        """Keep other processes from computing this record at the same time."""
        with writing_to(self.folder, _ADVICE):
            held = filelock.FileLock(self.folder / "locks" / key).acquire()
        with held:
            yield

    def entries(self) -> list[Path]:
        """The cache's own files. Its folder may also hold the user's data, or files of their own."""
        return sorted(self.folder.glob(f"records/*-{'[0-9a-f]' * 24}.safetensors"))
