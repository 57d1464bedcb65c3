"""The stored runs: the user's own, a file each in their data folder, and those that ship with pacviz."""

import contextlib
import itertools
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

import filelock

from pacviz.common.errors import InputError, shorten, suggestion
from pacviz.common.writing import TEMPORARY_FILES, write_whole, writing_to
from pacviz.runs import runfile
from pacviz.runs.runfile import ID, MAX_NAME, SUFFIX, DamagedError, Run, RunFile, checked_name

Changes = Callable[[Run], dict[str, Any]]  # from a run as it is stored, to the fields that should change
_Read = TypeVar("_Read")


def _stamp(path: Path) -> tuple[int, ...] | None:
    """A value that changes whenever the file does, or None if there is no such file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino


def _read(path: Path, reader: Callable[[Any, str], _Read]) -> _Read:
    try:
        with path.open("rb") as file:
            return reader(file, str(path))
    except DamagedError:
        raise DamagedError(
            f"The run in {path} is damaged. Importing a backup or an export of it repairs it: pacviz runs import FILE."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


@lru_cache(maxsize=4096)
def _document(path: Path, _stamp: object) -> Run | InputError:
    try:
        run = _read(path, runfile.read_document)
    except InputError as error:
        return error
    if run.id != path.stem:
        return InputError(f"{path} was not put there by pacviz. Move it out, and import it.")
    return run


def _documents(folder: Path) -> list[Run | InputError]:
    return [_document(path, _stamp(path)) for path in sorted(folder.glob(f"*{SUFFIX}"))]


@lru_cache(maxsize=16)
def _whole(path: Path, _stamp: object) -> RunFile:
    return _read(path, runfile.read_run)


def _first_free(wanted: str, stem: str, is_taken: Callable[[str], bool]) -> str:
    candidates = itertools.chain([wanted], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(each for each in candidates if not is_taken(each))


def _aliased(run: Run) -> Run:
    alias = f"{run.id}-trainer-{run.recipe.trainer}"
    return run.model_copy(update={"id": alias, "name": alias})


class Library:
    """The runs in two folders. A bundled run that gains anything becomes the user's too, under the same id.

    That copy keeps its id and name when a later release bundles another network, which then goes by an alias.
    """

    def __init__(self, folder: Path, bundled_folder: Path | None) -> None:
        self.folder = folder
        self.bundled_folder = bundled_folder
        shipped = [run for run in _documents(bundled_folder) if isinstance(run, Run)] if bundled_folder else []
        self._shipped = [(run, _aliased(run)) for run in shipped]

    def _beside(self, own: list[Run]) -> list[Run]:
        """The bundled runs, each under its alias if another run has its id or name, or a copy has that alias."""
        taken = {word for run in own if not self.is_bundled(run) for word in (run.id, run.name)}
        ids = {run.id for run in own}
        return [alias if run.id in taken or alias.id in ids else run for run, alias in self._shipped]

    @property
    def bundled(self) -> list[Run]:
        """The runs that ship with pacviz, without whatever the user has added to them."""
        return self._beside(self.own())

    def own(self) -> list[Run]:
        """The user's runs in the order of their arrival, so that an import never displaces an earlier one."""
        runs = (run for run in _documents(self.folder) if isinstance(run, Run))
        return sorted(runs, key=lambda run: (run.imported or run.created, run.id))

    def unreadable(self) -> list[str]:
        """A message for each file in the user's folder that cannot even be listed."""
        return [str(error) for error in _documents(self.folder) if isinstance(error, InputError)]

    def everything(self) -> list[Run]:
        """The bundled runs, with whatever the user has added to them, and then the user's others."""
        own = self.own()
        return list({run.id: run for run in (*self._beside(own), *own)}.values())

    def is_bundled(self, run: Run) -> bool:
        """Whether this is a run that ships with pacviz, or the user's copy of one."""
        return any(run.prior_key == each.prior_key and run.id in (each.id, alias.id) for each, alias in self._shipped)

    def is_own(self, run_id: str) -> bool:
        return _stamp(self.path(run_id)) is not None

    def _ids_by_name(self) -> dict[str, str]:
        """A bundled run that was renamed also keeps the name that the docs give it."""
        bundled = self.bundled
        documented = {run.name: shown.id for (run, _), shown in zip(self._shipped, bundled, strict=True)}
        return documented | {run.name: run.id for run in (*bundled, *self.own())}

    def named(self, name: str) -> Run:
        """The run of this name. Raises `InputError`, with a suggestion, if there is none."""
        ids = self._ids_by_name()
        if name not in ids:
            raise InputError(f"No run is called {shorten(name)}.{suggestion(name, ids)} `pacviz runs` lists them.")
        return next(run for run in self.everything() if run.id == ids[name])

    def path(self, run_id: str) -> Path:
        return self.folder / f"{run_id}{SUFFIX}"

    def file(self, run_id: str) -> RunFile | None:
        """The whole run of this id, or None if there is none. Raises `InputError` if it cannot be read whole."""
        if not re.fullmatch(ID, run_id):  # ids also arrive in links
            return None
        if stamp := _stamp(self.path(run_id)):
            return _whole(self.path(run_id), stamp)
        for run, alias in self._shipped:
            if self.bundled_folder and run_id in (run.id, alias.id):
                path = self.bundled_folder / f"{run.id}{SUFFIX}"
                file = _whole(path, _stamp(path))
                return file if run_id == run.id else RunFile(alias, file.members)
        return None

    def require_file(self, run_id: str) -> RunFile:
        """As `file`, but a run that is gone is an error too."""
        file = self.file(run_id)
        if not file:
            raise InputError("That run is no longer there.")
        return file

    def sound_file(self, run_id: str) -> RunFile | None:
        """As `file`, but a run that cannot be read whole counts as none."""
        try:
            return self.file(run_id)
        except InputError:
            return None

    def salvage(self, run_id: str) -> RunFile:
        """What is still sound in one of the user's runs. Raises `DamagedError` if even its document is not."""
        return _read(self.path(run_id), runfile.salvage)

    def free_name(self, wanted: str) -> str:
        """This name, with a number if it is taken."""
        taken = self._ids_by_name()
        return _first_free(wanted, wanted[: MAX_NAME - 6], lambda name: name in taken)

    def free_id(self, wanted: str) -> str:
        """This id, with a number if it is taken."""
        bundled = {run.id for pair in self._shipped for run in pair}
        return _first_free(wanted, wanted, lambda run_id: run_id in bundled or self.is_own(run_id))

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other processes from changing any run. A write that fails meanwhile raises `InputError`."""
        advice = "Set PACVIZ_DATA to keep your runs in another folder."
        with writing_to(self.folder, advice), filelock.FileLock(self.folder / ".lock"):
            yield

    def write(self, file: RunFile) -> None:
        """Store a run as the user's, in place of any with its id. Call it inside `locked`."""
        write_whole(self.path(file.run.id), file.encode(), durable=True)

    def make_own(self, run: Run) -> None:
        """Copy a bundled run to the user's folder, unless it is there."""
        with self.locked():
            if not self.is_own(run.id):
                self.write(self.require_file(run.id))

    def save(self, run: Run, members: dict[str, bytes], changes: Changes, is_draft: bool) -> Run:
        """Add members and changes to a run as it is stored by now, and return it. Only a draft may have no file yet."""

        def updated() -> RunFile | None:
            stored = self.file(run.id)
            if not (stored or is_draft):
                raise InputError(f"The run {run.name} was deleted meanwhile, so nothing more was stored in it.")
            before = stored or RunFile(run.replace(name=self.free_name(run.name)), {})
            after = RunFile(before.run.replace(**changes(before.run)), members | before.members)
            is_same = stored and after.run == stored.run and after.members.keys() == stored.members.keys()
            return None if is_same else after

        if updated():  # asked twice, so that merely reading a run creates no folder and waits for no lock
            with self.locked():
                if file := updated():
                    self.write(file)
        return self.require_file(run.id).run

    def require_own(self, run: Run, action: str) -> None:
        """Raise `InputError` unless the run is the user's. `action` is a word such as "renamed"."""
        if not self.is_own(run.id):
            cause = "ships with pacviz" if self.is_bundled(run) else "is no longer there"
            raise InputError(f"{run.name} {cause}, and cannot be {action}.")

    def rename(self, run: Run, name: str) -> Run:
        """Give one of the user's runs a name that no other has, and return it."""
        name = checked_name(name)
        self.require_own(run, "renamed")
        with self.locked():
            if self._ids_by_name().get(name, run.id) != run.id:
                raise InputError(f"Another run is already called {shorten(name)}.")
            stored = self.require_file(run.id)
            renamed = stored.run.replace(name=name)
            self.write(RunFile(renamed, stored.members))
        return renamed

    def delete(self, run: Run) -> None:
        """Remove a run's file and any copy of it. Writers hold the lock, so every temporary file is left over."""
        path = self.path(run.id)
        with self.locked():
            for each in (*self.folder.glob(TEMPORARY_FILES), path.with_suffix(".damaged"), path):
                each.unlink(missing_ok=True)
