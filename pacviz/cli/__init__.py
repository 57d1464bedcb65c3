"""The `pacviz` command, and the package's only importer of typer."""

import sys

from pacviz.cli.commands import cli
from pacviz.cli.output import printable
from pacviz.common.errors import DeclinedError, InputError


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]  # a Windows pipe may lack δ and σ
    try:
        cli(prog_name="pacviz")
    except InputError as error:
        print(printable(str(error) if isinstance(error, DeclinedError) else f"Error: {error}"), file=sys.stderr)
        sys.exit(2)
