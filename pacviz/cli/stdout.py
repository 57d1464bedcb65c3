"""A full disk or a closed pipe is one clear error, whoever was printing: a command, typer's help or the server."""

import os
import sys
from contextlib import AbstractContextManager, redirect_stdout
from typing import Any, TextIO, cast

from pacviz.common.errors import InputError


class _Guarded:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        try:
            count = self._stream.write(text)
            self._stream.flush()  # at exit it would be too late to say why
        except OSError as error:
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())  # or the flush at exit would fail again
            raise InputError(f"Cannot write the output: {error.strerror}. Whatever was trained is kept.") from None
        return count


def guarded() -> AbstractContextManager[TextIO]:
    """A context in which a failure to print raises `InputError`."""
    return redirect_stdout(sys.stdout and cast(TextIO, _Guarded(sys.stdout)))
