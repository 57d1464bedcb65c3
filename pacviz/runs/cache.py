"""Records on disk: one safetensors file each, with JSON in its header. Nothing is pickled."""

import contextlib
import hashlib
import json
import logging
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import filelock
import platformdirs
import safetensors.numpy
from pydantic import BaseModel

from pacviz.common.files import write_whole
from pacviz.common.model import Floats, Model

FORMAT_VERSION = 1
BUNDLED = Path(__file__).parent / "bundled"
_KEY = re.compile(r"[a-z_]+-[0-9a-f]{24}")

R = TypeVar("R", bound=Model)
log = logging.getLogger("pacviz")


def cache_directory() -> Path:
    return Path(os.environ.get("PACVIZ_CACHE") or platformdirs.user_cache_dir("pacviz")).expanduser().absolute()


def make_key(kind: str, *inputs: Any) -> str:
    text = json.dumps(inputs, sort_keys=True, default=lambda model: BaseModel.model_dump(model, mode="json"))
    return f"{kind}-{hashlib.sha256(text.encode()).hexdigest()[:24]}"


class Entry(NamedTuple, Generic[R]):
    record: R
    digest: str  # of the content, for the keys of the stages that follow


class NewerFormatError(Exception):
    pass


def _digest(text: str, arrays: Mapping[str, Floats]) -> str:
    digest = hashlib.sha256(text.encode())
    for name in sorted(arrays):
        digest.update(f"{name}{arrays[name].dtype}{arrays[name].shape}".encode())
        digest.update(arrays[name].tobytes())
    return digest.hexdigest()[:24]


def encode(record: Model) -> bytes:
    arrays: dict[str, Floats] = {}
    text = record.model_dump_json(context=arrays)
    # One header field, because safetensors writes several in no fixed order.
    return safetensors.numpy.save(arrays, {"pacviz": f"{FORMAT_VERSION} {_digest(text, arrays)} {text}"})


def decode(content: bytes, kind: type[R]) -> Entry[R]:
    arrays = safetensors.numpy.load(content)
    header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
    version, digest, text = header["__metadata__"]["pacviz"].split(" ", 2)
    if int(version) > FORMAT_VERSION:
        raise NewerFormatError
    if digest != _digest(text, arrays):
        raise ValueError("its checksum does not match")
    return Entry(kind.model_validate_json(text, context=arrays), digest)


class Store:
    """Reads the bundled runs, then the cache. What the disk refuses is kept in `unsaved`, and so not lost."""

    def __init__(self, directory: Path | None = None, use_bundled: bool = True) -> None:
        self.directory, self.bundled = directory or cache_directory(), BUNDLED if use_bundled else None
        self.unsaved: dict[str, bytes] = {}

    def path(self, key: str) -> Path:
        return self.directory / f"{key}.safetensors"

    def get(self, key: str, kind: type[R]) -> Entry[R] | None:
        if not _KEY.fullmatch(key):  # keys also arrive in links and settings files
            return None
        if key in self.unsaved:
            return decode(self.unsaved[key], kind)
        cached = self.path(key)
        for path in [self.bundled / cached.name, cached] if self.bundled else [cached]:
            try:
                return decode(path.read_bytes(), kind)
            except (OSError, NewerFormatError):
                continue
            except (ValueError, KeyError, TypeError, safetensors.SafetensorError):
                log.warning("The stored entry %s is damaged. It is set aside and will be computed again.", path)
                with contextlib.suppress(OSError):
                    if path == cached:
                        path.replace(path.with_suffix(".damaged"))
        return None

    def put(self, key: str, record: R) -> Entry[R]:
        content = encode(record)
        self.write(key, content)
        return decode(content, type(record))

    def write(self, key: str, content: bytes) -> None:
        try:
            write_whole(self.path(key), content)
            self.unsaved.pop(key, None)
        except OSError as error:
            if not self.unsaved:
                log.warning(
                    "Cannot write to the cache at %s (%s). Results are kept in memory until pacviz exits. "
                    "Set PACVIZ_CACHE to use another folder.",
                    self.directory,
                    error.strerror,
                )
            self.unsaved[key] = content

    def contents(self, keys: set[str]) -> dict[str, bytes]:
        """The files of those keys that are in the cache."""
        on_disk = {key: self.path(key).read_bytes() for key in keys if self.path(key).exists()}
        return on_disk | {key: self.unsaved[key] for key in keys if key in self.unsaved}

    def discard(self, key: str) -> None:
        self.unsaved.pop(key, None)
        with contextlib.suppress(OSError):
            self.path(key).unlink()

    def keys(self, kind: str) -> list[str]:
        """The cache's entries of one kind."""
        on_disk = [path.stem for path in self.directory.glob(f"{kind}-*.safetensors")]
        return sorted({*on_disk, *(key for key in list(self.unsaved) if key.startswith(f"{kind}-"))})

    @contextlib.contextmanager
    def lock(self, key: str) -> Iterator[None]:
        """Keeps two processes from computing one entry twice. Without a writable disk there is nothing to share."""
        with contextlib.ExitStack() as stack:
            with contextlib.suppress(OSError):
                stack.enter_context(filelock.FileLock(self.directory / "locks" / key))
            yield
