"""The cache: records as they are finished, and checkpoints. It is disposable, since runs keep their own records."""

import contextlib
from contextlib import AbstractContextManager
from pathlib import Path

from pacviz.common.record import Record
from pacviz.runs.disk import Disk, locked, log
from pacviz.stages.requests import R


class Cache:
    def __init__(self, folder: Path, disk: Disk) -> None:
        self.folder, self.disk = folder, disk

    def path(self, key: str) -> Path:
        return self.folder / "records" / f"{key}.safetensors"

    def get(self, key: str, kind: type[R]) -> R | None:
        content = self.disk.read(self.path(key))
        try:
            return None if content is None else kind.decode(content)
        except ValueError:
            log.warning("The cached entry %s is damaged, and will be computed again.", self.path(key))
            self.discard(key)
            return None

    def put(self, key: str, record: Record) -> None:
        self.disk.write(self.path(key), record.encode())

    def discard(self, key: str) -> None:
        with contextlib.suppress(OSError):
            self.disk.remove(self.path(key))

    def lock_path(self, name: str) -> Path:
        return self.folder / "locks" / name

    def lock(self, key: str) -> AbstractContextManager[None]:
        return locked(self.lock_path(key))

    def entries(self) -> list[Path]:
        """Never the whole folder, which may hold the user's data or files of their own."""
        return self.disk.files(self.folder / "records", f"*-{'[0-9a-f]' * 24}.safetensors")
