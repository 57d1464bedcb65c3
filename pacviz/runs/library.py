"""The user's runs, a file each in their data folder, and the bundled ones."""

import contextlib
import itertools
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import filelock

from pacviz.common.errors import InputError, shorten, suggestion
from pacviz.common.writing import write_whole, writing_to
from pacviz.runs.runfile import ID, MAX_NAME, SUFFIX, Run, RunFile, checked_name, read_document, read_run

_ADVICE = "Set PACVIZ_DATA to keep your runs in another folder."


def _stamp(path: Path) -> tuple[int, ...] | None:
    """A value that changes whenever the file does, or None if there is no such file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino


@lru_cache(maxsize=4096)
def _document(path: Path, _stamp: object) -> Run | InputError:
    try:
        with path.open("rb") as file:
            run = read_document(file, str(path))
    except InputError as error:
        return error
    except OSError as error:
        return InputError(f"Cannot read {path}: {error.strerror}.")
    # A file that was copied in by hand may have any name.
    return (
        run if run.id == path.stem else InputError(f"{path} was not put there by pacviz. Move it out, and import it.")
    )


@lru_cache(maxsize=12)
def _whole(path: Path, _stamp: object) -> RunFile:
    try:
        with path.open("rb") as file:
            return read_run(file, str(path))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def _numbered(stem: str) -> Iterator[str]:
    return itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))


class Library:
    """A bundled run that gains a posterior or a certificate becomes the user's too, under the same id."""

    def __init__(self, folder: Path, bundled: Path | None) -> None:
        self.folder, self.bundled_folder = folder, bundled
        self.bundled = [run for run in self._documents(bundled) if isinstance(run, Run)] if bundled else []

    def _documents(self, folder: Path) -> list[Run | InputError]:
        return [_document(path, _stamp(path)) for path in sorted(folder.glob(f"*{SUFFIX}"))]

    def own(self) -> list[Run]:
        """In the order of their arrival, so that an import never displaces the run that a command found before."""
        runs = (run for run in self._documents(self.folder) if isinstance(run, Run))
        return sorted(runs, key=lambda run: (run.imported or run.created, run.id))

    def unreadable(self) -> list[str]:
        return [str(error) for error in self._documents(self.folder) if isinstance(error, InputError)]

    def everything(self) -> list[Run]:
        """The bundled runs first, as the user has them."""
        return list({run.id: run for run in (*self.bundled, *self.own())}.values())

    def is_bundled(self, run: Run) -> bool:
        return any(run.id == other.id for other in self.bundled)

    def named(self, name: str) -> Run:
        runs = {run.name: run for run in (*self.bundled, *self.own())}
        if name not in runs:
            raise InputError(f"No run is called {shorten(name)}.{suggestion(name, runs)} `pacviz runs` lists them.")
        return next(run for run in self.everything() if run.id == runs[name].id)

    def path(self, run_id: str) -> Path:
        return self.folder / f"{run_id}{SUFFIX}"

    def file(self, run_id: str) -> RunFile | None:
        if not re.fullmatch(ID, run_id):  # ids also arrive in links
            return None
        for folder in filter(None, (self.folder, self.bundled_folder)):
            if stamp := _stamp(path := folder / f"{run_id}{SUFFIX}"):
                return _whole(path, stamp)
        return None

    def free_name(self, wanted: str) -> str:
        taken = {run.name for run in (*self.bundled, *self.own())}
        return wanted if wanted not in taken else next(n for n in _numbered(wanted[: MAX_NAME - 6]) if n not in taken)

    def name_for(self, *traits: str) -> str:
        return self.free_name(re.sub(r"[^\w.=]+", "-", " ".join(traits).lower())[:50].strip("-.") or "run")

    def free_id(self, wanted: str) -> str:
        taken = {run.id for run in self.bundled}
        return next(each for each in _numbered(wanted) if each not in taken and not _stamp(self.path(each)))

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other processes from changing any run. A write that fails meanwhile raises `InputError`."""
        with writing_to(self.folder, _ADVICE), filelock.FileLock(self.folder / ".lock"):
            yield

    def save(self, draft: Run, members: dict[str, bytes], changes: Callable[[Run], dict[str, Any]]) -> Run:
        """Add to whatever is stored by now, and write only if that is new. `draft` serves where nothing is."""

        def merged() -> RunFile | None:
            stored = self.file(draft.id)
            before = stored or RunFile(draft.replace(name=self.free_name(draft.name)), {})
            after = RunFile(before.run.replace(**changes(before.run)), members | before.members)
            return None if stored and (after.run, len(after.members)) == (stored.run, len(stored.members)) else after

        if merged():  # asked twice, so that merely reading a run creates no folder and waits for no lock
            with self.locked():
                if after := merged():
                    self.write(after)
        stored = self.file(draft.id)
        assert stored
        return stored.run

    def write(self, file: RunFile) -> None:
        """Store a run, in place of any with its id. Call it inside `locked`."""
        write_whole(self.path(file.run.id), file.encode(), durable=True)

    def delete(self, run: Run) -> None:
        self.require_own(run, "deleted")
        with self.locked():
            self.path(run.id).unlink()

    def require_own(self, run: Run, action: str) -> None:
        if not _stamp(self.path(run.id)):
            raise InputError(f"{run.name} ships with pacviz, and cannot be {action}.")

    def rename(self, run: Run, name: str) -> Run:
        name = checked_name(name)
        self.require_own(run, "renamed")
        with self.locked():
            if any(other.name == name and other.id != run.id for other in (*self.bundled, *self.own())):
                raise InputError(f"Another run is already called {shorten(name)}.")
            stored = self.file(run.id)
            assert stored
            self.write(renamed := RunFile(stored.run.replace(name=name), stored.members))
        return renamed.run
