"""The `pacviz` command, and the package's only importer of typer."""

import atexit
import gc
import io
import os
import sys

from pacviz.cli.commands import cli
from pacviz.cli.output import printable
from pacviz.common.errors import DeclinedError, InputError


def main() -> None:
    """Run the command. Bad input prints one message and exits with 2."""
    # Importing torch makes many objects that stay. Searching them for cycles, then and at exit, takes half a second.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):  # Windows would write a pipe in cp1252, with no δ or σ
        if isinstance(stream, io.TextIOWrapper):  # a StringIO or a notebook's stream has no encoding to change
            stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors="replace")
    try:
        try:
            cli(prog_name="pacviz")
        finally:
            print(end="", flush=True)  # at exit it would be too late to say why this fails
    except OSError as error:  # such as a full disk under standard output
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit would fail again
        print(printable(f"Error: {error}. Whatever was trained is kept."), file=sys.stderr)
        sys.exit(2)
    except InputError as error:
        print(printable(str(error) if isinstance(error, DeclinedError) else f"Error: {error}"), file=sys.stderr)
        sys.exit(2)
